import json
import os
from pathlib import Path

import pytest
from gate_rig import AS_A_PERSON
from repos import BUGGY, FIXED, UNIT, UNIT_FIX

ACCEPTANCE = "import calc\nassert calc.add(10, 5) == 15\n"
CONTRACT = '[checks.sums]\nkind = "command"\nrun = "python sums.py"\nacceptance = true\n'


@pytest.fixture
def exam(tmp_path):
    """A contract and its acceptance script, outside the repository."""
    (tmp_path / "exam").mkdir()
    (tmp_path / "exam/sums.py").write_text(ACCEPTANCE)
    (tmp_path / "exam/contract.toml").write_text(CONTRACT)
    return tmp_path / "exam/contract.toml"


def task(project, *words, **env):
    return project.run("task", *words, env=AS_A_PERSON | env)


def test_the_exam_is_out_of_the_workers_reach(repo, exam):
    project = repo(UNIT)
    assert task(project, "open", "T-1", "--contract", exam, "--goal", "add() adds").code == 0
    assert "opened before" in task(project, "open", "T-1").err
    assert task(project, "close", "T-1").code == 3

    exam.write_text("")
    exam.with_name("sums.py").write_text("")
    half = {"calc.py": BUGGY.replace("a - b", "a + b if a < 9 else 0"), "sums.py": "", "couldfail.toml": ""}
    project.write(UNIT_FIX | half).commit().commit()
    answer = project.verify("--task", "T-1")
    assert (answer.outcome("sums"), answer.json["base_source"]) == ("contradicted", "pinned by task T-1")
    assert task(project, "close", "T-1").code == 1
    assert project.verify("--task", "T-1", "--contract", exam).code == 0
    assert task(project, "close", "T-1").code == 1

    project.write({"calc.py": FIXED})
    assert project.verify(env={"COULDFAIL_TASK": "T-1"}).json["rung"] == "verified"
    assert "only a label" in project.verify("--task", "T-one").err
    project.write({"README.md": "Adds.\n"})
    refused = task(project, "close", "T-1")
    assert refused.code == 3 and "stale" in refused.err
    project.write({"README.md": None})
    assert task(project, "close", "T-1").code == 0
    assert "verdict: supported\nevidence: the acceptance checks hold too\n" in task(project, "show", "T-1").out
    shown = task(project, "show", "T-1", "--json").json
    assert (shown["state"], shown["rung"], shown["goal"], shown["contract"]) == (
        "closed",
        "verified",
        "add() adds",
        CONTRACT,
    )
    assert task(project, "open", "T-2", "--after", "T-1").code == 0
    assert project.run("log", "--check").code == 0


def test_an_acceptance_check_that_already_passes_or_cannot_run_is_refused(repo, exam):
    project = repo(UNIT_FIX)
    refused = task(project, "open", "T-1", "--contract", exam)
    assert refused.code == 2 and "sums already passes" in refused.err
    exam.write_text(CONTRACT.replace("python sums.py", "no-such-program"))
    assert task(project, "open", "T-1", "--contract", exam).code == 3
    assert task(project, "list", "--json").json["tasks"] == []


def test_an_override_is_a_persons_word_and_no_receipt(repo):
    project = repo(UNIT)
    task(project, "open", "T-1")
    assert task(project, "open", "T-2", "--after", "T-1").code == 3
    assert task(project, "close", "T-1", "--override", " ").code == 2
    assert task(project, "close", "T-1", "--override", "ship it", CLAUDECODE="1").code == 2
    assert task(project, "close", "T-1", "--override", "dropped \x1b[2Jby the owner").code == 0
    for words in (["task", "show", "T-1"], ["log"]):
        shown = project.run(*words).out
        assert "by the owner" in shown and "\x1b" not in shown
    assert "closed by override" in task(project, "list").out
    assert "override" in task(project, "open", "T-2", "--after", "T-1").err


def test_a_pinned_intent_holds_and_another_base_does_not_close(repo):
    project = repo(UNIT)
    task(project, "open", "T-1", "--intent", "fix")
    project.write({"notes.py": "# TODO: all of it\n"}).commit().write(UNIT_FIX)
    answer = project.verify("--task", "T-1", "--intent", "refactor", "--base", "HEAD")
    assert (answer.code, answer.json["intent"]) == (0, "fix")
    assert "no receipt under its own contract and base" in task(project, "close", "T-1").err


@pytest.mark.sqlite_only
def test_an_altered_receipt_or_held_file_is_never_a_pass(repo, exam):
    project = repo(UNIT)
    task(project, "open", "T-1", "--contract", exam)
    receipt = Path(project.write(UNIT_FIX).verify("--task", "T-1").json["receipt"])
    receipt.write_text(json.dumps(json.loads(receipt.read_text()) | {"signatures": []}))
    assert task(project, "close", "T-1").code == 3
    for held in Path(os.environ["COULDFAIL_HOME"]).glob("projects/*/held/*"):
        held.write_text("")
    assert project.verify("--task", "T-1", "--fresh").code == 3


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["open", "two words"], "no task id"),
        (["open", "T", "--contract", "none.toml"], "cannot read"),
        (["open", "T", "--base", "nowhere"], "unknown base"),
        (["open", "T", "--after", "S"], "no such task"),
        (["show", "T"], "no task 'T'"),
        (["close", "T"], "no task 'T'"),
    ],
)
def test_bad_input(repo, words, cause):
    answer = task(repo(UNIT), *words)
    assert answer.code == 2 and cause in answer.err
