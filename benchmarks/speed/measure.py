"""Timing commands, and the throwaway repositories that they run in."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

COULDFAIL = [sys.executable, "-P", "-m", "couldfail"]
GIT = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    """Its children's included."""
    megabytes: float
    """The peak of the largest single process."""
    output: str
    code: int

    @property
    def report(self) -> dict[str, Any]:
        return dict(json.loads(self.output))


@dataclass(frozen=True)
class Row:
    measure: str
    figure: str
    target: str
    met: bool


def cost(argv: Sequence[str], cwd: Path, env: Mapping[str, str] | None = None, stdin: Path | None = None) -> Cost:
    with tempfile.TemporaryFile("w+") as output, open(stdin or os.devnull) as feed:
        started = time.perf_counter()
        process = subprocess.Popen(
            argv, cwd=cwd, env=os.environ | dict(env or {}), stdin=feed, stdout=output, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Cost(wall, usage.ru_utime + usage.ru_stime, megabytes, output.read(), process.returncode)


def verify(project: Path, *flags: str, env: Mapping[str, str] | None = None, partly_tested: bool = False) -> Cost:
    """Any other verdict than the expected one may have skipped steps, so its time would flatter us."""
    spent = cost([*COULDFAIL, "verify", "--json", *flags], project, env)
    if spent.code and not (partly_tested and spent.report["checks"][0]["reason"] == "partial"):
        raise SystemExit(f"{project.name} was not supported:\n{spent.output[:3000]}")
    return spent


def median_wall(costs: Sequence[Cost]) -> float:
    return statistics.median(spent.wall for spent in costs)


def write(root: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def repository(root: Path, files: Mapping[str, str]) -> Path:
    write(root, files)
    for step in ("init -q -b main", "add -A", "commit -q -m base"):
        subprocess.run([*GIT, *step.split()], cwd=root, check=True)
    return root


def fixable(root: Path, extra: Mapping[str, str]) -> Path:
    """A repository whose one test fails, with the fix written and not committed."""
    test = "import calc\n\n\ndef test_add():\n    assert calc.add(2, 3) == 5\n"
    repository(root, {"calc.py": "def add(a, b):\n    return a - b\n", "test_calc.py": test, **extra})
    write(root, {"calc.py": "def add(a, b):\n    return a + b\n"})
    return root
