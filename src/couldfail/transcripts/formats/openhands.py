"""OpenHands V1, the SDK: events told apart by `kind`."""

from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from couldfail.transcripts.calls import Calls, PendingCall
from couldfail.transcripts.events import CallState, HaltCause, Speaker
from couldfail.transcripts.halts import cause_in
from couldfail.transcripts.lenient import first_text, object_in, text_of, whole_number
from couldfail.transcripts.outcomes import TERMINAL, CommandOutcome, outcome_of
from couldfail.transcripts.records import Records, among
from couldfail.transcripts.speakers import speaker_of
from couldfail.transcripts.timeline import Timeline
from couldfail.transcripts.tools import ToolKind, arguments_in

_RESULTS = ("ObservationEvent", "AgentErrorEvent", "UserRejectObservation")
_NEEDED = frozenset(("MessageEvent", "ActionEvent", "ConversationErrorEvent", "ACPToolCallEvent", *_RESULTS))
_IGNORED = frozenset(
    """CondensationRequest CondensationSummaryEvent StreamingDeltaEvent LLMCompletionLogEvent HookExecutionEvent
    SecurityAnalysisEvent TokenEvent""".split()  # noqa: SIM905
)
_HALTS = {"stuck": HaltCause.IDLE, "paused": HaltCause.INTERRUPTED, "error": HaltCause.API_ERROR}


class _Event(Struct, gc=False):
    kind: str
    source: str = ""
    llm_message: dict[str, Any] | None = None
    thought: Any = None
    action: dict[str, Any] | None = None
    observation: dict[str, Any] | None = None
    tool_name: str | None = None
    tool_call_id: str | None = None
    tool_call: dict[str, Any] | None = None
    system_prompt: Any = None
    summary: Any = None
    error: Any = None
    rejection_reason: Any = None
    code: Any = None
    detail: Any = None
    key: Any = None
    value: Any = None
    title: Any = None
    tool_kind: Any = None
    status: Any = None
    raw_input: Any = None
    raw_output: Any = None
    is_error: bool | None = None


def read(records: Records, timeline: Timeline) -> None:
    run = _Run(timeline)
    records.feed(Decoder(_Event), run.handle, lambda record: among(record.get("kind"), _NEEDED, _IGNORED))
    state = object_in(records.field("base_state"))
    timeline.session = first_text(state, "id")
    timeline.cwd = first_text(object_in(state.get("workspace")), "working_dir") or timeline.cwd
    timeline.status = first_text(state, "execution_status", "agent_status") or timeline.status
    if (cause := _HALTS.get(timeline.status)) and not timeline.is_halted():
        timeline.halt(run.line or 1, cause, timeline.status)


def terminal_answered(calls: Calls, call: PendingCall, line: int, output: str, fields: dict[str, Any]) -> None:
    """Both versions run commands in one terminal, where -1 means that one still runs and later input goes to it."""
    metadata = object_in(fields.get("metadata"))
    code = whole_number(fields["exit_code"] if fields.get("exit_code") is not None else metadata.get("exit_code"))
    if "is NOT executed" in first_text(metadata, "suffix") or (fields.get("is_error") and code in (None, -1)):
        outcome = CommandOutcome(output, state=CallState.REFUSED)
    elif code == -1 and not first_text(metadata, "suffix").lstrip().startswith("[The command completed but"):
        outcome = CommandOutcome(output, state=CallState.BACKGROUND, task=TERMINAL)
    else:
        outcome = outcome_of(output) if code is None else CommandOutcome(output, None if code == -1 else code)
    calls.timeline.cwd = calls.timeline.cwd or first_text(metadata, "working_dir")
    if call.command or call.kind is ToolKind.SHELL:
        calls.end(call, line, outcome)
    else:
        calls.go_on(TERMINAL, line, outcome)
        calls.settle(call, output, outcome.state is CallState.REFUSED)


class _Run:
    def __init__(self, timeline: Timeline) -> None:
        self.line = 0
        self._timeline = timeline
        self._calls = Calls(timeline)

    def handle(self, line: int, event: _Event) -> None:
        self.line, kind, timeline = line, event.kind, self._timeline
        if kind == "MessageEvent":
            self._message(line, event)
        elif kind == "ActionEvent":
            timeline.say(line, text_of(event.thought))
            call = object_in(event.tool_call)
            arguments = event.action or arguments_in(object_in(call.get("function") or call).get("arguments"))
            name = event.tool_name or first_text(arguments, "kind").removesuffix("Action")
            self._calls.start(event.tool_call_id or "", name, arguments, line)
        elif kind in _RESULTS:
            if answered := self._calls.open.pop(event.tool_call_id or "", None):
                self._answer(answered, line, event)
        elif kind == "ACPToolCallEvent":
            self._other_agents_call(line, event)
        elif kind in ("SystemPromptEvent", "Condensation"):
            timeline.prompt(line, text_of(event.system_prompt or event.summary), Speaker.HARNESS)
        elif kind == "ConversationErrorEvent":
            text = f"{text_of(event.code)}: {text_of(event.detail)}"
            timeline.halt(line, cause_in(text), text)
        elif kind in ("PauseEvent", "InterruptEvent"):
            timeline.halt(line, HaltCause.INTERRUPTED, kind)
        elif kind == "ConversationStateUpdateEvent":
            timeline.status = text_of(event.value) if event.key == "execution_status" else timeline.status
        elif kind not in _IGNORED:
            timeline.skipped += 1

    def _message(self, line: int, event: _Event) -> None:
        text = text_of(object_in(event.llm_message).get("content"))
        if event.source == "agent":
            self._timeline.say(line, text)
        elif (speaker := speaker_of(text)) is Speaker.PERSON and event.source != "user":
            self._timeline.prompt(line, text, Speaker.HARNESS)
        else:
            self._timeline.prompt(line, text, speaker)

    def _answer(self, call: PendingCall, line: int, event: _Event) -> None:
        fields = event.observation or {}
        problem = text_of(event.error or event.rejection_reason or fields.get("error"))
        text = problem or text_of(fields.get("content") or fields.get("output"))
        failed = bool(problem or fields.get("is_error")) or event.kind != "ObservationEvent"
        if call.command or call.target == TERMINAL:
            terminal_answered(self._calls, call, line, text, fields | {"is_error": failed})
            return
        self._calls.answer(call, line, text, failed)
        if not failed and fields.get("command") == "create" and (previous := first_text(fields, "old_content")):
            self._calls.note_previous(call, previous)
        if call.kind is ToolKind.DELEGATE and not failed:
            self._timeline.delegate(first_text(fields, "task_id") or event.tool_call_id or "", call.events)

    def _other_agents_call(self, line: int, event: _Event) -> None:
        """Another client, driven through ACP. A call is written again as it advances."""
        key = event.tool_call_id or ""
        if event.status not in ("completed", "failed"):
            return
        name = {"execute": "bash", "edit": "edit", "read": "read", "search": "grep"}.get(str(event.tool_kind))
        call = self._calls.start(key, name or text_of(event.title), arguments_in(event.raw_input), line)
        self._calls.answer(call, line, text_of(event.raw_output), bool(event.is_error) or event.status == "failed")
