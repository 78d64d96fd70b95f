"""What a runner's module is given and provides. A package adds one through the entry points `couldfail.runners`."""

import posixpath
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Protocol

from couldfail.core.cases import Results
from couldfail.core.readings import Reading
from couldfail.runners.plan import RunFolder


@dataclass(frozen=True)
class Project:
    """One folder of one git tree."""

    checkout: Path
    """The root of the user's checkout, for what git ignores: environments and installed packages. Read only."""
    dir: str
    """Relative to the repository's root, which is `""`."""
    paths: Collection[str]
    """Every file of the tree, relative to the repository's root."""
    read_text: Callable[[str], str | None]
    read_ahead: Callable[[Iterable[str]], object] = lambda paths: None
    """Reads many files at the cost of one."""

    def has(self, name: str) -> bool:
        return posixpath.join(self.dir, name) in self.paths

    def text(self, name: str) -> str:
        """Empty if the folder has no such file."""
        return (self.has(name) and self.read_text(posixpath.join(self.dir, name))) or ""

    def texts(self, names: Sequence[str]) -> list[str]:
        self.read_ahead(posixpath.join(self.dir, name) for name in names)
        return [self.text(name) for name in names]

    def files(self) -> list[str]:
        """Everything below this folder, relative to it."""
        if not self.dir:
            return list(self.paths)
        prefix = f"{self.dir}/"
        return [path[len(prefix) :] for path in self.paths if path.startswith(prefix)]


class Capability(Enum):
    """What a runner does beyond running the plan's selection, or more, and reporting each test."""

    RECORDS_REACH = auto()
    """It says which of the watched lines run. A watched file of its family that it does not name was not loaded."""
    RECORDS_READS = auto()
    """It says which of the watched files are opened as data."""
    REPEATS = auto()
    """It can run a test several times in one process."""
    FORKS_MUTANTS = auto()
    """It tries the plan's mutants in forks of one process."""
    REPLAYS = auto()
    """Given a `ReplayJob`, a run of some tests compares base and work on their calls. That run is sealed."""
    REPLAYS_IN_FORKS = auto()
    """It does so at the end of any run, in forks that it seals itself."""
    IGNORES_FAILURES = auto()
    """It goes on after a failure only by ignoring it, so its exit code does not show failed tests."""


class Runner(Protocol):
    NAME: str
    """Its results have this as their format."""
    FAMILY: str
    """As `core.roles.family_of` gives it."""
    CAPABILITIES: frozenset[Capability]

    def detect(self, project: Project) -> str | None:
        """The shell command that runs this folder's tests, if it uses this runner."""

    def open_session(self, folder: RunFolder, project: Project, env: dict[str, str]) -> None:
        """Edits `env` so that the runner reports into the folder, however a command comes to start it."""

    def read(self, folder: RunFolder) -> Reading[Results]:
        """What the probe saw, with paths relative to the repository's root. `Absent` if the runner never started."""
