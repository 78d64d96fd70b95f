"""Typed events, and those that release 4689b20 stored. Never regenerate its sample: it stands for what users have."""

import shutil
from pathlib import Path

import pytest

from couldfail.board.deciding import decisions_in
from couldfail.ledger.keys import trusted_keys
from couldfail.ledger.moving import import_ledger
from couldfail.ledger.store import Ledger
from couldfail.verify.owners_word import owners_word
from couldfail.verify.pinned import closing_of, tasks_in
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
    assert owners_word(ledger).accepted.text == "schema = 1\n"
    assert [entry.data["status"] for entry in ledger.entries() if entry.kind == "run"] == ["substantive"]
