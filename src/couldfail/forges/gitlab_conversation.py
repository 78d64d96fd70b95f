"""Notes and approvals on GitLab, through what its free tier has too."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from itertools import takewhile
from urllib.parse import quote

from msgspec import Struct

from couldfail.forges.api import Api, ForgeError
from couldfail.forges.conversation import Access, Account, Comment, Proposal, Review, ReviewState, Time

_DEVELOPER = 30
_APPROVED = "approved this merge request"


class _User(Struct):
    id: int
    username: str
    bot: bool = False


class _MergeRequest(Struct):
    iid: int
    state: str
    web_url: str
    source_branch: str
    target_branch: str
    sha: str | None = None
    author: _User | None = None

    def proposal(self) -> Proposal:
        return Proposal(
            number=self.iid,
            label=f"MR !{self.iid}",
            is_open=self.state == "opened",
            head=self.sha or "",
            branch=self.source_branch,
            target=self.target_branch,
            author=self.author.id if self.author else None,
            files_url=f"{self.web_url.rpartition('/merge_requests/')[0]}/blob",
        )


class _Note(Struct):
    id: int
    author: _User
    body: str
    system: bool
    created_at: Time


class _Approval(Struct):
    user: _User
    approved_at: Time | None = None


class _Approvals(Struct):
    approved_by: list[_Approval]


class _Member(Struct):
    access_level: int
    state: str
    membership_state: str = "active"


class Version(Struct, frozen=True):
    """GitLab makes one at each push, and when the target is changed."""

    created_at: Time
    head_commit_sha: str | None = None
    base_commit_sha: str | None = None


def head_at(versions: Sequence[Version], time: datetime) -> str | None:
    earlier = [version for version in versions if version.created_at < time]
    return max(earlier, key=lambda version: version.created_at).head_commit_sha if earlier else None


def unchanged_since(versions: Sequence[Version]) -> datetime | None:
    """When the merge request last came to have its present head and base."""
    newest = sorted(versions, key=lambda version: version.created_at, reverse=True)
    ends = [(version.head_commit_sha, version.base_commit_sha) for version in newest]
    alike = list(takewhile(lambda each: each == ends[0], ends))
    return newest[len(alike) - 1].created_at if alike else None


class GitLabConversation:
    def __init__(self, api: Api, repo: str) -> None:
        self._api, self._project = api, f"/projects/{quote(repo, safe='')}"

    def proposal(self, number: int) -> Proposal:
        return self._api.one(self._path(number), _MergeRequest).proposal()

    def open_at(self, commit: str) -> list[Proposal]:
        pages = self._api.pages(f"{self._project}/merge_requests", list[_MergeRequest], state="opened")
        return [each.proposal() for page in pages for each in page if each.sha == commit]

    def own_name(self) -> str:
        return self._own_user.username

    def own_account(self) -> int | None:
        return self._own_user.id

    @cached_property
    def _own_user(self) -> _User:
        return self._api.one("/user", _User)

    def comments(self, number: int) -> list[Comment]:
        return [Comment(note.id, note.author.username, note.body) for note in self._notes(number) if not note.system]

    def add_comment(self, number: int, text: str) -> None:
        self._api.write("POST", f"{self._path(number)}/notes", {"body": text})

    def edit_comment(self, number: int, comment: int, text: str) -> None:
        self._api.write("PUT", f"{self._path(number)}/notes/{comment}", {"body": text})

    def delete_comment(self, number: int, comment: int) -> None:
        self._api.write("DELETE", f"{self._path(number)}/notes/{comment}")

    def reviews(self, number: int) -> list[Review]:
        """An approval names no commit, and may outlast a push. It is of the version that was the newest at its time."""
        approvals = self._api.one(f"{self._path(number)}/approvals", _Approvals).approved_by
        if not approvals:
            return []
        # An older server gives no time. Its own note of the approval has one, and no user can write such a note.
        notes = [] if all(each.approved_at for each in approvals) else self._notes(number)
        noted = {note.author.id: note.created_at for note in notes if note.system and note.body == _APPROVED}
        versions, reviews = self._versions(number), []
        for each in approvals:
            time = each.approved_at or noted.get(each.user.id)
            account = Account(each.user.id, each.user.username)
            reviews.append(Review(account, ReviewState.APPROVED, head_at(versions, time) if time else None, time))
        return reviews

    def rewritten_at(self, number: int) -> datetime | None:
        return unchanged_since(self._versions(number))

    def access_of(self, account: Account) -> Access:
        if self._api.one(f"/users/{account.id}", _User).bot:
            return Access.BOT
        try:
            # `all` takes in those who are members through a group.
            member = self._api.one(f"{self._project}/members/all/{account.id}", _Member)
        except ForgeError as error:
            # The project has just been read, so this says that the account is no member.
            if error.status == 404:
                return Access.LESS
            raise
        is_active = member.state == member.membership_state == "active"
        return Access.WRITE if is_active and member.access_level >= _DEVELOPER else Access.LESS

    def _path(self, number: int) -> str:
        return f"{self._project}/merge_requests/{number}"

    def _notes(self, number: int) -> list[_Note]:
        # Oldest first, so that a note which is added meanwhile moves none to another page.
        pages = self._api.pages(f"{self._path(number)}/notes", list[_Note], order_by="created_at", sort="asc")
        return [note for page in pages for note in page]

    def _versions(self, number: int) -> list[Version]:
        return [each for page in self._api.pages(f"{self._path(number)}/versions", list[Version]) for each in page]
