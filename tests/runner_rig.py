"""Runs a project's command as couldfail does, with the shims in place, and reads what a runner reported."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from outside_tools import node_modules

from couldfail.core.readings import Found
from couldfail.runners.plan import INSIDE_VARIABLE, RUN_VARIABLE, ProbePlan, RunFolder
from couldfail.runners.reach import read_reach
from couldfail.runners.runner import Project

AWKWARD = "cöpy 100% 'a'"


@dataclass
class Run:
    code: int
    output: str
    reading: object
    reach: dict

    @property
    def results(self):
        assert isinstance(self.reading, Found), f"{self.reading}\n{self.output}"
        return self.reading.value

    @property
    def cases(self):
        return {case.id: case for case in self.results.cases}

    @property
    def statuses(self):
        return {case.id: case.status.value for case in self.results.cases}


class Rig:
    def __init__(self, folder, runner, package=None):
        self.folder = folder
        self.runner = runner
        self.root = folder / AWKWARD
        self.root.mkdir()
        self.written = set()
        if package:
            shutil.copytree(node_modules(package), self.root / "node_modules", symlinks=True)

    def reset(self):
        """Keeps only the installed packages, which are slow to copy."""
        self.written.clear()
        for path in self.root.iterdir():
            if path.name != "node_modules":
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        return self

    def write(self, files):
        self.written.update(files)
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            text = json.dumps(content) if isinstance(content, dict) else textwrap.dedent(content).lstrip("\n")
            path.write_text(text)

    def watching(self, *names):
        return {name: tuple(range(1, (self.root / name).read_text().count("\n") + 2)) for name in names}

    def run(self, command, *, kill_when=None, **plan):
        """`kill_when` names a file. The command is killed shortly after it exists and a test has been reported."""
        path = Path(tempfile.mkdtemp(prefix="run ", dir=self.folder))
        folder = RunFolder(path, ProbePlan(root=str(self.root), cache=str(self.folder / f"cache {AWKWARD}"), **plan))
        folder.write_plan()
        env = {name: value for name, value in os.environ.items() if name not in (INSIDE_VARIABLE, "CI")}
        env[RUN_VARIABLE] = str(path)
        with mock.patch.object(tempfile, "tempdir", str(self.folder)):
            self.runner.open_session(folder, project(dict.fromkeys(self.written, "")), env)
        with (path / "output-1").open("wb") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            child = subprocess.Popen(["sh", "-c", command], cwd=self.root, env=env, start_new_session=True, **streams)
        try:
            self._wait(child, folder, kill_when)
        finally:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)
        code, output = child.wait(), (path / "output-1").read_text(errors="replace")
        return Run(code, output, self.runner.read(folder), read_reach(folder))

    def _wait(self, child, folder, kill_when):
        deadline = time.monotonic() + 180
        while child.poll() is None:
            assert time.monotonic() < deadline, "the command did not end"
            if kill_when and (self.root / kill_when).exists() and self._has_reported(folder):
                time.sleep(1)
                return
            time.sleep(0.02)

    def _has_reported(self, folder):
        """On a busy machine a reporter can lag far behind the tests."""
        reading = self.runner.read(folder)
        return isinstance(reading, Found) and bool(reading.value.cases)


def as_noted(text):
    """Whether each line should run, by its comment: `// +`, `// -`, or none where nothing is to be said."""
    lines = textwrap.dedent(text).lstrip("\n").split("\n")
    return {number: line.endswith("+") for number, line in enumerate(lines, 1) if line.endswith(("// +", "// -"))}


def as_recorded(file):
    return {line: bool(who) for line, who in file.lines.items()}


def project(files, folder="", checkout=Path("/nonexistent")):
    texts = {name: json.dumps(text) if isinstance(text, dict) else text for name, text in files.items()}
    return Project(checkout=checkout, dir=folder, paths=texts.keys(), read_text=texts.get)
