"""Work ahead of a stop, through the real hook and the process that it starts."""

import json
import socket
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from gate_rig import Agent, at_work
from repos import BUGGY, UNIT, UNIT_DOUBLE, UNIT_FIX, wait_for

from couldfail.gate.ahead.schedule import IDLE_SECONDS, State, Step, next_step
from couldfail.gate.ahead.start import file_of
from couldfail.workspace.git import Repository

SLOW_AND_OLD = """
import time, unittest


class Other(unittest.TestCase):
    def test_slow(self):
        time.sleep(1.6)

    def test_old(self):
        self.fail()
"""


def working_for(project):
    mine = (p for p in psutil.process_iter(["cmdline"]) if str(project.root) in (p.info["cmdline"] or ()))
    return [each for each in mine if "couldfail.gate.ahead" in " ".join(each.info["cmdline"])]


def runners_for(project):
    (watcher,) = (each for each in working_for(project) if "couldfail.gate.ahead.watcher" in each.cmdline())
    supervisors = (
        each for each in watcher.children() if each.children() and "couldfail.gate.ahead.runs" not in each.cmdline()
    )
    return {each for supervisor in supervisors for each in supervisor.children(recursive=True)}


def logged(project, module):
    log = file_of(Repository(project.root), f"{module}.log")
    return log.read_text() if log.exists() else ""


def last_runs(project):
    entry = next(each for each in project.run("log", "--json").json["entries"] if each["kind"] == "verdict")
    statement = json.loads(b64decode(json.loads(Path(entry["receipt"]).read_text())["payload"]))
    return statement["predicate"]["report"]["checks"][0]["evidence"]["runs"]


@pytest.fixture
def ahead(repo, monkeypatch):
    monkeypatch.delenv("COULDFAIL_WRITABLE")
    projects = []
    yield lambda files: projects.append(repo(files)) or projects[-1]
    for process in (each for project in projects for each in working_for(project)):
        process.terminate()


def test_stops_use_what_was_done_ahead_and_all_of_it_ends_with_the_session(ahead):
    project = ahead(UNIT | {"test_other.py": SLOW_AND_OLD})
    agent = at_work(project)
    wait_for(lambda: "tests is warm" in logged(project, "watcher") and len(working_for(project)) == 1)
    runners = runners_for(project)
    note = agent.writes({"calc.py": BUGGY.replace("n * 2", "n * 3")}).stop("Done.").note
    assert "test_double" in note and "test_old" not in note
    assert [(run["step"], run["warm"]) for run in last_runs(project)] == [
        ("the affected tests", True),
        ("on the base", True),
        ("confirming on the work", True),
    ]
    assert runners and runners_for(project) == runners, logged(project, "watcher")
    runs = Repository(project.root).state / "runs"
    agent.writes(UNIT_FIX)
    wait_for(lambda: len(list(runs.glob("*.lock"))) == 2 and len(working_for(project)) == 1)
    assert agent.stop("Fixed add(). test_old was failing before.").certified
    steps = {run["step"]: run for run in last_runs(project)}
    assert steps["on the work"]["cached"] and "on the base" not in steps, (steps, logged(project, "runs"))
    agent.send("SessionEnd")
    wait_for(lambda: not working_for(project) and not any(runner.is_running() for runner in runners))


def test_no_runner_outlasts_an_install(ahead, tmp_path, monkeypatch):
    (site := tmp_path / "site-packages").mkdir()
    (site / "factor.py").write_text("TWO = 2\n")
    monkeypatch.setenv("PYTHONPATH", str(site))
    code = "from factor import TWO\n" + BUGGY.replace("n * 2", "n * TWO")
    project = ahead(UNIT | {"calc.py": code, "test_other.py": SLOW_AND_OLD})
    agent = at_work(project)
    wait_for(lambda: "tests is warm" in logged(project, "watcher") and len(working_for(project)) == 1)
    runners = runners_for(project)
    (site / "new_package.py").touch()
    assert "test_double" in agent.writes({"calc.py": code.replace("n * TWO", "n * 3")}).stop("Done.").note
    assert runners and not any(runner.is_running() for runner in runners)


def test_a_run_is_made_anew_if_the_kept_runners_end_during_it(ahead):
    project = ahead(UNIT | {"test_other.py": SLOW_AND_OLD})
    agent = at_work(project)
    wait_for(lambda: "tests is warm" in logged(project, "watcher") and len(working_for(project)) == 1)
    runners, (watcher,) = runners_for(project), working_for(project)
    agent.writes({"calc.py": BUGGY.replace("n * 2", "__import__('time').sleep(2)")})
    with ThreadPoolExecutor() as pool:
        stop = pool.submit(agent.stop, "Done.")
        wait_for(lambda: runners_for(project) - runners)
        watcher.terminate()
        assert "test_double" in stop.result().note


def test_one_key_turns_it_off(ahead):
    project = ahead(UNIT | {"couldfail.toml": "work_ahead = false"})
    Agent(project)
    assert not file_of(Repository(project.root), "watcher.log").exists()


def test_a_server_that_the_agents_own_runs_use_is_never_reached_unasked(ahead):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        call = f"        __import__('socket').create_connection({server.getsockname()}).close()\n"
        project = ahead(UNIT | {"test_calc.py": UNIT_DOUBLE + call})
        agent = at_work(project)
        wait_for(lambda: f"is not run ahead: it needs port {server.getsockname()[1]}" in logged(project, "runs"))
        with pytest.raises(BlockingIOError):
            server.accept()
        fix = UNIT_FIX | {"test_calc.py": UNIT_FIX["test_calc.py"].replace(UNIT_DOUBLE, UNIT_DOUBLE + call)}
        assert agent.writes(fix).stop("Fixed add().").certified
        server.accept()[0].close()


DONE = {"is_base_mapped": True, "is_warm": True, "is_work_run": True, "is_running": False, "is_judging": False}


@pytest.mark.parametrize(
    ("facts", "step"),
    [
        ({}, Step.WAIT),
        ({"idle_seconds": IDLE_SECONDS + 1}, Step.END),
        ({"idle_seconds": IDLE_SECONDS + 1, "is_running": True}, Step.WAIT),
        ({"is_base_mapped": False, "is_warm": False, "quiet_seconds": 0}, Step.MAP_THE_BASE),
        ({"is_warm": False, "is_work_run": False, "is_running": True}, Step.WARM_UP),
        ({"is_warm": False, "quiet_seconds": 0}, Step.WAIT),
        ({"is_work_run": False}, Step.RUN_THE_WORK),
        ({"is_work_run": False, "is_running": True}, Step.WAIT),
        ({"is_work_run": False, "is_judging": True}, Step.WAIT),
    ],
)
def test_the_next_step(facts, step):
    assert next_step(State(**DONE | {"idle_seconds": 9, "quiet_seconds": 9} | facts)) is step
