"""The numbers and words from which inputs are made."""

from __future__ import annotations

import re
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from types import CodeType, FunctionType
from typing import Any

from .job import PRODUCT, home_of
from .patterns import looks_like_a_pattern, matches_of

NUMBERS = (int, float, Decimal, Fraction)
LONGEST_TEXT = 5000
_MOST_NUMBERS, _MOST_WORDS = 24, 60
_LARGEST = 10**15
_DEPTH = 4


def is_number(value: Any) -> bool:
    return type(value) in NUMBERS and value == value and abs(value) < _LARGEST


class Pool:
    """What is added first is tried first."""

    def __init__(self, needed_keys: set[str]) -> None:
        self.numbers: dict[Any, None] = {}
        self.words: dict[str, None] = {}
        self.needed_keys = needed_keys

    def add(self, values: Iterable[Any], depth: int = 0) -> None:
        """A container gives its members, a pattern its matches, and a function of the product its constants."""
        for value in values if depth < _DEPTH else ():
            if is_number(value) and len(self.numbers) < _MOST_NUMBERS:
                self.numbers[value] = None
            elif type(value) is re.Pattern:
                self._add_words(matches_of(_text(value.pattern), value.flags & re.X))
            elif type(value) in (str, bytes):
                text = _text(value)
                self._add_words(matches_of(text) if looks_like_a_pattern(text) else [text] * (len(text) < 40))
            elif type(value) in (list, tuple, set, frozenset, dict):
                members = sorted(value, key=repr) if isinstance(value, (set, frozenset)) else value
                self.add(islice(members, _MOST_NUMBERS), depth + 1)
            elif type(value) is FunctionType and home_of(value.__code__.co_filename) == PRODUCT:
                self.add(_constants_of(value.__code__, value.__doc__), depth + 1)
                self.add(map(value.__globals__.get, value.__code__.co_names), depth + 1)

    def _add_words(self, words: list[str]) -> None:
        self.words.update(dict.fromkeys(filter(None, words[: max(0, _MOST_WORDS - len(self.words))])))

    @property
    def lengths(self) -> list[int]:
        return [n + step for n in self.numbers if type(n) is int and 2 < n <= LONGEST_TEXT for step in (0, 1, -1)]


def _text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode("latin-1")


def _constants_of(code: CodeType, documentation: str | None) -> list[Any]:
    nested = (each for inner in code.co_consts if isinstance(inner, CodeType) for each in _constants_of(inner, None))
    return [*(each for each in code.co_consts if each is not documentation), *nested]
