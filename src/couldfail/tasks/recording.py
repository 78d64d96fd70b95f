"""`task record`: someone's verdict on a stage or gate, bound to the tree that they judged."""

import re
import time
from pathlib import Path

from msgspec import Struct

from couldfail.core.contract_text import nearest
from couldfail.core.errors import UsageError
from couldfail.core.progress import Progress
from couldfail.core.text import one_line
from couldfail.ledger.store import Ledger
from couldfail.pipeline.journal import fit
from couldfail.pipeline.stages.choice import Pipeline, pipeline_in, project_pipeline
from couldfail.pipeline.stages.readings import Readings, read
from couldfail.pipeline.stages.records import RECORDED, StageRecord
from couldfail.pipeline.stages.stage_verdict import KNOWN, Meaning, plain_word
from couldfail.tasks.opening import require_id
from couldfail.tasks.status import require_task
from couldfail.verification.stored_tasks import closing_of, task_named, tasks_in
from couldfail.workspace.git import Repository
from couldfail.workspace.snapshot import snapshot


class Recording(Struct, frozen=True, kw_only=True):
    folder: Path
    task: str
    stage: str
    word: str
    actor: str
    reason: str
    commit: str | None = None
    author: str | None = None
    seconds: float | None = None
    batch: str | None = None


def require_known(readings: Readings, ledger: Ledger, task: str) -> None:
    """Where tasks are opened, a name that nothing has used is a slip. Elsewhere any name is a label."""
    if readings.tasks and task not in readings.task_ids():
        require_task(ledger, task)


def record_verdict(asked: Recording, progress: Progress) -> StageRecord:
    repository = Repository(asked.folder)
    require_id(asked.task)
    work = snapshot(repository).tree
    with Ledger(repository.state, repository.project) as ledger:
        pipeline = _pipeline(repository, ledger, asked.task, work, progress)
        name, word = _name(pipeline, asked.stage), plain_word(fit(asked.word))
        meaning = pipeline.meaning(word, name)
        if not re.fullmatch(r"[^\W\d]\w{0,59}", word):
            raise UsageError(f"{one_line(asked.word, 60)!r} is no verdict: give one word, such as PASS or REJECTED")
        if not fit(asked.actor):
            raise UsageError("a verdict needs --actor NAME: who gives it")
        if not fit(asked.reason) and meaning is not Meaning.RUNNING:
            raise UsageError("a verdict needs --reason TEXT: what it rests on")
        commit = repository.resolve(f"{asked.commit}^{{commit}}") if asked.commit else None
        if asked.commit and not commit:
            progress.warn(f"there is no commit {one_line(asked.commit, 60)} here, so this finishes no stage")
        if meaning is Meaning.UNDECIDED and word not in KNOWN:
            progress.warn(f"{word} is no known verdict, so it is no pass; passing in [pipeline] adds words")
        record = StageRecord(
            version=RECORDED.version,
            name=name,
            word=word,
            time=time.time(),
            actor=fit(asked.actor),
            reason=fit(asked.reason),
            tree=commit and repository.resolve(f"{commit}^{{tree}}") if asked.commit else work,
            commit=commit or fit(asked.commit or "") or None,
            author=fit(asked.author or "") or None,
            seconds=asked.seconds,
            batch=fit(asked.batch or "") or None,
        )
        summary = one_line(": ".join(filter(None, (f"{name} {word} by {record.actor}", record.reason))))
        RECORDED.write(ledger, record, summary, task=asked.task, tree=record.tree, commit=record.commit)
    return record


def _pipeline(repository: Repository, ledger: Ledger, name: str, work: str, progress: Progress) -> Pipeline:
    if task := task_named(ledger, name):
        if closing_of(ledger, task):
            progress.warn(f"task {name} is closed, and this does not reopen it")
        found = pipeline_in(task.contract, f"the contract of task {name}")
    elif next(tasks_in(ledger), None):
        readings = read(repository, ledger, tree=work)
        require_known(readings, ledger, name)
        found = readings.project
    else:
        found = project_pipeline(repository, ledger, work)[0]
    return found or read(repository, ledger, only=name, tree=work).required_pipeline(name)


def _name(pipeline: Pipeline, given: str) -> str:
    if name := pipeline.named(given):
        return name
    names = list(dict.fromkeys((*pipeline.stages, *pipeline.gates)))
    raise UsageError(
        f"there is no stage or gate {one_line(given, 60)!r}; did you mean {nearest(given, names)!r}? "
        f"They are {', '.join(names)}"
    )
