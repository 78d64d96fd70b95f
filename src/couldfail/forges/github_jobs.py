"""What ran on one commit on GitHub: check runs, workflow runs and statuses."""

import os
from collections.abc import Iterable, Iterator
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from couldfail.forges.api import Api, ForgeError
from couldfail.forges.forge import CiJob, Concern, Jobs, JobState, unexplained

_STATES = {
    "success": JobState.PASSED,
    "skipped": JobState.SKIPPED,
    "neutral": JobState.NEUTRAL,
    **dict.fromkeys(("failure", "error", "timed_out", "startup_failure"), JobState.FAILED),
    **dict.fromkeys(("queued", "in_progress", "waiting", "requested", "pending"), JobState.PENDING),
}
# GitHub hangs a run for any other event on the default branch's newest commit. Its own bots' event is `dynamic`.
_CONCERNS = {
    **dict.fromkeys(("push", "pull_request", "merge_group", "workflow_dispatch", "workflow_call"), Concern.CODE),
    **dict.fromkeys(("release", "create", "deployment", "deployment_status"), Concern.CODE),
    **dict.fromkeys(("pull_request_target", "pull_request_review", "pull_request_review_comment"), Concern.REQUEST),
}
_Listed = TypeVar("_Listed")


class _Id(Struct):
    id: int | None = None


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
    path: str = ""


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


class _WorkflowJobs(Struct):
    jobs: list[_CheckRun]


def jobs_on(api: Api, repo_path: str, commit: str) -> Jobs:
    path, refusal = f"{repo_path}/commits/{commit}", None
    try:
        run_pages = list(api.pages(f"{path}/check-runs", _CheckRuns, filter="latest"))
        runs = _whole([run for page in run_pages for run in page.check_runs], run_pages[-1].total_count)
    except ForgeError as error:
        if error.status == 422:
            return Jobs(known=False)
        if error.status != 403:
            raise
        # A fine-grained token cannot be given the right to read check runs.
        refusal = error
    status_pages = list(api.pages(f"{path}/status", _Statuses))
    statuses = _whole([status for page in status_pages for status in page.statuses], status_pages[-1].total_count)
    # A workflow that could not start has no check run, nor has a job that waits for another.
    workflows, unread = [], ""
    try:
        pages = api.pages(f"{repo_path}/actions/runs", _WorkflowRuns, head_sha=commit)
        workflows = [run for page in pages for run in page.workflow_runs if run.head_sha == commit]
    except ForgeError as error:
        if refusal or error.status not in (403, 404):
            raise
        # An Enterprise server may have no Actions, and a token may lack that one permission.
        unread = str(error) if error.status == 403 else ""
    if refusal:
        runs = [job for workflow in _newest(workflows) for job in _jobs_of(api, repo_path, workflow)]
    here = [run for run in runs if run.head_sha in (commit, None)]
    others = (
        CiJob(name=s.context, state=_STATES.get(s.state, JobState.STOPPED), said=s.state, url=s.target_url or "")
        for s in statuses
    )
    return Jobs((*_current(here, workflows), *others), workflows_unread=unread, checks_unread=str(refusal or ""))


def _whole(listed: list[_Listed], total: int) -> list[_Listed]:
    if len(listed) < total:
        raise ForgeError(f"the forge listed {len(listed)} of {total} checks", "Verify again.", retry_in=0)
    return listed


def _jobs_of(api: Api, repo_path: str, workflow: _WorkflowRun) -> Iterator[_CheckRun]:
    for page in api.pages(f"{repo_path}/actions/runs/{workflow.id}/jobs", _WorkflowJobs, filter="latest"):
        yield from (replace(job, check_suite=_Id(workflow.check_suite_id)) for job in page.jobs)


def _newest(workflows: list[_WorkflowRun]) -> list[_WorkflowRun]:
    """A run that skipped everything replaces nothing: it would hide a failure."""
    in_order = sorted(workflows, key=lambda workflow: (workflow.conclusion != "skipped", workflow.id))
    return list({(each.workflow_id or each.id, each.event, each.head_branch): each for each in in_order}.values())


def _current(runs: list[_CheckRun], workflows: list[_WorkflowRun]) -> Iterator[CiJob]:
    """`filter=latest` still lists the jobs of a workflow's run that a newer run on the same commit has replaced."""
    runs = [run for run in runs if not any(_repeats(other, run) for other in runs)]
    own = _own_run(runs)
    suites = {workflow.check_suite_id for workflow in workflows} - {None}
    yield from (replace(run.job(), own=run is own) for run in runs if run.suite not in suites)
    for workflow in _newest(workflows):
        has_passed = workflow.conclusion == "success"
        its = [run for run in runs if run.suite in suites and run.suite == workflow.check_suite_id]
        # Only `continue-on-error` lets a workflow pass over a failed job.
        jobs = [replace(run.job(workflow.name or ""), own=run is own, may_fail=has_passed) for run in its]
        if not (has_passed or str(workflow.id) == os.environ.get("GITHUB_RUN_ID")):
            jobs += unexplained(workflow.job(), jobs)
        concern = _CONCERNS.get(workflow.event, Concern.OTHER)
        yield from (replace(job, concern=concern, file=workflow.path.partition("@")[0]) for job in jobs)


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
