"""Near mutants of what a change introduced."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from msgspec import Struct

from couldfail.core.change import FileChange
from couldfail.syntax.mutation.deltas import compare
from couldfail.syntax.mutation.edits import Replacement
from couldfail.syntax.mutation.selection import INTRODUCED, choose
from couldfail.syntax.source import first_line, span

_MOST_TELLING_FIRST = (
    "revert ignore-argument never-true always-true neutral-value negate-condition swap-operator drop-not swap-function "
    "nudge-number flip-boolean change-value drop-statement nudge-string return-nothing"
)
_RANKS = {operator: rank for rank, operator in enumerate(_MOST_TELLING_FIRST.split())}
_PER_DISTANCE = 100
PUT_BACK, TRAP = "put-back", "trap"
"""The operators of two edits to a whole unit: its old version, and one that fails as soon as it runs."""


class Mutant(Struct, frozen=True):
    path: str
    line: int
    function: str | None
    operator: str
    start: int
    end: int
    """Character offsets in the work's text."""
    replacement: str
    becomes: str
    rank: int
    """Lower first, across files."""
    statement: int = 0
    """The first line of the statement that it changes."""

    @property
    def introduced(self) -> bool:
        """False for a mutant of older code that stands in for a rewrite."""
        return self.rank // _PER_DISTANCE == INTRODUCED


def mutants(change: FileChange) -> list[Mutant]:
    return all_mutants([change])


def all_mutants(changes: Sequence[FileChange]) -> list[Mutant]:
    """Better than file by file: it follows code that moved between files, and calls from one to another."""
    novelty = compare(changes)
    files = {change.path: _File(change.new) for change in changes}
    found: dict[tuple[str, int, int, str], Mutant] = {}
    for delta in novelty.deltas:
        source = delta.scope.source
        function = delta.scope.name if delta.scope.function else None
        statements = [(span(unit.node), first_line(unit.node)) for unit in reversed(delta.scope.units)]
        for distance, edit in choose(delta, novelty):
            rank = distance * _PER_DISTANCE + _RANKS[edit.operator]
            statement = next((line for (start, end), line in statements if start <= edit.start < end), 0)
            if mutant := files[source.path].mutant(source.path, function, edit, rank, statement):
                found.setdefault((mutant.path, mutant.start, mutant.end, mutant.replacement), mutant)
    return sorted(found.values(), key=lambda mutant: (mutant.rank, mutant.path, mutant.start))


def apply(text: str, mutant: Mutant) -> str:
    """Every line after the mutant keeps its number."""
    return text[: mutant.start] + mutant.replacement + text[mutant.end :]


class _File:
    def __init__(self, text: str) -> None:
        self.text = text
        self.starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]

    def mutant(self, path: str, function: str | None, edit: Replacement, rank: int, statement: int) -> Mutant | None:
        operator, start, end, replacement = edit
        original = self.text[start:end]
        lost = original.count("\n") - replacement.count("\n")
        if replacement == original or lost < 0:
            return None
        line = bisect_right(self.starts, start)
        line_end = self.starts[bisect_right(self.starts, end)] - 1
        before = self.text[self.starts[line - 1] : line_end].split("\n")
        after = (self.text[self.starts[line - 1] : start] + replacement + self.text[end:line_end]).split("\n")
        offset = next((index for index, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), 0)
        if lost:
            # Blank lines are harmless at the end of a line, which they are not within an expression.
            replacement, end = replacement + self.text[end:line_end] + "\n" * lost, line_end
        becomes = after[offset].strip()
        return Mutant(
            path, line + offset, function, operator, start, end, replacement, becomes, rank, statement or line
        )
