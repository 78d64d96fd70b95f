"""The one way to refuse an input for its size or its depth. docs/limits.md lists the limits."""

from collections.abc import Iterable

from couldfail.core.errors import UnavailableError

MAX_DATA_DEPTH = 200
"""For JSON, TOML and YAML that other programs wrote. Python's own stack holds five times as much."""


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


def refuse_deep(what: str, value: object, limit: int = MAX_DATA_DEPTH) -> None:
    """For parsed data. What it holds twice, as YAML can, is walked once for each level."""
    level = _containers([value])
    for _ in range(limit):
        if not level:
            return
        level = _containers(item for outer in level for item in (outer.values() if isinstance(outer, dict) else outer))
    if level:
        raise LimitError(past_limit(what, limit, "levels"))


def _containers(values: Iterable[object]) -> list[dict[object, object] | list[object] | tuple[object, ...]]:
    return list({id(value): value for value in values if isinstance(value, dict | list | tuple)}.values())
