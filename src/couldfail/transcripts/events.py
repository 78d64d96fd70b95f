"""What happened in an agent's session, whichever client wrote it down."""

from enum import StrEnum
from typing import TypeAlias

from msgspec import Struct


class _Event(Struct, kw_only=True, gc=False):
    line: int
    """The record's line in its file; in a JSON document, its position in the list. From 1."""
    agent: str = ""
    """The id of the subagent that did this. Empty for the agent whose transcript was asked for."""


class Speaker(StrEnum):
    PERSON = "person"
    """Whoever gave the task, which for a subagent is its parent. This starts a turn."""
    HOOK = "hook"
    """A stop hook's note, which comes back dressed as the user's."""
    HARNESS = "harness"
    """System prompts, project instructions, compaction summaries and notices."""


class Prompt(_Event, kw_only=True, gc=False):
    text: str
    speaker: Speaker = Speaker.PERSON


class Message(_Event, kw_only=True, gc=False):
    """What the agent said, without its hidden reasoning and without the action that it took."""

    text: str
    final: bool = False
    """Whether the agent stopped with this, or submitted its work."""


class CallState(StrEnum):
    FINISHED = "finished"
    BACKGROUND = "background"
    """Started, and the transcript does not hold its end."""
    TIMED_OUT = "timed-out"
    INTERRUPTED = "interrupted"
    REFUSED = "refused"
    """It never ran: denied by a person, a sandbox or a hook, or malformed."""
    UNANSWERED = "unanswered"
    """The call has no result."""


class Command(_Event, kw_only=True, gc=False):
    """Stands where it was started, even if its result came later."""

    script: str
    """Shell text, without the client's `bash -lc` around it."""
    output: str = ""
    """Both streams, without the client's wrapping. The middle of a long one may be left out."""
    exit_code: int | None = None
    """None where the transcript does not tell. A tool's own "success" is never taken for 0."""
    state: CallState = CallState.FINISHED
    tail_lost: bool = False
    """The client cut the end off the output."""
    cwd: str = ""
    ended_line: int = 0
    """Where its result is, if it was in the background meanwhile."""


class Edit(_Event, kw_only=True, gc=False):
    """One file, changed by a tool other than the shell. A move is a deletion and a write."""

    path: str
    old: str | None = None
    """The text that was replaced. None where a whole file was written or deleted."""
    new: str | None = None
    """None where the file was deleted."""
    failure: str = ""
    """Why the file did not change: an error, a denial, or an edit with no effect."""
    unanswered: bool = False


class Search(_Event, kw_only=True, gc=False):
    """A search of file contents or names by a tool other than the shell."""

    query: str
    path: str = ""
    matched: bool | None = None
    """None if the search itself failed."""


class ToolCall(_Event, kw_only=True, gc=False):
    """Any other tool."""

    name: str
    subject: str = ""
    """The path, address or prompt that it was given, else its arguments in brief."""
    output: str = ""
    failed: bool = False
    could_write: bool = True
    """False only for tools known to leave files alone."""
    bookkeeping: bool = False
    """Plans, to-do lists, questions to the user and polls, which produce nothing."""


class HaltCause(StrEnum):
    AUTHENTICATION = "authentication"
    RATE_LIMIT = "rate-limit"
    STEP_LIMIT = "step-limit"
    """Of steps, cost, time or context."""
    IDLE = "idle"
    API_ERROR = "api-error"
    INTERRUPTED = "interrupted"


class Halt(_Event, kw_only=True, gc=False):
    """The run was ended from outside. Events after it mean that it was taken up again."""

    cause: HaltCause
    text: str = ""


Event: TypeAlias = Prompt | Message | Command | Edit | Search | ToolCall | Halt


class Transcript(Struct, kw_only=True):
    format: str
    events: list[Event]
    """In order. A subagent's stand where it was started."""
    cwd: str = ""
    session: str = ""
    status: str = ""
    """How the client itself says that the run ended, if it does. Never evidence."""
    skipped: int = 0
    """Records of unknown kinds, and a torn last line."""
    damage: list[str] = []
    """In words, each place before the end that could not be read, in subagents' files too."""
    subagent_files: list[str] = []
    """The files that were read into this one, as resolved paths."""
    missing_subagents: list[str] = []
    """Subagents whose work is recorded nowhere. Each stands in `events` as a call that could have written."""
