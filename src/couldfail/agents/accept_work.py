"""`couldfail accept`: a person answers for what is unverified."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from couldfail.agents.owner_commands import refuse_agents, user_name
from couldfail.checks.diff.table import RULES as DIFF_RULES
from couldfail.checks.suite import rules
from couldfail.core.errors import UsageError
from couldfail.core.globs import is_within, matches
from couldfail.core.progress import Progress
from couldfail.core.report import CheckResult, Finding, Level, Report
from couldfail.core.secrets import mask
from couldfail.core.text import one_line, some_of
from couldfail.core.units import Unit, left_to_check
from couldfail.core.verdict import Reason, Verdict
from couldfail.ledger.receipts import Signature
from couldfail.ledger.store import Ledger
from couldfail.ledger.times import utc
from couldfail.verification.acceptances import ACCEPTANCE, Acceptance, AcceptedFinding, content_at
from couldfail.verification.inputs import VerifyInputs, secrets_of
from couldfail.verification.job import verify
from couldfail.verification.receipt_check import VERIFY, form_of, open_receipt
from couldfail.verification.request import Request
from couldfail.workspace.base import Base
from couldfail.workspace.git import Repository
from couldfail.workspace.snapshot import snapshot

MAX_REASON_CHARACTERS = 2000
_ENTRIES_SEARCHED = 50
_FOR_A_PERSON = (Reason.BLIND, Reason.PARTIAL)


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
    if report.verdict is Verdict.CONTRADICTED:
        failing = next(check for check in report.checks if check.required and check.verdict is report.verdict)
        raise UsageError(f"contradicted work cannot be accepted: {failing.id}: {failing.summary}")
    if any(check.reason is Reason.STALE and check.kind == "internal" for check in report.checks):
        raise UsageError("the files changed while they were being judged, so nothing was accepted")
    units, findings = to_accept(report, patterns)
    if not units and not findings:
        return Accepted(None, (), (), report)
    with Ledger(repository.state, repository.project) as ledger:
        inputs = VerifyInputs(replace(request, work=report.tree), repository, ledger)
        trees = inputs.base_tree, inputs.work_tree
        acceptance = Acceptance(
            reason=mask(reason, secrets_of(inputs)),
            user=user_name(),
            time=utc(),
            units={unit.digest: unit.label for unit in units},
            findings=tuple(
                AcceptedFinding(f.rule, f.path, f.test, content_at(f.rule, f.path, *trees)) for f in findings
            ),
        )
        names = [*acceptance.units.values(), *(finding.test or finding.path or finding.rule for finding in findings)]
        summary = one_line(f"{some_of(names)} {acceptance.in_words}", 500)
        ACCEPTANCE.write(ledger, acceptance, summary, tree=report.tree, commit=report.commit)
    return Accepted(acceptance, units, findings, None if shown else verify(request, progress))


def to_accept(report: Report, patterns: Sequence[str]) -> tuple[list[Unit], list[Finding]]:
    """With no patterns, all that stands against the verdict and that a person can answer for."""
    units = left_to_check(report.changes)
    findings = [finding for check in report.checks for finding in _for_a_person(check, report.intent)]
    known = [*(unit.path for unit in report.changes), *(finding.path or "" for finding in findings)]

    def is_named(path: str | None, among: Sequence[str] = patterns) -> bool:
        return not among or any(is_within(path or "", each) or matches(path or "", [each]) for each in among)

    for pattern in patterns:
        if not any(is_named(path, [pattern]) for path in known):
            raise UsageError(f"{pattern or '.'} is no part of this change, so nothing was accepted")
    return [unit for unit in units if is_named(unit.path)], [f for f in findings if is_named(f.path)]


def _for_a_person(check: CheckResult, intent: str | None) -> list[Finding]:
    if check.verdict is not Verdict.UNVERIFIED or check.kind not in ("tests", "diff", "project"):
        return []
    reasons = {rule.id: rule.reason for rule in rules.RULES.values()} | {
        name: rule.reason for name, rule in DIFF_RULES.items()
    }
    del reasons[rules.UNSEEN.id]  # It goes with its unit.
    asked = [
        f for f in check.findings if f.level is Level.BLOCK and (f.witness or reasons.get(f.rule) in _FOR_A_PERSON)
    ]
    suite = check.suite
    if suite and (intent == "fix" or not suite.reverted_failures):
        asked += [f for f in check.findings if f.rule == rules.OLD_FAILURE.id and not f.waived]
    return asked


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
            base = repository.resolve(f"{report.base}^{{tree}}")
            anchor = Base(report.base, base, report.base_source or "") if base else None
            asked = replace(
                request,
                anchor=anchor,
                task=report.task,
                intent=report.given_intent,
                claims_refactor=report.claims_refactor,
            )
            return asked, report if conditions.contract_source == "flag" else None
    return request, None
