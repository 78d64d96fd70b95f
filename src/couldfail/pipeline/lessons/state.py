"""Where lessons stand. A pure function of the events."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum

from msgspec import Struct

from couldfail.pipeline.lessons.schema import Act, Lesson, LessonEvent


class Status(StrEnum):
    PENDING = "pending"
    ACTIVE = "active"
    REJECTED = "rejected"
    RETIRED = "retired"


class LessonState(Struct, frozen=True, kw_only=True):
    id: str
    status: Status
    lesson: Lesson
    history: tuple[LessonEvent, ...]
    step: LessonEvent
    """The newest event that wrote, approved or retired it."""
    rejection: LessonEvent | None
    """Of these words, under whichever id."""


_STEPS = {
    Act.ADDED: Status.PENDING,
    Act.IMPORTED: Status.PENDING,
    Act.EDITED: Status.PENDING,
    Act.APPROVED: Status.ACTIVE,
    Act.RETIRED: Status.RETIRED,
}


def fold(events: Iterable[LessonEvent]) -> dict[str, LessonState]:
    """Oldest first. Words that once made an eval worse are never active, whatever came before or after."""
    own: dict[str, list[LessonEvent]] = defaultdict(list)
    rejections: dict[str, LessonEvent] = {}
    for event in events:
        own[event.id].append(event)
        if event.finding and event.finding.effect == "worse":
            rejections.setdefault(event.lesson.wording, event)
    return {name: _standing(name, history, rejections) for name, history in own.items()}


def _standing(name: str, history: Sequence[LessonEvent], rejections: dict[str, LessonEvent]) -> LessonState:
    step = next(event for event in reversed(history) if event.event in _STEPS)
    rejection = rejections.get(step.lesson.wording)
    status = Status.REJECTED if rejection and step.event is not Act.RETIRED else _STEPS[step.event]
    return LessonState(
        id=name, status=status, lesson=step.lesson, history=tuple(history), step=step, rejection=rejection
    )
