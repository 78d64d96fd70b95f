"""What a person has accepted of work that was unverified."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from msgspec import Struct

from couldfail.core import witnesses
from couldfail.core.contract import Waiver
from couldfail.core.report import Finding, Report
from couldfail.event_log import EventType
from couldfail.ledger.store import Ledger
from couldfail.workspace.state import digest
from couldfail.workspace.trees import Tree

MAX_ACCEPTANCES = 1000
"""Older ones lapse."""


class AcceptedFinding(Struct, frozen=True):
    rule: str
    path: str | None
    test: str | None
    digest: str
    """Of its file, as `content_at` gives it."""


class Acceptance(Struct, frozen=True, kw_only=True):
    version: int = 1
    reason: str
    user: str
    time: str
    units: dict[str, str]
    """Each unit's digest, with its label."""
    findings: tuple[AcceptedFinding, ...] = ()

    @property
    def in_words(self) -> str:
        return f"accepted by {self.user}: {self.reason}"


ACCEPTANCE = EventType("accepted", Acceptance, 1)


class FindingWaiver(Waiver, frozen=True, kw_only=True):
    """Covers one finding, where a contract's waiver takes patterns."""

    def covers(self, finding: Finding) -> bool:
        # Another run may come upon the same difference through another test.
        is_same_test = finding.test == self.test or finding.witness is not None
        return is_same_test and (finding.rule, finding.path or ()) == (self.rule, self.path)


def read_acceptances(ledger: Ledger) -> list[Acceptance]:
    """Newest first."""
    return list(islice(ACCEPTANCE.newest_first(ledger), MAX_ACCEPTANCES))


def in_force(acceptances: Iterable[Acceptance], report: Report) -> list[Acceptance]:
    """Those on which this report rests."""
    units = {(unit.digest, unit.why) for unit in report.changes}
    findings = {(each.rule, each.waived) for check in report.checks for each in check.findings}
    return [
        acceptance
        for acceptance in acceptances
        if any((unit, acceptance.in_words) in units for unit in acceptance.units)
        or any((each.rule, acceptance.in_words) in findings for each in acceptance.findings)
    ]


def content_at(rule: str, path: str | None, base: Tree, work: Tree) -> str:
    """A finding on a file that the work did not change, such as an old failure, is bound to the whole change."""
    entries = base.entry(path or ""), work.entry(path or "")
    return digest(base.id, work.id) if entries[0] == entries[1] or rule == "old-failure" else digest(*entries)


def accepted_units(acceptances: Sequence[Acceptance]) -> dict[str, str]:
    return {unit: acceptance.in_words for acceptance in reversed(acceptances) for unit in acceptance.units}


def for_a_refactor(acceptances: Iterable[Acceptance], content: Callable[[str, str | None], str]) -> list[Acceptance]:
    """Without those of a witness that is still there: it was accepted as unverified, and would now contradict."""
    return [
        acceptance
        for acceptance in acceptances
        if not any(f.rule == witnesses.RULE and f.digest == content(f.rule, f.path) for f in acceptance.findings)
    ]


def waivers_from(acceptances: Iterable[Acceptance], content: Callable[[str, str | None], str]) -> list[Waiver]:
    return [
        FindingWaiver(rule=finding.rule, path=finding.path or (), test=finding.test, reason=acceptance.in_words)
        for acceptance in acceptances
        for finding in acceptance.findings
        if finding.digest == content(finding.rule, finding.path)
    ]
