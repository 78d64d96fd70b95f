"""What a reader makes of a file, and the ways in which it falls short. Each message follows the file's name."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

from msgspec import Struct

from couldfail.workspace.locks import Deadline


class WrongError(Exception):
    """It is not what was asked for."""


class UnreadError(Exception):
    """It could not be read, so nothing is known."""


class TooLargeError(Exception):
    """It is past a limit, so only a part of the check was made."""


def size_in_words(size: float) -> str:
    for unit, bytes_in_it in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if size >= bytes_in_it:
            return f"{round(size / bytes_in_it, 1):g} {unit}"
    return "1 byte" if size == 1 else f"{size} bytes"


MAX_PARSED_BYTES = 64 * 2**20


class Content(Struct, frozen=True):
    records: int | None = None
    """Rows, items or members, where the format has such."""
    hollow: str | None = None
    """What it holds, if that amounts to nothing."""
    values: list[Any] | None = None
    """For a schema: one document, or one value for each record."""
    one_by_one: bool = False


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


def chunks_of(stream: Readable, deadline: Deadline) -> Iterator[bytes]:
    while chunk := stream.read(2**20):
        deadline.check()
        yield chunk


def whole(place: Path, limit: int = MAX_PARSED_BYTES) -> bytes:
    if place.stat().st_size > limit:
        raise TooLargeError(f"is over the {size_in_words(limit)} that are parsed or matched")
    return place.read_bytes()
