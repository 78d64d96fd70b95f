"""Comments and reviews on GitHub."""

from datetime import datetime
from functools import cached_property
from urllib.parse import quote

from msgspec import Struct

from couldfail.forges.api import Api, ForgeError
from couldfail.forges.conversation import Access, Account, Comment, Proposal, Review, ReviewState, Time

_STATES = {
    "APPROVED": ReviewState.APPROVED,
    "CHANGES_REQUESTED": ReviewState.CHANGES_REQUESTED,
    "DISMISSED": ReviewState.DISMISSED,
}
_REWRITES = ("head_ref_force_pushed", "base_ref_changed")
_BOT = "[bot]"


class _User(Struct):
    id: int
    login: str
    type: str = ""

    def account(self) -> Account:
        return Account(self.id, self.login, self.type == "Bot")


class _End(Struct):
    ref: str
    sha: str


class _Pull(Struct):
    number: int
    state: str
    html_url: str
    head: _End
    base: _End
    user: _User | None = None

    def proposal(self) -> Proposal:
        return Proposal(
            number=self.number,
            label=f"PR #{self.number}",
            is_open=self.state == "open",
            head=self.head.sha,
            branch=self.head.ref,
            target=self.base.ref,
            author=self.user.id if self.user else None,
            files_url=f"{self.html_url.rpartition('/pull/')[0]}/blob",
        )


class _Comment(Struct):
    id: int
    user: _User | None = None
    body: str | None = None


class _Review(Struct):
    state: str
    user: _User | None = None
    commit_id: str | None = None
    submitted_at: Time | None = None


class _Event(Struct):
    event: str | None = None
    created_at: Time | None = None


class _Permission(Struct):
    permission: str


class _Viewer(Struct):
    login: str


class _ViewerData(Struct):
    viewer: _Viewer


class _ViewerAnswer(Struct):
    data: _ViewerData


class GitHubConversation:
    def __init__(self, api: Api, repo: str) -> None:
        self._api, self._repo = api, f"/repos/{quote(repo)}"

    def proposal(self, number: int) -> Proposal:
        return self._api.one(f"{self._repo}/pulls/{number}", _Pull).proposal()

    def open_at(self, commit: str) -> list[Proposal]:
        # The list of a commit's own pull requests leaves out those from forks.
        pages = self._api.pages(f"{self._repo}/pulls", list[_Pull], state="open")
        return [pull.proposal() for page in pages for pull in page if pull.head.sha == commit]

    def own_name(self) -> str:
        if self._own_user:
            return self._own_user.login
        name = self._api.graphql("query { viewer { login } }", _ViewerAnswer).data.viewer.login
        return name.removesuffix(_BOT) + _BOT

    def own_account(self) -> int | None:
        return self._own_user.id if self._own_user else None

    @cached_property
    def _own_user(self) -> _User | None:
        """A job's token is an app's, and those may not ask this."""
        try:
            return self._api.one("/user", _User)
        except ForgeError as error:
            if error.status == 403 and "not accessible by integration" in str(error):
                return None
            raise

    def comments(self, number: int) -> list[Comment]:
        pages = self._api.pages(f"{self._repo}/issues/{number}/comments", list[_Comment])
        return [Comment(each.id, each.user.login, each.body or "") for page in pages for each in page if each.user]

    def add_comment(self, number: int, text: str) -> None:
        self._api.write("POST", f"{self._repo}/issues/{number}/comments", {"body": text})

    def edit_comment(self, number: int, comment: int, text: str) -> None:
        self._api.write("PATCH", f"{self._repo}/issues/comments/{comment}", {"body": text})

    def delete_comment(self, number: int, comment: int) -> None:
        self._api.write("DELETE", f"{self._repo}/issues/comments/{comment}")

    def reviews(self, number: int) -> list[Review]:
        pages = self._api.pages(f"{self._repo}/pulls/{number}/reviews", list[_Review])
        reviews = [
            Review(each.user.account(), _STATES[each.state], each.commit_id, each.submitted_at)
            for page in pages
            for each in page
            if each.user and each.state in _STATES
        ]
        # They are listed by when they were begun, and a draft may be submitted long after.
        return sorted(reviews, key=lambda review: review.time.timestamp() if review.time else 0)

    def rewritten_at(self, number: int) -> datetime | None:
        """After a forced push, GitHub may give an old review the new head as its commit."""
        pages = self._api.pages(f"{self._repo}/issues/{number}/events", list[_Event])
        times = (each.created_at for page in pages for each in page if each.event in _REWRITES)
        return max(filter(None, times), default=None)

    def access_of(self, account: Account) -> Access:
        if account.is_bot:
            return Access.BOT
        found = self._api.one(f"{self._repo}/collaborators/{quote(account.name, safe='')}/permission", _Permission)
        # This field gives `maintain` as `write`, `triage` as `read`, and a custom role as its base.
        return Access.WRITE if found.permission in ("admin", "write") else Access.LESS
