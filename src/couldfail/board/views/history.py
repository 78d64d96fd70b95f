"""What the board keeps of a project's ledger, brought up to date with each request."""

from array import array
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from couldfail.board.views.claims import (
    KINDS_OF_ENTRY,
    VERDICT,
    OpenClaim,
    Thread,
    open_claims,
    thread_of,
    where_of,
    without_reruns_of_old_work,
    without_withdrawn,
)
from couldfail.board.views.receipt_integrity import AT_ONCE, ReceiptIndex, receipt_id
from couldfail.core.places import Place
from couldfail.core.verdict import Verdict
from couldfail.gate.actions import FAKE_DONE, NOT_DONE, NOT_VERIFIED, TASK_OPEN, WITHDRAWN
from couldfail.gate.answers import ANSWER, DELIVERY, Delivery, PersonAnswer
from couldfail.ledger.incremental import Excerpt, Follower
from couldfail.ledger.keys import PublicKey
from couldfail.ledger.store import Entry
from couldfail.pipeline.incidents import events
from couldfail.verification.stored_tasks import CLOSED, PINNED, Closing, Task, tasks_in

DEPTH = 200
"""How many of a task's newest entries on one branch are looked at."""
_BULK = frozenset({VERDICT, FAKE_DONE, NOT_DONE, NOT_VERIFIED, TASK_OPEN, WITHDRAWN, "proof", "run", "certified"})


class History:
    def __init__(self, folder: Path, trusted: Sequence[PublicKey]) -> None:
        self.ledger = Follower(folder, folder.name, trusted, _BULK)
        self.receipt_index = ReceiptIndex(folder, trusted)
        self.work: dict[str | None, dict[str, Thread]] = {}
        """By task, and then by `where_of`."""
        self.threads: dict[str | None, Thread] = {}
        """Of each task, the one that has its newest verdict."""
        self.outcomes: dict[str, frozenset[tuple[str | None, str]]] = {}
        """Of each task that has verdicts: its branches, each with its last verdict."""
        self.tasks_by_verdict: Counter[str] = Counter()
        self.tasks: dict[str, Task] = {}
        self.closings: dict[str | None, Closing] = {}
        self.answers: dict[str, list[PersonAnswer]] = {}
        """By the item's key, oldest first."""
        self.deliveries: dict[str, Delivery] = {}
        self.left_for: dict[tuple[str | None, Place | None], Entry] = {}
        """The task's first verdict in that worktree after it last went on to another branch."""
        self.by_day: dict[str, Counter[Verdict]] = defaultdict(Counter)
        self.false_done = array("q")
        self.activity: dict[str | None, int] = {}
        """The last entry that names each task."""
        self.last_verdicts: dict[str | None, Entry] = {}
        """In each worktree."""
        self.version: object = object()
        """Differs whenever any of the above may."""
        self._seqs: dict[str | None, dict[str, array[int]]] = {}
        self._last_places: dict[tuple[str | None, str | None], Place | None] = {}
        self._open: dict[str | None, list[OpenClaim]] = {}
        self._relied_on: list[int] = []
        self._reruns: set[int] = set()

    def skip_to_the_last(self, count: int) -> None:
        """Before the first refresh. Whatever is open among these entries is open, as answers come after claims."""
        self.receipt_index.skip(self.ledger.skip_to_the_last(count))

    def refresh(self, *, thoroughly: bool = False) -> None:
        """A large project's old entries and receipts are looked at again a part at a time, unless `thoroughly`."""
        touched: set[tuple[str | None, str]] = set()
        pinned, known = len(self.ledger.kept(PINNED.kind)), len(self.receipt_index.seqs)
        reruns = set(self._reruns)
        for entry, digest in self.ledger.news():
            where = self.where_of(entry)
            self._take(entry, where, digest)
            touched.add((entry.task, where))
        self.ledger.compare_old_rows(everything=thoroughly)
        if new := len(self.ledger.kept(PINNED.kind)) - pinned:
            opened = {task.id: task for task in reversed(list(islice(tasks_in(self.ledger), new)))}
            self.tasks |= opened
            touched |= {(task, where) for task in opened for where in self._seqs.get(task, ())}
        receipt_index = self.receipt_index
        receipt_index.look_over(self._relied_on, thoroughly=thoroughly)
        receipt_index.inspect(receipt_index.seqs[max(known, len(receipt_index.seqs) - AT_ONCE) :])
        if changed := receipt_index.changed | (self._reruns - reruns):
            touched |= {(entry.task, self.where_of(entry)) for entry in self.ledger.numbered(list(changed))}
        if touched:
            renewed = [(task, where) for task, where in touched if where in self._seqs.get(task, ())]
            for task, where in renewed:
                self._renew(task, where)
            for task in {task for task, _ in renewed}:
                self._sum_up(task)
            receipt_index.changed.clear()
            self._relied_on = [seq for each in self.work.values() for one in each.values() for seq in one.relied_on]
            self.version = object()

    def where_of(self, entry: Entry) -> str:
        return where_of(entry, shared=self.ledger.shared)

    def answers_to(self, key: str, entry: int) -> list[PersonAnswer]:
        """Those that still hold for the item whose newest entry this is."""
        return [each for each in self.answers.get(key, ()) if each.entry == entry]

    def claims(self) -> list[OpenClaim]:
        """Newest first. A person may have answered some of them."""
        return sorted(chain.from_iterable(self._open.values()), key=lambda claim: -claim.last)

    def newest_first(self, task: str | None, where: str | None = None, until: int | None = None) -> Iterator[Entry]:
        """Its verdicts, and what the gate and people made of them. With no `where`, on every branch."""
        wanted: list[int] = []
        for seqs in (each for name, each in self._seqs.get(task, {}).items() if where in (None, name)):
            end = bisect_right(seqs, until) if until else len(seqs)
            wanted += seqs[max(end - DEPTH, 0) : end]
        wanted = sorted(wanted, reverse=True)[:DEPTH]
        # Most readers stop within the first few.
        yield from self.ledger.numbered(wanted[:4])
        yield from self.ledger.numbered(wanted[4:]) if wanted[4:] else ()

    def excerpt(self, tasks: Iterable[str | None]) -> Excerpt:
        verdicts = (entry for task in set(tasks) for entry in self.newest_first(task) if entry.kind == VERDICT)
        return Excerpt(self.ledger, sorted(verdicts, key=lambda entry: -entry.seq))

    def _renew(self, task: str | None, where: str) -> None:
        attempts = without_reruns_of_old_work(self.newest_first(task, where), self._reruns)
        self.work.setdefault(task, {})[where] = thread_of(
            without_withdrawn(attempts), where, self.receipt_index, self.tasks.get(task or "")
        )

    def _sum_up(self, task: str | None) -> None:
        """Here, so that a page after a new verdict need not go through every task."""
        threads = self.work[task]
        self.threads[task] = max(threads.values(), key=lambda thread: thread.newest.seq if thread.newest else 0)
        self._open[task] = list(open_claims(task, threads))
        if task and (newest := [thread.newest for thread in threads.values() if thread.newest]):
            self.tasks_by_verdict.subtract({verdict for _, verdict in self.outcomes.get(task, ())})
            self.outcomes[task] = frozenset((entry.branch, str(entry.verdict)) for entry in newest)
            self.tasks_by_verdict.update({verdict for _, verdict in self.outcomes[task]})

    def _take(self, entry: Entry, where: str, digest: str | None) -> None:
        self.receipt_index.add(entry.seq, digest)
        self.activity[entry.task] = entry.seq
        if entry.kind in KINDS_OF_ENTRY:
            self._seqs.setdefault(entry.task, {}).setdefault(where, array("q")).append(entry.seq)
        if entry.kind == VERDICT and entry.verdict:
            self.by_day[entry.time[:10]][entry.verdict] += 1
            if not entry.commit_only:
                last = self._last_places.get((entry.task, entry.worktree))
                if last and last.branch != entry.branch:
                    self.left_for[entry.task, last] = entry
                self._last_places[entry.task, entry.worktree] = entry.place
            self.last_verdicts[entry.worktree] = entry
        elif entry.kind == FAKE_DONE:
            self.false_done.append(entry.seq)
        elif entry.kind == events.INCIDENT.kind and events.Act.RERUN in entry.summary:
            rerun = events.INCIDENT.read(entry.data, entry.seq).rerun
            if rerun and (seq := self.receipt_index.entry_of(receipt_id(rerun.path) or "")):
                self._reruns.add(seq)
        elif entry.kind == CLOSED.kind:
            self.closings[entry.task] = CLOSED.read(entry.data, entry.seq)
        elif entry.kind == ANSWER.kind:
            answer = ANSWER.read(entry.data, entry.seq)
            self.answers.setdefault(answer.item, []).append(answer)
        elif entry.kind == DELIVERY.kind:
            delivery = DELIVERY.read(entry.data, entry.seq)
            self.deliveries[delivery.answer] = delivery
