"""Notes what a call could change, and puts it back afterwards. So objects need not be copied or pickled."""

from __future__ import annotations

import io
import sys
from collections import deque
from collections.abc import Iterable
from operator import is_
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

from .inputs import fields_of, is_atom, is_mock
from .job import PRODUCT, TEST, home_of_class

MAX_OBJECTS = 1500
_MAX_ITEMS = 2000
_CONTAINERS = (dict, list, set, deque, bytearray)


def _items(container: Any) -> list[Any]:
    """Past any methods of a subclass, which may count reads or be the code in question."""
    if isinstance(container, dict):
        ordered = next(kind for kind in type(container).__mro__ if kind.__name__ in ("OrderedDict", "dict"))
        return [part for pair in ordered.items(container) for part in pair]  # type: ignore[attr-defined]
    return list(next(kind for kind in _CONTAINERS if isinstance(container, kind)).__iter__(container))


def _refill(container: Any, items: list[Any]) -> None:
    kind: Any = next(each for each in type(container).__mro__ if each in _CONTAINERS or each.__name__ == "OrderedDict")
    kind.clear(container)
    if isinstance(container, dict):
        for key, value in zip(items[::2], items[1::2]):
            kind.__setitem__(container, key, value)
    else:
        (kind.update if kind is set else kind.extend)(container, items)


def is_connection(value: Any) -> bool:
    return issubclass(type(value), getattr(sys.modules.get("sqlite3"), "Connection", ()))


class State:
    def __init__(self, objects: Iterable[Any], namespaces: list[dict[str, Any]]) -> None:
        """Within `namespaces`, only containers and the project's own objects are followed."""
        self.functions: list[FunctionType] = []
        self.connections: list[Any] = []
        self._containers: list[tuple[Any, list[Any]]] = []
        self._slots: list[tuple[Any, str, Any]] = []
        self._streams: list[tuple[Any, int, Any]] = []
        self._seen = {id(each) for each in namespaces}
        self._globals = [(each, dict(each)) for each in namespaces]
        self.note(objects)
        self.note((v for each in namespaces for k, v in each.items() if not k.startswith("__")), only_own=True)

    def note(self, objects: Iterable[Any], *, only_own: bool = False) -> None:
        pending, left = deque(objects), MAX_OBJECTS
        while pending and left:
            each = pending.popleft()
            if not (is_atom(each) or id(each) in self._seen or type(each) is ModuleType):
                self._seen.add(id(each))
                pending += self._within(each, only_own=only_own)
                left -= 1

    def _within(self, value: Any, *, only_own: bool) -> list[Any]:
        kind = type(value)
        if kind is FunctionType:
            self.functions.append(value)
            return [*(value.__closure__ or ()), *(value.__defaults__ or ()), *vars(value).values()]
        if kind is MethodType:
            return [value.__self__, value.__func__]
        if issubclass(kind, type):
            is_own = home_of_class(value) == PRODUCT
            return [each for each in vars(value).values() if is_own and type(each) in _CONTAINERS]
        if kind is CellType:
            self._slots += [(value, "cell_contents", value.cell_contents)] if "empty" not in repr(value) else []
            return [self._slots[-1][2]] if self._slots and self._slots[-1][0] is value else []
        connection = getattr(value, "connection", value) if kind.__module__ == "sqlite3" else value  # Of a cursor.
        self.connections += [connection] if is_connection(connection) else []
        found: list[Any] = list(value) if kind in (tuple, frozenset) else []
        if issubclass(kind, _CONTAINERS) and len(items := _items(value)) <= _MAX_ITEMS:
            self._containers.append((value, items))
            found += items
        if issubclass(kind, io.IOBase) and not only_own and not value.closed and value.seekable():
            self._streams.append((value, value.tell(), value.getvalue() if hasattr(value, "getvalue") else None))
        is_followed = home_of_class(kind) in (PRODUCT, TEST) or not (only_own or kind.__module__ == "logging")
        if is_followed and not is_mock(value):
            own = object.__getattribute__(value, "__dict__") if kind.__dictoffset__ else {}
            slots = [(value, name, each) for name, each in fields_of(value).items() if name not in own]
            self._slots += slots
            found += [*([own] if kind.__dictoffset__ else []), *(each for _, _, each in slots)]
        return found

    def holds(self, value: Any) -> bool:
        return id(value) in self._seen

    def _changed(self) -> list[tuple[Any, list[Any]]]:
        def differs(container: Any, items: list[Any]) -> bool:
            if type(container) is dict:
                return len(items) != 2 * len(container) or not all(map(is_, container.values(), items[1::2]))
            now = container if type(container) is list else _items(container)
            return len(now) != len(items) or not all(map(is_, now, items))

        return [each for each in self._containers if differs(*each)]

    def restore(self) -> None:
        for container, items in self._changed():
            _refill(container, items)
        for owner, name, value in self._slots:
            object.__setattr__(owner, name, value)
        for stream, position, content in self._streams:
            if content is not None and not stream.closed:
                stream.seek(0)
                stream.truncate()
                stream.write(content)
            if not stream.closed:
                stream.seek(position)
        for namespace, values in self._globals:
            namespace.update(values)
