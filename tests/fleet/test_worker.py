import json
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from board_rig import Board
from fleet_rig import SLOW, hiring, jobs, queue, verdicts_on, wait, with_task
from postgres_server import new_postgres, sql
from repos import UNIT, UNIT_FIX, UNIT_RED, Repo, couldfail, wait_for

from couldfail.fleet.worker import MOST_TRIES
from couldfail.ledger.keys import load_public_keys
from couldfail.workspace.state import state_home

CRASHING = "import os, signal, psutil\n\nnext(p for p in psutil.Process().parents() if 'examiner' in ' '.join(p.cmdline())).kill()\n"


def held_up(repo, tmp_path):
    """A submission whose suite waits for the file that is given with it."""
    (tmp_path / "lent").mkdir()
    work = with_task(repo, files={"test_slow.py": SLOW.format(gate=str(tmp_path / "lent/go"))})
    return work.write(UNIT_FIX).commit(), tmp_path / "lent/go"


def test_a_worker_judges_by_the_pinned_contract_and_signs_with_its_own_key(repo, worker, tmp_path):
    contract = '[checks.accept]\nkind = "command"\nrun = "python accept.py"\nacceptance = true\n'
    work = with_task(repo, files={"couldfail.toml": contract, "accept.py": "import calc\nassert calc.add(2, 2) == 4\n"})
    judge = worker().ready()

    cheat = wait(work.write({"couldfail.toml": "", "accept.py": "pass\n"}).commit())
    assert (cheat.code, cheat.outcome("accept")) == (1, "contradicted"), cheat
    work.git("reset", "-q", "--hard", "HEAD~")
    honest = wait(work.write(UNIT_FIX).commit())
    assert (honest.code, honest.json["commit"]) == (0, work.git("rev-parse", "HEAD")), honest
    assert "is not trusted here" in honest.err
    run = honest.check()["evidence"]["runs"][0]
    assert "Ran 2 tests" in Path(run["log"]).read_text()
    assert not Path(run["log"]).is_relative_to(judge.home)
    assert "Ran 2 tests" in work.run("log", "show", run["log_sha256"]).out

    receipt = honest.json["receipt"]
    assert work.run("receipt", "check", receipt).code == 3
    assert work.run("receipt", "check", receipt, "--key", judge.key).code == 0
    assert "not trust" in work.run("log", "--check").out
    refused = work.run("task", "close", "T-1")
    assert (refused.code, load_public_keys(judge.key)[0].id[:16] in refused.err) == (3, True), refused
    assert work.run("task", "close", "T-1", "--signer", judge.key).code == 0
    assert work.run("task", "show", "T-1", "--json").json["verdict"] == "supported"
    assert (judge.stop(), list((judge.home / "fleet/jobs").iterdir())) == (0, [])


def test_a_clone_elsewhere_is_the_same_project_and_delivery_is_read_from_the_origin(repo, worker, tmp_path):
    origin = tmp_path / "origin.git"
    first = repo(UNIT | {"couldfail.toml": "[checks.git]\n"})
    first.git("clone", "-q", "--bare", ".", origin)
    first.git("remote", "add", "origin", origin)
    assert first.run("task", "open", "T-1").code == 0
    first.git("clone", "-q", origin, tmp_path / "second")
    second = Repo(tmp_path / "second", UNIT_FIX)
    judge, elsewhere = worker().ready(), {"COULDFAIL_HOME": str(tmp_path / "other machine")}
    asked = ("submit", "--repo", f"file://{origin}", "--commit", "HEAD", "--task", "T-1", "--wait", "--json")

    unpushed = second.run(*asked, env=elsewhere)
    assert (unpushed.code, "push it" in unpushed.check("couldfail")["summary"]) == (3, True), unpushed
    second.git("push", "-q", "origin", "HEAD:refs/heads/fix")
    pushed = second.run(*asked, "--signer", judge.key, env=elsewhere)
    assert (pushed.code, pushed.outcome("git"), pushed.err.count("not trusted")) == (0, "supported", 0), pushed
    assert [entry["verdict"] for entry in first.run("log", "--json").json["entries"]] == [
        "supported",
        "unverified",
        None,
    ]


def test_only_an_allowed_repository_is_fetched(repo, worker, tmp_path):
    ours, theirs, nobodys = (
        with_task(repo, name=name).write(UNIT_RED).commit() for name in ("ours", "theirs", "ours-too")
    )
    other = worker(name="other", allow=theirs.root).ready()
    other.freeze()
    waiting, judge = queue(theirs), worker(allow=ours.root).ready()
    refused = wait(nobodys)
    assert (refused.outcome("couldfail"), "allow-list" in refused.check("couldfail")["summary"]) == (
        "unavailable",
        True,
    )
    assert (verdicts_on(waiting), list((judge.home / "fleet/mirrors").iterdir())) == ([], [])
    other.thaw()
    assert [entry.signer for entry in wait_for(lambda: verdicts_on(waiting))] == [load_public_keys(other.key)[0].id]


def test_a_worker_can_insist_on_who_opened_the_task_and_a_submitter_on_who_signs(repo, worker, tmp_path):
    work = with_task(repo).write(UNIT_RED).commit()
    first = worker("--until-empty", name="first")
    assert first.process.wait(60) == 0
    worker("--owner", first.key).ready()
    assert "no --owner" in wait(work).check("couldfail")["summary"]
    assert "which --signer does not name" in wait(work, "--signer", first.key).err


def test_a_job_that_keeps_crashing_ends_as_unavailable(repo, worker):
    work = with_task(repo).write(UNIT_FIX | {"test_crash.py": CRASHING}).commit()
    judge = worker("--silent-after", "1").ready()
    answer = wait(work)
    assert (answer.code, answer.outcome("couldfail")) == (3, "unavailable"), answer
    assert f"{MOST_TRIES} tries" in answer.check("couldfail")["summary"]
    assert "signal 9" in judge.said
    assert (len(jobs("failed")), len(work.run("log", "--json").json["entries"])) == (1, 2)


def test_a_job_that_runs_too_long_or_has_submodules_is_not_tried_again(repo, worker, tmp_path):
    work, _ = held_up(repo, tmp_path)
    judge = worker("--timeout", "3").ready()
    assert "limit of 3 s" in wait(work).check("couldfail")["summary"]
    assert "try 1" not in judge.said
    judge.kill()
    worker(name="patient")
    work.git("update-index", "--add", "--cacheinfo", f"160000,{work.git('rev-parse', 'HEAD')},vendor")
    work.git("commit", "-qm", "vendor")
    assert "submodules" in wait(work).check("couldfail")["summary"]


def test_a_worker_that_wakes_after_its_job_was_given_away_adds_no_second_verdict(repo, worker, tmp_path):
    work, go = held_up(repo, tmp_path)
    sleeper = worker("--silent-after", "2", "--share", go.parent, name="<b>sleeper").ready()
    submitted = queue(work)
    wait_for(lambda: list(sleeper.home.glob("fleet/jobs/*/work")))
    sleeper.freeze()
    with Board(work.root) as board:
        wait_for(lambda: board.ask("/api/queue").json["queue"]["workers"][0]["silent"])
        page = board.ask("/queue")
        assert page.texts("tbody tr")[0].startswith("<b>sleeperSilent")
        assert "T-1Running" in page.texts("tbody tr")[1]
        assert "no worker is heard from" in page.degraded
        assert "1 worker fell silent." in board.ask("/").texts(".banner")
        assert not board.ask("/api/inbox").json["all_clear"]

        go.touch()
        second = worker("--silent-after", "2", "--share", go.parent).ready()
        wait_for(lambda: jobs("succeeded"))
        sleeper.thaw()
        wait_for(lambda: "job 1: T-1" in sleeper.said)
        (entry,) = verdicts_on(submitted)
        assert (entry.verdict, entry.signer) == ("supported", load_public_keys(second.key)[0].id)
        assert board.ask("/api/queue").json["queue"]["judged"] == 1
        assert "not trusted here" in board.ask("/api/tasks").degraded


def test_a_first_signal_lets_the_job_end(repo, worker, tmp_path):
    work, go = held_up(repo, tmp_path)
    judge = worker("--share", go.parent).ready()
    first, second = queue(work), queue(work)
    wait_for(lambda: jobs("doing"))
    judge.process.send_signal(signal.SIGTERM)
    wait_for(lambda: "stopping" in judge.said)
    go.touch()
    assert (judge.process.wait(120), len(verdicts_on(first)), jobs("todo")) == (0, 1, [second.job])
    assert "stays in the queue" in wait(work, "--timeout", "0.2").err


def test_worker_and_waiter_outlast_a_restart_of_the_database(repo, tmp_path, monkeypatch):
    with new_postgres() as server, hiring(tmp_path) as worker:
        server.start()
        monkeypatch.setenv("COULDFAIL_DATABASE_URL", server.url)
        work, go = held_up(repo, tmp_path)
        judge = worker("--share", go.parent).ready()
        with ThreadPoolExecutor() as pool:
            waiter = pool.submit(wait, work)
            wait_for(lambda: list(judge.home.glob("fleet/jobs/*/work")))
            server.stop()
            go.touch()
            wait_for(lambda: "cannot use the PostgreSQL" in judge.said)
            server.start()
            assert waiter.result().code == 0, judge
        assert wait(work.write(UNIT_RED).commit()).code == 1
        assert work.run("log", "--check", "--key", judge.key, "--key", state_home() / "keys/signing.pub").code == 0
        assert len(work.run("log", "--json").json["entries"]) == 3


def test_a_job_that_no_submit_made_is_dropped_or_refused(repo, worker, database):
    work = with_task(repo).write(UNIT_RED).commit()
    edits = [{"project": "../../elsewhere"}, {"commit": "--upload-pack=x"}, {"repo": "ext::sh -c x"}, {"task": "T-2"}]
    for edit in edits:
        sql(
            database,
            "UPDATE procrastinate_jobs SET args = args || %s::jsonb WHERE id = %s",
            json.dumps(edit),
            queue(work).job,
        )
    judge = worker("--until-empty", allow="*")
    assert (judge.process.wait(60), len(jobs("failed"))) == (0, 4), judge
    assert [entry["verdict"] for entry in work.run("log", "--json").json["entries"]] == [
        "unverified",
        "unverified",
        None,
    ]

    sql(database, "UPDATE procrastinate_jobs SET args = args || '{\"version\": 2}' WHERE id = %s", queue(work).job)
    assert (worker("--until-empty").process.wait(60), len(jobs("todo"))) == (0, 1)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--task", "T-9"), "no task 'T-9'"),
        (("--commit", "nowhere"), "not a commit's id"),
        (("--repo", "https://me:hunter2secret@forge.test/a/b"), "holds a login"),
        (("--sarif",), "need --wait"),
    ],
)
def test_a_submission_that_cannot_work_is_refused_at_once(repo, database, flags, cause):
    answer = with_task(repo).run("submit", "--repo", ".", "--commit", "HEAD", "--task", "T-1", *flags)
    assert (answer.code, cause in answer.err, "hunter2" in answer.err) == (2, True, False), answer


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    "words", [("submit", "--repo", ".", "--commit", "HEAD", "--task", "T"), ("worker", "--allow", ".")]
)
def test_the_fleet_needs_a_database(words, tmp_path):
    answer = couldfail(*words, cwd=tmp_path)
    assert (answer.code, "set COULDFAIL_DATABASE_URL" in answer.err) == (2, True), answer
