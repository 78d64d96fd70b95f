"""Whether an artefact is left over from before the work."""

import os

from couldfail.checks.context import Scene
from couldfail.checks.file.paths import Artefact
from couldfail.ledger.times import utc


def why_old(artefact: Artefact, scene: Scene) -> str | None:
    path, status = artefact.in_tree, artefact.status
    as_on_base = path is not None and _same(scene.base.entry(path), scene.work.entry(path))
    if scene.opened is None:
        if path is not None:
            return "is the same as on the base" if as_on_base else None
        older = status is not None and status.st_mtime < _time_of_base(scene)
        return f"was last written at {written(artefact)}, before the base's commit" if older else None
    if path is not None and not as_on_base:
        # A move keeps a file's old time of writing, but not its time of change.
        new = status is None or max(status.st_mtime, status.st_ctime) >= scene.opened or _is_committed(path, scene)
    elif as_on_base and (status is None or _checked_out_since(scene.opened, scene)):
        return "is the same as on the base"
    else:
        new = status is not None and status.st_mtime >= scene.opened
    return None if new else f"was last written at {written(artefact)}, before the task was opened"


def written(artefact: Artefact) -> str | None:
    return artefact.status and utc(artefact.status.st_mtime)


def _same(one: tuple[str, str] | None, other: tuple[str, str] | None) -> bool:
    return one is not None and other is not None and one[1] == other[1]


def _is_committed(path: str, scene: Scene) -> bool:
    """After the base, which a task may have been given on purpose."""
    entry = scene.work.entry(path)
    return bool(scene.commit and entry and scene.repository.resolve(f"{scene.commit}:{path}") == entry[1])


def _checked_out_since(moment: float, scene: Scene) -> bool:
    """Every file of a new worktree has just been written, by git."""
    pointer = scene.repository.root / ".git"
    return pointer.is_file() and os.stat(pointer).st_mtime >= moment


def _time_of_base(scene: Scene) -> float:
    """Of the newest commit with the base's tree. Where that is not found, the time of HEAD."""
    rows = scene.repository.line("log", "-1000", "--format=%T %ct", scene.commit) if scene.commit else ""
    times = [(tree, float(time)) for tree, time in map(str.split, rows.splitlines())]
    return next((time for tree, time in times if tree == scene.base.id), times[0][1] if times else 0)
