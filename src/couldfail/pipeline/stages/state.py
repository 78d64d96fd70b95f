"""A task's stages, from readings. No I/O.

Invariants:
- Only a passing word, newest for its stage and not on another tree, finishes a stage.
- No word outranks a check that is contradicted on this tree.
- A log that could not be read leaves no stage finished whose verdict it may hide.
- Without a finished stage, nothing is supported.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum

from msgspec import Struct

from couldfail.core.text import plural, some_of
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason, Verdict, judge
from couldfail.ledger.times import utc
from couldfail.pipeline.stages.choice import Pipeline
from couldfail.pipeline.stages.logs import Alarm
from couldfail.pipeline.stages.readings import Readings
from couldfail.pipeline.stages.stage_verdict import KNOWN, Meaning, StageVerdict, VerdictSource


class StageState(StrEnum):
    FINISHED = "finished"
    RUNNING = "running"
    FAILED = "failed"
    STALE = "stale"
    UNDECIDED = "undecided"
    UNREADABLE = "unreadable"
    PENDING = "pending"


class Stage(Struct, frozen=True, kw_only=True):
    name: str
    state: StageState
    mandatory: bool
    verdict: str | None = None
    """The deciding word."""
    unbound: bool = False
    source: VerdictSource | None = None
    where: str | None = None
    actor: str | None = None
    reason: str | None = None
    time: str | None = None
    tree: str | None = None
    note: str | None = None


class Stages(Struct, frozen=True, kw_only=True):
    schema: int = 1
    verdict: Verdict
    reason: Reason | None
    summary: str
    task: str | None
    tree: str
    next: str | None
    missing: tuple[str, ...]
    """Mandatory stages that are not finished."""
    stages: tuple[Stage, ...]
    alarms: tuple[Alarm, ...]
    notices: tuple[str, ...]

    def named(self, state: StageState) -> list[str]:
        return [stage.name for stage in self.stages if stage.state is state]


def stages_of(readings: Readings, task: str | None) -> Stages:
    """On the working tree, or for a closed task on the tree that closed it."""
    pipeline, closing = readings.required_pipeline(task), readings.closings.get(task or "")
    said = readings.said_of(task, pipeline)
    # Beside other tasks, a name that nothing has used may be a slip, and must not borrow a pass.
    if task and (said or task in readings.tasks or not readings.task_ids()):
        said += _without_a_task(readings, task, pipeline)
    return stages_from(readings, task, pipeline, said, closing.tree if closing else readings.tree)


def stages_from(
    readings: Readings, task: str | None, pipeline: Pipeline, said: Iterable[StageVerdict], tree: str
) -> Stages:
    logs, by_name = readings.logs[pipeline].logs, grouped(said, pipeline)
    view = _View(readings, pipeline, tree, task)
    stages = tuple(view.stage(name, by_name) for name in pipeline.stages)
    lacking = unmet(stages)
    gaps = [Gap(Reason.UNAVAILABLE, str(alarm), "") for alarm in logs.alarms[:1]]
    if lacking:
        names = some_of([f"{stage.name} ({stage.state})" for stage in lacking], 10)
        reason = Reason.STALE if all(stage.state is StageState.STALE for stage in lacking) else Reason.PARTIAL
        count = plural(len(lacking), "mandatory stage" if pipeline.mandatory else "stage")
        gaps.append(Gap(reason, f"{count} without a passing verdict: {names}", ""))
    elif not any(stage.state is StageState.FINISHED for stage in stages):
        gaps.append(Gap(Reason.INSUFFICIENT, "no stage has a passing verdict", ""))
    met = "every mandatory stage has a passing verdict"
    met = met if pipeline.mandatory else "no stage is mandatory, and each that ran has passed"
    judgement = judge(Observation(True, met, gaps=tuple(gaps)), Control(Outcome.DIRECT))
    return Stages(
        verdict=judgement.verdict,
        reason=judgement.reason,
        summary=judgement.summary,
        task=task,
        tree=tree,
        next=_next(stages, pipeline),
        missing=tuple(stage.name for stage in lacking if stage.mandatory),
        stages=stages,
        alarms=tuple(logs.alarms),
        notices=tuple(filter(None, (readings.notice if pipeline is readings.project else None, *logs.notices))),
    )


def unmet(stages: Sequence[Stage]) -> list[Stage]:
    """The mandatory ones that are not finished. Where none is mandatory, those that ran and are not."""
    ran = [stage for stage in stages if stage.state is not StageState.PENDING and not _was_skipped(stage)]
    asked = [stage for stage in stages if stage.mandatory] or ran
    return [stage for stage in asked if stage.state is not StageState.FINISHED]


def _was_skipped(stage: Stage) -> bool:
    return KNOWN.get(stage.verdict or "") is Meaning.SKIPPED


def _next(stages: Sequence[Stage], pipeline: Pipeline) -> str | None:
    """A plan goes stale as soon as it is carried out, which is no reason to plan again."""
    for index, stage in enumerate(stages):
        passed = pipeline.meaning(stage.verdict or "", stage.name) is Meaning.PASSED
        built_on = passed and any(later.tree and later.state is not StageState.STALE for later in stages[index + 1 :])
        behind = not stage.mandatory and (_was_skipped(stage) or (built_on and bool(pipeline.mandatory)))
        if stage.state is not StageState.FINISHED and not behind:
            return stage.name
    return None


def grouped(said: Iterable[StageVerdict], pipeline: Pipeline) -> dict[str, list[StageVerdict]]:
    """By stage or gate. Lines of agents that are neither are left out."""
    groups: dict[str, list[StageVerdict]] = {}
    for each in said:
        if name := pipeline.named(each.name):
            groups.setdefault(name, []).append(each)
    return groups


def newest(said: Sequence[StageVerdict], pipeline: Pipeline) -> StageVerdict:
    """Within one second the ledger and each log keep their own order, and between them the worst wins."""
    second = max(int(each.time) for each in said)
    tied = sorted((each for each in said if int(each.time) == second), key=lambda each: each.number)
    last = {each.file: each for each in sorted(tied, key=lambda each: each.time if each.file else 0)}
    return max(last.values(), key=lambda each: list(Meaning).index(pipeline.meaning(each.word, each.name)))


def _without_a_task(readings: Readings, task: str, pipeline: Pipeline) -> Iterator[StageVerdict]:
    """They count for any task, apart from those that a task before it was closed on, and those after its own end."""
    opened, closing = readings.tasks.get(task), readings.closings.get(task)
    start = utc(opened.opened if opened else None)
    earlier = bisect_right(readings.closing_times, start) - bool(closing and closing.time <= start)
    used = readings.closing_times[earlier - 1] if earlier else ""
    for said in readings.logs[pipeline].without_a_task:
        end = bisect_right(said, closing.time, key=lambda each: utc(each.time)) if closing else len(said)
        # Only the last second can decide.
        if end and (last := utc(said[end - 1].time)) > used:
            yield from said[bisect_left(said, last, key=lambda each: utc(each.time)) : end]


class _View:
    def __init__(self, readings: Readings, pipeline: Pipeline, tree: str, task: str | None) -> None:
        self._readings, self._pipeline, self._task = readings, pipeline, task
        self._works = readings.logs[pipeline].works
        self._work = self._works.get(tree, tree)

    def stage(self, name: str, by_name: dict[str, list[StageVerdict]]) -> Stage:
        pipeline = self._pipeline
        said = self._deciding(by_name.get(name, ()))
        state, note = self._state(said) if said else (StageState.PENDING, "no verdict")
        for gate in (gate for gate in pipeline.gates if gate != name and pipeline.stage_of(gate) == name):
            veto = self._deciding(by_name.get(gate, ()))
            if veto and self._state(veto)[0] is StageState.FAILED:
                said, state, note = veto, StageState.FAILED, f"at its gate {gate}"
        alarm = next((alarm for alarm in self._readings.logs[pipeline].logs.alarms if name in alarm.stages), None)
        if alarm and state is not StageState.FAILED:
            said, state, note = None, StageState.UNREADABLE, f"its verdict may be in {alarm.file}"
        if said is None:
            return Stage(name=name, state=state, mandatory=name in pipeline.mandatory, note=note)
        return Stage(
            name=name,
            state=state,
            mandatory=name in pipeline.mandatory,
            verdict=said.word,
            unbound=not (said.tree or said.commit),
            source=said.source,
            where=said.where,
            actor=said.actor,
            reason=said.reason,
            time=utc(said.time),
            tree=said.tree,
            note=note or ("names no task" if self._task and not said.task else None),
        )

    def _deciding(self, said: Sequence[StageVerdict]) -> StageVerdict | None:
        checks = [each for each in said if each.source is VerdictSource.CHECK]
        here = max(filter(self._is_here, checks), key=lambda each: each.number, default=None)
        if here and self._pipeline.meaning(here.word) is Meaning.REJECTED:
            return here
        said = [each for each in said if each.source is not VerdictSource.CHECK] + ([here] if here else checks)
        return newest(said, self._pipeline) if said else None

    def _is_here(self, said: StageVerdict) -> bool:
        return said.tree is None or self._works.get(said.tree, said.tree) == self._work

    def _state(self, said: StageVerdict) -> tuple[StageState, str | None]:
        meaning = self._pipeline.meaning(said.word, said.name)
        if meaning is Meaning.RUNNING:
            return StageState.RUNNING, None
        if meaning is Meaning.PASSED and said.commit and said.commit not in self._readings.commits:
            return StageState.STALE, "the commit that it names does not exist here"
        if not self._is_here(said):
            return StageState.STALE, "the work has changed since"
        if meaning is Meaning.PASSED:
            return StageState.FINISHED, None
        if meaning in (Meaning.REJECTED, Meaning.ERRORED):
            return StageState.FAILED, "it crashed before it decided" if meaning is Meaning.ERRORED else None
        return StageState.UNDECIDED, "that is no pass" if said.word in KNOWN else "an unknown word is no pass"
