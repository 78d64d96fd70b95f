"""Worktrees and branches in the inbox, the tasks and the log."""

import shutil

import pytest
from board_rig import Board, enter, in_worktree
from gate_rig import at_work
from proof_rig import in_process
from repos import UNIT, UNIT_FIX, UNIT_RED, wait_for
from sessions import sh

from couldfail.board.views import kept_history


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
