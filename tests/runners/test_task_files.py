from pathlib import Path

import pytest

from couldfail.core.errors import UsageError
from couldfail.runners.runner import Project
from couldfail.runners.task_files import written_commands


def commands_in(mise):
    return list(written_commands(Project(Path(), "", {"mise.toml"}, lambda _: mise)))


def test_mise_tasks_in_toml_1_1():
    assert commands_in('[tasks.test]\nenv = {\n  A = "1",\n}\n') == ["mise run test"]


@pytest.mark.parametrize("text", ["[tasks.test]\nrun = ", "tasks = 1"])
def test_a_broken_mise_file_is_named(text):
    with pytest.raises(UsageError, match=r"cannot read the tasks in mise\.toml"):
        commands_in(text)
