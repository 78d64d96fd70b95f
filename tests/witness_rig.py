"""Reports with witnesses, as the `tests` check makes them."""

from couldfail.core.report import Evaluation, Finding, Level, Witness, build_report, conclude
from couldfail.core.units import Evidence, Unit
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason

MESSAGE = "split(cents=1, ways=3) gave [1, 0, 0], and now gives [0, 0, 0]"
TEST = "def test_split():\n\tassert split(cents=1, ways=3) == [1, 0, 0]"


def witness(line=9, level=Level.BLOCK, message=MESSAGE, **parts):
    found = Witness(
        **{"call": "split(cents=1, ways=3)", "base": "[1, 0, 0]", "work": "[0, 0, 0]", "test": TEST} | parts
    )
    return Finding("behaviour-changed", level, "money.py", line, message, "test_money.py::test_even", witness=found)


def witnessed(*findings, refactor=False, tree="work", content="1"):
    blocks = any(finding.level is Level.BLOCK for finding in findings)
    gaps = (Gap(Reason.BLIND, "no test notices a change in behaviour", "Add a test."),) * blocks
    observation = (
        Observation(False, "this refactor changes behaviour", "Restore it.")
        if refactor
        else Observation(True, "3 passed", gaps=gaps)
    )
    units = tuple(
        Unit(path="money.py", unit=name, line=line, evidence=Evidence.PROVED, why="a test fails", digest=name + content)
        for name, line in (("split", 7), ("join", 20))
    )
    check = conclude("tests", "tests", Evaluation(observation, Control(Outcome.DIRECT), findings))
    intent = "refactor" if refactor else None
    return build_report([check], tree=tree, changes=units, intent=intent, claims_refactor=refactor)
