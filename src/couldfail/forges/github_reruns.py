"""A review starts a run of its own. The run that the push started stays beside it, and GitHub requires both."""

from collections.abc import Sequence
from urllib.parse import quote

from msgspec import Struct

from couldfail.forges.api import Api


class WorkflowRun(Struct, frozen=True):
    id: int
    workflow_id: int
    event: str
    head_sha: str
    head_branch: str | None = None
    conclusion: str | None = None
    """None until it has ended."""


class _Runs(Struct):
    workflow_runs: list[WorkflowRun]


def outdated_by(review: WorkflowRun, runs: Sequence[WorkflowRun], *, passed: bool) -> WorkflowRun | None:
    """The push's run, if it ended the other way. One that is still going reads the reviews for itself."""
    same = (review.workflow_id, review.head_sha, review.head_branch, "pull_request")
    pushed = [run for run in runs if (run.workflow_id, run.head_sha, run.head_branch, run.event) == same]
    newest = max(pushed, key=lambda run: run.id, default=None)
    # Only a review's run restarts another, so two that disagree cannot restart each other for ever.
    if newest is None or review.event != "pull_request_review":
        return None
    return newest if newest.conclusion == ("failure" if passed else "success") else None


class GitHubRuns:
    def __init__(self, api: Api, repo: str) -> None:
        self._api, self._runs = api, f"/repos/{quote(repo)}/actions/runs"

    def run(self, number: int) -> WorkflowRun:
        return self._api.one(f"{self._runs}/{number}", WorkflowRun)

    def restart_outdated(self, review: WorkflowRun, *, passed: bool) -> int | None:
        """Gives the run that was restarted."""
        pages = self._api.pages(self._runs, _Runs, head_sha=review.head_sha, event="pull_request")
        run = outdated_by(review, [run for page in pages for run in page.workflow_runs], passed=passed)
        if run is None:
            return None
        self._api.write("POST", f"{self._runs}/{run.id}/{'rerun-failed-jobs' if passed else 'rerun'}")
        return run.id
