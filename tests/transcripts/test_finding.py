import hashlib
import json
import os
from pathlib import Path

import pytest

from couldfail.transcripts.finding import newest_for, searched_folders, transcripts_in

PROJECT = Path("/nowhere/project")
VARIABLES = {
    "CLAUDE_CONFIG_DIR": "projects",
    "CODEX_HOME": "sessions",
    "GEMINI_CLI_HOME": ".gemini/tmp",
    "COPILOT_HOME": "session-state",
    "QWEN_HOME": "projects",
    "PI_CODING_AGENT_DIR": "sessions",
    "CLINE_DIR": "data/tasks",
}


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in *VARIABLES, "QWEN_RUNTIME_DIR", "XDG_CONFIG_HOME":
        monkeypatch.delenv(name, raising=False)


def claude(cwd, **more):
    return [{"type": "queue-operation"}, {"type": "user", "cwd": str(cwd), **more}]


def codex(cwd, **more):
    return [{"type": "session_meta", "payload": {"cwd": str(cwd), **more}}]


def copilot(cwd):
    return [{"type": "session.start", "data": {"context": {"cwd": str(cwd)}}}]


def cline(cwd):
    return json.dumps([{"content": [{"text": f"# Current Working Directory ({cwd}) Files"}]}]).encode()


def test_the_newest_main_session_of_the_project(read):
    assert newest_for([PROJECT]) is None
    read.write(f"{PROJECT}/sub\n".encode(), ".gemini/tmp/named/.project_root")
    hashed = {"projectHash": hashlib.sha256(bytes(PROJECT)).hexdigest(), "messages": []}
    files = [
        (".claude/projects/p/a.jsonl", claude(PROJECT), True),
        (".claude/projects/p/agent-a.jsonl", claude(PROJECT, isSidechain=True), False),
        (".claude/projects/p/b.jsonl", claude(f"{PROJECT}-2"), False),
        (".claude/projects/p/empty.jsonl", b"", False),
        (".codex/sessions/2026/01/01/rollout-a.jsonl", codex(PROJECT / "sub"), True),
        (".codex/sessions/2026/01/01/rollout-b.jsonl", codex(PROJECT, source={"subagent": {}}), False),
        (".codex/sessions/2026/01/01/rollout-c.jsonl", codex(PROJECT.parent), False),
        (".gemini/tmp/named/chats/session-a.jsonl", [{"kind": "main"}], True),
        (".gemini/tmp/hashed/chats/session-b.json", hashed, True),
        (".gemini/tmp/other/chats/session-c.jsonl", [{"projectHash": "0"}], False),
        (".copilot/session-state/a/events.jsonl", copilot(PROJECT), True),
        (".copilot/session-state/b/events.jsonl", copilot("/other"), False),
        (".qwen/projects/p/chats/a.jsonl", claude(PROJECT), True),
        (".pi/agent/sessions/p/a.jsonl", [{"type": "session", "cwd": str(PROJECT)}], True),
        (".cursor/projects/nowhere-project/agent-transcripts/a/a.jsonl", b"", True),
        (".cursor/projects/nowhere-project/agent-transcripts/a/subagents/b.jsonl", b"", False),
        (".cursor/projects/nowhere-project-2/agent-transcripts/c.jsonl", b"", False),
        (".cline/data/tasks/1/api_conversation_history.json", cline(PROJECT), True),
        (".cline/data/tasks/2/api_conversation_history.json", cline("/other"), False),
    ]
    expected = None
    for time, (name, content, is_ours) in enumerate(files, 1):
        os.utime(path := read.write(content, name), (time, time))
        expected = path if is_ours else expected
        assert newest_for([Path("/nowhere/else"), PROJECT]) == expected, name


def test_the_clients_own_variables(tmp_path, monkeypatch):
    for name, below in VARIABLES.items():
        monkeypatch.setenv(name, str(tmp_path / name))
        assert tmp_path / name / below in searched_folders()


def test_aider_keeps_its_history_in_the_project(read, tmp_path):
    assert newest_for([tmp_path]) is None
    assert read.write(b"", ".aider.chat.history.md") == newest_for([tmp_path])


def test_listing_a_folder(read, tmp_path):
    listed = ["a.jsonl", "b.traj.json.xz", "lone/subagents/agent-2.jsonl", "z/c.traj"]
    others = ["a/subagents/agent-1.jsonl", "notes.md", "o/base_state.json", "o/events/event-0-a.json"]
    listed += [".aider.chat.history.md", "1/api_conversation_history.json", "s/events.jsonl", "chats/q.jsonl"]
    others += ["1/ui_messages.json", "s/workspace.yaml", "s/snapshots/index.json", "chats/q.title.json"]
    for name in listed + others:
        read.write(b"", name)
    assert transcripts_in(tmp_path) == sorted(tmp_path / name for name in [*listed, "o"])
