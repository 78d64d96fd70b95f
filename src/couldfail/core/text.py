"""Small helpers for text that people and other programs wrote."""

import codecs
import re
from collections.abc import Sequence
from contextlib import suppress

from couldfail.core.errors import UsageError

_CONTROL_CHARACTERS = r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]"
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_CANDIDATES = ["utf_16", "utf_32", "cp1252", "latin_1"]
"""Given every encoding to choose from, the library reads `año` as Polish and `Café` as Chinese."""
IN_NO_TEXT = r"[\x00-\x06\x0e-\x19\x1c-\x1f]"


def encoding_of(data: bytes) -> str | None:
    """None for what is not text. The codec leaves a byte order mark in the text, so it can also write the text back."""
    # As git does. Most binaries end here, and most text in the next step, without loading the library.
    if b"\0" in data[:8000] and not data.startswith(_WIDE_MARKS):
        return None
    with suppress(UnicodeDecodeError):
        data.decode()
        return "utf_8"
    from charset_normalizer import from_bytes

    # Its measure of noise is turned off, as that rates coloured output and Japanese comments worse than junk.
    match = from_bytes(data, cp_isolation=_CANDIDATES, threshold=100, preemptive_behaviour=False).best()
    if match is None or re.search(IN_NO_TEXT, str(match)):
        return None
    return match.encoding + ("" if not match.bom else "_le" if data[0] == 0xFF else "_be")


def is_binary(data: bytes) -> bool:
    return encoding_of(data) is None


def decode(data: bytes, encoding: str | None = None) -> str:
    """With `\\n` line ends. This never fails, so that a log can always be quoted: of a file, ask `is_binary` first."""
    text = data.decode(encoding or encoding_of(data) or "utf_8", errors="replace")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def toml_text(data: bytes, name: str) -> str:
    """TOML is UTF-8 by its own rule."""
    before, *faulty = re.split("[\0\udc80-\udcff]", data.decode(errors="surrogateescape"), maxsplit=1)
    if faulty:
        line = before.count("\n") + 1
        raise UsageError(f"{name}, line {line}: this is not UTF-8 text, which TOML has to be: save it as UTF-8")
    return decode(data, "utf_8")


def encodable(text: str) -> str:
    """Fit for UTF-8: a byte that was no text, or half of a UTF-16 pair, becomes `?`."""
    return text.encode(errors="replace").decode()


def spelt_out(text: str) -> str:
    """Fit for JSON: the bytes of a name or an argument that are not UTF-8 become escapes such as `\\xff`."""
    try:
        return text.encode(errors="surrogateescape").decode(errors="backslashreplace")
    except UnicodeEncodeError:
        # Half of a UTF-16 pair, which stands for no byte.
        return text.encode(errors="backslashreplace").decode()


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
