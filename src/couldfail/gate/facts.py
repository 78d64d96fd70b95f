"""The events that `decisions.decide` takes. Each carries all that was read from outside to decide on it."""

from enum import StrEnum

from msgspec import Struct

from couldfail.claims.claim_audit import ClaimAudit
from couldfail.core.contract import Contract
from couldfail.core.places import Place
from couldfail.core.report import Report
from couldfail.gate.activity import Activity
from couldfail.gate.policy import Turn
from couldfail.gate.session import PendingChecks
from couldfail.verification.overrides import Pause

AT_WORK = Turn(changed=True, has_work=True, could_write=True)


class Channel(StrEnum):
    """Who asks, which decides how the answer can be given."""

    HOOK = "hook"
    BACKGROUND = "background"
    MCP = "mcp"
    PUSH = "push"


class Rules(Struct, frozen=True, kw_only=True):
    """What the person has set."""

    contract: Contract = Contract()
    broken: str = ""
    """Why the contract could not be read."""
    pause: Pause | None = None
    pinned: bool = False
    """Whether a task has pinned the base, so that others' changes are judged too."""
    notice: str = ""
    """That the contract was accepted, or that an edit of it has no effect."""


class Stop(Struct, frozen=True, kw_only=True):
    """An agent hands its work in. The events that follow from it carry it along."""

    channel: Channel
    work: str
    claim_audit: ClaimAudit
    said: str = ""
    turn: Turn = AT_WORK
    turn_id: str = ""
    continued: bool = False
    """The client says that a stop hook sent the agent back, so no new turn has begun."""
    paths: tuple[str, ...] = ()
    """The agent's changes that no verdict has supported yet."""
    edits_contract: bool = False
    activity: Activity = Activity()
    operation: str = ""
    """The merge or rebase that is in progress, in words."""
    has_transcript: bool = True
    unread: str = ""
    """Why a transcript that was expected could not be read."""
    task: str | None = None
    place: Place | None = None
    client_alive: bool = True
    headless: bool = False
    timeout: float | None = None
    """Of the hook."""
    remarks: tuple[str, ...] = ()
    """To be said whatever the answer, unless it is a block."""
    sent_back: str = ""
    """A person's note that the agent has yet to hear."""
    rules: Rules | None = None
    """None until they are asked for, which spares an idle stop the reading."""


class Checked(Struct, frozen=True):
    stop: Stop
    job: PendingChecks
    report: Report
    paths: tuple[str, ...] = ()
    """The changed paths for which better evidence may still be asked."""
    committed: bool = False
    """Whether the report's commit holds its tree."""


class OutOfTime(Struct, frozen=True):
    stop: Stop
    job: PendingChecks


class ConflictsRead(Struct, frozen=True):
    stop: Stop
    report: Report | None
    """On the conflict markers that the agent's words hide, if there are any."""


class CouldNotJudge(Struct, frozen=True):
    stop: Stop
    why: str


class NotifyFailed(Struct, frozen=True):
    stop: Stop
    lines: tuple[str, ...]


class Began(Struct, frozen=True):
    """A session starts or resumes, or the person sends a prompt."""

    work: str
    is_prompt: bool
    hears: bool = True
    process: tuple[int, float] | None = None


class Noted(Struct, frozen=True):
    """The agent's words ahead of its stop, or the session's end."""

    message: str | None
    ended: bool


class BackgroundLost(Struct, frozen=True):
    """The run was killed, or crashed before it could say so."""

    job: PendingChecks
    log: str = ""
    is_current: bool = True
    """Whether the checkout still has the job's tree."""


GateEvent = Stop | Checked | OutOfTime | ConflictsRead | CouldNotJudge | NotifyFailed | Began | Noted | BackgroundLost
