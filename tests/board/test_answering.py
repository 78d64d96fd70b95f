"""Answers through the API, what each leaves behind, and whom a note reaches."""

import json

import pytest
from board_rig import Board, enter, in_worktree, note
from gate_rig import Agent, at_work
from proof_rig import in_process
from repos import UNIT, UNIT_FIX
from witness_rig import witness, witnessed

from couldfail.board.answering import standing_after
from couldfail.board.views.open_parts import covered_by, open_parts
from couldfail.core.places import Place
from couldfail.gate.answers import Act, Listener, PersonAnswer, Standing, is_for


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
        assert neighbour.send("SessionStart", source="compact").silent
        assert elsewhere.stop("Hello.").silent
        assert Agent(left, "helper", parent=own).started.silent
        assert "Their note: the first" in own.stop("Hello.").note
        assert not own.stop("Hello.").note
        send_back("the second")
        assert answer(board, "dismiss", board.ask("/api/inbox").json["with_agent"][0]).status == 200
        assert own.prompt().silent
        send_back("the third")
        assert "the third" in Agent(left, "successor").started.context


@pytest.mark.parametrize(
    ("listener", "hears"),
    [
        ({}, True),
        ({"accounts": ["bob"]}, False),
        ({"place": Place("/w", "other")}, False),
        ({"place": Place("/w", "other"), "session": "own"}, True),
        ({"task": "T-2"}, False),
        ({"neighbours": ["own"]}, False),
        ({"neighbours": ["own"], "is_new": True}, True),
    ],
)
def test_whom_a_note_is_for(listener, hears):
    words = dict.fromkeys(("id", "time", "item", "actor", "note", "about"), "")
    where = {"task": "T-1", "place": Place("/w", "main")}
    note = PersonAnswer(
        **words, **where, entry=1, act=Act.SENT_BACK, leaves=Standing.OPEN, session="own", account="alice"
    )
    usual = where | {"session": "another", "accounts": ["alice"], "is_new": False, "neighbours": []}
    assert is_for(note, Listener(**usual | listener)) is hears


def test_a_newcomer_is_not_sent_back_for_work_that_has_passed(work, board):
    enter(work, "contradicted")
    assert answer(board, "send-back").status == 200
    enter(work.write(UNIT_FIX), "supported")
    agent = Agent(work)
    assert agent.started.silent and agent.prompt().silent
    assert "has lapsed" in in_process(work.root, "log").out


def test_accepted_parts_leave_a_check_that_could_not_be_made_open(repo):
    contract = '[checks.page]\nkind = "command"\nrun = "no-such-program"\nno_control = "none is needed"\n'
    work = repo(UNIT | {"couldfail.toml": contract}).write({"fees.py": "def fee(n):\n    return n\n"})
    assert in_process(work.root, "verify").code == 3
    with Board(work.root) as board:
        assert answer(board, "accept").status == 200
        assert "Still open: page: " in board.ask("/").texts(".parts")[0]
        assert answer(board, "accept").status == 200
        assert board.inbox() == []


def test_a_worktrees_own_secret_is_masked_in_its_diff_and_in_notes_and_reasons(repo):
    secret = "zq81kd0w7vhs3mfa"
    work = repo({".gitignore": ".env\n", "tasks.md": "- [ ] GATE-a: Ship\n"}).write(
        {".env": f"API_SECRET=x{secret[::-1]}\n"}
    )
    left = in_worktree(work, "left").write({".env": f"PAY_SECRET={secret}\n", "pay.py": f"call({secret!r})\n"})
    receipt = enter(left, "contradicted").stem
    with Board(work.root) as board:
        assert "call('***')" in board.ask(f"/receipts/{receipt}").texts(".diff code")
        gate, claim = board.ask("/api/inbox").json["items"]
        assert answer(board, "send-back", claim, reason=f"not {secret}").json["answer"]["note"] == "not ***"
        reason = {"task": gate["id"], "decision": "reject", "actor": "ana", "reason": f"not x{secret[::-1]}"}
        assert board.ask("/api/decisions", json.dumps(reason)).json["decided"]["reason"] == "not ***"
        text = (work.root / "tasks.md").read_text().replace("[!]", "[x]")
        for name in ("GATE-A", "GATE-b"):
            work.write({"tasks.md": text.replace("GATE-a", name)})
            assert ("overruled", name) in board.inbox()
