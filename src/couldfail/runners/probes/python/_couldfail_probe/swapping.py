"""Puts a mutant in place of a function that has already been imported."""

from __future__ import annotations

import ast
import os
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import TYPE_CHECKING

from . import plan

if TYPE_CHECKING:
    Swap = tuple[FunctionType, str, object]
    """A function, one of its attributes, and the mutant's value for it."""


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _code_objects(constant)


def _function_around(tree: ast.AST, line: int) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
    functions = (node for node in ast.walk(tree) if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)))
    return next((node for node in functions if node.lineno <= line <= (node.end_lineno or 0)), None)


def _plain_defaults(
    function: ast.FunctionDef | ast.AsyncFunctionDef | None,
) -> tuple[tuple[object, ...], dict[str, object]] | None:
    """None if one has to be computed, or if a decorator may have copied them at import."""
    if function is None or function.decorator_list:
        return None
    named = zip(function.args.kwonlyargs, function.args.kw_defaults)
    try:
        by_position = tuple(map(ast.literal_eval, function.args.defaults))
        return by_position, {name.arg: ast.literal_eval(value) for name, value in named if value}
    except ValueError:
        return None


class Module:
    """One changed file, and the live functions that were made from it."""

    def __init__(self, name: str, text: str, live: list[FunctionType]) -> None:
        self.path = os.path.join(plan.ROOT, name)
        self.text = text
        self._tree = ast.parse(text)
        self._live = [function for function in live if function.__code__.co_filename == self.path]
        self._loaded = any(
            getattr(module, "__dict__", {}).get("__file__") == self.path for module in list(sys.modules.values())
        )
        with open(self.path, "rb") as file:
            self._original = file.read()

    def swaps(self, mutated: str, line: int) -> list[Swap] | None:
        """None when the line has already run, as module-level code has."""
        if not self._loaded:
            return []
        statement = next((node for node in self._tree.body if node.lineno <= line <= (node.end_lineno or 0)), None)
        outer = _function_around(statement, line) if statement else None
        if statement is None or outer is None:
            return None
        # Only the enclosing statement is compiled, at its own line numbers.
        first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
        future = "from __future__ import annotations" if first > 1 and "import annotations" in self.text else ""
        grown = mutated.count("\n") - self.text.count("\n")
        part = (
            future
            + "\n" * (first - 1)
            + "\n".join(mutated.split("\n")[first - 1 : (statement.end_lineno or 0) + grown])
        )
        compiled = _code_objects(compile(part, self.path, "exec", dont_inherit=True))
        # Where the lines after the edit have moved, what begins there is left as it is.
        codes = {_key(code): code for code in compiled if not grown or code.co_firstlineno <= line}
        live = [function for function in self._live if _key(function.__code__) in codes]
        own = [function for function in live if function.__code__.co_name == outer.name]
        swaps: list[Swap] = [(function, "__code__", codes[_key(function.__code__)]) for function in live]
        if line > outer.lineno and line >= outer.body[0].lineno:
            return swaps if own else None
        defaults = _plain_defaults(_function_around(ast.parse(part), line))
        if len(own) != 1 or defaults is None or outer.decorator_list:
            return None
        return [*swaps, (own[0], "__defaults__", defaults[0]), (own[0], "__kwdefaults__", defaults[1])]

    def write(self, text: str | None) -> None:
        """On disk too, for tests that start a process or import late."""
        with open(self.path, "wb") as file:
            file.write(self._original if text is None else text.encode())


def _key(code: CodeType) -> object:
    return id(code) if code.co_name == "<lambda>" else (code.co_name, code.co_firstlineno, code.co_freevars)
