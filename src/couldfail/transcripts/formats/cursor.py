"""Cursor's agent transcripts. They record calls and no results, so they can neither prove nor refute a check."""

from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from couldfail.transcripts.calls import Calls
from couldfail.transcripts.events import Speaker
from couldfail.transcripts.halts import cause_in
from couldfail.transcripts.lenient import between, first_text, text_of
from couldfail.transcripts.records import Records
from couldfail.transcripts.speakers import speaker_of
from couldfail.transcripts.timeline import Timeline
from couldfail.transcripts.tools import arguments_in

_REASONING = "[REDACTED]"


class _Message(Struct, gc=False):
    content: str | list[dict[str, Any]]


class _Record(Struct, gc=False):
    role: str = ""
    message: _Message | None = None
    type: str = ""
    status: str = "success"
    error: Any = None


def read(records: Records, timeline: Timeline) -> None:
    calls = Calls(timeline)
    records.feed(Decoder(_Record), lambda line, record: _handle(calls, line, record), lambda r: "role" in r or None)


def _handle(calls: Calls, line: int, record: _Record) -> None:
    timeline = calls.timeline
    if record.message and record.role == "assistant":
        _assistant(calls, line, record.message.content)
    elif record.message and record.role == "user":
        text = text_of(record.message.content)
        typed = between(text, "<user_query>", "</user_query>").strip()
        is_context = not typed and text.lstrip().startswith("<")
        timeline.prompt(line, typed or text, Speaker.HARNESS if is_context else speaker_of(typed or text))
    elif record.type != "turn_ended":
        timeline.skipped += 1
    elif record.status == "success":
        timeline.stop()
    else:
        why = text_of(record.error) or record.status
        timeline.halt(line, cause_in(why), why)


def _assistant(calls: Calls, line: int, content: str | list[dict[str, Any]]) -> None:
    calls.timeline.say(line, text_of(content).rstrip().removesuffix(_REASONING))
    for block in content if isinstance(content, list) else ():
        if block.get("type") == "tool_use":
            call = calls.start("", first_text(block, "name"), arguments_in(block.get("input")), line)
            calls.leave_unrecorded(call)
