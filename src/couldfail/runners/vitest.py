"""Vitest."""

from couldfail.core.cases import Results
from couldfail.core.readings import Reading
from couldfail.runners import shims
from couldfail.runners.node_events import read_events
from couldfail.runners.node_project import command_for
from couldfail.runners.plan import RunFolder
from couldfail.runners.runner import Capability, Project

NAME = "vitest"
FAMILY = "javascript"
CAPABILITIES = frozenset({Capability.RECORDS_REACH, Capability.RECORDS_READS, Capability.REPLAYS, Capability.REPEATS})
open_session = shims.open_session


def detect(project: Project) -> str | None:
    return command_for(project, NAME)


def read(folder: RunFolder) -> Reading[Results]:
    return read_events(folder, NAME)
