"""What one run of a suite is to do."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from couldfail.runners.plan import Selection
from couldfail.runners.replay import ReplayJob
from couldfail.workspace.state import digest
from couldfail.workspace.trees import Tree


@dataclass(frozen=True)
class SuiteJob:
    step: str
    tree: Tree
    command: str
    select: Selection | None = None
    timeout: float | None = None
    watch: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    edits: Mapping[str, str] = field(default_factory=dict)
    """Files to write over the tree's."""
    without: tuple[str, ...] = ()
    """Ignored files to leave out."""
    mutants: dict[str, Any] | None = None
    as_user: bool = False
    """The work, unchanged, with the network as the user has it. Every other run is confined as a broken state is."""
    repeat: str | None = None
    """Has a runner that can do so repeat some tests: `failing` ones, or `all`."""
    replay: ReplayJob | None = None
    sealed: bool = False
    """The run itself makes calls with invented inputs, so it gets no network at all and no write that lasts."""
    stops: bool = False
    """It may end at its first failure."""
    is_cold: bool = False
    """It needs a runner that starts anew."""

    def identity(self, select: Selection | None) -> str:
        """Of all that decides what a run which gets to its end reports."""
        asked = (self.watch, self.edits, sorted(self.without), self.mutants, self.as_user, self.sealed)
        return digest(self.tree.id, self.command, asked, None if self.as_user else self.replay, select)
