"""Brings a suite that unittest has discovered up to date with edited and new files of tests."""

from __future__ import annotations

import importlib
import os
import sys
import unittest
from collections.abc import Iterable
from typing import Any

from .. import plan
from .changes import StaleError, module_of, source_of
from .outline import outline_of
from .record import RECORD


def updated(tests: list[Any], files: list[str], edited: list[str], added: list[str]) -> list[Any]:
    """The tests of the selected files. `files` has the file of each test."""
    selection = plan.PLAN["select"]
    by_file: dict[str, list[Any]] = {file: [] for file in selection}
    position: dict[int, int] = {}
    for number in (number for number, file in enumerate(files) if file in by_file):
        by_file[files[number]].append(tests[number])
        position[id(tests[number])] = number
    for path in edited:
        module = _leaf_module(path)
        if path in selection and os.path.exists(module.__file__):
            left_out = {test.id() for test in _tests_of(module)} - {test.id() for test in by_file[path]}
            del sys.modules[module.__name__]
            by_file[path] = [test for test in _imported(module.__name__) if test.id() not in left_out]
        elif path in selection:
            by_file[path] = []
    for path in (path for path in selection if path not in RECORD.modules):
        package = module_of(os.path.join(os.path.dirname(path), "__init__.py"))
        if path in added and package and os.path.basename(path).startswith("test"):
            by_file[path] = _imported(f"{package.__name__}.{os.path.basename(path)[:-3]}")
        elif path in added or (plan.started_with and path not in plan.started_with):
            raise StaleError(f"it has not loaded {path}")
    chosen = (test for some in by_file.values() for test in some)
    return sorted(chosen, key=lambda test: (_empties_the_database(test), position.get(id(test), -1)))


def _leaf_module(path: str) -> Any:
    """Raises unless importing it again leaves nothing of its old version in use."""
    module, whole = module_of(path), os.path.join(plan.ROOT, path)
    if module is None or hasattr(module, "load_tests"):
        raise StaleError(f"{path} is loaded in a way of its own")
    if os.path.exists(whole):
        before, after = (outline_of(whole, source) for source in (RECORD.modules[path][0], source_of(path)))
        if before.beside_tests != after.beside_tests:
            raise StaleError(f"{path} has changed outside its tests")
    package, _, name = module.__name__.rpartition(".")
    for other, (_, code) in RECORD.modules.items():
        is_near = other.startswith(os.path.dirname(path)) or package in code.co_names
        if other != path and (module.__name__ in code.co_names or (is_near and name in code.co_names)):
            raise StaleError(f"{other} imports {path}")
    return module


def _imported(name: str) -> list[Any]:
    try:
        return _tests_of(importlib.import_module(name))
    except Exception as error:
        raise StaleError(f"{name} does not load here: {type(error).__name__}") from error


def _tests_of(module: Any) -> list[Any]:
    def flat(suite: Iterable[Any]) -> list[Any]:
        return [test for member in suite for test in (flat(member) if hasattr(member, "_tests") else [member])]

    return flat(unittest.TestLoader().loadTestsFromModule(module))


def _empties_the_database(test: Any) -> bool:
    """Django runs those last."""
    django: Any = sys.modules.get("django.test.testcases")
    return bool(django) and not isinstance(test, django.TestCase)
