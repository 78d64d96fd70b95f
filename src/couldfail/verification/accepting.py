"""What a person can accept of a report, and the record of it. The terminal, the board and a review all come here."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from couldfail.checks.diff.table import RULES as DIFF_RULES
from couldfail.checks.suite import rules
from couldfail.core.errors import UsageError
from couldfail.core.globs import is_within, matches
from couldfail.core.report import CheckResult, Finding, Level, Report
from couldfail.core.secrets import mask
from couldfail.core.text import one_line, some_of
from couldfail.core.units import Unit, left_to_check
from couldfail.core.verdict import Reason, Verdict
from couldfail.ledger.store import Ledger
from couldfail.ledger.times import utc
from couldfail.verification.acceptances import ACCEPTANCE, Acceptance, AcceptedFinding, content_at
from couldfail.verification.inputs import VerifyInputs, secrets_of
from couldfail.verification.request import Request
from couldfail.workspace.base import Base
from couldfail.workspace.git import Repository

_FOR_A_PERSON = (Reason.BLIND, Reason.PARTIAL)
_OF_THE_CHANGE = ("tests", "diff", "project")


def refusal_of(report: Report) -> str | None:
    """Why nothing of it can be accepted."""
    if report.verdict is Verdict.CONTRADICTED:
        failing = next(check for check in report.checks if check.required and check.verdict is report.verdict)
        return f"contradicted work cannot be accepted: {failing.id}: {failing.summary}"
    if any(check.reason is Reason.STALE and check.kind == "internal" for check in report.checks):
        return "the files changed while they were being judged, so nothing was accepted"
    return None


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


def beyond_a_person(report: Report) -> list[CheckResult]:
    """The required checks that stay unverified whatever is accepted."""
    short = (each for each in report.checks if each.required and each.verdict is Verdict.UNVERIFIED and not each.claim)
    return [check for check in short if check.reason not in _FOR_A_PERSON or check.kind not in _OF_THE_CHANGE]


def _for_a_person(check: CheckResult, intent: str | None) -> list[Finding]:
    if check.verdict is not Verdict.UNVERIFIED or check.kind not in _OF_THE_CHANGE:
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


def request_behind(report: Report, repository: Repository) -> Request:
    """The question that this report answered, for the work as it is now."""
    base = repository.resolve(f"{report.base}^{{tree}}") if report.base else None
    return Request(
        folder=repository.root,
        anchor=Base(report.base, base, report.base_source or "") if report.base and base else None,
        task=report.task,
        intent=report.given_intent,
        claims_refactor=report.claims_refactor,
    )


def acceptance_of(
    inputs: VerifyInputs, units: Iterable[Unit], findings: Iterable[Finding], *, reason: str, user: str, time: str
) -> Acceptance:
    trees = inputs.base_tree, inputs.work_tree
    bound = (AcceptedFinding(f.rule, f.path, f.test, content_at(f.rule, f.path, *trees)) for f in findings)
    return Acceptance(
        reason=mask(reason, secrets_of(inputs)),
        user=user,
        time=time,
        units={unit.digest: unit.label for unit in units},
        findings=tuple(dict.fromkeys(bound)),
    )


def record_acceptance(
    request: Request, report: Report, units: Sequence[Unit], findings: Sequence[Finding], *, reason: str, user: str
) -> Acceptance:
    """`report` is the answer to `request`. The next verdict on the same content rests on this."""
    repository = Repository(request.folder)
    with Ledger(repository.state, repository.project) as ledger:
        inputs = VerifyInputs(replace(request, work=report.tree), repository, ledger)
        acceptance = acceptance_of(inputs, units, findings, reason=reason, user=user, time=utc())
        names = [*acceptance.units.values(), *(finding.test or finding.path or finding.rule for finding in findings)]
        summary = one_line(f"{some_of(names)} {acceptance.in_words}", 500)
        ACCEPTANCE.write(ledger, acceptance, summary, tree=report.tree, commit=report.commit)
    return acceptance
