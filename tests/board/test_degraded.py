"""A source that breaks after it was read is reported all the same, on every response."""

import json
import sqlite3
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest
from board_rig import Board, breakages, damaged, enter, sound_project, state_of
from repos import UNIT

from couldfail.board.views import folder_watch, receipt_integrity
from couldfail.board.views.sources import trouble
from couldfail.board.web import app
from couldfail.board.web.visit import degraded_header
from couldfail.ledger import incremental


@pytest.mark.sqlite_only
def test_each_broken_source_is_in_every_header_until_it_is_mended(repo):
    work, receipt = sound_project(repo)
    with Board(work.root) as board:
        for reason, breakage in breakages(work):
            before = board.ask("/api/inbox")
            assert (before.json["all_clear"], before.degraded) == (True, ""), f"before {reason}"
            with breakage:
                inbox = board.ask("/api/inbox")
                assert (inbox.json["all_clear"], reason in inbox.degraded) == (False, True), inbox
                for page in map(board.ask, ("/tasks", "/health", f"/receipts/{receipt}", "/no")):
                    assert reason in page.degraded
                    assert reason in page.texts("#degraded")[0]
                assert reason in board.ask("/static/board.css").degraded


def test_the_health_probe_reads_the_project_itself(repo, monkeypatch):
    monkeypatch.setattr(app, "PROBE_SECONDS", 100)
    with Board(repo({"couldfail.toml": "[oops"}).root) as board:
        assert "not valid TOML" in board.ask("/api/health").degraded
        assert board.ask("/api/health").json == {"pid": 7, "token_accepted": True}


@pytest.mark.parametrize("through_sql", [True, False])
@pytest.mark.sqlite_only
def test_an_edit_beside_a_new_entry_of_a_long_ledger_is_found_before_all_clear(repo, monkeypatch, through_sql):
    monkeypatch.setattr(incremental, "ROWS_AT_ONCE", 1)
    work = repo(UNIT)
    for number in range(6):
        enter(work, "supported", summary=f"marker {number}")
    database = state_of(work) / "ledger.sqlite"
    with Board(work.root) as board:
        assert board.ask("/api/inbox").json["all_clear"]
        enter(work, "supported")
        if through_sql:
            with closing(sqlite3.connect(database)) as connection:
                connection.executescript("DROP TRIGGER no_update; UPDATE entries SET task = 'x' WHERE seq = 3")
        else:
            database.write_bytes(database.read_bytes().replace(b"marker 2", b"marker x"))
        assert "entry 3 was edited" in board.ask("/api/tasks" if through_sql else "/api/inbox").degraded


@pytest.mark.parametrize("watched", [False, *([True] if sys.platform == "linux" else [])])
def test_damage_to_an_old_receipt_of_a_large_project_is_told_or_found_in_turn(repo, monkeypatch, watched):
    monkeypatch.setattr(receipt_integrity, "AT_ONCE", 1)
    monkeypatch.setattr(receipt_integrity, "OLD_AT_ONCE", 1)
    if not watched:
        monkeypatch.setattr(folder_watch, "sys", SimpleNamespace(platform="darwin"))
    work = repo(UNIT)
    receipts = [enter(work, "supported", summary=str(number)) for number in range(4)]
    with Board(work.root) as board:
        assert not board.ask("/api/tasks").degraded
        with damaged(receipts[0], lambda data: data[:-9]):
            assert [board.ask("/api/tasks").degraded for _ in range(5)][0 if watched else -1].startswith("receipts: ")
        assert not board.ask("/api/tasks").degraded


@pytest.mark.sqlite_only
def test_a_deleted_ledger_is_not_an_empty_one(repo):
    work = repo(UNIT)
    enter(work, "contradicted")
    for name in ("ledger.sqlite", "head.json"):
        (state_of(work) / name).unlink()
    with Board(work.root) as board:
        assert "though its receipts are there" in board.ask("/").degraded


def test_the_header_is_bounded_ascii_and_names_every_source():
    troubles = [trouble(f"source{n}", "é\r\nSet-Cookie: x\udcff" * 500) for n in range(9)]
    (value,) = degraded_header(troubles).values()
    assert len(value) <= 2000
    assert json.dumps(value) == f'"{value}"'
    assert all(f"source{n}" in value for n in range(9))
