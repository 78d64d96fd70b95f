"""A project's ledger as one file of JSON lines, to move it between SQLite and PostgreSQL or to keep a copy."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import IO

import msgspec
from msgspec import Struct

from couldfail.core.errors import UsageError
from couldfail.core.limits import past_limit
from couldfail.core.readings import Found
from couldfail.core.versions import decode_versioned
from couldfail.ledger import chain
from couldfail.ledger.chain import Head, Link, body_of
from couldfail.ledger.encoding import NOT_DECODABLE, to_json
from couldfail.ledger.keys import PublicKey
from couldfail.ledger.storage import FOLDERS
from couldfail.ledger.store import Ledger, receipt_name

VERSION = 1
MAX_LINE_BYTES = 512 * 2**20
"""The largest receipt or log fits, in base64."""

_NAME = re.compile(rf"(?:{'|'.join(FOLDERS)})/([0-9a-f]{{16,64}})(?:\.json|\.log)?")


class _Start(Struct, tag="couldfail-ledger"):
    version: int
    project: str
    head: Head | None


class _Entry(Struct, tag="entry"):
    link: Link


class _File(Struct, tag="file"):
    name: str
    content: bytes


class _End(Struct, tag="end"):
    entries: int
    files: int


_LINE = msgspec.json.Decoder(_Entry | _File | _End)


class Moved(Struct, kw_only=True):
    project: str
    entries: int = 0
    files: int = 0
    added: int = 0
    """Entries that an import did not find there already."""
    problems: list[str] = []


def export_ledger(ledger: Ledger, write: Callable[[bytes], object]) -> Moved:
    """Damage is copied as it is and reported. Writers may go on meanwhile."""
    head = _head_of(ledger)
    moved = Moved(project=ledger.project)
    write(to_json(_Start(VERSION, ledger.project, head)) + b"\n")
    links = list(ledger.storage.oldest_first())
    if head and _head_of(ledger) != head:
        # What was written since belongs to a later head.
        links = [link for link in links if link.seq <= head.seq]
    for link in links:
        write(to_json(_Entry(link)) + b"\n")
    names = set()
    for name in filter(_NAME.fullmatch, ledger.storage.names()):
        content = ledger.storage.kept(name)
        if content is not None and _is_as_named(name, content):
            write(to_json(_File(name, content)) + b"\n")
            names.add(name)
        elif content is not None:
            moved.problems.append(f"{name} was altered, and is left out")
    moved.entries, moved.files = len(links), len(names)
    write(to_json(_End(moved.entries, moved.files)) + b"\n")
    moved.problems += _damage(links, head, names)
    return moved


def import_ledger(ledger: Ledger, file: IO[bytes], trusted: Sequence[PublicKey]) -> Moved:
    """All or nothing, into a ledger that is empty or an earlier state of the same chain. `file` is read twice."""
    head, links, names = read_export(file)
    if damage := next(_damage(links, head, names), None):
        raise UsageError(f"nothing was imported, as the export is damaged: {damage}")
    moved = Moved(project=ledger.project, entries=len(links), files=len(names))
    if head is None or not links:
        return moved
    with ledger.storage.writing():
        known = _shared_length(ledger, links)
        file.seek(0)
        file.readline()
        for line in _lines(file):
            if isinstance(line, _File):
                ledger.storage.keep(line.name, line.content)
        ledger.storage.append(*links[known:])
        present = ledger.head()
        if not isinstance(present, Found) or present.value.seq < head.seq:
            ledger.storage.write_head(to_json(head) + b"\n")
    moved.added = len(links[known:])
    strangers = Counter(chain.key_id(link.signer) for link in links)
    moved.problems = [
        f"a key that is not trusted here, {key}, signed {number} of the entries: add it to keys/trusted.pub"
        for key, number in strangers.items()
        if key not in (each.id for each in trusted)
    ]
    return moved


def read_export(file: IO[bytes]) -> tuple[Head | None, list[Link], set[str]]:
    """With the names of its files."""
    first = file.readline(2**16).removeprefix(b"\xef\xbb\xbf")
    try:
        head = decode_versioned("the export", first, _Start, VERSION).head
    except NOT_DECODABLE as error:
        raise UsageError(f"this is not what `couldfail log export` writes: {error}") from error
    links, names, end = [], set(), None
    for line in _lines(file):
        if end:
            raise UsageError("the export goes on after its end: import one at a time")
        if isinstance(line, _Entry):
            links.append(line.link)
        elif isinstance(line, _File):
            names.add(line.name)
        else:
            end = line
    if end != _End(len(links), len(names)):
        raise UsageError("the export is cut short, or lines of it were removed")
    return head, links, names


def _lines(file: IO[bytes]) -> Iterator[_Entry | _File | _End]:
    for number, text in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), b""), 2):
        if len(text) > MAX_LINE_BYTES:
            raise UsageError(past_limit(f"line {number} of the export", MAX_LINE_BYTES))
        if text.isspace():
            continue
        try:
            line = _LINE.decode(text)
        except NOT_DECODABLE as error:
            raise UsageError(f"line {number} of the export is damaged or cut short: {error}") from error
        if isinstance(line, _File) and not _is_as_named(line.name, line.content):
            raise UsageError(f"the file on line {number} of the export was altered")
        yield line


def _is_as_named(name: str, content: bytes) -> bool:
    found = _NAME.fullmatch(name)
    return found is not None and hashlib.sha256(content).hexdigest().startswith(found[1])


def _head_of(ledger: Ledger) -> Head | None:
    reading = ledger.head()
    return reading.value if isinstance(reading, Found) else None


def _damage(links: Sequence[Link], head: Head | None, names: set[str]) -> Iterator[str]:
    if links and not (head and chain.is_intact(head)):
        yield "its signed head is missing or damaged"
    yield from chain.breaks(links, head, None)
    for link in links:
        body = body_of(link)
        if body is None:
            yield f"entry {link.seq} cannot be read"
        elif body.receipt_sha256 and receipt_name(body.receipt_sha256) not in names:
            yield f"the receipt of entry {link.seq} is missing"


def _shared_length(ledger: Ledger, links: Sequence[Link]) -> int:
    length = 0
    for own, link in zip(ledger.storage.oldest_first(), links, strict=False):
        if own != link:
            raise UsageError(
                f"nothing was imported: {ledger.project} has a ledger here already, whose entry {own.seq} is another. "
                "Two chains cannot be joined"
            )
        length += 1
    return length
