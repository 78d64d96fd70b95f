"""Whether a task has a supported receipt that still counts."""

from collections.abc import Iterable
from pathlib import Path

from couldfail.board.changed_work import task_files
from couldfail.board.views.checkout import Checkout
from couldfail.board.views.history import History
from couldfail.board.views.project import Look
from couldfail.board.views.sources import SourceReading
from couldfail.core.verdict import Verdict
from couldfail.gate.answers import Act, Standing
from couldfail.ledger.store import Entry
from couldfail.pipeline.incidents.evidence import open_evidence
from couldfail.pipeline.incidents.state import IncidentsState
from couldfail.pipeline.stages.logs import bookkeeping_of
from couldfail.pipeline.stages.same_work import work_ids

_COMMITS = 100_000
_COMPARED = 1000


def doubts_about(look: Look, tasks: Iterable[str]) -> dict[str, str]:
    """Why each has none. Those that have one are left out."""
    history = look.history
    if history is None:
        return dict.fromkeys(tasks, "the ledger cannot be read")
    doubts, open_ones = {}, {}
    objections = (each.objection for each in look.incidents.standings.values()) if look.incidents else ()
    objected = {event.receipt.tree for event in objections if event and event.receipt}
    for task in tasks:
        thread, closing = history.threads.get(task), history.closings.get(task)
        if thread is None or thread.newest is None:
            doubts[task] = "it was closed by override" if closing else "no verdict names it"
        elif thread.support is None:
            doubts[task] = _why_not(history, thread.newest, thread.relied_on)
        elif closing and closing.override is not None and thread.support.seq <= closing.entry:
            doubts[task] = "it was closed by override"
        elif look.incidents is None:
            doubts[task] = "whether its receipt was disputed cannot be read"
        elif thread.support.tree in objected and _is_objected_to(look, look.incidents, thread.support):
            doubts[task] = "its receipt is disputed or retracted"
        elif closing is None or closing.override is not None:
            open_ones[task] = thread.support
    if look.checkout is None:
        return doubts | dict.fromkeys(open_ones, "there is no checkout to hold its receipt against")
    checkout = look.checkout
    stale = look.take(SourceReading.CHECKOUT, lambda: _stale(look, checkout, history, open_ones)) if open_ones else []
    return doubts | dict.fromkeys(open_ones if stale is None else stale, "its receipt is stale: the work has changed")


def _why_not(history: History, newest: Entry, relied_on: list[int]) -> str:
    if any(seq in history.receipt_index.broken for seq in relied_on):
        return "its receipt is missing or altered"
    claims = history.threads[newest.task].claims
    answers = (each for claim in claims for each in history.answers_to(claim.key, claim.last))
    if any(each.act is Act.ACCEPTED and each.leaves is Standing.CLOSED for each in answers):
        return "it was accepted after its last verdict, and `couldfail verify` will give the receipt"
    if newest.verdict is Verdict.SUPPORTED:
        return "its receipt covers only a part of its exam, or the gate has refuted it since"
    return f"its last verdict is {newest.verdict}"


def _is_objected_to(look: Look, state: IncidentsState, entry: Entry) -> bool:
    opened = look.take(SourceReading.INCIDENTS, lambda: open_evidence(Path(str(entry.receipt))))
    return opened is None or state.standing(opened.evidence).objection is not None


def _stale(look: Look, checkout: Checkout, history: History, receipts: dict[str, Entry]) -> list[str]:
    """A receipt holds for its branch's work as it is, or for work that was committed before other work was judged."""
    repository = checkout.repository

    def log() -> list[str]:
        return repository.line("log", "--no-show-signature", f"-{_COMMITS}", "--format=%T", "HEAD", "--").split()

    committed: list[str] = look.memo("committed", repository.head, log) if repository.head else []
    landed = set(committed)
    # Work whose branch is gone has been merged, or is lost.
    present = {task: look.present_tree(entry.place) or checkout.tree for task, entry in receipts.items()}

    newest = max(history.last_verdicts.values(), key=lambda entry: entry.seq)

    def holds(entry: Entry, work: str | None, now: str) -> bool:
        last = history.last_verdicts.get(entry.worktree) if entry.worktree else newest
        is_past = last != history.threads[entry.task].newest or (entry.place and not look.present_tree(entry.place))
        return work == now or bool(is_past and work in landed)

    unsure = {task: entry for task, entry in receipts.items() if not holds(entry, entry.tree, present[task])}
    if not unsure:
        return []
    trees = {*present.values(), *committed[:_COMPARED], *(entry.tree for entry in unsure.values() if entry.tree)}
    patterns = _bookkeeping(look, repository.root)
    works: dict[str, str] = look.memo("works", (history.ledger, patterns), dict)
    works |= work_ids(repository, trees - works.keys(), patterns)
    landed = {works[tree] for tree in committed[:_COMPARED]}
    return [
        task for task, entry in unsure.items() if not holds(entry, works.get(entry.tree or ""), works[present[task]])
    ]


def _bookkeeping(look: Look, root: Path) -> list[str]:
    logs = (pattern for each in (look.stages.logs if look.stages else ()) for pattern in bookkeeping_of(each, root))
    return sorted({*task_files(look.tracked), *logs})
