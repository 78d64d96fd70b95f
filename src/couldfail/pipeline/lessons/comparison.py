"""Whether the runs with a lesson are worse than those without it."""

import math
import re
from collections.abc import Sequence
from statistics import fmean

from msgspec import Struct

from couldfail.core import controls
from couldfail.core.controls import Ending, Seen, decide
from couldfail.core.text import one_line
from couldfail.core.verdict import Control, Observation, Outcome
from couldfail.pipeline.lessons.results import EvalResult, Measure

MEND = "Mend the eval, or name another with `couldfail lesson edit ID --eval CMD`, and approve again."
REWRITE = "Nothing can activate these words. Write a better lesson with `couldfail lesson edit`."
_COUNT = re.compile(
    r"(?<![\w./-])(?<!\d:)-?\d+(?:\.\d+)?(?:/\d+)?(?![\w:/-]|\.\d| ?(?:m?s|secs?|seconds?|min|minutes?)\b)"
)
_BY_THE_WAY = re.compile(
    r"(?:time|elapsed|duration|took|seed|pid|port|\bid|tokens?(?: used)?|cost|lessons?(?: loaded)?)"
    r"\W{0,4}\d+(?:[.,]\d+)*"
    r"|\d+(?:[.,]\d+)* ?(?:tokens?|bytes?|char\w*|lessons?)\b",
    re.I,
)
_FAILING = re.compile(r"\b(?:FAIL(?:ED|URE)?|WRONG|INCORRECT|not ok)\b|[✗✘❌]|(?i:\b(?:fail|failed)$)")


class EvalComparison(Struct, frozen=True):
    effect: str | None
    observation: Observation
    control: Control = Control(Outcome.DIRECT)


def undecided(why: str) -> EvalComparison:
    return EvalComparison(None, Observation(None, why, MEND))


def crashes_only_with(without: Sequence[EvalResult], with_lesson: Sequence[EvalResult]) -> bool:
    measured = all(run.measure is not Measure.EXIT for run in without)
    return measured and all(run.measure is Measure.EXIT and run.code for run in with_lesson)


def compare(
    without: Sequence[EvalResult], with_lesson: Sequence[EvalResult], *, lower_is_better: bool
) -> EvalComparison:
    if crashes_only_with(without, with_lesson):
        return _worse(f"the eval crashes with the lesson, in all {len(with_lesson)} runs, and never without it")
    measures = {run.measure for run in (*without, *with_lesson)}
    if len(measures) > 1:
        # A crash in one run must not buy another try for a lesson whose other runs were worse.
        scored = [run for run in with_lesson if run.measure is not Measure.EXIT]
        if scored and len({run.measure for run in (*without, *scored)}) == 1:
            rest = compare(without, scored, lower_is_better=lower_is_better)
            if rest.effect == "worse":
                return rest
        sides = (" or ".join(sorted({_NOUNS[run.measure] for run in runs})) for runs in (without, with_lesson))
        return undecided("the eval gives {} without the lesson and {} with it".format(*sides))
    measure = measures.pop()
    facts = f"{_shown(without)} without the lesson, {_shown(with_lesson)} with it"
    facts += f", over {len(without)} and {len(with_lesson)} runs" if len(without) > 1 else ""
    gain = _sign([run.value for run in without], [run.value for run in with_lesson])
    gain *= -1 if lower_is_better and measure in (Measure.SCORE, Measure.SHARE) else 1
    failed_before, failed_after = (sum(run.failed for run in runs) for runs in (without, with_lesson))
    more_red = _sign([run.failed_tests for run in without], [run.failed_tests for run in with_lesson]) > 0
    if gain < 0 or more_red or (gain == 0 and failed_after > failed_before):
        return _worse(f"the eval gets worse: {facts}")
    if failed_after > failed_before:
        return undecided(f"the eval scores better with the lesson, but also fails with it: {facts}")
    # Whatever counts cases exits 1 while one is red, so there a gain stands.
    if failed_after == len(with_lesson) and not (gain and measure in (Measure.TESTS, Measure.SHARE)):
        return undecided(f"the eval fails with and without the lesson, so it could not show harm: {facts}")
    if gain or failed_after < failed_before:
        control = decide(Ending.PASSED, Seen(Ending.ASSERTION), controls.RECORD)
        return EvalComparison("better", Observation(True, f"the eval gets better: {facts}"), control)
    if line := _sign_of_harm(without[-1].around, with_lesson[-1].around):
        return undecided(
            f"only with the lesson, the eval prints {one_line(line, 80)!r}, which may be its result: print `score: N`"
        )
    return EvalComparison("same", Observation(True, f"the eval shows no harm and no help: {facts}"))


_NOUNS = {Measure.SCORE: "a score", Measure.SHARE: "a share", Measure.TESTS: "test counts", Measure.EXIT: "no number"}


def _sign_of_harm(before: Sequence[str], after: Sequence[str]) -> str | None:
    """A line that differs in a number or tells of one more failure. It is too little for a rejection."""
    old = {_BY_THE_WAY.sub("", line) for line in before}
    shapes = {_COUNT.sub("#", line) for line in old}
    more_fail = len([*filter(_FAILING.search, after)]) > len([*filter(_FAILING.search, before)])
    for line in reversed(after):
        new = _BY_THE_WAY.sub("", line)
        if new not in old and (_COUNT.sub("#", new) in shapes or (more_fail and _FAILING.search(line))):
            return line
    return None


def _worse(summary: str) -> EvalComparison:
    return EvalComparison("worse", Observation(False, summary, REWRITE))


def _sign(before: Sequence[float], after: Sequence[float]) -> int:
    old, new = fmean(before), fmean(after)
    return 0 if math.isclose(old, new, rel_tol=1e-12) else 1 if new > old else -1


def _shown(runs: Sequence[EvalResult]) -> str:
    value, failures = fmean(run.value for run in runs), sum(run.failed for run in runs)
    one = "a failing last word" if runs[0].says_failed else f"exit {runs[0].code}"
    ending = one if len(runs) == 1 else f"{failures} failed"
    if runs[0].measure is Measure.EXIT:
        return ending
    if runs[0].measure is Measure.TESTS:
        return f"{value:g} passed and {fmean(run.failed_tests for run in runs):g} failed"
    return f"{value:.10g} ({ending})" if failures else f"{value:.10g}"
