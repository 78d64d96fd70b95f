"""From flags, the job and the checkout's remotes to a forge and a pull request on it."""

from collections.abc import Sequence

from msgspec import Struct

from couldfail.core.errors import UnavailableError
from couldfail.core.kinds.delivery import ForgeSpec
from couldfail.core.text import some_of
from couldfail.forges import github, gitlab
from couldfail.forges.addresses import best_of, repo_at, repo_named, site_of
from couldfail.forges.api import Api, ForgeError
from couldfail.forges.conversation import Conversation, Proposal
from couldfail.forges.github_conversation import GitHubConversation
from couldfail.forges.github_reruns import GitHubRuns
from couldfail.forges.gitlab_conversation import GitLabConversation
from couldfail.forges.tokens import token_for
from couldfail.workspace.git import Repository
from couldfail.workspace.locks import Deadline
from couldfail.workspace.web import WebError


class Connection(Struct, frozen=True):
    conversation: Conversation
    runs: GitHubRuns | None


def connect(spec: ForgeSpec, repository: Repository | None) -> Connection:
    """`spec` comes from flags and the job. No contract has a say in where this token goes."""
    urls = repository.attempt("config", "--get-all", "remote.origin.url").stdout if repository else b""
    address = best_of(urls.decode(errors="replace").splitlines())
    site = site_of(spec, address)
    repo = spec.repo or repo_named(site) or repo_at(site, address)
    if repo is None:
        raise UnavailableError("nothing names the repository: give --repo OWNER/NAME")
    try:
        token = token_for(site, trusted=True)
    except WebError as error:
        raise UnavailableError(f"the forge's address cannot be used: {error.why}") from error
    if token.header == "JOB-TOKEN":
        step = "Set GITLAB_TOKEN to a token with the scope api."
        raise ForgeError("a job's own token may neither comment nor read approvals", step)
    if not token.value:
        raise ForgeError("there is no token for the forge", token.source)
    if site.forge == "gitlab":
        return Connection(
            GitLabConversation(Api(site.api, gitlab.HEADERS, token, spec.timeout, Deadline()), repo), None
        )
    api = Api(site.api, github.HEADERS, token, spec.timeout, Deadline())
    return Connection(GitHubConversation(api, repo), GitHubRuns(api, repo))


def the_one(found: Sequence[Proposal], commit: str, branch: str | None) -> Proposal:
    """Of those whose head is `commit`. With two there is no telling whose reviews count."""
    chosen = [each for each in found if each.branch == branch] if found[1:] else found
    if not found:
        raise UnavailableError(f"no open pull request has {commit[:12]} as its head")
    if len(chosen) != 1:
        raise UnavailableError(f"{some_of([each.label for each in found])} all have {commit[:12]} as their head")
    return chosen[0]


def explained(error: Exception) -> str:
    return f"{error}. {error.step}" if isinstance(error, ForgeError) else f"{error}."
