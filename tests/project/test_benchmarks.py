"""The counts that the replay of commits and of patches print."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.accuracy import patches, replay, witnesses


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


def case(expected, verdict, *findings, replay_evidence=None, seconds=3, application=False):
    check = {"kind": "tests", "verdict": verdict, "reason": None, "summary": "s", "findings": findings}
    report = {"verdict": verdict, "checks": [check | {"evidence": {"replay": replay_evidence}}]}
    judged = replay.row_of(report, "") | {"seconds": seconds, "baseline": {"verdict": "supported", "seconds": 1}}
    labels = {"expected": expected, "project": "p", "kind": "k", "language": "l", "application": application}
    return labels | judged | {"witnesses": witnesses.witnesses_of(judged["findings"])}


def test_witnesses_and_false_passes_are_counted_against_what_was_expected():
    shown = finding("behaviour-changed") | {"witness": {"call": "f(0)", "base": "1", "work": "2"}}
    evidence = {"reached": 4, "recorded": 3, "seconds": 0.5, "not_compared": {"f": "differs from itself"}}
    rows = [
        case("differs", "contradicted", shown, shown, replay_evidence=evidence),
        case("differs", "contradicted", finding("behaviour-changed")),
        case("differs", "supported", seconds=5),
        case("same", "supported", application=True, replay_evidence=evidence | {"recorded": 1}),
        case("same", "error", seconds=0),
    ]
    assert rows[0]["witnesses"][0] == shown["witness"] | {"level": "block", "message": "m"}
    *_, (libraries, applications, every), not_compared = witnesses.tables(rows, is_selfsame=False)
    assert (every["Differs: a witness"], every["Same: a witness, to be read"]) == ("1 of 3 (33%)", "0 of 2 (0%)")
    assert (every["False passes"], every["Median seconds added"]) == (1, "2.00")
    assert (libraries["Recorded"], applications["Recorded"]) == ("3 of 4 (75%)", "1 of 4 (25%)")
    assert [(line["Expected"], line["Units"]) for line in not_compared] == [("differs", 1), ("same", 1)]


@pytest.mark.parametrize(
    ("code", "output", "verdict"),
    [
        (1, "** 1 DIVERGENCE(S): behavior changed at a tested input **", "divergent"),
        (1, "Divergences found ONLY by fuzzing      : 2", "divergent"),
        (1, "Capture-seeded differential fuzz", "crashed"),
        (124, "", "out of time"),
    ],
)
def test_a_crash_of_selfsame_is_no_divergence(code, output, verdict):
    assert witnesses.selfsame_verdict(code, output) == verdict
