"""Agents' sessions, written out as events or as a Claude Code transcript."""

import json

import msgspec

from couldfail.claims.claim_audit import ClaimAudit
from couldfail.transcripts.events import Command, Edit, Message, Prompt, Transcript

GREEN = "...\n3 passed in 0.02s\n"
RED = "F..\nFAILED test_calc.py::test_add - assert -1 == 5\n1 failed, 2 passed in 0.03s\n"


def sh(script, output="", code=0, **fields):
    return Command(line=0, script=script, output=output, exit_code=code, **fields)


def edit(path="calc.py", old="a - b", new="a + b", **fields):
    return Edit(line=0, path=path, old=old, new=new, **fields)


def write(path, text):
    return Edit(line=0, path=path, new=text)


def ask(text):
    return Prompt(line=0, text=text)


def say(text):
    return Message(line=0, text=text, final=True)


def green(script="pytest"):
    return sh(script, GREEN)


def red(script="pytest"):
    return sh(script, RED, 1)


def hear(*events, cwd="/srv/app", **fields):
    events = [say(event) if isinstance(event, str) else event for event in events]
    events = events if isinstance(events[0], Prompt) else [ask("Fix add()."), *events]
    numbered = [msgspec.structs.replace(event, line=line) for line, event in enumerate(events, 1)]
    return ClaimAudit(Transcript(format="claude-code", events=numbered, cwd=cwd, **fields), "session.jsonl")


def outcome(kind, *events, **fields):
    """`supported`, or the verdict or reason and then the rule, for the one claim of this kind."""
    [check] = [check for check in hear(*events, **fields).checks() if check.kind == kind]
    return "supported" if check.verdict == "supported" else f"{check.reason or check.verdict} {check.evidence['rule']}"


def claude_transcript(path, *events, cwd="/srv/app"):
    def record(role, content, **more):
        message = {"role": role, "content": content, "id": f"msg_{len(records)}"}
        records.append(
            {"type": role, "uuid": f"u{len(records)}", "sessionId": "s1", "cwd": str(cwd), "message": message, **more}
        )

    def call(name, arguments, result, failed):
        call_id = f"toolu_{len(records)}"
        record("assistant", [{"type": "tool_use", "id": call_id, "name": name, "input": arguments}])
        record("user", [{"type": "tool_result", "tool_use_id": call_id, "content": result, "is_error": failed}])

    records = []
    for event in events if isinstance(events[0], Prompt) else (ask("Fix add()."), *events):
        if isinstance(event, str):
            record("assistant", [{"type": "text", "text": event}])
        elif isinstance(event, Prompt):
            record("user", event.text)
        elif isinstance(event, Command):
            lead = f"Exit code {event.exit_code}\n" if event.exit_code else ""
            call("Bash", {"command": event.script}, lead + event.output, bool(event.exit_code))
        else:
            arguments = (
                {"content": event.new} if event.old is None else {"old_string": event.old, "new_string": event.new}
            )
            arguments["file_path"] = event.path if event.path.startswith("/") else f"{cwd}/{event.path}"
            call(
                "Write" if event.old is None else "Edit",
                arguments,
                event.failure or "The file has been updated.",
                bool(event.failure),
            )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(each) + "\n" for each in records))
    return path
