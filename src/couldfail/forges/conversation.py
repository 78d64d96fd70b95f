"""The comments and reviews of one pull request, in the same terms for every forge."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Protocol

from msgspec import Meta, Struct

Time = Annotated[datetime, Meta(tz=True)]


class Account(Struct, frozen=True):
    id: int
    name: str
    is_bot: bool = False
    """Where the review itself tells."""


class Proposal(Struct, frozen=True, kw_only=True):
    """A pull or merge request, as it is now."""

    number: int
    label: str
    """As the forge's users write it: `PR #7`, `MR !7`."""
    is_open: bool
    head: str
    branch: str
    target: str
    author: int | None
    """An account's id. None where it was deleted."""
    files_url: str
    """Followed by a commit and a path, this shows a file."""


class Comment(Struct, frozen=True):
    id: int
    author: str
    text: str


class ReviewState(StrEnum):
    APPROVED = "approved"
    CHANGES_REQUESTED = "changes requested"
    DISMISSED = "dismissed"


class Review(Struct, frozen=True):
    """One that takes a side. A mere comment leaves its author's earlier review as it was."""

    by: Account
    state: ReviewState
    commit: str | None
    time: datetime | None
    """Both None where the forge does not tell."""


class Access(StrEnum):
    WRITE = "write"
    LESS = "less"
    BOT = "bot"


class Conversation(Protocol):
    """Each method raises `ForgeError` where it could not read or write."""

    def proposal(self, number: int) -> Proposal: ...

    def open_at(self, commit: str) -> list[Proposal]:
        """The open ones whose head this is."""

    def own_name(self) -> str:
        """The name under which this token's comments appear."""

    def own_account(self) -> int | None:
        """None for an app's token, which is nobody's account."""

    def comments(self, number: int) -> list[Comment]: ...

    def add_comment(self, number: int, text: str) -> None: ...

    def edit_comment(self, number: int, comment: int, text: str) -> None: ...

    def delete_comment(self, number: int, comment: int) -> None: ...

    def reviews(self, number: int) -> list[Review]:
        """Oldest first."""

    def rewritten_at(self, number: int) -> datetime | None:
        """No review from before this time is of the present change, whichever commit it names."""

    def access_of(self, account: Account) -> Access: ...
