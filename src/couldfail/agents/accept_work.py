"""`couldfail accept`: a person answers for what is unverified."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from couldfail.agents.owner_commands import refuse_agents, user_name
from couldfail.core.errors import UsageError
from couldfail.core.progress import Progress
from couldfail.core.report import Finding, Report
from couldfail.core.units import Unit
from couldfail.ledger.receipts import Signature
from couldfail.ledger.store import Ledger
from couldfail.verification.acceptances import Acceptance
from couldfail.verification.accepting import record_acceptance, refusal_of, request_behind, to_accept
from couldfail.verification.job import verify
from couldfail.verification.receipt_check import VERIFY, form_of, open_receipt
from couldfail.verification.request import Request
from couldfail.workspace.git import Repository
from couldfail.workspace.snapshot import snapshot

MAX_REASON_CHARACTERS = 2000
_ENTRIES_SEARCHED = 50


class Accepted(Struct, frozen=True):
    acceptance: Acceptance | None
    """None where nothing was left to accept."""
    units: Sequence[Unit]
    findings: Sequence[Finding]
    report: Report | None
    """The verdict that holds now, if it could be asked for again."""


def accept_work(request: Request, paths: Sequence[Path], reason: str, progress: Progress) -> Accepted:
    repository = Repository(request.folder)
    refuse_agents(repository, "accept unverified work")
    if not reason or len(reason) > MAX_REASON_CHARACTERS:
        raise UsageError(f"--reason has to say what you checked, in at most {MAX_REASON_CHARACTERS:,} characters")
    patterns = [_within(repository, path) for path in paths]
    request, shown = _as_last_judged(request, repository)
    report = shown or verify(request, progress)
    if refusal := refusal_of(report):
        raise UsageError(refusal)
    units, findings = to_accept(report, patterns)
    if not units and not findings:
        return Accepted(None, (), (), report)
    acceptance = record_acceptance(request, report, units, findings, reason=reason, user=user_name())
    return Accepted(acceptance, units, findings, None if shown else verify(request, progress))


def _within(repository: Repository, path: Path) -> str:
    """A link that is itself named is not followed."""
    absolute = Path(os.path.abspath(path))
    for place in (absolute.parent.resolve() / absolute.name, absolute.resolve()):
        if place.is_relative_to(repository.root):
            return "" if place == repository.root else place.relative_to(repository.root).as_posix()
    raise UsageError(f"{path} is outside this repository")


def _as_last_judged(request: Request, repository: Repository) -> tuple[Request, Report | None]:
    """The person answers the verdict that they were shown, which may be a gate's, with a base and intent of its own.

    Also gives that verdict where it cannot be asked for again, as its contract was a file that only it named.
    """
    if request.base or request.task or request.intent or request.contract:
        return request, None
    tree = snapshot(repository).tree
    with Ledger(repository.state, repository.project) as ledger:
        entries = [entry for entry in ledger.entries(_ENTRIES_SEARCHED) if entry.tree == tree and entry.receipt]
    for receipt in (open_receipt(Path(str(entry.receipt)), ()) for entry in entries):
        report, conditions = receipt.report, receipt.conditions
        if (
            receipt.signature is Signature.VALID
            and report
            and report.base
            and conditions
            and form_of(conditions) == VERIFY
        ):
            return request_behind(report, repository), report if conditions.contract_source == "flag" else None
    return request, None
