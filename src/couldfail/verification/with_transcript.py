"""`verify --transcript` and `audit --text`: live checks and a report's claims, in one receipt."""

from functools import partial
from pathlib import Path

from msgspec.structs import replace

from couldfail.claims.claim_audit import ClaimAudit, as_checks
from couldfail.claims.deleted_reproductions import deleted_reproductions
from couldfail.claims.evidence import ruling
from couldfail.claims.evidence.ruling import unshown
from couldfail.claims.job import report_on
from couldfail.claims.parser.model import ClaimKind
from couldfail.claims.rules.fixes import is_about_behaviour
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.progress import Progress
from couldfail.core.report import Evaluation, Report, amended, conclude
from couldfail.core.text import decode, is_binary
from couldfail.core.verdict import Reason, Verdict
from couldfail.transcripts.events import Transcript
from couldfail.verification.authorship import Authorship
from couldfail.verification.inputs import PINNED
from couldfail.verification.job import verify
from couldfail.verification.reconcile_claims import Reconciler
from couldfail.verification.request import Request
from couldfail.workspace.git import Repository
from couldfail.workspace.known_secrets import known_secrets
from couldfail.workspace.locks import Deadline
from couldfail.workspace.masked_report import presentable

MAX_TEXT_BYTES = 2**20


def verify_claims(
    request: Request,
    claim_audit: ClaimAudit,
    progress: Progress,
    *,
    weak_claims_decide: bool = True,
    origin: str | None = None,
    deadline: Deadline | None = None,
) -> Report:
    """The gate lets only a contradicted claim count against work that the live checks support.

    `origin` is an earlier tree to compare claimed files with, where the base has since moved past them.
    """
    join = partial(
        _joined, claim_audit, weak_claims_decide, origin, request.base is not None or request.anchor is not None
    )
    return verify(with_intent(request, claim_audit), progress, join, deadline)


def verify_text(request: Request, file: Path, progress: Progress) -> Report:
    claim_audit = ClaimAudit(Transcript(format="text", events=[]), str(file), _read(file))
    has_claims = claim_audit.heard or claim_audit.statement.named_code
    return verify_claims(request, claim_audit, progress) if has_claims else report_on(claim_audit)


def with_intent(request: Request, claim_audit: ClaimAudit) -> Request:
    if request.intent or request.claims_refactor:
        return request
    if any(each.claim.kind is ClaimKind.FIXED and is_about_behaviour(each.claim) for each in claim_audit.heard):
        return replace(request, intent="fix")
    return replace(request, claims_refactor=bool(claim_audit.statement.refactor))


def _joined(
    claim_audit: ClaimAudit,
    weak_claims_decide: bool,
    origin: str | None,
    base_given: bool,
    live: Report,
    repository: Repository,
) -> Report:
    guessed = not (base_given or (live.base_source or "").startswith(PINNED))
    anothers = Authorship(claim_audit, live, repository).doubt() if guessed else None
    reconciler = Reconciler(claim_audit, replace(live, base=origin or live.base), repository, anothers)
    claims = as_checks(reconciler.settled(), claim_audit.file)
    transcripts = claim_audit.report(claims).transcripts
    if any(check.reason in (Reason.BLIND, Reason.PARTIAL) for check in live.checks if check.suite):
        lost = tuple(deleted_reproductions(claim_audit.record))
        transcripts = tuple(replace(each, findings=(*each.findings, *lost)) for each in transcripts)
    claims = [replace(c, required=weak_claims_decide or c.verdict is not Verdict.UNVERIFIED) for c in claims]
    checks = [*live.checks, *claims]
    if claim_audit.ending.why:
        halted = unshown(ruling.HALTED, claim_audit.ending.why)
        checks.append(conclude("run", "transcript", Evaluation(halted.observation, halted.control, repeatable=False)))
    joined = replace(amended(live, checks), transcripts=transcripts)
    return presentable(joined, known_secrets(repository.root))


def _read(file: Path) -> str:
    try:
        with file.open("rb") as opened:
            data = opened.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise UsageError(f"could not read {file}: {error.strerror}") from error
    if len(data) > MAX_TEXT_BYTES:
        raise UnavailableError(f"could not read {file}: a report may have {MAX_TEXT_BYTES // 2**20} MiB at most")
    if is_binary(data) or not (text := decode(data)).strip():
        raise UnavailableError(f"could not read {file}: it is {'not text' if is_binary(data) else 'empty'}")
    return text
