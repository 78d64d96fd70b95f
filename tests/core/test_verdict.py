import itertools

import msgspec
import pytest

from couldfail.core.report import Audited, CheckResult, Evaluation, Finding, Level, conclude, not_made, unavailable
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason, Rung, Verdict, judge, overall, rung

PASSED = Observation(True, "3 passed")


def gap(reason):
    return Gap(reason, reason.value, "do something")


@pytest.mark.parametrize(
    ("outcome", "verdict", "reason"),
    [
        ("caught", "supported", None),
        ("direct", "supported", None),
        ("not-needed", "supported", None),
        ("waived", "supported", None),
        ("missed", "unverified", "blind"),
        ("not-run", "unverified", "insufficient"),
    ],
)
def test_a_pass_is_worth_what_its_control_shows(outcome, verdict, reason):
    judgement = judge(PASSED, Control(Outcome(outcome)))
    assert (judgement.verdict, judgement.reason) == (verdict, reason)


@pytest.mark.parametrize("outcome", Outcome)
def test_no_control_rescues_a_failure_or_a_missing_observation(outcome):
    assert judge(Observation(False, "1 failed"), Control(outcome)).verdict is Verdict.CONTRADICTED
    assert judge(Observation(None, "killed"), Control(outcome)).reason is Reason.UNAVAILABLE


def test_a_failure_on_another_tree_is_stale():
    observation = Observation(False, "1 failed", gaps=(gap(Reason.PARTIAL), gap(Reason.STALE)))
    assert judge(observation, Control(Outcome.CAUGHT)).reason is Reason.STALE


def test_the_first_reason_in_the_fixed_order_is_given():
    order = ["unavailable", "stale", "blind", "partial", "insufficient"]
    for pair in itertools.permutations(order, 2):
        observation = Observation(True, "passed", gaps=tuple(gap(Reason(name)) for name in pair))
        judgement = judge(observation, Control(Outcome.CAUGHT))
        assert judgement.reason == judgement.summary == min(pair, key=order.index)


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        ([], "unverified"),
        (["supported", "supported"], "supported"),
        (["supported", "unverified"], "unverified"),
        (["unverified", "contradicted", "supported"], "contradicted"),
    ],
)
def test_overall(verdicts, expected):
    assert overall(map(Verdict, verdicts)) == expected


def test_no_rung_is_skipped():
    assert rung(Verdict.SUPPORTED, executed=False, changed=True, acceptance_held=True) is Rung.NONE
    assert rung(Verdict.UNVERIFIED, executed=True, changed=True, acceptance_held=True) is Rung.RAN
    assert rung(Verdict.SUPPORTED, executed=True, changed=False) is Rung.RAN
    assert rung(Verdict.SUPPORTED, executed=True, changed=True) is Rung.SUBSTANTIVE
    assert rung(Verdict.SUPPORTED, executed=True, changed=True, acceptance_held=True) is Rung.VERIFIED


def test_exit_codes():
    assert {each.value: each.exit_code for each in Verdict} == {"supported": 0, "contradicted": 1, "unverified": 3}


def test_a_check_is_required_and_its_blocking_findings_come_first():
    notice, block = (Finding("rule", level, None, None, "") for level in (Level.NOTICE, Level.BLOCK))
    evaluation = Evaluation(PASSED, Control(Outcome.MISSED), (notice, block))
    check = conclude("a", "tests", evaluation)
    assert (check.verdict, check.required, check.findings) == (Verdict.UNVERIFIED, True, (block, notice))
    assert (evaluation.executed, check.repeatable, block.waived_inline) == (False, True, False)


def test_what_was_not_made_is_unverified_and_never_cached():
    check = conclude("a", "tests", not_made(gap(Reason.STALE)))
    assert (check.reason, check.repeatable, check.control.outcome) == (Reason.STALE, False, Outcome.NOT_RUN)
    report = unavailable("no git")
    assert (report.verdict, report.rung, report.checks[0].reason) == ("unverified", "none", "unavailable")
    assert (report.schema, report.cached) == (1, False)


@pytest.mark.parametrize("reason", sorted(set(Reason) - {Reason.STALE}))
def test_no_other_gap_excuses_a_failure(reason):
    failed = Observation(False, "1 failed", gaps=(gap(reason),))
    assert judge(failed, Control(Outcome.CAUGHT)).verdict is Verdict.CONTRADICTED


def test_the_stored_words_and_what_is_assumed_of_a_stored_check():
    assert [*Rung, *Level] == ["none", "ran", "substantive", "verified", "block", "notice"]
    stored = {"id": "a", "kind": "a", "verdict": "unverified", "reason": None, "summary": "", "next": ""}
    check = msgspec.convert(stored | {"control": {"outcome": "missed"}}, CheckResult)
    assert (check.required, check.repeatable) == (True, False)
    audited = Audited(file="a", format=None, verdict=Verdict.UNVERIFIED, rung=Rung.NONE, summary="")
    assert (audited.claims, audited.events, audited.tool_results, audited.admits_unfinished) == (0, 0, 0, False)


def test_only_a_catch_is_caught():
    assert [outcome for outcome in Outcome if Control(outcome).caught] == [Outcome.CAUGHT]
