"""A file or a pipe as a stream of UTF-8, whatever it was compressed or encoded with."""

import codecs
import io
import json
import sys
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from itertools import chain
from typing import Any, BinaryIO

MAX_UNPACKED = 4 * 2**30
_CHUNK = 2**16
SAMPLE = 2**16
MAX_SAMPLE = 16 * 2**20

_COMPRESSIONS = {
    b"\x1f\x8b": ("gzip", "gzip"),
    b"\xfd7zXZ\0": ("xz", "lzma"),
    b"BZh": ("bzip2", "bz2"),
    b"\x28\xb5\x2f\xfd": ("zstd", "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"),
}


class RefusedError(Exception):
    """This cannot be read as a transcript. The message says why."""


class TranscriptStream:
    def __init__(self, file: BinaryIO) -> None:
        self.broken = ""
        """Why the stream stopped before its end."""
        start = file.read(SAMPLE)
        self.stream = file
        """Goes on from the end of `sample`."""
        if start.startswith(tuple(_COMPRESSIONS)) or _wide_encoding(start):
            self.stream = _file_of(self._plain(chain([start], iter(lambda: file.read(_CHUNK), b""))))
            start = self.stream.read(SAMPLE)
        self.sample = start.removeprefix(codecs.BOM_UTF8)
        """The first lines."""
        for _ in range(3):
            self.sample += self.stream.readline(MAX_SAMPLE - len(self.sample))

    def lines(self, limit: int) -> Iterator[bytes]:
        """A line longer than the limit comes in pieces."""
        first = [*io.BytesIO(self.sample)]
        if first and not first[-1].endswith(b"\n"):
            first[-1] += self.stream.readline(max(limit - len(first[-1]), 0))
        return chain(first, iter(partial(self.stream.readline, limit), b""))

    def _plain(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        start, chunks = _peek(chunks, 8)
        for magic, (name, module) in _COMPRESSIONS.items():
            if start.startswith(magic):
                start, chunks = _peek(_limited(self._decompressed(chunks, name, module)), 8)
                break
        if encoding := _wide_encoding(start):
            return (text.encode() for text in codecs.iterdecode(chunks, encoding, "replace"))
        return chunks

    def _decompressed(self, chunks: Iterator[bytes], name: str, module: str) -> Iterator[bytes]:
        try:
            library = import_module(module)
        except ImportError as error:
            raise RefusedError(f"it is compressed with {name}, and this Python lacks {module}") from error
        with library.open(_file_of(chunks)) as file:
            try:
                yield from iter(lambda: file.read1(_CHUNK), b"")
            except EOFError:
                self.broken = f"the {name} stream breaks off"
            except Exception as error:  # Each library has an error class of its own, with no common base.
                self.broken = f"the {name} stream is corrupt ({error})"


def _wide_encoding(start: bytes) -> str:
    """By JSON's own rule. Zeros at the start are a hole that a crash left."""
    encoding = json.detect_encoding(start)
    return "" if encoding.startswith("utf-8") or start.startswith(bytes(4)) else encoding


def _peek(chunks: Iterator[bytes], size: int) -> tuple[bytes, Iterator[bytes]]:
    start = b""
    while len(start) < size and (chunk := next(chunks, b"")):
        start += chunk
    return start, chain([start], chunks)


def _limited(chunks: Iterator[bytes]) -> Iterator[bytes]:
    total = 0
    for chunk in chunks:
        total += len(chunk)
        if total > MAX_UNPACKED:
            raise RefusedError(f"it unpacks to more than the limit of {MAX_UNPACKED // 2**20} MB")
        yield chunk


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._left = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        left = self._left or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(left))
        buffer[:size] = left[:size]
        self._left = left[size:]
        return size


def _file_of(chunks: Iterator[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_Chunks(chunks), _CHUNK)
