"""What GitHub Actions and GitLab CI tell a job about the pull request that it is for."""

import re
from collections.abc import Mapping
from typing import Literal

import msgspec
from msgspec import Struct

from couldfail.core.errors import UsageError
from couldfail.workspace.reading import MAX_NAMED_BYTES, read_limited


class CiJobFacts(Struct, frozen=True, kw_only=True):
    forge: Literal["github", "gitlab"] | None = None
    repo: str | None = None
    """The target's, also in a fork's pipeline."""
    number: int | None = None
    trial: str | None = None
    """A commit in which the forge has merged the pull request, to try it."""
    head: str | None = None
    """The head that went into `trial`, where the job is told."""
    queued_after: str | None = None
    """In a merge queue or train: the commit that has all that is ahead."""
    review_run: int | None = None
    """This run, if a review started it."""
    exposes_secrets: bool = False
    """It is about a fork, and yet has the target's secrets and a token that may write."""


class _Repository(Struct):
    full_name: str


class _End(Struct):
    sha: str | None = None
    repo: _Repository | None = None


class _Pull(Struct):
    number: int
    head: _End


class _Group(Struct):
    head_ref: str
    base_sha: str


class _Run(Struct):
    head_repository: _Repository | None = None


class _Event(Struct):
    pull_request: _Pull | None = None
    merge_group: _Group | None = None
    workflow_run: _Run | None = None


def read_ci_job(env: Mapping[str, str]) -> CiJobFacts:
    if number := _number(env.get("CI_MERGE_REQUEST_IID")):
        head = env.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or None
        is_train = env.get("CI_MERGE_REQUEST_EVENT_TYPE") == "merge_train"
        return CiJobFacts(
            forge="gitlab",
            repo=env.get("CI_MERGE_REQUEST_PROJECT_PATH") or None,
            number=number,
            trial=env.get("CI_COMMIT_SHA") if head else None,
            head=head,
            queued_after=env.get("CI_MERGE_REQUEST_TARGET_BRANCH_SHA") if is_train else None,
        )
    if env.get("GITHUB_EVENT_NAME") and (path := env.get("GITHUB_EVENT_PATH")):
        try:
            return _on_github(msgspec.json.decode(read_limited(path, MAX_NAMED_BYTES), type=_Event), env)
        except (OSError, msgspec.DecodeError, RecursionError) as error:
            raise UsageError(f"cannot read the event that GITHUB_EVENT_PATH names: {error}") from error
    return CiJobFacts()


def _on_github(event: _Event, env: Mapping[str, str]) -> CiJobFacts:
    name, repo = env["GITHUB_EVENT_NAME"], env.get("GITHUB_REPOSITORY")
    if group := event.merge_group:
        found = re.search(r"/pr-(\d+)-\w+$", group.head_ref)
        number = _number(found[1]) if found else None
        return CiJobFacts(forge="github", number=number, trial=env.get("GITHUB_SHA"), queued_after=group.base_sha)
    if pull := event.pull_request:
        is_merge = re.fullmatch(r"refs/pull/\d+/merge", env.get("GITHUB_REF", ""))
        return CiJobFacts(
            forge="github",
            number=pull.number,
            trial=env.get("GITHUB_SHA") if is_merge else None,
            review_run=_number(env.get("GITHUB_RUN_ID")) if name == "pull_request_review" else None,
            exposes_secrets=name == "pull_request_target" and _is_fork(pull.head.repo, repo),
        )
    run = event.workflow_run
    return CiJobFacts(forge="github", exposes_secrets=run is not None and _is_fork(run.head_repository, repo))


def _is_fork(source: _Repository | None, repo: str | None) -> bool:
    return source is None or source.full_name != repo


def _number(text: str | None) -> int | None:
    return int(text) if text and re.fullmatch("[0-9]{1,18}", text) else None
