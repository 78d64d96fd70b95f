"""What only a ledger in PostgreSQL has to bear."""

import itertools
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest
from postgres_server import new_postgres, sql
from repos import UNIT, UNIT_FIX, Repo, wait_for
from web_servers import unused_port

from couldfail.core.errors import UnavailableError
from couldfail.core.verdict import Verdict
from couldfail.ledger.store import Ledger
from couldfail.workspace.state import state_home


@pytest.fixture
def machine(database, tmp_path):
    """The same ledger, as a machine of that name sees it."""
    return lambda name="one", project="shop": Ledger(tmp_path / name, project)


def test_another_machine_has_the_receipts_and_logs(machine, report, conditions, key):
    with machine() as ledger:
        digest, _ = ledger.store_log("3 passed\0é")
        written = ledger.record(report(), conditions, key, cache_key="k").read_bytes()
    shutil.rmtree(ledger.folder)
    with machine("two") as other, machine("two", "mill") as unrelated:
        assert other.cached("k", [key.public]).value.verdict == "supported"
        assert Path(other.entries()[0].receipt).read_bytes() == written
        assert other.kept_file("it", "logs", digest, ".log").decode() == "3 passed\0é"
        assert (other.check([key.public]), unrelated.entries()) == ([], [])


def test_a_stranger_has_no_say_and_raises_no_alarm(machine, key, stranger):
    with machine() as ledger:
        for signer, word in ((key, "ours"), (stranger, "theirs")):
            ledger.note("pause", word, signer, task=None, tree=None, commit=None, data={"reason": word})
        assert list(ledger.notes("pause", lambda: [key.public])) == [{"reason": "ours"}]
        assert [entry.summary for entry in ledger.every_note("pause", lambda: [key.public])] == ["ours"]


def test_a_key_is_recorded_once_by_a_crowd(machine, report, conditions, key):
    start = threading.Barrier(8)

    def record(number):
        with machine(str(number)) as ledger:
            start.wait()
            return ledger.record(report(summary=str(number)), conditions, key, cache_key="job", once=True).name

    with ThreadPoolExecutor(8) as pool, machine() as ledger:
        assert (len(set(pool.map(record, range(8)))), len(ledger.entries())) == (1, 1)


def test_a_lock_holds_across_machines(machine, database):
    with machine() as one, machine("two") as two, ThreadPoolExecutor() as pool:
        with one.alone("tasks"):
            second = pool.submit(lambda: two.alone("tasks").__enter__())
            wait_for(lambda: sql(database, "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"))
            assert not second.done()
        second.result(60)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE couldfail_entries SET task = 'x'",
        "TRUNCATE couldfail_entries",
        "UPDATE couldfail_files SET content = 'forged'",
    ],
)
def test_the_server_refuses_an_edit(machine, database, report, conditions, key, statement):
    with machine() as ledger:
        ledger.record(report(), conditions, key, cache_key=None)
    with pytest.raises(psycopg.Error, match=r"append-only|check constraint"):
        sql(database, statement)


def test_a_database_that_was_put_back_is_noticed_by_who_wrote_since(machine, database, report, conditions, key):
    with machine() as ledger:
        ledger.record(report(), conditions, key, cache_key=None)
        head = ledger.storage.read_head()
        ledger.record(report(Verdict.CONTRADICTED), conditions, key, cache_key=None)
        sql(database, "DROP TRIGGER append_only ON couldfail_entries; DELETE FROM couldfail_entries WHERE seq = 2")
        sql(database, "UPDATE couldfail_heads SET head = %s", head)
        ledger.record(report(task="later"), conditions, key, cache_key=None)
        (problem,) = ledger.check([key.public])
        assert "put back to an earlier copy" in problem


def test_a_newer_version_is_refused_also_by_one_that_is_connected(machine, database, report, conditions, key):
    with machine() as early, machine() as late:
        early.record(report(), conditions, key, cache_key=None)
        sql(database, "UPDATE couldfail_versions SET version = 99")
        for use in (late.entries, lambda: early.record(report(), conditions, key, cache_key=None)):
            with pytest.raises(UnavailableError, match="upgrade couldfail"):
                use()
    assert sql(database, "SELECT version, (SELECT count(*) FROM couldfail_entries) FROM couldfail_versions") == [
        (99, 1)
    ]


def test_no_acknowledged_verdict_is_lost_to_restarts(tmp_path, monkeypatch, report, conditions, key):
    acknowledged, stop = [], threading.Event()

    def write(writer):
        with Ledger(tmp_path / str(writer), "shop") as ledger:
            for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
                # A write that the crash cut off may fail. It must not pass for done.
                with suppress(UnavailableError):
                    ledger.record(report(task=f"{writer}-{number}"), conditions, key, cache_key=None)
                    acknowledged.append(f"{writer}-{number}")

    with new_postgres() as server, ThreadPoolExecutor() as pool:
        server.start()
        # With this a crash loses the last commits, unless the writer asks for better.
        sql(server.url, "ALTER DATABASE postgres SET synchronous_commit = off")
        monkeypatch.setenv("COULDFAIL_DATABASE_URL", server.url)
        writers = [pool.submit(write, number) for number in range(4)]
        try:
            for _ in range(3):
                goal = len(acknowledged) + 20
                wait_for(lambda: len(acknowledged) > goal)  # noqa: B023
                server.stop()
                server.start()
        finally:
            stop.set()
        assert [writer.result() for writer in writers] == [None] * 4
        with Ledger(tmp_path / "reader", "shop") as ledger:
            tasks = [entry.task for entry in ledger.entries()]
            assert (set(acknowledged) - set(tasks), len(tasks) - len(set(tasks))) == (set(), 0)
            assert ledger.check([key.public]) == []


@pytest.mark.parametrize(
    ("address", "code"),
    [
        ("postgresql://me:hunter2secret@127.0.0.1:{free}/x", 3),
        ("postgresql://me:hunter2secret@127.0.0.1:{port}/postgres", 3),
        ("postgresql://me:first@hunter2secret@127.0.0.1:{free}/x", 2),
        ("postgresql://me:hunter2secret/rest@127.0.0.1:{free}/x", 2),
        ("postgresql://me:hunter2secret%zz@127.0.0.1:{free}/x", 2),
        ("mysql://me:hunter2secret@127.0.0.1:{free}/x", 2),
    ],
)
def test_a_database_out_of_reach_gives_no_verdict_and_no_password(repo, shared_server, address, code):
    env = {"COULDFAIL_DATABASE_URL": address.format(free=unused_port(), port=shared_server.port)}
    answer = repo(UNIT).write(UNIT_FIX).verify(env=env)
    assert (answer.code, "COULDFAIL_DATABASE_URL" in answer.err) == (code, True), answer
    assert "hunter2" not in answer.out + answer.err
    assert not list(state_home().rglob("ledger.sqlite"))


def test_a_checkout_keeps_its_project_when_it_gets_an_origin(repo, database, tmp_path):
    work = repo(UNIT)
    assert work.run("task", "open", "T-1").code == 0
    work.git("clone", "-q", ".", tmp_path / "clone")
    assert "T-1" in Repo(tmp_path / "clone").run("task", "list").out
    work.git("remote", "add", "origin", "https://forge.test/acme/shop")
    assert "T-1" in work.run("task", "list").out
    assert work.run("task", "list", "--json", env={"COULDFAIL_PROJECT": "other"}).json == {
        "project": "other",
        "tasks": [],
    }
    assert work.run("log", env={"COULDFAIL_PROJECT": "../other"}).code == 2
