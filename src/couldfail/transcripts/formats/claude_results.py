"""What Claude Code's tool results mean. "No error" is often not exit code 0."""

import re
from typing import Any

from msgspec import Raw, Struct, ValidationError
from msgspec.json import Decoder

from couldfail.transcripts.calls import Calls, PendingCall
from couldfail.transcripts.events import CallState, ToolCall
from couldfail.transcripts.lenient import ANYTHING, NULL, between, decode, text_of, whole_number
from couldfail.transcripts.outcomes import CommandOutcome, in_background, unfinished
from couldfail.transcripts.timeline import Timeline
from couldfail.transcripts.tools import ToolKind


class Block(Struct, gc=False):
    type: str
    text: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    content: Any = None
    is_error: bool | None = None


class _Detail(Struct, gc=False, rename="camel"):
    stdout: str | None = None
    stderr: str | None = None
    interrupted: bool | None = None
    return_code_interpretation: str | None = None
    background_task_id: str | None = None
    task_id: str | None = None
    persisted_output_path: str | None = None
    persisted_output_size: int | None = None
    agent_id: str | None = None
    file_path: str | None = None
    old_string: str | None = None
    new_string: str | None = None
    original_file: Raw = NULL


_DETAIL: Decoder[_Detail] = Decoder(_Detail)
_NO_OUTPUT = ("(Bash completed with no output)", "Tool ran without output or errors")
_EXIT_1_IS_NO_ERROR = r"(?:^|[|;&\n])\s*(?:e?grep|rg|find|diff|test|\[)\s(?:[^|;&\n'\"]|'[^']*'|\"[^\"]*\"|(?<=>)&)*$"


class Results(Calls):
    def __init__(self, timeline: Timeline) -> None:
        super().__init__(timeline)
        self.version: Any = None
        self.delegated: dict[str, PendingCall] = {}
        """Calls that started a subagent, by their own id and by the subagent's."""

    def take(self, line: int, block: Block, detail: Raw, denied: bool) -> None:
        call = self.open.pop(block.tool_use_id or "", None)
        text = text_of(block.content)
        if not call:
            self._recover_edit(line, _detail_in(detail))
        elif call.command and block.is_error:
            self.end(call, line, CommandOutcome(text, state=CallState.REFUSED) if denied else self._failure(text))
        elif call.command:
            outcome = _success(text, _detail_in(detail), call.command.script)
            if call.kind is ToolKind.WATCH:
                outcome.task = outcome.task or (_detail_in(detail) or _Detail()).task_id or between(text, "(task ", ",")
            self.end(call, line, outcome)
        else:
            self.answer(call, line, text, bool(block.is_error))
            if block.is_error:
                return
            if call.kind is ToolKind.WRITE:
                if isinstance(previous := decode(ANYTHING, (_detail_in(detail) or _Detail()).original_file), str):
                    self.note_previous(call, previous)
            elif call.kind is ToolKind.READ and self.running:
                self._note_output_file(call, text)
            elif call.kind is ToolKind.DELEGATE:
                named = re.findall(r"\bagentId: ([\w-]+)", text[-2000:])
                agent = (_detail_in(detail) or _Detail()).agent_id or (named[-1] if named else block.tool_use_id or "")
                self.timeline.delegate(agent, call.events)
                self.delegated[agent] = self.delegated[block.tool_use_id or ""] = call

    def take_notices(self, line: int, text: str) -> None:
        for notice in text.split("<task-notification>")[1:]:
            self.timeline.stop()
            task, status = between(notice, "<task-id>", "</task-id>"), between(notice, "<status>", "</status>")
            self.notify(line, task, status, between(notice, "<summary>", "</summary>"))

    def notify(self, line: int, task: str, status: str, summary: str) -> None:
        # The summary quotes the command first, so only its end is the client's word.
        code = re.search(r"exit(?: code)? (-?\d{1,9})\)?\.?$", summary.strip())
        if status in ("killed", "stopped"):
            self.end_task(task, line, CommandOutcome("", state=CallState.INTERRUPTED))
        elif status in ("completed", "failed"):
            self.end_task(task, line, CommandOutcome("", int(code[1]) if code else 1 if status == "failed" else None))

    def _failure(self, text: str) -> CommandOutcome:
        first, _, output = text.removeprefix("Error: ").partition("\n")
        code = whole_number(first.removeprefix("Exit code ").strip()) if first.startswith("Exit code ") else None
        if code is None:
            if outcome := unfinished(text):
                return outcome
            # From 2.1 on, whatever ran has an exit code, so this is a hook's or the client's refusal in its own words.
            if isinstance(self.version, str) and self.version >= "2.1":
                return CommandOutcome(text, state=CallState.REFUSED)
            code, output = 1, text
        elif output.startswith(("Command timed out", "[Request interrupted")):
            return CommandOutcome(output, state=CallState.TIMED_OUT if output[0] == "C" else CallState.INTERRUPTED)
        return CommandOutcome(output, code, tail_lost=" characters truncated] ..." in output or _is_cut(output))

    def _note_output_file(self, call: PendingCall, text: str) -> None:
        """A notice holds no output. The agent reads that from the task's file."""
        read = call.events[0]
        if not isinstance(read, ToolCall) or not read.subject.endswith(".output"):
            return
        task = self.running.get(read.subject.removesuffix(".output").replace("\\", "/").rpartition("/")[2])
        if task and task.command and (lines := re.findall(r"(?m)^ *\d+[\t→](.*)", text)):
            task.command.output = self.timeline.holding.keep("\n".join(lines))
            task.command.tail_lost = False

    def _recover_edit(self, line: int, detail: _Detail | None) -> None:
        """Some sessions lack the record of a call, and the file changed all the same."""
        if detail and detail.file_path and detail.new_string is not None:
            arguments = {"path": detail.file_path, "old_string": detail.old_string, "new_string": detail.new_string}
            self.start("", "Edit", arguments, line)
            self.answer(self.open.pop(""), line, "", False)


def _detail_in(raw: Raw) -> _Detail | None:
    try:
        return None if raw is NULL else decode(_DETAIL, raw)
    except ValidationError:
        # Each tool has a shape of its own here, and the result's text says the same.
        return None


def _success(text: str, detail: _Detail | None, script: str) -> CommandOutcome:
    if detail and detail.background_task_id:
        return CommandOutcome(detail.stdout or "", state=CallState.BACKGROUND, task=detail.background_task_id)
    if outcome := in_background(text):
        return outcome
    output = "\n".join(filter(None, (detail.stdout, detail.stderr))) if detail else ""
    if not output:
        output = "" if text in _NO_OUTPUT else text
    cut = _is_cut(output)
    if output.startswith("<persisted-output>"):
        output = output.partition("):\n" if "\nPreview (" in output else "\n")[2].removesuffix("</persisted-output>")
    if not detail:
        # Without the detail, a search that found nothing looks like any success.
        return CommandOutcome(
            output, None if re.search(_EXIT_1_IS_NO_ERROR, script[-500:].rstrip()) else 0, tail_lost=cut
        )
    if detail.persisted_output_path:
        cut = cut or not detail.persisted_output_size or len(output.encode()) + 2 < detail.persisted_output_size
    if detail.interrupted:
        return CommandOutcome(output, state=CallState.INTERRUPTED, tail_lost=cut)
    return CommandOutcome(output, 1 if detail.return_code_interpretation else 0, tail_lost=cut)


def _is_cut(output: str) -> bool:
    return output.startswith("<persisted-output>") or output[-100:].rstrip().endswith(" truncated] ...")
