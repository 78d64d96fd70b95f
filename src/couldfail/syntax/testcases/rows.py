"""The cases of a parametrized or table-driven test."""

from collections.abc import Iterator

from couldfail.syntax.testcases.definitions import TestDef
from couldfail.syntax.testcases.tree import Node, called, variable

_TABLE_AT = {"parametrize": 1, "each": 0, "for": 0, "expand": 0, "ValueSource": 0, "CsvSource": 0}
_ONE_ROW = frozenset({"case", "test_case", "example"})
_LISTS_ROWS = frozenset({"of", "asList", "data", "values"})
_ITERATES = frozenset({"forEach", "map", "items", "iter", "into_iter", "entries", "enumerate", "for_each"})


def rows_of(test: TestDef) -> list[Node]:
    local = {
        name: node.kids[1] for node in test.code.walk() if node.kind == "assign" and (name := variable(node.kids[0]))
    }
    found = [mark for mark in test.marks if called(mark) in _ONE_ROW]
    for table in {id(table): table for table in _tables(test)}.values():
        found += _rows(table, test, local, 4)
    return found


def _tables(test: TestDef) -> Iterator[Node]:
    for mark in test.marks:
        name = called(mark)
        if name in _TABLE_AT:
            named = mark.keyword("argvalues", "value", "ints", "strings", "longs", "doubles", "textBlock")
            yield from [named] if named else mark.args[_TABLE_AT[name] :][:1]
        elif name == "MethodSource":
            yield mark.make("name", next((part.value for part in mark.walk() if part.kind == "str"), test.name))
        elif (
            name == "data"
            or (mark.kind == "attr" and mark.value in _ITERATES)
            or (mark not in test.code.kids and (mark.kind == "name" or mark.place.kind() == "array"))
        ):
            yield mark
    for node in test.code.kids[1].walk():
        if node.kind == "loop":
            yield node.kids[1]
        elif called(node) in ("forEach", "for_each"):
            yield node.kids[0]
    for member in test.support:
        for mark in member.code.kids[2:] if member.code.kind == "function" else ():
            if called(mark) == "fixture" and (parameters := mark.keyword("params")):
                yield parameters


def _rows(table: Node, test: TestDef, local: dict[str, Node], depth: int) -> list[Node]:
    if table.kind == "list":
        return list(table.kids)
    if table.kind in ("template", "str") and "\n" in table.value:
        return [table.make("str", " ".join(line.split())) for line in table.value.split("\n") if line.strip()]
    if called(table) in _LISTS_ROWS and table.args:
        return table.args
    inner = None
    if name := variable(table):
        member = test.scope.member(name)
        inner = local.get(name) or (member.value if member else None)
    elif table.kind == "function" and table.kids[1].kids:
        inner = next(iter(table.kids[1].kids[-1].kids), None)
    elif table.kind == "attr" and table.value in _ITERATES:
        inner = table.kids[0]
    elif table.kind == "call":
        inner = table.args[0] if called(table) in _ITERATES and table.args else table.kids[0]
    return _rows(inner, test, local, depth - 1) if inner and depth else []


def values_of(row: Node) -> str:
    """A key that is the same for a row whether or not `pytest.param` wraps it."""
    if called(row) == "param":
        return ",".join(value.key for value in row.args)
    return ",".join(value.key for value in row.kids) if row.kind == "list" else row.key


def cells_of(row: Node) -> set[str]:
    return {cell.key for cell in (row.args if called(row) == "param" else row.kids if row.kind == "list" else [row])}
