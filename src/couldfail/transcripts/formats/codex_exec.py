"""The output of `codex exec --json`. It holds no prompts, no hook notes and no text of patches."""

from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from couldfail.transcripts.calls import Calls, PendingCall
from couldfail.transcripts.events import CallState, Edit
from couldfail.transcripts.halts import cause_in
from couldfail.transcripts.lenient import first_text, object_in, text_of
from couldfail.transcripts.outcomes import CommandOutcome, ended
from couldfail.transcripts.patches import unknown_content
from couldfail.transcripts.records import Records, among
from couldfail.transcripts.timeline import Timeline
from couldfail.transcripts.tools import ToolKind, arguments_in, script_in_line

_NEEDED = frozenset(("thread.started", "item.started", "item.completed", "turn.completed", "turn.failed", "error"))
_IGNORED = frozenset(("turn.started", "item.updated"))


class _Item(Struct, gc=False):
    id: str = ""
    type: str = ""
    item_type: str = ""
    text: str = ""
    phase: str | None = None
    command: str = ""
    aggregated_output: str | None = None
    exit_code: int | None = None
    status: str | None = None
    changes: list[dict[str, Any]] = []
    tool: str = ""
    query: str | None = None
    prompt: str | None = None
    arguments: Any = None
    result: Any = None
    receiver_thread_ids: list[str] = []


class _Record(Struct, gc=False):
    type: str
    item: _Item | None = None
    thread_id: str = ""
    message: Any = None
    error: Any = None


def read(records: Records, timeline: Timeline) -> None:
    records.feed(Decoder(_Record), _Run(timeline).handle, lambda record: among(record.get("type"), _NEEDED, _IGNORED))


class _Run:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._calls = Calls(timeline)

    def handle(self, line: int, record: _Record) -> None:
        kind, timeline = record.type, self._timeline
        if kind == "item.started" and record.item:
            if (record.item.type or record.item.item_type) == "command_execution":
                self._calls.end(self._command(line, record.item), line, CommandOutcome("", state=CallState.BACKGROUND))
        elif kind == "item.completed" and record.item:
            self._completed(line, record.item)
        elif kind == "thread.started":
            timeline.session = record.thread_id
        elif kind in ("error", "turn.failed"):
            text = text_of(record.message) or first_text(object_in(record.error), "message")
            timeline.halt(line, cause_in(text), text)
        elif kind == "turn.completed":
            timeline.stop()
        elif kind not in _IGNORED:
            timeline.skipped += 1
        if kind in ("turn.completed", "turn.failed"):
            timeline.status = kind

    def _command(self, line: int, item: _Item) -> PendingCall:
        return self._calls.start(item.id, "shell", {"command": script_in_line(item.command)}, line)

    def _completed(self, line: int, item: _Item) -> None:
        kind, calls = item.type or item.item_type, self._calls
        if kind in ("agent_message", "assistant_message"):
            self._timeline.say(line, item.text, may_be_final=item.phase != "commentary")
            if item.phase == "final_answer":
                self._timeline.stop()
        elif kind == "command_execution":
            self._command_ended(line, item)
        elif kind == "file_change":
            self._files_changed(line, item)
        elif kind in ("mcp_tool_call", "collab_tool_call", "web_search"):
            name = f"mcp__{item.tool}" if kind == "mcp_tool_call" else item.tool or kind
            call = calls.start("", name, arguments_in(item.arguments or item.query or item.prompt), line)
            calls.answer(call, line, text_of(object_in(item.result).get("content")), item.status == "failed")
            for agent in item.receiver_thread_ids if call.kind is ToolKind.DELEGATE else ():
                self._timeline.delegate(agent, call.events)
        elif kind not in ("reasoning", "todo_list", "error"):
            self._timeline.skipped += 1

    def _command_ended(self, line: int, item: _Item) -> None:
        call = self._calls.open.get(item.id) or self._command(line, item)
        del self._calls.open[item.id]
        outcome = ended(item.aggregated_output or "", item.exit_code)
        if item.status == "declined":
            outcome = CommandOutcome(outcome.output, state=CallState.REFUSED)
        elif item.status == "in_progress" or item.exit_code is None:
            outcome.state = CallState.BACKGROUND
        if call.command and self._timeline.slots[-1] is call.events:
            # Nothing happened meanwhile, so it never was in the background.
            call.command.state = CallState.UNANSWERED
        self._calls.end(call, line, outcome)

    def _files_changed(self, line: int, item: _Item) -> None:
        call = PendingCall(ToolKind.PATCH, [])
        self._timeline.slots.append(call.events)
        for change in item.changes:
            kind = change.get("kind")
            old = None if kind in ("add", "delete") else unknown_content("before line", line)
            new = None if kind == "delete" else unknown_content("after line", line)
            self._calls.add_edits(call, [(first_text(change, "path"), old, new)], line)
        for edit in call.events:
            if isinstance(edit, Edit):
                self._calls.settle_edit(edit, "the patch was not applied" if item.status == "failed" else "")
