"""Mutants per CPU-second on one function and its tests, beside mutmut and cosmic-ray."""

import json
import runpy
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.measure import Row, cost, repository, write

RIVALS = ("mutmut==3.10.0", "cosmic-ray==8.9.0", "pytest==9.2.0")
FUNCTION = """
def postage(grams, zone, express=False):
    if grams <= 0 or grams > 30000:
        raise ValueError("weight")
    if grams <= 100:
        cents = 150
    elif grams <= 2000:
        cents = 150 + (grams - 100) // 50 * 12
    else:
        cents = 610 + (grams - 2000 + 499) // 500 * 45
    if zone > 1:
        cents = cents * (100 + 25 * (zone - 1)) // 100
    if express and zone < 4:
        cents += max(300, cents // 2)
    if cents >= 5000:
        cents -= (cents - 5000) // 10
    remainder = cents % 5
    if remainder >= 3:
        cents += 5 - remainder
    else:
        cents -= remainder
    return f"{cents // 100}.{cents % 100:02d}"
"""
TESTS = """import pytest

from rates import postage


@pytest.mark.parametrize(("grams", "zone", "express", "price"), {rows})
def test_price(grams, zone, express, price):
    assert postage(grams, zone, express) == price


@pytest.mark.parametrize("grams", [0, 30001])
def test_refused(grams):
    with pytest.raises(ValueError, match="weight"):
        postage(grams, 1)
"""
SETTINGS = {
    "setup.cfg": "[mutmut]\nsource_paths = rates.py\n",
    "cosmic.toml": '[cosmic-ray]\nmodule-path = "rates.py"\ntimeout = 10.0\nexcluded-modules = []\n'
    'test-command = "python -m pytest -x -q"\n[cosmic-ray.distributor]\nname = "local"\n',
}


def mutation_rate(scratch: Path) -> Iterator[Row]:
    tools = scratch / "rivals"
    subprocess.run([sys.executable, "-m", "venv", tools], check=True)
    subprocess.run([tools / "bin/pip", "install", "-q", *RIVALS], check=True)
    env = {"VIRTUAL_ENV": str(tools), "PATH": f"{tools}/bin:/usr/bin:/bin:{Path(shutil.which('git') or '').parent}"}
    project = repository(scratch / "ours", {"rates.py": '"""Postage."""\n', **SETTINGS})
    write(project, {"rates.py": FUNCTION})
    write(project, {"tests/test_rates.py": _tests(project / "rates.py"), "conftest.py": ""})
    for name in ("mutmut", "cosmic-ray"):
        shutil.copytree(project, scratch / name)

    whole = cost(
        [sys.executable, str(Path(__file__).with_name("every_mutant.py")), str(scratch / "ours.json")], project, env
    )
    step = json.loads((scratch / "ours.json").read_text())
    ours = step["tried"] / step["cpu"]
    figure = f"{ours:.1f} ({step['tried']} mutants); {step['tried'] / whole.cpu:.1f} counting the whole verify"
    yield Row("Mutants per CPU-second", figure, "", True)
    for name, measure, target in (("mutmut", _mutmut, 4), ("cosmic-ray", _cosmic_ray, 20)):
        tried, cpu = measure(scratch / name, env)
        figure = f"{ours / (tried / cpu):.1f}x its {tried / cpu:.1f} ({tried} mutants)"
        yield Row(f"Beside {name}", figure, f"{target}x", ours >= target * tried / cpu)


def _tests(source: Path) -> str:
    postage = runpy.run_path(str(source))["postage"]
    weights = (1, 100, 101, 150, 1999, 2000, 2001, 2501, 12000, 30000)
    inputs = [(grams, zone, express) for grams in weights for zone in (1, 3, 4) for express in (False, True)]
    return TESTS.format(rows=[(*row, postage(*row)) for row in inputs])


def _mutmut(project: Path, env: dict[str, str]) -> tuple[int, float]:
    spent = cost(["mutmut", "run", "--max-children", "1"], project, env)
    results = cost(["mutmut", "results", "--all", "true"], project, env).output.splitlines()
    return _checked("mutmut", [line for line in results if ": " in line and "not checked" not in line]), spent.cpu


def _cosmic_ray(project: Path, env: dict[str, str]) -> tuple[int, float]:
    cpu = sum(
        cost(["cosmic-ray", step, "cosmic.toml", "session.sqlite"], project, env).cpu for step in ("init", "exec")
    )
    results = cost(["cr-report", "session.sqlite"], project, env).output.splitlines()
    return _checked("cosmic-ray", [line for line in results if "test outcome" in line]), cpu


def _checked(tool: str, results: list[str]) -> int:
    if not any("killed" in line.lower() for line in results):
        raise SystemExit(f"{tool} killed no mutant, so it did not really run")
    return len(results)
