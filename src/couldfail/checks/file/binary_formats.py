"""Readers of archives, pictures, PDF and SQLite: they show that a file is whole, and unpack nothing to disk."""

import lzma
import re
import shutil
import struct
import tarfile
import tempfile
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

from couldfail.checks.file.content import (
    Content,
    Readable,
    TooLargeError,
    UnreadError,
    WrongError,
    chunks_of,
    size_in_words,
    whole,
)
from couldfail.workspace.locks import Deadline
from couldfail.workspace.temporary import temporary_prefix

MAX_UNPACKED_BYTES = 2**30
SQLITE = b"SQLite format 3\0"
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, ValueError, struct.error)


def _drain(stream: Readable, so_far: int, deadline: Deadline) -> int:
    for chunk in chunks_of(stream, deadline):
        so_far += len(chunk)
        if so_far > MAX_UNPACKED_BYTES:
            raise TooLargeError(f"unpacks to more than {size_in_words(MAX_UNPACKED_BYTES)}")
    return so_far


def _archive(sizes: list[int]) -> Content:
    return Content(len(sizes), None if any(sizes) else "only empty files" if sizes else "no file")


def read_zip(place: Path, deadline: Deadline) -> Content:
    unpacked = 0
    try:
        with zipfile.ZipFile(place) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            for member in members:
                with archive.open(member) as stream:
                    unpacked = _drain(stream, unpacked, deadline)
    except (zipfile.BadZipFile, OSError, *_DAMAGE) as error:
        raise WrongError(f"is not a whole zip archive: {error}") from error
    except RuntimeError as error:
        raise UnreadError("is encrypted, or compressed in a way that cannot be read here") from error
    return _archive([member.file_size for member in members])


def read_tar(place: Path, deadline: Deadline) -> Content:
    sizes = []
    try:
        with tarfile.open(place) as archive:
            for member in archive:
                deadline.check()
                sizes += [member.size] if member.isfile() else []
                if archive.offset > MAX_UNPACKED_BYTES:
                    raise TooLargeError(f"unpacks to more than {size_in_words(MAX_UNPACKED_BYTES)}")
            # tarfile takes a cut between two members for the end, and stops short of gzip's checksum.
            assert archive.fileobj
            archive.fileobj.seek(archive.offset)
            if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise EOFError("it is cut off, or a header is damaged")
            _drain(archive.fileobj, archive.offset, deadline)
    except (tarfile.TarError, OSError, *_DAMAGE) as error:
        first_line = str(error).partition(":\n")[0]
        raise WrongError(f"is not a whole tar archive: {first_line}") from error
    return _archive(sizes)


def read_png(place: Path, deadline: Deadline) -> Content:
    data, at = whole(place), 8
    kinds: list[bytes] = []
    if not data.startswith(b"\x89PNG\r\n\x1a\n"):
        raise WrongError(f"is no PNG: it starts with {data[:12]!r}")
    while b"IEND" not in kinds[-1:]:
        end = at + 8 + int.from_bytes(data[at : at + 4])
        if end + 4 > len(data):
            raise WrongError("is a PNG that is cut off")
        if zlib.crc32(data[at + 4 : end]) != int.from_bytes(data[end : end + 4]):
            raise WrongError(f"is a damaged PNG: the checksum at byte {end} is wrong")
        kinds.append(data[at + 4 : at + 8])
        at = end + 4
    if kinds[0] != b"IHDR" or b"IDAT" not in kinds:
        raise WrongError("is a PNG without a picture")
    return Content()


def read_jpeg(place: Path, deadline: Deadline) -> Content:
    data, at = whole(place), 2
    if not data.startswith(b"\xff\xd8\xff"):
        raise WrongError(f"is no JPEG: it starts with {data[:12]!r}")
    # Segment by segment, since a thumbnail has an end marker of its own, and cameras append data after the real one.
    while data[at : at + 1] == b"\xff" and data[at + 1 : at + 2] != b"\xda":
        at += 1 if data[at + 1 : at + 2] == b"\xff" else 2 + int.from_bytes(data[at + 2 : at + 4])
    if data[at : at + 2] != b"\xff\xda" or data.find(b"\xff\xd9", at) < 0:
        raise WrongError("is a JPEG that is cut off, or has no picture")
    return Content()


def read_pdf(place: Path, deadline: Deadline) -> Content:
    with place.open("rb") as file:
        start = file.read(1024)
        file.seek(max(0, place.stat().st_size - 2048))
        end = file.read()
    if b"%PDF-" not in start:
        raise WrongError(f"is no PDF: it starts with {start[:12]!r}")
    if b"%%EOF" not in end:
        raise WrongError("is a PDF that is cut off")
    if not re.search(rb"startxref|trailer|endobj", end):
        raise WrongError("is a PDF with nothing between its first line and its last")
    return Content()


def read_sqlite(place: Path, deadline: Deadline) -> Content:
    with place.open("rb") as file:
        if (start := file.read(len(SQLITE))) != SQLITE:
            raise WrongError(f"is no SQLite database: it starts with {start!r}")
    log = Path(f"{place}-wal")
    if not log.is_file():
        return _database(f"{place.as_uri()}?immutable=1", deadline)
    # Its newest rows are in its log, and SQLite writes beside a database to read that.
    with tempfile.TemporaryDirectory(prefix=temporary_prefix()) as folder:
        shutil.copyfile(log, f"{folder}/copy-wal")
        return _database(shutil.copyfile(place, Path(folder, "copy")).as_uri(), deadline)


def _database(address: str, deadline: Deadline) -> Content:
    import sqlite3

    listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0 AND name NOT GLOB 'sqlite_*'"
    try:
        with closing(sqlite3.connect(address, uri=True)) as database:
            database.set_progress_handler(lambda: deadline.remaining <= 0, 100_000)
            if (complaint := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise WrongError(f"is a damaged SQLite database: {complaint}")
            tables = [name.replace('"', '""') for (name,) in database.execute(listing).fetchall()]
            rows = sum(database.execute(f'SELECT count(*) FROM "{table}"').fetchone()[0] for table in tables)
    except sqlite3.OperationalError as error:
        deadline.check()
        raise UnreadError(f"cannot be read by this SQLite: {error}") from error
    except sqlite3.DatabaseError as error:
        raise WrongError(f"is a damaged SQLite database: {error}") from error
    return Content(rows, None if rows else "no rows")
