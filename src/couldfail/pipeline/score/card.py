"""The line that `score` prints for one product, and the same facts as the check that its receipt signs."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from couldfail.core import controls
from couldfail.core.controls import Ending, Seen, decide
from couldfail.core.report import SCHEMA, Evaluation, Finding, Level
from couldfail.core.text import plural
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason, Verdict
from couldfail.pipeline.score import formula
from couldfail.pipeline.score.measurement import MutantCounts
from couldfail.pipeline.score.tally import TestCounts
from couldfail.syntax.mutants import Mutant


class Deploy(Struct, frozen=True):
    verdict: Verdict
    summary: str


class Card(Struct, frozen=True, kw_only=True):
    schema: int = SCHEMA
    product: str
    score: float | None = None
    grade: str | None = None
    verdict: Verdict = Verdict.UNVERIFIED
    reason: str | None = None
    """Why there is no score."""
    tests: TestCounts | None = None
    mutants: MutantCounts | None = None
    deploy: Deploy | None = None
    cost: float | None = None
    spec_digest: str | None = None
    run_tag: str | None = None
    formula: int = formula.VERSION
    tree: str | None = None
    receipt: str | None = None


def evaluation_of(card: Card, unkilled: Sequence[Mutant], evidence: dict[str, Any]) -> Evaluation:
    tests, mutants = card.tests, card.mutants
    if tests is None or mutants is None:
        gap = Gap(Reason.UNAVAILABLE, f"no score: {card.reason}", "Make the suite run to its end, then score again.")
        return Evaluation(Observation(None, gap.summary, gaps=(gap,)), Control(Outcome.NOT_RUN), (), evidence)
    kills = f"{mutants.killed} of {plural(mutants.tried, 'mutant')} killed"
    summary = f"score {card.score:g}, grade {card.grade}: {tests.passed} of {plural(tests.total, 'test')} passed"
    doubts = (
        (tests.infrastructure, Reason.UNAVAILABLE, "lacked infrastructure", "Provide what is missing."),
        (tests.dropped, Reason.PARTIAL, "that failed earlier went unmended", "Restore and mend them."),
        (tests.flaky, Reason.INSUFFICIENT, "passed only sometimes", "Make them pass every time."),
    )
    gaps = tuple(Gap(why, f"{summary}; {plural(n, 'test')} {what}", step) for n, why, what, step in doubts if n)
    ending = Ending.ASSERTION if mutants.killed else Ending.PASSED if mutants.tried else Ending.NOT_STARTED
    findings = tuple(
        Finding("mutant-survived", Level.NOTICE, mutant.path, mutant.line, f"no assertion notices `{mutant.becomes}`")
        for mutant in sorted(unkilled, key=lambda mutant: (mutant.path, mutant.start))
    )
    return Evaluation(
        Observation(not tests.failed, summary, "Fix the code until the tests pass.", gaps),
        decide(Ending.PASSED, Seen(ending, kills, "Assert on what the code does."), controls.MUTANT),
        findings,
        evidence,
        executed=True,
    )
