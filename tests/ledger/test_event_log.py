"""Typed events, and those that release 4689b20 stored. Never regenerate its sample: it stands for what users have."""

import shutil
from pathlib import Path

import pytest

from couldfail.board.decisions import decisions_in
from couldfail.core.errors import UnavailableError
from couldfail.core.versions import NewerReleaseError
from couldfail.event_log import write_note
from couldfail.ledger.export import import_ledger
from couldfail.ledger.keys import trusted_keys
from couldfail.ledger.store import Ledger
from couldfail.verification.overrides import read_overrides
from couldfail.verification.stored_tasks import CLOSED, PINNED, Task, closing_of, tasks_in
from couldfail.workspace.state import state_home

SAMPLE = Path(__file__).with_name("release-4689b20")


@pytest.fixture
def ledger(tmp_path):
    with Ledger(tmp_path / "shop", "shop") as ledger:
        yield ledger


def test_what_the_release_stored_opens(ledger):
    (state_home() / "keys").mkdir(parents=True)
    shutil.copy(SAMPLE / "trusted.pub", state_home() / "keys")
    with (SAMPLE / "ledger.jsonl").open("rb") as export:
        import_ledger(ledger, export, trusted_keys(state_home()))
    signed, plain = tasks_in(ledger)
    assert (plain.version, plain.goal, plain.signers, closing_of(ledger, plain)) == (1, "Round the totals", (), None)
    closing = closing_of(ledger, signed)
    assert (len(signed.signers), closing.signers, closing.override) == (1, signed.signers, "shipped by hand")
    assert [(each.task, each.word, each.written_to) for each in decisions_in(ledger)] == [
        ("GATE-ship", "approved", "tasks.md")
    ]
    assert read_overrides(ledger).accepted.text == "schema = 1\n"
    assert [entry.data["status"] for entry in ledger.entries() if entry.kind == "run"] == ["substantive"]


def test_an_event_comes_back_as_it_was_written(ledger):
    tasks = [Task(id=name, base="b", opened=1.0) for name in "AB"]
    for task in tasks:
        PINNED.write(ledger, task, "opened", task=task.id)
    assert (list(PINNED.newest_first(ledger)), list(PINNED.newest_first(ledger, "A"))) == (tasks[::-1], tasks[:1])
    assert tasks[0].version == PINNED.version


@pytest.mark.parametrize("event_type", [PINNED, CLOSED], ids=lambda each: each.kind)
def test_a_newer_event_is_refused_whatever_its_shape(event_type):
    with pytest.raises(NewerReleaseError, match=r"entry 7 of the ledger has version 3, .*upgrade couldfail"):
        event_type.read({event_type.key: '{"version": 3, "id": []}'}, 7)


@pytest.mark.parametrize("data", [{}, {"closing": "{"}, {"closing": "{}"}, {"closing": '{"version": "1"}'}])
def test_a_damaged_closing_is_no_open_task(ledger, data):
    write_note(ledger, CLOSED.kind, "closed", data, task="A")
    with pytest.raises(UnavailableError, match="task_closed entry cannot be read"):
        closing_of(ledger, Task(id="A", base="b", opened=1.0))
