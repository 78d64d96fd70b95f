"""GitHub and GitHub Enterprise."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote

from msgspec import Struct

from couldfail.forges.api import Api, ForgeError
from couldfail.forges.forge import Jobs, PullRequest
from couldfail.forges.github_jobs import jobs_on

HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}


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
    mergeable: bool | None = None


class _Context(Struct):
    context: str


class _Parameters(Struct):
    required_status_checks: list[_Context] = []


class _Rule(Struct):
    parameters: _Parameters | None = None


class _Required(Struct):
    contexts: list[str] = []
    checks: list[_Context] = []
    enforcement_level: str = ""


class _Protection(Struct):
    required_status_checks: _Required | None = None


class _Branch(Struct):
    protection: _Protection | None = None


class GitHub:
    noun = "pull request"
    requires_by_name = True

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
        return [_pull_request(pull, repo, source) for page in pages for pull in page]

    def pull_requests_with(self, repo: str, source: str, commit: str) -> list[PullRequest]:
        # The list below is not relied on for a fork's commits, and a job is told the number.
        job_is_for = re.fullmatch(r"refs/pull/(\d+)/\w+", os.environ.get("GITHUB_REF", ""))
        if job_is_for and repo == os.environ.get("GITHUB_REPOSITORY"):
            return [self.pull_request(repo, source, int(job_is_for[1]))]
        try:
            pages = self._api.pages(f"{_path(repo)}/commits/{commit}/pulls", list[_Pull])
            return [_pull_request(pull, repo, source) for page in pages for pull in page]
        except ForgeError as error:
            if error.status in (409, 422):
                return []
            raise

    def pull_request(self, repo: str, source: str, number: int) -> PullRequest:
        return _pull_request(self._api.one(f"{_path(repo)}/pulls/{number}", _Pull), repo, source)

    def jobs(self, repo: str, commit: str) -> Jobs:
        return jobs_on(self._api, _path(repo), commit)

    def required_checks(self, repo: str, branch: str) -> list[str]:
        """The branch itself tells its protection to any reader. The page on its protection is for administrators."""
        names, name = [], quote(branch, safe="")
        # The branch may not be there yet, and an older Enterprise server has no rulesets.
        with _unless_absent():
            protection = self._api.one(f"{_path(repo)}/branches/{name}", _Branch).protection
            if (required := protection and protection.required_status_checks) and required.enforcement_level != "off":
                names += [*required.contexts, *(check.context for check in required.checks)]
        with _unless_absent():
            pages = self._api.pages(f"{_path(repo)}/rules/branches/{name}", list[_Rule])
            settings = (rule.parameters for page in pages for rule in page if rule.parameters)
            names += (check.context for each in settings for check in each.required_status_checks)
        return list(dict.fromkeys(names))


@contextmanager
def _unless_absent() -> Iterator[None]:
    """A private repository on the free plan can have no rules, and says so with a 403."""
    try:
        yield
    except ForgeError as error:
        if error.status != 404 and not (error.status == 403 and "Upgrade to GitHub" in str(error)):
            raise


def _path(repo: str) -> str:
    return f"/repos/{quote(repo)}"


def _pull_request(pull: _Pull, repo: str, source: str) -> PullRequest:
    head = pull.head
    owner = (head.repo.full_name if head.repo else "").partition("/")[0] or (head.label or "").rpartition(":")[0]
    return PullRequest(
        repo=repo,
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
        has_conflicts=None if pull.mergeable is None else not pull.mergeable,
    )
