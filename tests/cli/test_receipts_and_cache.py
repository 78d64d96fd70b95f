import base64
import hashlib
import json
import os
import sqlite3
from pathlib import Path

import pytest
from repos import FIXED, UNIT, UNIT_FIX, couldfail


@pytest.fixture
def project(repo):
    return repo({**UNIT, ".gitignore": "settings.json\n", "couldfail.toml": "schema = 1\n"}).write(UNIT_FIX)


def forge(path):
    envelope = json.loads(Path(path).read_text())
    payload = base64.b64decode(envelope["payload"]).replace(b'"contradicted"', b'"supported"')
    Path(path).write_text(json.dumps({**envelope, "payload": base64.b64encode(payload).decode()}))


def test_a_receipt_binds_what_was_judged(project):
    report = project.verify("--task=T-1").json
    assert {"schema", "verdict", "rung", "task", "base", "commit", "tree", "checks", "receipt"} <= report.keys()
    shown = project.run("receipt", "show", report["receipt"], "--json").json
    assert {key: shown[key] for key in report} == report
    assert shown["conditions"]["contract_digest"] == hashlib.sha256(b"schema = 1\n").hexdigest()
    for run in shown["checks"][0]["evidence"]["runs"]:
        assert hashlib.sha256(Path(run["log"]).read_bytes()).hexdigest() == run["log_sha256"]
    assert [entry["task"] for entry in project.run("log", "--json", "--task=T-1").json["entries"]] == ["T-1"]


def test_a_receipt_holds_until_the_tree_changes(project):
    receipt = project.verify().json["receipt"]
    assert project.commit().run("receipt", "check", receipt).code == 0
    stale = project.write({"new.py": ""}).run("receipt", "check", receipt, "--json")
    assert (stale.code, stale.outcome("receipt")) == (3, "stale")


@pytest.mark.sqlite_only
def test_a_forged_receipt_is_contradicted_everywhere(project):
    receipt = project.write({"calc.py": FIXED.replace("a + b", "a")}).verify().json["receipt"]
    assert project.run("log", "--check").code == 0
    forge(receipt)
    checked = project.run("receipt", "check", receipt, "--json")
    assert (checked.code, checked.check("receipt")["evidence"]["signature"]) == (1, "invalid")
    assert project.run("receipt", "show", receipt).code == project.run("log", "--check").code == 1
    again = project.verify()
    assert (again.code, again.json["cached"], "not using the cached verdict" in again.err) == (1, False, True)


def test_anothers_receipt_counts_only_with_their_key(project, tmp_path):
    receipt = project.verify(env={"COULDFAIL_HOME": str(tmp_path / "ci")}).json["receipt"]
    key = tmp_path / "ci/keys/signing.pub"
    assert project.run("receipt", "check", receipt).code == 3
    assert couldfail("receipt", "check", receipt, "--key", key, "-C", project.root).code == 0
    assert project.run("receipt", "check", project.verify().json["receipt"], "--key", key).code == 3


@pytest.mark.sqlite_only
def test_an_edited_ledger_is_found(project):
    project.verify()
    [file] = Path(os.environ["COULDFAIL_HOME"]).glob("projects/*/ledger.sqlite")
    with sqlite3.connect(file) as database:
        for (name,) in database.execute("select name from sqlite_master where type = 'trigger'").fetchall():
            database.execute(f"drop trigger {name}")
        database.execute("update entries set body = replace(body, '2 passed', '9 passed')")
    database.close()
    answer = project.run("log", "--check", "--json")
    assert (answer.code, answer.json["intact"]) == (1, False)


def test_the_cache_answers_only_the_same_question(project):
    first, second = project.verify().json, project.verify().json
    assert (first["cached"], second) == (False, {**first, "cached": True})
    fresh = project.verify("--fresh").json
    assert not fresh["cached"]
    assert not any(run["cached"] for run in fresh["checks"][0]["evidence"]["runs"])
    assert not project.verify("--intent=fix").json["cached"]
    assert not project.verify(env={"FEATURE": "on"}).json["cached"]
    assert not project.write({"settings.json": "{}"}).verify().json["cached"]
    assert project.write({"__pycache__/x.pyc": "", ".pytest_cache/CACHEDIR.TAG": ""}).verify().json["cached"]


def test_a_cached_answer_imports_nothing_heavy(project):
    project.verify()
    imported = project.verify(env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert not imported.json["cached"]
    imported = project.verify(env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert imported.json["cached"]
    assert "msgspec" in imported.err
    assert [
        name
        for name in ("ast_grep_py", "rich", "psutil", "tomlkit", "dotenv", "couldfail.checks")
        if name in imported.err
    ] == []
