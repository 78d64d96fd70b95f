"""Text from the work, for a comment on a forge, where it has to stay text.

Escapes are not enough there: mentions, references and emoji are found after Markdown is rendered, everywhere but in
code. So all that is not a plain word goes into a code span.
"""

import re

from couldfail.core.text import encodable, inert

MAX_TEXT_CHARACTERS = 600

_PIECE = re.compile(r"(?<!\S)(\(?)`([^`]+)`([.,;:)]*)(?!\S)|\S+")
# Seven hexadecimal digits are a commit, and some words are that. A tracker's `SHOP-abc` may be a link.
_PLAIN = re.compile(r"\(?(?!.*[a-fA-F]{7})(?:[A-Za-z]+|[A-Za-z][a-z]*(?:['-][a-z]+)+|[0-9]{1,6}|…)\)?[.,;:]?")


def code(text: str) -> str:
    text = _line(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    # Markdown takes one blank off each end, if both have one.
    pad = " " if text.strip() and (text[0] in "` " or text[-1] in "` ") else ""
    return f"{fence}{pad}{text or ' '}{pad}{fence}"


def literal(text: str) -> str:
    """Reads as a sentence. It must not start a line, where even a number means something."""
    line = _line(text)
    pieces = list(_PIECE.finditer(line))
    odd = [n for n, piece in enumerate(pieces) if not (piece[2] or _PLAIN.fullmatch(piece[0]))]
    words = [f"{piece[1]}{code(piece[2])}{piece[3]}" if piece[2] else piece[0] for piece in pieces]
    if odd:
        # One span from the first odd word to the last, as an assertion's message is unreadable in pieces.
        span = line[pieces[odd[0]].start() : pieces[odd[-1]].end()]
        stop = span[-1] if len(span) > 1 and span[-1] in ".,;:" else ""
        words[odd[0] : odd[-1] + 1] = [code(span.removesuffix(stop)) + stop]
    return " ".join(words)


def _line(text: str) -> str:
    line = inert(encodable(text[: MAX_TEXT_CHARACTERS + 1]))
    return line if len(line) <= MAX_TEXT_CHARACTERS else f"{line[: MAX_TEXT_CHARACTERS - 1]}…"
