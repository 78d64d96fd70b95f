"""The counts that the replay of commits and of patches print."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.accuracy import patches, replay


def finding(rule, level="block"):
    return {"rule": rule, "level": level, "path": "a.py", "message": "m"}


def row(verdict, *findings):
    check = {"kind": "diff", "verdict": verdict, "reason": None, "summary": "s", "findings": findings}
    return replay.row_of({"verdict": verdict, "checks": [check]}, "") | {"source_and_tests": False}


def test_contradictions_are_counted_by_commit_and_by_what_blocked():
    rows = [
        row("contradicted", finding("test-failed"), finding("broken-name", "notice")),
        row("contradicted", finding("broken-name"), finding("broken-name"), finding("broken-syntax")),
        row("contradicted", finding("todo-added")),
        row("unverified", finding("broken-name")),
        replay.row_of({"verdict": "error", "checks": []}, "Traceback") | {"source_and_tests": False},
    ]
    line = replay.summary("all", rows)
    assert (line["Contradicted"], line["Error"]) == (3, 1)
    assert line["Contradicted though their own tests pass"] == 2
    assert line["Contradicted by broken names"] == 1
    assert line["Contradicted by rule"] == "test-failed 1, broken-name 1, broken-syntax 1, todo-added 1"


def test_a_crash_is_not_timed():
    times = [("supported", 2, 1), ("unverified", 3, 1), ("supported", 8, 8), ("error", 0.1, 50)]
    rows = [
        {"verdict": v, "seconds": now, "baseline": {"verdict": "supported", "seconds": old}} for v, now, old in times
    ]
    line = replay.timing("all", rows)
    assert (line["Commits timed"], line["Median ratio"], line["Total ratio"]) == (3, "2.00", "1.30")


def test_shards_cover_each_patch_once():
    assert sorted(each for k in (1, 2, 3) for each in range(10)[patches.shard(f"{k}/3")]) == list(range(10))


def test_failed_tests_are_read_from_both_runners():
    output = "ERROR: test_a (m.C) (x=1)\nFAILED (errors=1)\nFAILED t/test_b.py::test_b[a b] - no\nERROR t/test_c.py\n"
    assert patches.failed_tests(output) == ["t/test_b.py::test_b[a b]", "t/test_c.py", "test_a (m.C)"]


@pytest.mark.parametrize(
    ("base", "patched", "told"),
    [([], [], False), (["a"], [], True), (["a"], ["a"], False), (["a", "b"], ["a"], True), ([], ["a"], False)],
)
def test_only_a_test_that_the_patch_mends_tells_it_apart(base, patched, told):
    assert patches.tells_apart(*({"exit": int(bool(side)), "failed": side} for side in (base, patched))) is told


@pytest.mark.parametrize(("new_test", "told"), [(True, True), (False, False)])
def test_the_second_opinion_runs_the_patchs_tests_on_the_bases_code(tmp_path: Path, new_test, told):
    root, patch = tmp_path / "base", tmp_path / "fix.patch"
    (root / "tests").mkdir(parents=True)
    test = "import unittest, app\nclass T(unittest.TestCase):\n    def test_old(self): self.fail()\n"
    (root / "app.py").write_text("X = 1\n")
    (root / "tests/test_app.py").write_text(test)
    script = "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm base"
    subprocess.run(script, shell=True, cwd=root, check=True)
    (root / "app.py").write_text("X = 2\n")
    (root / "tests/test_app.py").write_text(test + "    def test_new(self): assert app.X == 2\n" * new_test)
    patch.write_text(replay.git(root, "diff"))
    clone = replay.Clone(root, tmp_path, dict(os.environ))
    opinion = patches.second_opinion(clone, patch, f"{sys.executable} -m unittest tests/test_app.py")
    assert (opinion["told_apart"], len(opinion["on_patched"]["failed"])) == (told, 1)
