"""A person's text file, read so that one part can be replaced and every other byte stays."""

import codecs
import contextlib
import hashlib
import itertools
import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from couldfail.board.sources.model import Conflict, TrackedTask
from couldfail.core.errors import UnavailableError
from couldfail.core.text import IN_NO_TEXT, encoding_of
from couldfail.ledger.files import move_durably, trying_to
from couldfail.ledger.stamps import is_settled

MAX_BYTES = 8 * 2**20
_CONFLICT = re.compile(r"(?:\A|[\r\n])(<{7}|>{7})(?: [^\r\n]*)?(?![^\r\n])")
_unsettled = itertools.count(2)

Edit = tuple[int, int, str]
"""From where to where in the text, and what goes there."""


class Document(Struct, frozen=True):
    path: Path
    name: str
    data: bytes
    mark: bytes
    encoding: str
    text: str
    """With its line ends as they are."""

    @property
    def seen(self) -> str:
        return digest_of(self.data)

    def edited(self, edits: Iterable[Edit]) -> bytes:
        data = self.data
        for start, end, new in sorted(edits, reverse=True):
            first, last = (len(self.mark) + len(self.text[:at].encode(self.encoding, "replace")) for at in (start, end))
            data = data[:first] + new.encode(self.encoding, "xmlcharrefreplace") + data[last:]
        return data


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def is_there(path: Path) -> bool:
    """True also where we may not look, so that the read fails aloud."""
    try:
        path.lstat()
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError) or _dangles(path.parent)
    return True


def _dangles(path: Path) -> bool:
    return os.path.islink(path) and not os.path.exists(path)


def read_bytes(path: Path, name: str, limit: int = MAX_BYTES) -> bytes:
    with trying_to(f"read {name}"):
        try:
            found = path.stat()
        except FileNotFoundError:
            what = "is a link to nothing" if _dangles(path) or _dangles(path.parent) else "does not exist"
            raise UnavailableError(f"{name} {what}") from None
        if not stat.S_ISREG(found.st_mode):
            raise UnavailableError(f"{name} is {'a folder' if stat.S_ISDIR(found.st_mode) else 'not a plain file'}")
        if found.st_size > limit:
            raise UnavailableError(f"{name} is larger than the limit of {limit // 2**20} MB")
        return path.read_bytes()


def read_document(path: Path, name: str) -> Document:
    data = read_bytes(path, name)
    encoding = encoding_of(data)
    if encoding is None or re.search(IN_NO_TEXT, text := data.decode(encoding)):
        raise UnavailableError(f"{name} is not text: save it as UTF-8")
    if data.startswith(codecs.BOM_UTF8) and encoding != "utf_8":
        raise UnavailableError(f"{name} is damaged: it is not the utf-8 that it says it is")
    mark, text = text[: text.startswith("\ufeff")].encode(encoding), text.removeprefix("\ufeff")
    if ("<<<<<<<" in text or ">>>>>>>" in text) and (found := _CONFLICT.search(text)):
        line = len(re.findall(r"\r\n?|\n", text[: found.start(1)])) + 1
        raise UnavailableError(f"{name}:{line}: an unresolved merge conflict")
    return Document(path, name, data, mark, encoding, text)


def unchanged(root: Path, task: TrackedTask) -> Document:
    document = read_document(root / str(task.file), str(task.file))
    if document.seen != task.seen:
        raise Conflict(f"{task.file} changed while the decision was being written: look again")
    return document


def signature(path: Path | str) -> tuple[int, ...]:
    """Changes when the file does, or its permissions. The last part differs each time while the file is very new."""
    try:
        found = os.stat(path)
    except OSError as error:
        return (error.errno or 0, is_there(Path(path)))
    return (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns, is_settled(found) or next(_unsettled))


def rewrite(document: Document, edits: Iterable[Edit]) -> None:
    """All or nothing, and only while the file is as it was read."""
    target = Path(os.path.realpath(document.path))
    changed = Conflict(f"{document.name} changed while the decision was being written: look again")
    if not target.exists():
        raise changed
    # Opened for writing so that a read-only file is refused, which a rename alone would not notice.
    with trying_to(f"write {document.name}"), target.open("r+b", buffering=0) as old:
        found = os.fstat(old.fileno())

        def content() -> bytes:
            old.seek(0)
            return old.read()

        with _draft(target, document.edited(edits), found) as draft:
            if content() != document.data or not os.path.samestat(found, target.stat()):
                raise changed
            move_durably(draft, target)
        # Editors take no lock. What one wrote between that look and the rename went into the old file.
        if (theirs := content()) != document.data:
            with _draft(target, theirs, found) as draft:
                move_durably(draft, target)
            raise changed


@contextlib.contextmanager
def _draft(target: Path, data: bytes, like: os.stat_result) -> Iterator[Path]:
    path = target.with_name(f".couldfail-{os.urandom(6).hex()}")
    try:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            # Only root may give a file away. The group can often be kept where the owner cannot.
            for owner, group in ((-1, like.st_gid), (like.st_uid, -1)):
                with contextlib.suppress(PermissionError):
                    os.fchown(file.fileno(), owner, group)
            os.fchmod(file.fileno(), stat.S_IMODE(like.st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        yield path
    finally:
        path.unlink(missing_ok=True)
