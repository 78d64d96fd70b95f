"""Qwen Code: a session's chat file, a tree of Gemini's messages in records like Claude Code's."""

import re
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from couldfail.transcripts.branches import Branches
from couldfail.transcripts.calls import Calls
from couldfail.transcripts.events import CallState, HaltCause, Speaker
from couldfail.transcripts.halts import cause_in
from couldfail.transcripts.lenient import between, first_text, object_in, text_of, whole_number
from couldfail.transcripts.outcomes import CommandOutcome, unfinished
from couldfail.transcripts.records import Records, among
from couldfail.transcripts.speakers import speaker_of
from couldfail.transcripts.timeline import Timeline
from couldfail.transcripts.tools import ToolKind, arguments_in

_NEEDED = frozenset(("user", "assistant", "tool_result"))
_TYPED = (None, "mid_turn_user_message", "cron")
_STOPPED = {"timed_out": CallState.TIMED_OUT, "cancelled": CallState.INTERRUPTED}
_OPENING = r"(?m)^(?:Output|Output \(stdout and stderr combined\)|Stdout): "
_CLOSING = r"\nExit Code: (-?\d{1,18}|\(none\))\nSignal: .*\n(?:Background PIDs: .*\n)?Process Group PGID: "


class _Message(Struct, gc=False):
    parts: list[dict[str, Any]]


class _Result(Struct, gc=False, rename="camel"):
    status: str | None = None
    result_display: Any = None


class _Record(Struct, gc=False, rename="camel"):
    type: str
    subtype: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str = ""
    cwd: str = ""
    message: _Message | None = None
    tool_call_result: _Result | None = None
    system_payload: Any = None


def read(records: Records, timeline: Timeline) -> None:
    chat = _Chat(timeline)
    records.feed(
        Decoder(_Record), chat.handle, lambda record: among(record.get("type"), _NEEDED, frozenset(["system"]))
    )
    chat.branches.keep_live()


class _Chat:
    def __init__(self, timeline: Timeline) -> None:
        self.branches = Branches(timeline)
        self._timeline = timeline
        self._calls = Calls(timeline)
        self._has_answered = False
        """The model has had the last word. Requests that fail now are for titles and memories."""

    def handle(self, line: int, record: _Record) -> None:
        kind, timeline = record.type, self._timeline
        timeline.cwd, timeline.session = timeline.cwd or record.cwd, timeline.session or record.session_id
        halt = self._halt_in(record) if kind == "system" else None
        # Some of the client's notes hang beside the conversation, and nothing follows them.
        is_leaf = kind in _NEEDED or record.subtype == "rewind" or bool(halt)
        self.branches.begin(record.uuid, record.parent_uuid, is_leaf=is_leaf)
        if halt:
            timeline.halt(line, *halt)
        elif kind not in _NEEDED:
            timeline.skipped += kind != "system"
        elif not record.message:
            timeline.damaged(f"line {line} has the wrong shape: a {kind} record without a message")
        else:
            self._converse(line, record, record.message.parts)

    def _halt_in(self, record: _Record) -> tuple[HaltCause, str] | None:
        payload = object_in(record.system_payload)
        event = object_in(payload.get("uiEvent"))
        if event.get("event.name") == "qwen-code.api_error" and not self._has_answered:
            text = first_text(event, "error_message", "error")
            return cause_in(f"{event.get('status_code')} {text}"), text
        if record.subtype == "turn_result" and (state := payload.get("state")) in ("cancelled", "error"):
            text = first_text(object_in(payload.get("error")), "message") or state
            return cause_in(text), text
        return None

    def _converse(self, line: int, record: _Record, parts: list[dict[str, Any]]) -> None:
        asked = [each for part in parts if (each := object_in(part.get("functionCall")))]
        self._has_answered = record.type == "assistant" and not asked
        if record.type == "assistant":
            self._timeline.say(line, "".join(text_of([part]) for part in parts))
            # A stop hook's note is not recorded, so the work may go on with no prompt between.
            if not asked:
                self._timeline.stop()
        elif record.type == "user":
            self._hear(line, text_of(parts), record)
        for each in asked:
            arguments = arguments_in(each.get("args"))
            call = self._calls.start(first_text(each, "id"), first_text(each, "name"), arguments, line, record.cwd)
            if call.command and arguments.get("is_background") is True:
                call.kind = ToolKind.WATCH
        for part in parts:
            if answered := object_in(part.get("functionResponse")):
                self._answer(line, answered, record.tool_call_result or _Result())

    def _hear(self, line: int, text: str, record: _Record) -> None:
        speaker = speaker_of(text, Speaker.PERSON if record.subtype in _TYPED else Speaker.HARNESS)
        for notice in text.split("<task-notification>")[1:] if speaker is Speaker.HARNESS else ():
            code = whole_number(between(notice, "<exit-code>", "</exit-code>"))
            state = CallState.INTERRUPTED if code is None else CallState.FINISHED
            self._calls.end_task(between(notice, "<task-id>", "</task-id>"), line, CommandOutcome("", code, state))
        self._timeline.prompt(line, text, speaker)

    def _answer(self, line: int, answered: dict[str, Any], result: _Result) -> None:
        if not (call := self._calls.open.pop(first_text(answered, "id"), None)):
            return
        response = object_in(answered.get("response"))
        error = text_of(response.get("error"))
        text, failed = error or text_of(response.get("output")), bool(error) or result.status in ("error", "cancelled")
        if call.command:
            shown = result.result_display
            self._calls.end(call, line, _outcome(text, shown if isinstance(shown, dict) else {}, failed))
            return
        self._calls.answer(call, line, text, failed)
        if call.kind is ToolKind.DELEGATE and not failed:
            self._timeline.delegate(first_text(answered, "id"), call.events)


def _outcome(text: str, shown: dict[str, Any], failed: bool) -> CommandOutcome:
    if shown.get("type") == "shell_result":
        code = whole_number(shown.get("exitCode"))
        state = CallState.INTERRUPTED if code is None or shown.get("signal") else CallState.FINISHED
        state = _STOPPED.get(first_text(shown, "outcome"), state)
        return CommandOutcome(first_text(shown, "output"), code if state is CallState.FINISHED else None, state)
    if text.startswith(("Background ", "Foreground command ")):
        task = re.search(r"\bbg_\w+", text)
        return CommandOutcome("", state=CallState.BACKGROUND, task=task[0] if task else "")
    if outcome := unfinished(text):
        return outcome
    # The command may print lines of the same look, but the client's own come last.
    opening, closings = re.search(_OPENING, text), list(re.finditer(_CLOSING, text))
    if not closings:
        return CommandOutcome(text, state=CallState.REFUSED if failed else CallState.FINISHED)
    output = re.sub(
        r"\n(?:Execution )?Error: \(none\)$", "", text[opening.end() if opening else 0 : closings[-1].start()]
    )
    code = whole_number(closings[-1][1])
    state = CallState.INTERRUPTED if code is None else CallState.FINISHED
    return CommandOutcome("" if output == "(empty)" else output, code, state)
