"""The output of Gemini CLI's `--output-format stream-json`. It tells an exit code only if nothing was printed."""

from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from couldfail.transcripts.calls import Calls
from couldfail.transcripts.events import CallState, HaltCause, Speaker
from couldfail.transcripts.halts import cause_in
from couldfail.transcripts.lenient import first_text, object_in, text_of, whole_number
from couldfail.transcripts.outcomes import CommandOutcome, unfinished
from couldfail.transcripts.records import Records, among
from couldfail.transcripts.speakers import speaker_of
from couldfail.transcripts.timeline import Timeline
from couldfail.transcripts.tools import ToolKind, arguments_in

_NEEDED = frozenset(("init", "message", "tool_use", "tool_result", "error", "result"))
_BLOCKED = "Agent execution blocked: "
_EXITED = "Command exited with code: "


class _Record(Struct, gc=False):
    type: str
    role: str = ""
    content: str = ""
    delta: bool = False
    session_id: str = ""
    tool_id: str = ""
    tool_name: str = ""
    parameters: Any = None
    status: str = ""
    output: Any = None
    error: Any = None
    severity: str = ""
    message: str = ""


def read(records: Records, timeline: Timeline) -> None:
    run = _Run(timeline)
    records.feed(Decoder(_Record), run.handle, lambda record: among(record.get("type"), _NEEDED, frozenset()))
    run.say_pieces()


class _Run:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._calls = Calls(timeline)
        self._pieces: list[str] = []
        self._first_line = 0

    def handle(self, line: int, record: _Record) -> None:
        kind, timeline = record.type, self._timeline
        if kind not in _NEEDED:
            timeline.skipped += 1
            return
        if not (record.role == "assistant" and record.delta):
            self.say_pieces()
        if record.role == "assistant":
            self._first_line = self._first_line or line
            self._pieces.append(record.content)
        elif kind == "message":
            timeline.prompt(line, record.content, speaker_of(record.content))
        elif kind == "tool_use":
            self._calls.start(record.tool_id, record.tool_name, arguments_in(record.parameters), line)
        elif kind == "tool_result":
            self._answer(line, record)
        elif kind == "init":
            timeline.session = record.session_id
        elif kind == "error":
            self._error(line, record)
        else:
            timeline.status = record.status
            if record.status == "error":
                error = object_in(record.error)
                text = first_text(error, "message")
                timeline.halt(line, cause_in(f"{error.get('type')} {text}"), text)

    def say_pieces(self) -> None:
        self._timeline.say(self._first_line, "".join(self._pieces))
        self._pieces, self._first_line = [], 0

    def _error(self, line: int, record: _Record) -> None:
        if record.message.startswith(_BLOCKED):
            self._timeline.prompt(line, record.message.removeprefix(_BLOCKED), Speaker.HOOK)
        elif record.severity == "error" or cause_in(record.message) in (HaltCause.IDLE, HaltCause.STEP_LIMIT):
            self._timeline.halt(line, cause_in(record.message), record.message)

    def _answer(self, line: int, record: _Record) -> None:
        if not (call := self._calls.open.pop(record.tool_id, None)):
            return
        failed = record.status != "success"
        text = first_text(object_in(record.error), "message") or text_of(record.output)
        if call.command:
            self._calls.end(call, line, CommandOutcome(text, state=CallState.REFUSED) if failed else _outcome(text))
        elif text or failed or call.kind is not ToolKind.SEARCH:
            self._calls.answer(call, line, text, failed)
        if call.kind is ToolKind.DELEGATE and not failed:
            self._timeline.delegate(record.tool_id, call.events)


def _outcome(shown: str) -> CommandOutcome:
    if shown.startswith(_EXITED):
        return CommandOutcome("", whole_number(shown.removeprefix(_EXITED).strip()))
    if shown.startswith("Command terminated by signal"):
        return CommandOutcome("", state=CallState.INTERRUPTED)
    return unfinished(shown) or CommandOutcome(shown)
