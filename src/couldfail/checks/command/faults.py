"""The controls that a contract spells out, `fault` and `control`, and the base as a search's control."""

import os
import re
import shlex

from couldfail.checks.command.attempt import Attempt, Runner
from couldfail.checks.command.search import found_in, is_same_search, search_of
from couldfail.core.verdict import Control, Outcome
from couldfail.sandbox.refusals import ALLOW_IT
from couldfail.syntax.shell import calls_in


def by_fault(runner: Runner, fault: str) -> Control:
    """A fault may break what `setup` reads or what it makes, so both orders are tried."""
    control = _after_fault(runner, fault, set_up_first=False)
    if control.outcome is not Outcome.CAUGHT and runner.spec.setup:
        second = _after_fault(runner, fault, set_up_first=True)
        return control if second.outcome is Outcome.NOT_RUN else second
    return control


def _after_fault(runner: Runner, fault: str, *, set_up_first: bool) -> Control:
    runner.scratch.prepare(runner.scene.work, "under its fault", broken=True)
    if set_up_first and (failed := runner.set_up()):
        return _not_run(failed.why, "fault")
    ran, errors = runner.shell(fault, "fault")
    if ran.code:
        return _not_run(f"its fault {runner.failure(ran, errors).why}", "fault")
    broke_setup = not set_up_first and runner.set_up() is not None
    if not (runner.scratch.root / runner.spec.dir).is_dir():
        return _not_run(f"its fault removes the folder {runner.spec.dir}", "fault")
    attempt = runner.attempt("faulty")
    if attempt.passed:
        advice = "Let its failures through, or give a `fault` that breaks what it checks."
        return Control(Outcome.MISSED, "it also passes after its fault", "fault", advice)
    if attempt.missing and not broke_setup:
        advice = "Give a `fault` that breaks what it checks, not the command itself."
        return Control(Outcome.MISSED, f"after its fault it only {attempt.why}", "fault", advice)
    if attempt.refusal:
        return Control(Outcome.NOT_RUN, f"after its fault it {attempt.why}", "fault", ALLOW_IT)
    if attempt.passed is None and not attempt.timed_out:
        return _not_run(f"after its fault it {attempt.why}", "fault")
    return Control(Outcome.CAUGHT, f"after its fault it {attempt.why}", "fault")


def by_known_match(runner: Runner, control: str) -> Control:
    """The control either plants a match for the search, or is the search on an input that has one."""
    runner.scratch.prepare(runner.scene.work, "with a known match", broken=True)
    if failed := runner.set_up():
        return _not_run(failed.why, "control")
    control = _search_in(control, runner) or control
    ran, errors = runner.shell(control, "control")
    if ran.stopped:
        return _not_run(f"its control {runner.failure(ran, errors).why}", "control")
    if re.search(r"\bgit\s+(grep|ls-files)\b", runner.spec.run):
        # These see only what git knows of, and in the copy that is the whole work.
        added, complaint = runner.shell("git add --intent-to-add --all", "control")
        if added.code:
            return _not_run(f"adding its control's files to git {runner.failure(added, complaint).why}", "control")
    again = runner.attempt("planted")
    if again.passed is False:
        return Control(Outcome.CAUGHT, f"after its control it {again.why}", "control")
    hits = found_in(control, ran, errors)
    if hits is None and ran.code:
        return _not_run(f"its control {runner.failure(ran, errors).why}", "control")
    if hits and is_same_search(runner.spec.run, control, _places_named(runner)):
        return Control(Outcome.CAUGHT, "the same search finds a match in a known-bad input", "control")
    why = (
        "its control is not the same search, and plants no match" if hits else "it finds nothing in its control either"
    )
    return Control(Outcome.MISSED, why, "control", "Give a `control` that plants a match where it searches.")


def _search_in(sample: str, runner: Runner) -> str | None:
    """The same search on `sample`, if that is a known-bad file or folder and no program."""
    place = runner.scratch.root / runner.spec.dir / sample
    if not os.path.isdir(place) and (not os.path.isfile(place) or os.access(place, os.X_OK)):
        return None
    for call in calls_in(runner.spec.run):
        if search := search_of(call):
            words = list(call.words)
            for searched in search.places:
                words.pop(len(words) - 1 - words[::-1].index(searched))
            return shlex.join([*words, sample])
    return None


def _places_named(runner: Runner) -> set[str]:
    folder = runner.scratch.root / runner.spec.dir
    return {word for call in calls_in(runner.spec.run) for word in call.operands if os.path.exists(folder / word)}


def by_match_on_base(runner: Runner) -> Control:
    attempt = on_base(runner)
    if attempt.passed is False:
        return Control(Outcome.CAUGHT, f"on the base it {attempt.why}", "base")
    advice = "Give it a `control`: a command that plants a match where it searches."
    return Control(Outcome.MISSED, "nothing shows that it can find anything", "base", advice)


def on_base(runner: Runner) -> Attempt:
    runner.scratch.prepare(runner.scene.base, "base", broken=True)
    return runner.set_up() or runner.attempt("base")


def _not_run(why: str, key: str) -> Control:
    return Control(Outcome.NOT_RUN, why, key, f"Repair its `{key}`.")
