"""OpenHands V0: actions, and observations that name the action that caused them."""

from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from couldfail.transcripts.calls import Calls
from couldfail.transcripts.events import HaltCause, Speaker
from couldfail.transcripts.formats.openhands import terminal_answered
from couldfail.transcripts.halts import cause_in
from couldfail.transcripts.lenient import first_text, object_in, text_of
from couldfail.transcripts.outcomes import TERMINAL
from couldfail.transcripts.records import Records
from couldfail.transcripts.speakers import speaker_of
from couldfail.transcripts.timeline import Timeline
from couldfail.transcripts.tools import arguments_in

_IGNORED = ("null", "recall", "change_agent_state", "condensation", "condensation_request", "loop_recovery")
_STOCK_FAREWELL = "All done! What's next"
"""The client's words, for an agent that finished without any."""
_TOOLS = {"run": "execute_bash", "browse": "web_fetch", "task_tracking": "task_tracker"}


class _Event(Struct, gc=False):
    source: str
    id: int | str | None = None
    cause: int | str | None = None
    action: str | None = None
    observation: str | None = None
    args: dict[str, Any] | None = None
    extras: dict[str, Any] | None = None
    content: Any = None
    message: Any = None
    metadata: Any = None
    exit_code: int | None = None
    tool_call_metadata: dict[str, Any] | None = None


def read(records: Records, timeline: Timeline) -> None:
    run = _Run(timeline)
    records.feed(Decoder(_Event), run.handle, lambda record: "action" in record or "observation" in record or None)
    # An evaluation's output wraps the events, and has the error beside them.
    if (error := text_of(records.field("error"))) and not timeline.is_halted():
        timeline.halt(run.line or 1, cause_in(error), error)


class _Run:
    def __init__(self, timeline: Timeline) -> None:
        self.line = 0
        self._timeline = timeline
        self._calls = Calls(timeline)

    def handle(self, line: int, event: _Event) -> None:
        self.line = line
        if event.action:
            self._act(line, event, event.action, event.args or {})
        elif event.observation == "agent_state_changed":
            self._change_state(line, event.extras or {})
        elif event.observation:
            self._observe(line, event)
        else:
            self._timeline.skipped += 1

    def _act(self, line: int, event: _Event, action: str, arguments: dict[str, Any]) -> None:
        timeline = self._timeline
        text = first_text(arguments, "content") or text_of(event.message)
        if action == "system":
            timeline.prompt(line, text, Speaker.HARNESS)
        elif action == "message" and event.source == "agent":
            timeline.say(line, text)
        elif action == "message":
            timeline.prompt(line, text, speaker_of(text))
        elif action in ("finish", "reject"):
            outputs = object_in(arguments.get("outputs"))
            report = first_text(arguments, "final_thought") or first_text(outputs, "content")
            timeline.say(line, first_text(arguments, "thought"))
            timeline.submit(line, report or ("" if text.startswith(_STOCK_FAREWELL) else text))
        elif action not in _IGNORED and event.source == "agent":
            if action != "think":
                timeline.say(line, first_text(arguments, "thought"))
            name = _TOOLS.get(action, action)
            if action == "edit":
                # For some versions only the model's own call has the arguments.
                arguments = arguments if arguments.get("command") else _asked(event) or arguments
                name = "str_replace_editor" if arguments.get("command") else name
            elif action == "run_ipython" and first_text(arguments, "code").startswith("print(file_editor("):
                name, arguments = ("str_replace_editor", asked) if (asked := _asked(event)) else (name, arguments)
            self._calls.start(str(event.id), name, arguments, line)

    def _observe(self, line: int, event: _Event) -> None:
        key = str(event.cause) if event.cause is not None else next(reversed(self._calls.open), "")
        text, extras = text_of(event.content), event.extras or {}
        failed = event.observation in ("error", "user_rejected")
        if event.observation == "null" or not (call := self._calls.open.pop(key, None)):
            if failed and (cause := cause_in(text)) in (HaltCause.AUTHENTICATION, HaltCause.STEP_LIMIT, HaltCause.IDLE):
                self._timeline.halt(line, cause, text)
        elif call.command or call.target == TERMINAL:
            fields = {"exit_code": event.exit_code, "metadata": event.metadata, **extras, "is_error": failed}
            terminal_answered(self._calls, call, line, text, fields)
        else:
            self._calls.answer(call, line, text, failed or None)

    def _change_state(self, line: int, extras: dict[str, Any]) -> None:
        timeline = self._timeline
        state, reason = first_text(extras, "agent_state"), first_text(extras, "reason")
        stopped_itself = timeline.status in ("finished", "awaiting_user_input")
        timeline.status = state
        if state in ("finished", "awaiting_user_input"):
            timeline.stop()
        elif state in ("error", "rate_limited") and (reason or not timeline.is_halted()):
            timeline.halt(line, cause_in(reason or state), reason or state)
        elif state in ("stopped", "paused") and not stopped_itself and not timeline.is_halted():
            timeline.halt(line, HaltCause.INTERRUPTED, state)


def _asked(event: _Event) -> dict[str, Any]:
    metadata = event.tool_call_metadata or {}
    choices = object_in(metadata.get("model_response")).get("choices")
    message = object_in(object_in(choices[0]).get("message")) if choices and isinstance(choices, list) else {}
    calls = message.get("tool_calls")
    for call in map(object_in, calls if isinstance(calls, list) else ()):
        if call.get("id") == metadata.get("tool_call_id"):
            return arguments_in(object_in(call.get("function")).get("arguments"))
    return {}
