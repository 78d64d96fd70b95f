"""GitHub and GitHub Enterprise."""

import os
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from couldfail.forges.api import Api, ForgeError
from couldfail.forges.forge import CiJob, Jobs, JobState, PullRequest, unexplained

HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}

_STATES = {
    "success": JobState.PASSED,
    "skipped": JobState.SKIPPED,
    "neutral": JobState.NEUTRAL,
    **dict.fromkeys(("failure", "error", "timed_out", "startup_failure"), JobState.FAILED),
    **dict.fromkeys(("queued", "in_progress", "waiting", "requested", "pending"), JobState.PENDING),
}
# These workflows run on the default branch's newest commit without being about it.
_UNRELATED_EVENTS = frozenset({"issues", "issue_comment", "discussion", "discussion_comment", "watch", "fork"})


class _Id(Struct):
    id: int | None = None


class _Repository(Struct):
    full_name: str = ""
    parent: "_Repository | None" = None


class _End(Struct):
    ref: str = ""
    sha: str = ""
    label: str | None = None
    repo: _Repository | None = None


class _Pull(Struct):
    number: int
    state: str
    head: _End
    base: _End | None = None
    html_url: str = ""
    draft: bool | None = None
    merged_at: str | None = None
    merge_commit_sha: str | None = None


class _Run(Struct):
    """A check run, or a workflow's."""

    status: str | None
    name: str | None = None
    conclusion: str | None = None
    id: int = 0
    head_sha: str | None = None
    html_url: str | None = None

    def job(self, group: str = "") -> CiJob:
        said = (self.conclusion if self.status == "completed" else self.status) or "without a conclusion"
        state = _STATES.get(said, JobState.STOPPED)
        return CiJob(name=self.name or "workflow", state=state, said=said, url=self.html_url or "", group=group)


class _CheckRun(_Run):
    details_url: str | None = None
    started_at: str | None = None
    completed_at: str | None = None
    check_suite: _Id | None = None

    @property
    def suite(self) -> int | None:
        return self.check_suite.id if self.check_suite else None


class _WorkflowRun(_Run):
    workflow_id: int | None = None
    check_suite_id: int | None = None
    event: str = ""
    head_branch: str | None = None


class _Status(Struct):
    context: str
    state: str
    target_url: str | None = None


class _CheckRuns(Struct):
    check_runs: list[_CheckRun]
    total_count: int = 0


class _Statuses(Struct):
    """Its `state` is left unread: that is `pending` where there is no status at all."""

    statuses: list[_Status]
    total_count: int = 0


class _WorkflowRuns(Struct):
    workflow_runs: list[_WorkflowRun]


class GitHub:
    noun = "pull request"

    def __init__(self, api: Api) -> None:
        self._api = api

    def parent(self, repo: str) -> str | None:
        try:
            parent = self._api.one(_path(repo), _Repository).parent
        except ForgeError as error:
            if error.status == 404:
                return None
            raise
        return parent.full_name if parent else None

    def pull_requests(self, repo: str, source: str, branch: str) -> list[PullRequest]:
        # Without its owner the filter is silently ignored.
        head = f"{source.partition('/')[0]}:{branch}"
        pages = self._api.pages(f"{_path(repo)}/pulls", list[_Pull], head=head, state="all")
        return [_pull_request(pull, source) for page in pages for pull in page]

    def pull_requests_with(self, repo: str, source: str, commit: str) -> list[PullRequest]:
        # The list below is not relied on for a fork's commits, and a job is told the number.
        job_is_for = re.fullmatch(r"refs/pull/(\d+)/\w+", os.environ.get("GITHUB_REF", ""))
        if job_is_for and repo == os.environ.get("GITHUB_REPOSITORY"):
            return [_pull_request(self._api.one(f"{_path(repo)}/pulls/{job_is_for[1]}", _Pull), source)]
        try:
            pages = self._api.pages(f"{_path(repo)}/commits/{commit}/pulls", list[_Pull])
            return [_pull_request(pull, source) for page in pages for pull in page]
        except ForgeError as error:
            if error.status in (409, 422):
                return []
            raise

    def jobs(self, repo: str, commit: str) -> Jobs:
        path = f"{_path(repo)}/commits/{commit}"
        try:
            run_pages = list(self._api.pages(f"{path}/check-runs", _CheckRuns, filter="latest"))
        except ForgeError as error:
            if error.status == 422:
                return Jobs(known=False)
            raise
        status_pages = list(self._api.pages(f"{path}/status", _Statuses))
        runs = [run for page in run_pages for run in page.check_runs]
        statuses = [status for page in status_pages for status in page.statuses]
        for got, total in ((len(runs), run_pages[-1].total_count), (len(statuses), status_pages[-1].total_count)):
            if got < total:
                raise ForgeError(f"the forge listed {got} of {total} checks", "Verify again.", retry_in=0)
        workflows, unread = self._workflows(repo, commit)
        here = [run for run in runs if run.head_sha in (commit, None)]
        others = (
            CiJob(name=s.context, state=_STATES.get(s.state, JobState.STOPPED), said=s.state, url=s.target_url or "")
            for s in statuses
        )
        return Jobs((*_current(here, workflows), *others), unread=unread)

    def _workflows(self, repo: str, commit: str) -> tuple[list[_WorkflowRun], tuple[str, ...]]:
        """A workflow that could not start has no check run, nor has a job that waits for another."""
        try:
            pages = self._api.pages(f"{_path(repo)}/actions/runs", _WorkflowRuns, head_sha=commit)
            return [run for page in pages for run in page.workflow_runs if run.head_sha == commit], ()
        except ForgeError as error:
            if error.status not in (403, 404):
                raise
            # An Enterprise server may have no Actions, and a token may lack that one permission.
            return [], (str(error),) if error.status == 403 else ()


def _path(repo: str) -> str:
    return f"/repos/{quote(repo)}"


def _pull_request(pull: _Pull, source: str) -> PullRequest:
    head = pull.head
    owner = (head.repo.full_name if head.repo else "").partition("/")[0] or (head.label or "").rpartition(":")[0]
    return PullRequest(
        number=pull.number,
        label=f"PR #{pull.number}",
        url=pull.html_url,
        state="merged" if pull.merged_at else "open" if pull.state == "open" else "closed",
        draft=bool(pull.draft),
        branch=head.ref,
        commit=head.sha,
        base=pull.base.ref if pull.base else "",
        ours=owner.lower() in ("", source.partition("/")[0].lower()),
        # Before the merge, this field names a trial merge.
        merged_as=(pull.merge_commit_sha,) if pull.merged_at and pull.merge_commit_sha else (),
    )


def _current(runs: list[_CheckRun], workflows: list[_WorkflowRun]) -> Iterator[CiJob]:
    """`filter=latest` still lists the jobs of a workflow's run that a newer run on the same commit has replaced."""
    newest: dict[object, _WorkflowRun] = {}
    # A run that skipped everything replaces nothing: it would hide a failure.
    for workflow in sorted(workflows, key=lambda workflow: (workflow.conclusion != "skipped", workflow.id)):
        newest[workflow.workflow_id or workflow.id, workflow.event, workflow.head_branch] = workflow
    runs = [run for run in runs if not any(_repeats(other, run) for other in runs)]
    own = _own_run(runs)
    suites = {workflow.check_suite_id for workflow in workflows} - {None}
    yield from (replace(run.job(), own=run is own) for run in runs if run.suite not in suites)
    for workflow in newest.values():
        if workflow.event in _UNRELATED_EVENTS:
            continue
        its = [run for run in runs if run.suite in suites and run.suite == workflow.check_suite_id]
        jobs = [replace(run.job(workflow.name or ""), own=run is own) for run in its]
        yield from jobs
        is_ours = str(workflow.id) == os.environ.get("GITHUB_RUN_ID")
        if not is_ours and workflow.conclusion != "success":
            yield from unexplained(workflow.job(), jobs)


def _repeats(later: _CheckRun, earlier: _CheckRun) -> bool:
    """Two jobs of one name that ran side by side are two jobs."""
    if (later.name, later.suite) != (earlier.name, earlier.suite) or later.id <= earlier.id:
        return False
    return bool(later.started_at and earlier.completed_at and later.started_at >= earlier.completed_at)


def _own_run(runs: Iterable[_CheckRun]) -> _CheckRun | None:
    """A job is told its key in the workflow file, which is not its name where it has a `name` or a matrix."""
    number, key = os.environ.get("GITHUB_RUN_ID"), os.environ.get("GITHUB_JOB", "")
    running = [run for run in runs if run.status == "in_progress"] if number else []
    ours = [run for run in running if f"/runs/{number}/" in f"{run.details_url}/ {run.html_url}/"]
    named = [run for run in ours if (run.name or "").partition(" (")[0].rpartition(" / ")[2] == key]
    found = named or ours
    return found[0] if len(found) == 1 else None
