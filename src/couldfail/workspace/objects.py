"""Our own object folder: who is using it, and which of its files a tree needs."""

import fcntl
import os
import re
import struct
import time
import weakref
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

LFS_FOLDER = "lfs"
_LONGEST_UNNAMED_SECONDS = 3600


def sweep_lock(objects: Path) -> Path:
    """Writers share it. The collector holds it alone."""
    return objects.with_name("objects.lock")


class Lease:
    """Keeps what a run has written from the collector, until this is dropped or the process dies."""

    def __init__(self, objects: Path) -> None:
        self._objects = objects
        folder = objects.with_name("leases")
        folder.mkdir(exist_ok=True)
        with self.writing():
            path = folder / os.urandom(8).hex()
            self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            weakref.finalize(self, _release, self._file, path, os.getpid())
            fcntl.flock(self._file, fcntl.LOCK_EX)
            # By the file system's clock, which dates the objects too.
            self.keep(b"%f\n" % os.fstat(self._file).st_mtime)

    @contextmanager
    def writing(self) -> Iterator[None]:
        with sweep_lock(self._objects).open("ab+") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
            yield

    def keep(self, lines: bytes) -> None:
        os.write(self._file, lines)


def _release(file: int, path: Path, owner: int) -> None:
    os.close(file)
    if os.getpid() == owner:
        path.unlink(missing_ok=True)


def leased(objects: Path) -> tuple[set[str], float]:
    """The ids that running programs hold, and since when they may have written what is in no tree yet."""
    ids, since = set(), float("inf")
    for path in objects.with_name("leases").glob("*"):
        try:
            with path.open() as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    path.unlink()
                except BlockingIOError:
                    started, *named = file.read().split() or ["inf"]
                    ids.update(named)
                    since = min(since, max(float(started) - 0.01, time.time() - _LONGEST_UNNAMED_SECONDS))
        except FileNotFoundError:
            continue  # Its run has just ended.
    return ids, since


def files_needed(objects: Path, ids: Iterable[str]) -> set[Path]:
    """It needs no repository, which may be gone: an object that is not ours leads to none that is."""
    from couldfail.workspace.lfs_filter import POINTER_BYTES, pointed_at

    needed, reached, waiting = set(), set(), list(ids)
    while waiting:
        if (name := waiting.pop()) in reached:
            continue
        reached.add(name)
        if not os.path.isfile(path := objects / name[:2] / name[2:]):
            continue
        needed.add(path)
        with path.open("rb") as file:
            try:
                header, _, body = zlib.decompressobj().decompress(file.read(4096), 2 * POINTER_BYTES).partition(b"\0")
                if header.startswith(b"tree "):
                    body = zlib.decompress(path.read_bytes()).partition(b"\0")[2]
                    waiting += (each.hex() for each in re.findall(rb"(?s)\d+ [^\0]+\0(.{%d})" % (len(name) // 2), body))
                elif content := pointed_at(body):
                    needed.add(objects / LFS_FOLDER / content)
            except zlib.error:
                needed.remove(path)  # Git would never replace a damaged object that is there.
    # Git puts a very large file in a pack.
    for index in objects.glob("pack/*.idx"):
        if _lists_any(index.read_bytes(), reached):
            needed.update(index.parent.glob(f"{index.stem}.*"))
    return needed


def _lists_any(index: bytes, ids: set[str]) -> bool:
    """After its header, a pack's index has 256 running counts and then the ids."""
    (count,) = struct.unpack_from(">I", index.ljust(1032, b"\0"), 1028)
    sizes = {len(name) // 2 for name in ids}
    return any(index[1032 + n * size : 1032 + (n + 1) * size].hex() in ids for size in sizes for n in range(count))
