"""Which units are compared between base and work, and the mutants that the comparison has to tell apart."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from msgspec.structs import replace

from couldfail.core.change import FileChange
from couldfail.core.roles import Role, family_of, role_of
from couldfail.engine.mutant_selection import for_comparison, for_what_is_gone
from couldfail.engine.sides import Sides
from couldfail.engine.units import ChangedUnit
from couldfail.runners.replay import Edit, ReplayJob, ReplayUnit, Version
from couldfail.sandbox.seal import seal_filter
from couldfail.syntax.mutants import Mutant
from couldfail.syntax.part_changes import PartChange
from couldfail.syntax.parts import Part

MAX_UNITS_COMPARED = 60
MAX_COMPARED_BYTES = 2 * 2**20
"""Of the changed files of one language, on both sides together."""
MAX_SEARCH_SECONDS = 2.5
_SECONDS, _SECONDS_BESIDE_TESTS = 0.5, 0.2
"""For each rewritten function. Work that brings its own tests is seldom a rewrite, and gets less."""
_MUTANTS_PER_GROUP = 6
_LEAST_LIKENESS = 0.5


@dataclass(frozen=True)
class Comparison:
    job: ReplayJob
    units: Sequence[ChangedUnit]
    """In the job's order."""
    renamed: dict[ChangedUnit, ChangedUnit]
    """From a function under its new name to the one that was removed."""


def comparison_of(units: Iterable[ChangedUnit], sides: Sides, family: str, *, thorough: bool) -> Comparison | None:
    """None where no function of this family was rewritten or removed."""
    changes = [c for c in sides.changes if c.role is Role.SOURCE and family_of(c.path) == family and not c.unread]
    paths = {change.path for change in changes if not change.deleted}
    parted = {unit: unit.change for unit in units if unit.change and unit.path in paths}
    renamed = renames(parted)
    chosen = [unit for unit in parted if not unit.routine and unit not in renamed.values()]
    chosen = sorted(chosen, key=lambda unit: unit.is_new)[:MAX_UNITS_COMPARED]
    functions = [unit for unit in chosen if unit.is_function and (unit in renamed or not unit.is_new)]
    if not functions or sum(len(change.old) + len(change.new) for change in changes) > MAX_COMPARED_BYTES:
        return None
    pairs = {u: PartChange(parted[renamed[u]].old, parted[u].new) if u in renamed else parted[u] for u in chosen}
    each = _SECONDS if thorough or not sides.tests else _SECONDS_BESIDE_TESTS
    job = ReplayJob(
        files={change.path: (change.old, change.new) for change in changes if not change.deleted},
        units=tuple(_replay_unit(unit, pair, sides, changes) for unit, pair in pairs.items()),
        test_files=tuple(path for path in sides.work.paths if family_of(path) == family and role_of(path).test_side),
        seconds=min(MAX_SEARCH_SECONDS, round(each * len(functions) ** 0.5, 2)),
        seal=(seal_filter() or b"").hex(),
    )
    return Comparison(job, chosen, renamed)


def renames(parted: dict[ChangedUnit, PartChange]) -> dict[ChangedUnit, ChangedUnit]:
    """Pairs a new function with a removed one of its file and class, if they take as much and read alike."""

    def likeness(new: ChangedUnit, old: ChangedUnit) -> float:
        before, after = parted[old].old, parted[new].new
        if not (before and after) or (new.path, _place(after)) != (old.path, _place(before)):
            return 0
        first, second = (re.findall(r"\w+", part.text)[:400] for part in (before, after))
        return SequenceMatcher(None, first, second, autojunk=False).ratio()

    functions = [unit for unit in parted if unit.is_function][: 2 * MAX_UNITS_COMPARED]
    come, gone = [u for u in functions if u.is_new and not u.routine], [u for u in functions if u.is_removed]
    ranked = sorted(((likeness(new, old), new, old) for new in come for old in gone), key=lambda each: -each[0])
    pairs: dict[ChangedUnit, ChangedUnit] = {}
    for score, new, old in ranked:
        is_the_only = len(come) == len(gone) == 1 and score > 0
        if (score >= _LEAST_LIKENESS or is_the_only) and new not in pairs and old not in pairs.values():
            pairs[new] = old
    return pairs


def _place(part: Part) -> tuple[str, int]:
    parameters = part.function.field("parameters") if part.function else None
    required = [each for each in (parameters.named_children() if parameters else ()) if "=" not in each.text()]
    return part.title.rpartition(".")[0], len(required)


def _replay_unit(unit: ChangedUnit, pair: PartChange, sides: Sides, changes: Sequence[FileChange]) -> ReplayUnit:
    back = PartChange(pair.new, pair.old)
    mutants = [m for m in sides.mutants if m.path == unit.path and m.line in unit.own_lines]
    kept = {word for change in changes for word in re.findall(r"[\w$]+", change.added_text())}
    return ReplayUnit(
        unit.path,
        unit.is_function,
        base=_version(pair.old, back.lines, unit),
        work=_version(pair.new, pair.lines, unit),
        mutants=_edits(for_comparison(unit, pair, mutants, changes) if pair.new else ()),
        base_mutants=_edits(for_what_is_gone(pair, kept, lambda: _in(unit.path, sides.base_mutants))),
    )


def _in(path: str, mutants: Iterable[Mutant]) -> Iterator[Mutant]:
    return (mutant for mutant in mutants if mutant.path == path)


def _version(part: Part | None, changed: Collection[int], unit: ChangedUnit) -> Version | None:
    if part is None:
        return None
    # New constants that follow one another are one unit, whose part is only the first.
    joined = unit.is_new and not unit.is_function
    lines = unit.own_lines if joined else part.own_lines
    return Version(part.title, tuple(sorted(lines)), tuple(unit.lines if joined else changed))


def _edits(groups: Iterable[Sequence[Mutant]]) -> tuple[tuple[Edit, ...], ...]:
    return tuple(tuple(Edit(m.start, m.end, m.replacement) for m in group[:_MUTANTS_PER_GROUP]) for group in groups)


def within(job: ReplayJob, seconds: float) -> ReplayJob:
    """Under a budget, as at a stop, it takes a share of what is left."""
    return replace(job, seconds=round(min(job.seconds, seconds / 30), 2))
