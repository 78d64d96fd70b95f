"""Mocha's `json` reporter."""

import re
from typing import Any

import msgspec
from msgspec import Struct

from couldfail.core.cases import Case, Results, Status
from couldfail.results import common


class _Test(Struct, rename="camel"):
    title: str
    full_title: str = ""
    file: str | None = None
    duration: float | None = None
    current_retry: int = 0
    err: dict[str, Any] | None = None


class _Stats(Struct):
    tests: int = 0
    failures: int = 0


class _Report(Struct):
    stats: _Stats
    passes: list[_Test]
    failures: list[_Test]
    pending: list[_Test]


def read(document: dict[str, Any]) -> Results:
    # The list named `tests` gives no outcomes and leaves out failed hooks.
    report = msgspec.convert(document, _Report, strict=False)
    lists = ((report.passes, Status.PASSED), (report.failures, Status.FAILED), (report.pending, Status.SKIPPED))
    cases = [_case(test, status) for tests, status in lists for test in tests]
    incomplete = common.unlisted_failure(cases) if report.stats.failures else None
    return Results(
        format="mocha-json",
        cases=tuple(cases),
        incomplete=incomplete or common.shortfall(report.stats.tests, len(cases)),
    )


def _case(test: _Test, status: Status) -> Case:
    error = test.err or {}
    stack = str(error.get("stack") or "")
    failed = status is Status.FAILED
    uncaught = failed and test.title == "Uncaught error outside test suite"
    in_hook = failed and re.match(r'"(before|after) (all|each)" hook', test.title)
    return Case(
        name=test.full_title or test.title,
        status=Status.ERROR if uncaught or in_hook else status,
        suite=test.file or "",
        file=test.file,
        message=common.headline(stack) or str(error.get("message") or ""),
        detail=stack,
        seconds=(test.duration or 0) / 1000,
        failed_attempts=max(0, test.current_retry),
        whole_file=uncaught,
    )
