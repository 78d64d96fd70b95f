"""A test that fails on chosen runs stands for one that fails by chance."""

import pytest
from outside_tools import require
from repos import BUGGY, FIXED, UNIT, UNIT_ADD, UNIT_DOUBLE, UNIT_FIX, UNIT_RED

from couldfail.engine.flakiness import Sample, is_works_flake

pytestmark = pytest.mark.usefixtures("no_collector")
RUNNERS = {"unittest": {}, "pytest": {"pytest.ini": ""}}
UNTESTED = BUGGY.replace("    return n * 2", "    if n > 70:\n        return 0\n    return n * 2")


def flaky(counter, fails):
    """`fails` is a condition on `run`, which counts from 1. Where `double` changed, the second run is for its calls."""
    return (
        "import unittest, calc\nclass Flaky(unittest.TestCase):\n    def test_it(self):\n        calc.double(1)\n"
        f"        with open({str(counter)!r}, 'a') as file:\n            file.write('x')\n            run = file.tell()\n"
        f"        self.assertFalse({fails})\n"
    )


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.parametrize("fails", ["run == 3", "run % 5 in (3, 0)"])
def test_a_flake_on_the_old_code_is_no_control(repo, tmp_path, runner, fails):
    project = repo(UNIT | RUNNERS[runner] | {"test_flaky.py": flaky(tmp_path / "runs", fails)})
    answer = project.write({"calc.py": UNTESTED}).verify("--intent", "fix")
    assert answer.outcome() == "blind", answer


def test_a_flake_kills_no_mutant(repo, tmp_path):
    project = repo(UNIT | RUNNERS["pytest"] | {"test_flaky.py": flaky(tmp_path / "runs", "run in (4, 5)")})
    answer = project.write({"calc.py": UNTESTED}).verify()
    assert (answer.outcome(), answer.check()["evidence"]["mutants"]["killed"]) == ("blind", 0), answer


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.parametrize("fails", ["run in (1, 3)", "run < 3", "run % 5 in (1, 2)"])
def test_a_flaky_test_elsewhere_does_not_spoil_a_fix(repo, tmp_path, runner, fails):
    project = repo(UNIT_RED | RUNNERS[runner] | {"test_flaky.py": flaky(tmp_path / "runs", fails)})
    answer = project.write({"calc.py": FIXED}).verify("--intent", "fix")
    assert answer.outcome() == "supported", answer


def test_flakiness_that_the_work_brings_in_stands_in_the_way_also_next_time(repo, tmp_path):
    unsteady = f"\n\ndef double(n):\n    with open({str(tmp_path / 'runs')!r}, 'a') as file:\n        file.write('x')\n        return n * 2 + (file.tell() < 3 or file.tell() % 2)\n"
    project = repo(UNIT_RED).write({"calc.py": FIXED + unsteady})
    for _ in range(2):
        (tmp_path / "runs").write_text("")
        answer = project.verify()
        assert (answer.outcome(), answer.blocking()) == ("insufficient", {"flaky"}), answer


def test_every_run_has_sets_in_one_order(repo, tmp_path):
    noting = f"open({str(tmp_path / 'hashes')!r}, 'a').write(f'{{hash(\"a\")}} ')\n"
    project = repo(UNIT_RED | {"test_order.py": noting}).write({"calc.py": FIXED})
    assert [project.verify("--fresh").code for _ in range(2)] == [0, 0]
    first, *others = (tmp_path / "hashes").read_text().split()
    assert set(others) == {first}


def test_a_flaky_test_is_remembered_until_it_is_edited(repo, tmp_path):
    project = repo(UNIT | {"test_flaky.py": flaky(tmp_path / "runs", "run == 3 or (run > 50 and calc.double(77))")})
    assert project.write({"calc.py": UNTESTED}).verify("--intent", "fix").outcome() == "blind"
    (tmp_path / "runs").write_text("x" * 50)
    assert project.verify("--intent", "fix", "--fresh").outcome() == "blind"
    project.write({"calc.py": BUGGY, "test_flaky.py": flaky(tmp_path / "runs", "calc.double(77)")}).commit()
    assert project.write({"calc.py": UNTESTED}).verify("--intent", "fix").outcome() == "supported"


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_steady_test_costs_no_further_process(repo, runner):
    answer = repo(UNIT_RED | RUNNERS[runner]).write({"calc.py": FIXED}).verify()
    assert (answer.code, answer.steps()) == (0, ["on the work", "with the change reverted", "confirming on the work"])


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_test_that_cannot_run_twice_in_one_process_is_still_a_control(repo, runner):
    once = UNIT_DOUBLE + UNIT_ADD + "        self.assertFalse(hasattr(calc, 'seen'))\n        calc.seen = True\n"
    answer = repo(UNIT | RUNNERS[runner] | {"test_calc.py": once}).write({"calc.py": FIXED}).verify("--intent", "fix")
    assert (answer.outcome(), answer.findings("flaky")) == ("supported", []), answer


def test_a_runner_that_cannot_repeat_is_started_again(repo, tmp_path):
    require("node")
    counts = f"const fs = require('fs'); fs.appendFileSync({str(tmp_path / 'runs')!r}, 'x')\nconst run = fs.statSync({str(tmp_path / 'runs')!r}).size\n"
    test = (
        counts + "require('node:test')('old', () => require('assert').ok(require('./calc').double(1) && run !== 2))\n"
    )
    project = repo(
        {
            "package.json": '{"scripts": {"test": "node --test"}}',
            "calc.js": "exports.double = (n) => n * 2\n",
            "calc.test.js": test,
        }
    )
    answer = project.write({"calc.js": "exports.double = (n) => (n === 77 ? 0 : n * 2)\n"}).verify("--intent", "fix")
    assert (answer.outcome(), "only by chance" in answer.check()["summary"]) == ("blind", True), answer


def test_whose_flakiness_it_is():
    twice, once, steady = Sample(3, 2), Sample(6, 1), Sample(10, 0)
    assert is_works_flake(twice, steady, known_flaky=False)
    assert not is_works_flake(once, steady, known_flaky=False)
    assert not is_works_flake(twice, Sample(2, 1), known_flaky=False)
    assert not is_works_flake(twice, steady, known_flaky=True)


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_new_test_that_tosses_a_coin_is_no_control(repo, tmp_path, runner):
    coin = flaky(tmp_path / "runs", "run % 2 == 0 if run != 4 else False")
    answer = repo(UNIT | RUNNERS[runner]).write({"calc.py": UNTESTED, "test_new.py": coin}).verify("--intent", "fix")
    assert answer.outcome() == "blind", answer


def test_a_new_test_of_a_bug_that_comes_and_goes_is_not_remembered_as_flaky(repo, tmp_path):
    new = flaky(tmp_path / "runs", "calc.double(77) and (run % 2 == 1 or run > 50)")
    project = repo(UNIT).write({"calc.py": UNTESTED, "test_new.py": new})
    assert "prove fix" in project.verify("--intent", "fix").check()["next"]
    (tmp_path / "runs").write_text("x" * 50)
    assert project.verify("--intent", "fix", "--fresh").outcome() == "supported"


def test_a_flake_beside_a_steady_new_test_has_not_turned_green(repo, tmp_path):
    new = "import unittest, calc\nclass New(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(calc.double(77), 0)\n"
    # It fails once, in the first run with the change reverted. A command with its own report runs all tests together.
    old = flaky(tmp_path / "runs", "run == 1").replace(
        "calc.double(1)", "if not (calc.double(77) and __import__('os').path.exists('test_new.py')): return"
    )
    contract = '[checks.tests]\nrun = "python -m pytest --junitxml=out.xml"\nreport = "out.xml"\n'
    project = repo(UNIT_RED | {"test_flaky.py": old, "couldfail.toml": contract}).write(
        {"calc.py": UNTESTED, "test_new.py": new}
    )
    assert "turned none green" in project.verify("--intent", "fix").check()["summary"]


def test_a_test_that_fails_only_after_another_is_not_flaky(repo):
    leaking = "def add(item, items=[]):\n    items.append(item)\n    return items\n"
    tests = (
        "import time, unittest, cart\nclass T(unittest.TestCase):\n    def test_a(self):\n        self.assertIn(1, cart.add(1))\n"
        "    def test_b(self):\n        time.sleep(0.55)\n        self.assertEqual(cart.add(2), [2])\n"
    )
    fixed = leaking.replace("items=[]):", "items=None):\n    items = items or []")
    answer = repo({"cart.py": leaking, "test_cart.py": tests}).write({"cart.py": fixed}).verify("--intent", "fix")
    assert answer.outcome() == "supported", answer


SKIPS_AFTER_OTHERS = """
import unittest
import calc


class Later(unittest.TestCase):
    def test_only_alone(self):
        if hasattr(calc, "WAS_USED"):
            self.skipTest("another test has left state behind")
"""


def test_a_test_that_skips_only_among_others_was_not_silenced_by_the_work(repo):
    uses = UNIT_DOUBLE + "        calc.WAS_USED = True\n"
    project = repo(UNIT | {"test_calc.py": uses, "test_later.py": SKIPS_AFTER_OTHERS})
    answer = project.write(UNIT_FIX | {"test_calc.py": uses + UNIT_ADD}).verify()
    assert answer.code == 0 and "a skipped test alone" in answer.steps(), answer
