"""The limits on parsing. Recovering from errors takes tree-sitter quadratic time and memory, in every grammar."""

from collections.abc import Callable
from typing import TypeVar

from ast_grep_py import SgNode, SgRoot

from couldfail.core.readings import Found, Unreadable
from couldfail.workspace.limited_fork import ends_within

MAX_PARSE_SECONDS, MAX_PARSE_BYTES = 2, 512 * 2**20
_SAFE_CHARACTERS, _SAFE_IN_SHELL = 16_000, 8_000
"""A text this short keeps that to seconds. A pipeline of 16,000 characters can take 900 MiB."""

_Parsed = TypeVar("_Parsed")


def within_limits(text: str, grammar: str, parsing: Callable[[], _Parsed]) -> _Parsed | Unreadable:
    if len(text) > (_SAFE_IN_SHELL if grammar == "bash" else _SAFE_CHARACTERS):
        seconds, memory = MAX_PARSE_SECONDS + len(text) // 200_000, MAX_PARSE_BYTES + 400 * len(text)
        if not ends_within(parsing, seconds, memory):
            return Unreadable(f"takes more to parse than the limit of {seconds} s or {memory >> 20} MiB")
    return parsing()


def root_of(text: str, grammar: str) -> Found[SgNode] | Unreadable:
    """The tree may hold syntax errors."""
    return within_limits(text, grammar, lambda: Found(SgRoot(text, grammar).root()))
