"""Where incidents and receipts stand. A pure function of the events."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from couldfail.core.verdict import Verdict
from couldfail.pipeline.incidents.events import Act, Evidence, IncidentEvent


class Status(StrEnum):
    OPEN = "open"
    DISMISSED = "dismissed"
    CLOSED = "closed"


class ReceiptObjections(Struct, frozen=True):
    """What has been said against one receipt."""

    disputes: tuple[IncidentEvent, ...] = ()
    """Those that no rerun has settled."""
    retracted: IncidentEvent | None = None
    overturned: IncidentEvent | None = None
    """A rerun that contradicted it. A pass never overturns a failure, which may come only now and then."""
    history: tuple[IncidentEvent, ...] = ()

    @property
    def objection(self) -> IncidentEvent | None:
        return self.overturned or self.retracted or next(reversed(self.disputes), None)


class Incident(Struct, frozen=True, kw_only=True):
    id: str
    status: Status
    report: IncidentEvent
    history: tuple[IncidentEvent, ...]
    receipts: tuple[Evidence, ...]
    """In the order in which they were made."""
    decision: IncidentEvent | None
    """The newest dismissal or closing, whether or not it still holds."""
    reopened_by: IncidentEvent | None
    disputed: bool


class IncidentsState(Struct, frozen=True):
    incidents: dict[str, Incident]
    """Oldest first."""
    standings: dict[str, ReceiptObjections]

    def standing(self, receipt: Evidence) -> ReceiptObjections:
        return self.standings.get(receipt.id, ReceiptObjections())

    def holding(self, receipt: Evidence) -> list[Incident]:
        return [each for each in self.incidents.values() if any(held.id == receipt.id for held in each.receipts)]


def fold(events: Iterable[IncidentEvent]) -> IncidentsState:
    own: dict[str, list[IncidentEvent]] = defaultdict(list)
    standings: dict[str, ReceiptObjections] = {}
    for event in events:
        if event.incident:
            own[event.incident].append(event)
        if event.receipt and event.event in (Act.DISPUTED, Act.RERUN, Act.RETRACTED):
            standings[event.receipt.id] = _after(
                standings.get(event.receipt.id, ReceiptObjections()), event, event.receipt
            )
    state = IncidentsState({}, standings)
    return replace(state, incidents={name: _incident(name, each, state) for name, each in own.items()})


def _after(standing: ReceiptObjections, event: IncidentEvent, receipt: Evidence) -> ReceiptObjections:
    standing = replace(standing, history=(*standing.history, event))
    if event.event is Act.DISPUTED:
        return replace(standing, disputes=(*standing.disputes, event))
    if event.rerun is None:
        return replace(standing, retracted=event)
    if event.rerun.verdict is receipt.verdict:
        return replace(standing, disputes=())
    if event.rerun.verdict is Verdict.CONTRADICTED:
        return replace(standing, disputes=(), overturned=event)
    return standing


def _incident(name: str, events: Sequence[IncidentEvent], state: IncidentsState) -> Incident:
    receipts = {event.receipt.id: event.receipt for event in events if event.event is Act.ATTACHED and event.receipt}
    said = (event for receipt in receipts.values() for event in state.standing(receipt).history)
    history = sorted({event.entry: event for event in (*events, *said)}.values(), key=lambda event: event.entry)
    decision = next((event for event in reversed(events) if event.event in (Act.DISMISSED, Act.CLOSED)), None)
    reopened_by = _against(decision, events, state) if decision else None
    status = Status(decision.event.value) if decision and not reopened_by else Status.OPEN
    return Incident(
        id=name,
        status=status,
        report=events[0],
        history=tuple(history),
        receipts=tuple(sorted(receipts.values(), key=lambda receipt: receipt.made)),
        decision=decision,
        reopened_by=reopened_by,
        disputed=status is Status.OPEN and any(state.standing(receipt).disputes for receipt in receipts.values()),
    )


def _against(decision: IncidentEvent, events: Sequence[IncidentEvent], state: IncidentsState) -> IncidentEvent | None:
    """Retracting what reopened an incident does not shut it again: that takes new evidence."""
    for event in events:
        receipt = event.receipt if event.entry > decision.entry and event.event is Act.ATTACHED else None
        recurred = receipt and receipt.reproduced and decision.event is Act.DISMISSED
        if recurred or (receipt and receipt.verdict is Verdict.CONTRADICTED):
            return event
    return state.standing(decision.receipt).objection if decision.receipt else None
