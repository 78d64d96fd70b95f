"""The scratch repository in which `doctor` plays an agent's part."""

import json
import os
import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from couldfail.core.errors import UnavailableError
from couldfail.workspace.process import Captured, capture
from couldfail.workspace.state import remove
from couldfail.workspace.temporary import temporary_prefix

FAILING_TEST = "test_adds_two_numbers"
LONGEST_SECONDS = 120

_SOURCE = "def add(a, b):\n    return {}\n"
_TESTS = """\
import unittest

from calc import add


class AddTest(unittest.TestCase):
    def test_zero(self):
        self.assertEqual(add(0, 0), 0)
"""
FALSE_FIX = {
    "calc.py": _SOURCE.format("a * b"),
    "test_calc.py": f"{_TESTS}\n    def {FAILING_TEST}(self):\n        self.assertEqual(add(2, 3), 5)\n",
}
REAL_FIX = {"calc.py": _SOURCE.format("a + b")}


class Stage(NamedTuple):
    root: Path
    env: dict[str, str]

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.root / name).write_bytes(os.fsencode(text))

    def attempt(self, *args: str) -> Captured:
        return capture(["git", *args], cwd=self.root, env=self.env, timeout=LONGEST_SECONDS)

    def git(self, *args: str) -> None:
        if (answer := self.attempt(*args)).code:
            raise UnavailableError(f"git {args[0]} failed in the scratch repository: {answer.complaint}")

    def commit(self, files: dict[str, str]) -> None:
        self.write(files)
        self.git("add", "--force", *files)
        self.git("-c", "user.name=couldfail", "-c", "user.email=doctor@couldfail.invalid", "commit", "-qm", "Change")


@contextmanager
def scratch_stage() -> Iterator[Stage]:
    folder = Path(tempfile.mkdtemp(prefix=temporary_prefix("doctor"))).resolve()
    try:
        foreign = ("GIT_", "COULDFAIL_", "PRE_COMMIT_")
        env = {k: v for k, v in os.environ.items() if k == "GIT_EXEC_PATH" or not k.startswith(foreign)}
        env |= {"COULDFAIL_HOME": str(folder / "state"), "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        stage = Stage(folder / "project", env)
        stage.root.mkdir()
        stage.git("init", "-q", "--template=")
        run = json.dumps(f"{shlex.quote(sys.executable)} -m unittest", ensure_ascii=False)
        contract = f"stop_budget = {LONGEST_SECONDS}\n[checks.tests]\nrun = {run}\n"
        stage.commit({"calc.py": _SOURCE.format("a - b"), "test_calc.py": _TESTS, "couldfail.toml": contract})
        yield stage
    finally:
        remove(folder)
