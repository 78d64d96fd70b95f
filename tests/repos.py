"""Real git repositories in temporary folders, judged through the real command line."""

import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path
from textwrap import dedent

import psutil
from launching import command as command
from launching import launch

BUGGY = "def add(a, b):\n    return a - b\n\n\ndef double(n):\n    return n * 2\n"
FIXED = BUGGY.replace("a - b", "a + b")
NOT_REPLAYED = BUGGY.replace("(n):", "(n):\n    open('written', 'w').close()")
"""`double` needs the outside world, so only the tests can show that a rewrite of it is the same."""
TEST_DOUBLE = "import calc\n\n\ndef test_double():\n    assert calc.double(4) == 8\n"
TEST_ADD = "\n\ndef test_add():\n    assert calc.add(2, 3) == 5\n"
CALC = {"calc.py": BUGGY, "test_calc.py": TEST_DOUBLE}
"""A bug that no test sees."""
CALC_FIX = {"calc.py": FIXED, "test_calc.py": TEST_DOUBLE + TEST_ADD}
CALC_RED = {"calc.py": BUGGY, "test_calc.py": TEST_DOUBLE + TEST_ADD}
"""The same bug, with a test that fails on it."""

UNIT_DOUBLE = (
    "import unittest\n\nimport calc\n\n\nclass CalcTest(unittest.TestCase):\n"
    "    def test_double(self):\n        self.assertEqual(calc.double(4), 8)\n"
)
UNIT_ADD = "\n    def test_add(self):\n        self.assertEqual(calc.add(2, 3), 5)\n"
UNIT = {"calc.py": BUGGY, "test_calc.py": UNIT_DOUBLE}
"""`CALC` under unittest, which starts five times as fast. For tests to which the runner does not matter."""
UNIT_FIX = {"calc.py": FIXED, "test_calc.py": UNIT_DOUBLE + UNIT_ADD}
UNIT_RED = {"calc.py": BUGGY, "test_calc.py": UNIT_DOUBLE + UNIT_ADD}
_GIT_FILES = {
    "description": "Unnamed repository\n",
    "info/exclude": "",
    "config": "[user]\n\tname = Test\n\temail = test@example.invalid\n",
}


class Answer:
    def __init__(self, process):
        self.code, self.out, self.err = process.returncode, process.stdout, process.stderr

    def __repr__(self):
        """What a failed assertion shows."""
        telling = re.findall(r'"(?:summary|message)": .*', self.out)
        return f"exit {self.code} {' '.join(telling) or self.out} {self.err}"

    @property
    def json(self):
        return json.loads(self.out)

    def check(self, name="tests"):
        return next(check for check in self.json["checks"] if check["id"] == name)

    def outcome(self, name="tests"):
        """`supported`, `contradicted`, or the reason why the check is unverified."""
        return self.check(name)["reason"] or self.check(name)["verdict"]

    def findings(self, rule):
        return [finding for check in self.json["checks"] for finding in check["findings"] if finding["rule"] == rule]

    def evidence(self):
        """By a unit's name, or its path where it is a whole file."""
        return {u["path"] if u["unit"] == "(file)" else u["unit"]: u["evidence"] for u in self.json["changes"]}

    def blocking(self, name="tests"):
        return {finding["rule"] for finding in self.check(name)["findings"] if finding["level"] == "block"}

    def steps(self, name="tests"):
        return [run["step"] for run in self.check(name)["evidence"]["runs"]]


def couldfail(*args, cwd=None, env=None, may_crash=False):
    process = launch(*args, cwd=cwd, env=env)
    process.stdout, process.stderr = process.stdout.decode(), process.stderr.decode()
    crashed = "couldfail: crashed" in process.stderr or "couldfail crashed in this check" in process.stdout
    assert may_crash or not crashed, f"a crash exits 3 too, and would pass for unverified: {Answer(process)}"
    return Answer(process)


class Repo:
    def __init__(self, root, files=None):
        self.root = Path(root)
        if (self.root / ".git").exists():
            self.git("config", "user.name", "Test")
            self.git("config", "user.email", "test@example.invalid")
        else:
            self.root.mkdir(parents=True, exist_ok=True)
            # Thousands are made, so each is spared git's sample hooks and two more starts of git.
            self.git("init", "-q", "-b", "main", "--template=")
            for name, text in _GIT_FILES.items():
                (path := self.root / ".git" / name).parent.mkdir(exist_ok=True)
                with path.open("a") as file:
                    file.write(text)
            (self.root / ".git/hooks").mkdir()
        if files:
            self.write(files).commit()

    def git(self, *args, check=True):
        # Newer gits do their upkeep in the background, and would change `.git` under a test.
        argv = ["git", "-c", "protocol.file.allow=always", "-c", "maintenance.auto=false", *map(str, args)]
        return subprocess.run(argv, cwd=self.root, check=check, capture_output=True, text=True).stdout.strip()

    def write(self, files):
        """None deletes a file."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())
        return self

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "change")
        return self

    def install(self, node_modules, folder=""):
        shutil.copytree(node_modules, self.root / folder / "node_modules", symlinks=True, dirs_exist_ok=True)
        return self

    def run(self, *args, env=None, may_crash=False):
        return couldfail(*args, cwd=self.root, env=env, may_crash=may_crash)

    def verify(self, *flags, env=None, may_crash=False):
        return self.run("verify", "--json", *flags, env=env, may_crash=may_crash)

    def state(self):
        """Every file, `.git` included, to show that nothing was changed."""
        return dict(_contents(self.root))


def _contents(folder):
    for entry in list(os.scandir(folder)):
        if entry.is_symlink():
            yield entry.path, os.readlink(entry)
        elif entry.is_dir():
            yield from _contents(entry)
        else:
            with open(entry, "rb", buffering=0) as file:
                yield entry.path, file.read()


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return value


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
