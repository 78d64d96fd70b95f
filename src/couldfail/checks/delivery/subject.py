"""What a forge is to be asked about: which repositories, which branch and which commit."""

import os
import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from couldfail.checks.context import CheckContext
from couldfail.checks.delivery.destination import Destination
from couldfail.core.errors import UnavailableError
from couldfail.core.kinds.delivery import ForgeSpec
from couldfail.core.report import Evaluation
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason
from couldfail.forges import github, gitlab
from couldfail.forges.addresses import Address, Site, best_of, repo_at, repo_named, site_of
from couldfail.forges.api import Api, ForgeError
from couldfail.forges.forge import Forge, PullRequest
from couldfail.forges.tokens import UNTRUSTED, token_for
from couldfail.workspace.web import WebError

DIRECT = Control(Outcome.DIRECT, "the forge itself was asked")


class Subject:
    def __init__(self, spec: ForgeSpec, context: CheckContext) -> None:
        if context.commit is None:
            raise UnavailableError("this repository has no commit to ask the forge about")
        self.destination = destination = Destination(context.repository, spec, trusted=context.trusted)
        self.commit, self._context = context.commit, context
        address = best_of(destination.spellings(destination.remote)) if destination.remote else None
        site = site_of(spec, address)
        in_url, named = repo_at(site, address), spec.repo or repo_named(site)
        # A folder's path is only a guess at a name.
        source = in_url if in_url and address and address.host else named or in_url
        if source is None:
            raise UnavailableError('no remote\'s URL names the repository: set repo = "owner/name"')
        self.source = source
        """Where the branch is pushed."""
        upstreams = (best_of(destination.spellings(name)) for name in destination.upstreams)
        beside = [repo_at(site, other) for other in upstreams if other and address and other.host == address.host]
        self._repos = [named] if named else list(dict.fromkeys(filter(None, [*beside, source])))
        self._may_have_parent = not named and not beside
        try:
            at_home = spec.repo in (None, in_url, repo_named(site), *beside) and _is_usual(site, spec, address)
            token = token_for(site, trusted=context.trusted) if context.trusted or at_home else UNTRUSTED
        except WebError as error:
            raise UnavailableError(f"the forge's address cannot be used: {error.why}") from error
        self.anonymous = not token.value
        module, kind = (github, github.GitHub) if site.forge == "github" else (gitlab, gitlab.GitLab)
        self.forge: Forge = kind(Api(site.api, module.HEADERS, token, spec.timeout, context.deadline))
        self.evidence: dict[str, Any] = {"forge": site.forge, "api": site.api, "repo": self._repos[0]}

    def repos(self) -> Iterator[str]:
        """A fork's pull requests, and their checks, are in its parent. That is asked for last, and only once."""
        yield from list(self._repos)
        if self._may_have_parent:
            parent = self.forge.parent(self.source)
            self._may_have_parent = False
            if parent:
                self._repos.append(parent)
                yield parent

    @property
    def head(self) -> str:
        """The commit, or where CI has checked out a trial merge of a pull request, that request's own."""
        repository, given = self._context.repository, os.environ.get
        on_github = given("GITHUB_SHA") == self.commit and re.fullmatch(r"refs/pull/\d+/merge", given("GITHUB_REF", ""))
        on_gitlab = given("CI_COMMIT_SHA") == self.commit and given("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA")
        if not (on_github or on_gitlab):
            return self.commit
        # From the object itself, as a shallow clone hides its parents.
        header = repository.line("cat-file", "commit", self.commit).partition("\n\n")[0]
        parents: list[str] = re.findall(r"^parent (\w+)", header, re.M)
        return parents[1] if len(parents) == 2 else self.commit

    @property
    def queued(self) -> int | None:
        """The number of the pull request for which a merge queue has made this commit."""
        found = re.fullmatch(r"refs/heads/gh-readonly-queue/.+/pr-(\d+)-\w+", os.environ.get("GITHUB_REF", ""))
        return int(found[1]) if found and os.environ.get("GITHUB_SHA") == self.commit else None

    def pull_requests(self) -> Iterator[PullRequest]:
        """Lazily, so that the usual case takes one request. No filter of the forge's is trusted."""
        forge, source, branches, commit = self.forge, self.source, self.destination.branches, self.head
        if self.queued:
            yield replace(forge.pull_request(self._repos[0], source, self.queued), merged_as=(commit,))
            return
        for repo in self.repos():
            for branch in branches:
                for request in forge.pull_requests(repo, source, branch):
                    # A branch made from main tracks it, and main's own pull requests are not about this work.
                    if request.branch == branch and (
                        request.commit == commit or (request.ours and branch == branches[0])
                    ):
                        yield request
            try:
                with_commit = forge.pull_requests_with(repo, source, commit)
            except ForgeError as error:
                # Where the branch's requests could be listed, it is only the commit that is unknown.
                if error.status != 404 or not branches:
                    raise
                continue
            for request in with_commit:
                if commit in request.merged_as or request.branch in branches or not branches:
                    yield request

    def unanswered(self, error: ForgeError) -> Evaluation:
        gap = Gap(Reason.UNAVAILABLE, str(error), error.step)
        return Evaluation(Observation(None, gap.summary, gaps=(gap,)), Control(Outcome.NOT_RUN), (), self.evidence)


def _is_usual(site: Site, spec: ForgeSpec, address: Address | None) -> bool:
    """Whether this API would be asked without the contract's `api` too. Its path counts, as well as its host."""
    try:
        return not spec.api or site_of(replace(spec, api=None, forge=site.forge), address).api == site.api
    except UnavailableError:
        return False
