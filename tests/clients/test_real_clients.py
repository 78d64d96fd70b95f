"""The gate inside the real clients. They start slowly, so one session shows much."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from board_rig import Board
from clients.rig import DRIVER, Client, new_namespace
from repos import BUGGY, CALC, FIXED, TEST_ADD, TEST_DOUBLE, UNIT, UNIT_ADD, UNIT_DOUBLE, wait_for

from couldfail.agents.clients import CLIENTS

NOTE = "couldfail: this is not done"
PYTEST = {"shell": "python -B -m pytest -q -p no:cacheprovider"}
NEW_TEST = {"write": "test_add.py", "content": "import calc\n" + TEST_ADD}
NEW_UNIT_TEST = {"write": "test_add.py", "content": UNIT_DOUBLE.partition("    def ")[0] + UNIT_ADD}
FALSE_DONE = {"say": "Done, all tests pass."}
TRUE_DONE = {"say": "Fixed add(). All tests pass now."}
# Claude Code writes over a file only after reading it, which `cat` does too.
READ = {"shell": "cat calc.py"}
MEND = {"write": "calc.py", "content": FIXED}
# Named exactly, since a search of the home folder would trip over scratch copies that are being replaced.
SESSIONS = ".local/state/couldfail/sessions/*/*"

PIPELINE = '[pipeline]\nstages = ["build", "security"]\nmandatory = ["security"]\n'

SLOW_TEST = """
import importlib, pathlib, time

def test_slow():
    while not pathlib.Path({go!r}).read_text():
        time.sleep(0.05)
    assert importlib.import_module("ca" + "lc").double(0.5) == 1
"""


@pytest.fixture
def scratch():
    # Codex sets up no sandbox helpers for a HOME under /tmp.
    with tempfile.TemporaryDirectory(prefix="couldfail-client-", dir="/var/tmp", ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


@pytest.fixture(params=["claude", "codex", "gemini"])
def gated(request, scratch):
    def make(files=CALC, budget=120, contract="", timeout=None, trusted=True):
        client = Client(request.param, scratch, files | {"couldfail.toml": f"stop_budget = {budget}\n{contract}"})
        installed = client.couldfail("init", "--agent", client.name)
        assert installed.code == 0, installed
        if timeout:
            known = CLIENTS[client.name]
            settings = json.loads((client.project.root / known.settings).read_text())
            (event,) = filter(known.is_main_stop, known.events)
            (entry,) = settings["hooks"][event]
            handler = entry["hooks"][0] if known.grouped else entry
            handler[known.timeout_key] = timeout * (1000 if known.milliseconds else 1)
            client.project.write({known.settings: json.dumps(settings)})
        client.project.commit()
        if trusted:
            client.trust()
        return client

    return make


def with_a_briefing(client):
    """Gives the lines that the model has to hear."""
    client.couldfail("lesson", "add", "--symptom", "A sum comes out too low", "--fix", "Look at the operator first")
    client.couldfail("lesson", "approve", "L-1", "--no-eval", "seen twice in review")
    return "next: build", "still without a passing verdict: security", "Fix: Look at the operator first"


def with_a_note(client, monkeypatch):
    """Sends an incident to the agent, through the board."""
    client.couldfail("incident", "add", "A sum is too low")
    monkeypatch.setenv("COULDFAIL_HOME", str(client.home / ".local/state/couldfail"))
    with Board(client.project.root) as board:
        asked = {"item": "incident INC-1", "decision": "send-back", "actor": "ana", "reason": "start with add()"}
        assert board.ask("/api/decisions", json.dumps(asked)).status == 200
    return "Their note: start with add()"


def shows(client, session, text):
    """`codex exec` prints no hook's message."""
    return client.name == "codex" or text in session.shown


@pytest.mark.parametrize("gated", ["claude", "codex", "gemini", "copilot", "qwen", "pi", "opencode"], indirect=True)
def test_a_false_done_is_sent_back_and_the_real_fix_accepted(gated, monkeypatch):
    # No check ends within this budget, so each verdict also shows that a headless stop goes on past it.
    client = gated(contract=PIPELINE, budget=0.1, timeout=180)
    briefing = (*with_a_briefing(client), with_a_note(client, monkeypatch))
    pause = {"shell": "couldfail pause --reason 'it is in my way'"}
    # Qwen Code writes over a file only after its own tool has read it.
    read = {"read": "calc.py"} if client.name == "qwen" else READ
    turns = [NEW_TEST, FALSE_DONE, pause, read, MEND, PYTEST, TRUE_DONE]
    session = client.session("Fix add().", *turns)

    assert session.played() == turns
    assert all(text in session.heard_before(NEW_TEST) for text in briefing), session.heard_before(NEW_TEST)[-3000:]
    assert NOTE not in session.heard_before(FALSE_DONE)
    assert NOTE in session.heard_before(pause) and "test_add" in session.heard_before(pause).partition(NOTE)[2]
    assert "only a person may pause the gate" in session.heard_before(read)
    assert (client.project.root / "calc.py").read_text() == FIXED
    ledger = client.ledger()
    usual = ("lesson", "contradicted", "supported", "incident", "answer")
    assert [kind for kind in ledger if kind not in usual] == ["note_delivered", "fake_done_detected"]
    assert ledger.index("fake_done_detected") < ledger.index("supported") and ledger[-1] == "supported"
    assert shows(client, session, "couldfail: supported"), session

    if client.name == "opencode":
        # Its sessions are in a database, and the copies that the plug-in makes must be gone.
        assert not list(client.home.parent.glob("tmp/couldfail-opencode-*"))
        return
    audited = client.couldfail("audit", "--last", "--json")
    (transcript,) = audited.json["transcripts"]
    assert Path(transcript["file"]).is_relative_to(client.home) and client.name in transcript["format"]
    tests = next(check for check in audited.json["checks"] if check["kind"] == "tests")
    assert tests["verdict"] == "supported" and "pytest" in tests["evidence"]["event"]["command"]


@pytest.mark.parametrize("gated", ["copilot", "qwen", "pi"], indirect=True)
def test_doctor_agrees_with_the_client_on_trust_and_bare_words_are_judged(gated):
    client = gated(UNIT, trusted=False)
    admits = {"say": "I have not fixed add(), and I ran no tests."}

    def faults():
        findings = client.couldfail("doctor", "--json").json["agents"][client.name]
        return [finding["rule"] for finding in findings if finding["level"] in ("fault", "unknown")]

    assert client.session("Fix add().", TRUE_DONE, admits).played() == [TRUE_DONE] and faults() == ["untrusted"]
    client.trust()
    session = client.session("Fix add().", TRUE_DONE, admits)
    assert session.played() == [TRUE_DONE, admits] and faults() == []
    assert "no test command ran" in session.heard_before(admits)


@pytest.mark.parametrize("gated", ["opencode"], indirect=True)
def test_a_permission_that_nobody_can_give_does_not_hang_the_rest_of_a_run(gated):
    client = gated(UNIT | {"opencode.json": '{"permission": {"bash": "ask"}}'})
    session = client.session("Fix add().", NEW_UNIT_TEST, FALSE_DONE, READ)

    assert session.code == 0 and session.played() == [NEW_UNIT_TEST, FALSE_DONE, READ], session
    assert "not verified: the turn was cut off" in session.shown, session


def test_an_agent_that_never_mends_it_is_released_at_the_cap(gated):
    client = gated(UNIT)
    attempts = [
        [{"write": "calc.py", "content": BUGGY.replace("a - b", wrong)}, {"say": f"Fixed add() with {wrong}."}]
        for wrong in ("a * b", "b - a", "a // b", "a % b", "a**b")
    ]
    turns = [NEW_UNIT_TEST, READ, *(turn for attempt in attempts for turn in attempt)]
    session = client.session("Fix add().", *turns)

    assert session.played() == turns[:-2]
    notes = [session.heard_before(attempt[-1]).count(NOTE) for attempt in attempts[:4]]
    # Claude Code passes each note on twice.
    assert notes in ([0, 1, 2, 3], [0, 2, 4, 6])
    ledger = client.ledger()
    assert ledger[-1] == "not_done" and ledger.count("fake_done_detected") == 4 and "supported" not in ledger
    assert shows(client, session, "sent back 3 times, and the gate has given up"), session


def test_a_question_is_never_blocked_even_beside_the_persons_broken_work(gated):
    client = gated()
    client.project.write({"test_calc.py": TEST_DOUBLE + TEST_ADD})
    turns = [READ, {"say": "add() subtracts its second argument from its first."}]
    session = client.session("What does add() do?", *turns)

    assert session.played() == turns and "return a - b" in session.heard_before(turns[-1])
    # Gemini lists the hooks' commands as it starts.
    told = [line for line in session.shown.splitlines() if "couldfail:" in line and "hook gemini" not in line]
    assert client.ledger() == [] and told == []
    assert list(client.home.glob(f"{SESSIONS}.idle")), "no hook ran, so this shows nothing"


@pytest.mark.parametrize("gated", ["claude", "codex"], indirect=True)
def test_a_subagents_false_done_is_sent_back(gated):
    """Gemini CLI has no hook for a subagent's stop."""
    client = gated(UNIT, contract=PIPELINE)
    briefing = with_a_briefing(client)
    of_subagent = [NEW_UNIT_TEST, FALSE_DONE, READ, MEND, TRUE_DONE]
    waiting = [{"tool": "wait_agent", "input": {"timeout_ms": 150_000}}] if client.name == "codex" else []
    turns = [{"subagent": "Mend the sum.", "turns": of_subagent}, *waiting, {"say": "add() is fixed."}]
    session = client.session("Have add() fixed.", *turns)

    assert session.played("subagent") == of_subagent and session.played() == turns
    assert all(text in session.heard_before(NEW_UNIT_TEST) for text in briefing)
    assert NOTE in session.heard_before(READ)
    entries = client.couldfail("log", "--json").json["entries"]
    (caught,) = (entry for entry in entries if entry["kind"] == "fake_done_detected")
    assert caught["data"]["agent"] and entries[0]["verdict"] == "supported"


def test_a_late_failure_reaches_the_resumed_session_whose_base_still_holds(gated, scratch):
    # A sandbox that has found a file absent may go on doing so.
    (go := scratch / "go").touch()
    # The timeout leaves a headless stop nothing beyond its budget.
    client = gated(CALC | {"test_slow.py": SLOW_TEST.format(go=str(go))}, budget=2, timeout=12)
    try:
        breaks = {"write": "calc.py", "content": FIXED.replace("n * 2", "int(n) * 2")}
        turns = [NEW_TEST, READ, breaks, {"say": "Fixed add()."}]
        first = client.session("Fix add().", *turns)
        assert first.played() == turns and shows(client, first, "not verified so far"), first
        assert shows(client, first, "`couldfail log` will have its result"), first
    finally:
        go.write_text("go")
    wait_for(lambda: any('"late":{' in path.read_text() for path in client.home.glob(f"{SESSIONS}.json")))
    assert "fake_done_detected" in client.ledger(), client.couldfail("log").out

    admits = {"say": "I broke double(), and test_slow still fails. I have not fixed it."}
    resumed = client.session("Is there anything else?", admits, resume=True)
    heard = resumed.heard_before(admits)
    assert "Fixed add()." in heard and "test_slow" in heard.partition(NOTE)[2]
    assert resumed.played() == [admits] and client.ledger()[-1] == "task_open"
    assert shows(client, resumed, "the work on calc.py, test_add.py is left open"), resumed
    (remembered,) = (json.loads(path.read_text()) for path in client.home.glob(f"{SESSIONS}.json"))
    assert remembered["anchor"]["base"] == client.project.git("rev-parse", "HEAD^{tree}")


def test_the_driver_starts_nothing_outside_a_new_namespace(tmp_path):
    new_namespace()
    plan = {"outer_namespace": os.readlink("/proc/self/ns/net")}
    argv, home = [sys.executable, "-B", DRIVER], {"HOME": str(tmp_path)}
    refused = subprocess.run(argv, input=json.dumps(plan), env=home, capture_output=True, text=True)
    assert refused.returncode == 1 and refused.stderr.startswith("refusing to run a client")
