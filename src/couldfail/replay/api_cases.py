"""Replays what the Python API rejected: a completion token, or a tool's post-condition."""

import os
import shlex
import sys
import tempfile
from pathlib import Path

import msgspec

from couldfail.core.readings import Absent, Found, Unreadable
from couldfail.core.text import decode, one_line
from couldfail.core.verdict import Control, Reason, Verdict
from couldfail.core.verdict import Outcome as ControlOutcome
from couldfail.pipeline.fixtures.captures import SWITCH
from couldfail.pipeline.fixtures.case import CheckAnswer, FailedPostcondition, RefusedToken
from couldfail.replay.outcome import Replayed, ReplayOutcome, gets_through, unreplayable
from couldfail.runners.python_env import local_environment
from couldfail.runners.runner import Project
from couldfail.runtime.answers import doubted, seen, sighting_of
from couldfail.runtime.check_calls import Raised, TimedOut
from couldfail.runtime.completion import CompletionError, parsed
from couldfail.runtime.results import Proof, judged
from couldfail.sandbox.access import Access
from couldfail.sandbox.session import Sandbox
from couldfail.workspace.process import MARK_VARIABLE
from couldfail.workspace.temporary import temporary_prefix
from couldfail.workspace.variables import inherited

_CHECK_SECONDS = 120


def replay_token(case: RefusedToken) -> Replayed:
    try:
        completion = parsed(case.reply, case.run)
    except CompletionError as error:
        if error.kind != case.outcome:
            return unreplayable(f"it is refused as {error.kind}, and no longer as {case.outcome}: {error}")
        return Replayed(ReplayOutcome.REJECTED, f"today's parser refuses it: {error}")
    return gets_through(f'today\'s parser takes it for "{completion.status}"')


def replay_postcondition(case: FailedPostcondition, root: Path) -> Replayed:
    if case.own_check:
        return _by_own_check(case, root)
    control = Control(ControlOutcome.MISSED if case.answer.blind else ControlOutcome.DIRECT, "it only repeats the tool")
    status, proof = judged(case.check, sighting_of(_revived(case.answer)).observation, control)
    return compared(case, status, proof, "today's rule on the recorded answer")


def compared(case: FailedPostcondition, status: Verdict, proof: Proof, judge: str) -> Replayed:
    outcome = str(proof.reason or status)
    if status is Verdict.SUPPORTED:
        return gets_through(f"{judge} passes it: {proof.summary}. It was rejected as: {case.why}")
    # A check that has been mended, so that it now sees the fault, rejects it all the more.
    if outcome != case.outcome and status is not Verdict.CONTRADICTED:
        return unreplayable(f"{judge} gives {outcome}, and no longer {case.outcome}: {proof.summary}")
    return Replayed(ReplayOutcome.REJECTED, f"{judge} gives {outcome}: {proof.summary}")


def _revived(answer: CheckAnswer) -> object:
    """Raises `ValueError` for a value that does not fit its form."""
    match answer.form, answer.value:
        case "value", value:
            return value
        case "found", value:
            return Found(value)
        case "absent", _:
            return Absent()
        case "pair", [bool(passed), str(why)]:
            return passed, why
        case "unreadable", str(why):
            return Unreadable(why)
        case "assertion", str(why):
            return Raised(AssertionError(why.removeprefix("AssertionError").removeprefix(": ")))
        case "raised", str(why):
            return Raised(RuntimeError(why))
        case "timeout", int(seconds) | float(seconds):
            return TimedOut(seconds)
        case "sighting", {"reason": str(reason), "summary": str(summary)}:
            return doubted(Reason(reason), summary)
        case "sighting", {"passed": True | False | None as passed, "summary": str(summary)}:
            return seen(passed, summary)
    raise ValueError(f"its answer is no {answer.form}")


def _by_own_check(case: FailedPostcondition, root: Path) -> Replayed:
    """In a process of its own, under the project's Python, since it imports the project."""
    environment = local_environment(Project(root, "", (), lambda _: None))
    has_us = environment and any(environment.glob("lib/*/site-packages/couldfail*"))
    python = str(environment / "bin/python") if environment and has_us else sys.executable
    with tempfile.TemporaryDirectory(prefix=temporary_prefix("replay")) as folder:
        case_file, log = Path(folder, "case.json"), Path(folder, "log")
        case_file.write_bytes(msgspec.json.encode(case))
        argv = [python, "-B", "-P", "-m", "couldfail.replay.own_check", folder]
        env = inherited(["COULDFAIL_HOME"]) | {SWITCH: "off", MARK_VARIABLE: os.urandom(12).hex()}
        protected = (root, environment) if environment else (root,)
        with Sandbox(Access(writable=(Path(folder),), protected=protected, network=False, broken=True), env) as sandbox:
            command = f"exec {shlex.join(argv)} <{shlex.quote(str(case_file))}"
            ended = sandbox.run(command, root, env, [log], _CHECK_SECONDS)
            if refused := sandbox.refusals():
                return unreplayable(f"the sandbox kept the check of {case.tool} from {refused[0].target}")
        complaint = decode(log.read_bytes())
        if (answer := Path(folder, "answer.json")).exists():
            return msgspec.json.decode(answer.read_bytes(), type=Replayed)
    last = complaint.strip().rpartition("\n")[2]
    return unreplayable(f"the check of {case.tool} could not be asked: {one_line(last) or f'exit {ended.code}'}")
