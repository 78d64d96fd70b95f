"""What a worker and the examiner in its sandbox tell each other."""

from msgspec import Struct

from couldfail.core.report import Report
from couldfail.ledger.receipts import Conditions


class Order(Struct, frozen=True, tag=True, kw_only=True):
    repo: str
    mirror: str
    commit: str
    project: str
    task: str
    pin: dict[str, str]
    """The ledger's note that opened the task."""
    held: dict[str, bytes]
    """By digest."""
    state: str
    """Where the worker will keep the logs, for the report to name."""


class Probe(Struct, frozen=True, tag=True):
    """Asks which of these files the judged code could read."""

    files: list[str]


class ExaminerReply(Struct, frozen=True, kw_only=True):
    report: Report | None = None
    conditions: Conditions | None = None
    logs: list[str] = []
    refusal: str | None = None
    """Why this can never be judged, so that another try would not help."""
    readable: list[str] = []
