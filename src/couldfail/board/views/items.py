"""An item of the inbox, and what a person can do about it."""

from enum import StrEnum

from msgspec import Struct

from couldfail.board.views.claims import InboxKind
from couldfail.core.verdict import Reason
from couldfail.gate.answers import Act, Standing


class Action(StrEnum):
    APPROVE = "approve"
    REJECT = "reject"
    ACCEPT = "accept"
    SEND_BACK = "send-back"
    DISMISS = "dismiss"
    CLOSE = "close"
    RETIRE = "retire"


class Part(Struct, frozen=True, kw_only=True):
    """A unit or a finding that is left to check."""

    key: str
    label: str
    why: str
    witness: str | None = None
    anchor: str | None = None
    """Of its line on the receipt's page."""
    answer: Act | None = None


class Said(Struct, frozen=True, kw_only=True):
    """A person's answer, as an item shows it."""

    act: Act
    actor: str
    note: str
    time: str
    parts: list[str]
    delivered_to: str | None
    """The client that has heard a note."""


class Item(Struct, frozen=True, kw_only=True):
    key: str
    """Names it in a decision."""
    kind: InboxKind
    title: str
    id: str | None = None
    """Of a gate, an incident or a lesson."""
    task: str | None = None
    goal: str = ""
    branch: str | None = None
    worktree: str | None = None
    gone: bool = False
    """Whether neither is there any more."""
    detail: str = ""
    next: str = ""
    reason: Reason | None = None
    agent: str | None = None
    time: str | None = None
    receipt: str | None = None
    anchor: str | None = None
    """Of the line that the title names, on the receipt's page."""
    incident: str | None = None
    """The one that the gate captured of this false "done"."""
    attempts: int = 1
    parts: list[Part] = []
    unsettled: list[str] = []
    """Checks that stay unverified whatever is accepted."""
    actions: tuple[Action, ...] = ()
    standing: Standing = Standing.OPEN
    answers: list[Said] = []
    entry: int = 0
    """The number of its newest entry. An answer holds until there is a newer one."""
    seen: str | None = None
    """Sent back with the decision, which is refused if the item has changed."""
