"""Per-test results, whichever runner or report they came from."""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"
    SKIPPED = "skipped"
    """Also pending, todo, ignored and expected to fail: whatever cannot turn the run red."""


class Case(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    """With its groups and parameters: `TestCart::test_total[empty]`, `cart > adds up`, `TestSum/empty`."""
    status: Status
    suite: str = ""
    """The file, class or package within which `name` is unique."""
    file: str | None = None
    line: int | None = None
    """Where the test is defined. Where it failed is in `detail`."""
    message: str = ""
    """The failure, led by its exception type if it has one, or the reason for the skip."""
    detail: str = ""
    seconds: float = 0.0
    failed_attempts: int = 0
    """Failures that the runner retried before it reached `status`."""
    alike_repeats: int = 0
    """How often it was run again in the same process, if it ended the same way each time."""
    repeats_differed: bool = False
    whole_file: bool = False
    """Stands for a file or package that did not load, did not compile or ran no test. Never `passed`."""

    @property
    def id(self) -> str:
        return "::".join(part for part in (self.suite, self.name) if part)

    @property
    def red(self) -> bool:
        return self.status in (Status.FAILED, Status.ERROR)

    @property
    def executed(self) -> bool:
        return self.status is not Status.SKIPPED and not self.whole_file


class Counts(Struct, frozen=True):
    total: int
    passed: int
    failed: int
    errors: int
    skipped: int

    def __str__(self) -> str:
        rest = ((self.failed, "failed"), (self.errors, "in error"), (self.skipped, "skipped"))
        return ", ".join([f"{self.passed} passed", *(f"{number} {word}" for number, word in rest if number)])


class Results(Struct, frozen=True, kw_only=True):
    format: str
    cases: tuple[Case, ...]
    incomplete: str | None = None
    """Why the report does not cover its run to the end."""
    unfinished: tuple[Case, ...] = ()
    """Tests that had started when the run ended, where the runner tells."""


def count(cases: Iterable[Case]) -> Counts:
    tally = Counter(case.status for case in cases)
    return Counts(tally.total(), tally[Status.PASSED], tally[Status.FAILED], tally[Status.ERROR], tally[Status.SKIPPED])


def merged(parts: list[Results]) -> Results:
    return Results(
        format=", ".join(dict.fromkeys(part.format for part in parts)),
        cases=tuple(case for part in parts for case in part.cases),
        incomplete=next((part.incomplete for part in parts if part.incomplete), None),
        unfinished=tuple(case for part in parts for case in part.unfinished),
    )
