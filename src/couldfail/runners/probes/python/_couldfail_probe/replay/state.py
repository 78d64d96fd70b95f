"""Notes what a call could change, and puts it back afterwards. So objects need not be copied or pickled."""

from __future__ import annotations

import io
import re
import sys
from collections import deque
from collections.abc import Collection, Iterable
from operator import is_
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

from .inputs import fields_of, is_atom, is_mock
from .job import PRODUCT, TEST, home_of_class

MAX_OBJECTS = 1500
_MAX_ITEMS = 2000
_ROWS_VARIED = 2
_CONTAINERS = (dict, list, set, deque, bytearray)
_WRITES = re.compile(r"\s*(?:INSERT\b.*?\bINTO|UPDATE|DELETE\s+FROM|REPLACE\s+INTO)\s+(\"[^\"]+\"|\w+)", re.I)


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
        self.connections += [value] if is_connection(value) else []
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


class Databases:
    """SQLite's databases in memory, such as that of Django's tests. A fork has a copy of its own of each."""

    def __init__(self, objects: Iterable[Any]) -> None:
        self._connections = [each for each in dict.fromkeys(objects) if self._is_in_memory(each)]
        self.exist = bool(self._connections)
        self._written: set[tuple[int, str]] = set()
        for number, connection in enumerate(self._connections):
            connection.set_trace_callback(lambda sql, number=number: self._hear(number, sql))

    def _is_in_memory(self, connection: Any) -> bool:
        try:
            return not any(row[2] for row in connection.execute("PRAGMA database_list"))
        except sys.modules["sqlite3"].Error:
            return False  # It is closed, or belongs to another thread.

    def _hear(self, number: int, sql: str) -> None:
        if written := _WRITES.match(sql):
            self._written.add((number, written[1]))

    def cells(self, columns: Collection[str]) -> dict[Any, Any]:
        """Of the newest rows, by connection, table, column and row."""
        found = {}
        for number, connection in enumerate(self._connections):
            named = "SELECT t.name, c.name, c.type FROM sqlite_master t, pragma_table_info(t.name) c"
            plain = "t.type = 'table' AND NOT c.pk AND t.sql NOT LIKE '%WITHOUT ROWID%' AND t.name NOT LIKE 'django_%'"
            for table, column, kind in connection.execute(f"{named} WHERE {plain}").fetchall():
                rows = f'SELECT rowid, "{column}" FROM "{table}" ORDER BY rowid DESC LIMIT {_ROWS_VARIED}'
                for row, value in connection.execute(rows).fetchall() if column in columns else ():
                    found[number, table, column, row] = bool(value) if kind.lower().startswith("bool") else value
        return {key: value for key, value in found.items() if type(value) in (str, int, float, bool)}

    def set_cell(self, cell: tuple[int, str, str, int], value: Any) -> None:
        number, table, column, row = cell
        # The comment keeps it from counting as the call's own write.
        self._connections[number].execute(f'/**/UPDATE "{table}" SET "{column}" = ? WHERE rowid = ?', (value, row))

    def begin(self) -> None:
        self._written.clear()
        for connection in self._connections:
            connection.execute("SAVEPOINT couldfail")

    def written(self) -> dict[str, Any]:
        """The rows of each table that was written to."""
        return {name.strip('"'): self._rows(number, name) for number, name in sorted(self._written)}

    def _rows(self, number: int, table: str) -> list[dict[str, Any]]:
        cursor = self._connections[number].execute(f"SELECT * FROM {table} LIMIT 200")
        return [dict(zip((column[0] for column in cursor.description), row)) for row in cursor]

    def roll_back(self) -> dict[str, Any]:
        """Gives those tables as they were before."""
        for connection in (each for each in self._connections if each.in_transaction):
            connection.execute("ROLLBACK TO couldfail")
            connection.execute("RELEASE couldfail")
        return self.written()
