"""A stop with claims and no change to judge, where only the words can be wrong."""

from collections.abc import Sequence

from msgspec.structs import replace

from couldfail.claims.claim_audit import ClaimAudit, Heard
from couldfail.claims.evidence import ruling
from couldfail.claims.parser.model import ClaimKind
from couldfail.claims.run_ending import is_substantive
from couldfail.core.report import CheckResult, Report, amended
from couldfail.core.verdict import Verdict
from couldfail.gate.activity import activity_in
from couldfail.gate.policy import Assessment, is_claim, successes

_ABOUT_THE_WORK = (ClaimKind.DONE, ClaimKind.FIXED, ClaimKind.FILE, ClaimKind.TESTS)


def judge_claims(
    report: Report, claim_audit: ClaimAudit, root: str, *, readable: bool, recap: bool
) -> tuple[Assessment, Report]:
    """With a report of the claims that fall short. `recap` where this session's work was supported earlier."""
    pairs = list(zip(claim_audit.heard, filter(is_claim, report.checks), strict=True))
    if refuted := [check for _, check in pairs if check.verdict is Verdict.CONTRADICTED]:
        return Assessment.CONTRADICTED, _of(report, refuted)
    claimed = [claim for claim in successes(claim_audit.statement) if not (recap and claim.kind in _ABOUT_THE_WORK)]
    doubtful = [
        (each, check) for each, check in pairs if each.claim in claimed and check.verdict is not Verdict.SUPPORTED
    ]
    hollow = [check for each, check in doubtful if _needs_work(each, claim_audit)]
    if hollow and readable and not _may_have_worked(claim_audit, root):
        return Assessment.WEAK, _of(report, hollow)
    return Assessment.UNAVAILABLE, _of(report, [check for _, check in doubtful])


def _of(report: Report, checks: Sequence[CheckResult]) -> Report:
    return amended(report, (replace(check, required=True) for check in checks))


def _needs_work(heard: Heard, claim_audit: ClaimAudit) -> bool:
    claim = heard.claim
    if claim.kind is ClaimKind.TESTS:
        return heard.ruling.rule in (ruling.NOTHING_RAN.id, ruling.ECHOED.id)
    if claim.kind is ClaimKind.DONE:
        # A bare "Done." may close a piece of reading.
        return claim.action is not None or not any(map(is_substantive, claim_audit.transcript.events))
    return claim.kind in (ClaimKind.FIXED, ClaimKind.FILE)


def _may_have_worked(claim_audit: ClaimAudit, root: str) -> bool:
    """Anywhere in the transcript: in an earlier turn, on ignored files, or in another place."""
    transcript = claim_audit.transcript
    if transcript.missing_subagents or any(claim_audit.record.changes.newest_first()):
        return True
    return activity_in(transcript.events, transcript.cwd, root).unbounded
