"""tox and nox, for a project whose tests cannot run without the environment that those make."""

import os
import shlex
import shutil

from couldfail.core.cases import Results
from couldfail.core.readings import Absent, Reading
from couldfail.runners import python_env
from couldfail.runners.plan import RunFolder
from couldfail.runners.python_env import PROBES, local_environment, python_command
from couldfail.runners.python_tests import test_files, written_for_pytest
from couldfail.runners.runner import Project
from couldfail.workspace.process import capture

NAME = "tox-nox"
FAMILY = "python"
CAPABILITIES = python_env.CAPABILITIES
open_session = python_env.open_session

_ASK = """
import sys, importlib.metadata as m
print("%d.%d" % sys.version_info[:2])
for name in sys.argv[1:]:
    m.distribution(name)
"""


def detect(project: Project) -> str | None:
    has_tox = any(map(project.has, ("tox.ini", "tox.toml"))) or "[tool.tox" in project.text("pyproject.toml")
    tools = ["tox"] * (has_tox or "[tox:tox]" in project.text("setup.cfg")) + ["nox"] * project.has("noxfile.py")
    if not tools or python_command(project) != "python":
        return None
    environment = local_environment(project)
    path = os.pathsep.join([*([str(environment / "bin")] if environment else []), *os.get_exec_path()])
    tools = [tool for tool in tools if shutil.which(tool, path=path)]
    python = shutil.which("python", path=path) or shutil.which("python3", path=path)
    by_poetry = not environment and project.has("poetry.lock") and shutil.which("poetry")
    if not (tools and python and test_files(project)) or by_poetry:
        return None
    # It parses, and few projects get this far.
    from couldfail.runners.tox_nox_sessions import needed_packages, nox_session, tox_environment

    version, has_all = _asked(python, ("pytest",) * written_for_pytest(project) + needed_packages(project))
    if has_all:
        return None
    if "tox" in tools and (name := tox_environment(project)):
        return shlex.join(["tox", "-e", name])
    if "nox" in tools and (session := nox_session(project.text("noxfile.py"))):
        name, has_pythons = session
        return shlex.join(["nox", "-s", name, *(["--force-python", version] if has_pythons and version else [])])
    return None


def _asked(python: str, packages: tuple[str, ...]) -> tuple[str, bool]:
    """The interpreter's version, and whether it has all of these."""
    answer = capture([python, "-B", "-c", _ASK, *packages], cwd=PROBES.parent, env=os.environ)
    return answer.stdout.decode(errors="replace").strip(), answer.code == 0


def read(folder: RunFolder) -> Reading[Results]:
    """The probes of pytest and unittest report their tests."""
    return Absent()
