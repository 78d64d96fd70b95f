"""`task close`: only with a supported receipt and passed stages for the tree as it is, or on a person's word."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from couldfail.core.contract_text import parse_contract
from couldfail.core.errors import UnavailableError
from couldfail.core.progress import Progress
from couldfail.core.report import Report
from couldfail.core.secrets import mask
from couldfail.core.text import one_line
from couldfail.core.verdict import Verdict
from couldfail.ledger.encoding import to_base64
from couldfail.ledger.keys import PublicKey, trusted_keys
from couldfail.ledger.store import Entry, Ledger
from couldfail.ledger.times import utc
from couldfail.pipeline.stages.readings import read
from couldfail.pipeline.stages.state import stages_of
from couldfail.tasks.status import TaskState, is_same_work, own_verdicts, require_task, required_signers, standing_of
from couldfail.verification import background
from couldfail.verification.stored_tasks import CLOSED, Closing, Task, closing_of
from couldfail.workspace.git import Repository
from couldfail.workspace.known_secrets import masked_here
from couldfail.workspace.snapshot import snapshot
from couldfail.workspace.state import state_home


class CloseRefusal(Struct, frozen=True):
    verdict: Verdict
    why: str


def close_task(
    folder: Path, name: str, override: str | None, progress: Progress, signers: Sequence[PublicKey] = ()
) -> tuple[TaskState, CloseRefusal | None]:
    """Closing a closed task changes nothing. With `signers`, only their receipts count."""
    repository = Repository(folder)
    with Ledger(repository.state, repository.project) as ledger:
        task = require_task(ledger, name)
        if override is None and closing_of(ledger, task) is None:
            background.wait(repository, lambda: progress.warn("waiting for the checks that run in the background"))
        with ledger.alone("tasks"):
            refusal = None if closing_of(ledger, task) else _close(ledger, repository, task, override, signers)
        standing = standing_of(ledger, task)
        vouched = standing.supported and any(key.id == standing.signer for key in signers)
        if signers and override is None and not refusal and not vouched:
            refusal = CloseRefusal(Verdict.UNVERIFIED, "it was closed before, and not on a receipt of that signer")
        return standing, refusal


def _close(
    ledger: Ledger, repository: Repository, task: Task, override: str | None, signers: Sequence[PublicKey]
) -> CloseRefusal | None:
    tree = snapshot(repository).tree
    entry, refusal = _receipt_for(ledger, repository, task, tree, signers)
    if unfinished := _unfinished_stages(ledger, repository, task, tree):
        refusal = CloseRefusal(refusal.verdict, f"{unfinished.why}; and {refusal.why}") if refusal else unfinished
    if refusal and override is None:
        return refusal
    newest = entry or next(iter(ledger.entries(1)))
    asked = tuple(to_base64(key.raw) for key in signers)
    closing = Closing(time=utc(), tree=tree, entry=newest.seq, override=override if refusal else None, signers=asked)
    summary = f"closed by override: {override} ({refusal.why})" if refusal else "closed on a supported receipt"
    CLOSED.write(ledger, closing, one_line(masked_here(summary), 500), task=task.id, tree=tree, commit=repository.head)
    return None


def _unfinished_stages(ledger: Ledger, repository: Repository, task: Task, tree: str) -> CloseRefusal | None:
    readings = read(repository, ledger, only=task.id, tree=tree)
    stages = stages_of(readings, task.id) if readings.pipeline_of(task.id) else None
    if stages is None or stages.verdict is Verdict.SUPPORTED:
        return None
    return CloseRefusal(stages.verdict, f"{mask(stages.summary)}; see `couldfail resume {task.id}`")


def _receipt_for(
    ledger: Ledger, repository: Repository, task: Task, tree: str, signers: Sequence[PublicKey]
) -> tuple[Entry | None, CloseRefusal | None]:
    required = required_signers(task, signers)
    again = "have that signer verify it" if required else f"run `couldfail verify --task {task.id}`"
    specs = parse_contract(task.contract or "", f"the contract of task {task.id}").checks.values()
    # An amended commit has the same tree, and is not the one that was pushed.
    by_commit = any(spec.needs_delivery and not spec.off for spec in specs)
    why = "it has no receipt under its own contract and base"
    why += " from a signer that it requires" if required else _strangers_on(ledger, task)
    for entry, report in own_verdicts(ledger, task, signers):
        if not is_same_work(repository, task, report.tree, tree) or (by_commit and report.commit != repository.head):
            why = "its receipts are stale: the work has changed since"
        elif report.verdict is Verdict.SUPPORTED and (artefact := _altered_artefact(report, repository.root)):
            return None, CloseRefusal(
                Verdict.UNVERIFIED, f"its receipt is stale: {artefact} has changed since; {again}"
            )
        elif report.verdict is Verdict.SUPPORTED:
            return entry, None
        else:
            return entry, CloseRefusal(report.verdict, f"it is {report.verdict}: {entry.summary}")
    return None, CloseRefusal(Verdict.UNVERIFIED, f"{why}; {again}")


def _strangers_on(ledger: Ledger, task: Task) -> str:
    trusted = {key.id for key in trusted_keys(state_home())}
    signers = (entry.signer for entry in ledger.entries(task=task.id) if entry.receipt)
    stranger = next((signer for signer in signers if signer not in trusted), None)
    return f" from a trusted key (name the key {stranger[:16]} with --signer, if you trust it)" if stranger else ""


class _Artefact(Struct, frozen=True):
    path: str
    source: str
    sha256: str | None = None


class _Artefacts(Struct, frozen=True):
    files: tuple[_Artefact, ...] = ()


def _altered_artefact(report: Report, root: Path) -> str | None:
    """The tree does not cover what git ignores, or what lies outside the repository."""
    checks = (check for check in report.checks if check.kind == "file" and check.required)
    for facts in (facts for check in checks for facts in check.evidence_as(_Artefacts).files):
        if facts.source == "checkout" and _digest(root / Path(facts.path).expanduser()) != facts.sha256:
            return facts.path
    return None


def _digest(place: Path) -> str | None:
    if not place.is_file():
        return None
    try:
        with place.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise UnavailableError(f"{place} cannot be read: {error.strerror}") from error
