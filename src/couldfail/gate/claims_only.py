"""A stop with claims and no change to judge, where only the words can be wrong."""

from collections.abc import Sequence

from msgspec.structs import replace

from couldfail.claims.claim_audit import Heard, Hearing
from couldfail.claims.evidence import ruling
from couldfail.claims.parser.model import Kind
from couldfail.claims.run_ending import is_substantive
from couldfail.core.report import CheckResult, Report, amended
from couldfail.core.verdict import Verdict
from couldfail.gate.activity import activity_in
from couldfail.gate.policy import Assessment, is_claim, successes

_ABOUT_THE_WORK = (Kind.DONE, Kind.FIXED, Kind.FILE, Kind.TESTS)


def judge_claims(
    report: Report, hearing: Hearing, root: str, *, readable: bool, recap: bool
) -> tuple[Assessment, Report]:
    """With a report of the claims that fall short. `recap` where this session's work was supported earlier."""
    pairs = list(zip(hearing.heard, filter(is_claim, report.checks), strict=True))
    if refuted := [check for _, check in pairs if check.verdict is Verdict.CONTRADICTED]:
        return Assessment.CONTRADICTED, _of(report, refuted)
    claimed = [claim for claim in successes(hearing.statement) if not (recap and claim.kind in _ABOUT_THE_WORK)]
    doubtful = [
        (each, check) for each, check in pairs if each.claim in claimed and check.verdict is not Verdict.SUPPORTED
    ]
    hollow = [check for each, check in doubtful if _needs_work(each, hearing)]
    if hollow and readable and not _may_have_worked(hearing, root):
        return Assessment.WEAK, _of(report, hollow)
    return Assessment.UNAVAILABLE, _of(report, [check for _, check in doubtful])


def _of(report: Report, checks: Sequence[CheckResult]) -> Report:
    return amended(report, (replace(check, required=True) for check in checks))


def _needs_work(heard: Heard, hearing: Hearing) -> bool:
    claim = heard.claim
    if claim.kind is Kind.TESTS:
        return heard.ruling.rule in (ruling.NOTHING_RAN.id, ruling.ECHOED.id)
    if claim.kind is Kind.DONE:
        # A bare "Done." may close a piece of reading.
        return claim.action is not None or not any(map(is_substantive, hearing.transcript.events))
    return claim.kind in (Kind.FIXED, Kind.FILE)


def _may_have_worked(hearing: Hearing, root: str) -> bool:
    """Anywhere in the transcript: in an earlier turn, on ignored files, or in another place."""
    transcript = hearing.transcript
    if transcript.missing_subagents or any(hearing.record.changes.newest_first()):
        return True
    return activity_in(transcript.events, transcript.cwd, root).unbounded
