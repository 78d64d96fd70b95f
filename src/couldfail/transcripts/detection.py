"""Tells a transcript's format from its content, and says what a file looks like if it is none."""

import io
from collections.abc import Callable
from itertools import chain, islice
from typing import Any, TypeAlias

from msgspec import DecodeError, Raw
from msgspec.json import Decoder

from couldfail.core.text import some_of
from couldfail.transcripts.lenient import first_text, object_in, text_of
from couldfail.transcripts.records import Entry, Records, lines_of
from couldfail.transcripts.source import RefusedError, TranscriptStream
from couldfail.transcripts.timeline import Timeline

Fields: TypeAlias = dict[str, Any]

_MEMBERS = Decoder(dict[str, Raw])
_LOOKED_AT = 200
_MAX_LOOKED_AT = 16 * 2**20
_LISTS = ("", "messages", "trajectory", "history", "steps", "events", "input", "output", "items", "conversation")
_CLAUDE_OPENINGS = ("queue-operation", "file-history-snapshot", "last-prompt", "permission-mode", "api-request")
_COPILOT_OPENINGS = ("session.start", "user.message", "assistant.message")
_RESPONSE_ITEMS = ("function_call", "custom_tool_call", "local_shell_call", "shell_call")


def _is_qwen(record: Fields, kind: str) -> bool:
    """Its envelope is Claude Code's."""
    return "parentUuid" in record and ("provenance" in record or "parts" in _message_of(record))


def _message_of(record: Fields) -> Fields:
    return object_in(record.get("message"))


def _is_claude(record: Fields, kind: str) -> bool:
    if kind in ("user", "assistant"):
        return isinstance(record.get("message"), dict)
    if kind in ("system", "result"):
        return "subtype" in record
    return kind in _CLAUDE_OPENINGS or "leafUuid" in record or ("parentUuid" in record and bool(kind))


def _is_codex(record: Fields, kind: str) -> bool:
    if kind in ("session_meta", "response_item", "event_msg", "turn_context"):
        return "payload" in record
    return "record_type" in record or (not kind and {"id", "timestamp", "instructions"} <= record.keys())


def _is_gemini_stream(record: Fields, kind: str) -> bool:
    return (kind == "init" and "session_id" in record) or (kind == "tool_use" and "tool_id" in record)


def _is_gemini(record: Fields, kind: str) -> bool:
    return kind == "gemini" or ("projectHash" in record and "messages" not in record)


def _is_openhands_v0(record: Fields, kind: str) -> bool:
    return "source" in record and "step_id" not in record and ("action" in record or "observation" in record)


FORMATS: dict[str, tuple[str, Callable[[Fields, str], bool]]] = {
    "qwen-code": ("qwen", _is_qwen),
    "claude-code": ("claude", _is_claude),
    "codex": ("codex", _is_codex),
    "codex-exec": ("codex_exec", lambda _, kind: kind in ("thread.started", "turn.started", "item.completed")),
    "gemini-cli": ("gemini", _is_gemini),
    "gemini-cli-stream": ("gemini_stream", _is_gemini_stream),
    "copilot-cli": ("copilot", lambda record, kind: kind in _COPILOT_OPENINGS and "data" in record),
    "pi": ("pi", lambda record, kind: kind == "session" and "cwd" in record and "id" in record),
    "opencode": ("opencode", lambda record, _: "info" in record and "parts" in record),
    "cursor": ("cursor", lambda record, kind: not kind and "role" in record and "content" in _message_of(record)),
    "openhands": ("openhands", lambda record, _: "source" in record and first_text(record, "kind").endswith("Event")),
    "openhands-v0": ("openhands_v0", _is_openhands_v0),
    "atif": ("atif", lambda record, _: "step_id" in record and "source" in record),
    "swe-agent": ("swe_agent", lambda record, _: "action" in record and "observation" in record),
    "messages": (
        "messages",
        lambda record, kind: "role" in record or (kind in _RESPONSE_ITEMS and "call_id" in record),
    ),
    "mini-swe-agent": ("mini_swe_agent", lambda _record, _kind: False),
    "cline": ("cline", lambda _record, _kind: False),
    "aider": ("aider", lambda _record, _kind: False),
}
"""The module that reads each, and its mark on one record. `_dialect` tells apart those that look alike at first."""


def detect(source: TranscriptStream, timeline: Timeline) -> tuple[str, Records, Callable[[], str]]:
    """The format, its records, and a question to ask after them: why they stopped early, if they did."""
    sample = source.sample
    start = sample[: 2**16].lstrip()
    if not start:
        raise RefusedError(source.broken or "it is empty")
    is_aider = start.startswith(b"# aider chat started at ")
    if not _opens_list(start) and (name := "aider" if is_aider else _format_of_lines(sample)):
        return name, Records(lines_of(source, timeline), timeline), lambda: source.broken
    if start[:1] != b"{" and not _opens_list(start):
        raise RefusedError(_not_json(sample))
    return _detect_document(source, timeline)


def format_of(record: Fields) -> str:
    kind = first_text(record, "type")
    return next((name for name, (_, marks) in FORMATS.items() if marks(record, kind)), "")


def _opens_list(start: bytes) -> bool:
    """As opposed to a log whose lines begin like "[INFO]"."""
    return start[:1] == b"[" and not start[1:100].lstrip()[:1].isalpha()


def _format_of_lines(sample: bytes) -> str:
    lines = [line for line in islice(io.BytesIO(sample), 5000) if not line.isspace()][:_LOOKED_AT]
    objects = [line for line in lines if line[:100].lstrip(b" \t").startswith(b"{")]
    # Some damage is allowed for, but not a document with a record on each line, nor prose that quotes records.
    if not objects or lines[0][:100].strip() == b"{" or (lines[0] is not objects[0] and 2 * len(objects) < len(lines)):
        return ""
    for line in objects:
        if name := format_of(_outline(line)):
            return _dialect(name, {}, objects)
    return ""


def _outline(line: bytes | Raw, nested: bool = False) -> Fields:
    """Leaves long values out: one line may be a whole document."""
    try:
        members = _MEMBERS.decode(line)
    except (DecodeError, UnicodeError, RecursionError):
        return object_in(line) if len(line) < 2**20 else {}
    outline = {key: _outline_of(value) for key, value in members.items()}
    if outline.get("message") == {} and not nested:
        outline["message"] = _outline(members["message"], nested=True)
    return outline


def _outline_of(value: Raw) -> Any:
    start = bytes(memoryview(value)[:100])
    return {} if start[:1] == b"{" else start[1:-1].decode(errors="replace") if start[:1] == b'"' else None


def _dialect(name: str, fields: dict[str, bytes], items: list[bytes]) -> str:
    if name != "messages":
        return name
    records = [object_in(item) for item in items[:8]]
    if "agent" in records[0] and ("message_type" in records[0] or "environment" in fields or "history" in fields):
        return "swe-agent"
    if _is_cline(records[0], items[:8]):
        return "cline"
    info = fields.get("info", b"")
    if b"mini-swe-agent" in fields.get("trajectory_format", b"") or b'"mini_version"' in info:
        return "mini-swe-agent"
    for record, item in zip(records, items, strict=False):
        if "actions" in object_in(record.get("extra")):
            return "mini-swe-agent"
        if record.get("role") == "user" and b'"<returncode>' in item and b'"tool_result"' not in item:
            return "mini-swe-agent"
    if b'"exit_status"' in info or any(b"echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT" in item for item in items[:8]):
        return "mini-swe-agent"
    return name


def _is_cline(first: Fields, items: list[bytes]) -> bool:
    """Other harnesses wrap their task in `<task>` too."""
    opening = text_of(first.get("content"))
    told = any(b"] Result:" in item or b"attempt_completion" in item for item in items)
    return first.get("role") == "user" and ("<environment_details>" in opening or (told and "<task>" in opening))


def _detect_document(source: TranscriptStream, timeline: Timeline) -> tuple[str, Records, Callable[[], str]]:
    from couldfail.transcripts.document import Document

    document = Document(source)
    entries = document.entries()
    seen: list[Entry] = []
    fields: dict[str, bytes] = {}
    first_item: Fields = {}
    name, key, held = "", "", 0
    for entry in entries:
        key, position, data = entry
        if position > _LOOKED_AT:
            continue
        if (held := held + len(data)) < _MAX_LOOKED_AT or key in _LISTS:
            seen.append(entry)
        if not position:
            fields[key] = data[: 2**16]
        elif key in _LISTS:
            record = object_in(data)
            first_item = first_item or record
            name = "gemini-cli" if key == "messages" and "projectHash" in fields else format_of(record)
            if name:
                seen += islice(entries, 8 if name == "messages" else 0)
                name = _dialect(name, fields, [item for where, at, item in seen if at and where == key])
                break
            if held > 4 * _MAX_LOOKED_AT:
                break
    if not name:
        name, key = _format_without_records(fields), "messages"
    if not name:
        record = dict.fromkeys(fields) or first_item
        raise RefusedError(source.broken or _foreign(record, document.broken, document.followed, bool(fields)))

    def why_broken() -> str:
        if document.followed:
            raise RefusedError("it holds several runs, one after another: give each in a file of its own")
        return source.broken or document.broken

    return name, Records(chain(seen, entries), timeline, key=key, unit="record"), why_broken


def _format_without_records(fields: dict[str, bytes]) -> str:
    """A run that ended before its first step is a transcript all the same."""
    if b"mini-swe-agent" in fields.get("trajectory_format", b""):
        return "mini-swe-agent"
    if fields.get("schema_version", b"").startswith(b'"ATIF'):
        return "atif"
    if "trajectory" in fields and "info" in fields:
        return "swe-agent"
    if "messages" in fields and b'"ses_' in fields.get("info", b""):
        return "opencode"
    return "gemini-cli" if "projectHash" in fields else ""


def _foreign(record: Fields, broken: str, followed: bool, is_object: bool) -> str:
    if "hook_event_name" in record or "stdin" in record:
        return "it looks like a hook log or a hook's input, not a transcript: give the file in its `transcript_path`"
    if broken and not followed:
        return f"it starts like JSON, but {broken} before any record of a known transcript"
    if not record:
        return "it is JSON, but no known transcript: it holds no records"
    keys = some_of([key[:40] for key in record], 8)
    whose = "its keys" if is_object and not followed else "the keys of its first record"
    return f"it is JSON, but no known transcript: {whose} are {keys}"


def _not_json(sample: bytes) -> str:
    if sample.startswith(b"PK\3\4") or sample[257:262] == b"ustar":
        return "it is an archive: unpack it, and give a file or the folder"
    if sample.startswith(b"SQLite format"):
        return "it is an SQLite database, not a transcript"
    if b"\0" in sample[:8000] or sample[:8000].decode(errors="replace").count("\ufffd") > len(sample[:8000]) // 10:
        return "it is a binary file, not a transcript"
    if sample.startswith(b"version https://git-lfs"):
        return "it is a Git LFS pointer: fetch the file with `git lfs pull`"
    return f"it is {'XML or HTML' if sample.lstrip()[:1] == b'<' else 'plain text'}, not a transcript"
