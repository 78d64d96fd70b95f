"""Playwright Test. `browser_suites.py` finds its suites, since they stand beside a folder's other tests."""

from msgspec.structs import replace

from couldfail.core.cases import Results
from couldfail.core.readings import Found, Reading
from couldfail.core.text import decode, one_line
from couldfail.runners import shims
from couldfail.runners.node_events import read_events
from couldfail.runners.plan import RunFolder
from couldfail.runners.probe_logs import Copy
from couldfail.runners.runner import Capability, Project
from couldfail.workspace.process import MAX_LOG_BYTES
from couldfail.workspace.reading import read_limited

NAME = "playwright"
FAMILY = "javascript"
CAPABILITIES: frozenset[Capability] = frozenset()
open_session = shims.open_session


def detect(project: Project) -> str | None:
    return None


def read(folder: RunFolder) -> Reading[Results]:
    reading, stopped = read_events(folder, NAME), folder.path / "browser-stopped"
    if not (isinstance(reading, Found) and stopped.exists()):
        return reading
    why = Copy(folder.plan.root).clean(decode(read_limited(stopped, MAX_LOG_BYTES)))
    return Found(replace(reading.value, incomplete=one_line(why, 400)))
