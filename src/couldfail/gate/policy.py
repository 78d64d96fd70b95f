"""What a stop calls for. Pure, so that recorded stops can be replayed through it."""

import re
from collections.abc import Sequence
from enum import StrEnum

from msgspec import Struct

from couldfail.checks.suite.rules import OLD_FAILURE
from couldfail.claims.claim_audit import ClaimAudit
from couldfail.claims.parser.model import Claim, ClaimKind, Scope, Statement
from couldfail.claims.rules.fixes import is_about_behaviour
from couldfail.core.report import CheckResult, Level, Report
from couldfail.core.roles import Role, family_of, role_of
from couldfail.core.units import WHOLE_FILE, Evidence, Unit, left_to_check
from couldfail.core.verdict import Reason, Verdict
from couldfail.core.witnesses import blocking_witnesses, unit_of

_NO_SUCCESS = (ClaimKind.ROOT_CAUSE, ClaimKind.NO_REPRO, ClaimKind.UNAFFECTED)
_WEAK = (Reason.BLIND, Reason.PARTIAL, Reason.STALE)
_SCRIPT = r"(^|/)(scripts?|bin|tools?|hack|ci|migrations|docs?)/|(^|/)(setup|manage|settings|[^/]*\.config|build)\.\w+$"
_ONLY_UNCHECKED = r"(?i)\b(did ?n.t|did not|have ?n.t|have not|not) (yet )?(re-?)?(run|ran|test|execut)"
# An offer of the next step takes this one for finished.
_WRAPPING_UP = r"(?i)\b(anything else|commit(?! to the)|push|merge|ship|deploy|(open|create) (a|the) (PR|pull))\b"
_TEST_FIRST = r"(?i)\b(added|wrote|written|created|here is) (an?|the|\w+) (\w+ )?failing (\w+ )?tests?\b"
_LINT = r"(?i)\b(lint\w*|ruff|eslint|clippy|flake8|pylint|mypy|type (errors?|hints?|annotations?)|unused imports?)\b"


class Step(StrEnum):
    IDLE = "idle"
    OPEN = "open"
    """The agent says that it has not finished."""
    LIVE = "live"
    """Run the checks."""
    AUDIT = "audit"
    """There is no work to check, so the transcript decides."""


class Turn(Struct, frozen=True, kw_only=True):
    changed: bool
    """Whether the agent changed the tree in this turn."""
    has_work: bool
    """Whether any of its changes, from this turn or earlier, still lack a supported verdict."""
    could_write: bool
    sent_back: bool = False
    busy: bool = False


class Assessment(StrEnum):
    SUPPORTED = "supported"
    CONTRADICTED = "contradicted"
    WEAK = "weak"
    """Better evidence is within the agent's reach."""
    UNSEEN = "unseen"
    """No test could see the change."""
    UNAVAILABLE = "unavailable"
    UNFINISHED = "unfinished"
    """The budget ran out."""


def admission(statement: Statement) -> str:
    """A test that is meant to fail, with no word of a fix or a pass, is the first half of a task."""
    if statement.unfinished or any(claim.kind in (ClaimKind.FIXED, ClaimKind.TESTS) for claim in statement.claims):
        return statement.unfinished
    return next((claim.quote for claim in statement.claims if re.search(_TEST_FIRST, claim.quote)), "")


def _is_wrapping_up(question: str) -> bool:
    return bool(re.search(_WRAPPING_UP, question)) and "conflict" not in question.lower()


def successes(statement: Statement, *, sent_back: bool = False) -> list[Claim]:
    """Beside an admission, an account of what was done is no claim that it worked."""
    claims = [claim for claim in statement.claims if claim.kind not in _NO_SUCCESS]
    merely_unchecked = re.search(_ONLY_UNCHECKED, statement.unfinished) and not statement.known_failures
    if not admission(statement) or (merely_unchecked and not sent_back):
        return claims
    return [claim for claim in claims if _is_outright(claim, statement)]


def _is_outright(claim: Claim, statement: Statement) -> bool:
    if claim.kind is ClaimKind.TESTS:
        return claim.scope is Scope.ALL and not statement.known_failures and not claim.failed
    return claim.kind is ClaimKind.FIXED or (claim.kind is ClaimKind.DONE and claim.action is None)


def first_step(turn: Turn, claim_audit: ClaimAudit) -> Step:
    statement = claim_audit.statement
    claimed = successes(statement, sent_back=turn.sent_back)
    refuted = any(
        each.ruling.refutes and each.claim.kind not in (ClaimKind.DONE, ClaimKind.FIXED) for each in claim_audit.heard
    )
    if not claimed and not refuted:
        asks = statement.question and not (turn.changed and not turn.sent_back and _is_wrapping_up(statement.question))
        if admission(statement) or (turn.has_work and (asks or statement.promise or turn.busy)):
            return Step.OPEN
        if not (turn.has_work and (turn.changed or turn.sent_back)):
            return Step.IDLE
    unsettled = any(
        e.claim.kind is ClaimKind.TESTS and not (e.ruling.holds or e.ruling.refutes) for e in claim_audit.heard
    )
    return Step.LIVE if turn.has_work or (unsettled and turn.could_write) else Step.AUDIT


def claims_changes(statement: Statement) -> bool:
    """More than a bare "Done.", which may close a piece of reading."""
    kinds = {claim.kind for claim in statement.claims}
    return (
        ClaimKind.FIXED in kinds
        or {ClaimKind.DONE, ClaimKind.TESTS} <= kinds
        or any(claim.action for claim in statement.claims)
    )


def is_claim(check: CheckResult) -> bool:
    return check.claim is not None


def assess(report: Report, paths: Sequence[str], statement: Statement) -> Assessment:
    """`paths` are those that the agent changed."""
    deciding = [check for check in report.checks if check.required]
    if any(check.verdict is Verdict.CONTRADICTED for check in deciding):
        return Assessment.CONTRADICTED
    if any(check.cut_short for check in deciding):
        return Assessment.UNFINISHED
    if report.verdict is Verdict.SUPPORTED:
        return Assessment.SUPPORTED
    if blocking_witnesses(deciding):
        return Assessment.WEAK
    weak = [check for check in deciding if check.reason in _WEAK and not is_claim(check)]
    if any(_can_be_mended(check, paths, statement, report.changes) for check in weak):
        return Assessment.WEAK
    return Assessment.UNSEEN if weak else Assessment.UNAVAILABLE


def witnessed_units(report: Report) -> tuple[tuple[str, str], ...]:
    """The name and the digest of each unit that has a blocking witness."""
    findings = blocking_witnesses(check for check in report.checks if check.required)
    units = ((unit_of(finding, report.changes), finding.path or "") for finding in findings)
    return tuple(dict.fromkeys((unit.label, unit.digest) if unit else (path, "") for unit, path in units))


def has_only_witnesses(report: Report) -> bool:
    """Whether nothing else stands against the work."""
    short = [c for c in report.checks if c.required and c.verdict is not Verdict.SUPPORTED and not is_claim(c)]
    names = {name for name, _ in witnessed_units(report)}
    return (
        all(blocking_witnesses([check]) for check in short)
        and all(finding.witness for check in short for finding in check.findings if finding.level is Level.BLOCK)
        and all(unit.label in names for unit in left_to_check(report.changes))
        and bool(names)
    )


def _can_be_mended(check: CheckResult, paths: Sequence[str], statement: Statement, units: Sequence[Unit]) -> bool:
    """Nothing is asked again for a unit that was let go in an earlier turn and has not been touched since."""
    left = [unit for unit in left_to_check(units) if unit.path in paths]
    if any(finding.level is Level.BLOCK for finding in check.findings) or any(unit.needs_review for unit in left):
        return True
    suite = check.suite
    if check.reason is Reason.PARTIAL and suite and suite.reverted_failures and not left_to_check(units):
        # The change is noticed. What is left is old failures, which are not this agent's to mend.
        return not any(finding.rule == OLD_FAILURE.id for finding in check.findings)
    if _is_lint_repair(statement) or suite is None:
        return False
    # Late, as most stops never get here and the runners take 10 ms to import.
    from couldfail.runners.families import FAMILIES
    from couldfail.runners.registry import runners_of

    families = [runner.FAMILY for runner in runners_of(suite.runner)] or list(FAMILIES)
    if left_to_check(units):
        paths = [unit.path for unit in left]
    routine = {unit.path for unit in units if unit.unit == WHOLE_FILE and unit.evidence is Evidence.ROUTINE}
    sources = (path for path in paths if role_of(path) is Role.SOURCE and path not in routine)
    return any(family_of(path) in families and not re.search(_SCRIPT, path) for path in sources)


def _is_lint_repair(statement: Statement) -> bool:
    work = [
        claim
        for claim in statement.claims
        if claim.kind is ClaimKind.FIXED or (claim.kind is ClaimKind.DONE and claim.action)
    ]
    return bool(work) and all(re.search(_LINT, claim.quote) or not is_about_behaviour(claim) for claim in work)
