"""Which claims of "done" still wait for an answer, from the ledger's entries alone."""

from collections.abc import Container, Iterable, Iterator, Mapping
from enum import StrEnum

from msgspec import Struct

from couldfail.board.views.receipt_integrity import ReceiptIndex, receipt_id
from couldfail.core.verdict import Verdict
from couldfail.gate.actions import FAKE_DONE, NOT_DONE, NOT_VERIFIED, WITHDRAWN
from couldfail.gate.answers import ANSWER
from couldfail.ledger.store import Entry
from couldfail.pipeline.stages.receipts import is_own_inputs
from couldfail.verification.stored_tasks import CLOSED, Task
from couldfail.workspace.state import digest

VERDICT = "verdict"
NOWHERE = ""
"""Stands for the place of what no checkout made: a worker's verdict, or a task's closing."""


class InboxKind(StrEnum):
    """In the order in which the inbox lists them."""

    TASKS_GONE = "tasks-gone"
    OVERRULED = "overruled"
    GATE = "gate"
    GAVE_UP = "gave-up"
    CONTRADICTED = "contradicted"
    UNVERIFIED = "unverified"
    INCIDENT = "incident"
    LESSON = "lesson"


class OpenClaim(Struct, frozen=True, kw_only=True):
    key: str
    """The same through all the attempts."""
    kind: InboxKind
    entry: Entry
    """The attempt that is shown."""
    last: int
    """The number of its newest entry."""
    agent: str | None
    session: str | None
    incident: str | None
    attempts: int

    @property
    def receipt(self) -> str | None:
        return receipt_id(self.entry.receipt or self.entry.data.get("receipt"))


class Thread(Struct):
    """Of one task on one branch. Work that names no task counts as one more task."""

    claims: list[OpenClaim] = []
    newest: Entry | None = None
    """Of its verdicts."""
    answered: int = 0
    """The number of its last whole pass, or of the task's closing."""
    support: Entry | None = None
    """A sound, supported receipt for its whole exam, with no other verdict after it."""
    relied_on: list[int] = []
    """The entries whose receipts say so."""


_KINDS = {FAKE_DONE: InboxKind.CONTRADICTED, NOT_VERIFIED: InboxKind.UNVERIFIED, NOT_DONE: InboxKind.GAVE_UP}
KINDS_OF_ENTRY = frozenset({VERDICT, CLOSED.kind, ANSWER.kind, WITHDRAWN, *_KINDS})


def agent_of(entry: Entry) -> str | None:
    return entry.data.get("client") or None


def where_of(entry: Entry, *, shared: bool) -> str:
    """Equal for entries on the same work. In a shared ledger, each account has a `main` of its own."""
    return f"{entry.signer * shared} {entry.branch or entry.worktree}" if entry.worktree else NOWHERE


def without_reruns_of_old_work(newest_first: Iterable[Entry], reruns: Container[int]) -> Iterator[Entry]:
    """`receipt rerun` judges the tree of its receipt. That is no new attempt, unless the last attempt was on it."""
    held: list[Entry] = []
    for entry in newest_first:
        held.append(entry)
        if entry.kind == VERDICT and entry.seq not in reruns:
            yield from (each for each in held if each.seq not in reruns or _is_news(each, entry))
            held = []
    yield from (each for each in held if each.seq not in reruns or each.verdict is not Verdict.SUPPORTED)


def _is_news(rerun: Entry, last: Entry) -> bool:
    return rerun.tree == last.tree and not (rerun.verdict is last.verdict is Verdict.SUPPORTED)


def without_withdrawn(newest_first: Iterable[Entry]) -> Iterator[Entry]:
    """Leaves out the false claims that an agent took back in the same turn, and the verdicts on work that it undid."""
    ended_on: dict[object, str | None] = {}
    undone: set[str | None] = set()
    receipts: set[str] = set()
    for entry in newest_first:
        turn = tuple(map(entry.data.get, ("session", "agent", "turn")))
        if entry.kind == WITHDRAWN:
            ended_on[turn] = entry.tree
        elif entry.kind == FAKE_DONE and turn in ended_on:
            undone |= {entry.tree} - {ended_on[turn]}
            receipts.add(entry.data.get("receipt", ""))
        elif entry.kind != VERDICT or not (entry.tree in undone or entry.receipt in receipts):
            # What came before the gate gave up was another round.
            ended_on.pop(turn if entry.kind == NOT_DONE else None, None)
            yield entry


def thread_of(newest_first: Iterable[Entry], where: str, receipt_index: ReceiptIndex, task: Task | None) -> Thread:
    thread, refuted, pushed = Thread(), False, False
    unanswered: dict[str, list[Entry]] = {}
    for entry in (each for each in newest_first if each.kind != ANSWER.kind):
        thread.newest = thread.newest or (entry if entry.kind == VERDICT else None)
        if entry.kind == CLOSED.kind:
            thread.answered = thread.answered or entry.seq
        elif entry.verdict is not Verdict.SUPPORTED:
            refuted |= entry.kind != NOT_VERIFIED
            if not (thread.answered or (pushed and entry.commit_only)):
                unanswered.setdefault(_key_of(entry, where, unanswered), []).append(entry)
        else:
            thread.relied_on.append(entry.seq)
            signed = receipt_index.read(entry.seq)
            refuted |= signed is None
            if signed and all(override["kind"] != "partial" for override in signed[1].overrides):
                # A pushed commit's pass says nothing of the worktree's files.
                pushed |= entry.commit_only
                thread.answered = thread.answered or (0 if entry.commit_only else entry.seq)
                if not (refuted or thread.support) and (task is None or is_own_inputs(*signed, task)):
                    thread.support = entry
        if thread.answered and thread.newest and (refuted or thread.support):
            break
    thread.claims = [_claim_of(key, entries) for key, entries in unanswered.items()]
    return thread


def open_claims(task: str | None, threads: Mapping[str, Thread]) -> Iterator[OpenClaim]:
    """A pass answers only its own branch. What has no place is for the task as a whole."""
    for where, thread in threads.items():
        if where == NOWHERE:
            answered = max(each.answered for each in threads.values())
        else:
            answered = threads[NOWHERE].answered if task and NOWHERE in threads else 0
        yield from (claim for claim in thread.claims if claim.last > answered)


def _key_of(entry: Entry, where: str, known: Mapping[str, list[Entry]]) -> str:
    """With neither a task nor a place, only a shared tree or fault shows that two attempts are on the same work."""
    if entry.task or where != NOWHERE:
        return digest(entry.task, where)[:16]
    alike = (
        key
        for key, entries in known.items()
        if any(each.summary == entry.summary or (each.tree and each.tree == entry.tree) for each in entries)
    )
    return next(alike, None) or digest(entry.summary)[:16]


def _claim_of(key: str, newest_first: list[Entry]) -> OpenClaim:
    newest = newest_first[0]
    judged = next((entry for entry in newest_first if entry.kind != NOT_VERIFIED), newest)
    # What could not be checked does not take back what was refuted.
    shown = judged if judged.tree == newest.tree or judged.verdict is not Verdict.UNVERIFIED else newest
    on_its_tree = [entry for entry in newest_first if entry.tree == shown.tree]

    def noted(name: str) -> str | None:
        return next((entry.data[name] for entry in on_its_tree if name in entry.data), None)

    gave_up = any(entry.kind == NOT_DONE for entry in on_its_tree)
    return OpenClaim(
        key=key,
        kind=InboxKind.GAVE_UP if gave_up else _KINDS.get(shown.kind) or InboxKind(str(shown.verdict)),
        entry=shown,
        last=newest.seq,
        agent=noted("client"),
        session=noted("session"),
        incident=noted("incident"),
        attempts=len({entry.tree for entry in newest_first}),
    )
