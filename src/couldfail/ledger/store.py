"""A project's ledger, with the receipts and logs that its entries stand for."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Self

from msgspec import Struct
from msgspec.structs import asdict, replace

from couldfail.core.errors import UnavailableError
from couldfail.core.places import Place
from couldfail.core.readings import Absent, Found, Reading, Unreadable
from couldfail.core.report import Report
from couldfail.core.text import encodable, one_line
from couldfail.core.verdict import Verdict
from couldfail.core.versions import decode_versioned
from couldfail.ledger import chain
from couldfail.ledger.chain import Body, Head, Link, body_of
from couldfail.ledger.encoding import NOT_DECODABLE, to_base64, to_json
from couldfail.ledger.keys import PublicKey, SigningKey
from couldfail.ledger.receipts import Conditions, Signature, parse_receipt, seal
from couldfail.ledger.soundness import sound_links
from couldfail.ledger.storage import LOGS, RECEIPTS, is_shared, storage_for
from couldfail.ledger.times import utc

_VERDICTS_SEARCHED = 200


class Entry(Struct, frozen=True, kw_only=True):
    seq: int
    time: str
    kind: str
    task: str | None
    verdict: Verdict | None
    tree: str | None
    commit: str | None
    summary: str
    receipt: str | None
    """The receipt's path."""
    hash: str
    data: dict[str, str] = {}
    """Of an entry that is no verdict. A verdict has `joins` if it adds a report's claims to the one before it."""
    signer: str = ""
    """The id of the key that the entry names."""
    worktree: str | None = None
    """None for what no checkout made, such as a worker's verdict."""
    branch: str | None = None
    commit_only: bool = False

    @property
    def place(self) -> Place | None:
        return Place(self.worktree, self.branch, self.commit_only) if self.worktree else None


class Ledger:
    def __init__(self, folder: Path, project: str) -> None:
        self.folder = folder
        self.project = project
        self.shared = is_shared()
        """Others write to it too, so a key that is not trusted is no alarm. It has no say."""
        self.storage = storage_for(folder, project)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if failure is None:
                self.storage.flush()
        finally:
            self.close()

    def close(self) -> None:
        """It opens again when it is next used."""
        self.storage.close()

    def alone(self, name: str) -> AbstractContextManager[None]:
        """One holder of this name at a time, on every machine that writes to the ledger."""
        return self.storage.alone(name)

    def record(
        self,
        report: Report,
        conditions: Conditions,
        key: SigningKey,
        *,
        cache_key: str | None,
        once: bool = False,
        place: Place | None = None,
    ) -> Path:
        """With `once`, an entry that has this key already stands, and its receipt is given."""
        receipt = seal(report, conditions, key, cache_key=cache_key)
        digest = hashlib.sha256(receipt).hexdigest()
        body = Body(
            summary=_summary(report),
            verdict=report.verdict,
            tree=report.tree,
            commit=report.commit,
            receipt_sha256=digest,
            data={"joins": "claims"} if report.transcripts else {},
        )
        with self.storage.writing():
            if once and cache_key and (earlier := self.filed_under(cache_key)):
                return Path(str(earlier.receipt))
            head = self.head()
            # In this order a crash leaves at most a spare receipt, or a head that lags.
            self.storage.keep(receipt_name(digest), receipt)
            # Its own kind, so that nobody who looks for the verdict on a tree finds a proof.
            kind = "proof" if conditions.proof else "verdict"
            self._append(kind, _at(place, body), head, key, task=report.task, cache_key=cache_key)
        return self._receipt_path(digest)

    def record_again(self, cache_key: str, key: SigningKey, place: Place) -> None:
        """Makes a cached verdict the newest. The entry names the same receipt."""
        with self.storage.writing():
            link = self.storage.newest(1, cache_key=cache_key)[0]
            body = body_of(link)
            if body is None or not chain.is_intact(link):
                raise _edited(link.seq)
            self._append(link.kind, _at(place, body), self.head(), key, task=link.task, cache_key=cache_key)

    def is_newest(self, cache_key: str, place: Place, task: str | None) -> bool:
        """Whether this worktree's last verdict on the task is that one, and was on this branch."""
        for limit in (1, _VERDICTS_SEARCHED):
            for link in self.storage.newest(limit, kind="verdict"):
                body = body_of(link) or Body()
                if (body.worktree, link.task) == (place.worktree, task and encodable(task)):
                    return (link.cache_key, body.branch, body.commit_only) == (
                        cache_key,
                        place.branch,
                        place.commit_only,
                    )
        return False

    def filed_under(self, cache_key: str) -> Entry | None:
        return next(iter(self._entries(self.storage.newest(1, cache_key=cache_key))), None)

    def note(
        self,
        kind: str,
        summary: str,
        key: SigningKey,
        *,
        task: str | None,
        tree: str | None,
        commit: str | None,
        data: dict[str, str],
        place: Place | None = None,
    ) -> None:
        """An entry that is no verdict, such as a pause."""
        kept = {name: encodable(value) for name, value in data.items() if value or name == "reason"}
        body = _at(place, Body(summary=encodable(summary), tree=tree, commit=commit, data=kept))
        with self.storage.writing():
            self._append(kind, body, self.head(), key, task=task, cache_key=None)

    def notes(
        self, kind: str, trusted: Callable[[], Sequence[PublicKey]], task: str | None = None
    ) -> Iterator[dict[str, str]]:
        """Newest first. These steer verdicts, so an edited one raises, and another account's has no say."""
        for link in self.storage.newest(None, kind=kind, task=task and encodable(task)):
            body = body_of(link)
            if body is None or not chain.is_intact(link):
                raise _edited(link.seq)
            if link.signer in (to_base64(key.raw) for key in trusted()):
                yield body.data
            elif task:
                raise UnavailableError(
                    f"entry {link.seq} of the ledger was signed by a key that is not this account's: "
                    f"if you trust {chain.key_id(link.signer)[:16]}, add its public key to keys/trusted.pub"
                )

    def first_note(self, kind: str, task: str) -> Entry | None:
        """Whoever signed it."""
        links = self.storage.newest(None, kind=kind, task=encodable(task))
        return self._as_signed(links[-1]) if links else None

    def require_signed(self, entry: Entry) -> None:
        """An entry's hash shows an edit. Only its signature shows who wrote it."""
        if [self._as_signed(link).hash for link in self.storage.numbered([entry.seq])] != [entry.hash]:
            raise _edited(entry.seq)

    def _as_signed(self, link: Link) -> Entry:
        if body_of(link) is None or not chain.is_intact(link):
            raise _edited(link.seq)
        return self._entry(link)

    def every_note(self, kind: str, trusted: Callable[[], Sequence[PublicKey]], *also: str) -> list[Entry]:
        """Oldest first. Damage anywhere in the chain raises, as any lost or edited entry may have been one of these.

        The signed head and the hashes vouch for the other entries, whose signatures would take ten times as long.
        """
        kinds = {kind, *also}
        links = self._sound_links(trusted, lambda link, _: link.kind in kinds)
        notes = [link for link in links if link.kind in kinds]
        signers = {to_base64(key.raw) for key in trusted()} if notes else set()
        return [self._entry(link) for link in notes if link.signer in signers]

    def _sound_links(
        self,
        trusted: Callable[[], Sequence[PublicKey]],
        needs_signature: Callable[[Link, int], bool],
        after: tuple[int, str] = (0, ""),
    ) -> Iterator[Link]:
        return sound_links(self.storage, self.head, trusted, needs_signature, after, shared=self.shared)

    def newest_note(self, kind: str) -> Entry:
        """For a writer to learn the number and time of what it has just written."""
        return self._entry(self.storage.newest(1, kind=kind)[0])

    def cached(self, cache_key: str, trusted: Sequence[PublicKey]) -> Reading[Report]:
        """Only the newest entry counts: were it damaged, an older pass must not stand in for it."""
        links = self.storage.newest(1, cache_key=cache_key)
        if not links:
            return Absent()
        link = links[0]
        digest = (body_of(link) or Body()).receipt_sha256
        if not digest or link.hash != chain.hash_of(link):
            return Unreadable(f"entry {link.seq} was edited")
        stored = self._stored_receipt(link.seq, digest)
        if isinstance(stored, Unreadable):
            return stored
        path = self._receipt_path(digest)
        reading = parse_receipt(stored.value, trusted)
        if isinstance(reading, Unreadable):
            return Unreadable(f"{path}: {reading.why}")
        receipt = reading.value
        if receipt.signature is not Signature.VALID or receipt.report is None:
            return Unreadable(f"the signature of {path} is {receipt.signature}")
        if receipt.cache_key != cache_key:
            return Unreadable(f"entry {link.seq} points to {path}, which was signed for another run")
        return Found(replace(receipt.report, cached=True, receipt=str(path)))

    def entries(self, limit: int | None = None, task: str | None = None, *, before: int | None = None) -> list[Entry]:
        """Newest first. For the next page, pass the last `seq` as `before`."""
        return self._entries(self.storage.newest(limit, before, task=task and encodable(task)))

    def was_called(self, project: str) -> bool:
        """An imported ledger keeps the name that its entries and receipts were signed with."""
        return project == self.project or bool(self.storage.newest(1, project=encodable(project)))

    def check(self, trusted: Sequence[PublicKey]) -> list[str]:
        # A writer makes the first head before the first entry, and later ones after theirs. Reading in this order
        # needs no lock.
        started = bool(self.storage.newest(1))
        head = self.head()
        problems = []
        if isinstance(head, Unreadable) or (isinstance(head, Absent) and started):
            state = "damaged" if isinstance(head, Unreadable) else "missing"
            problems.append(
                f"the signed head {self.storage.head_place} is {state}, so entries may have been cut off the end"
            )

        def inspected() -> Iterator[Link]:
            for link in self.storage.oldest_first():
                problems.extend(self._body_problems(link))
                yield link

        breaks = chain.breaks(inspected(), head.value if isinstance(head, Found) else None, trusted)
        return [*breaks, *problems, *self.storage.losses()]

    def store_log(self, text: str) -> tuple[str, Path]:
        data = text.encode(errors="replace")
        digest = hashlib.sha256(data).hexdigest()
        self.storage.keep(log_name(digest), data)
        return digest, self.folder / log_name(digest)

    def keep(self, folder: str, data: bytes, suffix: str = "") -> str:
        """A file that an entry is about to name. Gives its SHA-256."""
        digest = hashlib.sha256(data).hexdigest()
        self.storage.keep(f"{folder}/{digest}{suffix}", data)
        return digest

    def kept_file(self, what: str, folder: str, digest: str, suffix: str = "") -> bytes:
        name = f"{folder}/{digest}{suffix}"
        data = self.storage.kept(name) if digest.isalnum() else None
        if data is None or hashlib.sha256(data).hexdigest() != digest:
            raise UnavailableError(f"{what} is missing or altered: {self.folder / name}")
        return data

    def _append(
        self, kind: str, body: Body, head: Reading[Head], key: SigningKey, *, task: str | None, cache_key: str | None
    ) -> None:
        last = next(iter(self.storage.newest(1)), None)
        seq, previous = (last.seq, last.hash) if last else (0, "")
        if isinstance(head, Absent) and not last:
            self._write_head(seq, previous, key)
        elif not isinstance(head, Found) or (last and head.value.signer not in (last.signer, chain.signer_of(key))):
            body = replace(body, head_lost=True)
        elif head.value.seq >= seq:
            # Going on from the head leaves a lasting gap where entries were cut off.
            seq, previous = head.value.seq, head.value.hash
        draft = Link(
            project=encodable(self.project),
            seq=seq + 1,
            time=utc(),
            kind=kind,
            task=task and encodable(task),
            cache_key=cache_key,
            body=to_json(body).decode(),
            previous=previous,
        )
        link = chain.signed_link(draft, key)
        self.storage.append(link)
        self._write_head(link.seq, link.hash, key)

    def _write_head(self, seq: int, digest: str, key: SigningKey) -> None:
        self.storage.write_head(to_json(chain.signed_head(seq, digest, key)) + b"\n")

    def head(self) -> Reading[Head]:
        data = self.storage.read_head()
        if data is None:
            return Absent()
        try:
            head = decode_versioned(f"the head {self.storage.head_place}", data, Head, chain.HEAD_VERSION)
        except NOT_DECODABLE as error:
            return Unreadable(str(error))
        return Found(head) if chain.is_intact(head) else Unreadable("its signature does not hold")

    def _receipt_path(self, digest: str) -> Path:
        return self.folder / receipt_name(digest)

    def _stored_receipt(self, seq: int, digest: str) -> Found[bytes] | Unreadable:
        path = self._receipt_path(digest)
        data = self.storage.kept(receipt_name(digest))
        if data is not None and hashlib.sha256(data).hexdigest() == digest:
            return Found(data)
        return Unreadable(f"the receipt of entry {seq} {'is missing' if data is None else 'was altered'}: {path}")

    def _body_problems(self, link: Link) -> Iterator[str]:
        body = body_of(link)
        if body is None:
            yield f"entry {link.seq} cannot be read"
            return
        if body.head_lost:
            yield f"the signed head was missing or damaged before entry {link.seq}, so entries may have been cut off"
        if body.receipt_sha256 and isinstance(
            stored := self._stored_receipt(link.seq, body.receipt_sha256), Unreadable
        ):
            yield stored.why

    def _entries(self, links: Sequence[Link]) -> list[Entry]:
        """With their receipts where they say."""
        if self.shared:
            bodies = filter(None, map(body_of, links))
            self.storage.fetch([receipt_name(body.receipt_sha256) for body in bodies if body.receipt_sha256])
        return [self._entry(link) for link in links]

    def _entry(self, link: Link) -> Entry:
        return self._entry_with(link, body_of(link) if link.hash == chain.hash_of(link) else None)

    def _entry_with(self, link: Link, body: Body | None) -> Entry:
        body = body or Body(summary="this entry is damaged: run `couldfail log --check`")
        return Entry(
            seq=link.seq,
            time=link.time,
            kind=link.kind,
            task=link.task,
            verdict=body.verdict,
            tree=body.tree,
            commit=body.commit,
            summary=body.summary,
            receipt=f"{self.folder}/{receipt_name(body.receipt_sha256)}" if body.receipt_sha256 else None,
            hash=link.hash,
            data=body.data,
            signer=chain.key_id(link.signer),
            worktree=body.worktree,
            branch=body.branch,
            commit_only=body.commit_only,
        )


def receipt_name(digest: str) -> str:
    return f"{RECEIPTS}/{digest[:16]}.json"


def log_name(digest: str) -> str:
    return f"{LOGS}/{digest}.log"


def _at(place: Place | None, body: Body) -> Body:
    return replace(body, **asdict(place)) if place else body


def _edited(seq: int) -> UnavailableError:
    return UnavailableError(f"entry {seq} of the ledger was edited: run `couldfail log --check`")


def _summary(report: Report) -> str:
    deciding = [check for check in report.checks if check.required and check.verdict is report.verdict]
    return one_line("; ".join(f"{check.id}: {check.summary}" for check in deciding)) or "nothing was checked"
