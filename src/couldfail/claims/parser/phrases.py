"""Patterns over words. Unlike regular expressions, they cost next to nothing to prepare.

A pattern is a row of steps, with spaces between:

    a|b    one of these words           a|b?   one of them, or nothing
    @name  a word of a named set        *3     up to three words, none of which denies or doubts
    ^  $   the clause's start and end   ~      a run of auxiliaries and adverbs: "has now been"
    !a|b   the next word is none of these
"""

from collections.abc import Mapping, Sequence

from couldfail.claims.parser.vocabulary import DENIALS, DOUBTS, LINKS

_Step = tuple[str, frozenset[str], int]
_NOTHING: frozenset[str] = frozenset()
_LONGEST_LINK = 5


class Phrases:
    """One pattern a line. Each begins with a word that must be there, perhaps after `^`."""

    def __init__(self, patterns: str, **sets: frozenset[str]) -> None:
        self._patterns = patterns
        self._sets = sets
        self._by_first_word: dict[str, list[str]] = {}
        self._first_words = _NOTHING
        self._steps: dict[str, list[_Step]] = {}

    def spans(self, words: Sequence[str], head: int = 0) -> list[tuple[int, int]]:
        """Where a pattern matches. `^` also matches at `head`, where an opening phrase ends."""
        index = self._by_first_word or self._index()
        found: list[tuple[int, int]] = []
        if self._first_words.isdisjoint(words):
            return found
        for start, word in enumerate(words):
            if word not in index:
                continue
            for pattern in index[word]:
                if pattern[0] == "^" and start not in (0, head):
                    continue
                steps = self._steps.get(pattern) or self._prepare(pattern)
                end = _match(steps, 1, words, start + 1)
                if end >= 0:
                    found.append((start, end))
                    break
        return found

    def occur(self, words: Sequence[str], head: int = 0) -> bool:
        return bool(self.spans(words, head))

    def _prepare(self, pattern: str) -> list[_Step]:
        self._steps[pattern] = [_step(text, self._sets) for text in pattern.lstrip("^ ").split()]
        return self._steps[pattern]

    def _index(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for line in self._patterns.strip().split("\n"):
            pattern = line.strip()
            for word in _choices(pattern.lstrip("^ ").partition(" ")[0], self._sets):
                index.setdefault(word, []).append(pattern)
        self._by_first_word, self._first_words = index, frozenset(index)
        return index


def _choices(text: str, sets: Mapping[str, frozenset[str]]) -> frozenset[str]:
    if "@" not in text:
        return frozenset(text.split("|"))
    return _NOTHING.union(*(sets[part[1:]] if part[0] == "@" else (part,) for part in text.split("|")))


def _step(text: str, sets: Mapping[str, frozenset[str]]) -> _Step:
    if text == "$":
        return "end", _NOTHING, 0
    if text == "~":
        return "run", LINKS, _LONGEST_LINK
    if text[0] == "*":
        return "gap", _NOTHING, int(text[1:])
    if text[0] == "!":
        return "not", _choices(text[1:], sets), 0
    if text[-1] == "?":
        return "run", _choices(text[:-1], sets), 1
    return "word", _choices(text, sets), 0


def _match(steps: Sequence[_Step], number: int, words: Sequence[str], at: int) -> int:
    for sort, choices, most in steps[number:]:
        number += 1
        word = words[at] if at < len(words) else ""
        if sort == "word":
            if word not in choices:
                return -1
            at += 1
        elif sort == "not":
            if word in choices:
                return -1
        elif sort == "end":
            return -1 if word else at
        elif word and (sort == "gap" or word in choices):
            return _skip(steps, number, words, at, most)
    return at


def _skip(steps: Sequence[_Step], number: int, words: Sequence[str], at: int, most: int) -> int:
    """Try the steps after a run or gap at each length of it."""
    sort, choices, _ = steps[number - 1]
    for here in range(at, min(at + most, len(words)) + 1):
        if here > at:
            skipped = words[here - 1]
            if (skipped in DENIALS or skipped in DOUBTS) if sort == "gap" else skipped not in choices:
                break
        if (end := _match(steps, number, words, here)) >= 0:
            return end
    return -1
