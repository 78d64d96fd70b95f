"""Filters and pages."""

from collections.abc import Sequence
from typing import TypeVar

from msgspec import Struct

T = TypeVar("T")
PAGE_SIZE = 25


class Query(Struct, frozen=True):
    kind: str = ""
    """Of an inbox item, or a task's status."""
    text: str = ""
    page: int = 1
    branch: str = ""
    verdict: str = ""

    @property
    def filters(self) -> tuple[str, ...]:
        """Empty where there is none."""
        given = self.kind, self.text, self.branch, self.verdict
        return given if any(given) else ()

    @property
    def narrows(self) -> bool:
        return bool(self.filters or self.page > 1)

    def matches(self, *fields: str | None) -> bool:
        whole = " ".join(filter(None, fields)).casefold()
        return all(word in whole for word in self.text.casefold().split())

    def page_of(self, items: Sequence[T]) -> Sequence[T]:
        return items[(self.page - 1) * PAGE_SIZE : self.page * PAGE_SIZE]


def pages_for(total: int) -> int:
    return max(-(-total // PAGE_SIZE), 1)
