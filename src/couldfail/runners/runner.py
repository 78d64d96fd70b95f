"""What a runner's module provides. A package adds one through the entry point group `couldfail.runners`."""

from enum import Enum, auto
from typing import Protocol

from couldfail.core.cases import Results
from couldfail.core.readings import Reading
from couldfail.runners.plan import RunFolder
from couldfail.runners.project import Project


class Capability(Enum):
    """What a runner does beyond running the plan's selection, or more, and reporting each test."""

    RECORDS_REACH = auto()
    """It says which tests enter the changed functions that the plan watches."""
    REPEATS = auto()
    """It can run a test several times in one process."""
    FORKS_MUTANTS = auto()
    """It tries the plan's mutants in forks of one process."""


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
