"""Worktrees and branches in the inbox, the tasks and the log."""

import shutil

import pytest
from board_rig import Board, enter, in_worktree, note
from gate_rig import at_work
from proof_rig import in_process
from repos import UNIT, UNIT_FIX, UNIT_RED, wait_for
from sessions import sh

from couldfail.board.views import kept_history
from couldfail.core.progress import Progress
from couldfail.gate.push import before_push


def waiting(board):
    return [(each["branch"], each["gone"]) for each in board.ask("/api/inbox").json["items"]]


@pytest.mark.parametrize("task", [None, "T-1"])
def test_a_pass_answers_only_its_own_branch(work, board, task):
    left, right, detached = (
        in_worktree(work, "left"),
        in_worktree(work, "right"),
        in_worktree(work, "third", "--detach"),
    )
    enter(left, "contradicted", task)
    enter(detached, "contradicted", task)
    enter(right, "supported", task)
    assert waiting(board) == [(None, False), ("left", False)]
    enter(detached, "supported", task)
    work.git("worktree", "remove", str(left.root))
    assert waiting(board) == [("left", False)]
    work.git("switch", "-q", "left")
    enter(work, "supported", task)
    assert waiting(board) == []


def test_a_workers_pass_answers_its_task_on_every_branch_and_no_work_without_one(work, board):
    for task in (None, "T-1"):
        enter(work, "contradicted", task)
        enter(work, "supported", task, placed=False)
    assert board.inbox() == [("contradicted", None)]


def test_a_failure_outlasts_its_branch_and_says_so(work, board):
    left = in_worktree(work, "left")
    enter(left, "contradicted")
    shutil.rmtree(left.root)
    work.git("worktree", "prune")
    work.git("branch", "-D", "left")
    assert (waiting(board), board.ask("/").degraded) == ([("left", True)], "")


@pytest.mark.parametrize("committed", ["before", "after", "never"])
def test_a_failure_leaves_a_branch_only_with_uncommitted_work(work, board, committed):
    work.git("switch", "-qc", "first")
    work.write(UNIT_RED)
    enter(work.commit() if committed == "before" else work, "contradicted")
    (work.commit() if committed == "after" else work).git("switch", "-qc", "second", "main")
    enter(work.write(UNIT_FIX).commit(), "supported")
    assert waiting(board) == ([] if committed == "never" else [("first", False)])


@pytest.mark.parametrize("task", ["T-1", "T-2"])
def test_work_that_was_stashed_has_not_moved(work, board, task):
    enter(work.write(UNIT_RED), "contradicted", "T-1")
    work.git("stash", "-q")
    work.git("switch", "-qc", "hotfix")
    enter(work.write({"other.py": "x = 1"} if task == "T-1" else UNIT_FIX), "supported", task)
    assert waiting(board) == [("main", False)]


def test_a_failure_follows_a_renamed_branch(work, board):
    enter(work.write(UNIT_RED).commit(), "contradicted")
    work.git("branch", "-m", "trunk")
    enter(work.write(UNIT_FIX), "supported")
    assert waiting(board) == []


def test_a_push_is_judged_on_its_own_branch_and_answers_no_uncommitted_failure(work, board):
    start = work.git("rev-parse", "HEAD")

    def push(ref):
        line = f"{ref} {work.git('rev-parse', ref)} refs/heads/there {start}\n"
        return any(answer.block for answer in before_push(work.root, line, Progress()))

    other = in_worktree(work, "other").write(UNIT_RED).commit()
    work.write(UNIT_FIX).commit()
    assert (push("refs/heads/other"), waiting(board)) == (True, [("other", False)])
    enter(work.write({"calc.py": "broken"}), "contradicted")
    other.write(UNIT_FIX).commit()
    assert (push("HEAD"), push("refs/heads/other"), waiting(board)) == (False, False, [("main", False)])
    work.write(UNIT_FIX)
    assert (push("HEAD"), waiting(board)) == (False, [])


def test_a_late_verdict_is_on_the_branch_of_its_stop(repo):
    work = repo(UNIT | {"couldfail.toml": "stop_budget = 0.01\n"})
    at_work(work).writes(UNIT_RED).runs("git commit -qam work").stop("Done.")
    work.git("switch", "-qc", "elsewhere")
    with Board(work.root) as board:
        wait_for(lambda: board.inbox() != [("unverified", None)])
        assert waiting(board) == [("main", False)]


def test_a_cached_verdict_is_entered_for_another_question_or_branch(work, board):
    work.write({"calc.py": UNIT["calc.py"].replace("a - b", "a + b"), "test_calc.py": UNIT_FIX["test_calc.py"]})
    for intent, code, branch in (("refactor", 1, "main"), ("fix", 0, "main"), ("refactor", 1, "main"), ("fix", 0, "b")):
        work.git("switch", "-qC", branch)
        assert in_process(work.root, "verify", "--intent", intent).code == code
        assert waiting(board) == [("main", False)] * code


def test_a_subagent_takes_back_only_its_own_claim(work, board):
    note(work.write(UNIT_RED), "fake_done_detected", "1 failed", session="s1")
    note(work.write({"a": "1"}), "fake_done_detected", "no test ran", session="s1", agent="helper")
    note(work, "withdrawn", "taken back", session="s1", agent="helper")
    assert [each["title"] for each in board.ask("/api/inbox").json["items"]] == ["1 failed"]


def test_a_receipt_is_held_against_its_own_worktree(work, board):
    work.write({"tasks.md": "- [x] T-1: One\n"}).commit()
    left = in_worktree(work, "left").write(UNIT_FIX)
    receipt = enter(left, "supported", "T-1").stem

    def standing():
        return list(board.unproven()), board.ask(f"/api/receipts/{receipt}").json["current"]

    assert standing() == ([], True)
    left.write({"calc.py": "changed"})
    assert standing() == (["T-1"], False)
    left.write(UNIT_FIX).commit()
    work.git("worktree", "remove", str(left.root))
    assert standing() == ([], True)


def test_going_back_to_work_that_passed_answers_the_failure_from_the_cache(work, board):
    assert in_process(work.write(UNIT_FIX).root, "verify").code == 0
    enter(work.write(UNIT_RED), "contradicted")
    work.write(UNIT_FIX)
    assert [in_process(work.root, "verify", "--json").json["cached"] for _ in range(2)] == [True, True]
    assert board.ask("/api/inbox").json["all_clear"]
    assert "3 entries" in in_process(work.root, "log", "--check").out


@pytest.mark.parametrize("had_failed", [False, True])
@pytest.mark.parametrize("changes", [False, True])
def test_a_false_done_that_is_taken_back_leaves_and_takes_no_other_failure_along(work, board, changes, had_failed):
    if had_failed:
        enter(work, "contradicted", summary="a failure of its own")
    agent = at_work(work).writes(UNIT_RED) if changes else at_work(work).does(sh("pytest", "1 failed", 1))
    assert agent.stop("All tests pass.").note
    assert [each["agent"] for each in board.ask("/api/inbox").json["items"]] == ["claude"]
    assert not (agent.writes(UNIT) if changes else agent).stop("I could not do it. The test is still failing.").note
    assert [each["title"] for each in board.ask("/api/inbox").json["items"]] == [
        "tests: a failure of its own"
    ] * had_failed


def test_the_log_names_and_filters_branches_and_worktrees(work):
    left = in_worktree(work, "aside", "-b", "left")
    enter(left, "contradicted", summary="on the left")
    enter(work, "supported", summary="at home")

    def rows(*flags):
        return [row.split("  ")[-1] for row in in_process(work.root, "log", *flags).out.splitlines()]

    assert rows() == ["(main) tests: at home", "(left in aside) tests: on the left"]
    assert rows("--branch", "left", "--limit", 1) == rows("--worktree", left.root) == rows()[1:]
    assert rows("--branch", "other") == ["No verdicts are recorded on branch other."]


def test_a_long_ledger_shows_its_newest_items_first_and_is_never_clear_before_it_is_read(work, monkeypatch):
    monkeypatch.setattr(kept_history, "NEWEST_ENTRIES", 2)
    enter(work, "contradicted", "T-old")
    for _ in range(4):
        enter(work, "supported", "T-good")
    with Board(work.root) as board:
        first = board.ask("/")
        assert (len(first.texts("#reading")), first.texts(".item"), first.texts("#all-clear")) == (1, [], [])
        wait_for(lambda: not board.ask("/").texts("#reading"))
        assert board.ask("/").texts(".item .meta a") == ["T-old"]
    enter(work, "unverified", "T-new")
    with Board(work.root) as board:
        assert board.ask("/").texts(".item .meta a") == ["T-new"]
    with Board(work.root) as board:
        assert board.inbox() == [("contradicted", "T-old"), ("unverified", "T-new")]
