"""Reads a file that somebody else made, which may be huge, endless or a pipe that nobody writes to."""

import errno
import os
import stat
from typing import BinaryIO

from couldfail.core.errors import UsageError
from couldfail.core.limits import past_limit
from couldfail.core.text import toml_text

MAX_CONTRACT_BYTES = 4 * 2**20
MAX_NAMED_BYTES = 64 * 2**20
"""For a client's settings, a drill's input, a spec and the like."""

_CHUNK = 2**20


class RefusedFileError(OSError):
    """An OSError, so that whoever handles a failed read handles this. `strerror` does not name the file."""

    def __str__(self) -> str:
        return f"{self.filename}: {self.strerror}"


def open_regular(path: str | os.PathLike[str]) -> BinaryIO:
    # Without O_NONBLOCK, opening a FIFO waits for a writer.
    file = open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK | os.O_NOCTTY))  # noqa: SIM115
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        file.close()
        raise RefusedFileError(errno.EINVAL, "it is a pipe or a device, not a file", os.fspath(path))
    return file


def contract_text(path: str | os.PathLike[str], *, or_pipe: bool = False) -> str:
    try:
        return toml_text(read_limited(path, MAX_CONTRACT_BYTES, or_pipe=or_pipe), os.fspath(path))
    except OSError as error:
        raise UsageError(f"cannot read the contract {os.fspath(path)}: {error.strerror}") from error


def read_limited(path: str | os.PathLike[str], limit: int, *, or_pipe: bool = False) -> bytes:
    """`or_pipe` is for a path that the user typed, which may be `/dev/stdin` or `<(command)`."""
    with open(path, "rb") if or_pipe else open_regular(path) as file:
        size, chunks = os.fstat(file.fileno()).st_size, []
        # One read of `limit` bytes would claim that much memory for the smallest file.
        read = 0
        while max(size, read) <= limit and (chunk := file.read(max(size - read, _CHUNK))):
            chunks.append(chunk)
            read += len(chunk)
    if max(size, read) > limit:
        raise RefusedFileError(errno.EFBIG, past_limit("it", limit), os.fspath(path))
    return b"".join(chunks)
