"""Streams one JSON document of any size: the members of its top level, and its lists item by item."""

import re
from collections.abc import Iterator

from msgspec import DecodeError, Raw
from msgspec.json import Decoder

from couldfail.transcripts.lenient import ANYTHING, decode
from couldfail.transcripts.records import MAX_RECORD, TOO_LONG, Entry
from couldfail.transcripts.source import TranscriptStream

WINDOW = 2**18
_SKIP = Decoder(Raw)
_BLANK = re.compile(rb"\s*")
_TRAILING = "JSON is malformed: trailing characters (byte "


class _BrokenError(Exception):
    pass


class Document:
    def __init__(self, source: TranscriptStream) -> None:
        self.broken = ""
        """Why the entries stopped before the document's end."""
        self.followed = False
        """Whether another document comes after it."""
        self._stream = source.stream
        self._data = source.sample
        self._at = 0

    def entries(self) -> Iterator[Entry]:
        try:
            yield from self._items("") if self._peek() == b"[" else self._members()
            if rest := self._peek():
                self.followed = rest in b"[{"
                raise _BrokenError("more text follows the JSON document")
        except _BrokenError as error:
            self.broken = str(error)
        except RecursionError:
            self.broken = "the JSON is nested too deeply"

    def _members(self) -> Iterator[Entry]:
        self._take(b"{")
        more = self._peek() != b"}" or not self._take(b"}")
        while more:
            spelt = self._value()
            if not spelt.startswith(b'"'):
                raise _BrokenError("the JSON is malformed")
            key = str(decode(ANYTHING, spelt))
            self._take(b":")
            if self._peek() == b"[":
                yield key, 0, b"[]"
                yield from self._items(key)
            else:
                yield key, 0, self._value()
            more = self._take(b",}") == b","

    def _items(self, key: str) -> Iterator[Entry]:
        self._take(b"[")
        more = self._peek() != b"]" or not self._take(b"]")
        position = 0
        while more:
            position += 1
            yield key, position, self._value()
            more = self._take(b",]") == b","

    def _peek(self) -> bytes:
        if (mark := self._data[self._at : self._at + 1]).strip():
            return mark
        while True:
            blank = _BLANK.match(self._data, self._at)
            self._at = blank.end() if blank else self._at
            if self._at < len(self._data) or not self._read_more():
                return self._data[self._at : self._at + 1]

    def _take(self, allowed: bytes) -> bytes:
        mark = self._peek()
        if not mark or mark not in allowed:
            raise _BrokenError("the JSON is malformed" if mark else "the JSON breaks off")
        self._at += 1
        return mark

    def _value(self) -> bytes:
        self._peek()
        while True:
            size = _size_of_first(memoryview(self._data)[self._at :])
            left = len(self._data) - self._at
            # A number at the window's edge may go on beyond it.
            if size is not None and size < left - 2:
                break
            if size is None and left >= MAX_RECORD:
                raise _BrokenError(f"the JSON is malformed, or {TOO_LONG}")
            if not self._read_more():
                if size is None:
                    raise _BrokenError("the JSON is malformed or breaks off")
                break
        self._at += size
        return self._data[self._at - size : self._at]

    def _read_more(self) -> bool:
        left = len(self._data) - self._at
        more = self._stream.read(max(WINDOW, min(left, MAX_RECORD - left)))
        if more:
            self._data, self._at = self._data[self._at :] + more, 0
        return bool(more)


def _size_of_first(data: memoryview) -> int | None:
    """The length of the first value, or None if it does not end here."""
    try:
        _SKIP.decode(data)
    except DecodeError as error:
        # msgspec has no call for this, but says where the rest begins. Should its words change, `json` is only slower.
        message = str(error)
        if message.startswith(_TRAILING):
            return int(message[len(_TRAILING) : -1]) - 1
        # It says the same of half a surrogate pair near the end.
        if "truncated" in message and b"\\ud" not in bytes(data[-16:]).lower():
            return None
    else:
        return len(data)
    import json

    try:
        return json.JSONDecoder(strict=False).raw_decode(str(data, "latin-1"))[1]
    except ValueError:
        return None
