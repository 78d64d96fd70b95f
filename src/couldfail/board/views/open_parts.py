"""What is left to check in an unverified report, in parts that a person can answer one by one."""

from collections.abc import Collection, Sequence

from msgspec import Struct

from couldfail.core.report import Finding, Report
from couldfail.core.units import Unit
from couldfail.core.witnesses import unit_of
from couldfail.verification.accepting import refusal_of, to_accept
from couldfail.workspace.state import digest


class OpenPart(Struct):
    key: str
    unit: Unit | None
    findings: list[Finding]


def open_parts(report: Report) -> list[OpenPart]:
    """A witness goes with its unit. Findings that one waiver would cover are one part."""
    units, findings = ([], []) if refusal_of(report) else to_accept(report, [])
    parts = {unit.digest[:16]: OpenPart(unit.digest[:16], unit, []) for unit in units}
    for finding in findings:
        unit = unit_of(finding, report.changes) if finding.witness else None
        key = unit.digest[:16] if unit else digest(finding.rule, finding.path, finding.test)[:16]
        parts.setdefault(key, OpenPart(key, None, [])).findings.append(finding)
    return list(parts.values())


def covered_by(
    parts: Sequence[OpenPart], chosen: Collection[str], earlier: Collection[str]
) -> tuple[list[Unit], list[Finding]]:
    """To accept one witness waives all in its file, so that waits until each part with one there is accepted."""
    accepted = {*chosen, *earlier}
    waiting = {each.path for part in parts if part.key not in accepted for each in part.findings if each.witness}
    now = [part for part in parts if part.key in chosen]
    findings = [each for part in now for each in part.findings if not (each.witness and each.path in waiting)]
    return [part.unit for part in now if part.unit], findings
