"""One verdict on a stage or gate, whichever source it came from."""

import re
from enum import StrEnum

from msgspec import Struct

from couldfail.core.text import word_set


class Meaning(StrEnum):
    """From the best to the worst."""

    PASSED = "passed"
    RUNNING = "running"
    SKIPPED = "skipped"
    UNDECIDED = "undecided"
    ERRORED = "errored"
    REJECTED = "rejected"


class VerdictSource(StrEnum):
    CHECK = "check"
    RECORD = "record"
    LOG = "log"


class StageVerdict(Struct, frozen=True, kw_only=True):
    task: str | None
    name: str
    """The stage or gate, as its source spells it."""
    word: str
    source: VerdictSource
    file: str | None = None
    """The log. None for the ledger."""
    number: int
    """Of the line, or of the ledger's entry."""
    time: float
    actor: str
    reason: str = ""
    tree: str | None = None
    commit: str | None = None
    """Only where the verdict itself names one."""
    author: str | None = None
    seconds: float | None = None
    batch: str | None = None
    override: str | None = None

    @property
    def where(self) -> str:
        return f"{self.file}:{self.number}" if self.file else f"ledger entry {self.number}"


_WORDS = {
    Meaning.PASSED: "PASS PASSED APPROVE APPROVED ACCEPTED DONE TASK_DONE FINISHED COMPLETED SUCCESS OK SUPPORTED",
    Meaning.RUNNING: "RUNNING START STARTED DISPATCHED TRIGGERED IN_PROGRESS ACTIVE",
    Meaning.SKIPPED: "SKIP SKIPPED",
    Meaning.UNDECIDED: "NOT_DONE UNAPPROVED ESCALATED PENDING UNVERIFIED OVERRIDE OVERRIDDEN BYPASSED WAIVED",
    Meaning.ERRORED: "ERROR ERRORED CRASH CRASHED TIMEOUT TIMED_OUT KILLED ABORTED DISPATCH_ERROR DISPATCH_FAILED",
    Meaning.REJECTED: "FAIL FAILED FAILURE REJECT REJECTED BLOCKED DENIED REWORK CHANGES_REQUESTED CONTRADICTED",
}
KNOWN = {word: meaning for meaning, words in _WORDS.items() for word in word_set(words)}


def plain_word(text: str) -> str:
    """`Not done` is `NOT_DONE`. Only ASCII changes case, so that no look-alike becomes a known word."""
    word = re.sub(r"[\s_-]+", "_", text.strip().strip("*`[]").rstrip(":,.;!").strip("*"))
    return word.upper() if word.isascii() else word
