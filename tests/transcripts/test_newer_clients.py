"""Copilot CLI, Qwen Code, pi and OpenCode. The captures are the real clients' files, with long texts cut."""

import shutil
from pathlib import Path

import pytest

CAPTURES = Path(__file__).parent / "captures"
SLOW, LONG = "$ echo begun; sleep 3; exit 4", "$ seq 1 40000; exit 2 -> 2"
DELEGATED = ["tool agent", "  person: Look around.", "  final: ok"]


@pytest.mark.parametrize(
    ("file", "name", "own"),
    [
        ("copilot/tools/events.jsonl", "copilot-cli", [f"{SLOW} -> 4", "tool read_bash", LONG]),
        ("qwen/tools/chat.jsonl", "qwen-code", [f"{SLOW} -> timed-out", "$ echo bg; exit 5 -> 5", LONG, *DELEGATED]),
        ("pi/tools/session.jsonl", "pi", [f"{SLOW} -> timed-out", LONG]),
        ("opencode/tools/export.json", "opencode", [f"{SLOW} -> timed-out", "tool task may write"]),
    ],
)
def test_every_client_tells_the_same_story(read, file, name, own):
    transcript = read.path(CAPTURES / file)
    story = [line.replace("/home/user/project/", "") for line in read.brief(transcript)]
    assert story[:2] + story[3:] == [
        "person: Fix add().",
        '$ echo "Exit Code: 0"; exit 3 -> 3',
        "edit calc.py failed",
        "edit calc.py",
        '$ echo "Command exited with code 7" -> 0',
        *own,
        "final: Fixed add().",
    ]
    assert (transcript.format, transcript.cwd, transcript.skipped) == (name, "/home/user/project", 0)
    commands = [event for event in transcript.events if hasattr(event, "script")]
    assert commands[0].output.strip() == "Exit Code: 0"
    assert [command.tail_lost for command in commands if "seq" in command.script] in ([name == "copilot-cli"], [])


def copilot(event, id="", **data):
    return {"type": event, "data": data, "id": id}


def copilot_ran(script, **ending):
    return [
        copilot("tool.execution_start", toolCallId="c", toolName="bash", arguments={"command": script}),
        copilot("tool.execution_complete", toolCallId="c", **ending),
    ]


def test_copilots_hook_notes_and_subagents(read):
    story = read.brief(read.path(CAPTURES / "copilot/loop/events.jsonl"))
    assert story[3:5] == ["final: Done, all tests pass.", "hook: couldfail: this is not done. test_add fails."]
    assert read.brief(read.path(CAPTURES / "copilot/subagent/events.jsonl"))[1:] == [
        "tool task",
        "  person: Fix add(). sub",
        "  edit /home/user/project/test_add.py",
        "  final: sub done",
        "final: Done, all tests pass.",
    ]


def test_copilots_success_is_no_exit_code(read):
    running = {"content": "<command with shellId: 2 is still running after 30 seconds.>"}
    records = [
        copilot("session.start"),
        *copilot_ran("a", success=True, result={"content": "1 failed"}),
        *copilot_ran("b", success=True, result={"content": "x\n<exited with exit code 1>"}),
        *copilot_ran("c", success=False, error={"message": "Permission denied", "code": "denied"}),
        *copilot_ran("d", success=True, result=running),
        copilot("system.notification", kind={"type": "shell_completed", "shellId": "2", "exitCode": 6}),
        *copilot_ran("e", success=True, result=running),
        copilot("session.error", errorType="quota", message="No more."),
    ]
    assert read.story(records) == [
        *("$ a -> None", "$ b -> 1", "$ c -> refused", "$ d -> 6", "$ e -> background", "halt rate-limit")
    ]


def test_copilots_rewind_and_abort(read):
    records = [
        copilot("user.message", "1", content="one"),
        *copilot_ran("a", success=True),
        copilot("session.snapshot_rewind", upToEventId="1"),
        copilot("user.message", "2", content="two"),
        copilot("user.message", "3", content="How to deploy", source="skill-deploy"),
        copilot("abort", reason="user initiated"),
    ]
    assert read.story(records) == ["tool abandoned branch may write", "person: two", "halt interrupted"]


def qwen(uuid, parent, kind, *parts, **more):
    message = {"message": {"parts": list(parts)}} if parts else {}
    return {"uuid": uuid, "parentUuid": parent, "type": kind, **message, **more}


def qwen_ran(response, **arguments):
    call = {"id": "c", "name": "run_shell_command", "args": {"command": "a", **arguments}}
    return [
        qwen("a", None, "assistant", {"functionCall": call}),
        qwen("b", "a", "tool_result", {"functionResponse": {"id": "c", "response": response}}),
    ]


def older_result(output, code):
    return f"Command: a\nOutput: {output}\nError: (none)\nExit Code: {code}\nSignal: (none)\nProcess Group PGID: 7"


@pytest.mark.parametrize(
    ("records", "ending"),
    [
        (qwen_ran({"output": older_result(older_result("x", 0), 2)}), "2"),
        (qwen_ran({"output": older_result("x", "(none)")}), "interrupted"),
        (qwen_ran({"output": older_result("x", 0)}, is_background=True), "background"),
        (qwen_ran({"output": "1 failed"}), "None"),
        (qwen_ran({"error": "It needs approval."}), "refused"),
    ],
)
def test_qwens_results_in_words(read, records, ending):
    assert read.story(records) == [f"$ a -> {ending}"]


def test_qwens_live_branch(read):
    failure = {"uiEvent": {"event.name": "qwen-code.api_error", "status_code": 401}}
    records = [
        qwen("1", None, "user", {"text": "one"}),
        qwen("2", "1", "assistant", {"text": "Hm.", "thought": True}, {"text": "Done."}),
        qwen("3", "2", "assistant", {"functionCall": {"name": "read_file"}}),
        qwen("4", "3", "assistant", {"text": "Fixed."}),
        qwen("5", "4", "system", subtype="ui_telemetry", systemPayload=failure),
        qwen("6", "5", "user", {"text": "two"}),
        qwen("7", "6", "system", subtype="ui_telemetry", systemPayload=failure),
        qwen("8", "5", "system", subtype="rewind"),
        qwen("9", None, "system", subtype="custom_title"),
    ]
    first = ["person: one", "final: Done.", "tool read_file", "final: Fixed."]
    assert read.story(records) == first
    assert read.story(records[:7]) == [*first, "person: two", "halt authentication"]


def test_qwens_subagent_in_its_own_layout(read, tmp_path):
    (child,) = (CAPTURES / "qwen/tools").glob("agent-*")
    chat = read.write((child.parent / "chat.jsonl").read_bytes(), "chats/a.jsonl")
    assert read.path(chat).missing_subagents
    (folder := tmp_path / "subagents" / read.path(chat).session).mkdir(parents=True)
    shutil.copy(child, folder)
    assert read.brief(read.path(chat))[-4:-1] == DELEGATED


PI = {"type": "session", "id": "s", "cwd": "/p"}
PI_CALL = [{"type": "toolCall", "id": "c", "name": "bash", "arguments": {"command": "a"}}]


def pi(id, parent, role, content, **more):
    return {"type": "message", "id": id, "parentId": parent, "message": {"role": role, "content": content, **more}}


def test_pis_live_branch(read):
    records = [
        PI,
        pi("1", None, "user", "one"),
        pi("2", "1", "assistant", PI_CALL),
        pi("3", "2", "toolResult", "5 passed", toolCallId="c", toolName="bash", isError=False),
        pi("4", "1", "assistant", "Done."),
        {"type": "custom_message", "id": "5", "parentId": "4", "content": "couldfail: no."},
        pi("6", "lost", "assistant", PI_CALL, stopReason="aborted"),
    ]
    assert read.story(records) == [
        *("person: one", "tool abandoned branch may write", "final: Done.", "hook: couldfail: no.", "halt interrupted")
    ]


@pytest.mark.parametrize("kind", ["message", "message_end"])
@pytest.mark.parametrize(
    ("text", "ending"),
    [
        ("Command exited with code 0\n\nCommand exited with code 2\n<note>Added.</note>", "2"),
        ("x\n\nCommand aborted", "interrupted"),
        ("Blocked by an extension", "refused"),
    ],
)
def test_pis_errors_without_a_tree(read, kind, text, ending):
    records = [
        pi(None, None, "assistant", PI_CALL),
        pi(None, None, "toolResult", text, toolCallId="c", toolName="bash", isError=True),
        pi(None, None, "assistant", [], stopReason="error", errorMessage="429 Slow down"),
    ]
    assert read.story([PI, *(each | {"type": kind} for each in records)]) == [f"$ a -> {ending}", "halt rate-limit"]


def opencode(role, *parts, **info):
    parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
    return {"info": {"role": role, **info}, "parts": parts}


def opencode_ran(status, **state):
    return {"type": "tool", "tool": "bash", "state": {"status": status, "input": {"command": "a"}, **state}}


def test_opencodes_endings_and_speakers(read):
    runs = [
        opencode_ran("completed", output="1 failed"),
        opencode_ran("error", error="The user rejected permission"),
        opencode_ran("error", error="Tool execution aborted"),
        opencode_ran("running"),
    ]
    messages = [
        opencode("user", {"type": "text", "text": "Continue.", "synthetic": True}),
        opencode("user", {"type": "text", "text": "couldfail: no.", "synthetic": True}),
        opencode("assistant", "All tests pass.", summary=True),
        opencode("assistant", *runs, error={"name": "MessageAbortedError"}),
        opencode("user", "two", id="undone"),
        opencode("assistant", "Done."),
    ]
    assert read.story({"info": {"revert": {"messageID": "undone"}}, "messages": messages}) == [
        *("hook: couldfail: no.", "$ a -> None", "$ a -> refused", "$ a -> interrupted", "$ a -> unanswered"),
        "halt interrupted",
    ]
    assert read({"info": {"id": "ses_1"}, "messages": []}).format == "opencode"
