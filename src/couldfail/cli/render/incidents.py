"""Incidents, as lines and as JSON."""

from collections.abc import Iterator, Sequence

import msgspec

from couldfail.core.plain_words import REASONS
from couldfail.core.text import inert, one_line
from couldfail.pipeline.fixtures.folder import NO_FIXTURES, Fixtures, status_of
from couldfail.pipeline.incidents.events import Act, Evidence, IncidentEvent
from couldfail.pipeline.incidents.state import Incident

_SIMILAR_SHOWN = 5
_INTERNAL = ("version", "incident", "capture")


def in_brief(incident: Incident, fixtures: Fixtures = NO_FIXTURES) -> dict[str, object]:
    report = incident.report
    return {
        "id": incident.id,
        "status": status_of(incident, fixtures),
        "title": report.text,
        "actor": report.actor,
        "time": report.time,
        "disputed": incident.disputed,
        "captured": bool(report.capture),
        "fixture": fixtures.get(incident.id),
    }


def in_full(incident: Incident, fixtures: Fixtures = NO_FIXTURES) -> dict[str, object]:
    return in_brief(incident, fixtures) | {
        "details": incident.report.details,
        "receipts": [_receipt_as_json(receipt) for receipt in incident.receipts],
        "history": [event_as_json(event) for event in incident.history],
    }


def event_as_json(event: IncidentEvent) -> dict[str, object]:
    fields = {name: value for name, value in msgspec.to_builtins(event).items() if name not in _INTERNAL}
    receipts = {"receipt": event.receipt, "rerun": event.rerun}
    return fields | {name: _receipt_as_json(receipt) for name, receipt in receipts.items() if receipt}


def _receipt_as_json(receipt: Evidence) -> dict[str, object]:
    return {name: getattr(receipt, name) for name in ("path", "form", "verdict", "reason", "summary", "tree")}


def rows(incidents: Sequence[Incident], fixtures: Fixtures = NO_FIXTURES) -> Iterator[str]:
    width = max((len(incident.id) for incident in incidents), default=0)
    for incident in incidents:
        report, mark = incident.report, " (disputed)" if incident.disputed else ""
        status = status_of(incident, fixtures)
        yield inert(f"{incident.id:<{width}}  {status:<9}  {report.time[:10]}  {one_line(report.text)}{mark}")


def overdue_lines(late: Sequence[Incident]) -> Iterator[str]:
    if captured := [each.id for each in late if each.report.capture]:
        yield f"Older than a day, with no fixture: {', '.join(captured)}"
        yield f"  Next: Run `couldfail incident fixture {captured[0]}`."
    if by_hand := [each.id for each in late if not each.report.capture]:
        yield f"Older than a day, with no fixture, and reported by hand: {', '.join(by_hand)}"


def similar_lines(similar: Sequence[Incident]) -> Iterator[str]:
    if similar:
        yield "Similar reports:"
    yield from (f"  {row}" for row in rows(similar[:_SIMILAR_SHOWN]))
    if len(similar) > _SIMILAR_SHOWN:
        yield f"  and {len(similar) - _SIMILAR_SHOWN} more; --json lists all"


def history_lines(incident: Incident, fixtures: Fixtures = NO_FIXTURES) -> Iterator[str]:
    since = f", again since entry {incident.reopened_by.entry}" if incident.reopened_by else ""
    yield inert(f"{incident.id} ({status_of(incident, fixtures)}{since}): {one_line(incident.report.text)}")
    for event in incident.history:
        later = ", ".join(str(each.entry) for each in incident.history if each.retracts == event.entry)
        mark = f" (see the retraction in entry {later})" if later else ""
        yield inert(f"{event.entry:>4}  {event.time}  {event.actor}  {happened(event)}{mark}")
        labelled = [("details", line) for line in event.details.splitlines()]
        labelled += [("observed", text) for text in event.observed] + [("inferred", text) for text in event.inferred]
        if event.receipt and event.event is Act.ATTACHED:
            labelled.append(("receipt", event.receipt.path))
        yield from (inert(f"        {label}: {text}") for label, text in labelled)
    if incident.id in fixtures:
        yield inert(f"  Fixture: {fixtures[incident.id]}")
    elif incident.report.capture and incident.status == "open":
        yield f"  Next: Run `couldfail incident fixture {incident.id}`."


def happened(event: IncidentEvent) -> str:
    receipt, reason = event.receipt, f": {event.text}" if event.text else ""
    if event.retracts is not None:
        return f"retracted entry {event.retracts}{reason}"
    if receipt is None:
        return f"{event.event}{reason}"
    if event.rerun:
        return f"reran the {receipt.name}: {receipt.verdict} then, {event.rerun.verdict} now"
    if event.event is Act.ATTACHED:
        verdict = f"{receipt.verdict} ({REASONS[receipt.reason]})" if receipt.reason else receipt.verdict
        return f"attached a {receipt.form} receipt, {verdict}: {receipt.summary}"
    return f"{event.event} {'' if event.event is Act.DISPUTED else 'it on '}the {receipt.name}{reason}"
