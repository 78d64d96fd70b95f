"""What `decisions.decide` asks for, and `driver.Driver` does. Those that read something lead to a further event."""

from msgspec import Struct

from couldfail.core.report import Report
from couldfail.gate.events import Answer
from couldfail.gate.facts import Stop
from couldfail.gate.messages import Summary
from couldfail.gate.session import PendingChecks

# The kinds of the gate's ledger entries.
FAKE_DONE = "fake_done_detected"
NOT_DONE = "not_done"
NOT_VERIFIED = "not_verified"
TASK_OPEN = "task_open"
WITHDRAWN = "withdrawn"


class ReadRules(Struct, frozen=True):
    stop: Stop


class ReadConflicts(Struct, frozen=True):
    stop: Stop


class RunChecks(Struct, frozen=True):
    stop: Stop
    job: PendingChecks


class StartBackground(Struct, frozen=True):
    job: PendingChecks


class AcceptWork(Struct, frozen=True):
    """The supported paths join the session's base."""

    job: PendingChecks


class CaptureIncident(Struct, frozen=True):
    """The entries that follow name the incident."""

    stop: Stop
    report: Report


class Record(Struct, frozen=True):
    kind: str
    headline: str
    tree: str
    data: dict[str, str]


class Notify(Struct, frozen=True):
    """Runs the contract's `on_supported` or `on_gave_up`."""

    stop: Stop
    name: str
    command: str | None
    summary: Summary


class Reply(Struct, frozen=True):
    answer: Answer
    report: Report | None = None
    """What the answer rests on."""
    summary: Summary | None = None


Action = (
    ReadRules | ReadConflicts | RunChecks | StartBackground | AcceptWork | CaptureIncident | Record | Notify | Reply
)
