"""OpenCode: what `opencode export` prints, or its list of messages alone."""

from typing import Any

from msgspec import Struct, field
from msgspec.json import Decoder

from couldfail.transcripts.calls import Calls
from couldfail.transcripts.events import CallState, HaltCause, Speaker
from couldfail.transcripts.halts import cause_in
from couldfail.transcripts.lenient import first_text, object_in, text_of, whole_number
from couldfail.transcripts.outcomes import CommandOutcome
from couldfail.transcripts.records import Records
from couldfail.transcripts.speakers import speaker_of
from couldfail.transcripts.timeline import Timeline
from couldfail.transcripts.tools import ToolKind, arguments_in

_CAUSES = {
    "MessageAbortedError": HaltCause.INTERRUPTED,
    "ProviderAuthError": HaltCause.AUTHENTICATION,
    "MessageOutputLengthError": HaltCause.STEP_LIMIT,
    "ContextOverflowError": HaltCause.STEP_LIMIT,
}


class _State(Struct, gc=False):
    status: str
    input: Any = None
    output: Any = None
    error: Any = None
    metadata: Any = None


class _Part(Struct, gc=False):
    type: str
    id: str = ""
    text: str = ""
    synthetic: bool | None = None
    ignored: bool | None = None
    tool: str = ""
    state: _State | None = None


class _Info(Struct, gc=False):
    role: str
    id: str = ""
    session: str = field(default="", name="sessionID")
    path: Any = None
    summary: Any = None
    finish: str | None = None
    error: Any = None


class _Message(Struct, gc=False):
    info: _Info
    parts: list[_Part]


def read(records: Records, timeline: Timeline) -> None:
    session = _Session(timeline)
    records.feed(Decoder(_Message), session.handle, lambda record: "parts" in record or None)
    info = object_in(records.field("info"))
    timeline.cwd = first_text(info, "directory") or timeline.cwd
    # What was undone stays in the export until the next prompt. Its files have been put back.
    undone = first_text(object_in(info.get("revert")), "partID", "messageID")
    if undone and undone in session.starts:
        del timeline.slots[session.starts[undone] :]


class _Session:
    def __init__(self, timeline: Timeline) -> None:
        self.starts: dict[str, int] = {}
        """Where the slots of each message and part begin."""
        self._timeline = timeline
        self._calls = Calls(timeline)

    def handle(self, line: int, message: _Message) -> None:
        info, timeline = message.info, self._timeline
        timeline.session = timeline.session or info.session
        timeline.cwd = timeline.cwd or first_text(object_in(info.path), "cwd")
        self.starts[info.id] = len(timeline.slots)
        if info.role == "assistant" and info.summary is not True:
            self._assistant(line, message)
            return
        texts = [part for part in message.parts if part.type == "text" and not part.ignored]
        typed = [part for part in texts if info.role == "user" and not part.synthetic]
        text = "\n".join(part.text for part in typed or texts)
        timeline.prompt(line, text, speaker_of(text, Speaker.PERSON if typed else Speaker.HARNESS))

    def _assistant(self, line: int, message: _Message) -> None:
        timeline, info = self._timeline, message.info
        for part in message.parts:
            self.starts[part.id] = len(timeline.slots)
            if part.type == "text":
                timeline.say(line, part.text, may_be_final=info.finish != "tool-calls")
            elif part.type == "tool" and part.state:
                self._use(line, part.tool, part.state)
        if error := object_in(info.error):
            name, data = first_text(error, "name"), object_in(error.get("data"))
            text = first_text(data, "message") or name
            timeline.halt(line, _CAUSES.get(name) or cause_in(f"{data.get('statusCode')} {text}"), text)
        elif info.finish == "length":
            timeline.halt(line, HaltCause.STEP_LIMIT, "the answer reached the limit of tokens")

    def _use(self, line: int, tool: str, state: _State) -> None:
        call = self._calls.start("", tool, arguments_in(state.input), line, self._timeline.cwd)
        metadata, failed = object_in(state.metadata), state.status == "error"
        if state.status == "completed" or failed:
            text = text_of(state.error if failed else state.output)
            if call.command:
                self._calls.end(call, line, _outcome(text, whole_number(metadata.get("exit")), failed))
            else:
                self._calls.answer(call, line, text, failed)
        if call.kind is ToolKind.DELEGATE and (agent := first_text(metadata, "sessionId")):
            self._timeline.delegate(agent, call.events)


def _outcome(text: str, code: int | None, failed: bool) -> CommandOutcome:
    if failed:
        return CommandOutcome(text, state=CallState.INTERRUPTED if "abort" in text[:100] else CallState.REFUSED)
    if code is None and text.rstrip().endswith(("</bash_metadata>", "</shell_metadata>")):
        if "after exceeding timeout" in text[-500:]:
            return CommandOutcome(text, state=CallState.TIMED_OUT)
        if "User aborted" in text[-500:]:
            return CommandOutcome(text, state=CallState.INTERRUPTED)
    return CommandOutcome("" if text == "(no output)" else text, code)
