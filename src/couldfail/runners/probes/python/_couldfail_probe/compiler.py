"""Compiles through a cache keyed by content, and has the watched files marked.

Python's own bytecode files are keyed by time and size, and can run the old code after a quick edit. They would also
be written into the user's environment. So none is written, and this cache keeps later runs fast.
"""

from __future__ import annotations

import _imp
import marshal
import os
import sys

from . import finder, plan, reach

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# Just-in-time compilers read a function's bytecode and refuse names that they do not know.
_COMPILERS = ("numba", "triton", "taichi", "torch.jit", "torch.compile", "cython")
_CACHE = os.path.join(plan.PLAN["cache"], f"bytecode-{sys.hexversion:x}-{sys.implementation.name}")
_SAFE = (plan.ROOT + os.sep, os.path.dirname(os.__file__) + os.sep)
_open, _replace, _getpid = open, os.replace, os.getpid


def cached(path: str, source: bytes, variant: object, build: Callable[[], Any]) -> Any:
    material = repr((path, variant, sys.flags.optimize)).encode() + source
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


def install() -> None:
    loader: Any = sys.modules["_frozen_importlib_external"].SourceFileLoader
    plain_compile, plain_get_code = loader.source_to_code, loader.get_code

    def source_to_code(self: Any, source: Any, path: Any, *args: Any, **options: Any) -> Any:
        if not (isinstance(source, bytes) and isinstance(path, str)) or options:
            return plain_compile(self, source, path, *args, **options)
        name = plan.relative(path)
        if name not in plan.PLAN["watch"] or any(word.encode() in source for word in _COMPILERS):
            return cached(path, source, args, lambda: plain_compile(self, source, path, *args))
        code, lines = cached(
            path, source, ("lines", plan.PLAN["watch"][name]), lambda: reach.marked(source, path, str(name))
        )
        plan.append("reach", f"code\t{name}\t{lines}")
        return code

    def get_code(self: Any, fullname: str) -> Any:
        # A file of the checkout can also be loaded by its path, past every finder.
        path = str(self.path)
        copied = None if path.startswith(_SAFE) else finder.in_copy(path)
        return plain_get_code(self if copied is None else loader(fullname, copied), fullname)

    os.makedirs(_CACHE, exist_ok=True)
    loader.source_to_code, loader.get_code = source_to_code, get_code
