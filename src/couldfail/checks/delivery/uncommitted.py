"""The part of the work that no commit holds."""

from couldfail.checks.context import CheckContext
from couldfail.core.text import plural, some_of
from couldfail.core.verdict import Gap, Reason
from couldfail.workspace.git import split_nul

_WORDS = {"A": "new", "D": "deleted"}


def uncommitted(context: CheckContext) -> dict[str, str]:
    """Each path, with what happened to it."""
    repository = context.repository
    committed = context.commit or repository.empty_tree()
    listing = repository.git(
        "diff-tree", "-z", "-r", "--name-status", "--ignore-submodules=none", committed, context.tree
    )
    fields = split_nul(listing)
    return {path: _WORDS.get(status, "changed") for status, path in zip(fields[::2], fields[1::2], strict=True)}


def in_words(paths: list[str]) -> str:
    return f"{plural(len(paths), 'uncommitted file')} ({some_of(paths)})"


def staleness(paths: list[str], seen: str) -> tuple[Gap, ...]:
    """What a forge says of HEAD is about another tree while anything is uncommitted."""
    if not paths:
        return ()
    return (
        Gap(Reason.STALE, f"the forge has not seen {in_words(paths)}; {seen}", "Commit and push, then verify again."),
    )
