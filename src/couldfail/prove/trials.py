"""One run of a check in a clean copy, and what it shows."""

import re
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from couldfail.checks.command.acceptance import import_paths
from couldfail.checks.command.attempt import Attempt, Runner, without_tests
from couldfail.core.controls import Ending
from couldfail.core.text import one_line
from couldfail.engine.executor import Ran
from couldfail.engine.missing_names import is_asked_for
from couldfail.runners.infrastructure import missing_in
from couldfail.workspace.trees import Tree

HUNG = "couldfail: timed out"
"""Counts as the last line of a run that hung, so that a signature can ask for a hang."""
OUTPUT_VARIABLE = "COULDFAIL_OUTPUT"
REPAIR = "Repair that, then prove it again."

_SHELL_REFUSES = re.compile(r"\A(/\S+/)?(ba|da)?sh: (-c: )?(line )?\d+: .*(?i:syntax error|unexpected EOF|can't cd)")
_CANNOT_EXECUTE = 126


class TrialKind(Enum):
    PASSED = auto()
    FAILED = auto()
    """With the signature, if there is one. A hang is a failure."""
    OTHER_FAILURE = auto()
    """Without the signature."""
    NOT_REACHED = auto()
    """Green or red, it did not meet the triggering condition."""
    NOT_STARTED = auto()
    """It could not start, ran no test, or was killed from outside."""


class Trial(Struct, frozen=True):
    kind: TrialKind
    why: str
    """Reads on from "it"."""
    output: str = ""
    """Not masked."""
    hung: bool = False
    lacks: str | None = None
    """A service or package whose absence the failure speaks of. That may be the bug, or the machine."""
    missing: str | None = None
    """The program or script that was not there."""
    started: bool = True

    @property
    def ending(self) -> Ending:
        """As a control: a failure without the signature is not the one that was looked for."""
        if self.kind is TrialKind.NOT_STARTED:
            return Ending.MISSING_PROGRAM if self.missing else Ending.NOT_STARTED
        return Ending.HANG if self.hung else Ending.ASSERTION if self.kind is TrialKind.FAILED else Ending.PASSED


def trial(
    runner: Runner,
    tree: Tree,
    step: str,
    run: str,
    *,
    signature: str | None = None,
    reached: str | None = None,
    broken: bool = False,
) -> Trial:
    if failed := made_ready(runner, tree, step, broken=broken):
        return failed
    ran = runner.shell(run, step, import_paths(runner))
    made = classify(runner, ran, signature)
    if reached is None or made.kind is TrialKind.NOT_STARTED:
        return made
    log = runner.scratch.new_log()
    log.write_text(ran.output, errors="replace")
    shown = ask(runner, reached, "reached", {OUTPUT_VARIABLE: str(log)})
    if shown.kind is TrialKind.NOT_STARTED or shown.hung:
        return Trial(TrialKind.NOT_STARTED, f"could not be judged, as --reached {shown.why}")
    if shown.kind is not TrialKind.PASSED:
        colour = "passed" if made.kind is TrialKind.PASSED else "failed"
        return Trial(TrialKind.NOT_REACHED, f"{colour} without meeting the triggering condition: --reached {shown.why}")
    return made


def made_ready(runner: Runner, tree: Tree, step: str, *, broken: bool) -> Trial | None:
    """Gives what went wrong in the setup, if anything did."""
    runner.scratch.prepare(tree, step, broken=broken)
    return not_set_up(runner.set_up())


def not_set_up(failed: Attempt | None) -> Trial | None:
    return Trial(TrialKind.NOT_STARTED, f"could not start, as {failed.why}", started=False) if failed else None


def ask(
    runner: Runner, command: str, step: str, env: dict[str, str] | None = None, signature: str | None = None
) -> Trial:
    """In the copy as it is now."""
    return classify(runner, runner.shell(command, step, import_paths(runner) | (env or {})), signature)


def classify(runner: Runner, ran: Ran, signature: str | None) -> Trial:
    if not ran.stopped and (idle := without_tests(ran)):
        return Trial(TrialKind.NOT_STARTED, idle.why, ran.output)
    if not ran.code:
        return Trial(TrialKind.PASSED, "exits 0", ran.output)
    failure = runner.failure(ran)
    if failure.refused:
        return Trial(TrialKind.NOT_STARTED, failure.why, ran.output)
    output = f"{ran.output}\n{HUNG}" if failure.timed_out else ran.output
    signed = signature is not None and re.search(signature, output, re.M) is not None
    made = Trial(TrialKind.FAILED, failure.why, output, hung=failure.timed_out)
    if failure.missing and not (signed and is_asked_for(failure.missing, signature)):
        return replace(made, kind=TrialKind.NOT_STARTED, missing=failure.missing, started=False)
    if not signed and (ran.code == _CANNOT_EXECUTE or _SHELL_REFUSES.match(output)):
        said = one_line((failure.lines or ("it is not executable",))[0], 120)
        return Trial(TrialKind.NOT_STARTED, f"cannot start: {said}", output, started=False)
    if signed:
        return made
    if failure.passed is None and not failure.timed_out:
        return replace(made, kind=TrialKind.NOT_STARTED)
    lacking = None if failure.timed_out else missing_in(output[-20_000:])
    return replace(
        made, kind=TrialKind.OTHER_FAILURE if signature else TrialKind.FAILED, lacks=lacking.what if lacking else None
    )
