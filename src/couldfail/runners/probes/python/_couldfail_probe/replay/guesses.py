"""Values that may make a comparison in the changed code come out another way."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import islice
from typing import Any

from .inputs import is_atom
from .pool import is_number
from .variations import around, as_type_of, resized

_SIZED = (str, bytes, list, tuple, dict, set, frozenset)


def measure(value: Any) -> float | None:
    if isinstance(value, (date, timedelta)):
        since = value if isinstance(value, timedelta) else value - value.replace(2000, 1, 1)
        return since.total_seconds()
    return float(value) if is_number(value) else len(value) if type(value) in _SIZED else None


def with_measure(value: Any, target: float) -> Iterator[Any]:
    if is_number(value):
        yield from around(round(target, 9), value)
    elif type(value) in _SIZED:
        yield from (resized(value, round(target) + step) for step in (0, 1, -1) if value and abs(target) < 1e4)
    elif abs(target) < 1e10:
        yield value + timedelta(seconds=round(target - (measure(value) or 0)))


def in_place_of(value: Any, seen: Any, wanted: Any) -> Iterator[Any]:
    """For a part of the input, where the code has compared `seen` with `wanted`."""
    if type(wanted) in (list, tuple, set, frozenset, dict, range) and is_atom(seen):
        members = sorted(wanted, key=repr) if isinstance(wanted, (set, frozenset)) else wanted
        yield from (each for member in islice(members, 12) for each in in_place_of(value, seen, member))
        yield from in_place_of(value, seen, wanted.stop) if type(wanted) is range else ()
        if type(value) is type(wanted) is dict and value and value.keys() == wanted.keys():
            yield {**value, seen: next(iter(value.values()))}
        elif type(value) is type(wanted) is list and len(value) == len(wanted):
            yield [*value, seen]
    elif type(seen) is type(wanted) in (set, frozenset, list, tuple) and type(value) in (list, tuple, set):
        if all(map(is_atom, (*value, *seen, *wanted))) and set(value) == set(seen):
            yield type(value)(sorted(wanted, key=repr) if isinstance(wanted, (set, frozenset)) else wanted)
    elif is_number(seen) and is_number(wanted):
        if is_number(value) and value == seen:
            yield from around(wanted, value)
        elif type(value) in _SIZED and len(value) == seen and (value or type(value) is str):
            yield from (resized(value, length) for length in as_type_of(1, around(wanted, 1)) if length >= 0)
        if type(value) is str and type(seen) is int and str(seen) in value:
            yield from (value.replace(str(seen), str(each), 1) for each in around(wanted, seen))
    elif type(value) is type(seen) is type(wanted) and type(value) in (str, bytes):
        start = value.lower().find(seen.lower()) if seen else -1
        if start >= 0:
            end = start + len(seen)
            middles = (wanted, wanted.swapcase(), wanted.title(), wanted + value[start:end], value[start:end] + wanted)
            yield from (value[:start] + middle + value[end:] for middle in middles)
    elif is_atom(value) and type(value) is type(seen) is type(wanted) and repr(value) == repr(seen):
        yield wanted
