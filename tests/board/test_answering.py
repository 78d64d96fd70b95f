"""Answers through the API, what each leaves behind, and whom a note reaches."""

import json

import pytest
from board_rig import Board, enter, in_worktree, note
from gate_rig import Agent, at_work
from repos import UNIT
from witness_rig import witness, witnessed

from couldfail.board.answering import standing_after
from couldfail.board.views.open_parts import covered_by, open_parts
from couldfail.gate.answers import Act, Standing


def answer(board, decision, item=None, **fields):
    item = item or board.ask("/api/inbox").json["items"][0]
    asked = {"item": item["key"], "seen": item["seen"], "decision": decision, "actor": "ana", "reason": "see to it"}
    return board.ask("/api/decisions", json.dumps(asked | fields))


@pytest.mark.parametrize(
    ("act", "parts", "standing"),
    [
        (Act.ACCEPTED, {}, Standing.CLOSED),
        (Act.SENT_BACK, {}, Standing.WITH_AGENT),
        (Act.ACCEPTED, {"a": Act.ACCEPTED, "b": None}, Standing.OPEN),
        (Act.ACCEPTED, {"a": Act.ACCEPTED, "b": Act.SENT_BACK}, Standing.WITH_AGENT),
        (Act.DISMISSED, {"a": None}, Standing.CLOSED),
    ],
)
def test_an_item_stays_until_each_part_has_an_answer(act, parts, standing):
    assert standing_after(act, parts) is standing


def test_one_witness_is_not_waived_by_accepting_another_in_its_file():
    parts = open_parts(witnessed(witness(9), witness(21)))
    first, second = (part.key for part in parts)
    assert covered_by(parts, [first], []) == ([], [])
    assert covered_by(parts, [second], [first]) == ([], [witness(21)])
    assert open_parts(witnessed(witness(), refactor=True)) == []


def test_refused_answers_leave_the_item_as_it_was(repo):
    work = repo(UNIT)
    enter(work, "contradicted")
    note(work, "not_verified", "out of budget")
    with Board(work.root) as board:
        for decision, fields, status, words in (
            ("accept", {}, 400, "contradicted work cannot be accepted"),
            ("retire", {}, 400, "takes send-back or dismiss"),
            ("other", {}, 400, "must be one of"),
            ("dismiss", {"reason": " "}, 400, "needs a reason"),
            ("dismiss", {"reason": "a" * 2001}, 400, "at most 2,000"),
            ("dismiss", {"seen": "0"}, 409, "has changed"),
            ("dismiss", {"item": "0"}, 409, "no longer waits"),
            ("send-back", {"parts": "0"}, 409, "is no part"),
        ):
            refused = answer(board, decision, **({"item": {"key": "0", "seen": None}} if "item" in fields else fields))
            assert (refused.status, words in refused.json["error"]) == (status, True), refused
        assert board.inbox() == [("contradicted", None)]


def test_a_new_verdict_brings_an_answered_item_back(repo):
    work = repo(UNIT)
    with Board(work.root) as board:
        for decision in ("accept", "send-back", "dismiss"):
            note(work, "not_verified", "the tests could not start")
            assert answer(board, decision).status == 200
            inbox = board.ask("/api/inbox").json
            sent = decision == "send-back"
            assert (inbox["items"], len(inbox["with_agent"]), inbox["all_clear"]) == ([], sent, not sent)


def test_a_note_goes_to_its_own_agent_once_and_not_after_it_was_taken_back(repo):
    work = repo(UNIT)
    left = in_worktree(work, "left")
    own, neighbour, elsewhere = at_work(left, "own"), at_work(left, "neighbour"), at_work(work, "elsewhere")
    with Board(work.root) as board:

        def send_back(words):
            note(left, "not_done", "not done: 1 failed", client="claude", session="own")
            assert answer(board, "send-back", reason=words).status == 200

        send_back("the first")
        assert neighbour.prompt().silent
        assert elsewhere.stop("Hello.").silent
        assert Agent(left, "helper", parent=own).started.silent
        assert "Their note: the first" in own.stop("Hello.").note
        assert not own.stop("Hello.").note
        send_back("the second")
        assert answer(board, "dismiss", board.ask("/api/inbox").json["with_agent"][0]).status == 200
        assert own.prompt().silent
        send_back("the third")
        assert "the third" in Agent(left, "successor").started.context
