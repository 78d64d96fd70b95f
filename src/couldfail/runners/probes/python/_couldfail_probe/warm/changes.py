"""Brings a fork up to date with the copy, where that gives just what a new start would. Else it refuses."""

from __future__ import annotations

import gc
import importlib
import linecache
import os
import sys
from binascii import a2b_base64
from collections import Counter, defaultdict
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from .. import compiler, plan, reach, usage
from .outline import Outline, outline_of
from .record import RECORD

_READ_BY_PYTHON = (".html", ".txt", ".json", ".j2", ".jinja", ".jinja2", ".md", ".rst", ".css", ".js", ".csv", ".sql")
"""Any other kind of file may have been read by compiled code, of which there is no record."""


class StaleError(Exception):
    """Says why a fork would not behave as a new start does."""


class Loaded:
    """The project's code as start-up left it."""

    def __init__(self) -> None:
        self._ran = {*usage.USED, *_used_by_children()}
        self._live: dict[str, list[FunctionType]] = defaultdict(list)
        for thing in gc.get_objects():
            if type(thing) is FunctionType and thing.__code__.co_filename.startswith(plan.ROOT):
                self._live[thing.__code__.co_filename].append(thing)

    def update(self, changed: list[dict[str, Any]], ignored: list[str]) -> list[str]:
        """Gives the files of tests that have to be imported again."""
        for entry in ignored:
            if any(f"{path}/".startswith(f"{entry}/") for path in (*RECORD.read, *RECORD.modules)):
                raise StaleError(f"it has read {entry}")
        importlib.invalidate_caches()
        linecache.clearcache()
        tests = [each["path"] for each in changed if self._is_a_loaded_test(each)]
        edited = {each["path"] for each in changed}
        for path in sorted({*edited, *plan.PLAN["watch"]}.intersection(RECORD.modules).difference(tests)):
            self._swap(path, is_edited=path in edited)
        for path in RECORD.read.intersection(plan.PLAN["watch"]):
            reach.REACH[f"read\t{path}"]
        return tests

    def _is_a_loaded_test(self, change: dict[str, Any]) -> bool:
        """Raises for a change that no fork can take in."""
        path, is_loaded = change["path"], change["path"] in RECORD.modules
        if path in RECORD.read or (not is_loaded and usage.key(path) in self._ran):
            raise StaleError(f"it has read {path}")
        if change["role"] in ("test", "docs") and not path.endswith("__init__.py"):
            return is_loaded
        if not change["is_edit"]:
            raise StaleError(f"{path} is new or gone")
        if not path.endswith(".py") and (RECORD.started_a_program or not path.endswith(_READ_BY_PYTHON)):
            raise StaleError(f"it may have read {path}")
        return False

    def _swap(self, path: str, is_edited: bool) -> None:
        whole, (old_source, old_code) = os.path.join(plan.ROOT, path), RECORD.modules[path]
        source = source_of(path)
        before, after = outline_of(whole, old_source), outline_of(whole, source)
        if before.frame != after.frame:
            raise StaleError(f"{path} has changed outside its functions")
        for name in (name for name, body in after.bodies.items() if body != before.bodies[name]):
            if not compiler.has_marks(path, old_source) or name in before.unmarked or self._has_run(path, name):
                raise StaleError(f"{path}: {name} may have run at start-up")
        old, new = dict(_codes_in(old_code)), dict(_codes_in(compiler.project_code(whole, path, source)))
        places = {id(code): place for place, code in old.items()}
        for function in self._live[whole]:
            code, was = new.get(places.get(id(function.__code__), ())), function.__code__
            if code and (code.co_freevars, code.co_flags) == (was.co_freevars, was.co_flags):
                function.__code__ = code
            elif is_edited:
                raise StaleError(f"{path}: {was.co_name} cannot be replaced")
        self._note_start_up(path, after)

    def _has_run(self, path: str, function: str) -> bool:
        return usage.key(path, function) in self._ran

    def _note_start_up(self, path: str, outline: Outline) -> None:
        """It had no marks, so each watched line that it can have run counts as run."""
        idle = [(first, last) for name, first, last in outline.spans if not self._has_run(path, name)]
        reach.note_loaded(os.path.join(plan.ROOT, path))
        if lines := [
            n for n in plan.PLAN["watch"].get(path, ()) if not any(first <= n <= last for first, last in idle)
        ]:
            reach.REACH[f"ran\t{path}\t{','.join(map(str, lines))}"]


def source_of(path: str) -> bytes:
    with open(os.path.join(plan.ROOT, path), "rb") as file:
        return file.read()


def _codes_in(code: CodeType, place: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], CodeType]]:
    """Each with a place that does not depend on its line."""
    seen: Counter[str] = Counter()
    for inner in (constant for constant in code.co_consts if isinstance(constant, CodeType)):
        seen[inner.co_name] += 1
        here = (*place, inner.co_name, seen[inner.co_name])
        yield here, inner
        yield from _codes_in(inner, here)


def _used_by_children() -> Iterator[bytes]:
    log = os.path.join(plan.FOLDER, "usage")
    if os.path.exists(log):
        with open(log, "rb") as file:
            keys = b"".join(a2b_base64(line.split(b"\t")[1]) for line in file if line.startswith(b"keys\t"))
        yield from (keys[start : start + 4] for start in range(0, len(keys), 4))


def module_of(path: str) -> Any:
    whole = os.path.join(plan.ROOT, path)
    modules = (module for module in list(sys.modules.values()) if type(module) is type(sys))
    return next((module for module in modules if vars(module).get("__file__") == whole), None)
