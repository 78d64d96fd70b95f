"""Where a task stands, going by the ledger."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.report import Report
from couldfail.core.verdict import Rung, Verdict
from couldfail.ledger.encoding import from_base64
from couldfail.ledger.keys import PublicKey, trusted_keys
from couldfail.ledger.store import Entry, Ledger
from couldfail.ledger.times import utc
from couldfail.pipeline.stages.choice import pipeline_in
from couldfail.pipeline.stages.logs import bookkeeping_of
from couldfail.pipeline.stages.receipts import is_own_inputs, signed_report
from couldfail.pipeline.stages.same_work import work_ids
from couldfail.verification.stored_tasks import Task, closing_of, task_named
from couldfail.workspace.git import Repository
from couldfail.workspace.state import state_home


class TaskState(Struct, frozen=True, kw_only=True):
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
    signer: str | None = None
    """The id of the receipt's key."""

    @property
    def supported(self) -> bool:
        return self.verdict is Verdict.SUPPORTED and self.override is None


def require_task(ledger: Ledger, name: str) -> Task:
    if task := task_named(ledger, name):
        return task
    raise UsageError(f"there is no task {name!r}; `couldfail task open` starts one, and `task list` shows them")


def keys_in(signers: Sequence[str]) -> list[PublicKey]:
    return [PublicKey(from_base64(signer) or b"") for signer in signers]


def required_signers(task: Task, named: Sequence[PublicKey] = ()) -> list[PublicKey]:
    """Those named now can narrow the task's own, and never widen them."""
    pinned = keys_in(task.signers)
    required = [key for key in named if key in pinned] if pinned and named else [*pinned, *named]
    if pinned and not required:
        raise UsageError(f"task {task.id} was opened with other signers than those that --signer names")
    return required


def own_verdicts(ledger: Ledger, task: Task, signers: Sequence[PublicKey] = ()) -> Iterator[tuple[Entry, Report]]:
    """Newest first: the whole contract that the task pinned, on its base. A report's claims are judged apart."""
    required = required_signers(task, signers)
    trusted = required or trusted_keys(state_home())
    for entry in ledger.entries(task=task.id):
        # Else an older pass would stand in for it.
        if entry.kind == "verdict" and not entry.receipt:
            raise UnavailableError(f"entry {entry.seq} of the ledger was edited: run `couldfail log --check`")
        if not entry.receipt or ((required or ledger.shared) and entry.signer not in (key.id for key in trusted)):
            continue
        report, conditions = signed_report(entry, trusted)
        if required or ledger.shared:
            ledger.require_signed(entry)
        if is_own_inputs(report, conditions, task):
            yield entry, report


def is_same_work(repository: Repository, task: Task, tree: str | None, present: str) -> bool:
    """A line in one of the pipeline's logs changes the tree, and not the work."""
    pipeline = None if tree in (None, present) else pipeline_in(task.contract, f"the contract of task {task.id}")
    if tree is None or pipeline is None:
        return tree == present
    works = work_ids(repository, (tree, present), bookkeeping_of(pipeline, repository.root))
    return works[tree] == works[present]


def standing_of(ledger: Ledger, task: Task) -> TaskState:
    closing = closing_of(ledger, task)
    verdicts = own_verdicts(ledger, task, keys_in(closing.signers) if closing else ())
    entry, report = next((pair for pair in verdicts if not closing or pair[0].seq <= closing.entry), (None, None))
    return TaskState(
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
        signer=entry.signer if entry else None,
    )
