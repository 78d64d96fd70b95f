"""Reads tasks back from the ledger."""

import hashlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from couldfail.core.errors import UnavailableError
from couldfail.core.versions import version_of
from couldfail.ledger.keys import trusted_keys
from couldfail.ledger.store import Ledger
from couldfail.workspace.state import state_home

PINNED = "task_pinned"
CLOSED = "task_closed"
VERSION = 1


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


class Closing(Struct, frozen=True, kw_only=True):
    time: str
    tree: str
    entry: int
    """The number of the verdict that it was closed on, or of the ledger's last entry then."""
    override: str | None


def task_named(ledger: Ledger, name: str | None) -> Task | None:
    return next(tasks_in(ledger, name), None) if name else None


def tasks_in(ledger: Ledger, name: str | None = None) -> Iterator[Task]:
    """Newest first."""
    for data in ledger.notes(PINNED, lambda: trusted_keys(state_home()), task=name):
        if version_of(data["task"]) > VERSION:
            raise UnavailableError("a task in the ledger was opened by a newer release: upgrade couldfail")
        yield msgspec.json.decode(data["task"], type=Task)


def closing_of(ledger: Ledger, task: Task) -> Closing | None:
    notes = ledger.notes(CLOSED, lambda: trusted_keys(state_home()), task=task.id)
    return next((msgspec.json.decode(data["closing"], type=Closing) for data in notes), None)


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


def held_path(ledger: Ledger, digest: str) -> Path:
    return ledger.folder / "held" / digest


def held_files(ledger: Ledger, task: Task) -> dict[str, bytes]:
    files = {}
    for name, digest in task.held.items():
        path = held_path(ledger, digest)
        data = path.read_bytes() if path.is_file() else None
        if data is None or hashlib.sha256(data).hexdigest() != digest:
            raise UnavailableError(f"the copy of {name} that task {task.id} put aside is missing or altered: {path}")
        files[name] = data
    return files
