"""Small helpers for text that people and other programs wrote."""

import codecs
import re
from collections.abc import Sequence

_CONTROL_CHARACTERS = r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]"
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(data: bytes) -> str:
    """Text with `\\n` line ends, from whatever an editor or a Windows shell saved."""
    encoding = next((name for bom, name in _BOMS if data.startswith(bom)), "utf-8-sig")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.decode("cp1252" if encoding == "utf-8-sig" else encoding, errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def spelt_out(text: str) -> str:
    """Fit for JSON: the bytes of a name or an argument that are not UTF-8 become escapes such as `\\xff`."""
    try:
        return text.encode(errors="surrogateescape").decode(errors="backslashreplace")
    except UnicodeEncodeError:
        # Half of a UTF-16 pair, which stands for no byte.
        return text.encode(errors="backslashreplace").decode()


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:8000] and not data.startswith(tuple(bom for bom, _ in _BOMS))


def strip_colours(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;?]*[ -/]*[@-~]", "", text)


def inert(text: str) -> str:
    """Text from tests and agents must not move the cursor, nor start a line of its own."""
    return re.sub(_CONTROL_CHARACTERS, lambda found: " " if found[0].isspace() else ascii(found[0])[1:-1], text)


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(strip_colours(text[: limit * 20]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def some_of(names: Sequence[str], limit: int = 3) -> str:
    shown = ", ".join(names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit} more"


def word_set(text: str) -> frozenset[str]:
    """For tables of names, which read best as running text."""
    return frozenset(text.split())
