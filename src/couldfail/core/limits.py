"""The one way to refuse an input for its size or its depth. docs/limits.md lists the limits."""

from couldfail.core.errors import UnavailableError

MAX_DATA_DEPTH = 200
MAX_DATA_VALUES = 2_000_000


class LimitError(UnavailableError):
    """Left alone, it ends as `unavailable`. A reader with an error of its own passes the message on."""


def in_words(limit: int, unit: str = "bytes") -> str:
    """As messages and the manual spell it: `64 MiB`, `200 levels`."""
    for name, size in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if unit == "bytes" and limit >= size and not limit % size:
            return f"{limit // size} {name}"
    return f"{limit:,} {unit}"


def past_limit(what: str, limit: int, unit: str = "bytes") -> str:
    verb = {"bytes": "is larger than", "characters": "is longer than", "levels": "is nested deeper than"}
    return f"{what} {verb.get(unit, 'has more than')} the limit of {in_words(limit, unit)}"


def refuse_past(what: str, amount: int, limit: int, unit: str = "bytes") -> None:
    if amount > limit:
        raise LimitError(past_limit(what, limit, unit))


def refuse_unwieldy(what: str, value: object) -> None:
    """For parsed data. What YAML holds in several places counts in each, as whoever walks it will find it there."""
    level, parts = [value], 0
    for _ in range(MAX_DATA_DEPTH + 1):
        containers = [each for each in level if isinstance(each, dict | list)]
        if not containers:
            return
        parts += sum(map(len, containers))
        refuse_past(what, parts, MAX_DATA_VALUES, "values")
        level = [item for each in containers for item in (each.values() if isinstance(each, dict) else each)]
    raise LimitError(past_limit(what, MAX_DATA_DEPTH, "levels"))
