import hashlib
import multiprocessing
import os
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import postgres_server
import pytest
from msgspec.structs import replace

from couldfail.core.errors import UnavailableError
from couldfail.core.readings import Absent
from couldfail.core.verdict import Verdict
from couldfail.ledger import chain, database
from couldfail.ledger.keys import load_public_keys, own_public_keys, signing_key
from couldfail.ledger.store import Ledger

pytestmark = pytest.mark.on_both
VERSION_1 = Path(__file__).parent / "version-1"


@pytest.fixture
def ledger(isolated, tmp_path):
    with Ledger(tmp_path / "état 100%?#", "shop") as opened:
        yield opened


@pytest.fixture
def record(ledger, report, conditions, key):
    return lambda cache_key=None, **fields: ledger.record(report(**fields), conditions, key, cache_key=cache_key)


@pytest.fixture
def three(record):
    return [record(f"k{number}", tree=str(number) * 40) for number in (1, 2, 3)]


def sql(ledger, script):
    if ledger.shared:
        postgres_server.sql(os.environ["COULDFAIL_DATABASE_URL"], script.replace(" entries", " couldfail_entries"))
        return
    with closing(sqlite3.connect(ledger.folder / "ledger.sqlite")) as connection:
        connection.executescript(script)


def tamper(ledger, script):
    triggers = ["append_only ON entries"] if ledger.shared else ["no_update", "no_delete"]
    sql(ledger, "".join(f"DROP TRIGGER IF EXISTS {trigger}; " for trigger in triggers) + script)


def replace_file(ledger, path, data):
    """None deletes it."""
    if ledger.shared:
        name = f"name = 'receipts/{path.name}'"
        sql(ledger, "ALTER TABLE couldfail_files DROP CONSTRAINT IF EXISTS couldfail_files_check")
        edit = f"UPDATE couldfail_files SET content = '\\x{data.hex()}'" if data else "DELETE FROM couldfail_files"
        sql(ledger, f"{edit} WHERE {name}")
    else:
        path.write_bytes(data) if data else path.unlink()


def rehash(ledger, seq):
    (link,) = ledger.storage.newest(1, seq + 1)
    tamper(ledger, f"UPDATE entries SET hash = '{chain.hash_of(link)}' WHERE seq = {seq}")


def test_reading_creates_nothing(ledger):
    assert (ledger.entries(), ledger.check([]), ledger.cached("k", [])) == ([], [], Absent())
    assert not ledger.folder.exists()


def test_entries_are_listed_newest_first(ledger, record, key):
    record(task="T-1")
    record()
    path = record(task="T-1", verdict=Verdict.CONTRADICTED, summary="1 failed")
    newest = ledger.entries(1)[0]
    assert (newest.kind, newest.verdict, newest.summary) == ("verdict", Verdict.CONTRADICTED, "tests: 1 failed")
    assert newest.receipt == str(path)
    assert [entry.seq for entry in ledger.entries(task="T-1")] == [3, 1]
    assert [entry.seq for entry in ledger.entries(1, before=3)] == [2]
    assert ledger.check([key.public]) == []


def test_the_newest_report_is_the_cached_one(ledger, record, report, key, stranger):
    record("k")
    path = record("k", verdict=Verdict.CONTRADICTED)
    assert ledger.cached("k", [key.public]).value == report(Verdict.CONTRADICTED, cached=True, receipt=str(path))
    assert ledger.cached("other", [key.public]) == Absent()
    assert "untrusted" in ledger.cached("k", [stranger.public]).why
    replace_file(ledger, path, path.read_bytes() + b" ")
    assert "altered" in ledger.cached("k", [key.public]).why


def test_an_edited_row_cannot_lend_a_receipt_to_another_tree(ledger, three, key):
    tamper(ledger, "UPDATE entries SET cache_key = 'broken' WHERE seq = 3")
    assert "edited" in ledger.cached("broken", [key.public]).why
    assert ledger.entries(1)[0].verdict is None
    rehash(ledger, 3)
    assert "another run" in ledger.cached("broken", [key.public]).why
    assert ledger.check([key.public])[:1] == ["entry 3 was edited or moved"]


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    "script", ["DELETE FROM entries", "UPDATE entries SET task = 'x'", "REPLACE INTO entries SELECT * FROM entries"]
)
def test_the_table_is_append_only(ledger, three, script):
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        sql(ledger, script)


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("UPDATE entries SET body = replace(body, 'supported', 'unverified') WHERE seq = 2", "entry 2 was edited"),
        ("UPDATE entries SET body = '[' WHERE seq = 2", "entry 2 was edited"),
        ("DELETE FROM entries WHERE seq = 1", "entry 1 was removed"),
        ("DELETE FROM entries WHERE seq = 2", "entry 2 was removed"),
        ("UPDATE entries SET seq = -seq WHERE seq < 3; UPDATE entries SET seq = seq + 3 WHERE seq < 0", "reordered"),
        ("DELETE FROM entries WHERE seq = 3", "entry 3 was"),
        ("DELETE FROM entries", "entries 1 to 3 were"),
    ],
)
def test_damage_is_found_and_later_entries_do_not_hide_it(ledger, three, record, key, script, problem):
    tamper(ledger, script)
    assert problem in ledger.check([key.public])[0]
    record()
    assert problem in ledger.check([key.public])[0]


@pytest.mark.sqlite_only
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text(path.read_text().replace(":3,", ":2,"))])
def test_a_lost_head_is_remembered(ledger, three, record, key, damage):
    damage(ledger.folder / "head.json")
    assert "signed head" in ledger.check([key.public])[0]
    record()
    assert "before entry 4" in ledger.check([key.public])[0]


@pytest.mark.sqlite_only
def test_a_crash_before_the_head_is_written_is_no_damage(ledger, three, record, key):
    head = (ledger.folder / "head.json").read_bytes()
    record()
    (ledger.folder / "head.json").write_bytes(head)
    assert ledger.check([key.public]) == []
    record()
    assert (ledger.check([key.public]), len(ledger.entries())) == ([], 5)


def test_receipts_and_signers_are_checked(ledger, three, report, conditions, key, stranger):
    ledger.record(report(), conditions, stranger, cache_key=None)
    assert all("not trusted" in problem for problem in ledger.check([key.public]))
    assert len(ledger.check([key.public])) == 2
    replace_file(ledger, three[0], None)
    replace_file(ledger, three[1], three[2].read_bytes())
    missing, altered = ledger.check([key.public, stranger.public])
    assert "entry 1 is missing" in missing
    assert "entry 2 was altered" in altered


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_32_first_writers_share_one_key_and_one_chain(tmp_path, ledger, report, conditions):
    forks = multiprocessing.get_context("fork")
    start = forks.Barrier(32)

    def write(number):
        start.wait()
        key = signing_key(tmp_path)
        with Ledger(ledger.folder, "shop") as own:
            assert own.check([key.public]) == []
            own.record(report(task=str(number)), conditions, key, cache_key=None)

    writers = [forks.Process(target=write, args=(number,)) for number in range(32)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert [writer.exitcode for writer in writers] == [0] * 32
    (public,) = own_public_keys(tmp_path)
    assert ledger.check([public]) == []
    assert sorted(int(entry.task) for entry in ledger.entries()) == list(range(32))


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda ledger: sql(ledger, "PRAGMA user_version = 99"), "upgrade couldfail"),
        (lambda ledger: (ledger.folder / "ledger.sqlite").write_bytes(b"garbage" * 999), "not a database"),
        (lambda ledger: (ledger.folder / "ledger.sqlite").write_bytes(b""), "emptied"),
    ],
)
def test_a_newer_or_corrupt_database_is_refused_and_kept(ledger, record, damage, cause):
    with ledger:
        record()
    damage(ledger)
    before = (ledger.folder / "ledger.sqlite").read_bytes()
    for use in (record, ledger.entries, lambda: ledger.check([]), lambda: ledger.cached("k", [])):
        with ledger, pytest.raises(UnavailableError, match=cause):
            use()
    assert (ledger.folder / "ledger.sqlite").read_bytes() == before


def test_a_write_that_finds_no_room_leaves_the_ledger_sound(ledger, three, report, conditions, key):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
    try:
        with pytest.raises(UnavailableError, match="too large"):
            ledger.record(report(), replace(conditions, contract_text="#" * 2**20), key, cache_key=None)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert ledger.check([key.public]) == []
    assert sorted((ledger.folder / "receipts").iterdir()) == sorted(three)


def test_logs_are_stored_by_digest(ledger):
    digest, path = ledger.store_log("é\r\n")
    assert digest == hashlib.sha256(path.read_bytes()).hexdigest()
    path.write_text("changed")
    assert ledger.store_log("é\r\n") == (digest, path)
    assert path.read_bytes() == "é\r\n".encode()


@pytest.mark.sqlite_only
@pytest.mark.parametrize("later", [(), ("CREATE TABLE later (x)",)])
def test_version_1_opens_migrates_and_grows(ledger, record, key, monkeypatch, later):
    """Never regenerate these files: they stand for what users already have."""
    monkeypatch.setattr(database, "MIGRATIONS", database.MIGRATIONS + later)
    shutil.copytree(VERSION_1, ledger.folder)
    sql(ledger, (VERSION_1 / "ledger.sql").read_text())
    trusted = [*load_public_keys(VERSION_1 / "signing.pub"), key.public]
    assert [entry.verdict for entry in ledger.entries()] == [Verdict.SUPPORTED, Verdict.CONTRADICTED]
    assert ledger.cached("second", trusted).value.checks[0].summary == "2 passed"
    if later:
        sql(ledger, "SELECT x FROM later")
    record()
    assert ledger.check(trusted) == []


@pytest.mark.sqlite_only
def test_the_cached_answer_imports_little(tmp_path, ledger, three):
    script = """
import sys, pathlib, msgspec
before = set(sys.modules)
from couldfail.ledger import keys, store
home, folder = map(pathlib.Path, sys.argv[1:])
assert store.Ledger(folder, "shop").cached("k1", keys.own_public_keys(home)).value.cached
print(*set(sys.modules) - before)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script, tmp_path / "home", ledger.folder], text=True)
    heavy = {"cryptography.hazmat.primitives.serialization", "dataclasses", "logging", "tempfile"}
    assert not heavy & set(loaded.split())
