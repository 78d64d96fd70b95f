"""The job, and where its answers go."""

from __future__ import annotations

import json
import os
import resource
import sys
import traceback
from collections.abc import Iterable
from time import perf_counter as _wall
from typing import Any

from .. import plan

with open(plan.PLAN["replay"], encoding="utf-8") as _file:
    JOB: dict[str, Any] = json.load(_file)
UNITS: list[dict[str, Any]] = JOB["units"]

TEST, PRODUCT, LIBRARY, STANDARD = "test", "product", "library", "standard"
SLOWEST = 4
"""How many times its budget a search may take by the wall's clock."""
_TEST_FILES = frozenset(JOB["test_files"])
_TOOLS = ("/_pytest/", "/pluggy/", "/mock/", "/hypothesis/", "/pytest_", "/_couldfail_probe/")
_CHANGED = {(unit["path"], str(line)) for unit in UNITS if unit["work"] for line in unit["work"]["changed_lines"]}
_homes: dict[str, str] = {}


def home_of(file: str) -> str:
    """Whose code a file is. Test tools count as the standard library."""
    if file not in _homes:
        name = plan.relative(file) if os.path.isabs(file) else None
        if "-packages/" in file:
            _homes[file] = STANDARD if any(tool in file for tool in _TOOLS) else LIBRARY
        else:
            _homes[file] = STANDARD if name is None else TEST if name in _TEST_FILES else PRODUCT
    return _homes[file]


def home_of_class(kind: Any) -> str:
    return home_of(str(getattr(sys.modules.get(kind.__module__), "__file__", "")))


def changed_among(records: Iterable[str]) -> set[str]:
    """Of the records of `reach`, those for changed lines."""
    fields = ((record, record.split("\t")) for record in records)
    return {
        record
        for record, (_, path, *lines) in fields
        if not _CHANGED.isdisjoint((path, n) for n in "".join(lines).split(","))
    }


def clock() -> float:
    """Mostly processor time, so that a busy machine searches nearly as far. It starts anew in a fork."""
    used = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in used) * (1 - 1 / SLOWEST) + _wall() / SLOWEST


def last_error() -> str:
    kind, error, trace = sys.exc_info()
    place = traceback.extract_tb(trace)[-1]
    return f"{getattr(kind, '__name__', '')}: {str(error)[:200]} (at {os.path.basename(place.filename)}:{place.lineno})"


def emit(record: dict[str, Any]) -> None:
    # Judged code can make a string that is not valid Unicode, which a strict reader refuses.
    plan.append("replay", json.dumps(record, ensure_ascii=False).replace(plan.ROOT + os.sep, ""))
