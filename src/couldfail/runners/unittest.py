"""unittest's own discovery."""

import posixpath
import shlex

from couldfail.core.cases import Results
from couldfail.core.readings import Reading
from couldfail.runners import python_env
from couldfail.runners.plan import RunFolder
from couldfail.runners.python_env import python_command
from couldfail.runners.python_events import read_results
from couldfail.runners.python_tests import test_files
from couldfail.runners.runner import Project

NAME = "unittest"
FAMILY = "python"
CAPABILITIES = python_env.CAPABILITIES
open_session = python_env.open_session
_MAX_STARTS = 6


def detect(project: Project) -> str | None:
    files = test_files(project)
    if not files:
        return None
    named_alike = all(posixpath.basename(path).startswith("test") for path in files)
    pattern = "" if named_alike else " -p '*test*.py'"
    starts = sorted({_start_folder(project, path) for path in files})[:_MAX_STARTS]
    discover = f"{python_command(project)} -m unittest discover"
    commands = [f"{discover}{f' -s {shlex.quote(start)}' if start else ''}{pattern}" for start in starts]
    if len(commands) == 1:
        return commands[0]
    return "s=0; " + "".join(f"{command} || s=1; " for command in commands) + "exit $s"


def _start_folder(project: Project, path: str) -> str:
    """Discovery only descends into packages, so it must start at the nearest folder that is none."""
    folder = posixpath.dirname(path)
    while folder and project.has(f"{folder}/__init__.py"):
        folder = posixpath.dirname(folder)
    return folder


def read(folder: RunFolder) -> Reading[Results]:
    return read_results(folder, NAME)
