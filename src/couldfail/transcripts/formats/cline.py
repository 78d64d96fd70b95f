"""Cline's `api_conversation_history.json`. Calls are native or XML in the text, and results are mostly text."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from couldfail.transcripts.calls import Calls, PendingCall
from couldfail.transcripts.events import CallState, HaltCause, Speaker
from couldfail.transcripts.halts import cause_in
from couldfail.transcripts.lenient import between, first_text, text_of
from couldfail.transcripts.outcomes import CommandOutcome
from couldfail.transcripts.patches import replacements_in
from couldfail.transcripts.records import Records
from couldfail.transcripts.speakers import speaker_of
from couldfail.transcripts.timeline import Timeline
from couldfail.transcripts.tools import ToolKind, arguments_in

_TURNS_TO_PERSON = ("attempt_completion", "plan_mode_respond", "plan_mode_response", "ask_followup_question")
_TOOLS = (
    *_TURNS_TO_PERSON,
    *"""execute_command read_file write_to_file replace_in_file apply_diff apply_patch search_files list_files
    list_code_definition_names browser_action use_mcp_tool access_mcp_resource load_mcp_documentation new_task new_rule
    act_mode_respond web_fetch web_search condense summarize_task report_bug use_skill use_subagents""".split(),  # noqa: SIM905
)
_PARAMETERS = ("content", "diff", "input", "result", "response", "question", "command", "path", "regex", "url")
"""Those that may quote the others' tags come first."""
_HEADER = r"(?s)\[(\w+)(?: .*?)??\] Result:(?:\n|$)"
_TYPED = r"<(task|feedback|user_message|answer)>"
_NOT_RUN = (
    *("The user denied", "The tool execution failed", "Skipping tool", "Tool was interrupted", "Tool ["),
    *("Command execution blocked", "Access to ", "Task was interrupted", "Missing value", "Unable to apply"),
)
_UNFINISHED = {
    CallState.BACKGROUND: ("Command is still running", "Command is running in the background"),
    CallState.TIMED_OUT: ("Command timed out", "Command execution timed out"),
    CallState.INTERRUPTED: ("Command was cancelled", "Command terminated"),
    CallState.REFUSED: _NOT_RUN,
}


class _Message(Struct, gc=False):
    role: str
    content: str | list[dict[str, Any]]


def read(records: Records, timeline: Timeline) -> None:
    records.feed(Decoder(_Message), _Task(timeline).handle, lambda record: "role" in record or None)


def working_folder_in(text: str) -> str:
    return between(text, "# Current Working Directory (", ") Files")[:4096]


class _Task:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._calls = Calls(timeline)
        self._waiting: list[tuple[str, str, PendingCall]] = []
        """The id, tool and call of each that the last message made."""

    def handle(self, line: int, message: _Message) -> None:
        blocks = [{"text": message.content}] if isinstance(message.content, str) else message.content
        if message.role == "assistant":
            self._waiting = []
            self._assistant(line, blocks)
        else:
            self._user(line, blocks)

    def _assistant(self, line: int, blocks: list[dict[str, Any]]) -> None:
        text, _, interruption = text_of(blocks).partition("[Response interrupted by ")
        native = [block for block in blocks if block.get("type") == "tool_use"]
        for words, name, arguments in [(text, "", {})] if native else _calls_in_text(text):
            self._timeline.say(line, words)
            if name:
                self._start("", name, arguments, line)
        for block in native:
            self._start(first_text(block, "id"), first_text(block, "name"), arguments_in(block.get("input")), line)
        if interruption.startswith(("user]", "API Error]")) or text.startswith("Failure: I did not provide a response"):
            why = f"Response interrupted by {interruption[:-1]}" if interruption else text
            self._timeline.halt(line, HaltCause.API_ERROR if "API" in why else cause_in(why), why)

    def _start(self, call_id: str, name: str, arguments: dict[str, Any], line: int) -> None:
        tool = name
        if name in _TURNS_TO_PERSON:
            tool, arguments = "finish", {"result": first_text(arguments, "result", "response", "question")}
        elif "diff" in arguments:
            edits = [{"old": old, "new": new} for _, old, new in replacements_in(first_text(arguments, "diff"))]
            tool, arguments = "edit", arguments | {"edits": edits or None}
        self._waiting.append((call_id, name, self._calls.start("", tool, arguments, line, self._timeline.cwd)))

    def _user(self, line: int, blocks: list[dict[str, Any]]) -> None:
        rest = iter(blocks)
        for block in rest:
            is_result = block.get("type") == "tool_result"
            text = text_of(block.get("content") if is_result else [block])
            header = re.match(_HEADER, text) if text.startswith("[") else None
            if header:
                # Older versions give the result a block of its own.
                text = text[header.end() :] or ("" if is_result else text_of([next(rest, {})]))
            call = self._take(block.get("tool_use_id"), header[1] if header else "", text)
            if call and call.command:
                self._calls.end(call, line, _outcome(text))
            elif call and call.kind is not ToolKind.FINISH:
                self._calls.answer(
                    call, line, text, True if text.startswith(_NOT_RUN) or block.get("is_error") else None
                )
            elif text:
                self._hear(line, text)

    def _take(self, call_id: Any, tool: str, text: str) -> PendingCall | None:
        for place, (own_id, own_tool, call) in enumerate(self._waiting):
            if (
                call_id == own_id
                or own_tool in (tool, f"use_{tool}")
                or (not call_id and not tool and text.startswith(_NOT_RUN))
            ):
                del self._waiting[place]
                return call
        return None

    def _hear(self, line: int, text: str) -> None:
        if text.startswith("<environment_details>"):
            self._timeline.cwd = self._timeline.cwd or working_folder_in(text)
        elif (opening := re.search(_TYPED, text)) and (typed := between(text, opening[0], f"</{opening[1]}>").strip()):
            self._timeline.prompt(line, typed, speaker_of(typed))
        else:
            self._timeline.prompt(line, text, speaker_of(text, Speaker.HARNESS))


def _calls_in_text(text: str) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each call with the words before it, then the last words alone."""
    opening, at = re.compile(f"<(thinking|{'|'.join(_TOOLS)})>"), 0
    last_thought = text.rfind("</thinking>")
    while found := opening.search(text, at):
        if found[1] == "thinking":
            yield text[at : found.start()], "", {}
            # Some models never close it, and go on to a call.
            at = (
                text.find("</thinking>", found.end()) + len("</thinking>")
                if found.end() <= last_thought
                else found.end()
            )
            continue
        end = text.find(f"</{found[1]}>", found.end())
        yield text[at : found.start()], found[1], _parameters(text[found.end() : None if end < 0 else end])
        at = len(text) if end < 0 else end + len(found[1]) + 3
    yield text[at:], "", {}


def _parameters(body: str) -> dict[str, Any]:
    arguments = {}
    for name in _PARAMETERS:
        before, opened, rest = body.partition(f"<{name}>")
        if opened:
            value, _, after = rest.rpartition(f"</{name}>") if f"</{name}>" in rest else (rest, "", "")
            arguments[name], body = value.strip(), before + after
    return arguments


def _outcome(text: str) -> CommandOutcome:
    """A bare "Command executed." is written whatever the exit code was."""
    if text.startswith("Command timed out") and "Running in background." in text[:100]:
        return CommandOutcome(text, state=CallState.BACKGROUND)
    for state, starts in _UNFINISHED.items():
        if text.startswith(starts):
            return CommandOutcome(text, state=state)
    if not text.startswith("Command "):
        return CommandOutcome(text)
    header, _, output = text.partition("\nOutput:")
    code = re.search(r"(?i)exit code:? (-?\d{1,18})", header)
    return CommandOutcome(output.removeprefix("\n"), int(code[1]) if code else None)
