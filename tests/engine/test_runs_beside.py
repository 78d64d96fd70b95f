"""Controls run beside the whole suite, unless the two could disturb each other."""

import os

import pytest
from repos import UNIT, UNIT_DOUBLE, UNIT_FIX

pytestmark = pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="a second run needs a second core")

SLOW = "import time, unittest\n\n\nclass Slow(unittest.TestCase):\n    def test_slow(self):\n        time.sleep(5)\n"


@pytest.fixture(autouse=True)
def nothing_is_shared(monkeypatch):
    monkeypatch.delenv("COULDFAIL_WRITABLE")


def test_the_controls_need_no_run_after_the_whole_suite(repo):
    answer = repo(UNIT | {"test_slow.py": SLOW}).write(UNIT_FIX).verify()
    runs = answer.check()["evidence"]["runs"]
    assert (answer.code, answer.evidence()) == (0, {"add": "proved"}), answer
    assert "the affected tests" in [run["step"] for run in runs]
    assert [run["step"] for run in runs if not run["warm"]] == ["on the work"]


def test_a_failure_that_comes_after_the_controls_have_ended_is_still_judged(repo):
    far = "\n    def test_far(self):\n        self.assertEqual(getattr(__import__('ca' + 'lc'), 'ad' + 'd')(3, 2), 1)\n"
    answer = repo(UNIT | {"test_slow.py": SLOW + far}).write(UNIT_FIX).verify()
    assert answer.outcome() == "contradicted", answer


def test_a_suite_that_holds_a_fixed_port_is_not_run_beside_itself(repo):
    holds = f"\n\nPORT = __import__('socket').create_server(('127.0.0.1', {20_000 + os.getpid() % 10_000}))\n"
    base = UNIT | {"test_calc.py": UNIT_DOUBLE + holds, "test_slow.py": SLOW}
    answer = repo(base).write(UNIT_FIX | {"test_calc.py": UNIT_FIX["test_calc.py"] + holds}).verify()
    assert (answer.code, answer.evidence()) == (0, {"add": "proved"}), answer
    assert not any(run["warm"] or run["incomplete"] for run in answer.check()["evidence"]["runs"])
