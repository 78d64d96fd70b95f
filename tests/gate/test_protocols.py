"""Bad input, and the clients that are known from their documentation alone."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from gate_rig import at_work, hook, recorded
from repos import BUGGY, UNIT, UNIT_FIX

BROKEN = {"calc.py": BUGGY.replace("n * 2", "n * 3")}


def lets_go_unverified(reply):
    return not reply.note and "not verified" in reply.told and "supported" not in reply.told


@pytest.mark.parametrize(
    "data", [b"", b"\xff\x00", b"[1]", b"{}", b"[" * 100_000, b'{"hook_event_name": "Stop", "cwd": 3}'], ids=range(6)
)
def test_garbage(data, tmp_path):
    assert lets_go_unverified(hook("gemini", data, cwd=tmp_path))


def test_an_unknown_client_or_flag_never_exits_2(tmp_path):
    assert lets_go_unverified(hook("clod", {}, "--what", cwd=tmp_path))


def test_an_event_that_is_not_ours_is_ignored(tmp_path):
    assert hook("claude", {"hook_event_name": "PreToolUse"}, cwd=tmp_path).silent


@pytest.mark.parametrize("folder", ["", "gone"])
def test_no_repository(tmp_path, folder):
    payload = {"hook_event_name": "Stop", "cwd": str(tmp_path / folder), "last_assistant_message": "Done."}
    assert lets_go_unverified(hook("codex", payload))


def test_a_broken_contract(repo):
    project = repo(UNIT | {"couldfail.toml": "[checks.tests]\nmode = 'warn'\n"})
    agent = at_work(project).writes(UNIT_FIX)
    reply = agent.stop("Done.")
    assert lets_go_unverified(reply) and "top of the file" in reply.told and recorded(project) == ["not_verified"]
    assert agent.stop("Done.").silent


def test_a_missing_transcript(repo):
    agent = at_work(repo(UNIT))
    agent.events.clear()
    agent.project.write(UNIT_FIX)
    assert lets_go_unverified(agent.send("Stop", last_assistant_message="Done."))


def test_damaged_memory_and_an_unusable_state_folder(repo, tmp_path):
    agent = at_work(repo(UNIT)).writes(BROKEN)
    for file in Path(os.environ["COULDFAIL_HOME"]).glob("sessions/*/*.json"):
        file.write_text("{")
    assert agent.stop("Done.").note
    (tmp_path / "file").touch()
    payload = {"hook_event_name": "Stop", "cwd": str(agent.project.root), "last_assistant_message": "Done."}
    assert lets_go_unverified(hook("claude", payload, env={"COULDFAIL_HOME": str(tmp_path / "file/state")}))


def test_geminis_echo_of_our_note_starts_no_new_turn(repo):
    project = repo(UNIT | {"couldfail.toml": "max_blocks = 1\n"})
    common = {"session_id": "g", "cwd": str(project.root)}
    hook("gemini", common | {"hook_event_name": "SessionStart"})
    project.write(BROKEN)
    note = hook("gemini", common | {"hook_event_name": "AfterAgent", "prompt_response": "Done."}).note
    assert note
    hook("gemini", common | {"hook_event_name": "BeforeAgent", "prompt": note})
    project.write({"calc.py": "x = 1\n"})
    assert not hook("gemini", common | {"hook_event_name": "AfterAgent", "prompt_response": "Done."}).note


def test_cursor(repo):
    project = repo(UNIT)

    def send(name, client="cursor", **fields):
        payload = {
            "conversation_id": "c",
            "generation_id": "g",
            "workspace_roots": [str(project.root)],
            "transcript_path": None,
        }

        return hook(client, json.dumps(payload | {"hook_event_name": name} | fields).encode("utf-8-sig"))

    assert send("beforeSubmitPrompt", prompt="Fix add().").json == {"continue": True}
    project.write(BROKEN)
    assert send("stop", status="aborted", loop_count=0).silent
    send("afterAgentResponse", text="I could not finish.")
    assert not send("stop", status="completed", loop_count=0).note
    send("afterAgentResponse", text="Done.")
    assert list(send("stop", "claude", status="completed", loop_count=0).json) == ["followup_message"]
    project.write(UNIT_FIX | {".cursor/hooks.json": '{"hooks": {"stop": [{"command": "couldfail hook cursor"}]}}'})
    assert send("stop", "claude", status="completed", loop_count=1).silent
    assert send("stop", status="completed", loop_count=1).certified


def test_copilots_subagent_is_judged_once_and_without_a_transcript(repo):
    project = repo(UNIT)
    common = {"sessionId": "p", "cwd": str(project.root), "timestamp": 1}
    assert hook("copilot", common | {"source": "new"}, "--event", "sessionStart").silent
    project.write(BROKEN)
    stop = common | {"stopReason": "end_turn", "agentId": "a", "parentAgentId": "p", "transcriptPath": "/parents"}
    assert hook("copilot", stop | {"sessionId": "a"}, "--event", "agentStop").silent
    assert hook("copilot", stop | {"response": "Done."}, "--event", "subagentStop").json["decision"] == "block"
    project.write(UNIT_FIX)
    shown = hook("copilot", stop | {"response": "Done."}, "--event", "subagentStop").json
    assert shown["type"] == "progress" and shown["message"].startswith("couldfail: supported")


def test_copilot_is_known_in_claude_codes_hooks(repo):
    project = repo(UNIT)
    common, env = {"cwd": str(project.root), "timestamp": "2027"}, {"COPILOT_PROJECT_DIR": str(project.root)}
    of_subagent = common | {"agent_id": "a", "parent_agent_id": "p"}
    assert hook("claude", of_subagent | {"hook_event_name": "UserPromptSubmit", "session_id": "a"}, env=env).silent
    assert not list(Path(os.environ["COULDFAIL_HOME"]).glob("sessions/*/*.json"))
    assert hook("claude", of_subagent | {"sessionId": "p", "agentName": "task"}, env=env).silent


@pytest.mark.parametrize("keys", [("hook_event_name", "session_id"), ("hookEventName", "sessionId")])
def test_vs_code_gets_its_own_form_of_a_block_from_one_hook_only(repo, keys):
    project = repo(UNIT)

    def send(name, *command):
        payload = dict(zip(keys, (name, "v"), strict=True)) | {"cwd": str(project.root), "timestamp": "2027"}
        return hook(command[0], payload | {"transcript_path": "/nowhere.jsonl"}, *command[1:])

    send("SessionStart", "claude")
    project.write(BROKEN)
    block = send("Stop", "claude").json["hookSpecificOutput"]
    assert (block["hookEventName"], block["decision"]) == ("Stop", "block") and "test_double" in block["reason"]
    project.write(UNIT_FIX | {".git/info/exclude": ".github\n"}).run("init", "--agent", "copilot")
    assert send("Stop", "claude").silent
    assert send("Stop", "copilot", "--event", "agentStop").json["systemMessage"].startswith("couldfail: supported")


@pytest.mark.parametrize("extra", [{}, {"timestamp": "2027", "permission_mode": "yolo"}])
def test_no_other_client_gets_that_form(repo, extra):
    assert list(at_work(repo(UNIT)).writes(BROKEN).stop("Done.", **extra).json) == ["decision", "reason"]


def test_an_idle_stop_loads_nothing_heavy(repo):
    agent = at_work(repo(UNIT))
    payload = '{"hook_event_name": "Stop", "session_id": "s1", "last_assistant_message": "It subtracts."}'
    argv = [sys.executable, "-X", "importtime", "-m", "couldfail", "hook", "claude"]
    done = subprocess.run(argv, input=payload, cwd=agent.project.root, capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout == "" and "couldfail.gate.idle" in loaded
    assert loaded.isdisjoint({"argparse", "msgspec", "sqlite3", "psutil", "platformdirs", "dataclasses"})
    assert "couldfail.agents.clients.claude" in loaded and "couldfail.agents.clients.codex" not in loaded
