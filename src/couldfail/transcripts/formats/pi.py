"""pi: a session file, which is a tree, and the output of `--mode json`."""

import re
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from couldfail.core.text import word_set
from couldfail.transcripts.branches import Branches
from couldfail.transcripts.calls import Calls
from couldfail.transcripts.events import CallState, HaltCause, Speaker
from couldfail.transcripts.halts import cause_in
from couldfail.transcripts.lenient import first_text, text_of
from couldfail.transcripts.outcomes import CommandOutcome
from couldfail.transcripts.records import Records, among
from couldfail.transcripts.speakers import speaker_of
from couldfail.transcripts.timeline import Timeline
from couldfail.transcripts.tools import arguments_in

_NEEDED = frozenset(("session", "message", "message_end", "custom_message"))
_IGNORED = word_set(
    """model_change thinking_level_change usage compaction context_edit branch_summary custom label session_info
    agent_start agent_end agent_settled turn_start turn_end message_start message_update tool_execution_start
    tool_execution_update tool_execution_end queue_update entry_appended compaction_start compaction_end
    auto_retry_start auto_retry_end"""
)


class _Message(Struct, gc=False, rename="camel"):
    role: str
    content: str | list[dict[str, Any]] | None = None
    stop_reason: str | None = None
    error_message: str | None = None
    tool_call_id: str = ""
    tool_name: str = ""
    is_error: bool | None = None


class _Record(Struct, gc=False, rename="camel"):
    type: str
    id: str | None = None
    parent_id: str | None = None
    cwd: str = ""
    message: _Message | None = None
    content: Any = None


def read(records: Records, timeline: Timeline) -> None:
    session = _Session(timeline)
    records.feed(Decoder(_Record), session.handle, lambda record: among(record.get("type"), _NEEDED, _IGNORED))
    session.branches.keep_live()


class _Session:
    def __init__(self, timeline: Timeline) -> None:
        self.branches = Branches(timeline)
        self._timeline = timeline
        self._calls = Calls(timeline)

    def handle(self, line: int, record: _Record) -> None:
        kind, timeline = record.type, self._timeline
        if kind == "session":
            timeline.session, timeline.cwd = record.id or "", record.cwd
            return
        self.branches.begin(record.id, record.parent_id)
        if kind not in _NEEDED:
            timeline.skipped += kind not in _IGNORED
        elif kind == "custom_message":
            self._converse(line, _Message("custom", text_of(record.content)))
        elif record.message:
            self._converse(line, record.message)
        else:
            timeline.damaged(f"line {line} has the wrong shape: a {kind} record without a message")

    def _converse(self, line: int, message: _Message) -> None:
        text = text_of(message.content)
        if message.role == "assistant":
            self._assistant(line, text, message)
        elif message.role != "toolResult":
            otherwise = Speaker.PERSON if message.role == "user" else Speaker.HARNESS
            self._timeline.prompt(line, text, speaker_of(text, otherwise))
        elif call := self._calls.open.pop(message.tool_call_id, None):
            if call.command and message.tool_name in ("bash", "powershell"):
                self._calls.end(call, line, _outcome(text, message.is_error))
            else:
                self._calls.answer(call, line, text, message.is_error)

    def _assistant(self, line: int, text: str, message: _Message) -> None:
        timeline, reason = self._timeline, message.stop_reason
        timeline.say(line, text)
        if reason in ("error", "aborted"):
            # The calls of a message that broke off are never run.
            why = message.error_message or reason
            timeline.halt(line, HaltCause.INTERRUPTED if reason == "aborted" else cause_in(why), why)
            return
        blocks = message.content if isinstance(message.content, list) else []
        asked = [block for block in blocks if block.get("type") == "toolCall"]
        for call in asked:
            self._calls.start(
                first_text(call, "id"), first_text(call, "name"), arguments_in(call.get("arguments")), line
            )
        if reason == "length" and not asked:
            timeline.halt(line, HaltCause.STEP_LIMIT, "the answer reached the limit of tokens")


def _outcome(text: str, is_error: bool | None) -> CommandOutcome:
    """pi's shell tool flags every other exit code than 0 as an error, and names it in a last line."""
    if not is_error:
        return CommandOutcome("" if text == "(no output)" else text, None if is_error is None else 0)
    # An extension may add lines after it.
    told = list(re.finditer(r"(?m)^Command (?:exited with code (-?\d{1,18})$|(timed out|aborted|terminated))", text))
    if not told:
        return CommandOutcome(text, state=CallState.REFUSED)
    output, (code, how) = text[: told[-1].start()].rstrip("\n"), told[-1].groups()
    if code:
        return CommandOutcome(output, int(code))
    return CommandOutcome(output, state=CallState.TIMED_OUT if how == "timed out" else CallState.INTERRUPTED)
