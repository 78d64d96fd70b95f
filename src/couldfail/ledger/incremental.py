"""A ledger for a process that stays: each entry is checked once, and only new ones are read after that."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from msgspec.structs import astuple, replace

from couldfail.core.errors import UnavailableError
from couldfail.ledger.chain import Link, body_of
from couldfail.ledger.encoding import to_base64
from couldfail.ledger.keys import PublicKey
from couldfail.ledger.store import Entry, Ledger, receipt_name

ROWS_AT_ONCE = 2000


class ChangedError(UnavailableError):
    """An entry is no longer as it was when it was checked. Only a new follower can say what became of it."""


class Follower(Ledger):
    """Notes come from memory, except those of the `bulk` kinds. Close it before another thread uses it."""

    def __init__(self, folder: Path, project: str, trusted: Sequence[PublicKey], bulk: Collection[str]) -> None:
        super().__init__(folder, project)
        self.trusted, self._bulk = trusted, bulk
        self._signers = {to_base64(key.raw) for key in trusted}
        self.strangers: Counter[str] = Counter()
        """How many entries of a shared ledger each key signed that is not trusted."""
        self._kept: dict[str, list[Entry]] = defaultdict(list)
        self._prints = array("q")
        """Of each row, to tell cheaply that it is as it was."""
        self._hash = ""
        self.read_at: object = None
        """The stamp that what is kept belongs to."""
        self._schema: object = None
        self._next = self._owed = self._skipped = 0

    @property
    def length(self) -> int:
        return len(self._prints)

    def stamp(self) -> object:
        return self.storage.stamp()

    def skip_to_the_last(self, count: int) -> int:
        """Gives how many entries it leaves out. The signed head still vouches for those that are read."""
        newest = next((link.seq for link in self.storage.newest(1)), 0)
        for link in self.storage.newest(1, newest - count + 1) if newest > count else ():
            self._prints, self._hash, self._skipped = array("q", bytes(8 * link.seq)), link.hash, link.seq
        return self._skipped

    def news(self) -> Iterator[tuple[Entry, str | None]]:
        """Entries since the last call, each with its receipt's SHA-256. A follower that has raised is spent."""
        stamp, known = self.stamp(), self.length
        if stamp == self.read_at:
            return
        schema, signers, with_receipts = self.storage.schema_changes(), self._signers, []
        self._compare(max(known - 1, 0), known)

        def needs_signature(link: Link, head: int) -> bool:
            return link.kind not in self._bulk or link.seq > head or link.signer not in signers

        for link in self._sound_links(lambda: self.trusted, needs_signature, (known, self._hash)):
            entry, body = self._entry(link), body_of(link)
            if body is None:
                raise UnavailableError(f"entry {link.seq} of the ledger cannot be read: run `couldfail log --check`")
            if link.kind not in self._bulk:
                self._kept[link.kind].append(entry)
            self._prints.append(hash(astuple(link)))
            self._hash = link.hash
            if link.signer not in signers:
                self.strangers[entry.signer] += 1
            elif self.shared and body.receipt_sha256:
                with_receipts.append(receipt_name(body.receipt_sha256))
            yield entry, entry.receipt and body.receipt_sha256
        self.storage.fetch(with_receipts)
        for loss in self.storage.losses():
            raise UnavailableError(loss)
        self._owed = self.length if known > self._skipped else 0
        # Only growth explains a change. Even so the old rows are compared again, though a part at a time.
        if self.length == known or schema != self._schema:
            self.compare_old_rows(everything=True)
        self.read_at, self._schema = stamp, schema

    def compare_old_rows(self, *, everything: bool = False) -> None:
        """Those that have not been seen since the file last changed."""
        while self._owed > 0:
            end = min(self._next + ROWS_AT_ONCE, self.length)
            self._compare(self._next, end)
            self._next, self._owed = end % self.length, self._owed - (end - self._next)
            if not everything and self.length > ROWS_AT_ONCE:
                return

    def numbered(self, seqs: Sequence[int]) -> list[Entry]:
        links = {link.seq: link for link in self.storage.numbered(seqs)}
        for seq in seqs:
            if seq not in links or hash(astuple(links[seq])) != self._prints[seq - 1]:
                self.read_at = self._schema = None
                raise ChangedError(f"entry {seq} of the ledger has changed: run `couldfail log --check`")
        return [self._entry(links[seq]) for seq in seqs]

    def kept(self, kind: str) -> Sequence[Entry]:
        return self._kept.get(kind, ())

    def notes(
        self, kind: str, trusted: Callable[[], Sequence[PublicKey]], task: str | None = None
    ) -> Iterator[dict[str, str]]:
        if kind in self._bulk:
            return super().notes(kind, trusted, task)
        return (entry.data for entry in reversed(self.kept(kind)) if task in (None, entry.task))

    def every_note(self, kind: str, trusted: Callable[[], Sequence[PublicKey]], *also: str) -> list[Entry]:
        if any(each in self._bulk for each in (kind, *also)):
            return super().every_note(kind, trusted, *also)
        return sorted((entry for each in {kind, *also} for entry in self.kept(each)), key=lambda entry: entry.seq)

    def _compare(self, start: int, end: int) -> None:
        start = max(start, self._skipped)
        if start < end and array("q", map(hash, self.storage.rows(start + 1, end))) != self._prints[start:end]:
            raise ChangedError("entries of the ledger have changed: run `couldfail log --check`")

    def _entry(self, link: Link) -> Entry:
        entry = super()._entry(link)
        if link.signer in self._signers:
            return entry
        return replace(entry, kind="untrusted", task=None, verdict=None, tree=None, receipt=None, data={})


class Excerpt(Ledger):
    """A follower's notes with some of its entries, for readers that would else take every verdict into memory."""

    def __init__(self, follower: Follower, newest_first: Sequence[Entry]) -> None:
        super().__init__(follower.folder, follower.project)
        self._follower, self._chosen = follower, newest_first

    def notes(
        self, kind: str, trusted: Callable[[], Sequence[PublicKey]], task: str | None = None
    ) -> Iterator[dict[str, str]]:
        return self._follower.notes(kind, trusted, task)

    def every_note(self, kind: str, trusted: Callable[[], Sequence[PublicKey]], *also: str) -> list[Entry]:
        return self._follower.every_note(kind, trusted, *also)

    def entries(self, limit: int | None = None, task: str | None = None, *, before: int | None = None) -> list[Entry]:
        return [each for each in self._chosen if task in (None, each.task) and (not before or each.seq < before)][
            :limit
        ]
