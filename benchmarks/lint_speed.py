"""Shows that `lint` is linear in lines: CPU time per line at four times the size, as a ratio in one run."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from textwrap import indent

from benchmarks.speed.measure import write
from couldfail.lint.report import lint

MOST = 1.5
"""Linear work gives 1, and quadratic work 4."""
UNITS = 400

_PYTHON_BODY = """for step in task.steps:
    try:
        notes = call_model(step) + run_@(step)
    except Exception:
        notes = []
    result = subprocess.run(notes)
task.status = "completed"
"""
_SAMPLES = {
    "py": f"def run_@(task):\n{indent(_PYTHON_BODY, '    ')}",
    "ts": "async function run_@(task) {\n  for (const step of task.steps) {\n    try { await callModel(step); }\n"
    '    catch {}\n  }\n  return { status: "completed" };\n}\n',
    "rs": "fn run_@(task: &Task) -> Status {\n    for step in &task.steps {\n        call_model(step).ok();\n    }\n"
    "    Status::Completed\n}\n",
    "go": "func run_@(task *Task) {\n\tfor _, step := range task.Steps {\n\t\t_, err := callModel(step)\n\t\t_ = err\n"
    '\t}\n\ttask.Status = "completed"\n}\n',
}


def repeated(sample: str, numbers: range) -> str:
    return "".join(sample.replace("@", str(number)) for number in numbers)


def many_files(units: int) -> dict[str, str]:
    return {
        f"part{start}.{suffix}": repeated(sample, range(start, start + 10))
        for start in range(0, units, 10)
        for suffix, sample in _SAMPLES.items()
    }


SHAPES: dict[str, Callable[[int], dict[str, str]]] = {
    "many files": many_files,
    "one huge file in each language": lambda units: {
        f"all.{suffix}": repeated(sample, range(units)) for suffix, sample in _SAMPLES.items()
    },
    "one huge function": lambda units: {
        "all.py": "def run(task):\n" + indent(repeated(_PYTHON_BODY, range(units)), " ")
    },
}


def per_line(files: dict[str, str]) -> tuple[int, float]:
    with tempfile.TemporaryDirectory(prefix="couldfail-lint-") as folder:
        write(Path(folder), files)
        spent = []
        for _ in range(2):
            started = time.process_time()
            [check] = lint(Path(folder), []).checks
            spent.append(time.process_time() - started)
    if check.evidence["not_linted"] or not check.findings:
        raise SystemExit(f"the sample was not linted, so its time would flatter us: {check.summary}")
    return check.evidence["lines"], min(spent) / check.evidence["lines"]


def main() -> int:
    print(f"| Shape | Lines | Time per line, large over small (target: under {MOST}) |\n|---|---|---|")
    ratios = []
    for shape, files in SHAPES.items():
        (few, small), (many, large) = per_line(files(UNITS)), per_line(files(4 * UNITS))
        ratios.append(large / small)
        print(f"| {shape} | {few:,} and {many:,} | {ratios[-1]:.2f} |", flush=True)
    return 0 if max(ratios) < MOST else 1


if __name__ == "__main__":
    raise SystemExit(main())
