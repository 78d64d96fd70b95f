"""What can be said of a changed file without running a test. None, in their place, means that tests must prove it."""

from collections.abc import Iterable
from typing import TypeAlias

from msgspec import Struct


class Routine(Struct, frozen=True):
    """It passes on a green suite."""

    why: str


class NeedsReview(Struct, frozen=True):
    """It stays unverified whatever the tests say, until a person accepts it."""

    why: str
    next: str
    line: int | None = None


Ruling: TypeAlias = Routine | NeedsReview | None


def together(parts: Iterable[Ruling]) -> Ruling:
    """A file is routine only if every part is, and needs review if any does."""
    rulings = list(dict.fromkeys(parts))
    if reviews := [ruling for ruling in rulings if isinstance(ruling, NeedsReview)]:
        more = f"; and {len(reviews) - 3} more" if len(reviews) > 3 else ""
        return NeedsReview("; ".join(review.why for review in reviews[:3]) + more, reviews[0].next, reviews[0].line)
    if None in rulings:
        return None
    return Routine("; ".join(ruling.why for ruling in rulings if ruling) or "only comments or layout changed")
