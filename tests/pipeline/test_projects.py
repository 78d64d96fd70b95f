"""Decisions belong to one project, and reach no other."""

import os
import shutil
from pathlib import Path

import pytest
from gate_rig import hook
from lesson_rig import FIX, SYMPTOM, Lessons, as_a_person  # noqa: F401
from proof_rig import in_process

WRITES = (
    ("lesson", "add", "--symptom", SYMPTOM, "--fix", FIX),
    ("lesson", "edit", "L-1", "--fix", FIX),
    ("lesson", "approve", "L-1", "--no-eval", "sure"),
    ("lesson", "retire", "L-1"),
    ("lesson", "import", "lesson.json"),
    ("task", "open", "T-1"),
    ("task", "close", "T-1", "--override", "sure"),
    ("task", "record", "T-1", "review", "passed", "--actor", "qa", "--reason", "read it"),
    ("pause", "--reason", "lunch"),
    ("pause", "--off"),
    ("contract", "accept"),
    ("incident", "add", SYMPTOM),
    ("incident", "dismiss", "INC-1"),
    ("incident", "close", "INC-1"),
    ("incident", "retract", "INC-1", "wrong"),
)
READS = (("log",), ("lesson", "list"), ("lesson", "inject"), ("incident", "list"), ("task", "list"))


@pytest.fixture
def first(repo):
    """A project in which every kind of decision speaks of the export."""
    work = repo({"a.txt": "a\n"}, "one/shop")
    Lessons(work.root).activate()
    for decision in (("incident", "add", SYMPTOM), ("task", "open", "T-1", "--goal", SYMPTOM), ("pause", SYMPTOM)):
        assert in_process(work.root, *decision).code == 0
    return work


def knows(root):
    answers = [in_process(root, *read) for read in READS]
    assert {answer.code for answer in answers} == {0}, answers
    return {"export hangs" in answer.out for answer in answers}


def context(cwd):
    return hook("claude", {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(cwd)}).context


def test_a_write_with_no_project_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    for folder, why in ((tmp_path, "not a git repository"), (tmp_path / "nowhere", "not a folder")):
        for write in WRITES:
            answer = in_process(folder, *write)
            assert (answer.code, why in answer.err) == (2, True), (write, answer)
    assert list(Path(os.environ["COULDFAIL_HOME"]).iterdir()) == []


@pytest.mark.sqlite_only
def test_namesakes_clones_and_nested_repositories_are_apart_and_worktrees_are_one(first, repo, tmp_path):
    first.git("worktree", "add", "-q", tmp_path / "branch/shop")
    first.git("clone", "-q", ".", tmp_path / "clone/shop")
    namesake, nested = repo({"a.txt": "a\n"}, "two/shop"), repo({"n.txt": "n\n"}, "one/shop/vendor/shop")
    assert knows(first.root) == knows(tmp_path / "branch/shop") == {True}
    for root in (namesake.root, nested.root, tmp_path / "clone/shop"):
        assert knows(root) == {False}
        assert Lessons(root)("approve", "L-1", "--no-eval", "sure").code == 2
        assert Lessons(root)("add", "--incident", "INC-1", "--fix", FIX).code == 2
        assert in_process(root, "incident", "add", SYMPTOM, "--json").json["similar"] == []
    assert FIX in context(tmp_path / "branch/shop")
    assert context(nested.root) == ""


def test_the_environment_does_not_choose_the_project(first, repo, monkeypatch):
    second = repo({"b.txt": "b\n"}, "two/shop")
    with monkeypatch.context() as inherited:
        for name, value in (("DIR", ".git"), ("COMMON_DIR", ".git"), ("WORK_TREE", "")):
            inherited.setenv(f"GIT_{name}", str(first.root / value))
        inherited.setenv("COULDFAIL_TASK", "T-1")
        inherited.setenv("CLAUDE_PROJECT_DIR", str(first.root))
        inherited.chdir(first.root)
        assert knows(second.root) == {False}
        Lessons(second.root).activate(symptom="Only in the second", fix="Stay here")
        told = context(second.root)
    assert "Stay here" in told and "export hangs" not in told
    assert "second" not in in_process(first.root, "log").out


def test_a_new_repository_at_an_old_path_gets_none_of_its_lessons(first, repo, tmp_path):
    first.git("clone", "-q", ".", tmp_path / "copy")
    shutil.rmtree(first.root)
    lessons = Lessons(repo({"other.txt": "o\n"}, "one/shop").root)
    answer = lessons("inject")
    assert (answer.out, answer.err) == ("", "")
    assert (lessons("list", "--json").json["lessons"], lessons("approve", "L-1").code) == ([], 2)
    shutil.rmtree(first.root)
    (tmp_path / "copy").rename(first.root)
    assert FIX in lessons.injected()
