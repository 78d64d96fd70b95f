"""The controls that a contract spells out, `fault` and `control`, and the base as a search's control."""

import os
import re
import shlex

from couldfail.checks.command.attempt import Attempt, Runner
from couldfail.checks.command.search import found_in, is_same_search, search_of
from couldfail.core import controls
from couldfail.core.controls import Ending, Seen, catches
from couldfail.sandbox.refusals import ALLOW_IT
from couldfail.syntax.shell import calls_in


def by_fault(runner: Runner, fault: str) -> Seen:
    """A fault may break what `setup` reads or what it makes, so both orders are tried."""
    seen = _after_fault(runner, fault, set_up_first=False)
    if not catches(seen.ending, controls.FAULT) and runner.spec.setup:
        second = _after_fault(runner, fault, set_up_first=True)
        return seen if second.ending is Ending.NOT_STARTED else second
    return seen


def _after_fault(runner: Runner, fault: str, *, set_up_first: bool) -> Seen:
    runner.scratch.prepare(runner.context.work, "under its fault", broken=True)
    if set_up_first and (failed := runner.set_up()):
        return _not_run(failed.why, "fault")
    if (ran := runner.shell(fault, "fault")).code:
        return _not_run(f"its fault {runner.failure(ran).why}", "fault")
    broke_setup = not set_up_first and runner.set_up() is not None
    if not (runner.scratch.root / runner.spec.dir).is_dir():
        return _not_run(f"its fault removes the folder {runner.spec.dir}", "fault")
    attempt = runner.attempt("faulty")
    ending = after_setup(attempt, broke_setup=broke_setup)
    summaries = {
        Ending.PASSED: "it also passes after its fault",
        Ending.MISSING_PROGRAM: f"after its fault it only {attempt.why}",
    }
    advice = {
        Ending.PASSED: "Let its failures through, or give a `fault` that breaks what it checks.",
        Ending.MISSING_PROGRAM: "Give a `fault` that breaks what it checks, not the command itself.",
        Ending.HANG: "Make it fail by itself, or raise its `timeout`.",
        Ending.REFUSED: ALLOW_IT,
    }
    return Seen(
        ending, summaries.get(ending, f"after its fault it {attempt.why}"), advice.get(ending, "Repair its `fault`.")
    )


def after_setup(attempt: Attempt, *, broke_setup: bool) -> Ending:
    """A program that a broken set-up did not build is what the fault broke."""
    return (
        Ending.CRASH
        if broke_setup and attempt.ending is Ending.MISSING_PROGRAM and attempt.passed is False
        else attempt.ending
    )


def by_known_match(runner: Runner, control: str) -> Seen:
    """The control either plants a match for the search, or is the search on an input that has one."""
    runner.scratch.prepare(runner.context.work, "with a known match", broken=True)
    if failed := runner.set_up():
        return _not_run(failed.why, "control")
    control = _search_in(control, runner) or control
    ran = runner.shell(control, "control")
    if ran.stopped:
        return _not_run(f"its control {runner.failure(ran).why}", "control")
    if re.search(r"\bgit\s+(grep|ls-files)\b", runner.spec.run):
        # These see only what git knows of, and in the copy that is the whole work.
        added = runner.shell("git add --intent-to-add --all", "control")
        if added.code:
            return _not_run(f"adding its control's files to git {runner.failure(added).why}", "control")
    again = runner.attempt("planted")
    if again.passed is False:
        return Seen(Ending.ASSERTION, f"after its control it {again.why}")
    hits = found_in(control, ran, ran.errors)
    if hits is None and ran.code:
        return _not_run(f"its control {runner.failure(ran).why}", "control")
    if hits and is_same_search(runner.spec.run, control, _places_named(runner)):
        return Seen(Ending.ASSERTION, "the same search finds a match in a known-bad input")
    why = (
        "its control is not the same search, and plants no match" if hits else "it finds nothing in its control either"
    )
    return Seen(Ending.PASSED, why, "Give a `control` that plants a match where it searches.")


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


def by_match_on_base(runner: Runner) -> Seen:
    attempt = on_base(runner)
    if attempt.passed is False:
        return Seen(attempt.ending, f"on the base it {attempt.why}")
    advice = "Give it a `control`: a command that plants a match where it searches."
    return Seen(Ending.PASSED, "nothing shows that it can find anything", advice)


def on_base(runner: Runner) -> Attempt:
    runner.scratch.prepare(runner.context.base, "base", broken=True)
    return runner.set_up() or runner.attempt("base")


def _not_run(why: str, key: str) -> Seen:
    return Seen(Ending.NOT_STARTED, why, f"Repair its `{key}`.")
