"""Whether what a replay recorded shows that a unit behaves as before."""

from collections.abc import Sequence

from couldfail.core.text import plural
from couldfail.runners.replay import Compared, Difference, NotCompared, Record, ReplayUnit

_INPUTS_TO_TRUST_CALLERS = 200


def sameness(number: int, unit: ReplayUnit, records: Sequence[Record]) -> tuple[bool, str]:
    """With why it is the same, or why that is not shown. An empty reason is for a unit that no call reached."""
    differences = [each for each in records if isinstance(each, Difference) and number in each.units]
    refusals = [each for each in records if isinstance(each, NotCompared) and each.unit == number]
    compared = [each for each in records if isinstance(each, Compared) and each.unit == number]
    if any(not each.is_inner for each in differences):
        return False, "it behaves differently"
    if unsteady := next((each for each in refusals if each.is_unsteady), None):
        return False, f"it was not compared with the base, as it {unsteady.why}"
    if not compared:
        return False, f"it was not compared with the base, as it {refusals[0].why}" if refusals else ""
    # Inner calls get inputs that their callers may never give. Alike on those too is only the more alike.
    counted = [each for each in compared if not (differences and each.is_inner)]
    shortfall = _shortfall(counted, len(unit.mutants) + len(unit.base_mutants))
    if differences and (shortfall or sum(each.inputs for each in counted) < _INPUTS_TO_TRUST_CALLERS):
        return False, "it behaves differently on an input that its callers may or may not give"
    if shortfall:
        return False, shortfall
    inputs = plural(sum(each.inputs for each in counted), "input")
    return True, f"base and work are alike on {inputs}, which run its changed lines and tell its mutants apart"


def _shortfall(compared: Sequence[Compared], groups: int) -> str:
    start = f"base and work are alike on {plural(sum(each.inputs for each in compared), 'input')}, but"
    missing = [goal for each in compared[:1] for goal in each.missing if all(goal in c.missing for c in compared)]
    if missing:
        return f"{start} none {missing[0]}"
    told = {group for each in compared for group in each.told}
    return "" if groups and told.issuperset(range(groups)) else f"{start} those would miss a mistake in it"
