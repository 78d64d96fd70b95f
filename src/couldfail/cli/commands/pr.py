"""`couldfail pr`. The exit code is the verdict's, whatever could or could not be written to the forge."""

import os
from argparse import Namespace

import msgspec

from couldfail.cli.arguments import located
from couldfail.cli.progress import progress_on_stderr
from couldfail.cli.render import print_report
from couldfail.cli.render.comment import Links, as_comment, review_lines
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.kinds.delivery import ForgeSpec
from couldfail.core.progress import Progress
from couldfail.core.report import unavailable
from couldfail.core.text import encodable
from couldfail.core.verdict import Verdict
from couldfail.forges.conversation import Proposal
from couldfail.forges.tokens import withhold_tokens
from couldfail.pull_requests.approvals import Approvals, read_approvals
from couldfail.pull_requests.ci_job import CiJobFacts, read_ci_job
from couldfail.pull_requests.connection import Connection, connect, explained, the_one
from couldfail.pull_requests.judging import against_target, head_of, is_queued, judge_with_reviews, outcome_of
from couldfail.pull_requests.posting import keep_comment
from couldfail.pull_requests.reviewed_report import Reviewed, ReviewedReport, ReviewStanding
from couldfail.verification.job import verify
from couldfail.verification.request import Request
from couldfail.workspace.git import Repository
from couldfail.workspace.known_secrets import masked_here


def run(arguments: Namespace) -> int:
    withhold_tokens()
    job = read_ci_job(os.environ)
    spec = ForgeSpec(forge=arguments.forge or job.forge, api=arguments.api, repo=arguments.repo or job.repo)
    if mistake := spec.mistake():
        raise UsageError(mistake)
    if arguments.after_run:
        from couldfail.cli.commands.pr_follow_up import follow_up

        return follow_up(arguments, spec)
    if arguments.left:
        raise UsageError("--left goes with --after-run")
    if job.exposes_secrets:
        raise UsageError(
            "this event would run a fork's code beside your secrets and a token that may write: "
            "judge on `pull_request`, and comment from a follow-up workflow"
        )
    with progress_on_stderr() as progress:
        outcome = _Job(arguments, job, spec, progress).outcome()
    return print_report(outcome.report, arguments.format)


class _Job:
    def __init__(self, arguments: Namespace, facts: CiJobFacts, spec: ForgeSpec, progress: Progress) -> None:
        self._arguments, self._facts, self._spec, self._progress = arguments, facts, spec, progress
        self._repository = Repository(arguments.folder)
        self._head = head_of(self._repository, facts)

    def outcome(self) -> ReviewedReport:
        arguments = self._arguments
        try:
            outcome = self._judged()
        except (UsageError, UnavailableError, OSError) as error:
            # Else the comment would go on saying what was true of an earlier commit.
            self._comment(ReviewedReport(unavailable(masked_here(encodable(str(error))))))
            raise
        for line in review_lines(outcome):
            self._progress.warn(line)
        self._comment(outcome)
        if arguments.reviews and self._facts.review_run:
            self._restart(self._facts.review_run, outcome)
        return outcome

    def _found(self) -> tuple[Connection, Proposal]:
        """As it is now, so each step asks anew."""
        connection = connect(self._spec, self._repository)
        if number := self._arguments.number or self._facts.number:
            return connection, connection.conversation.proposal(number)
        return connection, the_one(connection.conversation.open_at(self._head), self._head, self._repository.branch)

    def _judged(self) -> ReviewedReport:
        arguments, repository = self._arguments, self._repository
        request = Request(
            folder=arguments.folder,
            base=arguments.base,
            task=os.environ.get("COULDFAIL_TASK") or None,
            contract=arguments.contract and located(arguments, arguments.contract),
            intent=arguments.intent,
        )
        if not request.base:
            try:
                request = against_target(request, repository, self._found()[1].target)
            except UnavailableError as error:
                self._progress.warn(f"the target is unknown, so the base is chosen as by `verify`: {explained(error)}")
        if arguments.reviews:
            return outcome_of(*judge_with_reviews(request, self._facts, self._approvals, self._progress), repository)
        return outcome_of(verify(request, self._progress), Reviewed(), repository)

    def _approvals(self) -> tuple[Proposal | None, Approvals]:
        try:
            connection, proposal = self._found()
        except UnavailableError as error:
            return None, Approvals(unread=explained(error))
        return proposal, read_approvals(connection.conversation, proposal)

    def _comment(self, outcome: ReviewedReport) -> None:
        arguments, repository = self._arguments, self._repository
        # A queue's commit is not what the reviewers are looking at.
        if not arguments.comment or is_queued(repository, self._facts):
            return
        try:
            connection, proposal = self._found()
            links = Links(proposal.files_url, repository.require_commit())
            text = as_comment(outcome, self._head, links, arguments.name)
            self._progress.warn(
                keep_comment(connection.conversation, proposal.number, self._head, text, arguments.name)
            )
        except UnavailableError as error:
            self._progress.warn(f"the comment could not be written: {explained(error)}")
            self._leave(outcome)

    def _leave(self, outcome: ReviewedReport) -> None:
        if self._arguments.leave:
            try:
                (self._arguments.folder / self._arguments.leave).write_bytes(msgspec.json.encode(outcome))
            except OSError as error:
                self._progress.warn(f"nor could it be left for a follow-up: {error}")

    def _restart(self, run: int, outcome: ReviewedReport) -> None:
        passed = outcome.report.verdict is Verdict.SUPPORTED
        # If it passes with no review, then the earlier run failed for a reason of its own.
        if passed and outcome.reviewed.standing is not ReviewStanding.ACCEPTED:
            return
        try:
            runs = connect(self._spec, self._repository).runs
            if runs and (restarted := runs.restart_outdated(runs.run(run), passed=passed)):
                self._progress.warn(f"run {restarted} ended before this review, and was started again")
        except UnavailableError as error:
            self._progress.warn(f"the push's own run may be out of date, so re-run it by hand: {explained(error)}")
