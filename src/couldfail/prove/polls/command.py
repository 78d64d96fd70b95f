"""Polls a command."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager

from msgspec.structs import replace

from couldfail.checks.command.error_excerpt import telling_lines
from couldfail.core.proofs import Watch
from couldfail.core.text import some_of
from couldfail.engine.executor import Executor, Ran
from couldfail.engine.failures import NO_PROGRAM
from couldfail.prove.context import ProofContext
from couldfail.prove.place import lines_of, recorded
from couldfail.prove.polls.answers import REACH, REPAIR, Poll, Reader, is_silence
from couldfail.prove.polls.words import AFFIRMATIVE, Tone, objection
from couldfail.sandbox.refusals import named_by
from couldfail.workspace.locks import Deadline, OutOfBudgetError, alone_with

_NO_ANSWER = {
    "curl": (5, 6, 7, 28, 35, 52, 55, 56, 60),
    "wget": (4, 5),
    "nc": (1,),
    "pg_isready": (2,),
    "ssh": (255,),
    "timeout": (124,),
}
"""The exit codes by which quiet tools say that they got no answer."""
_BROKEN_PROBE = re.compile(
    r"^(?:\S*sh: .*[Ss]yntax error.*|(?:ModuleNotFound|Syntax|Indentation|Name)Error: .*|Error: Cannot find module .*)",
    re.M,
)
_AFFIRM = "Have it print an answer when all is well, as in `CMD && echo ok`; --expect REGEX says which answer counts."


def poll_command(
    command: str,
    watch: Watch,
    context: ProofContext,
    ready: Callable[[], AbstractContextManager[Executor]],
    reader: Reader,
) -> Poll:
    try:
        with ready() as place, alone_with(watch.exclusive, Deadline(watch.timeout), context.progress.step):
            for step in watch.setup:
                if (ran := place.run(step, watch.timeout, apart=True, is_setup=True)).code:
                    failure = _read(ran, step, watch.timeout, reader)
                    poll = Poll(None, f"in its setup, {failure.saw}", "Repair --setup, or raise --timeout.")
                    break
            else:
                ran = place.run(command, watch.timeout, apart=True)
                poll = _read(ran, command, watch.timeout, reader)
    except OutOfBudgetError:
        busy = f"{some_of(watch.exclusive)} did not come free within {watch.timeout:g} s"
        return Poll(None, busy, "Raise --timeout, or watch without --exclusive.")
    if poll.healthy:
        return poll
    # Only the poll that ends the watch leaves a log, so that days of polls leave one.
    return replace(poll, evidence={"runs": [recorded(ran, "poll", context.ledger, reader.secrets)]})


def _read(ran: Ran, command: str, seconds: float, reader: Reader) -> Poll:
    code, stopped = ran.code, ran.stopped
    if code and (refusal := named_by(ran.printed, ran.refusals)):
        return Poll(None, f"the command needs {refusal.what}", "Allow that with --writable, then watch again.")
    if stopped == "time":
        return Poll(None, f"the command hangs: it gave no answer within {seconds:g} s", REACH)
    if stopped or code < 0 or code in (137, 143):
        why = "printed without end" if stopped else "was killed before it answered"
        return Poll(None, f"the command {why}", "Repair the command, then watch again.")
    complaints = (lines_of(ran) if code else ran.errors.strip())[-20_000:]
    if (found := NO_PROGRAM.search(complaints) or _BROKEN_PROBE.search(complaints)) or code in (126, 127):
        why = reader.quote(found[0] if found else complaints or f"exit {code}")
        return Poll(None, f"the command could not start: {why}", "Repair the command, or install what it needs.")
    if code:
        return _failure(ran, command, reader)
    lead = "the command exits 0"
    if objected := reader.objection(lead, ran.output.strip()) or reader.objection(lead, ran.errors.strip()):
        return objected
    # Warnings and progress meters go to stderr, and are no answer.
    if reader.is_expected(ran.errors.strip()) or (
        is_silence(ran.output.strip()) and AFFIRMATIVE.search(ran.errors.strip())
    ):
        return reader.accepted(lead, ran.errors.strip())
    if is_silence(ran.output.strip()) and not reader.is_expected(ran.output.strip()):
        return Poll(None, f"{lead} and prints no answer, and silence is not health", _AFFIRM)
    return reader.accepted(lead, ran.output.strip())


def _failure(ran: Ran, command: str, reader: Reader) -> Poll:
    code = ran.code
    lead = f"the command exits {code}"
    remarks = [remark for text in (ran.output.strip(), ran.errors.strip()) if (remark := objection(text))]
    if not any(remark.tone is Tone.DECLARED for remark in remarks):
        if remark := next((remark for remark in remarks if remark.tone is Tone.UNREACHABLE), None):
            return Poll(None, f"{lead} and says {reader.quote(remark.quote)}: the backend is unreachable", REACH)
        for tool, codes in _NO_ANSWER.items():
            if code in codes and re.search(rf"(?:^|[\s;&|(/]){tool}\s", command):
                return Poll(None, f"{lead}, by which {tool} says that the backend is unreachable", REACH)
        if gateway := re.search(r"(?i)(?:returned error:|http error|error) 50[24]\b", lines_of(ran)):
            return Poll(None, f"{lead} and says {reader.quote(gateway[0])}: the backend is unreachable", REACH)
    lines = telling_lines(lines_of(ran)[-20_000:])
    return Poll(False, f"{lead} and says {reader.quote(lines[0])}" if lines else lead, REPAIR)
