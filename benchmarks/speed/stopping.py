"""How long an agent waits at a stop: with nothing to judge, and beside a suite of ten minutes."""

import json
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.measure import COULDFAIL, Cost, Row, cost, fixable, median_wall, repository, write

ANSWER = (
    "`add` subtracts its second argument, so `test_add` would fail on it. The call in `total` goes through the same "
    "function, which is why the invoice is too low.\n\nThere are two ways to go:\n\n1. Change the operator.\n"
    "2. Keep it, and rename the function.\n\nThe first is smaller, so I would choose it."
)
_SLOW = """import importlib, time

def test_slow():
    time.sleep(600)
    assert importlib.import_module("ca" + "lc").add(0, 1) == -1
"""
_NO_OP = """repos:
- repo: local
  hooks:
  - {id: nothing, name: nothing, entry: 'true', language: system, always_run: true}
"""


def _hook(project: Path, event: str, **fields: str) -> Cost:
    """Through the installed command, as a client starts it."""
    payload = {"session_id": "bench", "cwd": str(project), "hook_event_name": event, **fields}
    (file := project.parent / f"{project.name}.json").write_text(json.dumps(payload))
    program = shutil.which("couldfail")
    return cost([*([program] if program else COULDFAIL), "hook", "claude"], project, stdin=file)


def idle_stop(scratch: Path) -> Iterator[Row]:
    project = fixable(scratch / "idle", {".pre-commit-config.yaml": _NO_OP})
    _hook(project, "SessionStart")
    yardsticks = {"python": [sys.executable, "-c", "pass"]}
    yardsticks |= {"pre-commit": [program, "run", "--all-files"]} if (program := shutil.which("pre-commit")) else {}
    stops: list[Cost] = []
    others: dict[str, list[Cost]] = {name: [] for name in yardsticks}
    for _ in range(21):
        stops.append(_hook(project, "Stop", last_assistant_message=ANSWER))
        for name, argv in yardsticks.items():
            others[name].append(cost(argv, project, {"PRE_COMMIT_HOME": str(scratch / "pre-commit")}))
    if any(stop.output for stop in stops):
        raise SystemExit(f"the stop was not idle: {stops[0].output}")
    idle, nothing = median_wall(stops), median_wall(others["python"])
    figure = f"{idle * 1000:.0f} ms beside {nothing * 1000:.0f} ms: {idle / nothing:.1f}x"
    yield Row("An idle stop", figure, "3x `python -c pass`", idle <= 3 * nothing)
    beside = f"{median_wall(others['pre-commit']) / nothing:.1f}x" if "pre-commit" in others else "not installed"
    yield Row("A pre-commit hook that does nothing", beside, "", True)


def slow_suite(scratch: Path) -> Iterator[Row]:
    """Sleeps through the suite several times: a failure is run on the base too, before it is blamed on the work."""
    test = "import calc\n\n\ndef test_add():\n    assert calc.add(2, 3) == 5\n"
    files = {"calc.py": "def add(a, b):\n    return a - b\n", "test_calc.py": test, "test_slow.py": _SLOW}
    project = repository(scratch / "slow", files)
    _hook(project, "SessionStart")
    write(project, {"calc.py": "def add(a, b):\n    return a + b\n"})
    stop = _hook(project, "Stop", last_assistant_message="Fixed add().")
    yield Row(
        "A stop beside a suite of ten minutes",
        f"{stop.wall:.1f} s",
        "30 s",
        stop.wall <= 30 and "so far" in stop.output,
    )
    started = time.monotonic()
    while (
        not (heard := _hook(project, "UserPromptSubmit", prompt="Next.").output) and time.monotonic() < started + 2400
    ):
        time.sleep(10)
    waited = f"after {time.monotonic() - started:.0f} s"
    yield Row("Its late failure, at the next hook", waited, "delivered", "test_slow" in heard)
