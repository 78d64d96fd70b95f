"""pytest."""

import posixpath

from couldfail.core.cases import Results
from couldfail.core.readings import Reading
from couldfail.runners import python_env
from couldfail.runners.plan import RunFolder
from couldfail.runners.python_env import only_as_a_program, python_command
from couldfail.runners.python_events import read_results
from couldfail.runners.python_tests import configures_pytest, test_files, written_for_pytest
from couldfail.runners.runner import Capability, Project
from couldfail.runners.script_variables import script_variables

NAME = "pytest"
FAMILY = "python"
CAPABILITIES = python_env.CAPABILITIES | {Capability.FORKS_MUTANTS}
open_session = python_env.open_session


def detect(project: Project) -> str | None:
    files = test_files(project)
    declared = any("pytest" in project.text(name) for name in ("pyproject.toml", "tox.ini", "requirements-dev.txt"))
    if not (written_for_pytest(project) or (files and declared)):
        return None
    # pytest does not look into a lone tests.py unless told to.
    named = all(posixpath.basename(path) in ("test.py", "tests.py") for path in files) and not configures_pytest(
        project
    )
    arguments = " -o python_files='test.py tests.py test_*.py *_test.py'" if named else ""
    program = "pytest" if only_as_a_program(project, "pytest") else f"{python_command(project)} -m pytest"
    return f"{script_variables(project, 'pytest')}{program}{arguments}"


def read(folder: RunFolder) -> Reading[Results]:
    return read_results(folder, NAME)
