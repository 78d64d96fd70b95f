"""What the gate remembers of one agent in one worktree."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from couldfail.core.errors import UnavailableError
from couldfail.core.places import Place
from couldfail.core.readings import Absent, Found, Reading, Unreadable
from couldfail.core.versions import decode_versioned
from couldfail.gate.idle import sessions_folder
from couldfail.workspace.locks import Deadline, OutOfBudgetError, any_of
from couldfail.workspace.state import digest, write_atomically

VERSION = 1


class Anchor(Struct, frozen=True, kw_only=True):
    """What the agent's work is measured from."""

    base: str
    """A tree: the checkout as the agent found it, with what others have changed since."""
    origin: str | None = None
    """The base before the first supported verdict moved it. A report may still speak of what was changed since."""
    seen: str
    """The checkout's tree at the last hook."""
    excused: str | None = None
    """The last tree that was let go on weak evidence. Only what differs from it can be sent back for the same."""
    head: str | None = None
    reflog: int = 0
    """How many entries HEAD's reflog had."""
    own_commits: tuple[str, ...] = ()


class PendingChecks(Struct, frozen=True, kw_only=True):
    """A stop's checks, kept for when they go on in the background."""

    base: str
    origin: str | None
    tree: str
    intent: str | None
    claims_refactor: bool = False
    report: str
    transcript: str = ""
    events: int
    """How many that had then."""
    unread: str = ""
    """Why the transcript could not be read, which withholds the certificate."""
    task: str | None
    place: Place | None = None
    by_subagent: bool = False
    notices: tuple[str, ...] = ()
    restarted: bool = False
    lane: str = ""
    """Where they run in the background. It stays the same when another session takes them over."""
    so_far: tuple[str, ...] = ()
    """What each check that was cut short had run, and what remained."""


class LateResult(Struct, frozen=True, kw_only=True):
    """What the background found, until a hook can pass it on."""

    tree: str
    person: str
    note: str = ""
    signature: str = ""
    refactoring: bool = False
    witnesses: tuple[tuple[str, str], ...] = ()
    """The name and the digest of each unit for which the note holds one."""
    passed_on: bool = False
    """Whether another session has been given it."""


class Session(Struct, frozen=True, kw_only=True):
    version: int = VERSION
    client: str
    id: str
    agent: str = ""
    root: str
    anchor: Anchor
    transcript: str = ""
    process: tuple[int, float] | None = None
    """The client's id and start time."""
    ended: bool = False
    follows: str = ""
    """The stem of the session whose work this one took over."""
    answered: float = 0
    """When its last stop was answered, in seconds since the epoch."""
    unjudged_change: bool = False
    """Whether it changed the tree in a turn that no stop ended."""
    held: tuple[str, ...] = ()
    """Paths that its tools named amid a merge or rebase, which stay its own whoever finishes that."""
    others: tuple[str, ...] = ()
    """Paths that others changed, and that no summary has named yet."""
    turn: str = ""
    blocks: int = 0
    """In this turn."""
    asked_for_evidence: bool = False
    """Whether one of them was for evidence that is merely weak."""
    fixing: bool = False
    """Whether the report that was first sent back claimed a fix."""
    refactoring: bool = False
    """Whether that report claimed a refactor, and no later one has said that the change in behaviour is meant."""
    witnessed: tuple[str, ...] = ()
    """The units for which it was handed a witness in this turn."""
    blocked: tuple[str, ...] = ()
    """The signatures of failures that the agent was sent back for, and the digests of such units."""
    told: tuple[str, ...] = ()
    """The digests of notices that are not to be repeated."""
    pause: str = ""
    """The reason of a pause that let a stop through, until a summary has named it."""
    message: str | None = None
    pending: PendingChecks | None = None
    late: LateResult | None = None
    refuted: LateResult | None = None
    """The last failure that the background found. A stop cannot find it again within its budget."""


def one_off_session(client: str, root: Path, base: str, work: str) -> Session:
    """For a caller that remembers nothing between its questions."""
    return Session(client=client, id="", root=str(root), anchor=Anchor(base=base, seen=work))


def lane_of(session: Session, *, subagents: bool) -> str:
    """A session's subagents share one, or a dozen of them would each leave a whole suite running."""
    return digest(session.id, subagents)[:16]


def load(stem: str) -> Reading[Session]:
    try:
        session = decode_versioned(f"{stem}.json", Path(f"{stem}.json").read_bytes(), Session, VERSION)
    except FileNotFoundError:
        return Absent()
    except msgspec.DecodeError as error:
        return Unreadable(f"{stem}.json is damaged: {error}")
    return Found(session)


def save(stem: str, session: Session) -> None:
    write_atomically(Path(f"{stem}.json"), msgspec.json.encode(session))


@contextmanager
def locked(stem: str, seconds: float) -> Iterator[None]:
    try:
        with any_of([Path(f"{stem}.lock")], Deadline(seconds), lambda: None):
            yield
    except OutOfBudgetError as error:
        raise UnavailableError("another hook of this session has not ended") from error


def sessions_in(root: str, *, within_seconds: float) -> Iterator[tuple[str, Session]]:
    """With their stems, the most recently active first. A damaged one is reported by its own next hook."""
    active = {}
    for marker in Path(sessions_folder(root)).glob("*.idle"):
        try:
            active[str(marker.with_suffix(""))] = marker.stat().st_mtime
        except FileNotFoundError:
            continue
    for stem in sorted(active, key=active.__getitem__, reverse=True):
        if time.time() - active[stem] < within_seconds and isinstance(reading := load(stem), Found):
            yield stem, reading.value
