"""Copilot CLI: a session's `events.jsonl`."""

import re
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from couldfail.core.text import word_set
from couldfail.transcripts.branches import abandon
from couldfail.transcripts.calls import Calls, PendingCall
from couldfail.transcripts.events import CallState, HaltCause, Speaker
from couldfail.transcripts.halts import cause_in
from couldfail.transcripts.lenient import first_text, object_in, text_of, whole_number
from couldfail.transcripts.outcomes import CommandOutcome
from couldfail.transcripts.records import Records
from couldfail.transcripts.speakers import speaker_of
from couldfail.transcripts.timeline import Timeline
from couldfail.transcripts.tools import ToolKind, arguments_in

_NEEDED = word_set(
    """session.start session.error session.snapshot_rewind user.message assistant.message tool.execution_start
    tool.execution_complete subagent.started system.notification abort"""
)
_FAMILIES = word_set(
    """session assistant tool tool_search hook skill subagent system permission user_input elicitation model mcp mcp_app
    sampling command commands capabilities external_tool exit_plan_mode pending_messages auto_mode_switch factory ui
    session_limits_exhausted result"""
)
"""Every release adds kinds of events to these."""
_ENDED = r"<(?:exited|(?:command with id|shellId): \S+ (?:completed|exited)) with exit code (-?\d{1,18})>"
_RUNNING = r"<command .{0,40}?(?:shellId|sessionId|id): ([\w.-]+)"


class _Request(Struct, gc=False, rename="camel"):
    tool_call_id: str
    name: str
    arguments: Any = None


class _Data(Struct, gc=False, rename="camel"):
    content: Any = None
    tool_requests: list[_Request] | None = None
    tool_call_id: str = ""
    parent_tool_call_id: str | None = None
    tool_name: str = ""
    arguments: Any = None
    success: bool | None = None
    result: Any = None
    error: Any = None
    shell_execution: Any = None
    phase: Any = None
    source: Any = None
    is_autopilot_continuation: bool | None = None
    kind: Any = None
    session_id: Any = None
    context: Any = None
    error_type: Any = None
    status_code: Any = None
    message: Any = None
    reason: Any = None
    up_to_event_id: str = ""


class _Record(Struct, gc=False, rename="camel"):
    type: str
    data: _Data
    id: str = ""
    agent_id: str | None = None


def read(records: Records, timeline: Timeline) -> None:
    records.feed(Decoder(_Record), _Session(timeline).handle, lambda record: _matters(first_text(record, "type")))


def _matters(kind: str) -> bool | None:
    return True if kind in _NEEDED else False if kind.partition(".")[0] in _FAMILIES else None


class _Session:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._main = Calls(timeline)
        self._subagents: dict[str, Calls] = {}
        """By their own ids, and by those of the calls that started them."""
        self._started: dict[str, tuple[Calls, PendingCall]] = {}
        """The calls that start subagents, each with its caller."""
        self._turns: dict[str, int] = {}
        """Where the slots of each prompt begin."""

    def handle(self, line: int, record: _Record) -> None:
        kind, data = record.type, record.data
        if kind not in _NEEDED:
            self._timeline.skipped += _matters(kind) is None
        elif kind == "session.start":
            self._timeline.session = text_of(data.session_id)
            self._timeline.cwd = first_text(object_in(data.context), "cwd")
        elif kind == "subagent.started":
            self._subagents[record.agent_id or data.tool_call_id] = self._subagent(data.tool_call_id)
        elif kind == "session.snapshot_rewind":
            slots = self._timeline.slots
            start = self._turns.get(data.up_to_event_id, len(slots))
            self._timeline.slots = slots[:start]
            abandon(slots[start:], self._timeline)
        elif agent := record.agent_id or data.parent_tool_call_id:
            self._converse(line, kind, data, self._subagent(agent))
        else:
            if kind == "user.message":
                self._turns[record.id] = len(self._timeline.slots)
            self._converse(line, kind, data, self._main)

    def _subagent(self, key: str) -> Calls:
        if key not in self._subagents:
            self._subagents[key] = Calls(Timeline(self._timeline.holding, key))
            caller = self._started[key][0].timeline if key in self._started else self._timeline
            if key not in caller.delegations:
                caller.slots.append(caller.delegate(key, []).slots[0])
            caller.delegations[key].recorded = self._subagents[key].timeline
        return self._subagents[key]

    def _converse(self, line: int, kind: str, data: _Data, calls: Calls) -> None:
        timeline = calls.timeline
        if kind == "assistant.message":
            timeline.say(line, text_of(data.content), may_be_final=data.phase != "commentary")
            for request in data.tool_requests or ():
                self._start(calls, request, line)
        elif kind == "tool.execution_start":
            if data.tool_call_id not in calls.open:
                self._start(calls, _Request(data.tool_call_id, data.tool_name, data.arguments), line)
        elif kind == "tool.execution_complete":
            if call := calls.open.pop(data.tool_call_id, None):
                _answer(calls, call, line, data)
        elif kind == "user.message":
            injected = data.is_autopilot_continuation or text_of(data.source).startswith(("skill", "system"))
            text = text_of(data.content)
            timeline.prompt(line, text, speaker_of(text, Speaker.HARNESS if injected else Speaker.PERSON))
        elif kind == "system.notification":
            notice = object_in(data.kind)
            ending = CommandOutcome("", whole_number(notice.get("exitCode")))
            calls.end_task(first_text(notice, "shellId"), line, ending)
        elif kind == "abort":
            # Subagents that are long done are cancelled too, when the session closes.
            if data.reason != "subagent_cancelled":
                timeline.halt(line, HaltCause.INTERRUPTED, text_of(data.reason))
        else:
            text = text_of(data.message)
            timeline.halt(line, cause_in(f"{data.status_code} {data.error_type} {text}"), text)

    def _start(self, calls: Calls, request: _Request, line: int) -> None:
        call = calls.start(request.tool_call_id, request.name, arguments_in(request.arguments), line)
        if call.kind is ToolKind.DELEGATE:
            self._started[request.tool_call_id] = calls, call
            calls.timeline.delegate(request.tool_call_id, call.events)


def _answer(calls: Calls, call: PendingCall, line: int, data: _Data) -> None:
    failed = not data.success
    error = first_text(object_in(data.error), "message") or text_of(data.error)
    text = first_text(object_in(data.result), "content") or error
    if call.command:
        calls.end(call, line, _outcome(text, data))
    elif call.kind is ToolKind.POLL and not failed:
        outcome, running = _outcome(text, data), calls.running.get(call.target)
        so_far = running.command.output if running and running.command else ""
        calls.go_on(call.target, line, outcome, outcome.exit_code is not None and outcome.output.startswith(so_far))
        calls.settle(call, text, failed)
    else:
        calls.answer(call, line, text, failed)


def _outcome(text: str, data: _Data) -> CommandOutcome:
    """`success` says only that the shell was reached."""
    output, _, last = text.rstrip().rpartition("\n")
    code = whole_number(object_in(data.shell_execution).get("exitCode"))
    if ended := re.fullmatch(_ENDED, last):
        text, code = output, int(ended[1]) if code is None else code
    elif code is None and (running := re.match(_RUNNING, last)) and re.search("running|background", last):
        return CommandOutcome(output, state=CallState.BACKGROUND, task=running[1])
    elif code is None and not data.success:
        cancelled = re.search("(?i)abort|cancel|interrupt", text[:200])
        return CommandOutcome(text, state=CallState.INTERRUPTED if cancelled else CallState.REFUSED)
    return CommandOutcome(text, code, tail_lost=text.startswith("Output too large"))
