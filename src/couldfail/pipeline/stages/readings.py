"""Reads all that stages depend on: the ledger, the logs and git, once each however many tasks there are."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import msgspec
from msgspec.structs import replace

from couldfail.core.contract import FILE_NAME
from couldfail.core.errors import UsageError
from couldfail.ledger.keys import trusted_keys
from couldfail.ledger.store import Entry, Ledger
from couldfail.pipeline.stages.choice import Pipeline, pipeline_in, project_pipeline
from couldfail.pipeline.stages.logs import Logs, bookkeeping_of, read_logs
from couldfail.pipeline.stages.receipts import said_by_checks
from couldfail.pipeline.stages.records import DRILLED, RECORDED, said_in
from couldfail.pipeline.stages.same_work import resolved, work_ids
from couldfail.pipeline.stages.stage_verdict import StageVerdict
from couldfail.verification.overrides import ACCEPTED, PAUSE
from couldfail.verification.stored_tasks import CLOSED, Closing, Task, tasks_in
from couldfail.workspace.git import Repository
from couldfail.workspace.snapshot import snapshot
from couldfail.workspace.state import state_home

ByTask = dict[str | None, list[StageVerdict]]


@dataclass
class LogReading:
    """Shared by the contracts that have the same `[pipeline]`."""

    logs: Logs
    by_task: ByTask
    works: dict[str, str] = field(default_factory=dict)
    """For each tree, an id that leaves these logs out."""

    @cached_property
    def without_a_task(self) -> list[list[StageVerdict]]:
        """Those of each name, oldest first."""
        by_name: dict[str, list[StageVerdict]] = {}
        for said in sorted(self.by_task.get(None, ()), key=lambda said: said.time):
            by_name.setdefault(said.name, []).append(said)
        return list(by_name.values())


@dataclass
class Readings:
    tree: str
    tasks: dict[str, Task]
    """Those that were opened, newest first."""
    pinned: Mapping[str, Pipeline | None]
    project: Pipeline | None = None
    notice: str | None = None
    """About the project's pipeline."""
    closings: dict[str, Closing] = field(default_factory=dict)
    in_ledger: ByTask = field(default_factory=dict)
    logs: dict[Pipeline, LogReading] = field(default_factory=dict)
    commits: set[str] = field(default_factory=set)
    """Of the commits that verdicts name, those that exist."""
    notes: list[Entry] = field(default_factory=list)
    """Drills, pauses and accepted contracts, oldest first."""
    verdicts: dict[str | None, Entry] = field(default_factory=dict)
    """With `history`, each task's newest."""

    @cached_property
    def closing_times(self) -> list[str]:
        return sorted(closing.time for closing in self.closings.values())

    def pipeline_of(self, task: str | None) -> Pipeline | None:
        return self.pinned.get(task or "", self.project)

    def required_pipeline(self, task: str | None) -> Pipeline:
        if pipeline := self.pipeline_of(task):
            return pipeline
        whose = f"the contract that task {task} pinned" if task in self.pinned else FILE_NAME
        raise UsageError(f'there are no stages: {whose} has no [pipeline], such as stages = ["build", "qa"]')

    def said_of(self, task: str | None, pipeline: Pipeline) -> list[StageVerdict]:
        return [*self.in_ledger.get(task, ()), *self.logs[pipeline].by_task.get(task, ())]

    def task_ids(self) -> list[str]:
        """Those that were opened, and those that only a verdict names."""
        in_logs = self.logs[self.project].by_task if self.project else {}
        return [task for task in dict.fromkeys((*reversed(self.tasks), *self.in_ledger, *in_logs)) if task]


def read(
    repository: Repository,
    ledger: Ledger,
    *,
    only: str | None = None,
    tree: str | None = None,
    history: bool = False,
    among: Container[str | None] | None = None,
) -> Readings:
    """`only` spares the contracts and receipts of other tasks. `history` reads receipts that decide nothing now.

    `among` promises that only these tasks' stages will be asked for, which spares git the trees that closed the rest.
    """
    tree = tree or snapshot(repository).tree
    tasks = {task.id: task for task in tasks_in(ledger)}
    wanted = [tasks[only]] if only in tasks else [] if only else list(tasks.values())
    texts = {task.contract: task.id for task in wanted}
    parsed = {text: pipeline_in(text, f"the contract of task {name}") for text, name in texts.items()}
    readings = Readings(tree, tasks, {task.id: parsed[task.contract] for task in wanted})
    if only not in tasks:
        readings.project, readings.notice = project_pipeline(repository, ledger, tree)
    pipelines = [pipeline for pipeline in (readings.project, *parsed.values()) if pipeline]
    if not pipelines:
        return readings
    recorded = []
    others = (CLOSED.kind, DRILLED, PAUSE, ACCEPTED)
    for entry in ledger.every_note(RECORDED.kind, lambda: trusted_keys(state_home()), *others):
        if entry.kind == RECORDED.kind:
            recorded.append(said_in(entry))
        elif entry.kind == CLOSED.kind:
            readings.closings[str(entry.task)] = CLOSED.read(entry.data, entry.seq)
        else:
            readings.notes.append(entry)
    spelling = {name.casefold(): name for name in (*(said.task for said in recorded), *tasks, only) if name}
    readings.in_ledger = _by_task(recorded, {}, repository, readings)
    verdicts = ledger.entries(task=only) if history or any(pipeline.has_checks for pipeline in pipelines) else []
    believed = {key.id for key in trusted_keys(state_home())} if ledger.shared else None
    verdicts = [each for each in verdicts if each.kind == "verdict" and (believed is None or each.signer in believed)]
    readings.verdicts = {entry.task: entry for entry in reversed(verdicts)}
    closed = (closing.tree for task, closing in readings.closings.items() if among is None or task in among)
    trees = {tree, *closed, *(entry.tree for entry in verdicts)}
    shared: dict[bytes, LogReading] = {}
    for pipeline in pipelines:
        if (key := msgspec.json.encode(pipeline.spec)) not in shared:
            logs = read_logs(pipeline, repository, {name.casefold() for name in tasks})
            shared[key] = each = LogReading(logs, _by_task(logs.said, spelling, repository, readings))
            groups = (*each.by_task.items(), *readings.in_ledger.items())
            named = {said.tree for task, group in groups if not only or task in (only, None) for said in group}
            known = resolved(repository, filter(None, trees | named), "tree")
            each.works = work_ids(repository, known.values(), bookkeeping_of(pipeline, repository.root))
        readings.logs[pipeline] = shared[key]
    _read_receipts(readings, verdicts, history=history)
    return readings


def _by_task(
    said: Sequence[StageVerdict], spelling: dict[str, str], repository: Repository, readings: Readings
) -> ByTask:
    """With ids in full, and a commit's tree where the verdict names only the commit."""
    commits = resolved(repository, (each.commit for each in said if each.commit), "commit")
    trees = resolved(repository, filter(None, (each.tree or each.commit for each in said)), "tree")
    readings.commits.update(commits.values())
    groups: ByTask = {}
    for each in said:
        task = each.task
        if task and each.file and task not in readings.tasks:
            task = spelling.setdefault(task.casefold(), task)
        tree, commit = trees.get(each.tree or each.commit or "", each.tree), commits.get(each.commit or "", each.commit)
        groups.setdefault(task, []).append(replace(each, task=task, tree=tree, commit=commit))
    return groups


def _read_receipts(readings: Readings, newest_first: Iterable[Entry], *, history: bool) -> None:
    """Of each task, the newest that speaks of a stage, and the newest such on the work as it is."""
    trusted = trusted_keys(state_home())
    any_read: set[str | None] = set()
    settled: set[str | None] = set()
    for entry in newest_first:
        pipeline, task = readings.pipeline_of(entry.task), entry.task
        if pipeline is None or not pipeline.has_checks:
            continue
        works, closing = readings.logs[pipeline].works, readings.closings.get(task or "")
        present = closing.tree if closing else readings.tree
        current = works.get(entry.tree or "", entry.tree) == works.get(present, present)
        wanted = history or (task not in settled and (current or task not in any_read))
        if wanted and (said := list(said_by_checks(entry, trusted, pipeline, readings.tasks.get(task or "")))):
            readings.in_ledger.setdefault(task, []).extend(said)
            any_read.add(task)
            if current:
                settled.add(task)
