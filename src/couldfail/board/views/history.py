"""What the board keeps of a project's ledger, brought up to date with each request."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from couldfail.board.views.claims import KINDS_OF_ENTRY, VERDICT, Thread, thread_of, without_reruns_of_old_work
from couldfail.board.views.receipt_integrity import AT_ONCE, ReceiptIndex, receipt_id
from couldfail.core.verdict import Verdict
from couldfail.gate.actions import FAKE_DONE, NOT_DONE, NOT_VERIFIED, TASK_OPEN
from couldfail.ledger.incremental import Excerpt, Follower
from couldfail.ledger.keys import PublicKey
from couldfail.ledger.store import Entry
from couldfail.pipeline.incidents import events
from couldfail.verification.stored_tasks import CLOSED, PINNED, Closing, Task, tasks_in

DEPTH = 200
"""How many of a task's newest entries are looked at."""
_BULK = frozenset({VERDICT, FAKE_DONE, NOT_DONE, NOT_VERIFIED, TASK_OPEN, "proof", "run", "certified"})


class History:
    def __init__(self, folder: Path, trusted: Sequence[PublicKey]) -> None:
        self.ledger = Follower(folder, folder.name, trusted, _BULK)
        self.receipt_index = ReceiptIndex(folder, trusted)
        self.threads: dict[str | None, Thread] = {}
        self.tasks: dict[str, Task] = {}
        self.closings: dict[str | None, Closing] = {}
        self.by_day: dict[str, Counter[Verdict]] = defaultdict(Counter)
        self.false_done = array("q")
        self.activity: dict[str | None, int] = {}
        """The last entry that names each task."""
        self.last_verdict: Entry | None = None
        self.version: object = object()
        """Differs whenever any of the above may."""
        self._seqs: dict[str | None, array[int]] = defaultdict(lambda: array("q"))
        self._relied_on: list[int] = []
        self._reruns: set[int] = set()

    def refresh(self, *, thoroughly: bool = False) -> None:
        """A large project's old entries and receipts are looked at again a part at a time, unless `thoroughly`."""
        touched: set[str | None] = set()
        pinned, known = len(self.ledger.kept(PINNED.kind)), len(self.receipt_index.seqs)
        reruns = set(self._reruns)
        for entry, digest in self.ledger.news():
            self._take(entry, digest)
            touched.add(entry.task)
        self.ledger.compare_old_rows(everything=thoroughly)
        if new := len(self.ledger.kept(PINNED.kind)) - pinned:
            self.tasks |= {task.id: task for task in reversed(list(islice(tasks_in(self.ledger), new)))}
        receipt_index = self.receipt_index
        receipt_index.look_over(self._relied_on, thoroughly=thoroughly)
        receipt_index.inspect(receipt_index.seqs[max(known, len(receipt_index.seqs) - AT_ONCE) :])
        if changed := receipt_index.changed | (self._reruns - reruns):
            touched |= {entry.task for entry in self.ledger.numbered(list(changed))}
        if touched:
            for task in touched & self._seqs.keys():
                attempts = without_reruns_of_old_work(self.newest_first(task), self._reruns)
                self.threads[task] = thread_of(attempts, receipt_index, self.tasks.get(task or ""))
            receipt_index.changed.clear()
            self._relied_on = [seq for thread in self.threads.values() for seq in thread.relied_on]
            self.version = object()

    def newest_first(self, task: str | None, until: int | None = None) -> Iterator[Entry]:
        """Its verdicts, and what the gate made of them."""
        seqs = self._seqs.get(task, array("q"))
        end = seqs.index(until) + 1 if until and until in seqs else len(seqs)
        wanted = seqs[max(end - DEPTH, 0) : end][::-1]
        # Most readers stop within the first few.
        yield from self.ledger.numbered(wanted[:4])
        yield from self.ledger.numbered(wanted[4:]) if wanted[4:] else ()

    def excerpt(self, tasks: Iterable[str | None]) -> Excerpt:
        verdicts = (entry for task in set(tasks) for entry in self.newest_first(task) if entry.kind == VERDICT)
        return Excerpt(self.ledger, sorted(verdicts, key=lambda entry: -entry.seq))

    def _take(self, entry: Entry, digest: str | None) -> None:
        self.receipt_index.add(entry.seq, digest)
        self.activity[entry.task] = entry.seq
        if entry.kind in KINDS_OF_ENTRY:
            self._seqs[entry.task].append(entry.seq)
        if entry.kind == VERDICT and entry.verdict:
            self.by_day[entry.time[:10]][entry.verdict] += 1
            self.last_verdict = entry
        elif entry.kind == FAKE_DONE:
            self.false_done.append(entry.seq)
        elif entry.kind == events.INCIDENT.kind and events.Act.RERUN in entry.summary:
            rerun = events.INCIDENT.read(entry.data, entry.seq).rerun
            if rerun and (seq := self.receipt_index.entry_of(receipt_id(rerun.path) or "")):
                self._reruns.add(seq)
        elif entry.kind == CLOSED.kind:
            self.closings[entry.task] = CLOSED.read(entry.data, entry.seq)
