"""ATIF, the Agent Trajectory Interchange Format. Tools keep their own names, and there is no field for exit codes."""

from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.json import Decoder

from couldfail.transcripts.calls import PendingCall
from couldfail.transcripts.events import Event, Speaker
from couldfail.transcripts.formats.claude_results import Block, Results
from couldfail.transcripts.formats.codex_cells import printed_by, sole_call
from couldfail.transcripts.lenient import decode, first_text, object_in, text_of, whole_number
from couldfail.transcripts.outcomes import outcome_of
from couldfail.transcripts.records import Records
from couldfail.transcripts.source import RefusedError
from couldfail.transcripts.speakers import speaker_of
from couldfail.transcripts.timeline import MAX_DEPTH, TOO_DEEP, Timeline
from couldfail.transcripts.tools import arguments_in

_CODE_MODE = "code mode"
_HARBOR_SECTIONS = ("[stdout]\n", "[stderr]\n", "[metadata] {", "[error] tool reported failure")


class _ToolCall(Struct, gc=False):
    function_name: str
    tool_call_id: str = ""
    arguments: Any = None


class _Result(Struct, gc=False):
    source_call_id: str | None = None
    content: Any = None
    subagent_trajectory_ref: list[dict[str, Any]] | None = None
    extra: dict[str, Any] | None = None


class _Observation(Struct, gc=False):
    results: list[_Result] = []


class _Step(Struct, gc=False):
    source: str
    message: Any = None
    tool_calls: list[_ToolCall] | None = None
    observation: _Observation | None = None
    is_copied_context: bool | None = None
    extra: dict[str, Any] | None = None


class _Trajectory(Struct, gc=False):
    steps: list[_Step]
    trajectory_id: str | None = None
    session_id: str | None = None
    subagent_trajectories: "list[_Trajectory] | None" = None


def read(records: Records, timeline: Timeline) -> None:
    run, embedded = _Run(timeline), Decoder(_Trajectory)

    def beside(key: str, _position: int, data: bytes) -> None:
        if key == "subagent_trajectories":
            run.embed(decode(embedded, data), 1)

    records.beside = beside
    records.feed(Decoder(_Step), run.handle, lambda _: True)
    run.close()
    timeline.session = text_of(records.field("session_id"))
    if records.field("continued_trajectory_ref"):
        timeline.damaged("the run goes on in another file, which `continued_trajectory_ref` names")


class _Run:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._calls = Results(timeline)
        self._embedded: dict[str, Timeline] = {}
        self._sidechains: dict[str, tuple[_Run, list[Event]]] = {}

    def handle(self, line: int, step: _Step) -> None:
        extra = step.extra or {}
        if not extra.get("is_sidechain"):
            self._step(line, step)
            return
        agent = first_text(extra, "agent_id") or "sidechain"
        if agent not in self._sidechains:
            self._sidechains[agent] = _Run(Timeline(self._timeline.holding, agent)), []
            self._timeline.slots.append(self._sidechains[agent][1])
        self._sidechains[agent][0]._step(line, step)

    def _step(self, line: int, step: _Step) -> None:
        timeline, text = self._timeline, text_of(step.message)
        if step.is_copied_context and timeline.agent:
            return
        if step.source != "agent":
            speaker = speaker_of(text) if step.source == "user" else Speaker.HARNESS
            if speaker is Speaker.HARNESS:
                self._calls.take_notices(line, text)
            timeline.prompt(line, text, speaker)
            return
        timeline.say(line, text.strip().removeprefix("THOUGHT:"))
        waiting = [(tool.tool_call_id, self._start(tool, line)) for tool in step.tool_calls or ()]
        results = sorted(step.observation.results if step.observation else [], key=lambda r: not r.source_call_id)
        for index, result in enumerate(results):
            named = [at for at, (call_id, _) in enumerate(waiting) if call_id == result.source_call_id]
            # One screen of a terminal answers all the keys that were typed into it.
            while not named and len(waiting) > len(results) - index:
                self._calls.answer(waiting.pop(0)[1], line, "")
            call = waiting.pop(named[0] if named else 0)[1] if waiting else None
            if call:
                self._answer(call, line, result, (step.extra or {}) if len(results) == 1 else {})
            for reference in result.subagent_trajectory_ref or ():
                agent = first_text(reference, "trajectory_id", "session_id", "trajectory_path")
                timeline.delegate(agent, (call or self._calls.start("", "task", {}, line)).events)

    def _start(self, tool: _ToolCall, line: int) -> PendingCall:
        name, arguments = tool.function_name, arguments_in(tool.arguments)
        scripted = sole_call(first_text(arguments, "input")) if name == "exec" else None
        name, arguments = scripted or (name, arguments)
        call = self._calls.start("", name, arguments, line)
        call.target = _CODE_MODE if scripted else call.target
        return call

    def _answer(self, call: PendingCall, line: int, result: _Result, step_extra: dict[str, Any]) -> None:
        extra, text = step_extra | (result.extra or {}), text_of(result.content)
        failed = bool(extra.get("tool_result_is_error") or extra.get("is_error"))
        if call.target == _CODE_MODE:
            failed, text = text.startswith("Script failed") and not call.command, printed_by(text)
        metadata = object_in(extra.get("tool_result_metadata") or extra.get("metadata"))
        if "tool_use_result" in metadata or "is_error" in metadata:
            # Harbor's conversion from Claude Code says everything twice.
            for section in _HARBOR_SECTIONS:
                text = ("\n\n" + text).partition("\n\n" + section)[0][2:]
        if isinstance(detail := metadata.get("tool_use_result"), dict) and not result.subagent_trajectory_ref:
            self._calls.open[""] = call
            block = Block("tool_result", content=text, is_error=failed)
            self._calls.take(line, block, Raw(msgspec.json.encode(detail)), False)
        elif call.command and (code := whole_number(extra.get("exit_code", extra.get("returncode")))) is not None:
            outcome = outcome_of(text)
            outcome.exit_code = code if code != -1 else None
            self._calls.end(call, line, outcome)
        else:
            self._calls.answer(call, line, text, failed or None)

    def embed(self, trajectory: _Trajectory, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise RefusedError(TOO_DEEP)
        agent = trajectory.trajectory_id or trajectory.session_id or f"subagent-{len(self._embedded) + 1}"
        run = _Run(Timeline(self._timeline.holding, agent))
        for line, step in enumerate(trajectory.steps, 1):
            run._step(line, step)
        for inner in trajectory.subagent_trajectories or ():
            run.embed(inner, depth + 1)
        run.close()
        self._embedded[agent] = run._timeline

    def close(self) -> None:
        delegations = self._timeline.delegations
        for agent, delegation in delegations.items():
            delegation.recorded = self._embedded.get(agent)
        for agent, (run, slot) in self._sidechains.items():
            (delegations.get(agent) or self._timeline.delegate(agent, slot)).recorded = run._timeline
