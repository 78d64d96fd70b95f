"""The project's loaded modules, and the functions that were made from its changed files."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

from .job import PRODUCT, TEST, home_of, home_of_class
from .sources import Change, Definition
from .state import State, is_connection

_CACHE = type(lru_cache(len))


def codes_in(code: CodeType, above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], CodeType]]:
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield (*above, each.co_name), each
            yield from codes_in(each, (*above, each.co_name))


class Program:
    def __init__(self, change: Change, objects: list[Any]) -> None:
        self.change = change
        spaces = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
        self.namespaces = [each for each in spaces if home_of(str(each.get("__file__"))) in (PRODUCT, TEST)]
        self.by_path = {each["__file__"]: each for each in self.namespaces}
        self._paths = {source.path for source in change.work.values()}
        self.functions: dict[FunctionType, CodeType] = {}
        self._add(objects)
        self.connections = [each for each in objects if is_connection(each)] if "sqlite3" in sys.modules else []
        wrappers = (each for each in objects if type(each) is _CACHE)
        self.caches = [each for each in wrappers if home_of_class(each) == PRODUCT]

    def add_reachable(self, objects: list[Any]) -> None:
        """For closures that a test has made."""
        self._add(State(objects, []).functions)

    def _add(self, objects: Iterable[Any]) -> None:
        functions = (each for each in objects if type(each) is FunctionType)
        self.functions.update({each: each.__code__ for each in functions if each.__code__.co_filename in self._paths})

    def made_from(self, definition: Definition) -> Iterator[tuple[tuple[str, ...], FunctionType]]:
        """Each with its name's parts. Closures count."""
        for names, code in codes_in(definition.code()):
            # The compiler counts a function's decorators among its lines.
            is_outer = len(names) == len(definition.classes) + 1
            line = definition.lines[0] if is_outer else code.co_firstlineno
            for function, own in self.functions.items():
                if (own.co_firstlineno, own.co_name, own.co_filename) == (line, names[-1], definition.source.path):
                    yield names, function
