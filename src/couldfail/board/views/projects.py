"""Every project in the state folder, or in the database."""

import os
import re
import threading
from collections import Counter
from pathlib import Path

from msgspec import Struct

from couldfail.board.sources.tracked import read_tracked
from couldfail.board.views.project import Watched
from couldfail.board.views.sources import attempt, value_of
from couldfail.core.readings import Absent
from couldfail.ledger.files import trying_to
from couldfail.ledger.storage import is_shared
from couldfail.workspace.addresses import PROJECT_NAME
from couldfail.workspace.identity import path_name
from couldfail.workspace.project import project_at
from couldfail.workspace.state import state_home

_SIGNS_OF_USE = ("ledger.sqlite", "head.json", "receipts")


class Listed(Struct, frozen=True):
    id: str
    name: str
    """With as much of its path as tells it from the others."""
    checkout: str | None
    waiting: int | None
    """How many items wait in its inbox. None until it has been read."""
    degraded: bool


class Projects:
    def __init__(self, folder: Path | None) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._first: Watched | None = None
        self._known: dict[str, Watched] = {}

    def all(self) -> dict[str, Watched]:
        """The one to show by default comes first."""
        home = state_home() / "projects"
        with self._lock:
            if self._folder:
                self._first, self._folder = _watched_at(self._folder), None
            used = _shared_names() if is_shared() else _local_names(home)
            first = {self._first.id: self._first} if self._first else {}
            rest = {name: self._known.get(name) or Watched(home / name) for name in used if name not in first}
            self._known = first | rest
            return self._known


def listed(projects: dict[str, Watched]) -> list[Listed]:
    roots = {name: value_of(attempt(project.root)) for name, project in projects.items()}
    parts = {name: root.parts if root else (name.rpartition("-")[0] or name,) for name, root in roots.items()}
    labels: dict[str, str] = {}
    for length in range(1, max(map(len, parts.values()), default=0) + 1):
        ends = {name: os.path.join(*each[-length:]) for name, each in parts.items()}
        uses = Counter(ends.values())
        labels = {name: end for name, end in ends.items() if uses[end] == 1} | labels
    counts = {name: project.count for name, project in projects.items()}
    return [
        Listed(
            name,
            labels.get(name, name),
            str(root) if root else None,
            count.waiting if (count := counts[name]) else None,
            bool(count and count.degraded),
        )
        for name, root in roots.items()
    ]


def _local_names(home: Path) -> list[str]:
    with trying_to(f"list the projects in {home}"):
        names = sorted(os.listdir(home)) if os.path.lexists(home) else []
    return [name for name in names if _is_used(home / name)]


def _shared_names() -> list[str]:
    from couldfail.ledger.shared import shared_projects

    # Each becomes a folder's name, and anyone who writes to the database chooses them.
    return [name for name in shared_projects() if re.fullmatch(PROJECT_NAME, name)]


def _is_used(state: Path) -> bool:
    """A folder that may not be read could hold anything."""
    closed = state.is_dir() and not os.access(state, os.R_OK | os.X_OK)
    return closed or any(os.path.lexists(state / sign) for sign in _SIGNS_OF_USE)


def _watched_at(folder: Path) -> Watched | None:
    """None for a folder that is no project, such as the home folder."""
    project = value_of(attempt(lambda: project_at(folder)))
    if project is None:
        # Each look will say what is wrong with it.
        return Watched(state_home() / "projects" / path_name(folder.resolve() / ".git"), folder)
    if project.repository:
        return Watched(project.state, project.repository.root)
    has_tasks = any(not isinstance(source.reading, Absent) for source in read_tracked(folder).sources)
    return Watched(project.state, folder) if has_tasks or _is_used(project.state) else None
