"""Jest's `--json` report, and Vitest's imitation of it."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from couldfail.core.cases import Case, Results, Status
from couldfail.results import common

_STATUSES = {
    "passed": Status.PASSED,
    "failed": Status.FAILED,
    **dict.fromkeys(("pending", "skipped", "todo", "disabled"), Status.SKIPPED),
}


class _Location(Struct):
    line: int | None = None


class _Test(Struct, rename="camel"):
    title: str
    status: str
    ancestor_titles: list[str] = []
    failure_messages: list[str | None] | None = None
    duration: float | None = None
    location: _Location | None = None
    invocations: int | None = None


class _File(Struct, rename="camel"):
    name: str
    assertion_results: list[_Test]
    status: str = ""
    message: str | None = None


class _Report(Struct, rename="camel"):
    test_results: list[_File]
    num_total_tests: int = 0
    num_failed_tests: int = 0
    num_total_test_suites: int = 0
    success: bool = True
    was_interrupted: bool = False


def read(document: dict[str, Any]) -> Results:
    report = msgspec.convert(document, _Report, strict=False)
    from_jest = "wasInterrupted" in document or "numRuntimeErrorTestSuites" in document
    cases = [case for file in report.test_results for case in _cases(file)]
    return Results(
        format="jest-json" if from_jest else "vitest-json",
        cases=tuple(cases),
        incomplete=_incomplete(report, cases, from_jest),
    )


def _cases(file: _File) -> Iterator[Case]:
    cases = [_case(test, file.name) for test in file.assertion_results]
    yield from cases
    if file.status == "failed" and not any(case.red for case in cases):
        detail = file.message or ""
        message = common.headline(detail).removeprefix("● Test suite failed to run").strip()
        yield common.outside_tests(file.name, message or "the file failed outside its tests", detail, file.name)


def _case(test: _Test, path: str) -> Case:
    status = common.status_from(_STATUSES, test.status)
    failures = [failure for failure in test.failure_messages or () if failure]
    # Jest counts the attempts. Vitest keeps the errors of those that failed.
    retried = test.invocations - 1 if test.invocations else len(failures) if status is Status.PASSED else 0
    return Case(
        name=" > ".join([*filter(None, test.ancestor_titles), test.title]),
        status=status,
        suite=path,
        file=path,
        line=test.location.line if test.location else None,
        message=common.headline(failures[0]) if failures else "",
        detail="\n".join(failures),
        seconds=(test.duration or 0) / 1000,
        failed_attempts=max(0, retried),
    )


def _incomplete(report: _Report, cases: list[Case], from_jest: bool) -> str | None:
    if report.was_interrupted:
        return "the run was interrupted"
    # To Vitest, every `describe` is a suite, and a test is pending until it ends.
    if from_jest and report.num_total_test_suites > len(report.test_results):
        return f"only {len(report.test_results)} of {report.num_total_test_suites} test files ran"
    if not from_jest and any(
        test.status == "pending" for file in report.test_results for test in file.assertion_results
    ):
        return "the run ended before all of its tests did"
    if (report.num_failed_tests or (cases and not report.success)) and (why := common.unlisted_failure(cases)):
        return why
    return common.shortfall(report.num_total_tests, len(cases))
