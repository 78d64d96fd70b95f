"""A project's tasks, from every source that it has."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from couldfail.board.sources import backlog, beads, tasks_md
from couldfail.board.sources.model import Status, TaskSource, TrackedTask
from couldfail.core.readings import Absent, Found, Unreadable

__all__ = ["KINDS", "Status", "TaskSource", "Tracked", "TrackedTask", "read_tracked", "stamp"]


class SourceKind(Protocol):
    def read(self, root: Path) -> TaskSource: ...

    def stamp(self, root: Path) -> object: ...

    def write(self, root: Path, task: TrackedTask, *, approve: bool, note: str) -> None: ...


KINDS: dict[str, SourceKind] = {beads.NAME: beads, backlog.NAME: backlog, tasks_md.NAME: tasks_md}
"""The trackers, and last the file that stands in for them."""


class Tracked(Struct, frozen=True):
    sources: tuple[TaskSource, ...]
    tasks: tuple[TrackedTask, ...]
    """No two have the same id."""
    fallback: str | None
    """Which tracker could not be opened, why, and what stands in for it."""


def read_tracked(root: Path) -> Tracked:
    *trackers, file = sources = tuple(kind.read(root) for kind in KINDS.values())
    # A tracker knows better than the file, and the file better than an export, as decisions are written there.
    live = [task for source in trackers if not source.caveat for task in source.tasks]
    rows = _apart_from(live, file.tasks)
    exported = _apart_from(rows, [task for source in trackers if source.caveat for task in source.tasks])
    notes = [note for source in trackers if (note := _fallback(source, file))]
    return Tracked(sources, tuple(_numbered([*live, *exported, *rows])), " ".join(notes) or None)


def stamp(root: Path) -> object:
    """Cheap, and differs once any source may have changed."""
    return tuple(kind.stamp(root) for kind in KINDS.values())


def is_same_task(one: TrackedTask, other: TrackedTask) -> bool:
    """Two lists that each count from TASK-1 share ids by chance, so a gate with such an id must share its title too."""
    if one.id.casefold() != other.id.casefold():
        return False
    shorter, longer = sorted((one.title.casefold(), other.title.casefold()), key=len)
    return not (one.is_gate or other.is_gate) or not re.search(r"(?:^.?|[-_.])\d+$", one.id) or shorter in longer


def _apart_from(preferred: Iterable[TrackedTask], tasks: Iterable[TrackedTask]) -> list[TrackedTask]:
    known = {task.id.casefold(): task for task in preferred}

    def is_covered(task: TrackedTask) -> bool:
        other = known.get(task.id.casefold())
        if other is None or not is_same_task(task, other):
            return False
        return other.is_gate or not (task.awaits_approval and other.is_open)

    return [task for task in tasks if not is_covered(task)]


def _numbered(tasks: list[TrackedTask]) -> Iterator[TrackedTask]:
    """A second TASK-1 is TASK-1~2. Dropping it could hide a gate."""
    typed = {task.id for task in tasks}
    counts: dict[str, int] = {}
    for task in tasks:
        count = counts.get(task.id, 0) + 1
        while count > 1 and f"{task.id}~{count}" in typed:
            count += 1
        counts[task.id] = count
        yield task if count == 1 else replace(task, id=f"{task.id}~{count}")


def _fallback(tracker: TaskSource, file: TaskSource) -> str | None:
    if not isinstance(tracker.reading, Unreadable):
        return tracker.caveat
    failed = f"{tracker.name} could not be {'read in full' if tracker.salvaged else 'opened'} ({tracker.reading.why})"
    if isinstance(file.reading, Found):
        return f"{failed}, so {file.path.name} stands in."
    if isinstance(file.reading, Absent):
        return f"{failed}, and there is no {file.name} to stand in."
    return f"{failed}, and {file.name}, which would stand in, is unreadable too."
