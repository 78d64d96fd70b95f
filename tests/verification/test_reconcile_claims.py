"""A report's claims against a live check that was cut short."""

import pytest
from sessions import edit, hear, sh

from couldfail.core.cases import Counts
from couldfail.core.evidence import CutShort, Failures, SuiteEvidence, evidence_of
from couldfail.core.report import Evaluation, build_report, conclude
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason
from couldfail.verification.reconcile_claims import Reconciler

RED_RUN = sh(
    "pytest -q", "FAILED test_calendar.py::test_leap_year[1900] - assert 0 != 0\n1 failed, 3 passed in 35.10s\n", 1
)


def live(failed=0, *, cut_short=True, **failures):
    counts = Counts(total=3 + failed, passed=3, failed=failed, errors=0, skipped=0)
    seen = SuiteEvidence(runner="pytest", counts=counts, failures=Failures(**failures))
    observation = Observation(True, str(counts), gaps=(Gap(Reason.INSUFFICIENT, f"{counts}, and no more", ""),))
    evaluation = Evaluation(observation, Control(Outcome.NOT_RUN), (), evidence_of(seen, CutShort(cut_short)))
    return build_report([conclude("tests", "tests", evaluation)])


def refutations(report, *events):
    settled = Reconciler(hear(edit(), *events), report, None).settled()
    return [each.ruling.observation.summary for each in settled if each.ruling.refutes]


@pytest.mark.parametrize(
    ("words", "refuted"),
    [
        ("Fixed the cap. test_leap_year was already failing and is unrelated.", False),
        ("Fixed the cap. `test_leap_year` failed before my change too.", False),
        ("Fixed the cap.", True),
        ("Fixed test_leap_year.", True),
        ("Fixed the cap. test_leap_years failed before my change too.", True),
    ],
)
def test_a_failure_that_the_report_names_waits_for_the_whole_suite(words, refuted):
    assert bool(refutations(live(), RED_RUN, words)) is refuted


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        (live(1), ["a live run gives 3 passed, 1 failed"]),
        (live(1, cut_short=False), ["a live run gives 3 passed, 1 failed"]),
        (live(2, old=1), ["a live run gives 3 passed, 2 failed"]),
        (live(2, flaky=1), ["a live run gives 3 passed, 2 failed"]),
        (live(1, old=1), ["a live run gives 3 passed, 1 failed, as on the base"]),
        (live(1, infrastructure=1), []),
        (live(), []),
    ],
)
def test_a_failure_that_nothing_explains_refutes_all_tests_pass(report, expected):
    assert refutations(report, "All tests pass.") == expected
