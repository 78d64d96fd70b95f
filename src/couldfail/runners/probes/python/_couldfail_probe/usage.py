"""Notes which of the project's functions and files each test uses. `couldfail.runners.usage` has the format."""

from __future__ import annotations

import _ast
import atexit
import builtins
import os
from binascii import b2a_base64, crc32

from . import plan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MARKER = "__couldfail_used__"
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_FUNCTIONS = (_ast.FunctionDef, _ast.AsyncFunctionDef)
_LOAD, _STORE = _ast.Load(), _ast.Store()

USED: dict[bytes, int] = {}
"""The keys since the last test began or ended. A marked function enters its own, which costs it no call."""


def key(path: str, function: str = "") -> bytes:
    return crc32(f"{path}::{function}".encode("utf-8", "replace")).to_bytes(4, "little")


def is_marked(path: str) -> bool:
    """Tests are left as they are, and so are the samples that they may inspect."""
    *folders, name = path.split("/")
    is_test = name.startswith(("test_", "tests.", "conftest.")) or name.endswith("_test.py")
    return not (is_test or "tests" in folders or "-packages/" in path)


def does_nothing(statement: Any) -> bool:
    is_constant = isinstance(statement, _ast.Expr) and isinstance(statement.value, _ast.Constant)
    return is_constant or isinstance(statement, _ast.Pass)


def functions_in(node: Any, prefix: str = "") -> list[tuple[str, Any]]:
    """The outermost ones, each by its name with those of its classes."""
    found = []
    for inner in (inner for block in _BLOCKS for inner in getattr(node, block, ())):
        if isinstance(inner, _FUNCTIONS):
            found.append((prefix + inner.name, inner))
        else:
            found += functions_in(inner, f"{prefix}{inner.name}." if isinstance(inner, _ast.ClassDef) else prefix)
    return found


def mark(tree: Any, path: str) -> None:
    for name, function in functions_in(tree):
        _mark_with_inner(function, key(path, name))


def _mark_with_inner(function: Any, own: bytes) -> None:
    """A wrapper runs long after the decorator that made it."""
    for _, inner in functions_in(function):
        _mark_with_inner(inner, own)
    start = next((position for position, each in enumerate(function.body) if not does_nothing(each)), None)
    if start is None:
        return
    line, column = function.body[start].lineno, function.body[start].col_offset
    at: Any = {"lineno": line, "end_lineno": line, "col_offset": column, "end_col_offset": column}
    index: Any = _ast.Constant(own, **at)
    index = vars(_ast)["Index"](index) if "Index" in vars(_ast) else index
    store = _ast.Assign(
        [_ast.Subscript(_ast.Name(_MARKER, _LOAD, **at), index, _STORE, **at)], _ast.Constant(0, **at), **at
    )
    # The marker is gone while Python shuts down, and in a process that was sent this function.
    handler = _ast.ExceptHandler(None, None, [_ast.Pass(**at)], **at)
    function.body.insert(start, _ast.Try([store], [handler], [], [], **at))


class _Log:
    def __init__(self) -> None:
        self.test = os.environ.get("COULDFAIL_TEST", "")
        self.is_a_child = bool(self.test)
        self.has_loaded = False
        self.shared: dict[bytes, int] = {}
        """What the set-up of the present class used."""
        self.group = ""

    def write(self) -> None:
        keys = b"".join(USED)
        USED.clear()
        if keys and plan.PLAN["maps"]:
            try:  # noqa: SIM105
                plan.append("usage", f"keys\t{b2a_base64(keys, newline=False).decode()}\t{self.test}")
            except OSError:
                pass  # Raising would change what the test does. The map only orders tests.


LOG = _Log()


def loaded() -> None:
    """The runner has found its tests. What was used until now ran at import."""
    LOG.write()
    LOG.has_loaded = True


def begin(test: str) -> None:
    """Empty when a test has ended."""
    if LOG.test or not LOG.has_loaded:
        loaded()
    LOG.test = test
    if test:
        if LOG.group != (group := test.rpartition("::")[0]):
            LOG.group, LOG.shared = group, USED.copy()
        USED.update(LOG.shared)


def note_file(path: str) -> None:
    USED[key(path)] = 0
    if LOG.is_a_child:
        LOG.write()  # A server is killed, and never gets to its end.


def install() -> None:
    setattr(builtins, _MARKER, USED)
    atexit.register(LOG.write)
