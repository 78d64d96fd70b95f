"""The lines of a Markdown file that a reader sees, and the rows that either dialect makes of them."""

import re
from enum import Enum, auto

from msgspec import Struct

from couldfail.board.sources.model import Status

_FENCE = re.compile(r"[\s>]*(?:(?:[-*+]|\d+[.)])\s+)?(`{3,}(?=[^`]*$)|~{3,}(?=[^~]*$))")
_UNSEEN = re.compile(r"[\ufeff\u200b\u200e\u200f]|\x1b\[[0-9;]*m")
_COMMENT = re.compile(r"`[^`]*`|(<!--.{0,2000}?-->)")


class MarkdownLine(Struct, frozen=True):
    number: int
    start: int
    """Where it starts in the file's text."""
    text: str
    """With blanks in place of comments, so that positions hold."""


class Row(Struct, kw_only=True):
    line: int
    id: str
    title: str
    status: Status
    word: str
    is_gate: bool
    owner: str = ""
    description: str = ""
    in_table: bool
    status_at: tuple[int, int]
    note_at: tuple[int, int] | None = None


class Doubt(Enum):
    """When something that did not parse is taken for a task."""

    ALWAYS = auto()
    UNLESS_LISTED = auto()
    """Unless its id is that of a task that did parse."""
    IF_KINDRED = auto()
    """The same, where its id is spelt as this file's tasks are, or none parsed."""
    IF_ALONE = auto()
    """Only where nothing else parsed."""


class SuspectRow(Struct, frozen=True):
    line: int
    why: str
    doubt: Doubt = Doubt.ALWAYS
    id: str = ""


def visible_lines(text: str) -> tuple[list[MarkdownLine], list[MarkdownLine]]:
    """Code and comments are blank. Also the lines of a fence or comment that is never closed, from its first."""
    lines, hidden, start = [], [], 0
    closing: re.Pattern[str] | None = None
    parts = re.split(r"(\r\n?|\n)", text)
    for number, (typed, end) in enumerate(zip(parts[::2], [*parts[1::2], ""], strict=True), 1):
        shown = _UNSEEN.sub(lambda found: " " * len(found[0]), typed)
        if closing:
            hidden.append(MarkdownLine(number, start, typed))
            closed = closing.search(typed)
            shown = " " * closed.end() + shown[closed.end() :] if closed else ""
            if closed:
                closing, hidden = None, []
        elif fence := _FENCE.match(shown):
            closing = re.compile(rf"^[\s>]*{fence[1]}{fence[1][0]}*\s*$")
        elif shown.lstrip().startswith("<!--") and "-->" not in shown:
            closing = re.compile("-->")
        elif "-->" in shown:
            shown = _COMMENT.sub(lambda found: " " * len(found[0]) if found[1] else found[0], shown)
        if closing and not hidden:
            hidden, shown = [MarkdownLine(number, start, "")], ""
        lines.append(MarkdownLine(number, start, shown))
        start += len(typed) + len(end)
    return lines, hidden
