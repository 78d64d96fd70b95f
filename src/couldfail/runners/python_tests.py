"""What a Python project's files say about how it is tested."""

import re

from couldfail.core.roles import named_as_tests
from couldfail.runners.runner import Project

_FILES_SAMPLED = 25
_SECTIONS = {"pyproject.toml": "[tool.pytest", "setup.cfg": "[tool:pytest]", "tox.ini": "[pytest]"}
_OWN_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
_NOT_THE_SUITE = re.compile(r"(^|/)(examples?|docs?|vendor|third_party|node_modules|fixtures|testdata|templates?)/")


def test_files(project: Project) -> list[str]:
    return [
        path for path in named_as_tests(project.files()) if path.endswith(".py") and not _NOT_THE_SUITE.search(path)
    ]


def configures_pytest(project: Project) -> bool:
    return any(map(project.has, _OWN_FILES)) or any(text in project.text(name) for name, text in _SECTIONS.items())


def is_set_up_for_pytest(project: Project) -> bool:
    has_conftest = any(path.endswith("conftest.py") for path in project.files())
    return configures_pytest(project) or (has_conftest and bool(test_files(project)))


def written_for_pytest(project: Project) -> bool:
    if is_set_up_for_pytest(project):
        return True
    files = test_files(project)
    style = re.compile(r"^(async def test|def test|import pytest|from pytest|class Test\w*(\(\))?:)", re.M)
    return any(map(style.search, project.texts(files[:_FILES_SAMPLED])))
