"""How one check came out."""

from msgspec import Struct

from couldfail.claims.evidence import ruling
from couldfail.claims.evidence.ruling import Doubt
from couldfail.claims.evidence.timeline import CommandCall
from couldfail.core.text import one_line
from couldfail.results.console.model import PrintedRun
from couldfail.transcripts.events import CallState

_ENDINGS = {
    CallState.BACKGROUND: (ruling.LEFT_RUNNING, "was left running in the background"),
    CallState.TIMED_OUT: (ruling.CUT_OFF, "timed out"),
    CallState.INTERRUPTED: (ruling.CUT_OFF, "was interrupted"),
    CallState.UNANSWERED: (ruling.CUT_OFF, "has no result"),
}


class Seen(Struct, frozen=True):
    red: bool | None
    """None where it cannot be told."""
    quote: str = ""
    tally: PrintedRun | None = None
    doubt: Doubt | None = None
    why: str = ""
    """Follows the command's name in a sentence."""
    warnings: int = 0


def unknown(doubt: Doubt, why: str, quote: str = "", tally: PrintedRun | None = None) -> Seen:
    return Seen(None, quote, tally, doubt, why)


def replayed(quote: str, tally: PrintedRun | None = None) -> Seen:
    return Seen(False, quote, tally, ruling.CACHED, "replayed its result from a cache")


def unfinished(step: CommandCall) -> Seen | None:
    state = CallState.BACKGROUND if step.call.background else step.event.state
    return unknown(*_ENDINGS[state]) if state in _ENDINGS else None


def last_line(output: str) -> str:
    return one_line(output.rstrip().rpartition("\n")[2])
