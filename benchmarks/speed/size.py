"""Large checkouts and large changes."""

import os
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.measure import Row, fixable, verify, write

_FUNCTION = """
def price_{n}(items, rate):
    total = 0
    for item in items:
        if item.count > {limit}:
            total += item.count * item.price * {factor}
        else:
            total += item.price
    return round(total * (1 + rate), {limit})

"""


def ignored_dependencies(scratch: Path) -> Iterator[Row]:
    project = fixable(scratch / "heavy", {".gitignore": "node_modules/\n"})
    block = os.urandom(21_500)
    for package in range(2_000):
        folder = project / f"node_modules/package-{package}/lib"
        folder.mkdir(parents=True)
        for file in range(50):
            (folder / f"{file}.js").write_bytes(block)
    first = verify(project).report["checks"][0]["evidence"]["seconds"]["preparing"]
    write(project, {"calc.py": "def add(a, b):\n    return b + a\n"})
    second = verify(project).report["checks"][0]["evidence"]["seconds"]["preparing"]
    figure = f"{second:.2f} s, {second / first:.3f} of the first time's {first:.1f} s"
    yield Row("Preparing copies again, beside 2 GiB in 100,000 ignored files", figure, "under 1 s", second < 1)


def large_change(scratch: Path) -> Iterator[Row]:
    (small, _), (large, megabytes) = (_overhead(scratch, share) for share in (10, 1))
    name = "Own overhead: 50,000 files, 10,000 changed lines"
    yield Row(name, f"{large:.1f} s, {megabytes:.0f} MB", "under 5 s and 300 MB", large < 5 and megabytes < 300)
    yield Row(
        "The same beside a tenth of it", f"{large / small:.1f}x of {small:.2f} s", "linear: 10x", large <= 10 * small
    )


def _overhead(scratch: Path, divisor: int) -> tuple[float, float]:
    """All the time that is not spent in the suite's own runs."""

    def module(first: int, count: int, factor: int) -> str:
        return "".join(_FUNCTION.format(n=n, limit=n % 7 + 2, factor=factor) for n in range(first, first + count))

    files = {f"shop/part{n // 100}/module{n}.py": module(n, 1, 2) for n in range(50_000 // divisor)}
    project = fixable(scratch / f"large-{divisor}", {**files, "pytest.ini": "[pytest]\nnorecursedirs = shop\n"})
    changed = list(files)[::250]
    for factor in (3, 4):
        # 50 changed lines in each file: one edited, and five new functions.
        write(
            project,
            {name: module(n * 250, 1, factor) + module(n * 250 + 1, 5, factor) for n, name in enumerate(changed)},
        )
        spent = verify(project, partly_tested=True)
    in_runs = sum(run["seconds"] for run in spent.report["checks"][0]["evidence"]["runs"] if not run["cached"])
    return spent.wall - in_runs, spent.megabytes
