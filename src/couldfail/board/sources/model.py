"""What every task source gives."""

from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from couldfail.core.errors import UsageError
from couldfail.core.readings import Absent, Found, Reading, Unreadable
from couldfail.workspace.state import digest


class Conflict(UsageError):
    """What was to be decided is no longer what was shown."""

    def __init__(self, message: str, **now: str) -> None:
        super().__init__(message)
        self.now = now
        """The fields with which to decide on what the message has told."""


class Status(StrEnum):
    BACKLOG = "backlog"
    IN_PROGRESS = "in_progress"
    BLOCKED = "blocked"
    DONE = "done"


class TrackedTask(Struct, frozen=True, kw_only=True):
    id: str
    title: str
    status: Status
    is_gate: bool
    owner: str = ""
    description: str = ""
    source: str
    seen: str
    """A digest of what was read: the whole file, or the tracker's record."""
    word: str = ""
    """The status as its source spells it."""
    file: str | None = None
    """From the project's root."""
    line: int | None = None

    @property
    def content(self) -> str:
        """A digest of this task alone, which outlasts an edit of another row."""
        return digest(self.id, self.title, self.word, self.owner, self.description, self.source)[:32]

    @property
    def is_open(self) -> bool:
        return self.status in (Status.BACKLOG, Status.IN_PROGRESS)

    @property
    def awaits_approval(self) -> bool:
        return self.is_gate and self.is_open


class TaskSource(Struct, frozen=True):
    name: str
    path: Path
    reading: Reading[tuple[TrackedTask, ...]]
    salvaged: tuple[TrackedTask, ...] = ()
    """What did parse in an unreadable source."""
    caveat: str | None = None
    """Why what was found may be out of date."""

    @property
    def tasks(self) -> tuple[TrackedTask, ...]:
        return self.reading.value if isinstance(self.reading, Found) else self.salvaged


def absent(name: str, path: Path) -> TaskSource:
    return TaskSource(name, path, Absent())


def gathered(
    name: str, path: Path, tasks: list[TrackedTask], problems: list[str], caveat: str | None = None
) -> TaskSource:
    """One problem makes the whole source unreadable, as what it hides may be a gate."""
    if not problems:
        return TaskSource(name, path, Found(tuple(tasks)), caveat=caveat)
    more = f" (and {len(problems) - 1} more)" if len(problems) > 1 else ""
    return TaskSource(name, path, Unreadable(problems[0] + more), tuple(tasks), caveat)
