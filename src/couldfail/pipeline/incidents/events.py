"""What is stored about incidents and disputed verdicts. An event is never changed; a later one answers it."""

from enum import StrEnum

from msgspec import Struct

from couldfail.core.verdict import Reason, Verdict
from couldfail.event_log import EventType


class Act(StrEnum):
    REPORTED = "reported"
    ATTACHED = "attached"
    DISMISSED = "dismissed"
    CLOSED = "closed"
    RETRACTED = "retracted"
    DISPUTED = "disputed"
    RERUN = "rerun"


class Evidence(Struct, frozen=True, kw_only=True):
    """What a receipt says, as far as an incident depends on it."""

    id: str
    """The SHA-256 of what was signed, which a copy with other line ends shares."""
    path: str
    form: str
    """A form of proof, or `verify`."""
    verdict: Verdict
    reason: Reason | None = None
    summary: str = ""
    tree: str | None = None
    question: str = ""
    """A digest of the commands and their variables."""
    reproduced: bool = False
    made: int = 0
    """The number of its entry in the ledger, once it is attached."""

    @property
    def name(self) -> str:
        return f"{self.form} receipt {self.path.rpartition('/')[2]}"


class IncidentEvent(Struct, frozen=True, kw_only=True, omit_defaults=True):
    version: int
    event: Act
    actor: str
    incident: str | None = None
    """None for a dispute or a rerun, which concern every incident that holds their receipt."""
    text: str = ""
    """A report's title, or the reason for anything else."""
    details: str = ""
    observed: tuple[str, ...] = ()
    inferred: tuple[str, ...] = ()
    receipt: Evidence | None = None
    retracts: int | None = None
    """An earlier event's `entry`."""
    rerun: Evidence | None = None
    """What came of repeating `receipt`."""
    capture: str = ""
    """Of a report that couldfail made itself, the SHA-256 of what it kept of the rejection."""
    entry: int = 0
    time: str = ""
    """These two are the ledger's, filled in on reading."""


INCIDENT = EventType("incident", IncidentEvent, 1)
