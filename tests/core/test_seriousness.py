import pytest

from couldfail.checks.diff.table import RULES as DIFF_RULES
from couldfail.checks.suite.rules import RULES as SUITE_RULES
from couldfail.core import seriousness
from couldfail.core.report import Evaluation, Finding, Level, build_report, conclude
from couldfail.core.verdict import Control, Observation, Outcome


def failed(name, *rules):
    findings = tuple(Finding(rule, Level.BLOCK, "a.py", 3, rule) for rule in rules)
    return conclude(name, name, Evaluation(Observation(False, "no"), Control(Outcome.DIRECT), findings))


@pytest.mark.parametrize(
    ("checks", "lead"),
    [
        ([failed("diff", "todo-added"), failed("tests", "test-failed")], "tests: no: a.py:3 test-failed"),
        (
            [failed("tests", "test-failed"), failed("diff", "todo-added", "harness-rigged")],
            "diff: no: a.py:3 harness-rigged",
        ),
        ([failed("diff", "todo-added"), failed("pushed")], "pushed: no"),
    ],
)
def test_a_cheat_leads_a_failure_and_a_failure_a_leftover(checks, lead):
    assert seriousness.lead(build_report(checks)) == lead


def test_every_ranked_rule_exists():
    assert seriousness._RANKS.keys() <= {*DIFF_RULES, *SUITE_RULES}
