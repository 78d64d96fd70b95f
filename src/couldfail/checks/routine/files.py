"""Sorts changed files into those that are routine, those that need review, and the rest."""

from collections.abc import Sequence

from couldfail.checks.diff.rule import Files
from couldfail.checks.packages.installed import Installed, installed_in
from couldfail.checks.routine.next_steps import next_step
from couldfail.checks.routine.rulings import NeedsReview, Routine
from couldfail.core.change import FileChange
from couldfail.core.roles import Role
from couldfail.syntax.text_effect import same_meaning

__all__ = ["Installed", "NeedsReview", "Routine", "classify_files", "installed_in", "next_step"]


def classify_files(
    changes: Sequence[FileChange], base: Files, work: Files, installed: Installed
) -> dict[str, Routine | NeedsReview]:
    """A path that is left out is ordinary: tests have to prove it."""
    found: dict[str, Routine | NeedsReview] = {}
    for change in changes:
        if change.role is Role.DOCS:
            found[change.path] = Routine("documentation")
        elif change.path.endswith(".css"):
            found[change.path] = Routine("a stylesheet")
        elif change.old_path == change.path and not change.unread and same_meaning(change.path, change.old, change.new):
            found[change.path] = Routine("only comments or layout changed")
    return found
