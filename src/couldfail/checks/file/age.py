"""Whether an artefact is left over from before the work."""

import os

from couldfail.checks.context import CheckContext
from couldfail.checks.file.paths import Artefact
from couldfail.ledger.times import utc


def why_old(artefact: Artefact, context: CheckContext) -> str | None:
    path, status = artefact.in_tree, artefact.status
    as_on_base = path is not None and _same(context.base.entry(path), context.work.entry(path))
    if context.opened is None:
        if path is not None:
            return "is the same as on the base" if as_on_base else None
        older = status is not None and status.st_mtime < _time_of_base(context)
        return f"was last written at {written(artefact)}, before the base's commit" if older else None
    if path is not None and not as_on_base:
        # A move keeps a file's old time of writing, but not its time of change.
        new = status is None or max(status.st_mtime, status.st_ctime) >= context.opened or _is_committed(path, context)
    elif as_on_base and (status is None or _checked_out_since(context.opened, context)):
        return "is the same as on the base"
    else:
        new = status is not None and status.st_mtime >= context.opened
    return None if new else f"was last written at {written(artefact)}, before the task was opened"


def written(artefact: Artefact) -> str | None:
    return artefact.status and utc(artefact.status.st_mtime)


def _same(one: tuple[str, str] | None, other: tuple[str, str] | None) -> bool:
    return one is not None and other is not None and one[1] == other[1]


def _is_committed(path: str, context: CheckContext) -> bool:
    """After the base, which a task may have been given on purpose."""
    entry = context.work.entry(path)
    return bool(context.commit and entry and context.repository.resolve(f"{context.commit}:{path}") == entry[1])


def _checked_out_since(moment: float, context: CheckContext) -> bool:
    """Every file of a new worktree has just been written, by git."""
    pointer = context.repository.root / ".git"
    return pointer.is_file() and os.stat(pointer).st_mtime >= moment


def _time_of_base(context: CheckContext) -> float:
    """Of the newest commit with the base's tree. Where that is not found, the time of HEAD."""
    rows = context.repository.line("log", "-1000", "--format=%T %ct", context.commit) if context.commit else ""
    times = [(tree, float(time)) for tree, time in map(str.split, rows.splitlines())]
    return next((time for tree, time in times if tree == context.base.id), times[0][1] if times else 0)
