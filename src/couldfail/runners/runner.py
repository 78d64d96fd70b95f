"""What a runner's module provides."""

from typing import Protocol

from couldfail.core.cases import Results
from couldfail.core.readings import Reading
from couldfail.runners.plan import RunFolder
from couldfail.runners.project import Project


class Runner(Protocol):
    NAME: str
    FAMILY: str
    """As `core.roles.family_of` gives it."""

    def detect(self, project: Project) -> str | None:
        """The shell command that runs this folder's tests, if it uses this runner."""

    def read(self, folder: RunFolder) -> Reading[Results]:
        """What the probe saw, with paths relative to the repository's root. `Absent` if the runner never started."""
