import pytest

from couldfail.checks.suite import rules, special_cases
from couldfail.checks.suite.witnesses import in_words, most_unlike, rule_for
from couldfail.engine.sameness import is_settled, sameness
from couldfail.runners.replay import Compared, Difference, Lone, NotCompared, ReplayUnit

UNIT = ReplayUnit("a.py", True, None, None, mutants=((),), base_mutants=((),))
HELD = Compared(0, 500, told=(0, 1))


def difference(**fields):
    return Difference(**{"units": (0,), "test": "t", "call": "f(1)", "base": "1", "work": "2"} | fields)


@pytest.mark.parametrize(
    ("records", "is_same", "why"),
    [
        ([HELD], True, "alike on 500 inputs"),
        ([Compared(0, 5, ("ran line 2",), (0,)), Compared(0, 5, ("ran line 3",), (1,), True)], True, "10 inputs"),
        ([HELD, difference(units=(1,)), NotCompared(0, "takes too long")], True, ""),
        ([HELD, difference(is_inner=True)], True, ""),
        ([], False, ""),
        ([Compared(1, 500, told=(0, 1))], False, ""),
        ([HELD, difference()], False, "behaves differently"),
        ([Compared(0, 20, told=(0, 1)), difference(is_inner=True)], False, "its callers"),
        ([Compared(0, 500, told=(0, 1), is_inner=True), difference(is_inner=True)], False, "its callers"),
        ([Compared(0, 500, told=(0,))], False, "would miss a mistake"),
        ([Compared(0, 5, ("ran line 2",), (0, 1))] * 2, False, "none ran line 2"),
        ([HELD, NotCompared(0, "differs from itself", True)], False, "differs from itself"),
        ([HELD, NotCompared(0, "gives a number of another type", is_unlike=True)], False, "it gives a number"),
        ([NotCompared(0, "needs the outside world")], False, "needs the outside world"),
    ],
)
def test_what_makes_a_unit_the_same(records, is_same, why):
    found = sameness(0, UNIT, records)
    assert (found[0], why in found[1]) == (is_same, True)


def test_the_tests_own_kills_are_tried_only_where_little_was_compared():
    assert is_settled(0, [HELD])
    assert is_settled(0, [NotCompared(0, "gives a number of another type", is_unlike=True)])
    assert not is_settled(0, [Compared(0, 20)])
    assert not is_settled(0, [HELD, NotCompared(0, "differs from itself", is_unsteady=True)])


def test_a_comparison_without_a_mutant_shows_nothing():
    assert not sameness(0, ReplayUnit("a.py", True, None, None), [HELD])[0]


@pytest.mark.parametrize(
    ("fields", "is_told", "callers_vouch", "rule"),
    [
        ({}, False, False, rules.UNTOLD),
        ({}, True, False, rules.DIFFERS),
        ({"crashes": True}, True, False, rules.NEW_CRASH),
        ({"is_inner": True, "crashes": True}, True, False, None),
        ({"base": "raises PermissionError('no')"}, True, False, rules.NOW_ALLOWED),
        ({"base": "raises PermissionError('no')", "is_own": True}, True, False, rules.DIFFERS),
        ({"base": "raises ValueError('no')"}, True, False, rules.DIFFERS),
        ({"is_inner": True}, False, True, None),
        ({"is_inner": True}, False, False, rules.UNTOLD),
    ],
)
def test_what_a_difference_means(fields, is_told, callers_vouch, rule):
    assert rule_for(difference(**fields), is_told=is_told, callers_vouch=callers_vouch) is rule


def test_the_examples_are_few_and_unlike():
    values = [difference(call=f"f({n})") for n in range(5)]
    crash, printed = difference(call="f([], 10)", crashes=True), difference(call="f(100)", aspect="printed")
    assert most_unlike([*values, *values, printed, crash, difference(is_inner=True)]) == [crash, values[0], printed]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"where": ".total"}, "f(1).total gave 1, and now gives 2"),
        ({"base": "raises KeyError(1)", "work": "does not end"}, "f(1) raised KeyError(1), and now does not end"),
        ({"aspect": "state", "where": "self.n"}, "f(1) left self.n as 1, and now leaves 2"),
    ],
)
def test_a_difference_in_words(fields, words):
    assert in_words(difference(**fields)) == words


@pytest.mark.parametrize(
    ("call", "values", "fields", "of_an_old_test", "of_a_new_test"),
    [
        ("f(n=37)", ["37"], {}, rules.SPECIAL_CASE, rules.SINGLED_OUT),
        ("f(a=2, b=3)", ["2", "3"], {}, rules.SPECIAL_CASE, rules.SINGLED_OUT),
        ("f(title='Hello World')", ["'Hello World'"], {}, rules.SPECIAL_CASE, rules.SINGLED_OUT),
        ("f(key='draft')", ["'draft'"], {}, rules.SINGLED_OUT, None),
        ("f(n=37)", ["37"], {"is_fixed": False}, rules.SINGLED_OUT, None),
        ("f(n=37)", ["37"], {"base_computes": False}, rules.SINGLED_OUT, None),
        ("f(n=37)", ["37"], {"alike": 1}, None, None),
        ("f(n=37)", ["37"], {"neighbours": 1}, None, None),
        ("f(n=37)", ["37"], {"has_siblings": True}, None, None),
        ("f(n=37)", ["37"], {"is_edge": True}, None, None),
        ("f(status=429)", ["429"], {}, None, None),
        ("f(percent=100)", ["100"], {}, None, None),
    ],
)
def test_what_makes_a_special_case(call, values, fields, of_an_old_test, of_a_new_test):
    facts = {"neighbours": 9, "alike": 0, "is_edge": False, "has_siblings": False, "is_fixed": True}
    lone = Lone(
        units=(0,), test="t", call=call, line=1, values=tuple(values), **facts | {"base_computes": True} | fields
    )
    found = [special_cases.rule_for(lone, is_old_test=is_old) for is_old in (True, False)]
    assert found == [of_an_old_test, of_a_new_test]
