"""Which mutants have to be killed for rewritten code to count as the same."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from couldfail.core.change import FileChange
from couldfail.engine.units import ChangedUnit
from couldfail.syntax.mutants import Mutant, all_mutants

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
    return [some if refactor else _on_new_values(some, change, before) or some for some in statements.values()]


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
