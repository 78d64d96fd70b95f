"""Texts that a regular expression matches, or just fails to."""

from __future__ import annotations

import random
import re
import sys
from typing import Any

# The parser has no public name.
_PARSER: Any = sys.modules.get("re._parser") or sys.modules["sre_parse"]
_CLASSES = {"DIGIT": "0179", "NOT_DIGIT": "a-", "SPACE": " \t\n", "NOT_SPACE": "a.", "WORD": "aZ_7é", "NOT_WORD": "-. "}
_SAMPLES = 6
_LONGEST_REPEAT = 70


def looks_like_a_pattern(text: str) -> bool:
    return len(text) < 500 and bool(re.search(r"\\[dswbSDW]|\[[^\]]+\][+*{?]|\(\?|\.[*+]|^\^|\w\|\w", text))


def matches_of(pattern: str, flags: int = 0) -> list[str]:
    try:
        parsed = _PARSER.parse(pattern, flags)
    except (re.error, ValueError):
        return []  # It only looked like one.
    dice = random.Random(0)
    return list(dict.fromkeys(_sample(parsed, dice) for _ in range(_SAMPLES)))


def _sample(items: Any, dice: random.Random) -> str:
    return "".join(_part(str(kind), value, dice) for kind, value in items)


def _part(kind: str, value: Any, dice: random.Random) -> str:
    if kind == "LITERAL":
        return chr(value)
    if kind == "RANGE":
        return chr(dice.choice((*value, sum(value) // 2)))
    if kind == "CATEGORY":
        return dice.choice(_CLASSES.get(str(value).partition("_")[2], "a"))
    if kind == "IN" and str(value[0][0]) != "NEGATE":
        return _sample([dice.choice(value)], dice)
    if kind in ("ANY", "NOT_LITERAL", "IN"):
        return dice.choice("ax1 -")
    if kind == "BRANCH":
        return _sample(dice.choice(value[1]), dice)
    if kind in ("SUBPATTERN", "ATOMIC_GROUP"):
        return _sample(value[-1] if kind == "SUBPATTERN" else value, dice)
    if kind.endswith("_REPEAT"):
        least, most, inner = value
        times = dice.choice((least, least + 1, least + 1, most if most < _LONGEST_REPEAT else least + 2))
        return "".join(_sample(inner, dice) for _ in range(min(times, most, _LONGEST_REPEAT)))
    return ""
