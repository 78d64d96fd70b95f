"""What a rule of the `diff` check is, and what it may look at."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from couldfail.core.change import FileChange
from couldfail.core.report import Finding, Level
from couldfail.core.verdict import Reason


class Files(Protocol):
    """The files of one tree, changed or not. A failed read raises."""

    @property
    def paths(self) -> Sequence[str]: ...

    def texts(self, paths: Iterable[str]) -> dict[str, str]:
        """Read in one go. Paths that the tree lacks, and binary or oversized files, are left out."""


@dataclass(frozen=True, eq=False)
class Diff:
    changes: Sequence[FileChange]
    """The files to scan: text, not generated, not oversized."""
    base: Files
    work: Files


@dataclass(frozen=True)
class Rule:
    id: str
    level: Level
    summary: str
    next: str
    reason: Reason | None = None
    """A blocking rule leaves the work unverified for this reason. With none, it contradicts."""

    def at(self, path: str, line: int | None, message: str, test: str | None = None) -> Finding:
        return Finding(self.id, self.level, path, line, message, test, self.next)


Scanner = Callable[[Diff], Iterable[Finding]]
