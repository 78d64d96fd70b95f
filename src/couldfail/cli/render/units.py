"""Which units of a change are worth a line of their own."""

from collections.abc import Sequence

from couldfail.core.report import CheckResult, Finding
from couldfail.core.units import Evidence, Unit

_SHOWN, _LEFT_SHOWN = 12, 40


def listed(units: Sequence[Unit]) -> tuple[list[Unit], int]:
    """The weakest first, and how many are left for --json."""
    ordered = sorted(units, key=lambda u: (not u.next, not u.evidence.is_open, u.evidence is Evidence.ROUTINE))
    room = max(_SHOWN, min(_LEFT_SHOWN, sum(bool(unit.next) for unit in units)))
    return ordered[:room], len(ordered[room:])


def where(unit: Unit) -> str:
    return unit.path if unit.label == unit.path else f"{unit.path}:{unit.line} {unit.unit}"


def findings_beside(units: Sequence[Unit], check: CheckResult) -> list[Finding]:
    """Without those that only repeat a unit."""
    return [finding for finding in check.findings if not (units and finding.rule == "blind-spot")]
