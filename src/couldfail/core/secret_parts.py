"""Finds known secrets in text: whole, and in the parts that a runner leaves when it shortens or compares them.

A secret may be made of words, and those words also stand in test names, in paths and in the messages by which a failure
is classified. So the more a piece reads like words, the more it takes to count.
"""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import compress, count
from urllib.parse import quote, quote_plus

from couldfail.core.text import word_set

SHORTEST_KNOWN = 6
"""A shorter value would also blot out ordinary words and numbers."""
MAX_PARTED_CHARACTERS = 8192
"""Parts are looked for in this much of each value."""

Span = tuple[int, int]

_PART = 8
_PART_IN_WORDS = 16
_BLOCK = 4
"""Every part holds a block that starts at a multiple of this, so only those are looked up."""
_CUT = rb"\.\.\.+|\?|\[\d{1,9} chars\]"
"""In ASCII, an ellipsis has become a question mark."""
_HUMP = r"[A-Z][a-z]{2,}+|My|I[dns]|To|O[fn]|Db|[A-Z]{2,5}(?=[A-Z][a-z]{3})"
_WORD = rf"(?![a-zA-Z]*[b-df-hj-np-tv-xz]{{6}})(?:[a-z]*+(?>{_HUMP})*+(?:[A-Z][a-z]?)?|[A-Z]++)"
_EVERYDAY = word_set(
    # What examples and local services use for a password.
    "password passwd secret secrets changeme example default postgres postgresql mariadb mongodb rabbitmq minioadmin "
    "elastic docker django testing development production staging localhost database disabled enabled required "
    "optional undefined unknown placeholder private public bearer 123456 "
    # What failures are classified by.
    "assert assertion expect expected failed failure passed skipped exception connect connection refused server "
    "service socket module package command directory function attribute argument arguments keyword missing defined "
    "fixture method property relation schema network unreachable authentication snapshot promise resolved "
    "timeout pytest python"
)


def reads_as_words(text: str) -> bool:
    """True of `test_total`, `KeyError`, `sha256` and `2024-01-15`, and seldom of eight characters of a key."""
    return all(
        re.fullmatch(_WORD, re.sub(r"(?<=[A-Za-z]{3})\d++$|^\d++$", "", word))
        for word in re.findall(r"[A-Za-z\d]+", text)
    )


class KnownValues:
    def __init__(self, values: Iterable[str]) -> None:
        kept = {value for value in map(str.strip, values) if len(value) >= SHORTEST_KNOWN}
        self._whole = {spelt for value in kept if value.lower() not in _EVERYDAY for spelt in _spellings(value)}
        # The scheme and host of an address are no secret, and messages name them.
        parted = {
            piece.encode("ascii", "replace")
            for spelt in self._whole
            if not _could_be_a_name(spelt) and "%3A%2F%2F" not in spelt
            for piece in re.split(r"\b\w{1,20}://(?:([^/@]*)@)?[^/?]*", spelt[:MAX_PARTED_CHARACTERS])
            if piece
        }
        self._joined = b"\0".join([b"", *sorted(parted), b""])
        windows = {piece[start : start + _PART] for piece in parted for start in range(len(piece) - _PART + 1)}
        # Indentation, rules and padding are in any log.
        self._parts = {part for part in windows if len(set(part.translate(None, b" \t\r\n-=_*."))) > 2}
        self._blocks = {block for piece in parted for start in range(_BLOCK) for block in _blocks(piece[start:])}
        self._blocks -= set(_blocks(b"    ----====....****"))

    def spans(self, text: str, plain: bytes) -> Iterator[Span]:
        """`plain` is the text with one byte for each character."""
        for spelt in filter(text.__contains__, self._whole):
            found = (match.span() for match in re.finditer(re.escape(spelt), text))
            yield from (span for span in found if not (_could_be_a_name(spelt) and _is_in_a_name(text, *span)))
        if self._blocks:
            for start, end in self._runs(plain):
                if end - start >= _PART_IN_WORDS or not reads_as_words(text[start:end]):
                    yield start, end
            for cut in re.finditer(_CUT, plain):
                if text[cut.start()] in ".…[":
                    yield from self._beside(text, plain, *cut.span())

    def _runs(self, plain: bytes) -> Iterator[Span]:
        """Stretches in which every eight characters are also in a secret."""
        start = end = 0
        for block in compress(count(0, _BLOCK), map(self._blocks.__contains__, _blocks(plain))):
            for place in range(max(0, block - _BLOCK + 1), block + 1):
                if plain[place : place + _PART] in self._parts:
                    if place >= end:
                        yield from [(start, end)] if end else []
                        start = place
                    end = place + _PART
        yield from [(start, end)] if end else []

    def _beside(self, text: str, plain: bytes, start: int, end: int) -> Iterator[Span]:
        """Next to a cut, as in `'Zq81H[24 chars]t77Kp'`, less is enough."""
        first, last = start - _BLOCK + 1, end + _BLOCK - 1
        while first > max(0, start - _PART_IN_WORDS) and self._holds(plain[first - 1 : start]):
            first -= 1
        while last < min(len(plain), end + _PART_IN_WORDS) and self._holds(plain[end : last + 1]):
            last += 1
        is_head = b"\0" + plain[first:start] in self._joined and not text[first - 1 : first].isalnum()
        is_tail = plain[end:last] + b"\0" in self._joined and not text[last : last + 1].isalnum()
        for left, right, is_an_end in ((first, start, is_head), (end, last, is_tail)):
            if right - left >= _BLOCK and (not reads_as_words(text[left:right]) or (is_an_end and right - left > 4)):
                yield left, right

    def _holds(self, piece: bytes) -> bool:
        # The set spares most cuts a search through all the secrets.
        return _blocks(piece)[0] in self._blocks and piece in self._joined


def _blocks(data: bytes) -> memoryview:
    return memoryview(data)[: len(data) - len(data) % _BLOCK].cast("I")


def _spellings(value: str) -> set[str]:
    encoded = (encode(value, safe="", errors="replace") for encode in (quote, quote_plus))
    # Runners indent the lines of a long value, or change their ends.
    lines = (line for line in map(str.strip, value.splitlines()) if len(line) >= _PART_IN_WORDS)
    return {value, json.dumps(value)[1:-1], repr(value)[1:-1], *encoded, *lines}


def _could_be_a_name(value: str) -> bool:
    return (
        len(value) < _PART_IN_WORDS and bool(re.fullmatch(r"[A-Z]?[a-z]+(_[a-z]+)*", value)) and reads_as_words(value)
    )


def _is_in_a_name(text: str, start: int, end: int) -> bool:
    """As `shipping` is in `test_shipping`, `src/shipping.py` and `has no attribute 'shipping'`."""
    # An escape or a colour code is no part of a name.
    before = re.sub(r"(\\[nrt]|%[\dA-F]{2}|[\[;]\d\d?m)$", " ", text[max(0, start - 12) : start])
    led = re.search(r"([\w/]|\w\.|(attribute|named?|module|package|argument|fixture|method) ['`])\Z", before)
    return bool(led or re.match(r"[\w/(]|\.\w| is not ", text[end : end + 8]))
