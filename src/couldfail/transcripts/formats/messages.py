"""Plain lists of messages: OpenAI's chat and Responses APIs, and Anthropic's."""

from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from couldfail.transcripts.calls import Calls
from couldfail.transcripts.events import HaltCause, Speaker
from couldfail.transcripts.lenient import first_text, object_in, text_of
from couldfail.transcripts.records import Records
from couldfail.transcripts.speakers import speaker_of
from couldfail.transcripts.timeline import Timeline
from couldfail.transcripts.tools import arguments_in

_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "shell_call", "apply_patch_call")
_BLOCKS = (
    *("text", "tool_use", "tool_result", "thinking", "reasoning", "refusal"),
    *("image", "image_url", "audio", "file", "document"),
)
_OPERATIONS = {"create_file": "Add", "update_file": "Update", "delete_file": "Delete"}


class Extra(Struct, gc=False):
    """What mini-swe-agent adds to a message."""

    actions: list[dict[str, Any]] | None = None
    returncode: int | None = None
    raw_output: str | None = None
    exception_info: str | None = None
    exit_status: str | None = None


class Entry(Struct, gc=False):
    role: str | None = None
    type: str | None = None
    content: str | list[str | dict[str, Any]] | dict[str, Any] | None = None
    tool_calls: list[dict[str, Any]] | None = None
    function_call: dict[str, Any] | None = None
    tool_call_id: str | None = None
    is_error: bool | None = None
    id: Any = None
    call_id: str | None = None
    name: str | None = None
    phase: str | None = None
    status: Any = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    operation: Any = None
    output: Any = None
    extra: Extra | None = None


ENTRY = Decoder(Entry)


def read(records: Records, timeline: Timeline) -> None:
    records.feed(ENTRY, Conversation(timeline).handle, matters)


def matters(record: dict[str, Any]) -> bool | None:
    return True if "role" in record or "call_id" in record else None


class Conversation:
    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self.calls = Calls(timeline)

    def handle(self, line: int, entry: Entry) -> None:
        role, kind = entry.role, entry.type or ""
        if is_foreign := _is_foreign(entry):
            self.timeline.skipped += 1
        if role == "assistant":
            self._assistant(line, entry)
        elif role in ("user", "human"):
            self._user(line, entry.content)
        elif role in ("tool", "function"):
            self._answer(entry.tool_call_id or entry.call_id, line, entry.content, entry.is_error)
        elif role in ("system", "developer"):
            self.timeline.prompt(line, text_of(entry.content), Speaker.HARNESS)
        elif kind in _CALLS:
            arguments = arguments_in(entry.arguments or entry.input or entry.action or _patch_of(entry.operation))
            self._start(entry.call_id or entry.id, entry.name or kind.removesuffix("_call"), arguments, line)
        elif kind.removesuffix("_output") in _CALLS:
            self._answer(entry.call_id or entry.id, line, entry.output, True if entry.status == "failed" else None)
        elif kind != "reasoning" and not is_foreign:
            self.timeline.skipped += 1

    def _assistant(self, line: int, entry: Entry) -> None:
        texts: list[Any] = []
        for block in entry.content if isinstance(entry.content, list) else [entry.content]:
            if isinstance(block, dict) and str(block.get("type")).endswith(("tool_use", "tool_result")):
                self.timeline.say(line, text_of(texts))
                texts = []
                self._block(line, block)
            else:
                texts.append(block)
        self.timeline.say(line, text_of(texts), may_be_final=entry.phase != "commentary")
        for call in entry.tool_calls or ([entry.function_call] if entry.function_call else []):
            function = object_in(call.get("function") or call.get("custom")) or call
            arguments = arguments_in(function.get("arguments") or function.get("input") or function.get("args"))
            self._start(call.get("id"), first_text(function, "name"), arguments, line)

    def _user(self, line: int, content: Any) -> None:
        blocks = content if isinstance(content, list) else []
        results = [block for block in blocks if isinstance(block, dict) and block.get("type") == "tool_result"]
        for block in results:
            self._block(line, block)
        text = text_of(content)
        if text.startswith("[Request interrupted by user"):
            self.timeline.halt(line, HaltCause.INTERRUPTED, text)
        elif text or not results:
            self.timeline.prompt(line, text, speaker_of(text))

    def _block(self, line: int, block: dict[str, Any]) -> None:
        if str(block.get("type")).endswith("tool_use"):
            self._start(block.get("id"), first_text(block, "name"), arguments_in(block.get("input")), line)
        else:
            self._answer(block.get("tool_use_id"), line, block.get("content"), True if block.get("is_error") else None)

    def _start(self, call_id: Any, name: str, arguments: dict[str, Any], line: int) -> None:
        self.calls.start(str(call_id or f"#{len(self.timeline.slots)}"), name, arguments, line)

    def _answer(self, call_id: Any, line: int, content: Any, failed: bool | None) -> None:
        # A result that names no call answers the oldest that is open.
        if call := self.calls.open.pop(str(call_id or next(iter(self.calls.open), "")), None):
            self.calls.answer(call, line, text_of(_joined_runs(content)), failed)


def _is_foreign(entry: Entry) -> bool:
    """Many clients write a `role`, and keep their words or calls where these APIs do not."""
    if not entry.role or entry.tool_calls or entry.function_call:
        return False
    if isinstance(entry.content, list):
        return any(isinstance(block, dict) and not _is_known(block) for block in entry.content)
    return entry.content is None


def _is_known(block: dict[str, Any]) -> bool:
    return first_text(block, "type").endswith(_BLOCKS) or "text" in block


def _patch_of(operation: Any) -> str:
    fields = object_in(operation)
    action = _OPERATIONS.get(first_text(fields, "type"))
    return f"*** {action} File: {fields.get('path')}\n{first_text(fields, 'diff')}" if action else ""


def _joined_runs(content: Any) -> Any:
    """The Responses API's shell tool answers with one result for each command."""
    if not (isinstance(content, list) and content and all("outcome" in object_in(run) for run in content)):
        return content
    runs = [object_in(run) for run in content]
    outcomes = [object_in(run["outcome"]) for run in runs]
    return {
        "output": "".join(first_text(run, "stdout") + first_text(run, "stderr") for run in runs),
        "exit_code": outcomes[-1].get("exit_code"),
        "timed_out": any(outcome.get("type") == "timeout" for outcome in outcomes),
    }
