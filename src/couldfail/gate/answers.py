"""A person's answers to what waited for them, and which of their notes an agent has yet to hear."""

from collections.abc import Collection, Iterable
from enum import StrEnum

from msgspec import Struct

from couldfail.core.places import Place
from couldfail.event_log import EventType


class Act(StrEnum):
    ACCEPTED = "accepted"
    SENT_BACK = "sent back"
    DISMISSED = "dismissed"


class Standing(StrEnum):
    """Of the item, after an answer."""

    OPEN = "open"
    WITH_AGENT = "with agent"
    CLOSED = "closed"


class PersonAnswer(Struct, frozen=True, kw_only=True):
    version: int = 1
    id: str
    time: str
    item: str
    """The key of the inbox's item."""
    entry: int
    """The item's newest entry. A later one opens it again."""
    act: Act
    leaves: Standing
    actor: str
    note: str
    about: str
    """The item, in words."""
    parts: dict[str, str] = {}
    """The units and findings that it is for, by their keys."""
    task: str | None = None
    place: Place | None = None
    session: str | None = None
    """Of the agent whose work it was."""
    account: str | None = None
    """In a shared ledger, the id of the key that signed that work's verdict."""


class Delivery(Struct, frozen=True, kw_only=True):
    version: int = 1
    answer: str
    client: str
    session: str
    lapsed: bool = False
    """It was not passed on, as the work had passed before any agent could hear it."""


ANSWER = EventType("answer", PersonAnswer, 1)
DELIVERY = EventType("note_delivered", Delivery, 1)


def unheard(newest_first: Iterable[PersonAnswer], delivered: Iterable[Delivery]) -> list[PersonAnswer]:
    """Oldest first. To close an item takes back the notes on it."""
    heard, closed, notes = {delivery.answer for delivery in delivered}, set(), []
    for answer in newest_first:
        if answer.leaves is Standing.CLOSED:
            closed.add(answer.item)
        elif answer.act is Act.SENT_BACK and answer.id not in heard and answer.item not in closed:
            notes.append(answer)
    return notes[::-1]


class Listener(Struct, frozen=True, kw_only=True):
    """The session whose hook is running."""

    session: str
    place: Place
    task: str | None
    accounts: Collection[str]
    is_new: bool
    neighbours: Collection[str]
    """The other sessions in its worktree that have not left."""


def is_for(note: PersonAnswer, listener: Listener) -> bool:
    """A session that starts after the note takes the work over. One that was already busy beside it does not."""
    if note.session == listener.session:
        return True
    if note.account not in (None, *listener.accounts) or (note.session in listener.neighbours and not listener.is_new):
        return False
    if note.place is None:
        # Work from a worker is known by its task alone.
        return note.task in (None, listener.task)
    return listener.place.has_the_work_of(note.place) and (listener.task is None or note.task in (None, listener.task))
