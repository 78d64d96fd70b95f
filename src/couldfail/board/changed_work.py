"""What has changed between the work that a person was shown and the work as it is now."""

from collections.abc import Iterable

from couldfail.board.sources.tracked import Tracked
from couldfail.core.contract import USUAL_TASK_FILES
from couldfail.core.globs import matches
from couldfail.core.roles import role_of
from couldfail.gate.head_moves import differing
from couldfail.pipeline.stages.same_work import resolved
from couldfail.verification.moved_tree import is_work
from couldfail.workspace.git import Repository
from couldfail.workspace.trees import Tree

_TRACKERS_FILES = (".beads/*.jsonl", "backlog/**/*.md", ".backlog/**/*.md", *USUAL_TASK_FILES)


def task_files(tracked: Tracked | None) -> set[str]:
    """As patterns. Ticking a task off changes the tree, and not the work."""
    return {*_TRACKERS_FILES, *(task.file for task in (tracked.sources[-1].tasks if tracked else ()) if task.file)}


def changed_work(repository: Repository, shown: str, now: str, bookkeeping: Iterable[str]) -> list[str] | None:
    """None where the tree that was shown is no longer known."""
    if shown == now:
        return []
    if not resolved(repository, [shown], "tree"):
        return None
    patterns = list(bookkeeping)
    committed = Tree(repository, repository.tree_of(repository.head)) if repository.head else ()
    return [
        path
        for path in differing(repository, shown, now)
        if not (matches(path, patterns) or path.endswith(".log"))
        and is_work(role_of(path), is_new=path not in committed)
    ]
