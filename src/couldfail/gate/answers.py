"""A person's answers to what waited for them, and which of their notes an agent has yet to hear."""

from collections.abc import Iterable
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


class Delivery(Struct, frozen=True, kw_only=True):
    version: int = 1
    answer: str
    client: str
    session: str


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


def is_for(note: PersonAnswer, place: Place, task: str | None) -> bool:
    """Work from a worker has no place, and is known by its task alone."""
    if note.place is None:
        return note.task in (None, task)
    return place.has_the_work_of(note.place) and (task is None or note.task in (None, task))
