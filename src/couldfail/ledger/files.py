"""Writes that survive a crash and a crowd."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from couldfail.core.errors import UnavailableError

LOCK_SECONDS = 60


@contextmanager
def trying_to(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(f"cannot {action}: {error.strerror or error}") from error


def read_if_present(path: Path) -> bytes | None:
    with trying_to(f"read {path}"):
        try:
            return path.read_bytes()
        except FileNotFoundError:
            return None


def make_folder(folder: Path) -> None:
    with trying_to(f"create {folder}"):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def write_durably(path: Path, data: bytes, mode: int = 0o644) -> None:
    """Readers see the old content or the new, never a part."""
    _write(path, data, mode, durably=True)


def write_copy(path: Path, data: bytes, mode: int = 0o644) -> None:
    """The same without the wait for the disk, for what is kept elsewhere."""
    _write(path, data, mode, durably=False)


def _write(path: Path, data: bytes, mode: int, *, durably: bool) -> None:
    make_folder(path.parent)
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}")
    with trying_to(f"write {path}"):
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        try:
            with open(descriptor, "wb") as file:
                file.write(data)
                file.flush()
                if durably:
                    os.fsync(descriptor)
            (move_durably if durably else Path.replace)(draft, path)
        finally:
            draft.unlink(missing_ok=True)


def move_durably(source: Path, target: Path) -> None:
    source.replace(target)
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


@contextmanager
def locked(path: Path, seconds: float | None = None) -> Iterator[None]:
    """One holder at a time. The system frees the lock of a holder that dies."""
    make_folder(path.parent)
    seconds = LOCK_SECONDS if seconds is None else seconds
    deadline = time.monotonic() + seconds
    with trying_to(f"write in {path.parent}"), path.open("ab") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise UnavailableError(f"another process has held {path} for {seconds:g} s") from None
                time.sleep(0.005)
        yield
