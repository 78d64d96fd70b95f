"""Whether what a replay recorded shows that a unit behaves as before."""

from collections.abc import Sequence

from couldfail.core.text import one_line, plural
from couldfail.runners.replay import Compared, Difference, NotCompared, Record, ReplayUnit

_MANY_INPUTS = 200


def sameness(number: int, unit: ReplayUnit, records: Sequence[Record]) -> tuple[bool, str]:
    """With why it is the same, or why that is not shown. An empty reason is for a unit that no call reached."""
    differences = [each for each in records if isinstance(each, Difference) and number in each.units]
    refusals = [each for each in records if isinstance(each, NotCompared) and each.unit == number]
    compared = [each for each in records if isinstance(each, Compared) and each.unit == number]
    if any(not each.is_inner for each in differences):
        return False, "it behaves differently"
    if doubt := next((each for each in refusals if each.is_unlike or each.is_unsteady), None):
        return False, f"it {doubt.why}" if doubt.is_unlike else f"it was not compared with the base, as it {doubt.why}"
    if not compared:
        return False, f"it was not compared with the base, as it {refusals[0].why}" if refusals else ""
    # Inner calls get inputs that their callers may never give. Alike on those too is only the more alike.
    counted = [each for each in compared if not (differences and each.is_inner)]
    shortfall = _shortfall(counted, unit)
    if differences and (shortfall or not callers_vouch(number, records)):
        call = one_line(min((each.call for each in differences), key=len), 200)
        return False, f"it behaves differently on an input that its callers may or may not give, such as `{call}`"
    if shortfall:
        return False, shortfall
    inputs = plural(sum(each.inputs for each in counted), "input")
    return True, f"base and work are alike on {inputs}, which run its changed lines and tell its mutants apart"


def is_settled(number: int, records: Sequence[Record]) -> bool:
    """Whether it was compared in earnest. What many inputs fail to show, the tests' few do not show either."""
    refusals = [each for each in records if isinstance(each, NotCompared) and each.unit == number]
    inputs = sum(each.inputs for each in records if isinstance(each, Compared) and each.unit == number)
    is_thorough = inputs >= _MANY_INPUTS and not any(each.is_unsteady for each in refusals)
    return is_thorough or any(each.is_unlike for each in refusals)


def callers_vouch(number: int, records: Sequence[Record]) -> bool:
    """Whether the tests' own calls were varied far enough to trust that callers keep its preconditions."""
    own = (each for each in records if isinstance(each, Compared) and each.unit == number and not each.is_inner)
    return sum(each.inputs for each in own) >= _MANY_INPUTS


def _shortfall(compared: Sequence[Compared], unit: ReplayUnit) -> str:
    start = f"base and work are alike on {plural(sum(each.inputs for each in compared), 'input')}, but"
    missing = [goal for each in compared[:1] for goal in each.missing if all(goal in c.missing for c in compared)]
    if missing:
        return f"{start} none {missing[0]}"
    told = {group for each in compared for group in each.told}
    groups = len(unit.mutants) + len(unit.base_mutants)
    # A new logger or an empty table has no behaviour but that of the code which uses it.
    has_control = groups or not (unit.base or unit.is_function)
    return "" if has_control and told.issuperset(range(groups)) else f"{start} those would miss a mistake in it"
