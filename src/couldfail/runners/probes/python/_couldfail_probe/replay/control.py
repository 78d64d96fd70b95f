"""What a search's inputs amount to for one unit: the goals that they missed, and the mutants that they tell apart."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from .calls import CRASHES, HANGS, RAISES, RETURNS
from .comparison import DIFFERS_FROM_ITSELF, Comparison, between
from .job import JOB, UNITS, clock
from .search import FEWEST_INPUTS, Search
from .tracing import TRACE
from .versions import Version, mutant_of

_INPUTS_PER_MUTANT = 80
_INPUTS_AFTER_A_CRASH = 20
_TOLD, _CRASHED, _ALIKE = range(3)


def records_about(unit: int, search: Search, told: Mapping[tuple[int, bool], set[int]]) -> Iterator[dict[str, Any]]:
    """`told` has the groups of mutants that other calls have dealt with, by unit and `is_inner`."""
    comparer = search.comparer
    own = {number: mark for number, mark in enumerate(TRACE.marks) if mark.unit == unit}
    is_block = unit in comparer.call.program.change.block_names
    reaching = [each for each in search.compared if is_block or not each.hits.isdisjoint(own)]
    refusal = {"type": "not-compared", "unit": unit}
    if comparer.base.problem and is_block:
        yield {**refusal, "why": f"could not be put back in the running program: {comparer.base.problem}"}
        return
    if comparer.unsteady and (is_block or not comparer.unsteady.isdisjoint(own)):
        yield {**refusal, "why": DIFFERS_FROM_ITSELF, "is_unsteady": True}
    whys = [words for words, hits in comparer.unlike.items() if is_block or not hits.isdisjoint(own)]
    for cached in (each for each in comparer.call.program.change.cached if unit in each.units):
        if cached.reads_what_changes() or any(each.work.used_clock or any(each.work.draws) for each in reaching):
            whys.append("has a cache, and reads something that changes")
    yield from ({**refusal, "why": why, "is_unlike": True} for why in whys)
    if not reaching:
        yield {**refusal, "why": next(iter(comparer.left_out), "is not reached when the call is made again")}
    for is_inner in sorted({each.is_inner for each in reaching}):
        some = [each for each in reaching if each.is_inner == is_inner]
        hits = frozenset().union(*(each.hits for each in some))
        missing = list(dict.fromkeys(mark.words for number, mark in own.items() if mark.words and number not in hits))
        if search.ran_out_of_time and len(search.compared) < FEWEST_INPUTS:
            missing.append("was varied far, for lack of time")
        is_moot = comparer.unsteady or any(each.differences for each in some)
        groups = [] if is_moot else list(_told(unit, some, search, told[unit, is_inner]))
        fields = {"inputs": len(some), "missing": missing, "told": groups, "is_inner": is_inner}
        yield {"type": "compared", "unit": unit, **fields}


def _told(unit: int, compared: list[Comparison], search: Search, known: set[int]) -> Iterator[int]:
    """A crash counts only where no mutant of the group runs through, since any call can show a crash."""
    comparer, path = search.comparer, UNITS[unit]["path"]
    program = comparer.call.program
    later = compared[_INPUTS_PER_MUTANT :: len(compared) // _INPUTS_PER_MUTANT + 1]
    inputs = [*(each for each in search.telling if each in compared), *compared[:_INPUTS_PER_MUTANT], *later]
    sides = (("mutants", comparer.work, program.change.work), ("base_mutants", comparer.base, program.change.base))
    groups = [(group, start, sources[path]) for field, start, sources in sides for group in UNITS[unit][field]]
    end = clock() + JOB["seconds"] / 2
    for number, (group, start, source) in enumerate(groups):
        fates: set[int] = set()
        for edit in (edit for edit in group if number not in known and _TOLD not in fates):
            try:
                mutant = mutant_of(program, start, source, edit)
            except Exception:
                continue  # It does not compile, or its module does not load.
            fates.add(_fate(mutant, start, inputs, search, end))
        if _TOLD in fates or fates == {_CRASHED}:
            yield number


def _fate(mutant: Version, start: Version, inputs: list[Comparison], search: Search, end: float) -> int:
    comparer, fate = search.comparer, _ALIKE
    for number, each in enumerate(inputs):
        if clock() > end or (fate == _CRASHED and number > _INPUTS_AFTER_A_CRASH):
            break
        sound, outcome = each.base if start is comparer.base else each.work, comparer.call.make(mutant, each.given)
        if outcome.ending == HANGS:
            return _CRASHED
        if outcome.ending == CRASHES:
            fate = _CRASHED
        elif outcome.ending in (RETURNS, RAISES) and between(sound, outcome, comparer.spelt_keys):
            is_steady = not between(sound, comparer.call.make(start, each.given), comparer.spelt_keys)
            if is_steady:
                return _TOLD
    return fate
