"""A module's source, split into what runs when it loads and what runs only when it is called."""

from __future__ import annotations

import ast
from typing import Any, NamedTuple

from .. import compiler, usage


class Outline(NamedTuple):
    frame: str
    """All but the bodies of its functions."""
    beside_tests: str
    """All but its imports, plain functions and classes of tests."""
    bodies: dict[str, bytes]
    """By name. Those of one name are joined."""
    spans: list[tuple[str, int, int]]
    """Each function's name, with its first and last line."""
    unmarked: list[str]
    """The functions that do nothing, and so do not say when they run."""


def outline_of(path: str, source: bytes) -> Outline:
    return Outline(*compiler.cached(path, source, "outline", lambda: tuple(_outline(source))))


def _outline(source: bytes) -> Outline:
    tree, lines = ast.parse(source), source.splitlines()
    beside_tests = "\n".join(ast.dump(each) for each in tree.body if not _is_made_anew(each))
    bodies: dict[str, bytes] = {}
    spans, unmarked = [], []
    for name, function in usage.functions_in(tree):
        first = min(part.lineno for part in (function, *function.decorator_list))
        last = function.end_lineno
        bodies[name] = b"\n".join([bodies.get(name, b""), *lines[first - 1 : last]])
        spans.append((name, first, last))
        unmarked += [name] if all(map(usage.does_nothing, function.body)) else []
        # Decorators read docstrings.
        function.body = function.body[: ast.get_docstring(function, clean=False) is not None]
    return Outline(ast.dump(tree), beside_tests, bodies, spans, unmarked)


def _is_made_anew(statement: Any) -> bool:
    """Whether nothing is left of its old version once its module has been imported again."""
    if isinstance(statement, ast.ClassDef):
        return "Test" in statement.name or any("Test" in ast.dump(base) for base in statement.bases)
    is_function = isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef))
    return isinstance(statement, (ast.Import, ast.ImportFrom)) or (is_function and not statement.decorator_list)
