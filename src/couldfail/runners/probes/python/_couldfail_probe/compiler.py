"""Compiles through a cache keyed by content, and has the project's files marked.

Python's own bytecode files are keyed by time and size, and can run the old code after a quick edit. They would also
be written into the user's environment. So none is written, and this cache keeps later runs fast.
"""

from __future__ import annotations

import _ast
import _imp
import marshal
import os
import sys

from . import finder, plan, reach, usage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any

# Just-in-time compilers read a function's bytecode and refuse names that they do not know.
_COMPILERS = (b"numba", b"triton", b"taichi", b"torch.jit", b"torch.compile", b"cython")
_CACHE = os.path.join(plan.PLAN["bytecode"], f"{sys.hexversion:x}-{sys.implementation.name}")
_too_deep: set[str] = set()
_SAFE = (plan.ROOT + os.sep, os.path.dirname(os.__file__) + os.sep)
_open, _replace, _getpid, _compile = open, os.replace, os.getpid, compile


def cached(path: str, source: bytes, variant: object, build: Callable[[], Any]) -> Any:
    """All scratch copies share it, so code has to go through `placed`."""
    material = repr((path.replace(plan.ROOT, "", 1), variant, sys.flags.optimize)).encode() + source
    file = _CACHE + os.sep + _imp.source_hash(1, material).hex() + _imp.source_hash(2, material).hex()
    try:
        with _open(file, "rb") as stored:
            return marshal.loads(stored.read())
    except (OSError, EOFError, ValueError):
        code = build()
    if plan.is_sealed:
        return code
    try:
        aside = f"{file}.{_getpid()}"
        with _open(aside, "wb") as stored:
            stored.write(marshal.dumps(code))
        _replace(aside, file)
    except OSError:
        pass  # It is only a cache, and the code is in hand.
    return code


def placed(code: CodeType, path: str) -> CodeType:
    _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
    return code


def _is_compiled_further(source: bytes) -> bool:
    return any(word in source for word in _COMPILERS)


def has_marks(name: str, source: bytes) -> bool:
    """Whether its functions say when they run."""
    return usage.is_marked(name) and not _is_compiled_further(source) and name not in _too_deep


def project_code(path: str, name: str, source: bytes) -> CodeType:
    watched = None if _is_compiled_further(source) else plan.PLAN["watch"].get(name)
    is_marked = has_marks(name, source)

    def build() -> tuple[CodeType, str | None]:
        if is_marked or watched is not None:
            try:
                tree: Any = _compile(source, path, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
                lines = "" if watched is None else reach.mark_lines(tree, name)
                if is_marked:
                    usage.mark(tree, name)
                return _compile(tree, path, "exec", dont_inherit=True), lines
            except RecursionError:
                pass  # Python compiles longer expressions from text than from a tree.
        return _compile(source, path, "exec", dont_inherit=True), None

    code, lines = cached(path, source, ("marks", is_marked, watched), build)
    if lines is None:
        _too_deep.add(name)
    elif watched is not None:
        plan.append("reach", f"code\t{name}\t{lines}")
    return placed(code, path)


def install() -> None:
    loader: Any = sys.modules["_frozen_importlib_external"].SourceFileLoader
    plain_compile, plain_get_code = loader.source_to_code, loader.get_code

    def source_to_code(self: Any, source: Any, path: Any, *args: Any, **options: Any) -> Any:
        if not (isinstance(source, bytes) and isinstance(path, str)) or options:
            return plain_compile(self, source, path, *args, **options)
        name = plan.relative(path)
        if name is None or "-packages/" in name:
            return placed(cached(path, source, args, lambda: plain_compile(self, source, path, *args)), path)
        code = project_code(path, name, source)
        if plan.stays_warm:
            from .warm.record import RECORD

            RECORD.modules.setdefault(name, (source, code))
        return code

    def get_code(self: Any, fullname: str) -> Any:
        # A file of the checkout can also be loaded by its path, past every finder.
        path = str(self.path)
        copied = None if path.startswith(_SAFE) else finder.in_copy(path)
        return plain_get_code(self if copied is None else loader(fullname, copied), fullname)

    os.makedirs(_CACHE, exist_ok=True)
    loader.source_to_code, loader.get_code = source_to_code, get_code
