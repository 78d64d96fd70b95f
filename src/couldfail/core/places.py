"""Where work was done: a worktree, and the branch that it had checked out."""

import posixpath

from msgspec import Struct


class Place(Struct, frozen=True):
    worktree: str
    branch: str | None = None
    """None while HEAD is detached."""
    commit_only: bool = False
    """A pushed commit of that branch was judged, and not the worktree's files."""

    @property
    def folder(self) -> str:
        return posixpath.basename(self.worktree)

    @property
    def name(self) -> str:
        """As short as tells it from the others."""
        return self.branch or f"detached in {self.folder}"

    def has_the_work_of(self, other: "Place") -> bool:
        """Work goes with its branch, which only one worktree can have."""
        return self.branch == other.branch and (self.branch is not None or self.worktree == other.worktree)
