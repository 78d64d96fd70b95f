"""What a call gave, by structure, and where two such outcomes differ.

A description is a plain value, or a tuple of a kind, a name and a dict of further descriptions.
"""

from __future__ import annotations

import io
import math
import re
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from typing import Any

from .inputs import Path, fields_of, is_atom, is_mock
from .job import LIBRARY, PRODUCT, TEST, home_of_class
from .sources import Change

MAX_DRAINED = 60
MAX_DESCRIBED = 3000
_MAX_DEPTH = 12
_MAX_FOREIGN_DEPTH = 1
"""A framework's object leads to all the rest of the framework."""
SEQUENCE, ITERATOR, SET, MAPPING, OBJECT, VALUE, ERROR = [
    "sequence",
    "iterator",
    "set",
    "mapping",
    "object",
    "value",
    "error",
]
CALL = "call"
UNKNOWN = ("unknown", "", {})  # type: ignore[var-annotated]
"""It matches anything."""
ABSENT = (VALUE, "nothing", {})  # type: ignore[var-annotated]
_PLAIN = (type(None), bool, int, float, str, bytes)
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}|id=\\?'\d+")
_LONG_FRACTION = re.compile(r"\d+\.\d{12,}")
_CHANGING_HEADERS = ("date", "content-length", "etag", "set-cookie", "vary")


class Describer:
    def __init__(self, change: Change, *, drains: bool) -> None:
        self._ignored, self._stored, self._drains = change.unsettled_fields, change.stored_fields, drains
        self._left = MAX_DESCRIBED
        self._open: list[int] = []
        self._foreign = 0
        self.containers: set[Any] = set()
        """Those that can do more than their items show."""

    def __call__(self, value: Any) -> Any:
        kind = type(value)
        if kind in _PLAIN:
            return (VALUE, repr(value), {}) if kind is float and math.isnan(value) else value
        if is_atom(value):
            return VALUE, f"{kind.__name__}.{value._name_}" if hasattr(value, "_name_") else repr(value), {}
        self._left -= 1
        if self._left < 0 or len(self._open) > _MAX_DEPTH or id(value) in self._open:
            return UNKNOWN
        self._open.append(id(value))
        try:
            return self._structure(value, kind)
        finally:
            self._open.pop()

    def calls(self, calls: list[tuple[str, tuple[Any, ...], dict[str, Any]]]) -> Any:
        """As a set. Where an argument has gone from a position to a name, only the values can be compared."""
        found = {}
        for name, positional, named in calls:
            given = {key: self(each) for key, each in (*enumerate(positional), *sorted(named.items()))}
            values = SEQUENCE, "list", dict(enumerate(sorted(given.values(), key=repr)))
            found[name, repr(values)] = CALL, name, {"values": values, f"as {list(given)}": (MAPPING, "dict", given)}
        return SEQUENCE, "list", dict(enumerate(found[key] for key in sorted(found)))

    def _each(self, items: Any) -> dict[Any, Any]:
        return {position: self(each) for position, each in enumerate(islice(items, MAX_DESCRIBED))}

    def _structure(self, value: Any, kind: type) -> Any:
        home = home_of_class(kind)
        if is_mock(value) or issubclass(kind, type):
            return VALUE, value._extract_mock_name() if is_mock(value) else value.__name__, {}
        if kind in (defaultdict, Counter) or (issubclass(kind, tuple) and hasattr(kind, "_fields")):
            self.containers.add(getattr(kind, "_fields", kind.__name__))
        if issubclass(kind, (list, tuple, deque)) and (home != PRODUCT or not fields_of(value)):
            return SEQUENCE, "tuple" if issubclass(kind, tuple) else "list", self._each(value)
        if issubclass(kind, (set, frozenset)):
            return SET, "set", dict(enumerate(sorted(map(self, value), key=repr)))
        if issubclass(kind, dict) or (home != PRODUCT and issubclass(kind, Mapping)):
            pairs = value.lists() if hasattr(kind, "lists") else dict.items(value) if home == PRODUCT else value.items()
            return MAPPING, "dict", {_as_key(self(key)): self(each) for key, each in islice(pairs, MAX_DESCRIBED)}
        if issubclass(kind, (str, bytes, int, float, bytearray)):
            plain = next(each for each in (str, bytes, int, float, bytearray) if issubclass(kind, each))
            return VALUE, f"{kind.__name__}({plain.__repr__(value)})", {}
        if issubclass(kind, io.IOBase):
            return self(value.getvalue()) if hasattr(value, "getvalue") and not value.closed else UNKNOWN
        is_view = kind.__name__.startswith(("dict_", "odict_")) or "QuerySet" in [k.__name__ for k in kind.__mro__]
        if is_view or (hasattr(kind, "__next__") and (self._drains or home != PRODUCT)):
            return (ITERATOR, "list", self._each(islice(value, MAX_DRAINED))) if self._drains else UNKNOWN
        if issubclass(kind, BaseException):
            return ERROR, kind.__name__, {"": str(value)}
        if hasattr(kind, "pattern") or kind.__name__ in ("Match", "slice", "__proxy__"):
            return VALUE, str(value), {}
        return self._object(value, kind, home)

    def _object(self, value: Any, kind: type, home: str) -> Any:
        fields = fields_of(value)
        if home != PRODUCT and hasattr(kind, "status_code"):
            # A test client hangs the request, its templates and their context on a response.
            body = next((name for name in ("content", "data", "body") if hasattr(kind, name) or name in fields), "")
            is_ready = body and getattr(value, "is_rendered", True)
            headers = {k: v for k, v in getattr(value, "headers", {}).items() if k.lower() not in _CHANGING_HEADERS}
            fields = {"status_code": value.status_code, "headers": headers}
            fields.update({body: getattr(value, body)} if is_ready else {})
        elif home in (PRODUCT, TEST):
            fields = {name: each for name, each in fields.items() if _unmangled(name) not in self._ignored}
            fields.update({"[:]": list(list.__iter__(value))} if issubclass(kind, list) else {})
        else:
            fields = {name: each for name, each in fields.items() if not name.startswith("_")}
            if not fields and home == LIBRARY and " at 0x" not in repr(value):
                return VALUE, repr(value), {}
            if callable(value) or kind.__module__.startswith(("logging", "threading", "asyncio")):
                return UNKNOWN
        is_foreign = home not in (PRODUCT, TEST)
        if is_foreign and self._foreign >= _MAX_FOREIGN_DEPTH:
            return UNKNOWN
        self._foreign += is_foreign
        parts = {name: self(each) for name, each in fields.items()}
        self._foreign -= is_foreign
        if home == PRODUCT:
            parts.update({name: ABSENT for name in self._stored if name not in parts and not hasattr(kind, name)})
        return OBJECT, kind.__name__, parts


def _unmangled(name: str) -> str:
    return name[name.index("__", 1) :] if name.startswith("_") and "__" in name[1:-2] else name


def _as_key(description: Any) -> Any:
    return Spelt(spelling(description)) if type(description) is tuple else description


class Spelt(str):
    """A key that is given as source text."""

    def __repr__(self) -> str:
        return str(self)


def differences(base: Any, work: Any, spelt_keys: Collection[Any], path: Path = ()) -> Iterator[tuple[Path, Any, Any]]:
    """The order of a mapping counts only if it has a key that is not among `spelt_keys`, and so comes from data."""
    if type(base) is not tuple or type(work) is not tuple:
        if base is not UNKNOWN and work is not UNKNOWN and not _are_equal(base, work) and UNKNOWN not in (base, work):
            yield path, base, work
        return
    (kind, name, before), (other_kind, other_name, after) = base, work
    if "unknown" in (kind, other_kind):
        return
    if kind == ITERATOR and other_kind == SEQUENCE:
        # What could only be looped over has lost nothing by becoming a list.
        other_kind, other_name, after = kind, name, dict(islice(after.items(), MAX_DRAINED))
    is_private_class = kind == OBJECT and name.startswith("_")
    if kind != other_kind or not (is_private_class or _are_equal(name, other_name)):
        yield path, base, work
    elif kind in (OBJECT, ERROR, CALL):
        for field in before:
            # A private field that one side has not filled is a cache.
            is_cache = field.startswith("_") and (before[field] is None or after.get(field) is None)
            if field in after and not is_cache:
                yield from differences(before[field], after[field], spelt_keys, (*path, f".{field}" if field else ""))
    elif before.keys() != after.keys() or (list(before) != list(after) and not all(k in spelt_keys for k in before)):
        yield path, base, work
    else:
        for key in before:
            yield from differences(before[key], after[key], spelt_keys, (*path, f"[{key!r}]"))


def has_other_numbers(base: Any, work: Any) -> bool:
    """Equal ones of another type, as 2 and 2.0. An empty sum may be either."""
    if type(base) is type(work) is tuple:
        return any(has_other_numbers(each, work[2].get(key, each)) for key, each in base[2].items())
    return type(base) is not type(work) and {type(base), type(work)} <= {bool, int, float} and bool(base)


def _are_equal(base: Any, work: Any) -> bool:
    if base == work:
        return True
    if {type(base), type(work)} in ({float}, {int, float}):
        return math.isclose(base, work, rel_tol=1e-9, abs_tol=1e-12)
    return type(base) is type(work) in (str, bytes) and _without_noise(base) == _without_noise(work)


def _without_noise(text: Any) -> str:
    """A text may hold an address, or the last digits of a float."""
    return _LONG_FRACTION.sub(lambda found: f"{float(found[0]):.9g}", _ADDRESS.sub("", repr(text)))


def spelling(description: Any) -> str:
    """As Python would write it, where it can be written."""
    if type(description) is not tuple:
        return repr(description)
    kind, name, parts = description
    items = ", ".join(map(spelling, parts.values()))
    if kind == MAPPING:
        return "{" + ", ".join(f"{key!r}: {spelling(each)}" for key, each in parts.items()) + "}"
    if kind == CALL:
        given = [*parts.values()][-1][2].items()
        return f"{name}({', '.join(f'{key}=' * isinstance(key, str) + spelling(each) for key, each in given)})"
    if kind == OBJECT:
        shown = [key for key in parts if not key.startswith("_") and parts[key] != ABSENT] or parts
        return f"{name}({', '.join(f'{key}={spelling(parts[key])}' for key in shown)})"
    if kind in (SEQUENCE, ITERATOR):
        return f"({items}{',' * (len(parts) == 1)})" if name == "tuple" else f"[{items}]"
    if kind == SET:
        return f"{{{items}}}" if parts else "set()"
    if kind == ERROR:
        items = ", ".join(f"{key}={spelling(each)}".lstrip("=") for key, each in parts.items())
    return f"{name}({items})" if kind == ERROR else name or "..."


def is_literal(description: Any) -> bool:
    """Whether its spelling compares equal to the value."""
    if type(description) is not tuple:
        return True
    return (
        description != ABSENT
        and description[0] in (SEQUENCE, SET, MAPPING, VALUE)
        and all(map(is_literal, description[2].values()))
    )
