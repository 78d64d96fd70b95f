"""Compiles through a cache keyed by content, and marks changed functions so that we learn which tests enter them.

Python's own bytecode files are keyed by time and size, and can run the old code after a quick edit. They would also
be written into the user's environment. So none is written, and this cache keeps later runs fast.
"""

from __future__ import annotations

import _imp
import builtins
import marshal
import os
import sys

from . import finder, plan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any

_MARKER = "__couldfail_reach__"
# Just-in-time compilers read a function's bytecode and refuse names that they do not know.
_COMPILERS = ("numba", "triton", "taichi", "torch.jit", "torch.compile", "cython")
_CACHE = os.path.join(plan.PLAN["cache"], f"bytecode-{sys.hexversion:x}-{sys.implementation.name}")
_SAFE = (plan.ROOT + os.sep, os.path.dirname(os.__file__) + os.sep)
_open, _replace, _getpid = open, os.replace, os.getpid


class Reach(dict):  # type: ignore[type-arg]
    """A marked function looks itself up here. Only its first entry in each test costs a call."""

    test = os.environ.get("COULDFAIL_TEST", "")

    def __missing__(self, function: str) -> None:
        self[function] = None
        try:  # noqa: SIM105
            plan.append("reach", f"entered\t{function}\t{self.test}")
        except OSError:
            pass  # Raising would change what the test does. The controls fall back on the whole suite.

    def begin(self, test: str) -> None:
        self.clear()
        if plan.PLAN["watch"]:
            self.test = os.environ["COULDFAIL_TEST"] = test


REACH = Reach()


def cached(path: str, source: bytes, variant: object, build: Callable[[], Any]) -> Any:
    material = repr((path, variant, sys.flags.optimize)).encode() + source
    file = _CACHE + os.sep + _imp.source_hash(1, material).hex() + _imp.source_hash(2, material).hex()
    try:
        with _open(file, "rb") as stored:
            return marshal.loads(stored.read())
    except (OSError, EOFError, ValueError):
        code = build()
    try:
        aside = f"{file}.{_getpid()}"
        with _open(aside, "wb") as stored:
            stored.write(marshal.dumps(code))
        _replace(aside, file)
    except OSError:
        pass  # It is only a cache, and the code is in hand.
    return code


def _marked(source: bytes, path: str, name: str) -> tuple[CodeType, list[str]]:
    import ast

    tree = ast.parse(source, path)
    changed, marks = set(plan.PLAN["watch"][name]), []
    for node in ast.walk(tree):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            first, last = min(part.lineno for part in (node, *node.decorator_list)), node.end_lineno or node.lineno
            if not changed.isdisjoint(range(first, last + 1)):
                marks.append(f"{name}\t{first}\t{last}")
                at = int(ast.get_docstring(node) is not None)
                statement = ast.parse(f"{_MARKER}[{marks[-1]!r}]").body[0]
                for part in ast.walk(statement):
                    ast.copy_location(part, node.body[min(at, len(node.body) - 1)])
                node.body.insert(at, statement)
    return compile(tree, path, "exec", dont_inherit=True), marks


def note_loaded(path: str) -> None:
    name = plan.relative(path)
    if name in plan.PLAN["watch"]:
        plan.append("reach", f"loaded\t{name}")


def install() -> None:
    loader: Any = sys.modules["_frozen_importlib_external"].SourceFileLoader
    plain_compile, plain_get_code = loader.source_to_code, loader.get_code

    def source_to_code(self: Any, source: Any, path: Any, *args: Any, **options: Any) -> Any:
        if not (isinstance(source, bytes) and isinstance(path, str)) or options:
            return plain_compile(self, source, path, *args, **options)
        note_loaded(path)
        name = plan.relative(path)
        if name not in plan.PLAN["watch"] or any(word.encode() in source for word in _COMPILERS):
            return cached(path, source, args, lambda: plain_compile(self, source, path, *args))
        code, marks = cached(path, source, plan.PLAN["watch"][name], lambda: _marked(source, path, str(name)))
        plan.append("reach", "\n".join(f"marked\t{mark}" for mark in marks))
        return code

    def get_code(self: Any, fullname: str) -> Any:
        # A file of the checkout can also be loaded by its path, past every finder.
        path = str(self.path)
        copied = None if path.startswith(_SAFE) else finder.in_copy(path)
        return plain_get_code(self if copied is None else loader(fullname, copied), fullname)

    os.makedirs(_CACHE, exist_ok=True)
    setattr(builtins, _MARKER, REACH)
    loader.source_to_code, loader.get_code = source_to_code, get_code
