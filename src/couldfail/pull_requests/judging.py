"""`verify`, and again with what an approving review accepts."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from couldfail.core.progress import Progress
from couldfail.core.report import Report
from couldfail.core.text import some_of, spelt_out
from couldfail.core.verdict import Verdict
from couldfail.forges.conversation import Proposal, Review
from couldfail.ledger.store import Ledger
from couldfail.ledger.times import utc
from couldfail.pull_requests.approvals import Approvals
from couldfail.pull_requests.ci_job import CiJobFacts
from couldfail.pull_requests.reviewed_report import Reviewed, ReviewedReport, ReviewStanding
from couldfail.verification.acceptances import Acceptance
from couldfail.verification.accepting import acceptance_of, beyond_a_person, refusal_of, to_accept
from couldfail.verification.inputs import VerifyInputs
from couldfail.verification.job import verify
from couldfail.verification.request import Request
from couldfail.workspace.git import Repository, split_nul
from couldfail.workspace.known_secrets import masked_here

_ROUNDS = 3
"""Evidence is gathered against the clock, so a second verdict may leave a unit open that the first did not."""


def head_of(repository: Repository, job: CiJobFacts) -> str:
    """The commit that is checked out, or if the forge made that as a trial merge, the head that it merged."""
    commit = repository.require_commit()
    if commit != job.trial:
        return commit
    # From the object itself, as a shallow clone hides its parents.
    header = repository.line("cat-file", "commit", commit).partition("\n\n")[0]
    parents = [line.removeprefix("parent ") for line in header.split("\n") if line.startswith("parent ")]
    return job.head or (parents[1] if len(parents) == 2 else commit)


def is_queued(repository: Repository, job: CiJobFacts) -> bool:
    return bool(job.queued_after) and repository.head == job.trial


def against_target(request: Request, repository: Repository, target: str) -> Request:
    """Where no base is named, and the clone has the target, the change is what the forge shows."""
    tip = None if request.base else repository.resolve(f"refs/remotes/origin/{target}")
    found = repository.attempt("merge-base", repository.require_commit(), tip) if tip else None
    return replace(request, base=found.stdout.decode().strip()) if found and not found.code else request


def awaits_a_person(report: Report) -> bool:
    return report.verdict is Verdict.UNVERIFIED and not refusal_of(report) and any(to_accept(report, ()))


def needs_only_a_person(report: Report) -> bool:
    return awaits_a_person(report) and not beyond_a_person(report)


def judge_with_reviews(
    request: Request, job: CiJobFacts, read: Callable[[], tuple[Proposal | None, Approvals]], progress: Progress
) -> tuple[Report, Reviewed]:
    """`read` is called after the tests, so that a review which came or went meanwhile is seen."""
    report, repository = verify(request, progress), Repository(request.folder)
    if is_queued(repository, job) and job.queued_after != report.base and needs_only_a_person(report):
        # Nothing is wrong with the whole. What is ahead in the queue answers to its own reviews, in its own run.
        request = replace(request, base=job.queued_after)
        report = verify(request, progress)
    if report.verdict is not Verdict.UNVERIFIED:
        return report, Reviewed()
    if not awaits_a_person(report):
        return report, Reviewed(ReviewStanding.NOTHING_TO_ACCEPT)
    proposal, approvals = read()
    if proposal and (why := _unlike_the_head(report, proposal, repository, job)):
        return report, Reviewed(ReviewStanding.NOT_THIS_WORK, why=masked_here(why))
    if not (proposal and approvals.counts):
        standing = ReviewStanding.UNKNOWN if approvals.unread else ReviewStanding.AWAITED
        return report, Reviewed(standing, why=masked_here(approvals.unread), set_aside=approvals.set_aside)
    # The very tree that was found to be the head's, whatever happens to the checkout from here on.
    request, reports = replace(request, work=report.tree), [report]
    while awaits_a_person(reports[-1]) and len(reports) <= _ROUNDS:
        accepted = _acceptance(request, repository, reports, approvals.counts, proposal)
        if (accepted,) == request.accepted:
            break
        request = replace(request, accepted=(accepted,))
        reports.append(verify(request, progress))
    return reports[-1], Reviewed(ReviewStanding.ACCEPTED, by=approvals.counts.by.name)


def _unlike_the_head(report: Report, proposal: Proposal, repository: Repository, job: CiJobFacts) -> str | None:
    head = head_of(repository, job)
    # GitHub does not say which head it queued, but a push takes a pull request out of the queue.
    if head != proposal.head and not (is_queued(repository, job) and job.head is None):
        return f"this job judged {head[:12]}, and the head is {proposal.head[:12]}"
    tree = repository.tree_of(repository.require_commit())
    if report.tree != tree:
        paths = split_nul(repository.git("diff-tree", "-r", "-z", "--name-only", tree, str(report.tree)))
        return f"the checkout differs from the commit in {some_of([f'`{spelt_out(path)}`' for path in paths])}"
    return None


def _acceptance(
    request: Request, repository: Repository, reports: Sequence[Report], review: Review, proposal: Proposal
) -> Acceptance:
    with Ledger(repository.state, repository.project) as ledger:
        inputs = VerifyInputs(request, repository, ledger)
    left = [to_accept(report, ()) for report in reports]
    return acceptance_of(
        inputs,
        (unit for units, _ in left for unit in units),
        (finding for _, findings in left for finding in findings),
        reason=f"approval of {proposal.head[:12]} in {proposal.label}",
        user=review.by.name,
        time=utc(review.time.timestamp() if review.time else None),
    )


def outcome_of(report: Report, reviewed: Reviewed, repository: Repository) -> ReviewedReport:
    """Adds where the base has what the work no longer does."""
    if not (report.base and report.tree):
        return ReviewedReport(report, reviewed)
    listing = repository.git(
        "diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=DR", report.base, report.tree
    )
    fields, renamed, deleted = iter(split_nul(listing)), {}, set()
    for status in fields:
        old = spelt_out(next(fields))
        if status == "D":
            deleted.add(old)
        else:
            renamed[spelt_out(next(fields))] = old
    return ReviewedReport(report, reviewed, renamed, frozenset(deleted))
