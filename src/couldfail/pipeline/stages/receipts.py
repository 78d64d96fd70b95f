"""What a task's signed receipts say about its stages."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from couldfail.core.errors import UnavailableError
from couldfail.core.readings import Found
from couldfail.core.report import CheckResult, Report
from couldfail.core.verdict import overall
from couldfail.ledger.keys import PublicKey
from couldfail.ledger.receipts import Conditions, Signature, read_receipt
from couldfail.ledger.store import Entry
from couldfail.pipeline.stages.choice import Pipeline
from couldfail.pipeline.stages.log_lines import read_time
from couldfail.pipeline.stages.stage_verdict import StageVerdict, VerdictSource
from couldfail.verification.overrides import contract_digest
from couldfail.verification.stored_tasks import Task


def signed_report(entry: Entry, trusted: Sequence[PublicKey]) -> tuple[Report, Conditions]:
    reading = read_receipt(Path(str(entry.receipt)), trusted)
    receipt = reading.value if isinstance(reading, Found) else None
    if not (receipt and receipt.signature is Signature.VALID and receipt.report and receipt.conditions):
        raise UnavailableError(f"the receipt of entry {entry.seq} is missing or altered: run `couldfail log --check`")
    if (receipt.report.task, receipt.report.tree, receipt.report.verdict) != (entry.task, entry.tree, entry.verdict):
        raise UnavailableError(f"the receipt of entry {entry.seq} was replaced: run `couldfail log --check`")
    return receipt.report, receipt.conditions


def is_whole(report: Report, conditions: Conditions) -> bool:
    """Not a step on the way. A report's claims are judged apart."""
    return not report.transcripts and all(override["kind"] != "partial" for override in conditions.overrides)


def is_own_inputs(report: Report, conditions: Conditions, task: Task) -> bool:
    """The whole contract that the task pinned, on its base."""
    pinned = None if task.contract is None else contract_digest(task.contract.encode())
    own = conditions.contract_source in ("task", "flag") and conditions.contract_digest == pinned
    return own and report.base == task.base and is_whole(report, conditions)


def said_by_checks(
    entry: Entry, trusted: Sequence[PublicKey], pipeline: Pipeline, task: Task | None
) -> Iterator[StageVerdict]:
    report, conditions = signed_report(entry, trusted)
    if conditions.contract_digest != pipeline.digest or not is_whole(report, conditions):
        return
    if task and not is_own_inputs(report, conditions, task):
        return
    by_stage: dict[str, list[CheckResult]] = {}
    for check in report.checks:
        if stage := pipeline.stage_of_check(check.id, check.kind):
            by_stage.setdefault(stage, []).append(check)
    for stage, every in by_stage.items():
        checks = [check for check in every if check.required] or every
        verdict = overall(check.verdict for check in checks)
        deciding = next(check for check in checks if check.verdict is verdict)
        runs = [run.seconds for check in checks for run in check.runs if run.seconds is not None]
        yield StageVerdict(
            task=entry.task,
            name=stage,
            word=verdict.upper(),
            source=VerdictSource.CHECK,
            number=entry.seq,
            time=read_time(entry.time) or 0,
            actor=f"check {deciding.id}",
            reason=deciding.summary,
            tree=report.tree,
            seconds=sum(runs) if runs else None,
        )
