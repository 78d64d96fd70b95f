"""Which of a task's claims still wait for an answer, from its entries alone."""

from collections.abc import Container, Iterable, Iterator
from enum import StrEnum

from msgspec import Struct

from couldfail.board.views.receipt_integrity import ReceiptIndex
from couldfail.core.verdict import Verdict
from couldfail.gate.actions import FAKE_DONE, NOT_DONE, NOT_VERIFIED
from couldfail.ledger.store import Entry
from couldfail.pipeline.stages.receipts import is_own_inputs
from couldfail.verification.stored_tasks import CLOSED, Task

VERDICT = "verdict"


class InboxKind(StrEnum):
    """In the order in which the inbox lists them."""

    GATE = "gate"
    GAVE_UP = "gave-up"
    CONTRADICTED = "contradicted"
    UNVERIFIED = "unverified"
    INCIDENT = "incident"
    LESSON = "lesson"


class OpenClaim(Struct):
    kind: InboxKind
    entry: Entry
    agent: str | None
    attempts: int = 1


class Thread(Struct):
    """Of one task, or of all the work that names none."""

    claims: list[OpenClaim] = []
    newest: Entry | None = None
    """Of its verdicts."""
    support: Entry | None = None
    """A sound, supported receipt for its whole exam, with no other verdict after it."""
    relied_on: list[int] = []
    """The entries whose receipts say so."""


_KINDS = {FAKE_DONE: InboxKind.CONTRADICTED, NOT_VERIFIED: InboxKind.UNVERIFIED, NOT_DONE: InboxKind.GAVE_UP}
KINDS_OF_ENTRY = frozenset({VERDICT, CLOSED.kind, *_KINDS})


def agent_of(entry: Entry) -> str | None:
    return entry.data.get("client") or None


def without_reruns_of_old_work(newest_first: Iterable[Entry], reruns: Container[int]) -> Iterator[Entry]:
    """`receipt rerun` judges the tree of its receipt. That is no new attempt, unless the last attempt was on it."""
    held: list[Entry] = []
    for entry in newest_first:
        held.append(entry)
        if entry.kind == VERDICT and entry.seq not in reruns:
            yield from (each for each in held if each.seq not in reruns or each.tree == entry.tree)
            held = []
    yield from held


def thread_of(newest_first: Iterable[Entry], receipt_index: ReceiptIndex, task: Task | None) -> Thread:
    thread, unanswered = Thread(), []
    answered = refuted = False
    for entry in newest_first:
        thread.newest = thread.newest or (entry if entry.kind == VERDICT else None)
        if entry.kind == CLOSED.kind:
            answered = True
        elif entry.verdict is not Verdict.SUPPORTED:
            refuted |= entry.kind != NOT_VERIFIED
            unanswered += [] if answered else [entry]
        else:
            thread.relied_on.append(entry.seq)
            signed = receipt_index.read(entry.seq)
            refuted |= signed is None
            if signed and all(override["kind"] != "partial" for override in signed[1].overrides):
                answered = True
                if not refuted and (task is None or is_own_inputs(*signed, task)):
                    thread.support = entry
        if answered and thread.newest and (refuted or thread.support):
            break
    thread.claims = _distinct(unanswered)
    return thread


def _distinct(newest_first: list[Entry]) -> list[OpenClaim]:
    """A task shows its last attempt. Without a task, attempts are one claim if they share their tree or their fault."""
    claims: list[OpenClaim] = []
    known: dict[object, OpenClaim] = {}
    agents = {entry.tree: agent_of(entry) for entry in reversed(newest_first) if agent_of(entry)}
    receipts = {entry.receipt for entry in newest_first}
    judged = {entry.tree for entry in newest_first if entry.kind == VERDICT}
    for entry in newest_first:
        kind = _KINDS.get(entry.kind) or InboxKind(str(entry.verdict))
        # The gate's note of a verdict is no second claim.
        repeats = entry.data.get("receipt", "") in receipts or (kind is InboxKind.UNVERIFIED and entry.tree in judged)
        if entry.kind in (FAKE_DONE, NOT_VERIFIED) and repeats:
            continue
        marks = [entry.task] if entry.task else [entry.summary, entry.tree or entry.summary]
        keys = [(kind is InboxKind.GAVE_UP, mark) for mark in marks]
        if claim := next((known[key] for key in keys if key in known), None):
            claim.attempts += (kind is InboxKind.GAVE_UP, "tree", entry.tree) not in known
            # What could not be checked does not take back what was refuted.
            if kind is InboxKind.CONTRADICTED and claim.entry.kind == NOT_VERIFIED:
                claim.kind, claim.entry = kind, entry
        else:
            claim = OpenClaim(kind, entry, agent_of(entry) or agents.get(entry.tree))
            claims.append(claim)
        known |= dict.fromkeys((*keys, (kind is InboxKind.GAVE_UP, "tree", entry.tree)), claim)
    return claims
