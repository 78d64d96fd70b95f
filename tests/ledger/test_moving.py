import io
import json
import os
import time
from pathlib import Path

import pytest
from launching import launch
from postgres_server import sql
from repos import UNIT, UNIT_FIX, UNIT_RED

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.ledger.export import export_ledger, import_ledger
from couldfail.ledger.store import Ledger

ACCEPTING = {
    "couldfail.toml": '[checks.accept]\nkind = "command"\nrun = "python accept.py"\nacceptance = true\n',
    "accept.py": "import calc\nassert calc.add(2, 2) == 4\n",
}


@pytest.mark.sqlite_only
def test_a_project_moves_to_postgres_and_back_with_all_that_it_stored(repo, shared_server, tmp_path):
    work, there = repo(UNIT | ACCEPTING), {"COULDFAIL_DATABASE_URL": shared_server.new_schema()}
    assert work.run("task", "open", "T-1").code == 0
    red = work.write(UNIT_RED).verify("--task", "T-1")
    assert work.run("incident", "dispute", red.json["receipt"], "--reason", "the runner was broken").code == 0

    def hashes(env=None):
        return [entry["hash"] for entry in work.run("log", "--json", env=env).json["entries"]]

    assert work.run("log", "export", tmp_path / "out").code == 0
    assert work.run("log", "import", tmp_path / "out", "--json", env=there).json["added"] == 3
    assert work.run("log", "import", tmp_path / "out", "--json", env=there).json["added"] == 0
    assert (hashes(there), work.run("log", "--check", env=there).code) == (hashes(), 0)
    assert "FAILED" in work.run("log", "show", red.check()["evidence"]["runs"][0]["log"], env=there).out
    assert "disputed" in work.run("receipt", "check", red.json["receipt"], env=there).out
    assert work.write(UNIT_FIX).verify("--task", "T-1", env=there).outcome("accept") == "supported"

    back = launch("log", "import", cwd=work.root, stdin=launch("log", "export", cwd=work.root, env=there).stdout)
    assert (back.returncode, hashes(), work.run("log", "--check").code) == (0, hashes(there), 0), back
    assert work.run("task", "close", "T-1").code == 0


@pytest.fixture
def exported(tmp_path, report, conditions, key):
    with Ledger(tmp_path / "from", "shop") as ledger:
        ledger.store_log("3 passed")
        for task in "abc":
            ledger.record(report(task=task), conditions, key, cache_key=None)
        lines = []
        assert export_ledger(ledger, lines.append).problems == []
    return lines


def without(lines, number, counted):
    end = json.loads(lines[-1])
    return [*lines[:number], *lines[number + 1 : -1], json.dumps(end | {counted: end[counted] - 1}).encode()]


@pytest.mark.on_both
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda lines: [], "not what"),
        (lambda lines: lines[:-1], "cut short"),
        (lambda lines: [*lines[:-2], lines[-2][:40]], "cut short"),
        (lambda lines: lines + lines[1:], "after its end"),
        (lambda lines: [line.replace(b"supported", b"unverified") for line in lines], "entry 1 was edited"),
        (lambda lines: without(lines, 3, "entries"), "cut off the end"),
        (
            lambda lines: without(lines, next(n for n, line in enumerate(lines) if b"receipts/" in line), "files"),
            "missing",
        ),
        (lambda lines: [line.replace(b'"logs/', b'"logs/../../') for line in lines], "was altered"),
        (lambda lines: [lines[0].replace(b'"version":1', b'"version":2', 1), *lines[1:]], "upgrade couldfail"),
    ],
)
def test_a_damaged_export_brings_nothing_in(exported, tmp_path, damage, cause):
    with Ledger(tmp_path / "to", "copy") as ledger:
        with pytest.raises((UsageError, UnavailableError), match=cause):
            import_ledger(ledger, io.BytesIO(b"".join(damage(exported))), [])
        assert (ledger.entries(), ledger.storage.names()) == ([], [])


@pytest.mark.on_both
def test_an_export_outlasts_windows_and_names_strangers_but_joins_no_other_chain(
    exported, tmp_path, report, conditions, key
):
    data = b"\xef\xbb\xbf" + b"".join(exported).replace(b"\n", b"\r\n") + b"\r\n"
    with Ledger(tmp_path / "to", "copy") as ledger, Ledger(tmp_path / "used", "used") as used:
        (stranger,) = import_ledger(ledger, io.BytesIO(data), []).problems
        assert (key.public.id in stranger, ledger.check([key.public])) == (True, [])
        ledger.record(report(), conditions, key, cache_key=None)
        assert import_ledger(ledger, io.BytesIO(data), []).added == 0
        assert (len(ledger.entries()), ledger.head().value.seq) == (4, 4)

        used.record(report(), conditions, key, cache_key=None)
        with pytest.raises(UsageError, match="cannot be joined"):
            import_ledger(used, io.BytesIO(data), [])
        assert len(used.storage.names()) == 1


@pytest.mark.on_both
def test_old_logs_go_on_request_and_their_verdicts_stand(repo):
    work = repo(UNIT).write(UNIT_FIX)
    log = Path(work.verify().check()["evidence"]["runs"][0]["log"])
    assert work.run("gc", "--logs", "30", "--json").json["logs_removed"] == 0
    os.utime(log, (time.time() - 31 * 86_400,) * 2)
    if url := os.environ.get("COULDFAIL_DATABASE_URL"):
        sql(
            url,
            "UPDATE couldfail_files SET stored = now() - interval '31 days' WHERE name NOT LIKE 'logs/%%' OR name = %s",
            f"logs/{log.name}",
        )
    assert work.run("gc", "--logs", "30", "--json").json["logs_removed"] == 1
    assert (work.run("log", "show", log).code, work.run("log", "--check").code, work.verify().json["cached"]) == (
        3,
        0,
        True,
    )
