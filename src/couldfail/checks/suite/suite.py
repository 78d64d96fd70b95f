"""One `tests` check as it is to be run, and what came of it."""

from dataclasses import dataclass, field
from typing import Any

from couldfail.core.contract import SuiteSpec
from couldfail.core.evidence import SuiteEvidence
from couldfail.core.report import Finding
from couldfail.core.units import Unit
from couldfail.core.verdict import Control, Gap, Outcome
from couldfail.engine.units import ChangedUnit
from couldfail.runners.browser_runs import BrowserUse
from couldfail.runners.browser_suites import BrowserSuite


@dataclass(frozen=True, eq=False)
class Suite:
    id: str
    spec: SuiteSpec
    command: str | None
    """None where no tests were found."""
    base_command: str | None
    family: str | None
    """Its language, where that is known."""
    trusted: bool = True
    """False for a check that only the work's own contract has."""
    inner: tuple[str, ...] = ()
    """Folders within its own that have a suite of their own."""
    uses: tuple[str, ...] = ()
    """The folders of the packages that it depends on, and those of `inner`."""
    browser: BrowserSuite | None = None
    """Set for a browser suite."""
    use: BrowserUse | None = None
    is_optional: bool = False
    """Whether the verdict can do without it, if it cannot run."""


@dataclass
class SuiteOutcome:
    """Still open to what other suites saw: one that catches a change does so for all."""

    summary: str
    control: Control = field(
        default_factory=lambda: Control(Outcome.NOT_RUN, "no run on a broken state could change the verdict")
    )
    findings: list[Finding] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    seen: SuiteEvidence | None = None
    """None where the suite was not started."""
    details: dict[str, Any] = field(default_factory=dict)
    """Evidence that only people read."""
    cut_short: bool = False
    saw_outside_state: bool = False
    shown_by_old_test: bool = False
    """A test that was red is green now, and the new tests that did not run were only skipped."""
    is_provisional: bool = False
    """Another suite, which could not run, may yet add to it."""
    observed: bool = True
    executed: bool = False
    units: dict[ChangedUnit, Unit] = field(default_factory=dict)
    """What it showed about each."""
    edited_tests: set[tuple[str, str]] = field(default_factory=set)
    edited_tests_run: set[tuple[str, str]] = field(default_factory=set)
    """Both by file and title."""


def not_observed(gap: Gap) -> SuiteOutcome:
    return SuiteOutcome(
        gap.summary, Control(Outcome.NOT_RUN, "there was no pass to put to the test"), gaps=[gap], observed=False
    )
