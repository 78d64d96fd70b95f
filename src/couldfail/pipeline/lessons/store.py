"""A project's lessons, read from and appended to its ledger."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from couldfail.core.errors import UsageError
from couldfail.core.text import one_line
from couldfail.event_log import EventType
from couldfail.ledger.store import Ledger
from couldfail.pipeline.journal import Journal, actor_or_user, fit
from couldfail.pipeline.lessons.presence import KIND
from couldfail.pipeline.lessons.schema import VERSION, Act, ApprovalResult, Lesson, LessonEvent
from couldfail.pipeline.lessons.state import LessonState, Status, fold
from couldfail.workspace.git import Repository

PREFIX = "L-"
_LESSON = EventType(KIND, LessonEvent, VERSION)


class LessonStore:
    def __init__(self, repository: Repository, ledger: Ledger, actor: str | None = None) -> None:
        self.repository, self._actor = repository, actor
        self._journal = Journal(ledger, _LESSON)
        self._events = self._journal.events()
        self._all = fold(self._events)

    @property
    def lessons(self) -> list[LessonState]:
        """Oldest first."""
        return list(self._all.values())

    @property
    def active(self) -> list[LessonState]:
        """The last to be approved comes first."""
        found = (each for each in self.lessons if each.status is Status.ACTIVE)
        return sorted(found, key=lambda each: each.step.entry, reverse=True)

    @property
    def next_id(self) -> str:
        return f"{PREFIX}{len(self._all) + 1}"

    def require(self, name: str) -> LessonState:
        """In any case, and `L-7` also as `7`."""
        number = re.fullmatch(r"(?:l-?|#)?0*([0-9]+)", name.strip().casefold())
        found = self._all.get(f"{PREFIX}{number[1]}") if number else None
        if found is None:
            raise UsageError(f"this project has no lesson {one_line(name, 80)!r}; `couldfail lesson list` shows them")
        return found

    def append(
        self, act: Act, name: str, lesson: Lesson, text: str = "", finding: ApprovalResult | None = None
    ) -> LessonState:
        event = LessonEvent(
            version=VERSION,
            event=act,
            actor=actor_or_user(self._actor),
            id=name,
            lesson=lesson,
            text=fit(text),
            finding=finding,
        )
        about = finding.summary if finding else event.text or one_line(lesson.symptom)
        self._events.append(self._journal.append(f"{name} {act}: {about}", event))
        self._all = fold(self._events)
        return self._all[name]


@contextmanager
def reading(repository: Repository) -> Iterator[LessonStore]:
    with Ledger(repository.state, repository.project) as ledger:
        yield LessonStore(repository, ledger)


@contextmanager
def writing(repository: Repository, actor: str | None = None) -> Iterator[LessonStore]:
    """One writer at a time, so that an id is given once and no edit slips in before an approval's entry."""
    with Ledger(repository.state, repository.project) as ledger, ledger.alone("lessons"):
        yield LessonStore(repository, ledger, actor)
