"""Which mutants have to be killed for rewritten code to count as the same."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence

from msgspec.structs import replace

from couldfail.core.change import FileChange
from couldfail.engine.units import ChangedUnit
from couldfail.syntax.mutants import Mutant, all_mutants
from couldfail.syntax.part_changes import PartChange

_TOKEN = re.compile(r"""\"[^"\n]*"|'[^'\n]*'|[\w.]+|[<>=!]=?=?|&&|\|\||\S""")
_VALUES = ("nudge-number", "nudge-string", "flip-boolean", "swap-operator")
_LOGS = re.compile(
    r"(import|from|use) .*log|.*getLogger\(|(self\.|this\.)?_*(log|logger|logging|console)\.\w+\(.*\);?$", re.I
)
_WRAPS = re.compile(r"@|(async )?with |(await )?using |finally\b|} finally\b")
_SEEN_IN_A_CALL = re.compile(
    r"cache\b|cached|memo|dataclass|method$|property|wraps|over(load|ride)|final$|suppress|open\("
)
_CONDITION = re.compile(r"((?:\} else |el)?(?:if|while) \(?|return )(.{1,300}?)(\)?(?::| \{|;|))")
_CATCHES = re.compile(r"except\b(.*?)(?: as \w+)?:")
_EMPTY_NAME = re.compile(r"(const )?\w+(: .+)? = (.*getLogger\(.*\)|\{\}|\[\]|(dict|set|new \w*(Map|Set))\(\));?")
_LEAVES = re.compile(r"(return|raise|throw|continue|break)\b")


def by_statement(
    unit: ChangedUnit,
    mutants: Sequence[Mutant],
    changes: Sequence[FileChange],
    *,
    refactor: bool,
    can_be_replayed: bool = True,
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
    if refactor and not can_be_replayed:
        return list(statements.values())
    return [group for some in statements.values() for group in _on_new_values(some, change, before) or [some]]


def for_comparison(
    unit: ChangedUnit, pair: PartChange, mutants: Sequence[Mutant], changes: Sequence[FileChange]
) -> list[list[Mutant]]:
    """The same for a comparison of base and work. A change that offers no mutant needs one anywhere in its unit.

    An empty group, which nothing can kill, stands for what no call shows, such as a lock or a login's decorator.
    """
    change = next(change for change in changes if change.path == unit.path)
    if (
        unit.is_new
        and not unit.is_function
        and len(unit.lines) == len(pair.lines)
        and all(_EMPTY_NAME.fullmatch(line.strip()) for line in _lines_of(pair))
    ):
        return []
    mutants = list(filter(_may_differ, mutants))
    groups = [list(filter(_may_differ, some)) for some in by_statement(unit, mutants, changes, refactor=not mutants)]
    groups = list(filter(None, groups)) or [_of_all_its_code(unit, change)]
    return [*groups, *([[]] if passing_calls_cannot_show(pair, changes) else [])]


def _lines_of(pair: PartChange) -> set[str]:
    return {pair.new.own_lines[line].strip() for line in pair.lines} if pair.new else set()


def passing_calls_cannot_show(pair: PartChange, changes: Sequence[FileChange]) -> bool:
    """A change of a decorator, a lock, a `finally` or the errors caught, or one part more or less in a condition."""
    added, removed = _lines_of(pair), _lines_of(PartChange(pair.new, pair.old))
    moved = {line.strip() for each in changes for line in each.removed_text().split("\n")}
    moved &= {line.strip() for each in changes for line in each.added_text().split("\n")}
    caught = [
        {
            word
            for text in some - moved
            if (found := _CATCHES.match(text))
            for word in _TOKEN.findall(found[1])
            if word.isidentifier()
        }
        for some in (added, removed)
    ]
    wrapping = (text for text in (added | removed) - moved if _WRAPS.match(text))
    is_shortened = any(
        _without_a_part(text) & others for some, others in ((added, removed), (removed, added)) for text in some
    )
    return is_shortened or (all(caught) and caught[0] != caught[1]) or not all(map(_SEEN_IN_A_CALL.search, wrapping))


def _without_a_part(line: str) -> set[str]:
    """If that made a difference, the search would have had to find it. If it found none, it has shown nothing."""
    found = _CONDITION.fullmatch(line)
    parts = re.split(r"( and | or | && | \|\| )", found[2]) if found else []
    rests = (parts[: max(0, at - 1)] + parts[at + 1 + (not at) :] for at in range(0, len(parts), 2) if parts[1:])
    return {f"{found[1]}{''.join(rest)}{found[3]}" for rest in rests if found}


def for_what_is_gone(
    pair: PartChange, kept: Collection[str], base_mutants: Callable[[], Iterable[Mutant]]
) -> list[list[Mutant]]:
    """A comparison has to be able to see what the base's lines did, where the work has nothing of the kind."""
    old = pair.old
    gone = [line for line in pair.lines_gone(kept) if old and not _LOGS.match(old.own_lines[line].strip())]
    if not (old and old.function and (gone or pair.new is None)):
        return []
    statements = defaultdict(list)
    for mutant in (mutant for mutant in filter(_may_differ, base_mutants()) if mutant.line in old.own_lines):
        statements[mutant.statement].append(mutant)
    ends = {start: max(mutant.line for mutant in some) for start, some in statements.items()}
    return [some for start, some in statements.items() if not pair.new or any(start <= n <= ends[start] for n in gone)]


def _may_differ(mutant: Mutant) -> bool:
    """One that only leads back to the other version is alike wherever the two versions are."""
    return mutant.operator not in ("revert", "never-true")


def _on_new_values(mutants: Sequence[Mutant], change: FileChange, before: Collection[str]) -> list[list[Mutant]]:
    """Those of values that the replaced code did not hold. A rewrite that brings one in may be more than a refactor.

    Each new word is a group of its own.
    """
    groups = defaultdict(list)
    for mutant in mutants:
        value = change.new[mutant.start : mutant.end].strip("\"'")
        if mutant.introduced and mutant.operator in _VALUES and value not in before:
            groups[value if mutant.operator == "nudge-string" and value.isalnum() else ""].append(mutant)
    return list(groups.values())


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
