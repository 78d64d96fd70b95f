import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from incident_rig import BROKEN, FIX, FIXED, NO_REPRO, THOROUGH, Desk, reported
from repos import CALC, CALC_FIX

from couldfail.workspace.project import project_at

CAUSE = ("cause", "--broken", "HEAD~1", "--mechanism", "! sh check.sh")
WHOLE_CAUSE = (*CAUSE, "--reached", "test -f mode.cfg", "--outcome", "sh check.sh")


@pytest.fixture
def desk(repo):
    return reported(repo)


@pytest.mark.parametrize(
    ("proof", "act", "status"),
    [(FIX, "close", "closed"), (WHOLE_CAUSE, "close", "closed"), (THOROUGH, "dismiss", "dismissed")],
)
def test_a_supported_proof_of_the_right_kind_settles_it(desk, proof, act, status):
    assert desk.prove(*proof).code == 0
    assert desk.status() == "open"
    answer = desk.work.run("incident", act, "1")
    assert (answer.code, desk.status()) == (0, status), answer
    assert [each["status"] for each in desk.incident("list").json["incidents"]] == [status]
    assert desk.incident("list", "--open").json["incidents"] == []


@pytest.mark.parametrize(
    ("proof", "act", "code", "said"),
    [
        (None, "close", 3, "no receipt is attached"),
        (None, "dismiss", 3, "no receipt is attached"),
        (("fix", "--counts", "8/8", "0/16"), "close", 3, "reported, not observed"),
        (CAUSE, "close", 3, "hardening; the incident stays open"),
        ((*FIX, "--attempts", 2), "close", 3, "(too little evidence)"),
        (("fix", "--broken", "HEAD~1", "--run", "false"), "close", 1, "contradicted"),
        (("guard", "--run", "sh check.sh", "--fault", "echo > mode.cfg"), "close", 3, "of another kind"),
        (NO_REPRO, "close", 3, "of another kind"),
        (NO_REPRO, "dismiss", 3, "only 2 clean runs, where it takes 20"),
        (FIX, "dismiss", 3, "of another kind"),
        (("no-repro", "--run", "sh check.sh", "--attempts", 1), "dismiss", 3, "(would pass either way)"),
        ((*NO_REPRO, "--ref", "HEAD~1"), "dismiss", 1, "it reproduces"),
    ],
)
def test_with_less_it_stays_open(desk, proof, act, code, said):
    if proof:
        desk.prove(*proof)
    answer = desk("incident", act, "INC-1", "--reason", "trust me")
    assert (answer.code, desk.status()) == (code, "open"), answer
    assert said in answer.out


def test_a_reproduction_cannot_be_outvoted_by_a_clean_run(desk):
    desk.prove(*NO_REPRO, "--ref", "HEAD~1")
    assert desk.prove(*NO_REPRO).code == 0
    assert "cannot undo" in desk("incident", "dismiss", "INC-1").out
    desk.prove(*FIX)
    assert desk("incident", "close", "INC-1").code == 0


@pytest.mark.parametrize(("proof", "act"), [(FIX, "close"), (THOROUGH, "dismiss")])
def test_a_later_failure_opens_it_again_and_the_old_proof_cannot_shut_it(desk, proof, act):
    desk.prove(*proof)
    desk("incident", act, "INC-1")
    assert "is open again" in desk.prove("no-repro", "--run", "false").err
    assert (desk("incident", act, "INC-1").code, desk.status()) == (1, "open")


def test_work_may_go_on_after_the_fix_but_may_not_undo_it(desk):
    desk.prove(*FIX)
    desk.work.write(BROKEN).commit()
    assert "stale" in desk("incident", "close", "INC-1").out
    desk.work.write(FIXED | {"notes.txt": "more"}).commit()
    assert desk("incident", "close", "INC-1").code == 0


def test_a_named_receipt_must_be_intact_recent_and_this_incidents(desk, repo):
    early = desk.prove(*FIX, incident=None).json["receipt"]
    desk.incident("add", "Another fault")
    others = desk.prove(*FIX).json["receipt"]
    foreign = Desk(repo(BROKEN, "other").write(FIXED).commit()).prove(*FIX, incident=None).json["receipt"]
    free = desk.prove(*FIX, "--timeout", 60, incident=None).json["receipt"]
    altered = desk.work.root.parent / "altered.json"
    altered.write_text(json.dumps(json.loads(Path(free).read_text()) | {"signatures": []}))
    refusals = {
        early: "since the incident was reported",
        others: "made for INC-1",
        foreign: "another project",
        altered: "altered",
    }
    for file, said in refusals.items():
        assert said in desk("incident", "close", "INC-2", "--receipt", file).out
    assert desk.status("INC-2") == "open"
    assert desk("incident", "close", "INC-2", "--receipt", free).code == 0


def test_a_verify_does_not_close_it(repo):
    desk = Desk(repo(CALC).write(CALC_FIX))
    desk.incident("add", "Sums are wrong")
    verified = desk.work.verify()
    assert (verified.code, desk("incident", "close", "1", "--receipt", verified.json["receipt"]).code) == (0, 3)


def test_similar_reports_are_shown_on_add_and_on_dismiss(desk):
    desk.incident("add", "Login button is the wrong colour")
    added = desk("incident", "add", "Exporting hung when the cart was empty (order 8812)")
    assert added.out.split("\n")[:2] == ["INC-3", "Similar reports:"]
    assert [each["id"] for each in desk.incident("dismiss", "INC-3").json["similar"]] == ["INC-1"]
    assert desk.incident("add", "The report page is slow").json["similar"] == []


def test_a_retraction_stands_beside_the_original(desk):
    desk.prove(*THOROUGH)
    desk("incident", "dismiss", "INC-1", "--actor", "supervisor")
    desk("incident", "retract", "INC-1", "it ran on the host", "--observed", "a clean run", "--inferred", "no bug")
    shown = desk.incident("show", "INC-1").json
    *_, dismissal, retraction = shown["history"]
    assert (shown["status"], dismissal["actor"], retraction["retracts"]) == ("open", "supervisor", dismissal["entry"])
    assert (retraction["observed"], retraction["inferred"]) == (["a clean run"], ["no bug"])
    assert "was retracted" in desk("incident", "dismiss", "INC-1").out


def test_retracting_the_report_does_not_take_it_off_the_list(desk):
    assert desk("incident", "retract", "INC-1", "--reason", "a mistake").code == 0
    assert [each["title"] for each in desk.incident("list", "--open").json["incidents"]] == [
        "The export hangs on an empty cart"
    ]


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (("incident", "add", " "), "say what went wrong"),
        (("incident", "add", "x", "--id", "inc-1"), "is taken"),
        (("incident", "add", "x", "--id", "../x"), "will not do as an id"),
        (("incident", "show", "INC-9"), "no incident 'INC-9'"),
        (("incident", "retract", "INC-1"), "needs a reason"),
        (("incident", "retract", "INC-1", "why", "--entry", 99), "no entry 99"),
        (("incident", "dispute", "INC-1", "why"), "no verdict to dispute"),
        (("prove", *FIX, "--incident", "INC-9"), "no incident 'INC-9'"),
    ],
)
def test_wrong_usage_names_its_cause(desk, args, said):
    answer = desk(*args)
    assert (answer.code, said in answer.err) == (2, True), answer


def test_a_report_stays_text_and_keeps_no_secret(desk, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "correct-horse")
    desk.incident("add", "\x1b[2Jlogin with correct-horse\nINC-7  closed")
    listed = desk("incident", "list").out
    assert (len(listed.splitlines()), "\x1b" in listed, "correct-horse" in listed) == (2, False, False)


def test_reports_made_at_once_each_get_their_own_id(desk):
    with ThreadPoolExecutor(3) as pool:
        added = pool.map(lambda title: desk.work.run("incident", "add", title).out.split()[0], "abc")
    assert sorted(added) == ["INC-2", "INC-3", "INC-4"]


@pytest.mark.sqlite_only
def test_a_ledger_that_lost_an_incident_is_an_alarm(desk, tmp_path):
    state = project_at(desk.work.root).state
    shutil.copytree(state, tmp_path / "earlier", ignore=shutil.ignore_patterns("incidents.*"))
    desk.incident("add", "An awkward one")
    shutil.copytree(state, tmp_path / "later")
    shutil.copytree(tmp_path / "earlier", state, dirs_exist_ok=True)
    assert desk("incident", "list").code == 3

    shutil.copytree(tmp_path / "later", state, dirs_exist_ok=True)
    assert desk("incident", "list").code == 0
    database = sqlite3.connect(state / "ledger.sqlite", isolation_level=None)
    for (trigger,) in database.execute("select name from sqlite_master where type = 'trigger'").fetchall():
        database.execute(f"drop trigger {trigger}")
    database.execute("delete from entries where seq = 1")
    database.close()
    assert desk("incident", "list").code == 3
