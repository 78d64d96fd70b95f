"""Turns tool calls into events, and joins each with its result."""

import posixpath
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from couldfail.transcripts import tools
from couldfail.transcripts.events import CallState, Command, Edit, Event, Search, ToolCall
from couldfail.transcripts.lenient import between, first_text, object_in, whole_number
from couldfail.transcripts.outcomes import TERMINAL, CommandOutcome, outcome_of
from couldfail.transcripts.patches import BEGIN, Change, patches_in_script
from couldfail.transcripts.timeline import Timeline
from couldfail.transcripts.tools import ToolKind

NO_EFFECT = "the edit changes nothing"
BRIEF = 400
"""Characters kept of what a tool that only reads gave back."""
_UNANSWERED = CallState.UNANSWERED
_FOLDERS = frozenset(("workdir", "cwd", "dir_path", "directory", "working_directory"))
_TARGETS = (
    "task_id",
    "bash_id",
    "shell_id",
    "shellId",
    "session_id",
    "sessionId",
    "pid",
    "agentId",
    "target",
    "to",
    "id",
)
_SCRIPTED = (ToolKind.SHELL, ToolKind.WATCH)
_EDITING = (ToolKind.WRITE, ToolKind.REPLACE, ToolKind.DELETE, ToolKind.EDITOR, ToolKind.PATCH)
_IDLE = (ToolKind.BOOKKEEPING, ToolKind.POLL, ToolKind.KILL, ToolKind.FOLLOW_UP)
_PATCH_ERRORS = ("apply_patch verification failed", "patch rejected", "Invalid patch", "Failed to find ")
_ERRORS = (
    *_PATCH_ERRORS,
    *("Error", "ERROR", "error:", "[ERROR", "<tool_use_error>", "Failed to ", "Invalid ", "unsupported call"),
    *("No replacement was performed", "No changes ", "The user doesn't want", "File already exists", "aborted"),
    *("Your proposed edit has introduced", "String to replace not found", "collab spawn failed"),
)
_NOTHING_FOUND = ("No files found", "No matches", "No results", "Found 0 ", "No file ")


class PendingCall(Struct, gc=False):
    kind: ToolKind
    events: list[Event]
    command: Command | None = None
    target: str = ""
    """The background task or the subagent that it addresses."""
    settled: bool = False
    """A fuller record than the call's own result has told how it ended."""


class Calls:
    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self.open: dict[str, PendingCall] = {}
        self.running: dict[str, PendingCall] = {}
        """By the client's name for a background task. It may have ended since."""
        self._keep = timeline.holding.keep

    def start(self, call_id: str, name: str, arguments: dict[str, Any], line: int, cwd: str = "") -> PendingCall:
        kind = tools.kind_of(name)
        call = self.open[call_id] = PendingCall(kind, [])
        if kind in _SCRIPTED:
            self._start_script(call, arguments, line, cwd)
        elif kind in _EDITING:
            if arguments.get("command") == "view":
                call.kind = ToolKind.READ
            else:
                self.add_edits(call, tools.changes_by(kind, arguments, line), line)
        elif kind is ToolKind.SEARCH:
            query = first_text(arguments, "pattern", "query", "regex", "search_term", "glob", "glob_pattern")
            path = first_text(arguments, "path", "dir_path", "directory", "dir")
            self._add(call, Search(line=line, query=self._keep(query, 2000), path=self._keep(path, 2000)))
        if not call.events:
            if call.kind is ToolKind.FINISH:
                self.timeline.submit(line, tools.report_in(arguments))
                return call
            self._start_other(call, name, arguments, line)
        self.timeline.slots.append(call.events)
        return call

    def _start_script(self, call: PendingCall, arguments: dict[str, Any], line: int, cwd: str) -> None:
        script = tools.script_of(arguments)
        if arguments.get("command") == "" or arguments.get("is_input") in (True, "true"):
            call.kind, call.target = ToolKind.POLL, TERMINAL
            return
        if script.startswith("echo COMPLETE_TASK_AND_SUBMIT"):
            call.kind = ToolKind.FINISH
            return
        folder = "" if _FOLDERS.isdisjoint(arguments) else first_text(arguments, *sorted(_FOLDERS))
        if folder and folder != cwd:
            cwd = posixpath.join(cwd, folder)
        if BEGIN in script:
            self._start_patching(call, script, line, cwd, cwd if folder else "")
        elif script:
            self._start_command(call, script, line, cwd)

    def _start_command(self, call: PendingCall, script: str, line: int, cwd: str) -> None:
        call.command = Command(line=line, script=self._keep(script), state=_UNANSWERED, cwd=cwd)
        call.events.append(self.timeline.own(call.command))

    def _start_patching(self, call: PendingCall, script: str, line: int, cwd: str, folder: str) -> None:
        changes, before, after = patches_in_script(script)
        changes = [(posixpath.join(folder, path), old, new) for path, old, new in changes]
        if before:
            self._start_command(call, script, line, cwd)
        self.add_edits(call, changes, line)
        if not before and (after or not changes):
            self._start_command(call, script, line, cwd)

    def _start_other(self, call: PendingCall, name: str, arguments: dict[str, Any], line: int) -> None:
        idle = call.kind in _IDLE
        if idle and not call.target:
            call.target = next((str(arguments[key]) for key in _TARGETS if key in arguments), "")
        other = ToolCall(
            line=line,
            name=name,
            subject=self._keep(tools.subject_of(arguments), 4000 if call.kind is ToolKind.DELEGATE else BRIEF),
            failed=True,
            could_write=not idle and call.kind is not ToolKind.READ,
            bookkeeping=idle,
        )
        self._add(call, other)

    def add_edits(self, call: PendingCall, changes: Iterable[Change], line: int) -> None:
        keep = self.timeline.holding.keep_edit
        for path, old, new in changes:
            failure = NO_EFFECT if old == new and old is not None else ""
            old, new = old and keep(old), new and keep(new)
            self._add(call, Edit(line=line, path=path, old=old, new=new, failure=failure, unanswered=True))

    def _add(self, call: PendingCall, event: Event) -> None:
        call.events.append(self.timeline.own(event))

    def answer(self, call: PendingCall, line: int, text: str, failed: bool | None = None) -> None:
        """`failed` is None where the format has no flag for it, and the text must tell."""
        if call.command:
            self.end(call, line, outcome_of(text, failed, call.command.script))
            return
        if call.kind is ToolKind.POLL and not failed:
            self.poll(call.target, line, text)
        elif call.kind is ToolKind.SHELL or call.kind is ToolKind.PATCH:
            outcome = outcome_of(text, failed)
            failed = (
                bool(outcome.exit_code) or outcome.state is not CallState.FINISHED or outcome.output.startswith(_ERRORS)
            )
            text = outcome.output
        if failed is None:
            failed = text[:200].lstrip().startswith(_ERRORS) or (
                len(text) < 2000 and bool(object_in(text).get("error"))
            )
        self.settle(call, text, failed)
        if call.kind is ToolKind.KILL and not failed:
            self.end_task(call.target, line, CommandOutcome("", state=CallState.INTERRUPTED))
        elif call.kind is ToolKind.FOLLOW_UP and not failed and call.target in self.timeline.delegations:
            self.timeline.delegate(call.target, call.events)

    def settle(self, call: PendingCall, text: str, failed: bool) -> None:
        for event in call.events:
            if isinstance(event, ToolCall):
                event.failed = failed
                event.output = self._keep(text) if event.could_write else self._keep(text[:BRIEF])
            elif isinstance(event, Edit):
                self.settle_edit(event, (text or "it failed") if failed else "")
            elif isinstance(event, Search) and not failed:
                event.matched = bool(text.strip()) and not _found_nothing(text)

    def leave_unrecorded(self, call: PendingCall) -> None:
        """Where a format keeps no results, a call without one may well have worked."""
        for event in call.events:
            if isinstance(event, ToolCall):
                event.failed = False

    def note_previous(self, call: PendingCall, previous: str) -> None:
        """What a file held before it was written whole."""
        if isinstance(edit := call.events[0], Edit):
            edit.old = self.timeline.holding.keep_edit(previous)
            edit.failure = NO_EFFECT if edit.old == edit.new else ""

    def settle_edit(self, edit: Edit, failure: str) -> None:
        edit.unanswered = False
        if failure:
            edit.failure = failure.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")[:BRIEF]

    def end(self, call: PendingCall, line: int, outcome: CommandOutcome) -> None:
        if len(call.events) > 1 or not call.command:
            errors = [error for error in _PATCH_ERRORS if error in outcome.output]
            refused = outcome.state is CallState.REFUSED or (outcome.exit_code and not call.command)
            for event in call.events:
                if isinstance(event, Edit):
                    self.settle_edit(event, (outcome.output or "it failed") if errors or refused else "")
        if not (command := call.command):
            return
        if command.state is CallState.BACKGROUND and outcome.state is not CallState.BACKGROUND:
            command.ended_line = line
        elif call.kind is ToolKind.WATCH and command.state is CallState.UNANSWERED and not outcome.exit_code:
            state = CallState.BACKGROUND if outcome.state is CallState.FINISHED else outcome.state
            outcome = CommandOutcome("", state=state, task=outcome.task)
        command.output = self._keep(outcome.output)
        command.exit_code, command.state, command.tail_lost = outcome.exit_code, outcome.state, outcome.tail_lost
        if outcome.task:
            self.running[outcome.task] = call

    def poll(self, task: str, line: int, text: str) -> None:
        if text.startswith(("<retrieval_status>", "<status>", "<task_id>")):
            self.go_on(task, line, *_claude_poll(text))
        else:
            self.go_on(task, line, outcome_of(text))

    def go_on(self, task: str, line: int, outcome: CommandOutcome, is_whole: bool = False) -> None:
        """Adds what a poll told to a command that was in the background."""
        call = self.running.get(task)
        if not call or not (command := call.command) or call.settled or outcome.state is CallState.REFUSED:
            return
        if command.state is not CallState.BACKGROUND:
            if task == TERMINAL:
                return
            outcome.exit_code, outcome.state = command.exit_code, command.state
        elif outcome.state is CallState.FINISHED and outcome.exit_code is None and not is_whole:
            outcome.state = CallState.BACKGROUND
        if not is_whole:
            apart = task == TERMINAL and command.output and not command.output.endswith("\n")
            outcome.output = command.output + ("\n" if apart else "") + outcome.output
        self.end(call, line, outcome)

    def end_task(self, task: str, line: int, outcome: CommandOutcome) -> None:
        """Ends a background command on a notice that holds none of its output."""
        call = self.running.get(task)
        if call and call.command and call.command.state is CallState.BACKGROUND:
            outcome.output = call.command.output
            outcome.tail_lost = bool(outcome.output)
            self.end(call, line, outcome)


def _found_nothing(text: str) -> bool:
    return text[:200].removeprefix("<untrusted_context>").lstrip().startswith(_NOTHING_FOUND)


def _claude_poll(text: str) -> tuple[CommandOutcome, bool]:
    """TaskOutput gives all the output so far; the older BashOutput gives what is new."""
    header, whole, rest = text.partition("<output>")
    if whole:
        output = rest.rpartition("</output>")[0].removeprefix("\n")
    else:
        header = text.partition("<stdout>")[0]
        streams = [between(text, f"<{name}>", f"</{name}>").strip("\n") for name in ("stdout", "stderr")]
        output = "".join(stream + "\n" for stream in streams if stream)
    status = between(header, "<status>", "</status>")
    code = whole_number(between(header, "<exit_code>", "</exit_code>"))
    if status in ("killed", "stopped"):
        return CommandOutcome(output, state=CallState.INTERRUPTED), bool(whole)
    if status in ("completed", "failed"):
        return CommandOutcome(output, 1 if code is None and status == "failed" else code), bool(whole)
    return CommandOutcome(output, state=CallState.BACKGROUND), bool(whole)
