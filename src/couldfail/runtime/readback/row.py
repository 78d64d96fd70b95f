"""`row_present`: a query finds the row, as anyone else would see it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any

from couldfail.core.errors import UsageError
from couldfail.core.verdict import Reason
from couldfail.runtime.answers import StateReading, doubted, seen
from couldfail.runtime.plain import shown
from couldfail.runtime.readback.base import PerCall, ReadyMade, Watch, option
from couldfail.runtime.signatures import Arguments, Source, Tool

_MAX_ROWS = 1000
_NOT_CODE = r"(?s)'[^']*'|\"[^\"]*\"|--[^\n]*|/\*.*?\*/"
_PLACEHOLDER = r"(?<![:\w]):([A-Za-z_]\w*)|%\((\w+)\)s"
_AGGREGATE = r"(?i)select\s+(count|exists|sum|total|min|max|avg|coalesce)\s*\("


def row_present(
    connect: object,
    query: str,
    params: PerCall[Sequence[Any] | Mapping[str, Any]] | None = None,
    *,
    expect: PerCall[Mapping[str, Any]] | None = None,
) -> ReadyMade:
    """A check that a SELECT finds a committed row, with the `expect`ed values by column if those are given.

    `connect` is a function that opens a DB-API connection. The driver is handed `params` apart from the query.
    Without them, `:name` or `%(name)s` in the query stands for the tool's argument of that name.
    """
    if not callable(connect) and not hasattr(connect, "cursor"):
        raise UsageError(f"row_present takes a function that opens a connection, not {type(connect).__name__}")
    code = re.sub(_NOT_CODE, " ", query)
    writes = re.search(r"(?i);\s*\S|\b(insert|merge|delete|update|into)\b", code)
    if writes or not re.match(r"(?i)[\s(]*(select|with)\b", code):
        raise UsageError("row_present reads, so its query must be one SELECT that neither writes nor locks")
    if re.search(r"\{\w+(\[\w+\])?\}", code) or re.search(r"=\s*'\{[A-Za-z_]\w*\}'", query):
        raise UsageError("nothing is formatted into a query: use the driver's placeholders, such as :name or %(name)s")
    connections = _Connections(connect)

    def fitted_to(tool: Tool) -> Watch:
        values = _by_name(code, tool) if params is None else option(params, tool).get
        expected = option(expect, tool)

        def look(call: Arguments, value: object) -> StateReading:
            given, wanted = values(call, value), expected.given(call, value) or {}
            given = given if given is None or isinstance(given, list | tuple | Mapping) else (given,)
            with connections.one() as connection:
                if connection is None:
                    why = "the connection may be in a transaction, whose writes nobody else sees; open a new one"
                    return doubted(Reason.BLIND, why)
                rows = _rows(connection, query, given)
            return _judged(rows, wanted, given, counts=bool(re.search(_AGGREGATE, code)))

        return lambda call: lambda value: look(call, value)

    return ReadyMade("row_present", fitted_to)


def _by_name(code: str, tool: Tool) -> Source:
    names = [colon or percent for colon, percent in re.findall(_PLACEHOLDER, code)]
    if not names and re.search(r"=\s*(\?|%s)", code):
        raise UsageError("the query has placeholders without names, so row_present needs params")
    sources = {name: tool.require(name, "the query") for name in names}
    return lambda call, value: {name: source(call, value) for name, source in sources.items()} or None


class _Connections:
    """A connection that is the check's own is closed. One that the program shares is left as it was found."""

    def __init__(self, connect: Any) -> None:
        given = hasattr(connect, "cursor") and not isinstance(connect, type)
        self._connect: Callable[[], Any] = (lambda: connect) if given else connect
        self._shared = True if given else None

    @contextmanager
    def one(self) -> Iterator[Any]:
        """None where what it sees may be uncommitted."""
        connection = self._connect()
        if not hasattr(connection, "cursor") and hasattr(connection, "__enter__"):
            # As a pool lends them.
            with connection as lent:
                yield None if _in_transaction(lent) else lent
            return
        if self._shared is None:
            # `lambda: connection` looks like any other function until it is called twice.
            second = self._connect()
            self._shared = second is connection
            if not self._shared:
                second.close()
        if not self._shared:
            with closing(connection):
                yield connection
        elif _in_transaction(connection) is not False:
            yield None
        else:
            try:
                yield connection
            finally:
                if _in_transaction(connection):
                    connection.rollback()


def _in_transaction(connection: Any) -> bool | None:
    """DB-API has no word for this. These are sqlite3's and psycopg's."""
    if isinstance(known := getattr(connection, "in_transaction", None), bool):
        return known
    status = getattr(getattr(connection, "info", None), "transaction_status", None)
    return status != 0 if isinstance(status, int) else None


def _rows(connection: Any, query: str, params: object) -> list[dict[str, Any]]:
    with closing(connection.cursor()) as cursor:
        cursor.execute(query, *(() if params is None else (params,)))
        names = [column[0] for column in cursor.description]
        rows = cursor.fetchmany(_MAX_ROWS)
    return [dict(row) if isinstance(row, Mapping) else dict(zip(names, row, strict=True)) for row in rows]


def _judged(rows: list[dict[str, Any]], wanted: Mapping[str, Any], params: object, *, counts: bool) -> StateReading:
    asked = f" for {shown(params)}" if params else ""
    if not rows:
        return seen(False, f"the query found no row{asked}")
    if unknown := [name for name in wanted if name not in rows[0]]:
        return seen(None, f"the query gives no column {unknown[0]!r}, only {', '.join(rows[0])}")
    if counts and not wanted and not any(any(row.values()) for row in rows):
        return seen(False, f"the query found nothing to count{asked}: {shown(rows[0])}")
    for row in rows:
        if all(row[name] == value for name, value in wanted.items()):
            # The other columns are not the model's to see.
            return seen(True, f"the query found a row{asked}" + (f", with {shown(wanted)}" if wanted else ""))
    found = shown({name: rows[0][name] for name in wanted})
    if len(rows) == _MAX_ROWS:
        return doubted(Reason.PARTIAL, f"none of the first {_MAX_ROWS} rows has {shown(wanted)}; narrow the query")
    return seen(False, f"the row{asked} has {found}, not {shown(wanted)}")
