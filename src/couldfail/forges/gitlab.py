"""GitLab, hosted or not."""

import os
from collections.abc import Iterator
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from couldfail.forges.api import Api, ForgeError
from couldfail.forges.forge import CiJob, Concern, Jobs, JobState, PullRequest, unexplained

HEADERS = {"Accept": "application/json"}

_STATES = {
    "success": JobState.PASSED,
    "failed": JobState.FAILED,
    "skipped": JobState.SKIPPED,
    **dict.fromkeys(("created", "waiting_for_resource", "preparing", "waiting_for_callback"), JobState.PENDING),
    **dict.fromkeys(("pending", "running", "scheduled"), JobState.PENDING),
}
_DEEPEST_CHILD = 2
_OTHER_SOURCES = frozenset(
    {
        "schedule",
        "chat",
        "duo_workflow",
        "ondemand_dast_scan",
        "ondemand_dast_validation",
        "security_orchestration_policy",
    }
)
_UNCHECKED = frozenset({"unchecked", "checking", "cannot_be_merged_recheck", "cannot_be_merged_rechecking"})


class _Project(Struct):
    id: int = 0
    path_with_namespace: str = ""
    forked_from_project: "_Project | None" = None


class _MergeRequest(Struct):
    iid: int
    state: str
    source_branch: str
    sha: str | None = None
    target_branch: str = ""
    web_url: str = ""
    draft: bool = False
    work_in_progress: bool = False
    source_project_id: int | None = None
    target_project_id: int | None = None
    merge_commit_sha: str | None = None
    squash_commit_sha: str | None = None
    has_conflicts: bool = False
    merge_status: str = ""


class _Pipeline(Struct):
    id: int
    status: str
    sha: str | None = None
    ref: str = ""
    source: str | None = None
    project_id: int | None = None
    web_url: str = ""


class _Job(Struct):
    name: str
    status: str
    id: int = 0
    stage: str = ""
    pipeline_id: int | None = None
    allow_failure: bool = False
    web_url: str | None = None
    target_url: str | None = None
    downstream_pipeline: _Pipeline | None = None

    def job(self) -> CiJob:
        state = _STATES.get(self.status, JobState.STOPPED)
        if self.allow_failure and self.status == "manual":
            state = JobState.SKIPPED
        own = state is JobState.PENDING and str(self.id) == os.environ.get("CI_JOB_ID")
        url = self.web_url or self.target_url or ""
        return CiJob(
            name=self.name,
            state=state,
            said=self.status,
            url=url,
            group=self.stage,
            own=own,
            may_fail=self.allow_failure,
        )


class _Commit(Struct):
    parent_ids: list[str]


class GitLab:
    noun = "merge request"
    requires_by_name = False

    def __init__(self, api: Api) -> None:
        self._api = api
        self._projects: dict[str, _Project] = {}

    def parent(self, repo: str) -> str | None:
        try:
            parent = self._project(repo).forked_from_project
        except ForgeError as error:
            if error.status == 404:
                return None
            raise
        return parent.path_with_namespace if parent else None

    def pull_requests(self, repo: str, source: str, branch: str) -> list[PullRequest]:
        pages = self._api.pages(f"{_path(repo)}/merge_requests", list[_MergeRequest], source_branch=branch, state="all")
        return [self._pull_request(request, repo, source) for page in pages for request in page]

    def pull_requests_with(self, repo: str, source: str, commit: str) -> list[PullRequest]:
        return [self._pull_request(request, repo, source) for request in self._requests_with(repo, commit)]

    def pull_request(self, repo: str, source: str, number: int) -> PullRequest:
        return self._pull_request(self._api.one(f"{_path(repo)}/merge_requests/{number}", _MergeRequest), repo, source)

    def required_checks(self, repo: str, branch: str) -> list[str]:
        """GitLab requires a whole pipeline, and no job by name."""
        return []

    def jobs(self, repo: str, commit: str) -> Jobs:
        pages = self._api.pages(f"{_path(repo)}/pipelines", list[_Pipeline], sha=commit)
        pipelines = [pipeline for page in pages for pipeline in page if pipeline.sha in (commit, None)]
        pipelines += self._on_merged_result(repo, commit)
        # A pipeline that was skipped replaces nothing: it would hide a failure.
        in_order = sorted(pipelines, key=lambda pipeline: (pipeline.status != "skipped", pipeline.id))
        newest = {(pipeline.ref, pipeline.source): pipeline for pipeline in in_order}
        return Jobs(
            tuple(
                replace(job, concern=Concern.OTHER) if pipeline.source in _OTHER_SOURCES else job
                for pipeline in newest.values()
                for job in self._jobs_of(repo, pipeline, 0)
            )
        )

    def _project(self, repo: str) -> _Project:
        if repo not in self._projects:
            self._projects[repo] = self._api.one(_path(repo), _Project)
        return self._projects[repo]

    def _pull_request(self, request: _MergeRequest, repo: str, source: str) -> PullRequest:
        own_project = request.target_project_id if repo == source else self._project(source).id
        state = {"opened": "open", "locked": "open", "merged": "merged"}.get(request.state, "closed")
        results = (request.merge_commit_sha, request.squash_commit_sha) if state == "merged" else ()
        return PullRequest(
            repo=repo,
            number=request.iid,
            label=f"MR !{request.iid}",
            url=request.web_url,
            state=state,
            draft=request.draft or request.work_in_progress,
            branch=request.source_branch,
            commit=request.sha or "",
            base=request.target_branch,
            ours=request.source_project_id in (own_project, None),
            merged_as=tuple(filter(None, results)),
            has_conflicts=None if request.merge_status in _UNCHECKED else request.has_conflicts,
        )

    def _requests_with(self, repo: str, commit: str) -> list[_MergeRequest]:
        try:
            pages = self._api.pages(f"{_path(repo)}/repository/commits/{commit}/merge_requests", list[_MergeRequest])
            return [request for page in pages for request in page]
        except ForgeError as error:
            # An unknown commit is a 404 too, so only the project's own answer shows that it may be read.
            if error.status != 404:
                raise
            self._project(repo)
            return []

    def _on_merged_result(self, repo: str, commit: str) -> Iterator[_Pipeline]:
        """Such a pipeline runs on a trial merge, which has this commit as a parent."""
        try:
            requests = self._requests_with(repo, commit)
        except ForgeError as error:
            if error.status == 404:
                return
            raise
        for request in (request for request in requests if request.sha == commit):
            pages = self._api.pages(f"{_path(repo)}/merge_requests/{request.iid}/pipelines", list[_Pipeline])
            trials = [each for page in pages for each in page if each.ref.endswith(("/merge", "/train"))]
            trial = max(trials, key=lambda pipeline: pipeline.id, default=None)
            if trial and trial.sha and trial.sha != commit:
                merge = self._api.one(f"{_path(repo)}/repository/commits/{quote(trial.sha, safe='')}", _Commit)
                if commit in merge.parent_ids:
                    yield trial

    def _jobs_of(self, repo: str, pipeline: _Pipeline, depth: int) -> list[CiJob]:
        project = _path(str(pipeline.project_id or repo))
        if pipeline.source == "external" and pipeline.sha:
            listed = self._listed(f"{project}/repository/commits/{quote(pipeline.sha, safe='')}/statuses")
            listed = [status for status in listed if status.pipeline_id in (pipeline.id, None)]
        else:
            listed = [
                job for part in ("jobs", "bridges") for job in self._listed(f"{project}/pipelines/{pipeline.id}/{part}")
            ]
        jobs = [job.job() for job in listed]
        # A trigger passes as soon as its child pipeline exists, and the list of pipelines leaves children out.
        for trigger in listed:
            child = trigger.downstream_pipeline
            if child and not trigger.allow_failure and child.project_id == pipeline.project_id:
                jobs += self._jobs_of(repo, child, depth + 1) if depth < _DEEPEST_CHILD else [_as_job(child)]
        return jobs + unexplained(_as_job(pipeline), jobs)

    def _listed(self, path: str) -> list[_Job]:
        try:
            return [job for page in self._api.pages(path, list[_Job]) for job in page]
        except ForgeError as error:
            # A project may show its pipelines and hide their jobs. The pipeline's own status then stands for them.
            if error.status in (403, 404):
                return []
            raise


def _path(repo: str) -> str:
    return f"/projects/{quote(repo, safe='')}"


def _as_job(pipeline: _Pipeline) -> CiJob:
    state = _STATES.get(pipeline.status, JobState.STOPPED)
    return CiJob(name=f"pipeline {pipeline.id}", state=state, said=pipeline.status, url=pipeline.web_url)
