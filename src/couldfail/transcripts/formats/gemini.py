"""Gemini CLI: the log that is replayed to get the session, and the older JSON document."""

import re
from typing import Any

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from couldfail.transcripts.calls import Calls, PendingCall
from couldfail.transcripts.events import CallState, Event, HaltCause, Speaker
from couldfail.transcripts.halts import cause_in
from couldfail.transcripts.lenient import decode, first_text, object_in, text_of
from couldfail.transcripts.outcomes import CommandOutcome, gemini_outcome, unfinished
from couldfail.transcripts.records import Records
from couldfail.transcripts.speakers import speaker_of
from couldfail.transcripts.timeline import Slot, Timeline
from couldfail.transcripts.tools import ToolKind, arguments_in

_STOPPED = ("Request cancelled", "A potential loop was detected", "The session has reached the maximum number")
_SHOWN_INSTEAD = ("Command exited with code: ", "Command terminated by signal", "Command failed: ")


class _ToolCall(Struct, gc=False, rename="camel"):
    name: str
    id: str = ""
    args: Any = None
    status: str = ""
    result: Any = None
    result_display: Any = None
    agent_id: str | None = None


class _Update(Struct, gc=False):
    id: str
    content: Any = None


class _Patch(Struct, gc=False, rename="camel"):
    updates: list[_Update] = []
    remove_ids: list[str] = []
    order_ids: list[str] = []


class _Record(Struct, gc=False, rename="camel"):
    id: str | None = None
    type: str | None = None
    content: str | list[Any] | dict[str, Any] | None = None
    tool_calls: list[_ToolCall] | None = None
    session_id: str | None = None
    project_hash: str | None = None
    directories: list[str] | None = None
    messages: list[Raw] | None = None
    changed: "_Record | None" = field(default=None, name="$set")
    rewind_to: str | None = field(default=None, name="$rewindTo")
    patch: _Patch | None = field(default=None, name="$patch")


class _Entry(Struct, gc=False):
    """The events of one message, which a later record may replace or drop."""

    line: int
    type: str
    words: list[Slot]
    actions: list[Slot]
    agents: list[tuple[str, list[Event]]]


_RECORD = Decoder(_Record)


def read(records: Records, timeline: Timeline) -> None:
    log = _Log(timeline)
    records.feed(_RECORD, log.handle, _matters)
    timeline.session = timeline.session or text_of(records.field("sessionId"))
    for entry in log.entries.values():
        timeline.slots += entry.words + entry.actions
        for agent, slot in entry.agents:
            timeline.delegate(agent, slot)


def _matters(record: dict[str, Any]) -> bool | None:
    return record.get("type") in ("user", "gemini") or bool({"$set", "$patch", "$rewindTo"} & record.keys()) or None


class _Log:
    def __init__(self, timeline: Timeline) -> None:
        self.entries: dict[str, _Entry] = {}
        self._timeline = timeline
        self._calls = Calls(timeline)

    def handle(self, line: int, record: _Record) -> None:
        if record.type in ("user", "gemini", "info", "warning", "error"):
            self._put(line, record, self.entries)
        elif record.rewind_to is not None:
            while record.rewind_to in self.entries:
                self.entries.popitem()
        elif record.patch:
            self._patch(record.patch)
        elif record.changed or record.project_hash:
            self._set(line, record.changed or record)
        else:
            self._timeline.skipped += 1

    def _set(self, line: int, record: _Record) -> None:
        timeline = self._timeline
        timeline.session = timeline.session or record.session_id or ""
        timeline.cwd = timeline.cwd or next(iter(record.directories or ()), "")
        if record.messages is not None:
            messages = [decode(_RECORD, message) for message in record.messages]
            before, self.entries = self.entries, {}
            for message in messages:
                self._put(line, message, before)

    def _patch(self, patch: _Patch) -> None:
        for update in patch.updates:
            if (entry := self.entries.get(update.id)) and update.content is not None:
                entry.words = self._words(entry.line, entry.type, update.content)
        for key in patch.remove_ids:
            self.entries.pop(key, None)
        # Those that it does not name stay in front.
        for key in patch.order_ids:
            if key in self.entries:
                self.entries[key] = self.entries.pop(key)

    def _put(self, line: int, record: _Record, known: dict[str, _Entry]) -> None:
        key = record.id or f"{line}:{len(self.entries)}"
        earlier = known.get(key)
        line = earlier.line if earlier else line
        entry = _Entry(line, record.type or "", self._words(line, record.type or "", record.content), [], [])
        for tool in record.tool_calls or ():
            call = self._calls.start(tool.id, tool.name, arguments_in(tool.args), line)
            if tool.result or tool.status in ("success", "error", "cancelled"):
                del self._calls.open[tool.id]
                self._answer(call, line, tool)
            if tool.agent_id or (call.kind is ToolKind.DELEGATE and tool.status == "success"):
                entry.agents.append((tool.agent_id or tool.id, call.events))
        for part in record.content if isinstance(record.content, list) and not record.tool_calls else ():
            self._function_part(line, object_in(part) if isinstance(part, dict) else {}, bool(earlier))
        entry.actions = self._taken()
        if earlier and not entry.actions:
            entry.actions, entry.agents = earlier.actions, earlier.agents
        self.entries[key] = entry

    def _function_part(self, line: int, part: dict[str, Any], repeated: bool) -> None:
        """Calls and results as the model saw them. They count only where `toolCalls` has not told of them."""
        if (asked := object_in(part.get("functionCall"))) and not repeated:
            self._calls.start(first_text(asked, "id"), first_text(asked, "name"), arguments_in(asked.get("args")), line)
        answered = object_in(part.get("functionResponse"))
        if answered and (call := self._calls.open.pop(first_text(answered, "id"), None)):
            self._answer(call, line, _ToolCall("", result=part))

    def _taken(self) -> list[Slot]:
        slots, self._timeline.slots = self._timeline.slots, []
        return slots

    def _words(self, line: int, kind: str, content: Any) -> list[Slot]:
        timeline = self._timeline
        parts = content if isinstance(content, list) else [content]
        # The parts of an answer are pieces of one text.
        text = ("" if kind == "gemini" else "\n").join(filter(None, [text_of([part]) for part in parts]))
        if kind == "gemini":
            timeline.say(line, text)
        elif kind == "user" and text:
            beside_results = any(isinstance(part, dict) and "functionResponse" in part for part in parts)
            speaker = Speaker.HARNESS if beside_results else speaker_of(text)
            timeline.prompt(line, text, speaker)
            if speaker is Speaker.HARNESS and not timeline.cwd:
                named = re.search(r"(?:Workspace Directories:\**\s*- |working in the directory: )(.+)", text)
                timeline.cwd = named[1].strip() if named else ""
        elif kind == "error" or text.startswith(_STOPPED):
            timeline.halt(line, HaltCause.STEP_LIMIT if "maximum number" in text else cause_in(text), text)
        return self._taken()

    def _answer(self, call: PendingCall, line: int, tool: _ToolCall) -> None:
        parts = [object_in(part) for part in (tool.result if isinstance(tool.result, list) else [tool.result])]
        response = next((object_in(p.get("functionResponse")).get("response") for p in parts if p), None)
        fields, shown = object_in(response), tool.result_display
        error = text_of(fields.get("error"))
        text = error or text_of(fields.get("output")) or (shown if isinstance(shown, str) else "")
        failed = bool(error) or tool.status in ("error", "cancelled")
        if call.command:
            usable = isinstance(shown, str) and not shown.startswith(_SHOWN_INSTEAD)
            self._calls.end(call, line, _outcome(text, shown if usable else None, failed))
            return
        self._calls.answer(call, line, text, failed)
        previous = shown.get("originalContent") if isinstance(shown, dict) and not shown.get("isNewFile") else None
        if call.kind is ToolKind.WRITE and not failed and previous and isinstance(previous, str):
            self._calls.note_previous(call, previous)


def _outcome(text: str, shown: str | None, failed: bool) -> CommandOutcome:
    inner = text.removeprefix("<untrusted_context>\n")
    if not inner.startswith(("Output: ", "Command: ")) and (outcome := unfinished(inner)):
        return outcome
    outcome = gemini_outcome(text, shown)
    if failed and not (outcome and outcome.exit_code):
        return CommandOutcome(text, state=CallState.REFUSED)
    return outcome or CommandOutcome(shown or text)
