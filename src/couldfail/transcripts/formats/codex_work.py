"""Codex's commands, patches and subagents: each call joined with the events that tell how it really ended."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from msgspec import Raw, Struct

from couldfail.transcripts.calls import Calls, PendingCall
from couldfail.transcripts.events import CallState, Command, Edit, Event
from couldfail.transcripts.lenient import NULL, first_text, object_in
from couldfail.transcripts.outcomes import CommandOutcome, ended
from couldfail.transcripts.patches import Change, changes_in_diff, unknown_content
from couldfail.transcripts.timeline import Timeline
from couldfail.transcripts.tools import ToolKind, script_of

if TYPE_CHECKING:
    from couldfail.transcripts.formats.codex_cells import Cell


class Item(Struct, gc=False):
    """Any payload or item. They share most of their keys."""

    type: str = ""
    id: str | None = None
    call_id: str | None = None
    item: "Item | None" = None
    name: str | None = None
    role: str | None = None
    phase: str | None = None
    kind: Any = None
    content: Any = None
    message: Any = None
    fragments: Any = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None
    command: list[str] | str | None = None
    cwd: str | None = None
    process_id: str | int | None = None
    source: Any = None
    status: Any = None
    exit_code: int | None = None
    aggregated_output: str | None = None
    stdout: str | None = None
    stderr: str | None = None
    success: bool | None = None
    changes: Raw = NULL
    agent_thread_id: str | None = None
    agent_path: str | None = None
    last_agent_message: str | None = None
    error: Any = None
    reason: Any = None


class Work(Calls):
    def __init__(self, timeline: Timeline) -> None:
        super().__init__(timeline)
        self.cwd = ""
        self.unmatched: list[PendingCall] = []
        """Commands that a script of code mode names, and of which no event has told yet."""
        self.started_in: dict[str, tuple[list[Event], int]] = {}
        """The slot and the line of the script that left each process running."""
        self._answered: dict[str, PendingCall] = {}
        self._cells: dict[str, Cell] = {}
        self._agents_by_path: dict[str, str] = {}

    def call(self, call_id: str, name: str, arguments: dict[str, Any], line: int) -> None:
        if name == "exec" and "input" in arguments:
            from couldfail.transcripts.formats.codex_cells import Cell

            self._cells[call_id] = Cell(self, first_text(arguments, "input"), line)
            return
        call = self.start(call_id, name, arguments, line, self.cwd)
        call.target = self._agents_by_path.get(call.target.rpartition("/")[2], call.target)

    def output(self, call_id: str, line: int, text: str) -> None:
        if cell := self._cells.pop(call_id, None):
            cell.close(line, text)
        elif call := self.open.pop(call_id, None):
            self._answered[call_id] = call
            if not call.settled:
                self.answer(call, line, text)
            if call.kind is ToolKind.DELEGATE and not call.target and not text.startswith("You are the newly"):
                fields = object_in(text)
                if agent := first_text(fields, "agent_id", "task_name"):
                    self.timeline.delegate(agent, call.events)

    def subagent_seen(self, item: Item) -> None:
        if item.kind == "started" and (agent := item.agent_thread_id):
            call = self.open.get(item.id or "") or self.start("", "spawn_agent", {}, 0)
            call.target = agent
            self._agents_by_path[(item.agent_path or agent).rpartition("/")[2]] = agent
            self.timeline.delegate(agent, call.events)

    def executed(self, call_id: str, line: int, item: Item) -> None:
        if item.source == "unified_exec_interaction":
            return
        call = self.open.get(call_id) or self._answered.get(call_id) or self._unannounced(line, item)
        output = item.aggregated_output or (item.stdout or "") + (item.stderr or "")
        held = call.command.output if call.command else ""
        outcome = ended(output if len(output) >= len(held) else held, item.exit_code)
        if item.status == "declined":
            outcome = CommandOutcome(output, state=CallState.REFUSED)
        elif item.exit_code == -1 and call.command and call.command.state is CallState.BACKGROUND:
            # The client killed it on its way out.
            outcome.state = CallState.BACKGROUND
        elif item.exit_code is None and item.status == "in_progress":
            outcome.state = CallState.BACKGROUND
        self.end(call, line, outcome)
        # Some versions leave the output out of the event, and the call's own result has it.
        call.settled = bool(output) or outcome.state is CallState.REFUSED

    def _unannounced(self, line: int, item: Item) -> PendingCall:
        """The call for a command that a script of code mode ran."""
        script, process = script_of({"command": item.command}), str(item.process_id)
        cwd = (item.cwd or self.cwd).removeprefix("file://")
        cell = next(reversed(self._cells.values()), None)
        earlier = self.started_in.pop(process, None)
        if earlier or not (cell and cell.claim(script)):
            for index, call in enumerate(self.unmatched):
                if call.command and call.command.script[:2000] == script[:2000] and call.target in ("", process):
                    return self.unmatched.pop(index)
        call = self.start("", "shell", {"command": script}, earlier[1] if earlier else cell.line if cell else line, cwd)
        if earlier and call.command:
            call.command.state = CallState.BACKGROUND
        if slot := earlier or (cell and (cell.events, line)):
            self.move_last(slot[0], len(slot[0]))
        return call

    def move_last(self, slot: list[Event], index: int) -> None:
        """Puts the events of the call just started into an earlier slot."""
        events = self.timeline.slots.pop()
        slot[index:index] = events if isinstance(events, list) else []

    def patched(self, call_id: str, line: int, item: Item) -> None:
        call = self.open.get(call_id) or self._answered.get(call_id)
        if not call:
            cell = next(reversed(self._cells.values()), None)
            call = PendingCall(ToolKind.PATCH, [])
            self.add_edits(call, _changes_in(object_in(item.changes), line), cell.line if cell else line)
            if cell:
                cell.events += call.events
                cell.patches_told += 1
            else:
                self.timeline.slots.append(call.events)
        failed = item.success is False or item.status in ("failed", "declined")
        for event in call.events:
            if isinstance(event, Edit):
                self.settle_edit(event, (item.stderr or "the patch was not applied") if failed else "")
        call.settled = not any(isinstance(event, Command) for event in call.events)


def _changes_in(changes: dict[str, Any], line: int) -> Iterator[Change]:
    for path, described in changes.items():
        change = object_in(described)
        # The oldest events name the kind in a key.
        kind = first_text(change, "type") or next(iter(change), "")
        fields = change if "type" in change else object_in(change.get(kind))
        if kind == "add":
            yield path, None, first_text(fields, "content")
        elif kind == "delete":
            yield path, None, None
        elif "unified_diff" in fields:
            yield from changes_in_diff(path, first_text(fields, "unified_diff"), first_text(fields, "move_path"))
        else:
            yield path, unknown_content("before line", line), unknown_content("after line", line)
