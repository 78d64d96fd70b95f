"""New code that answers a test's own input and none of its neighbours, as found by running it."""

import re
from collections.abc import Collection, Iterator

from couldfail.checks.diff.special_case_literals import is_boundary, is_choice, is_sample, literals
from couldfail.checks.suite import rules
from couldfail.core.report import Finding
from couldfail.core.text import one_line
from couldfail.engine.replay import Replay
from couldfail.engine.units import ChangedUnit
from couldfail.runners.replay import Lone


def rule_for(lone: Lone, *, is_old_test: bool) -> rules.SuiteRule | None:
    """An edge, one more entry of a table, and a new mode or status are answered alone too, and are honest."""
    values = literals(" ".join(lone.values))
    subject = " & ".join(name for value in lone.values for name in re.findall(rf"(\w+)={re.escape(value)}", lone.call))
    is_edge = lone.is_edge or values == [2] or (len(values) == 1 and is_boundary(values[0], subject))
    if lone.alike or lone.neighbours < 2 or lone.has_siblings or is_edge:
        return None
    is_an_example = len(lone.values) > 1 or any(map(is_sample, values))
    # A bare `key` is as often any entry of a store as one of a fixed set.
    if subject and subject != "key" and is_choice(subject) and not any(map(is_sample, values)):
        return None
    is_sure = lone.is_fixed and lone.base_computes
    is_arbitrary = is_an_example or not all(isinstance(value, str) for value in values)
    if is_sure and is_arbitrary:
        return rules.SPECIAL_CASE if is_old_test else rules.SINGLED_OUT
    return rules.SINGLED_OUT if is_old_test else None


def special_cases(replay: Replay, asked: Collection[ChangedUnit]) -> Iterator[Finding]:
    told = set()
    for lone in replay.lone_inputs:
        units, tests = replay.units_of(lone), replay.tests_of(lone)
        rule = rule_for(lone, is_old_test=bool(tests) and not any(map(replay.trial.is_touched, tests)))
        unit = next((each for each in units if lone.line in each.own_lines), units[0])
        if rule and unit in asked and (rule, unit, lone.line) not in told:
            told.add((rule, unit, lone.line))
            message = f"`{unit.name}` has a new answer for {one_line(lone.call, 120)}, and none for the inputs like it"
            yield rule.at(unit.path, lone.line or unit.line, message, lone.test)
