"""The tasks of a batch, each with the way that it went through the pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from couldfail.core.errors import UsageError
from couldfail.core.verdict import Verdict
from couldfail.pipeline.stages.choice import Pipeline
from couldfail.pipeline.stages.readings import Readings
from couldfail.pipeline.stages.stage_verdict import Meaning, StageVerdict
from couldfail.pipeline.stages.state import Stages, grouped, newest, stages_from
from couldfail.verification.stored_tasks import Closing


class Selection(Struct, frozen=True, kw_only=True):
    tasks: tuple[str, ...] = ()
    label: str | None = None
    since: float | None = None
    until: float | None = None

    def covers(self, time: float) -> bool:
        return (self.since is None or time >= self.since) and (self.until is None or time < self.until)

    def takes(self, said: StageVerdict) -> bool:
        return self.covers(said.time) and self.label in (None, said.batch)


@dataclass
class Passage:
    task: str | None
    """None for the verdicts that name no task."""
    pipeline: Pipeline
    said: list[StageVerdict]
    closing: Closing | None
    readings: Readings

    @property
    def name(self) -> str:
        return self.task or "(no task)"

    @cached_property
    def by_name(self) -> dict[str, list[StageVerdict]]:
        return grouped(sorted(self.said, key=lambda said: (said.time, said.number)), self.pipeline)

    @cached_property
    def standing(self) -> dict[str, StageVerdict]:
        """The newest verdict of each stage and gate."""
        return {name: newest(said, self.pipeline) for name, said in self.by_name.items()}

    @cached_property
    def stages(self) -> Stages:
        """On the task's own last tree: the checkout has moved on to later tasks."""
        bound = [said for said in self.standing.values() if said.tree and self.means(said) is not Meaning.RUNNING]
        last = max(bound, key=lambda said: (said.time, said.number)).tree if bound else None
        tree = self.closing.tree if self.closing else last or self.readings.tree
        return stages_from(self.readings, self.task, self.pipeline, self.said, tree)

    def means(self, said: StageVerdict) -> Meaning:
        return self.pipeline.meaning(said.word, said.name)

    def passed(self, name: str) -> bool:
        return name in self.standing and self.means(self.standing[name]) is Meaning.PASSED

    @property
    def delivered(self) -> bool:
        mandatory = self.pipeline.mandatory
        all_passed = bool(mandatory) and all(map(self.passed, mandatory))
        return self.closing is not None or all_passed or self.passed(self.pipeline.stages[-1])

    def went_past(self, gate: str) -> bool:
        """Whether the task was closed, or passed a stage from the gate's on, after the gate's last word."""
        stages, last = self.pipeline.stages, self.standing.get(gate)
        later = (stage for stage in stages[stages.index(self.pipeline.stage_of(gate)) :] if stage != gate)
        moved_on = (self.passed(stage) and (not last or self.standing[stage].time >= last.time) for stage in later)
        return self.closing is not None or any(moved_on)

    @property
    def contradicted(self) -> bool:
        """Whether its newest receipt is against the very work that the gates saw."""
        entry, works = self.readings.verdicts.get(self.task), self.readings.logs[self.pipeline].works
        if entry is None or entry.verdict is not Verdict.CONTRADICTED:
            return False
        unbound = not any(said.tree for said in self.standing.values())
        return unbound or works.get(entry.tree or "") == works.get(self.stages.tree)

    def has(self, gate: str) -> bool:
        return gate in self.pipeline.stages or gate in self.pipeline.gates


def every_passage(readings: Readings) -> list[Passage]:
    tasks = [task for task in readings.task_ids() if readings.pipeline_of(task)]
    passages = []
    for task in (*tasks, *([None] if readings.project and len(tasks) != 1 else [])):
        pipeline = readings.required_pipeline(task)
        said = readings.said_of(task, pipeline)
        # One approval that names no task cannot stand for several tasks.
        said += readings.said_of(None, pipeline) if len(tasks) == 1 else []
        if task or said:
            passages.append(Passage(task, pipeline, said, readings.closings.get(task or ""), readings))
    return passages


def chosen(passages: Sequence[Passage], selection: Selection) -> list[Passage]:
    """A task is taken whole if one of its verdicts fits. Verdicts that name no task are taken one by one."""
    names = {name.casefold() for name in selection.tasks}
    if unknown := sorted(names - {passage.name.casefold() for passage in passages}):
        raise UsageError(f"no task {unknown[0]!r} was opened with a pipeline, and no verdict names it")
    taken = []
    for passage in (passage for passage in passages if not names or passage.name.casefold() in names):
        fitting = list(filter(selection.takes, passage.said))
        opened = passage.readings.tasks.get(passage.task or "")
        if passage.task is None and fitting:
            taken.append(Passage(None, passage.pipeline, fitting, None, passage.readings))
        elif fitting or (opened and selection.label is None and selection.covers(opened.opened)):
            taken.append(passage)
    return taken
