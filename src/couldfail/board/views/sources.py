"""What came of reading each source, and the "All clear" that only successful reads can build."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import InitVar, dataclass
from enum import StrEnum
from typing import Any, TypeVar

from msgspec import Struct

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.readings import Absent, Found, Reading, Unreadable
from couldfail.core.secrets import mask
from couldfail.core.text import inert, one_line, spelt_out

T = TypeVar("T")


class SourceReading(StrEnum):
    CHECKOUT = "checkout"
    LEDGER = "ledger"
    RECEIPTS = "receipts"
    INCIDENTS = "incidents"
    LESSONS = "lessons"
    CONTRACT = "contract"
    LOGS = "verdict logs"
    TASKS = "tasks"


class Trouble(Struct, frozen=True):
    source: str
    why: str

    def __str__(self) -> str:
        return f"{self.source}: {self.why}"


def trouble(source: str, why: str) -> Trouble:
    return Trouble(source, spelt_out(inert(one_line(mask(why), 600))))


def troubles_in(readings: Iterable[tuple[str, Reading[Any]]]) -> list[Trouble]:
    return [trouble(name, reading.why) for name, reading in readings if isinstance(reading, Unreadable)]


def attempt(read: Callable[[], T]) -> Found[T] | Unreadable:
    try:
        return Found(read())
    except (UnavailableError, UsageError, OSError) as error:
        return Unreadable(str(error))


def value_of(reading: Reading[T]) -> T | None:
    """Only for a reading that is also reported."""
    return reading.value if isinstance(reading, Found) else None


@dataclass(frozen=True)
class AllClear:
    """Nothing waits here, and every project was read whole. There is no other way to make one."""

    projects: InitVar[Sequence[Mapping[str, Found[Any] | Absent]]]
    waiting: InitVar[int]

    def __post_init__(self, projects: Sequence[Mapping[str, Found[Any] | Absent]], waiting: int) -> None:
        if waiting or not projects or not all(map(_is_whole, projects)):
            raise ValueError("all clear takes a successful read of every source, with nothing waiting")

    @classmethod
    def of(cls, projects: Sequence[Mapping[str, Reading[Any]]], waiting: int) -> "AllClear | None":
        if waiting or not projects or not all(map(_is_whole, projects)):
            return None
        return cls([{k: v for k, v in each.items() if not isinstance(v, Unreadable)} for each in projects], waiting)


def _is_whole(readings: Mapping[str, Reading[Any]]) -> bool:
    return set(SourceReading) <= readings.keys() and all(isinstance(each, Found | Absent) for each in readings.values())


class Memo:
    """The last answer under each name, for as long as its stamp holds. A failure is not kept, as it may pass."""

    def __init__(self) -> None:
        self._answers: dict[str, tuple[object, Any]] = {}

    def __call__(self, name: str, stamp: object, make: Callable[[], T]) -> T:
        if name not in self._answers or self._answers[name][0] != stamp:
            self._answers.pop(name, None)
            self._answers[name] = stamp, make()
        answer: T = self._answers[name][1]
        return answer

    def of_these(self, name: str, parts: tuple[object, ...], make: Callable[[], T]) -> T:
        """While each part is the very same object, since comparing large ones would cost as much as the answer."""
        # Holding the parts keeps their ids from being given to others.
        return self(name, tuple(map(id, parts)), lambda: (make(), parts))[0]

    def forget(self, name: str) -> None:
        self._answers.pop(name, None)
