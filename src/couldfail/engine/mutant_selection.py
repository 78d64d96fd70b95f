"""Which mutants have to be killed for rewritten code to count as the same."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence

from msgspec.structs import replace

from couldfail.core.change import FileChange
from couldfail.engine.units import ChangedUnit
from couldfail.syntax.mutants import Mutant, all_mutants
from couldfail.syntax.part_changes import PartChange
from couldfail.syntax.source import first_line

_TOKEN = re.compile(r"""\"[^"\n]*"|'[^'\n]*'|[\w.]+|[<>=!]=?=?|&&|\|\||\S""")
_VALUES = ("nudge-number", "nudge-string", "flip-boolean", "swap-operator")
_LOGS = re.compile(
    r"(import|from|use) .*log|.*getLogger\(|(self\.|this\.)?_*(log|logger|logging|console)\.\w+\(.*\);?$", re.I
)
_LEAVES = re.compile(r"(return|raise|throw|continue|break)\b")


def by_statement(
    unit: ChangedUnit, mutants: Sequence[Mutant], changes: Sequence[FileChange], *, refactor: bool
) -> list[list[Mutant]]:
    """One of each list has to be killed for a rewrite to count as the same."""
    change = next(change for change in changes if change.path == unit.path)
    if not mutants and _only_logs_or_adds_else(change):
        return [_of_all_its_code(unit, change)]
    if not mutants and refactor:
        mutants = [mutant for mutant in _of_all_its_code(unit, change) if mutant.line in unit.lines]
    statements = defaultdict(list)
    for mutant in mutants:
        statements[mutant.statement].append(mutant)
    before = {token.strip("\"'") for each in changes for token in _TOKEN.findall(each.removed_text())}
    return [_on_new_values(some, change, before) or some for some in statements.values()]


def for_comparison(unit: ChangedUnit, mutants: Sequence[Mutant], changes: Sequence[FileChange]) -> list[list[Mutant]]:
    """The same for a comparison of base and work. A change that offers no mutant needs one anywhere in its unit."""
    change = next(change for change in changes if change.path == unit.path)
    groups = by_statement(unit, mutants, changes, refactor=False) if mutants else [_of_all_its_code(unit, change)]
    return [group for group in groups if group]


def for_what_is_gone(
    pair: PartChange, kept: Collection[str], base_mutants: Callable[[], Iterable[Mutant]]
) -> list[list[Mutant]]:
    """A comparison has to be able to see what those lines did. A lock or a flush has no mutant that it could tell."""
    old = pair.old
    gone = [line for line in pair.lines_gone(kept) if old and not _LOGS.match(old.own_lines[line].strip())]
    if not (old and old.function and (gone or pair.new is None)):
        return []
    statements = defaultdict(list)
    for mutant in (mutant for mutant in base_mutants() if mutant.line in old.own_lines):
        statements[mutant.statement].append(mutant)
    if pair.new is None:
        return list(statements.values())
    ends = {start: max(mutant.line for mutant in some) for start, some in statements.items()}
    starts = (next((start for start, end in ends.items() if start <= line <= end), line) for line in gone)
    return [statements[start] for start in dict.fromkeys(starts) if start > first_line(old.function)]


def _on_new_values(mutants: Sequence[Mutant], change: FileChange, before: Collection[str]) -> list[Mutant]:
    """Those of values that the replaced code did not hold. A rewrite that brings one in may be more than a refactor."""
    return [
        mutant
        for mutant in mutants
        if mutant.introduced and mutant.operator in _VALUES
        if change.new[mutant.start : mutant.end].strip("\"'") not in before
    ]


def _of_all_its_code(unit: ChangedUnit, change: FileChange) -> list[Mutant]:
    """For a change that offers no mutant and is meant to keep behaviour: do the tests hold what it touched?"""
    as_new = replace(change, old_path=None, old="", removed=frozenset())
    return [mutant for mutant in all_mutants([as_new]) if mutant.line in unit.own_lines]


def _only_logs_or_adds_else(change: FileChange) -> bool:
    """Log lines, and an `else` after a branch that leaves, change nothing that a test should see."""

    def rest(text: str) -> list[str]:
        kept: list[str] = []
        for line in filter(None, (line.strip(" \t{}") for line in text.split("\n"))):
            if not _LOGS.match(line) and not (line.rstrip(":") == "else" and kept and _LEAVES.match(kept[-1])):
                kept.append(line)
        return kept

    added = [line.strip(" \t{}:") for line in change.added_text().split("\n")]
    moved_nothing = "else" in added or all(not line or _LOGS.match(line) for line in added)
    return moved_nothing and rest(change.old) == rest(change.new)
