"""The values to try in place of one. Each keeps its type, and the likeliest to tell two versions apart come first."""

from __future__ import annotations

import math
import random
import re
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from itertools import chain, islice, zip_longest
from pathlib import PurePath
from typing import Any

from .inputs import MAX_ITEMS, STEP, Node
from .pool import LONGEST_TEXT, NUMBERS, Pool, is_number

_TOKEN = re.compile(r"\d+|[^\W\d_]+|\s+|.", re.S)
_MARKS = (" ", "\n", "-", "_", ".", ",", "/", "\t", "é", "0", "<&>\"'", "\\", ":", "=", "\r\n", "%", "#", "ß", "*", "+")


def interleaved(sources: Iterable[Iterable[Any]]) -> Iterator[Any]:
    gap = object()
    return (each for each in chain.from_iterable(zip_longest(*sources, fillvalue=gap)) if each is not gap)


def as_type_of(value: Any, numbers: Iterable[Any]) -> Iterator[Any]:
    for number in filter(is_number, numbers):
        if type(value) is int:
            yield from {math.floor(number): None, math.ceil(number): None}
        elif type(value) is Decimal:
            yield Decimal(str(round(float(number), 6)).rstrip("0").rstrip(".") or "0")
        else:
            yield type(value)(float(number) if type(number) is Decimal else number)


def around(number: Any, value: Any) -> Iterator[Any]:
    exact = float(number) if type(number) is not int else number
    return as_type_of(value, (exact + step for step in ((0, 1, -1) if type(value) is int else (0, 0.01, -0.01))))


def resized(value: Any, length: int) -> Any:
    if isinstance(value, (set, frozenset, dict)):
        keys = list(value) if isinstance(value, dict) else sorted(value, key=repr)
        more = (n + max(keys) if type(keys[0]) is int else f"{keys[0]}{n}" for n in range(1, length - len(keys) + 1))
        keys = [*keys, *(more if {type(key) for key in keys} in ({int}, {str}) else ())][:length]
        return {k: value.get(k, value[keys[0]]) for k in keys} if isinstance(value, dict) else type(value)(keys)
    filler: Any = value or ("a" if type(value) is str else b"a" if type(value) is bytes else None)
    is_allowed = filler and 0 <= length <= (LONGEST_TEXT if isinstance(value, (str, bytes)) else 6 * MAX_ITEMS)
    return (filler * (length // len(filler) + 1))[:length] if is_allowed else value


def variations(value: Any, pool: Pool, others: list[Any], dice: random.Random) -> Iterator[Any]:
    """`others` are the rest of the input's parts."""
    kind = type(value)
    alike = [each for each in others if type(each) is kind and kind is not Node and kind is not bool][:4]
    if kind is Node and value.kind == STEP and value.fields:
        return iter([Node(STEP, value.origin, dict(list(value.fields.items())[:-1]))])
    if kind is bool:
        return iter([not value])
    if isinstance(value, Enum):
        return islice(type(value), 20)
    if is_number(value):
        sizes = [len(each) for each in others if type(each) in (str, list, tuple, dict, bytes)][:3]
        return _numbers(value, [*pool.numbers], [*filter(is_number, others)][:4] + sizes, dice)
    if kind is str:
        return interleaved([_texts(value, pool), _within_text(value, pool, dice), alike])
    if kind is bytes:
        return (each.encode() for each in variations(value.decode(errors="replace"), pool, [], dice))
    if kind in (list, tuple):
        sizes = [len(each) for each in alike] + [each for each in others if type(each) is int and each < 50][:2]
        same_sort = [each for each in alike if set(map(type, each)) == set(map(type, value)) or not value]
        others_too = interleaved([map(kind, _sequences(list(value), pool, sizes, dice)), same_sort])
        return others_too if _is_open_ended(value) else iter(())
    if kind in (set, frozenset):
        return map(kind, _sequences(sorted(value, key=repr), pool, [], dice))
    if kind is range:
        return (range(value.start, value.start + n * value.step, value.step) for n in (0, 1, 2, 3, 4, 7, *pool.lengths))
    if kind is dict:
        return _mappings(value, pool, dice)
    if isinstance(value, PurePath) and value.name:
        return (value.with_name(name) for name in (value.name.upper(), f"{value.name}.bak", f".{value.name}"))
    return chain(alike, _times(value, pool, alike)) if kind in (date, datetime, timedelta) else iter(alike)


def _is_open_ended(value: Any) -> bool:
    """A short or mixed tuple is a record."""
    return type(value) is list or (len(value) != 2 and len(set(map(type, value))) < 2)


def _numbers(value: Any, constants: list[Any], others: list[Any], dice: random.Random) -> Iterator[Any]:
    near = value if type(value) is int else float(value)
    plain = [
        near + 1,
        near - 1,
        0,
        1,
        2,
        near * 2,
        3,
        near // 2,
        7,
        10,
        near * 10,
        100,
        101,
        999,
        1000,
        10**6,
        -1,
        -near,
    ]
    parts = [] if type(value) is int else [near + 0.5, 0.5, 2.5, near + 0.004, near + 0.005, 0.125, 0.999, 0.1, 1e-7]
    drawn = [dice.uniform(0, 10 ** dice.randint(1, 5)) for _ in range(6)]
    return interleaved(
        [
            chain.from_iterable(around(each, value) for each in constants),
            as_type_of(value, [*plain, *(round(each, 2) for each in drawn), -round(drawn[0], 2)]),
            chain.from_iterable(around(each, value) for each in others),
            as_type_of(value, [*parts, *(float(each) * times for each in constants[:4] for times in (2, -1))]),
        ]
    )


def _texts(text: str, pool: Pool) -> Iterator[str]:
    words = list(pool.words)
    return interleaved(
        [
            ["", f" {text} ", text.upper(), text.lower(), " ", text[:1], text + text, text[:-1], text[1:], text[::-1]],
            (each for word in words for each in (word, text + word, word + text)),
            (each for mark in _MARKS for each in (text + mark, mark + text)),
            (resized(text, length) for length in (*pool.lengths, 2, 3, 300)),
            [text.title(), text.swapcase(), f"{text} {text}", f"{text}\n{text}", f"{text}\n\n{text}", f"{text},{text}"],
        ]
    )


def _within_text(text: str, pool: Pool, dice: random.Random) -> Iterator[str]:
    tokens = _TOKEN.findall(text)
    words = list(pool.words) or [" "]

    def others(token: str) -> Iterator[str]:
        if token.isdecimal() and len(token) < 15:
            numbers = islice(_numbers(int(token), list(pool.numbers), [], dice), 14)
            yield from (str(number).zfill(len(token) * token.startswith("0")) for number in numbers)
        yield from ("", token * 2, token.swapcase(), f" {token}", dice.choice(words), token + dice.choice(_MARKS))
        yield from (dice.choice(tokens), token + dice.choice(words), dice.choice(_MARKS), token[:1], dice.choice(words))

    def at(place: int) -> Iterator[str]:
        return ("".join([*tokens[:place], each, *tokens[place + 1 :]]) for each in others(tokens[place]))

    places = dice.sample(range(len(tokens)), min(len(tokens), 16))
    cuts = ("".join(part) for place in places for part in (tokens[:place], tokens[place:]))
    return interleaved([*map(at, places), cuts])


def _sequences(items: list[Any], pool: Pool, sizes: list[int], dice: random.Random) -> Iterator[list[Any]]:
    if not items:
        return
    yield from ([], items[:1], items[::-1], items + items[:1], items * 2, items[:-1], items[1:], items[:2])
    yield from ([items[0]] * 2, dice.sample(items, len(items)), items[1:] + items[:1], items + items[::-1])
    for length in (*pool.lengths[:9], *(size + step for size in sizes for step in (0, 1)), 7, 12):
        yield resized(items, length)
    for each in islice(variations(items[-1], pool, [], dice), 6 * (type(items[-1]) in (str, *NUMBERS))):
        yield from ([*items, each], [each, *items])
    if all(map(is_number, items)):
        yield from (list(as_type_of(items[0], (dice.randint(low, 12) for _ in range(5)))) for low in (0, 0, -5))
        yield from ([-each for each in items], [each * 0 for each in items])


def _mappings(mapping: dict[Any, Any], pool: Pool, dice: random.Random) -> Iterator[dict[Any, Any]]:
    keys = list(mapping)
    optional = [key for key in keys if key not in pool.needed_keys]
    yield from [{}] if len(optional) == len(keys) else []
    yield dict(reversed(list(mapping.items())))
    yield from ({key: each for key, each in mapping.items() if key != gone} for gone in optional[:12])
    if keys and pool.needed_keys.isdisjoint(keys):
        for key in islice(variations(keys[0], pool, [], dice), 10):
            yield {**mapping, key: mapping[keys[-1]]}
            yield {key if old == keys[0] else old: each for old, each in mapping.items()}
        yield from (resized(mapping, length) for length in pool.lengths[:6] if length <= MAX_ITEMS)


def _times(value: Any, pool: Pool, others: list[Any]) -> Iterator[Any]:
    counts = [n + step for n in pool.numbers if type(n) is int and 0 < n < 10**5 for step in (0, 1)][:12]
    units = ["days"] if type(value) is date else ["days", "seconds", "hours", "minutes"]
    steps = [timedelta(**{unit: count}) for count in (1, *counts, 2, 3, 4, 5, 6, 7, 30, 365) for unit in units]
    if type(value) is timedelta:
        yield from (timedelta(0), -value, value * 2, value + timedelta(microseconds=500_000), *steps)
    elif 100 < value.year < 9000:
        days = ((12, 31), (1, 1), (1, 31), (2, 28), (3, 1), (5, 31))
        yield from (value.replace(month=month, day=day) for month, day in days)
        yield value.replace(year=2024, month=2, day=29)
        yield from (each for step in steps for start in (value, *others[:1]) for each in (start + step, start - step))


def simpler(value: Any) -> Iterator[Any]:
    """A witness reads best as small as it can be while still ordinary, so nothing becomes zero or empty."""
    kind = type(value)
    if is_number(value):
        near = value if kind is int else float(value)
        smaller = as_type_of(value, (1, 2, 3, 5, 10, -1, -near, round(near), near // 2, near - 1))
        yield from (n for n in smaller if n and (abs(n) < abs(value) or (value < 0 < n)) and (n > 0 or value < 0))
    elif kind in (str, bytes, list) or (kind is tuple and _is_open_ended(value)):
        size = len(value)
        cuts = [(0, size // 2), (size // 2, size), (size // 4, size // 2), (size // 2, size * 3 // 4)]
        cuts += [(place, place + 1) for place in range(size if size < 24 else 0)]
        yield from (value[:start] + value[end:] for start, end in cuts if 0 < end - start < size)
    elif kind is dict and len(value) > 1:
        yield from ({key: each for key, each in value.items() if key != gone} for gone in value)


def neighbours(value: Any) -> list[Any]:
    """Other values of the same sort, which general logic treats as it does this one."""
    if is_number(value):
        near = value if type(value) is int else float(value)
        return list(
            as_type_of(value, (near + 1, near - 1, near + 2, near * 2, near * 3, near + 10, near * 10, near * 11))
        )
    if type(value) is str and value.strip():
        places = [found.start() for found in re.finditer(r"[^\W_]", value)] or [0]
        chosen = (places[0], places[len(places) // 2], places[-1])
        swap = {"z": "y", "Z": "Y", "9": "8"}
        return [value[:at] + swap.get(value[at], chr(ord(value[at]) + 1)) + value[at + 1 :] for at in chosen]
    if type(value) in (date, datetime) and 100 < value.year < 9000:
        return [value + timedelta(days) for days in (1, -1, 7, 365, 1461)]
    return []
