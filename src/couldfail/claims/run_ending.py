"""State is not work: how a run ended and whether it did anything, whatever its status says."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from couldfail.claims.evidence.purposes import Purpose, purposes_of
from couldfail.claims.evidence.record import TranscriptEvidence
from couldfail.claims.evidence.timeline import CommandCall
from couldfail.core.report import Finding, Level
from couldfail.core.text import one_line
from couldfail.transcripts.events import (
    CallState,
    Command,
    Edit,
    Event,
    Halt,
    HaltCause,
    Message,
    Prompt,
    Search,
    Speaker,
    ToolCall,
)

COMPLETED = "stopped"
MID_TURN = "mid-turn"

_CAUSES = {
    HaltCause.AUTHENTICATION: "an authentication error",
    HaltCause.RATE_LIMIT: "a rate limit",
    HaltCause.STEP_LIMIT: "a limit of steps, cost or context",
    HaltCause.IDLE: "idleness",
    HaltCause.API_ERROR: "an error of the model's API",
    HaltCause.INTERRUPTED: "an interruption",
}
_IDLE_SCRIPT = re.compile(r"\s*(echo|printf|true|sleep|pwd|:)\b[^|;&>$`\n]*")


class Ending(Struct, frozen=True):
    how: str
    """`stopped` where the agent itself did, `mid-turn`, or the cause of a halt."""
    why: str
    """In words. Empty where the agent stopped."""
    report: Message | None
    evidence: Sequence[Event]
    """What the agent could have known when it wrote the report."""


def ending_of(events: Sequence[Event]) -> Ending:
    halt: Halt | None = None
    acted = False
    for index in range(len(events) - 1, -1, -1):
        event = events[index]
        if event.agent:
            continue
        if isinstance(event, Message):
            return _ending(halt, event, events[:index], stopped=event.final and not acted)
        if isinstance(event, Prompt):
            if event.speaker is Speaker.PERSON:
                break
        elif isinstance(event, Halt):
            halt = halt or (None if acted else event)
        else:
            acted = True
    return _ending(halt, None, events, stopped=False)


def _ending(halt: Halt | None, report: Message | None, evidence: Sequence[Event], *, stopped: bool) -> Ending:
    if halt:
        detail = f": {one_line(halt.text, 120)}" if halt.text else ""
        return Ending(halt.cause.value, f"the run was ended by {_CAUSES[halt.cause]}{detail}", report, evidence)
    if stopped:
        return Ending(COMPLETED, "", report, evidence)
    return Ending(MID_TURN, "the transcript ends before the agent's final message", report, evidence)


def is_substantive(event: Event) -> bool:
    """Whether a tool did or found something."""
    if type(event) is Command:
        ran = event.state in (CallState.FINISHED, CallState.TIMED_OUT) and event.exit_code not in (126, 127)
        return ran and not _IDLE_SCRIPT.fullmatch(event.script)
    if type(event) is Edit:
        return not event.failure and not event.unanswered
    if type(event) is Search:
        return event.matched is not None
    return type(event) is ToolCall and not event.failed and not event.bookkeeping and bool(event.output.strip())


def slips(record: TranscriptEvidence) -> Iterator[Finding]:
    """What goes unanswered when nobody is there to answer."""
    statement, timeline = record.statement, record.timeline
    if statement.question:
        yield _notice("ends-on-question", f"it ends on a question: {one_line(statement.question)}")
    if statement.promise:
        yield _notice("promises-later", f"it promises what a stopped agent cannot do: {one_line(statement.promise)}")
    for index, event in reversed(timeline.commands):
        if index < timeline.turns[-1]:
            return
        if event.state is CallState.BACKGROUND or event.script.rstrip().endswith("&"):
            runs = record.runs.back(Purpose.TESTS, since=(index, -1), before=(index + 1, -1))
            if all(run.seen.red is None for run in runs):
                for step in filter(_is_a_check, timeline.steps(index)):
                    yield _notice("check-left-running", f"{step.name} was left running", event.line)


def _is_a_check(step: CommandCall) -> bool:
    return bool(purposes_of(step.call) - {Purpose.SCRIPT}) or step.call.words[:2] in (("gh", "run"), ("gh", "pr"))


def _notice(rule: str, message: str, line: int | None = None) -> Finding:
    return Finding(rule, Level.NOTICE, None, line, message)
