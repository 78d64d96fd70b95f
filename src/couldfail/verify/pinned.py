"""Reads tasks back from the ledger."""

import re
from collections.abc import Callable, Iterator

import msgspec
from msgspec import Struct

from couldfail.core.errors import UnavailableError
from couldfail.core.versions import version_of
from couldfail.ledger.keys import trusted_keys
from couldfail.ledger.storage import HELD
from couldfail.ledger.store import Ledger
from couldfail.workspace.state import state_home

PINNED = "task_pinned"
CLOSED = "task_closed"
VERSION = 2
"""A task that names no signer is written as version 1, which earlier releases read."""


class Task(Struct, frozen=True, kw_only=True):
    version: int = 1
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
    time: str
    tree: str
    entry: int
    """The number of the verdict that it was closed on, or of the ledger's last entry then."""
    override: str | None
    signers: tuple[str, ...] = ()
    """As in a task: those that the closing asked for."""


def task_named(ledger: Ledger, name: str | None) -> Task | None:
    """The first pin of an id is the task."""
    return next(reversed(list(tasks_in(ledger, name))), None) if name else None


def tasks_in(ledger: Ledger, name: str | None = None) -> Iterator[Task]:
    """Newest first."""
    for data in ledger.notes(PINNED, lambda: trusted_keys(state_home()), task=name):
        yield task_in(data)


def task_in(note: dict[str, str]) -> Task:
    if version_of(note["task"]) > VERSION:
        raise UnavailableError("a task in the ledger was opened by a newer release: upgrade couldfail")
    return msgspec.json.decode(note["task"], type=Task)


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


def held_files(ledger: Ledger, task: Task) -> dict[str, bytes]:
    return {
        name: ledger.kept_file(f"the copy of {name} that task {task.id} put aside", HELD, digest)
        for name, digest in task.held.items()
    }
