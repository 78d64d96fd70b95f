"""Reads tasks back from the ledger."""

import re
from collections.abc import Callable, Iterator

from msgspec import Struct

from couldfail.event_log import EventType
from couldfail.ledger.storage import HELD
from couldfail.ledger.store import Ledger

VERSION = 2
"""Version 1 has no signers."""


class Task(Struct, frozen=True, kw_only=True):
    version: int = VERSION
    id: str
    goal: str = ""
    intent: str | None = None
    base: str
    """A commit."""
    branch: str | None = None
    contract: str | None = None
    """Its text."""
    held: dict[str, str] = {}
    """The digest of each acceptance file that was put aside, by the path with which the contract names it."""
    after: tuple[str, ...] = ()
    opened: float
    by_agent: str | None = None
    """What showed that it was opened from an agent's shell."""
    signers: tuple[str, ...] = ()
    """Raw public keys in base64. If there are any, only their receipts count for the task."""


class Closing(Struct, frozen=True, kw_only=True):
    version: int = 1
    time: str
    tree: str
    entry: int
    """The number of the verdict that it was closed on, or of the ledger's last entry then."""
    override: str | None
    signers: tuple[str, ...] = ()
    """As in a task: those that the closing asked for."""


PINNED = EventType("task_pinned", Task, VERSION, key="task")
CLOSED = EventType("task_closed", Closing, 1, key="closing")


def task_named(ledger: Ledger, name: str | None) -> Task | None:
    """The first pin of an id is the task."""
    return next(reversed(list(tasks_in(ledger, name))), None) if name else None


def tasks_in(ledger: Ledger, name: str | None = None) -> Iterator[Task]:
    """Newest first."""
    return PINNED.newest_first(ledger, name)


def closing_of(ledger: Ledger, task: Task) -> Closing | None:
    return next(CLOSED.newest_first(ledger, task.id), None)


def task_for_branch(ledger: Ledger, current_branch: Callable[[], str | None]) -> Task | None:
    """An open task whose id is in the branch's name, else the newest that was opened on it.

    An agent could give itself an easier exam this way, so a task from an agent's shell has to be named outright.
    """
    tasks = [task for task in tasks_in(ledger) if not task.by_agent]
    if not tasks or (branch := current_branch()) is None:
        return None
    named = [task for task in tasks if re.search(rf"(^|[/_-]){re.escape(task.id)}($|[/_-])", branch, re.I)]
    candidates = (*sorted(named, key=lambda task: -len(task.id)), *(task for task in tasks if task.branch == branch))
    return next((task for task in candidates if closing_of(ledger, task) is None), None)


def held_files(ledger: Ledger, task: Task) -> dict[str, bytes]:
    return {
        name: ledger.kept_file(f"the copy of {name} that task {task.id} put aside", HELD, digest)
        for name, digest in task.held.items()
    }
