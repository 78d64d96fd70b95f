"""SQLite's open databases, such as that of Django's tests. A fork works on a copy of its own of each, in memory."""

from __future__ import annotations

import re
import sys
from collections.abc import Collection, Iterable
from functools import partial
from typing import Any

_ROWS_VARIED = 2
_ROWS_COMPARED = 200
_WRITES = re.compile(r"\s*(?:INSERT\b.*?\bINTO|UPDATE|DELETE\s+FROM|REPLACE\s+INTO)\s+(\"[^\"]+\"|\w+)", re.I)


class Databases:
    def __init__(self, objects: Iterable[Any]) -> None:
        sqlite = sys.modules.get("sqlite3")
        self.error: Any = sqlite.Error if sqlite else ()
        self._connections = [each for each in dict.fromkeys(objects) if self._bring_into_memory(each)]
        self.exist = bool(self._connections)
        self._written: set[tuple[int, str]] = set()
        self._copies: dict[int, Any] = {}
        """Of those on which a call may commit. The others are within a test's transaction."""
        for number, connection in enumerate(self._connections):
            connection.set_trace_callback(partial(self._hear, number))
            if sqlite and not connection.in_transaction:
                self._copies[number] = sqlite.connect(":memory:")
                connection.backup(self._copies[number])

    def _bring_into_memory(self, connection: Any) -> bool:
        try:
            if not any(row["file"] for row in _query(connection, "PRAGMA database_list")):
                return True
            if connection.in_transaction or not hasattr(connection, "serialize"):  # It came with Python 3.11.
                return False
            image = connection.serialize()
            # These two bytes ask for a write-ahead log, which memory cannot have.
            connection.deserialize(image[:18] + b"\1\1" + image[20:])
        except self.error:
            return False  # It is closed, or belongs to another thread.
        return True

    def _hear(self, number: int, sql: str) -> None:
        if written := _WRITES.match(sql):
            self._written.add((number, written[1]))

    def cells(self, columns: Collection[str]) -> dict[Any, Any]:
        """Of the newest rows, by connection, table, column and row."""
        found = {}
        listing = (
            "SELECT t.name AS owner, c.name, c.type FROM sqlite_master t, pragma_table_info(t.name) c"
            " WHERE t.type = 'table' AND NOT c.pk AND t.sql NOT LIKE '%WITHOUT ROWID%' AND t.name NOT LIKE 'django_%'"
        )
        for number, connection in enumerate(self._connections):
            for table, column, kind in map(dict.values, _query(connection, listing)):
                rows = f'SELECT rowid AS "(row)", "{column}" FROM "{table}" ORDER BY rowid DESC LIMIT {_ROWS_VARIED}'
                for row, value in map(dict.values, _query(connection, rows) if column in columns else ()):
                    found[number, table, column, row] = bool(value) if kind.lower().startswith("bool") else value
        return {key: value for key, value in found.items() if type(value) in (str, int, float, bool)}

    def set_cell(self, cell: tuple[int, str, str, int], value: Any) -> None:
        number, table, column, row = cell
        # The comment keeps it from counting as the call's own write.
        self._connections[number].execute(f'/**/UPDATE "{table}" SET "{column}" = ? WHERE rowid = ?', (value, row))

    def begin(self) -> None:
        self._written.clear()
        self._changes = [each.total_changes for each in self._connections]
        for number, connection in enumerate(self._connections):
            if number not in self._copies:
                connection.execute("SAVEPOINT couldfail")

    def roll_back(self) -> dict[str, Any]:
        """Gives what the call had done: by table, its new and changed rows, and how many are gone."""
        after = self._tables()
        done: dict[str, Any] = {}
        for number, connection in enumerate(self._connections):
            if number not in self._copies:
                connection.execute("ROLLBACK TO couldfail")
                connection.execute("RELEASE couldfail")
            elif connection.total_changes != self._changes[number]:
                done["not committed"] = connection.in_transaction
                connection.rollback()
                self._copies[number].backup(connection)
        for name, before in self._tables().items():
            done[name] = [row for row in after[name] if row not in before]
            done[f"{name} (rows gone)"] = max(0, len(before) - len(after[name]))
        return {name: value for name, value in done.items() if value}

    def _tables(self) -> dict[str, list[dict[str, Any]]]:
        return {
            name.strip('"'): _query(self._connections[number], f"SELECT * FROM {name} LIMIT {_ROWS_COMPARED}")
            for number, name in sorted(self._written)
        }


def _query(connection: Any, sql: str) -> list[dict[str, Any]]:
    cursor = connection.cursor()
    cursor.row_factory = None
    return [dict(zip((column[0] for column in cursor.description), row)) for row in cursor.execute(sql)]
