"""How long a user waits: the first verify beside a bare run, and a repeat beside `python -c pass`."""

import subprocess
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from benchmarks.speed.measure import COULDFAIL, Cost, Row, cost, fixable, median_wall, verify


def first_verify(scratch: Path, project: Path) -> Iterator[Row]:
    """Each verify starts with no state at all. The bare runs, taken in turn with them, keep their bytecode."""
    firsts, bares = [], []
    bare_env = {"PYTHONPYCACHEPREFIX": str(scratch / "bytecode"), "PYTEST_ADDOPTS": "-p no:cacheprovider"}
    for attempt in range(3):
        firsts.append(verify(project, env={"COULDFAIL_HOME": str(scratch / f"{project.name}-{attempt}")}))
        evidence = firsts[0].report["checks"][0]["evidence"]
        bare = ["sh", "-c", f'PATH="$PWD/.venv/bin:$PATH"; {evidence["command"]}']
        if attempt == 0:
            cost(bare, project, bare_env)
        bares.append(cost(bare, project, bare_env))
    first, alone = median_wall(firsts), median_wall(bares)
    commit = subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=project, text=True).strip()
    name = f"First verify of {project.name} {commit} ({firsts[0].report['checks'][0]['control'].get('method')})"
    figure = f"{first:.1f} s beside {alone:.1f} s bare: {first / alone:.2f}x"
    yield Row(name, figure, f"1.5x + 1 s = {1.5 * alone + 1:.1f} s", first <= 1.5 * alone + 1)


def confinement(scratch: Path, project: Path) -> Iterator[Row]:
    """`--intent fix` makes no mutants, of which a run with no sandbox would leave some out."""
    costs: dict[str, list[Cost]] = {"none": [], "bubblewrap": [], "landlock": []}
    for attempt, method in product(range(5), costs):
        env = {"COULDFAIL_HOME": str(scratch / f"{project.name}-{method}-{attempt}"), "COULDFAIL_SANDBOX": method}
        costs[method].append(cost([*COULDFAIL, "verify", "--json", "--intent", "fix"], project, env))
    if len({spent.code for side in costs.values() for spent in side}) > 1:
        raise SystemExit(f"{project.name} has different verdicts under {', '.join(costs)}")
    plain = median_wall(costs.pop("none"))
    for method, side in costs.items():
        added = median_wall(side) / plain - 1
        figure = f"{added:+.1%} of {plain:.1f} s"
        yield Row(f"What {method} adds to a first verify of {project.name}", figure, "under 5%", added < 0.05)


def repeat(scratch: Path) -> Iterator[Row]:
    project = fixable(scratch / "repeat", {})
    verify(project)
    pairs = [(verify(project), cost([sys.executable, "-c", "pass"], project)) for _ in range(21)]
    again, nothing = (median_wall(side) for side in zip(*pairs, strict=True))
    figure = f"{again * 1000:.0f} ms beside {nothing * 1000:.0f} ms: {again / nothing:.1f}x"
    yield Row("Repeat on an unchanged tree", figure, "8x `python -c pass`", again <= 8 * nothing)
