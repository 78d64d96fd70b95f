"""What can be told from a tool's printed output."""

from msgspec import Struct


class PrintedRun(Struct, frozen=True, kw_only=True):
    """One run of a test runner."""

    runner: str
    quote: str
    """The line that decides it, as printed."""
    red: bool = False
    complete: bool = False
    """Whether the output holds the runner's closing verdict. Lines of single passes do not show that all passed."""
    passed: int | None = None
    """None where the runner prints no count, as `go test` without -v."""
    failed: int | None = None
    """Errors included."""
    skipped: int = 0
    """Expected failures and todos included."""
    deselected: int = 0
    other_counts: tuple[int, ...] = ()
    """Other true ways to count what passed: top-level tests alone, one binary's or package's, assertions."""
    groups: int | None = None
    """How many files, suites or packages passed."""
    failures: tuple[str, ...] = ()
    passes: tuple[str, ...] = ()
    """Both as far as the output names them: tests, files or packages."""
    empty: bool = False
    """No test was executed: none found, none selected, or all skipped."""
    cached: bool = False
    """Every result was replayed from a cache."""
    not_started: bool = False
    """The runner refused its arguments or was not found, so the code was not tried."""


class Diagnosis(Struct, frozen=True, kw_only=True):
    """What a compiler, linter, formatter, type checker or task runner said of its own run."""

    tool: str
    about: str
    """`build`, `lint`, `types`, or `task` for a wrapper such as make or npm that says a step failed."""
    quote: str
    red: bool
    warnings: int = 0
    cached: bool = False


class Crash(Struct, frozen=True):
    """The line that shows that a script failed."""

    quote: str
    environment: bool
    """It shows only that the command could not be tried: nothing to run, a missing module, wrong usage."""
