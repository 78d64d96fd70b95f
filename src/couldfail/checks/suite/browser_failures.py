"""Step 2 for a browser suite: whether failures that are not the work's leave anything to judge."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from couldfail.checks.suite import rules
from couldfail.core.report import Finding, Level
from couldfail.core.text import plural
from couldfail.core.verdict import Gap, Reason
from couldfail.engine.suite_run import SuiteRun
from couldfail.runners.browser_runs import gave_up

_EXCUSED = (rules.INFRASTRUCTURE.id, rules.OLD_FAILURE.id)


def cannot_run(first: SuiteRun, findings: Sequence[Finding]) -> Gap | None:
    """For a run whose failures do not contradict the work."""
    has_passes = any(case.executed and not case.red for case in first.cases)
    excused = sorted((f for f in findings if f.rule in _EXCUSED), key=lambda finding: _EXCUSED.index(finding.rule))
    if not gave_up(first.red) and (has_passes or not excused):
        return None
    example = f"; {excused[0].test} {excused[0].message}" if excused else ""
    summary = f"{plural(len(first.red), 'test')} failed for no fault of the work{example}"
    return Gap(Reason.UNAVAILABLE, summary, "Make these tests pass on the base.")


def as_notices(findings: Sequence[Finding]) -> list[Finding]:
    """Beside other suites, a few tests that lack a service do not keep the rest from counting."""
    return [replace(f, level=Level.NOTICE, next=None) if f.rule == rules.INFRASTRUCTURE.id else f for f in findings]


def left_out(first: SuiteRun) -> str:
    """The probe's last line names the projects for other browsers."""
    found = re.search(r"^couldfail left out: (.+)", first.tail, re.M) if first.in_browser else None
    return f" in Chromium (not run: {found[1]})" if found else ""
