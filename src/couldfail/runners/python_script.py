"""A Python project's own script for its tests, and nose2. Both end in a runner that the probe hears."""

import re
import shlex

from couldfail.core.cases import Results
from couldfail.core.readings import Absent, Reading
from couldfail.runners import python_env
from couldfail.runners.plan import RunFolder
from couldfail.runners.python_env import python_command
from couldfail.runners.python_tests import is_set_up_for_pytest, test_files, written_for_pytest
from couldfail.runners.runner import Project

NAME = "script"
FAMILY = "python"
CAPABILITIES = python_env.CAPABILITIES
open_session = python_env.open_session

MAX_COMMAND_FILES = 60
_SCRIPTS = (
    *(
        f"{folder}{name}{suffix}"
        for suffix in (".py", ".sh", "")
        for folder in ("", "tests/", "test/", "scripts/", "bin/")
        for name in ("runtests", "run_tests", "run-tests")
    ),
    *(f"{folder}/test{suffix}" for folder in ("bin", "script", "scripts") for suffix in ("", ".sh")),
)
_RUNS_ANY_STYLE = re.compile(r"\b(pytest|py\.test|nose2|django[\w.-]*|manage\.py)\b")
_RUNS_UNITTEST = re.compile(r"\bunittest(\.main|\.TextTestRunner| import| discover)|-m unittest\b")
_DOES_MORE = re.compile(r"^[^#\n]*\b(docker|podman|sudo|tox|nox|virtualenv|-m venv|pip3? install)\b", re.M)
_HOLDS_COMMANDS = re.compile(r"(^|/)(Makefile|justfile|tox\.ini|[^/]*\.sh)$|^\.github/workflows/")
_MANIFEST = re.compile(r"pyproject\.toml|setup\.(py|cfg)|tox\.ini|[\w-]*requirements[\w/-]*\.txt")


def detect(project: Project) -> str | None:
    command = next(filter(None, (_started(project, name) for name in _SCRIPTS if project.has(name))), None)
    command = command or _nose2(project)
    return command if command and test_files(project) and not is_set_up_for_pytest(project) else None


def _started(project: Project, name: str) -> str | None:
    text = project.text(name)
    if not (_RUNS_ANY_STYLE.search(text) or (_RUNS_UNITTEST.search(text) and not written_for_pytest(project))):
        return None
    first = text.partition("\n")[0]
    if name.endswith(".py") or re.match(r"#!.*python", first):
        return f"{python_command(project)} {name}"
    shell = re.match(r"#!.*\b(bash|zsh|sh)\b( -[eux]+\b)?", first)
    if _DOES_MORE.search(text) or not (shell or name.endswith(".sh")):
        return None
    return f"{python_command(project).removesuffix('python')}{shell[1] + (shell[2] or '') if shell else 'sh'} {name}"


def _nose2(project: Project) -> str | None:
    files = project.files()
    declared = "\n".join(project.text(name) for name in files if _MANIFEST.fullmatch(name))
    if not (project.has("nose2.cfg") or re.search(r"\bnose2\b", declared)) or re.search(r"\bpytest\b", declared):
        return None
    written = "\n".join(map(project.text, [*filter(_HOLDS_COMMANDS.search, files)][:MAX_COMMAND_FILES]))
    starts = re.findall(r"\bnose2\b.* (?:-s|--start-dir)[ =]([\w./-]+)", written)
    start = next((folder for folder in starts if any(name.startswith(folder) for name in files)), None)
    return f"{python_command(project)} -m nose2{f' -s {shlex.quote(start)}' if start else ''}"


def read(folder: RunFolder) -> Reading[Results]:
    """The probes of pytest and unittest report its tests."""
    return Absent()
