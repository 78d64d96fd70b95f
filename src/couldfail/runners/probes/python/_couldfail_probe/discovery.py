"""Keeps a large suite from loading every test in order to run a few. It only ever leaves out."""

from __future__ import annotations

import os
import re
import sys
from fnmatch import fnmatch
from functools import lru_cache
from typing import Any

from . import plan

_FILES = [os.path.join(plan.ROOT, name) for name in plan.PLAN["select"] or ()]
_HOLDS_TESTS = re.compile(rb"^\s*(async )?def test|^\s*>>> |^class .*Test", re.M)


@lru_cache(maxsize=None)
def _finds_all(pattern: str) -> bool:
    """A test in a file of another name is loaded through some other file, and which one is not known."""
    for path in _FILES:
        if not fnmatch(os.path.basename(path), pattern) and os.path.isfile(path):
            with open(path, "rb") as file:
                if _HOLDS_TESTS.search(file.read()):
                    return False
    return True


def narrow_loader(loader: Any) -> None:
    plain = loader._match_path

    def match_path(self: Any, name: str, path: str, pattern: str) -> Any:
        is_wanted = plan.INSIDE in os.environ or path in _FILES or not _finds_all(pattern)
        return is_wanted and plain(self, name, path, pattern)

    loader._match_path = match_path


class _Entries:
    """What `os.scandir` gives."""

    def __init__(self, entries: list[Any]) -> None:
        self._entries = iter(entries)

    def __iter__(self) -> Any:
        return self._entries

    def __next__(self) -> Any:
        return next(self._entries)

    def __enter__(self) -> _Entries:
        return self

    def __exit__(self, *raised: object) -> None:
        pass

    close = __exit__


def narrow_listings(script: str) -> None:
    """A script such as Django's lists its folder, and sets up each package of tests there, tables and all."""
    listdir, scandir, folder = os.listdir, os.scandir, os.path.dirname(script)
    if folder == plan.ROOT:
        return  # The product's packages are here too.

    def is_wanted(name: str) -> bool:
        path = os.path.join(folder, name)
        if any(file.startswith(path + os.sep) for file in _FILES) or not os.path.isfile(f"{path}/__init__.py"):
            return True
        return not any(inner.startswith("test") for inner in listdir(path))

    def is_its_listing(args: tuple[Any, ...]) -> bool:
        by_script = os.path.abspath(sys._getframe(2).f_code.co_filename) == script
        return by_script and len(args) == 1 and os.path.abspath(str(args[0])) == folder

    def narrow_listdir(*args: Any, **named: Any) -> Any:
        names = listdir(*args, **named)
        return list(filter(is_wanted, names)) if is_its_listing(args) else names

    def narrow_scandir(*args: Any, **named: Any) -> Any:
        entries = scandir(*args, **named)
        return _Entries([entry for entry in entries if is_wanted(entry.name)]) if is_its_listing(args) else entries

    # shutil asks these sets whether the functions take a descriptor.
    os.supports_fd.update((narrow_listdir, narrow_scandir))
    os.listdir, os.scandir = narrow_listdir, narrow_scandir
