"""What differs between a receipt's report and its rerun's."""

import math
import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from couldfail.core.report import CheckResult, Report

# These differ between any two runs.
_NOISE = re.compile(r"(^|_)(seconds|durations?|elapsed|latency|ms|times?|at|age|started|ended|pid|port|log)($|_)")
_LOGS = ("runs", "polls")
"""Lists with an item for each run, of which the counts beside them tell more."""


class ReportDifference(Struct, frozen=True):
    name: str
    """Such as `fix.broken.failures`."""
    before: Any
    after: Any

    def __str__(self) -> str:
        return f"{self.name}: {_shown(self.before)} -> {_shown(self.after)}"


def changes(before: Report, after: Report) -> list[ReportDifference]:
    old, new = ({check.id: dict(_figures(check)) for check in report.checks} for report in (before, after))
    found = [ReportDifference("verdict", before.verdict.value, after.verdict.value)]
    for check in old | new:
        was, now = old.get(check, {}), new.get(check, {})
        names = was | now if was and now else ["verdict"]
        found += (ReportDifference(f"{check}.{name}", was.get(name), now.get(name)) for name in names)
    return [change for change in found if not _same(change.before, change.after)]


def _figures(check: CheckResult) -> Iterator[tuple[str, object]]:
    yield "verdict", f"{check.verdict} ({check.reason})" if check.reason else check.verdict.value
    yield "control", check.control.outcome.value
    for name, value in msgspec.to_builtins(check.evidence).items():
        yield from _numbers(name, value)


def _numbers(name: str, value: object) -> Iterator[tuple[str, object]]:
    key = name.rpartition(".")[2]
    if _NOISE.search(key):
        return
    if isinstance(value, int | float):
        yield name, value
    elif isinstance(value, dict):
        for inner, item in value.items():
            yield from _numbers(f"{name}.{inner}", item)
    elif isinstance(value, list | tuple) and key not in _LOGS:
        for position, item in enumerate(value, 1):
            yield from _numbers(f"{name}.{position}", item)


def _same(before: object, after: object) -> bool:
    return math.isclose(before, after) if isinstance(before, float) and isinstance(after, float) else before == after


def _shown(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else value if isinstance(value, str) else str(value).lower()
