"""A suite that outlasts the stop. Its slow test waits for a file, so nothing here depends on the clock."""

import json
import math
import time

import pytest
from gate_rig import Agent, at_work, recorded, verdicts
from msgspec.structs import replace
from repos import CALC, CALC_FIX, FIXED, UNIT, UNIT_FIX, wait_for

from couldfail.checks.suite.check import SuiteCheck
from couldfail.core.report import unavailable
from couldfail.gate import session_checks
from couldfail.gate.context import GateContext
from couldfail.gate.events import HookEvent, Moment
from couldfail.gate.hooks import handle
from couldfail.gate.idle import mark, stem_of
from couldfail.gate.messages import summary as summary_of
from couldfail.gate.session import PendingChecks, load, save
from couldfail.workspace.git import Repository

pytestmark = pytest.mark.usefixtures("no_collector")

SLOW = """
import os, time, importlib

def test_slow():
    while not os.path.exists({go!r}):
        time.sleep(0.05)
    assert importlib.import_module("ca" + "lc").double(0.5) == 1
"""
BREAKS_THE_SLOW_TEST = CALC_FIX | {"calc.py": FIXED.replace("n * 2", "int(n) * 2")}


@pytest.fixture
def slow(repo, tmp_path):
    contract = f'stop_budget = 6\non_supported = "cat > {tmp_path}/woken"\non_gave_up = "cat > {tmp_path}/left"\n'
    project = repo(CALC | {"test_slow.py": SLOW.format(go=str(tmp_path / "go")), "couldfail.toml": contract})
    project.release = (tmp_path / "go").touch
    yield project
    project.release()


def cut_short(project, files):
    agent = at_work(project).writes(files)
    reply = agent.stop("Fixed add().")
    assert not reply.note and "so far" in reply.told and not reply.certified
    return agent


def test_a_late_failure_reaches_both_at_the_next_prompt(slow, tmp_path):
    agent = cut_short(slow, BREAKS_THE_SLOW_TEST)
    assert "still running" in agent.stop("Done.").told
    slow.release()
    wait_for(lambda: "fake_done_detected" in recorded(slow))
    assert "test_slow" in slow.run("incident", "list").out
    reply = agent.prompt("Anything else?")
    assert "test_slow" in reply.context and "not done" in reply.told
    assert agent.prompt("And?").silent
    (tmp_path / "go").unlink()
    assert "test_slow" in agent.stop("No, it is done.").note


def test_a_late_failure_blocks_the_next_stop_even_an_idle_one(slow):
    agent = cut_short(slow, BREAKS_THE_SLOW_TEST)
    agent.prompt("What time is it?")
    slow.run("verify", "--budget", "0")
    slow.release()
    wait_for(lambda: "fake_done_detected" in recorded(slow))
    assert "test_slow" in agent.stop("Noon.").note


def test_a_late_failure_wakes_the_supervisor_of_an_agent_that_has_left(slow, tmp_path):
    beside = at_work(slow, "beside")
    cut_short(slow, BREAKS_THE_SLOW_TEST).send("SessionEnd")
    assert beside.prompt("Go on.").silent
    slow.release()
    wait_for(lambda: (tmp_path / "left").exists() and (tmp_path / "left").read_text())
    assert json.loads((tmp_path / "left").read_text())["outcome"] == "not-done" and "not_done" in recorded(slow)
    told = wait_for(lambda: beside.prompt("Go on.").told)
    assert "a session that has ended" in told and "test_slow" in told
    assert beside.prompt("Go on.").silent


def test_a_slow_command_is_left_to_run(repo, tmp_path):
    context = GateContext(Repository(repo(CALC).root), None)
    summary = summary_of(unavailable("no reason"))
    assert context.notify("on_gave_up", "echo no >&2; exit 3", summary) == ["on_gave_up exited 3: no"]
    command = f"until test -e {tmp_path}/go; do sleep 0.05; done; cat > {tmp_path}/woken"
    assert "still running" in context.notify("on_gave_up", command, summary, 0)[0]
    (tmp_path / "go").touch()
    wait_for(lambda: (tmp_path / "woken").exists() and "no reason" in (tmp_path / "woken").read_text())


def test_the_certificate_waits_for_the_whole(slow, tmp_path):
    agent = cut_short(slow, CALC_FIX)
    assert not (tmp_path / "woken").exists() and "supported" not in [entry["verdict"] for entry in verdicts(slow)]
    agent.send("SessionEnd")
    cleared = Agent(slow, "s2", "clear")
    slow.release()
    wait_for(lambda: (tmp_path / "woken").exists() and (tmp_path / "woken").read_text())
    assert json.loads((tmp_path / "woken").read_text())["counts"]["passed"] == 3
    reply = cleared.prompt("Well?")
    assert cleared.started.silent and reply.certified and reply.told.count("couldfail:") == 1


def stop_in_this_process(agent, **fields):
    event = HookEvent("claude", Moment.STOP, agent.session, str(agent.project.root), message="Fixed add().", **fields)
    return handle(event._replace(transcript=str(agent.transcript)), time.monotonic())


def test_a_headless_stop_waits_for_the_checks_of_an_earlier_one(repo):
    agent = cut_short(repo(UNIT | {"couldfail.toml": "stop_budget = 0.1\n"}), UNIT_FIX)
    assert stop_in_this_process(agent, headless=True, timeout=180).person.startswith("couldfail: supported")


def test_a_stop_hands_its_checks_a_grace_that_the_alarm_allows_for(repo, monkeypatch):
    def late_answer(request, *_, deadline, **__):
        with deadline.with_grace():
            time.sleep(0.3)
        return unavailable(f"after a grace of at most {math.ceil(request.grace / 10)}0 s")

    monkeypatch.setattr(session_checks, "verify_claims", late_answer)
    agent = at_work(repo(UNIT | {"couldfail.toml": "stop_budget = 0.1\n"})).writes(UNIT_FIX)
    assert "after a grace of at most 30 s" in stop_in_this_process(agent, timeout=90).person


@pytest.mark.parametrize("is_old", [False, True])
def test_a_failure_that_is_seen_as_the_budget_ends_is_still_traced_to_its_cause(repo, monkeypatch, is_old):
    def as_the_budget_ends(check, *arguments):
        check.context.deadline._end = time.monotonic()
        return failure_in(check, *arguments)

    failure_in, broken = SuiteCheck._failure_in, FIXED.replace("n * 2", "n * 3")
    monkeypatch.setattr(SuiteCheck, "_failure_in", as_the_budget_ends)
    monkeypatch.setattr(session_checks.SessionDriver, "start_background", lambda *_: None)
    agent = at_work(repo(UNIT | {"calc.py": broken.replace("a + b", "a - b") if is_old else UNIT["calc.py"]}))
    answer = stop_in_this_process(agent.writes({"calc.py": broken}), timeout=90)
    assert ("test_double" in answer.block, "so far" in answer.person) == (not is_old, is_old), answer


def test_an_old_failure_among_the_affected_tests_does_not_block(slow):
    slow.write({"test_old.py": "import calc\n\n\ndef test_old():\n    assert calc.add(0, 0) == 1\n"}).commit()
    reply = at_work(slow).writes(CALC_FIX).stop("Fixed add(). test_old was already failing and is unrelated.")
    assert not reply.note and "so far" in reply.told


def test_a_crash_in_the_background_is_told_as_one(repo, monkeypatch, tmp_path):
    def crash(*_, **__):
        raise KeyError("lost")

    project = repo(CALC)
    agent, stem = at_work(project), stem_of(str(project.root), "s1")
    session = load(stem).value
    job = PendingChecks(
        base=session.anchor.base, origin=None, tree=session.anchor.seen, intent=None, report="", events=0, task=None
    )
    save(stem, replace(session, pending=job))
    mark(stem, None, working=False)
    monkeypatch.setattr(session_checks, "verify_claims", crash)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    session_checks.finish(stem)
    told = agent.prompt("Well?").told
    assert "not verified" in told and "couldfail crashed: KeyError: 'lost'" in told
