"""The `ci` check: everything that ran on this commit passed, and what had to run did."""

import re
import time
from functools import cached_property

from msgspec.structs import replace

from couldfail.checks.context import CheckContext
from couldfail.checks.delivery.job_concerns import with_concern
from couldfail.checks.delivery.job_results import JobResults
from couldfail.checks.delivery.subject import DIRECT, Subject
from couldfail.checks.delivery.uncommitted import staleness, uncommitted
from couldfail.core.contract import as_tuple
from couldfail.core.kinds.delivery import CiSpec
from couldfail.core.report import Evaluation, Finding, Level
from couldfail.core.text import one_line, plural
from couldfail.core.verdict import Gap, Observation, Reason
from couldfail.forges.api import ForgeError
from couldfail.forges.forge import Concern, Jobs, JobState
from couldfail.workspace.locks import OutOfBudgetError

_CI_FILES = re.compile(
    r"\.github/workflows/.*\.ya?ml|\.(gitlab-ci|travis|drone|cirrus|woodpecker)\.ya?ml|\.(circleci|buildkite|woodpecker)/.*"
    r"|Jenkinsfile|azure-pipelines\.ya?ml|\.?appveyor\.yml"
)
_FRESH_SECONDS = 120
_GRACE_SECONDS = 15
_GRACE_WITHOUT_FILES_SECONDS = 4
_LONGEST_PAUSE_SECONDS = 15
_LONGEST_ANONYMOUS_PAUSE_SECONDS = 120
_ERRORS_IN_A_ROW = 3
_LISTED = 100


def check(check_id: str, spec: CiSpec, context: CheckContext) -> Evaluation:
    subject = Subject(spec, context)
    try:
        return _Watch(spec, context, subject).evaluate()
    except ForgeError as error:
        return subject.unanswered(error)


class _Watch:
    def __init__(self, spec: CiSpec, context: CheckContext, subject: Subject) -> None:
        self._spec, self._context, self._subject = spec, context, subject
        # GitHub attaches a trial merge's checks to the pull request's own commit, GitLab to the merge.
        self._commit = subject.head if subject.evidence["forge"] == "github" else subject.commit
        self._loose = list(uncommitted(context))
        self._started = time.monotonic()
        self._waited = 0.0
        self._notices: dict[str, str] = {}

    def evaluate(self) -> Evaluation:
        read = self._settled()
        tally = self._tally(read)
        observation = tally.observation(self._commit, self._silence(read, tally))
        if self._waited and tally.having(JobState.PENDING) and observation.gaps:
            gap = observation.gaps[0]
            gap = Gap(gap.reason, f"{gap.summary}, after {self._waited:.0f} s", "Verify again when CI has finished.")
            observation = replace(observation, gaps=(gap,))
        if observation.passed and self._may_hide_a_workflow(read):
            summary = f"{observation.summary}, but a workflow that has not started would not show"
            step = "Give the token the permission `actions: read`."
            observation = Observation(None, summary, gaps=(Gap(Reason.PARTIAL, summary, step),))
        observation = replace(observation, gaps=(*staleness(self._loose, observation.summary), *observation.gaps))
        findings = tally.findings()
        notices = {"workflows-unread": read.workflows_unread, "checks-unread": read.checks_unread} | self._notices
        findings += (Finding(rule, Level.NOTICE, None, None, why) for rule, why in notices.items() if why)
        evidence = self._subject.evidence | {
            "commit": self._commit,
            "job_counts": tally.counts(),
            "jobs": [{"name": one_line(j.name), "state": j.said, "url": one_line(j.url)} for j in tally.jobs[:_LISTED]],
            "missing": tally.missing,
            "left_out": [one_line(job.name) for job in tally.left_out[:_LISTED]],
            "waited_seconds": round(self._waited),
        }
        return Evaluation(observation, DIRECT, tuple(findings), evidence)

    def _read(self, commit: str) -> Jobs:
        each = [self._subject.forge.jobs(repo, commit) for repo in self._subject.repos()]
        return Jobs(
            tuple(with_concern(job, self._context.work.text) for read in each for job in read.jobs),
            any(read.known for read in each),
            max(read.workflows_unread for read in each),
            max(read.checks_unread for read in each),
        )

    def _tally(self, read: Jobs) -> JobResults:
        # To leave a job out is to waive it, which the worker's own contract cannot do.
        ignore = as_tuple(self._spec.ignore) if self._context.trusted else ()
        return JobResults(read.jobs, self._spec.required_names(), ignore, self._of_branch if read.jobs else ())

    @cached_property
    def _of_branch(self) -> list[str]:
        """What the forge requires where the work is going. A merge's checks ran on its pull request."""
        subject = self._subject
        if not subject.forge.requires_by_name:
            return []
        try:
            here = (each for each in subject.pull_requests() if subject.head in (each.commit, *each.merged_as))
            if request := next((each for each in here if each.state != "closed"), None):
                return subject.forge.required_checks(request.repo, request.base) if request.state == "open" else []
            branches = subject.destination.branches
            return subject.forge.required_checks(subject.source, branches[0]) if branches else []
        except ForgeError as error:
            if error.status not in (403, 404):
                raise
            self._notices["required-unread"] = f"the branch's required checks are not known: {error}"
            return []

    def _may_hide_a_workflow(self, read: Jobs) -> bool:
        """Where jobs are required by name, a missing one shows."""
        if not read.workflows_unread or self._spec.required_names() or self._of_branch:
            return False
        return any(path.startswith(".github/workflows/") for path in self._context.work.paths)

    def _settled(self) -> Jobs:
        """Asks until the answer cannot change, or the time to wait is over."""
        read: Jobs | None = None
        errors, pause = 0, 1.0
        longest = _LONGEST_ANONYMOUS_PAUSE_SECONDS if self._subject.anonymous else _LONGEST_PAUSE_SECONDS
        try:
            while True:
                try:
                    read, errors = self._read(self._commit), 0
                except ForgeError as error:
                    errors += 1
                    left = min(self._left(self._spec.wait), self._context.deadline.remaining)
                    if error.retry_in is None or errors >= _ERRORS_IN_A_ROW or error.retry_in >= left:
                        raise
                    self._sleep(max(error.retry_in, min(pause, left)))
                    continue
                if (left := self._left(self._patience(read))) <= 0:
                    return read
                self._sleep(min(pause, left))
                pause = min(pause * (3 if self._subject.anonymous else 1.5), longest)
        except OutOfBudgetError:
            if read is None:
                raise
            return read

    def _left(self, seconds: float) -> float:
        return 0 if self._loose else self._started + min(seconds, self._spec.wait) - time.monotonic()

    def _patience(self, read: Jobs) -> float:
        """For how long, from the start, this answer is worth asking about again."""
        tally = self._tally(read)
        if tally.having(JobState.FAILED) or not read.known or not self._spec.wait:
            return 0
        if pending := tally.having(JobState.PENDING):
            self._context.progress.step(f"waiting for {plural(len(pending), 'CI job')}")
            return self._spec.wait
        if (tally.missing or all(job.concern is not Concern.CODE for job in read.jobs)) and self._just_pushed:
            return _GRACE_SECONDS if self._has_ci else _GRACE_WITHOUT_FILES_SECONDS
        return 0

    def _sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._context.deadline.check()
            time.sleep(min(left, 0.1))
            self._waited = time.monotonic() - self._started

    @cached_property
    def _has_ci(self) -> bool:
        return any(_CI_FILES.fullmatch(path) for path in self._context.work.paths)

    @cached_property
    def _tracking_ref(self) -> str | None:
        """Only ever a hint at what was pushed, and when."""
        destination = self._subject.destination
        refs = (f"refs/remotes/{destination.remote}/{name}" for name in destination.branches[:1])
        return next(filter(self._context.repository.resolve, refs), None)

    @cached_property
    def _just_pushed(self) -> bool:
        repository, quiet = self._context.repository, "--no-show-signature"
        times = repository.line("log", "-1", quiet, "--format=%ct", self._subject.commit, "--")
        if self._tracking_ref:
            times += " " + repository.line(
                "log", "-g", "-1", quiet, "--date=unix", "--format=%gd", self._tracking_ref, "--"
            )
        return time.time() - max(map(int, re.findall(r"(?:^|(?<=@\{))\d+", times))) < _FRESH_SECONDS

    def _silence(self, read: Jobs, tally: JobResults) -> Gap:
        none = f"no CI has run on {self._commit[:12]}"
        if tally.left_out:
            summary = f"{none} but {plural(len(tally.left_out), 'job')} left out"
            return Gap(Reason.INSUFFICIENT, summary, "Verify when the other jobs have started.")
        earlier = "" if tally.jobs else self._earlier_failure()
        if not read.known:
            summary = f"{none}, which the forge does not have{earlier}"
            return Gap(Reason.INSUFFICIENT, summary, "Push it, then verify again.")
        if self._has_ci or earlier:
            step = "Push it. If it is pushed, see why CI did not start: a path filter, or a [skip ci] in the message."
            return Gap(Reason.INSUFFICIENT, none + earlier, step)
        return Gap(Reason.INSUFFICIENT, f"{none}, and it has no CI settings", "Set up CI, or turn this check off.")

    def _earlier_failure(self) -> str:
        """Whoever has yet to push should know that the last push was red."""
        pushed = self._tracking_ref and self._context.repository.resolve(self._tracking_ref)
        if not pushed or pushed == self._commit:
            return ""
        try:
            observation = self._tally(self._read(pushed)).observation(pushed, Gap(Reason.STALE, "", ""))
        except ForgeError as error:
            return f"; of the last push, {error}"
        return f"; at the last push, {observation.summary}" if observation.passed is False else ""
