"""How long a user waits: the first verify beside a bare run, and a repeat beside `python -c pass`."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.measure import Row, cost, fixable, median_wall, verify


def first_verify(scratch: Path, project: Path) -> Iterator[Row]:
    """Each verify starts with no state at all. The bare runs, taken in turn with them, keep their bytecode."""
    firsts, bares, unconfined = [], [], []
    bare_env = {"PYTHONPYCACHEPREFIX": str(scratch / "bytecode"), "PYTEST_ADDOPTS": "-p no:cacheprovider"}
    for attempt in range(3):
        firsts.append(verify(project, env={"COULDFAIL_HOME": str(scratch / f"{project.name}-{attempt}")}))
        plain = {"COULDFAIL_HOME": str(scratch / f"{project.name}-{attempt}-plain"), "COULDFAIL_SANDBOX": "none"}
        unconfined.append(verify(project, env=plain))
        evidence = firsts[0].report["checks"][0]["evidence"]
        bare = ["sh", "-c", f'PATH="$PWD/.venv/bin:$PATH"; {evidence["command"]}']
        if attempt == 0:
            cost(bare, project, bare_env)
        bares.append(cost(bare, project, bare_env))
    first, alone = median_wall(firsts), median_wall(bares)
    commit = subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=project, text=True).strip()
    name = f"First verify of {project.name} {commit} ({firsts[0].report['checks'][0]['control'].get('method')})"
    figure = f"{first:.1f} s beside {alone:.1f} s bare: {first / alone:.2f}x"
    yield Row(name, figure, f"2x + 1 s = {2 * alone + 1:.1f} s", first <= 2 * alone + 1)
    added = first / median_wall(unconfined) - 1
    yield Row(
        f"What {firsts[0].report['checks'][0]['evidence']['runs'][0]['confinement']} adds to it",
        f"{added:+.1%}",
        "under 5%",
        added < 0.05,
    )


def repeat(scratch: Path) -> Iterator[Row]:
    project = fixable(scratch / "repeat", {})
    verify(project)
    pairs = [(verify(project), cost([sys.executable, "-c", "pass"], project)) for _ in range(21)]
    again, nothing = (median_wall(side) for side in zip(*pairs, strict=True))
    figure = f"{again * 1000:.0f} ms beside {nothing * 1000:.0f} ms: {again / nothing:.1f}x"
    yield Row("Repeat on an unchanged tree", figure, "10x `python -c pass`", again <= 10 * nothing)
