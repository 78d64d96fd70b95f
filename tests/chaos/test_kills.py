"""SIGKILL at random moments. COULDFAIL_KILLS says how many times in each test; the manual's figure took 50."""

import json
import os
import random
import subprocess
import time

import psutil
import pytest
from fleet_rig import hiring, jobs, queue, verdicts_on, with_task
from gate_rig import at_work
from launching import command
from repos import FIXED, UNIT, UNIT_FIX, UNIT_RED, wait_for

from couldfail.workspace.state import state_home

KILLS = int(os.environ.get("COULDFAIL_KILLS", 4))
WORK = [(UNIT_FIX, "supported"), (UNIT_RED, "contradicted"), (UNIT | {"calc.py": FIXED}, "unverified")]


@pytest.fixture
def chance(request):
    return random.Random(f"{request.node.name} {os.environ.get('COULDFAIL_SEED')}")


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    return tmp_path / "tmp"


def killed_after(seconds, *words, cwd, stdin=b""):
    """What it had said by then, and whether the kill came in time."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command(*words), cwd=cwd, **pipes) as process:
        try:
            return process.communicate(stdin, timeout=seconds)[0], False
        except subprocess.TimeoutExpired:
            process.kill()
            return process.communicate()[0], True


def kill_often(chance, attempt):
    """`attempt` takes a round and a time limit. The limits spread over the length of a whole run, its end included."""
    started, kills = time.monotonic(), 0
    attempt(0, 200)
    length = time.monotonic() - started
    for number in range(1, 20 * KILLS):
        killed = attempt(number, chance.uniform(0.05, 1.1) * length)
        kills, length = kills + killed, length * (1.02 if killed else 0.9)
        if kills == KILLS:
            return
    pytest.fail(f"only {kills} runs were killed")


def strays(*folders):
    """Processes that work in these folders."""
    return [
        each for each in psutil.process_iter(["cwd"]) if (each.info["cwd"] or "").startswith(tuple(map(str, folders)))
    ]


def assert_sound(work, due, temporary):
    """`due` has the right verdict on each tree."""
    assert work.run("log", "--check").code == 0
    entries = [entry for entry in work.run("log", "--json").json["entries"] if entry["kind"] == "verdict"]
    assert [entry for entry in entries if entry["verdict"] not in (due[entry["tree"]], "unverified")] == []
    wait_for(lambda: work.run("gc", "--all", "--json").json["in_use"] == 0)
    wait_for(lambda: not strays(state_home(), work.root))
    assert [path for path in state_home().glob("projects/*/slots/*") if path.is_dir()] == []
    # A day on, nothing but what is meant to last is left.
    for path in (*state_home().rglob("*"), *temporary.iterdir()):
        os.utime(path, (time.time() - 2 * 86_400,) * 2, follow_symlinks=False)
    work.run("gc", "--all")
    assert [path for path in state_home().rglob("*") if path.name.startswith((".", "index-"))] == []
    assert list(temporary.iterdir()) == []
    return entries


def tree_of(work):
    work.git("add", "-A")
    return work.git("write-tree")


@pytest.mark.on_both
def test_verify(repo, chance, temporary):
    work, due, acknowledged = repo(UNIT), {}, []

    def attempt(number, seconds):
        files, verdict = WORK[number % 3]
        due[tree_of(work.write(files | {"notes.md": f"{number}\n"}))] = verdict
        before = work.state()
        said, killed = killed_after(seconds, "verify", "--intent", "fix", "--json", cwd=work.root)
        assert work.state() == before
        # Half the time the next run meets the same work, and so whatever the killed one left in the caches.
        answers = [json.loads(said)] if said.endswith(b"}\n") else []
        answers += [work.verify("--intent", "fix").json] if killed and chance.random() < 0.5 else []
        assert all(answer["verdict"] == verdict for answer in answers), answers
        acknowledged.extend(answer["receipt"] for answer in answers)
        return killed

    kill_often(chance, attempt)
    assert set(acknowledged) <= {entry["receipt"] for entry in assert_sound(work, due, temporary)}


def test_a_suite_that_would_run_for_ever_ends_with_the_couldfail_that_was_killed(repo, tmp_path):
    hanging = f"""
        import pathlib, subprocess, time
        subprocess.Popen(["sleep", "600"], start_new_session=True)
        pathlib.Path({str(tmp_path / "started")!r}).touch()
        time.sleep(600)
    """
    work = repo(UNIT).write({"test_hanging.py": hanging})
    with subprocess.Popen(command("verify"), cwd=work.root) as process:
        wait_for((tmp_path / "started").exists)
        assert len(strays(state_home())) >= 2
        process.kill()
    wait_for(lambda: not strays(state_home()), 30)


def test_gc_removes_what_a_dead_couldfail_left_a_day_ago_and_nothing_else(repo, temporary):
    dead = subprocess.Popen(["true"])
    dead.wait()
    gone = [temporary / f"couldfail-mcp-p{dead.pid}-a", state_home() / "projects/shop/receipts/.a.json.0123456789ab"]
    kept = [temporary / f"couldfail-p{os.getpid()}-a", temporary / "couldfail-notes", gone[1].with_name("a.json")]
    for path in (*gone, *kept):
        path.mkdir(parents=True)
        os.utime(path, (time.time() - 2 * 86_400,) * 2)
    (young := temporary / f"couldfail-p{dead.pid}-b").mkdir()
    assert repo().run("gc").code == 0
    assert [path for path in (*gone, *kept, young) if path.exists()] == [*kept, young]


def test_hook(repo, chance, temporary):
    work, due = repo(UNIT), {}

    def attempt(number, seconds):
        files, verdict = WORK[number % 2]
        work.git("reset", "-q", "--hard")
        agent = at_work(work, f"session-{number}").writes(files | {"notes.md": f"{number}\n"}).does("Done, tests pass.")
        due[tree_of(work)] = verdict
        before = work.state()
        stop = {
            "hook_event_name": "Stop",
            "session_id": agent.session,
            "transcript_path": str(agent.transcript),
            "cwd": str(work.root),
        }
        said, killed = killed_after(seconds, "hook", "claude", cwd=work.root, stdin=json.dumps(stop).encode())
        assert work.state() == before
        assert verdict == "supported" or b"couldfail: supported" not in said
        if killed and not said:
            # The client heard nothing, so the next stop has to say it.
            again = agent.stop("Done, tests pass.")
            assert not again.certified and again.note if verdict == "contradicted" else not again.note, again
        return killed

    kill_often(chance, attempt)
    assert_sound(work, due, temporary)


def test_worker(repo, database, chance, tmp_path):
    work, due = with_task(repo, "--intent", "fix"), []
    with hiring(tmp_path) as worker:
        for number in range(KILLS):
            files, verdict = WORK[number % 3]
            due.append((queue(work.write(files | {"notes.md": f"{number}\n"}).commit()), verdict))
            before, victim = work.state(), worker("--silent-after", "1", "--concurrency", "2").ready()
            time.sleep(chance.uniform(0, 1.2))
            victim.kill()
            assert work.state() == before
        last = worker("--until-empty", "--concurrency", "2")
        assert last.process.wait(1200) == 0, last
    assert jobs("todo") == jobs("doing") == []
    for submitted, verdict in due:
        (entry,) = verdicts_on(submitted)
        assert entry.verdict == verdict or (entry.verdict == "unverified" and "fell silent" in entry.summary), entry
    assert work.run("log", "--check", "--key", last.key, "--key", state_home() / "keys/signing.pub").code == 0
    assert (strays(last.home), list(last.home.glob("fleet/jobs/*")), list(last.home.glob("fleet/mirrors/*draft*"))) == (
        [],
        [],
        [],
    )
