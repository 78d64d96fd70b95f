"""Puts a mutant in place of a function that has already been imported."""

from __future__ import annotations

import ast
import os
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType

from . import plan


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _code_objects(constant)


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

    def swaps(self, mutated: str, line: int) -> list[tuple[FunctionType, CodeType]] | None:
        """None when the line has already run, as module-level code and default values have."""
        if not self._loaded:
            return []
        statement = next((node for node in self._tree.body if node.lineno <= line <= (node.end_lineno or 0)), None)
        if statement is None:
            return None
        functions = (node for node in ast.walk(statement) if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)))
        outer = next((node for node in functions if node.body[0].lineno <= line <= (node.end_lineno or 0)), None)
        if outer is None or line == outer.lineno:
            return None
        # Only the enclosing statement is compiled, at its own line numbers.
        first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
        future = "from __future__ import annotations" if first > 1 and "import annotations" in self.text else ""
        part = future + "\n" * (first - 1) + "\n".join(mutated.split("\n")[first - 1 : statement.end_lineno])
        codes = {_key(code): code for code in _code_objects(compile(part, self.path, "exec", dont_inherit=True))}
        swaps = [
            (function, codes[_key(function.__code__)]) for function in self._live if _key(function.__code__) in codes
        ]
        return swaps if any(code.co_name == outer.name for _, code in swaps) else None

    def lines_around(self, line: int) -> range:
        """The innermost statement's, without those of its body: running any of them may run this line."""
        holding = [
            n for n in ast.walk(self._tree) if isinstance(n, ast.stmt) and n.lineno <= line <= (n.end_lineno or 0)
        ]
        if not holding:
            return range(line, line + 1)
        statement = max(holding, key=lambda node: node.lineno)
        body = getattr(statement, "body", None)
        last = body[0].lineno - 1 if body and body[0].lineno > line else statement.end_lineno or line
        return range(statement.lineno, last + 1)

    def write(self, text: str | None) -> None:
        """On disk too, for tests that start a process or import late."""
        with open(self.path, "wb") as file:
            file.write(self._original if text is None else text.encode())


def _key(code: CodeType) -> object:
    return id(code) if code.co_name == "<lambda>" else (code.co_name, code.co_firstlineno, code.co_freevars)
