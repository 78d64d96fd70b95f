"""The table of policies, cell by cell."""

import pytest

from couldfail.core import controls
from couldfail.core.controls import Ending, Policy, Seen, decide
from couldfail.core.report import Evaluation, amended, build_report, combined, conclude
from couldfail.core.verdict import Control, Observation, Outcome

POLICIES = {name: policy for name, policy in vars(controls).items() if isinstance(policy, Policy)}
COLUMNS = (Ending.CRASH, Ending.MISSING_NAME, Ending.MISSING_PROGRAM, Ending.HANG)
TABLE = {
    "REVERT": "caught missed missed caught",
    "REPRODUCTION": "caught missed missed caught",
    "FIX_ON_BASE": "caught missed missed caught",
    "FEATURE_ON_BASE": "caught caught missed caught",
    "MUTANT": "missed missed missed missed",
    "REPLAY": "missed missed missed missed",
    "FAULT": "caught caught missed missed",
    "DRILL": "caught caught not-run missed",
    "CORRUPTION": "caught caught not-run not-run",
    "MADE_UP_PATH": "not-run not-run not-run not-run",
    "KNOWN_MATCH": "not-run not-run not-run not-run",
    "MATCH_ON_BASE": "missed missed missed missed",
    "COUNTS": "caught missed not-run not-run",
    "RECORD": "caught missed not-run not-run",
}


def outcomes(policy, *endings, sound=Ending.PASSED):
    return " ".join(decide(sound, Seen(ending), policy).outcome for ending in endings)


@pytest.mark.parametrize("name", POLICIES)
def test_a_row(name):
    policy = POLICIES[name]
    assert outcomes(policy, *COLUMNS) == TABLE[name]
    assert outcomes(policy, Ending.ASSERTION, Ending.PASSED) == "caught missed"
    assert outcomes(policy, Ending.REFUSED, Ending.NOT_STARTED, Ending.UNSTEADY) == "not-run not-run not-run"


@pytest.mark.parametrize("sound", [ending for ending in Ending if ending is not Ending.PASSED])
def test_nothing_is_caught_by_a_check_that_does_not_pass_on_the_work(sound):
    assert not any("caught" in outcomes(policy, *Ending, sound=sound) for policy in POLICIES.values())


def test_only_what_is_no_catch_carries_advice():
    caught, missed = (decide(Ending.PASSED, Seen(e, "why", "do"), controls.FAULT) for e in (Ending.CRASH, Ending.HANG))
    assert caught == Control(Outcome.CAUGHT, "why", "fault")
    assert missed == Control(Outcome.MISSED, "why", "fault", "do")


def check(passed, required=True):
    return conclude("c", "k", Evaluation(Observation(passed, ""), Control(Outcome.DIRECT)), required=required)


def standing(report):
    return f"{report.verdict} {report.rung}"


def test_a_report_is_judged_by_its_required_checks():
    assert standing(build_report([], executed=True, changed=True)) == "unverified ran"
    assert standing(build_report([check(True)])) == "supported none"
    both = [check(True), check(False, required=False)]
    assert standing(build_report(both, executed=True, changed=True)) == "supported substantive"
    assert standing(build_report(both, executed=True, changed=True, accepted=True)) == "supported verified"


def test_amending_a_report_never_raises_its_rung():
    best = build_report([check(True)], executed=True, changed=True, accepted=True, tree="t")
    assert amended(best, best.checks) == best
    assert standing(amended(best, best.checks, executed=False)) == "supported none"
    refuted = amended(best, [check(False)])
    assert standing(refuted) == "contradicted ran"
    assert standing(amended(refuted, best.checks)) == "supported ran"
    assert standing(combined([best, build_report([])])) == "unverified none"
    assert [each.id for each in combined([best, refuted]).checks] == ["1.c", "2.c"]


@pytest.mark.parametrize("broken", Ending)
def test_a_failure_on_the_sound_state_takes_away_only_a_catch(broken):
    beside_a_pass, beside_a_failure = (
        decide(sound, Seen(broken), controls.REVERT) for sound in (Ending.PASSED, Ending.CRASH)
    )
    is_caught = broken in (Ending.ASSERTION, Ending.CRASH, Ending.HANG)
    assert beside_a_pass.caught is controls.catches(broken, controls.REVERT) is is_caught
    assert beside_a_failure.outcome is (Outcome.NOT_RUN if is_caught else beside_a_pass.outcome)
