"""Where a task stands, going by the ledger."""

from collections.abc import Iterator

from msgspec import Struct

from couldfail.core.errors import UsageError
from couldfail.core.report import Report
from couldfail.core.verdict import Rung, Verdict
from couldfail.ledger.keys import trusted_keys
from couldfail.ledger.store import Entry, Ledger
from couldfail.ledger.times import utc
from couldfail.pipeline.stages.choice import pipeline_in
from couldfail.pipeline.stages.logs import bookkeeping_of
from couldfail.pipeline.stages.receipts import is_own_exam, signed_report
from couldfail.pipeline.stages.works import work_ids
from couldfail.verify.pinned import Task, closing_of, task_named
from couldfail.workspace.git import Repository
from couldfail.workspace.state import state_home


class Standing(Struct, frozen=True, kw_only=True):
    id: str
    state: str
    """`open` or `closed`."""
    goal: str
    intent: str | None
    base: str
    branch: str | None
    after: tuple[str, ...]
    opened: str
    opened_by_agent: bool
    closed: str | None
    override: str | None
    verdict: Verdict | None
    """Of the receipt that closed it, else of the newest under its own contract."""
    rung: Rung | None
    tree: str | None
    summary: str | None
    receipt: str | None

    @property
    def supported(self) -> bool:
        return self.verdict is Verdict.SUPPORTED and self.override is None


def require_task(ledger: Ledger, name: str) -> Task:
    if task := task_named(ledger, name):
        return task
    raise UsageError(f"there is no task {name!r}; `couldfail task open` starts one, and `task list` shows them")


def own_verdicts(ledger: Ledger, task: Task) -> Iterator[tuple[Entry, Report]]:
    """Newest first: the whole contract that the task pinned, on its base. A report's claims are judged apart."""
    for entry in (entry for entry in ledger.entries(task=task.id) if entry.receipt):
        report, conditions = signed_report(entry, trusted_keys(state_home()))
        if is_own_exam(report, conditions, task):
            yield entry, report


def is_same_work(repository: Repository, task: Task, tree: str | None, present: str) -> bool:
    """A line in one of the pipeline's logs changes the tree, and not the work."""
    pipeline = None if tree in (None, present) else pipeline_in(task.contract, f"the contract of task {task.id}")
    if tree is None or pipeline is None:
        return tree == present
    works = work_ids(repository, (tree, present), bookkeeping_of(pipeline, repository.root))
    return works[tree] == works[present]


def standing_of(ledger: Ledger, task: Task) -> Standing:
    closing = closing_of(ledger, task)
    verdicts = own_verdicts(ledger, task)
    entry, report = next((pair for pair in verdicts if not closing or pair[0].seq <= closing.entry), (None, None))
    return Standing(
        id=task.id,
        state="closed" if closing else "open",
        goal=task.goal,
        intent=task.intent,
        base=task.base,
        branch=task.branch,
        after=task.after,
        opened=utc(task.opened),
        opened_by_agent=task.by_agent is not None,
        closed=closing.time if closing else None,
        override=closing.override if closing else None,
        verdict=report.verdict if report else None,
        rung=report.rung if report else None,
        tree=report.tree if report else None,
        summary=entry.summary if entry else None,
        receipt=entry.receipt if entry else None,
    )
