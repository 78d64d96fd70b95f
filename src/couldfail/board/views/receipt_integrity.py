"""The receipts that a ledger names: whether each is still as it was written."""

import hashlib
import os
import re
import stat
from array import array
from collections.abc import Iterable, Sequence
from pathlib import Path

from couldfail.board.views.folder_watch import FolderWatch
from couldfail.core.readings import Absent, Found, Reading, Unreadable
from couldfail.core.report import Report
from couldfail.core.text import some_of
from couldfail.ledger.keys import PublicKey
from couldfail.ledger.receipts import MAX_BYTES, Conditions, Signature, parse_receipt
from couldfail.ledger.stamps import is_settled

AT_ONCE = 300
OLD_AT_ONCE = 20
"""Fewer of those that decide nothing, as each has yet to be read from the disk."""
_NONE = bytes(32)


def receipt_id(path: str | None) -> str | None:
    return path.rpartition("/")[2].removesuffix(".json") if path else None


def is_receipt_id(name: str) -> bool:
    return re.fullmatch("[0-9a-f]{16}", name) is not None


class Rounds:
    """Takes a long list a part at a time, and a short one whole."""

    def __init__(self, size: int) -> None:
        self._size, self._next = size, 0

    def part_of(self, items: Sequence[int]) -> Sequence[int]:
        if len(items) <= AT_ONCE:
            return items
        start = self._next if self._next < len(items) else 0
        self._next = start + self._size
        return items[start : self._next]


class ReceiptIndex:
    """Packed by the entries' numbers, since there may be millions."""

    def __init__(self, folder: Path, trusted: Sequence[PublicKey]) -> None:
        self._folder, self._trusted = f"{folder}/receipts", trusted
        self._digests = bytearray(_NONE)
        self._sound = array("q", [0])
        """The file's change time when it last matched its digest."""
        self._by_name: dict[int, int] = {}
        self._watch, self._watched_since_a_whole_look = FolderWatch(self._folder), False
        self._rounds = Rounds(AT_ONCE), Rounds(AT_ONCE), Rounds(OLD_AT_ONCE)
        self.seqs = array("q")
        self.broken: dict[int, str] = {}
        self.changed: set[int] = set()
        """Those that broke or were mended. Whoever acts on it empties it."""

    def skip(self, entries: int) -> None:
        self._digests += _NONE * entries
        self._sound += array("q", bytes(8 * entries))

    def add(self, seq: int, digest: str | None) -> None:
        self._digests += bytes.fromhex(digest) if digest else _NONE
        self._sound.append(0)
        if digest:
            self.seqs.append(seq)
            self._by_name[int(digest[:16], 16)] = seq

    def entry_of(self, name: str) -> int | None:
        return self._by_name.get(int(name, 16)) if is_receipt_id(name) else None

    def look_over(self, deciding: Sequence[int], *, thoroughly: bool) -> None:
        """Rounds go on beside the watch, which misses earlier damage, and writes from another machine."""
        names = self._watch.changes() if len(self.seqs) > AT_ONCE else None
        self._watched_since_a_whole_look &= names is not None
        self.inspect(filter(None, (self.entry_of(name.removesuffix(".json")) for name in names or ())))
        if thoroughly and not self._watched_since_a_whole_look:
            self.inspect(deciding)
            self._watched_since_a_whole_look = len(self.seqs) > AT_ONCE
        for rounds, seqs in zip(self._rounds, (list(self.broken), deciding, self.seqs), strict=True):
            self.inspect(rounds.part_of(seqs))

    def inspect(self, seqs: Iterable[int]) -> None:
        """One `stat` for each that has not changed."""
        folder, digests, sound = self._folder, self._digests, self._sound
        for seq in seqs:
            try:
                changed = os.stat(f"{folder}/{digests[seq * 32 : seq * 32 + 8].hex()}.json").st_ctime_ns != sound[seq]
            except OSError:
                changed = True
            if changed:
                self._content(seq)

    def read(self, seq: int) -> tuple[Report, Conditions] | None:
        """None puts it among the broken."""
        data = self._content(seq)
        if data is None:
            return None
        reading = parse_receipt(data, self._trusted)
        if isinstance(reading, Found):
            receipt = reading.value
            if receipt.signature is Signature.VALID and receipt.report and receipt.conditions:
                return receipt.report, receipt.conditions
        self._note(seq, reading.why if isinstance(reading, Unreadable) else "is not signed by this account")
        return None

    def reading(self) -> Reading[int]:
        if not self.broken:
            return Found(len(self.seqs)) if self.seqs else Absent()
        faults = [f"{self._path(seq).rpartition('/')[2]} (entry {seq}) {why}" for seq, why in self.broken.items()]
        return Unreadable(f"{some_of(faults)}. Run `couldfail log --check`")

    def _path(self, seq: int) -> str:
        return f"{self._folder}/{self._digests[seq * 32 : seq * 32 + 8].hex()}.json"

    def _content(self, seq: int) -> bytes | None:
        path = Path(self._path(seq))
        changed, data, fault = 0, None, None
        try:
            facts = path.stat()
            changed = facts.st_ctime_ns if is_settled(facts) else 0
            # Anything but a plain file could keep a read waiting for ever.
            data = path.read_bytes() if facts.st_size <= MAX_BYTES and stat.S_ISREG(facts.st_mode) else b""
            if hashlib.sha256(data).digest() != self._digests[seq * 32 : seq * 32 + 32]:
                fault = "was altered"
        except OSError as error:
            fault = "is missing" if isinstance(error, FileNotFoundError) else f"cannot be read: {error.strerror}"
        self._sound[seq] = 0 if fault else changed
        self._note(seq, fault)
        return None if fault else data

    def _note(self, seq: int, fault: str | None) -> None:
        if self.broken.get(seq) != fault:
            self.changed.add(seq)
        if fault:
            self.broken[seq] = fault
        else:
            self.broken.pop(seq, None)
