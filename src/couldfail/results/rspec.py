"""RSpec's `--format json`."""

import re
from typing import Any

import msgspec
from msgspec import Struct, field

from couldfail.core.cases import Case, Results, Status
from couldfail.core.text import plural, strip_colours
from couldfail.results import common

_STATUSES = {"passed": Status.PASSED, "failed": Status.FAILED, "pending": Status.SKIPPED}


class _Exception(Struct):
    kind: str | None = field(name="class", default=None)
    message: str | None = None
    backtrace: list[str] | None = None


class _Example(Struct):
    full_description: str
    status: str
    file_path: str | None = None
    line_number: int | None = None
    run_time: float | None = None
    pending_message: str | None = None
    exception: _Exception | None = None


class _Summary(Struct):
    example_count: int = 0
    failure_count: int = 0
    errors_outside_of_examples_count: int = 0


class _Report(Struct):
    examples: list[_Example]
    summary: _Summary
    messages: list[str] = []


def read(document: dict[str, Any]) -> Results:
    report = msgspec.convert(document, _Report, strict=False)
    cases = [_case(example) for example in report.examples]
    incomplete = common.unlisted_failure(cases) if report.summary.failure_count else None
    if errors := report.summary.errors_outside_of_examples_count:
        incomplete = f"{plural(errors, 'error')} occurred outside of examples"
        texts = [strip_colours(message).strip() for message in report.messages]
        cases += map(
            _outside, [text for text in texts if text.startswith(("An error occ", "While loading"))] or [incomplete]
        )
    incomplete = incomplete or common.shortfall(report.summary.example_count, len(cases))
    return Results(format="rspec-json", cases=tuple(cases), incomplete=incomplete)


def _case(example: _Example) -> Case:
    status = common.status_from(_STATUSES, example.status)
    error = example.exception or _Exception()
    failure = common.with_type(error.kind, (error.message or "").strip())
    return Case(
        name=example.full_description,
        status=status,
        suite=example.file_path or "",
        file=example.file_path,
        line=example.line_number,
        message=failure if status is Status.FAILED else example.pending_message or "",
        detail="\n".join(error.backtrace or ()),
        seconds=example.run_time or 0.0,
    )


def _outside(text: str) -> Case:
    loading = re.match(r".{0,30}loading (.+?\.rb)", text)
    file = loading[1] if loading else None
    return common.outside_tests(file or "the run", text.partition("\n# ")[0], text, file)
