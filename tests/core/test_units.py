import pytest

from couldfail.checks.suite.open_units import held_to_its_units
from couldfail.core.report import Evaluation
from couldfail.core.units import Evidence, Unit, further_steps, headline, line_ranges, strongest
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason, judge


def units(kinds, step="Test it."):
    return tuple(
        Unit(path="a.py", unit=f"f{n}", line=n, evidence=Evidence(kind), why=kind, next=step)
        for n, kind in enumerate(kinds.split(), 1)
    )


def held(kinds, outcome="caught", observation=None, **options):
    suite = Evaluation(observation or Observation(True, "3 passed"), Control(Outcome(outcome)), units=units(kinds))
    return held_to_its_units(suite, any_proved="proved" in kinds, **options)


def outcome_of(evaluation):
    judged = judge(evaluation.observation, evaluation.control)
    return judged.reason or judged.verdict


@pytest.mark.parametrize(
    ("kinds", "control", "options", "wanted"),
    [
        ("proved", "caught", {}, "supported"),
        ("proved ran routine same checked accepted", "caught", {}, "supported"),
        ("proved unseen", "caught", {}, "partial"),
        ("same", "caught", {}, "supported"),
        ("same ran", "caught", {}, "blind"),
        ("ran", "caught", {}, "blind"),
        ("accepted ran", "missed", {}, "blind"),
        ("unseen", "missed", {}, "blind"),
        ("routine unseen", "not-needed", {}, "blind"),
        ("routine", "not-needed", {}, "supported"),
        ("routine", "missed", {"intent": "fix"}, "blind"),
        ("accepted routine", "missed", {"intent": "fix"}, "supported"),
        ("accepted", "not-run", {}, "supported"),
        ("checked", "missed", {}, "supported"),
        ("checked", "missed", {"intent": "fix"}, "blind"),
        ("checked ran", "missed", {"acceptance": "e2e", "intent": "fix"}, "supported"),
        ("checked unseen", "missed", {"acceptance": "e2e"}, "blind"),
        ("proved ran", "caught", {"strict": True}, "blind"),
        ("ran", "not-run", {}, "insufficient"),
    ],
)
def test_what_the_units_do_to_a_verdict(kinds, control, options, wanted):
    assert outcome_of(held(kinds, control, **options)) == wanted


def test_an_acceptance_lifts_neither_a_failure_nor_another_gap():
    assert outcome_of(held("accepted", "not-run", Observation(False, "1 failed"))) == "contradicted"
    flaky = Observation(True, "", gaps=(Gap(Reason.INSUFFICIENT, "flaky", ""),))
    assert outcome_of(held("accepted", "not-run", flaky)) == "insufficient"


@pytest.mark.parametrize(
    ("kinds", "wanted"),
    [
        ("proved proved unseen proved proved", "4 of 5 changes proved; check `a.py: f3` by hand"),
        ("proved ran routine", "1 of 2 changes proved, 1 only run by tests; 1 routine change, which no test saw"),
        ("routine routine", "2 routine changes, which no test saw"),
        ("ran unseen", "0 of 2 changes proved; check `a.py: f2`, `a.py: f1` by hand"),
        ("same accepted", "1 of 2 changes the same as before, 1 accepted"),
        ("", ""),
    ],
)
def test_the_headline(kinds, wanted):
    assert headline(held(kinds).units) == wanted


def test_the_strongest_evidence_of_several_suites_stands():
    assert [unit.why for unit in strongest([*units("unseen proved"), *units("ran ran")])] == ["ran", "proved"]


def test_each_kind_of_step_is_given_once():
    left = [*units("unseen unseen"), *units("unseen", "Render it.")]
    assert further_steps(left, "Test it. Or accept it.") == ["For a.py: Render it."]


def test_lines_are_given_as_ranges():
    assert line_ranges([9, 3, 4, 5]) == "3-5, 9"
