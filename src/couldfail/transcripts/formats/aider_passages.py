"""Splits aider's history by speaker: `####` marks what was typed, `>` what aider printed. The rest is the model's."""

from collections.abc import Iterator
from itertools import chain, islice

from couldfail.transcripts.records import MAX_RECORD, TOO_LONG, Entry
from couldfail.transcripts.source import RefusedError

SESSION, TYPED, PRINTED, REPLIED = "#", "####", ">", ""
_LINE_BREAK = "  "
_LOOKED_AT = 200


def passages(entries: Iterator[Entry]) -> Iterator[tuple[str, int, str]]:
    """The mark, first line and text of each. Blank lines show only as gaps in the numbers of the entries."""
    start = list(islice(entries, _LOOKED_AT))
    # aider ends what it writes with two spaces, unless an editor has trimmed them. The model's headings have none.
    is_trimmed = not any(data.rstrip(b"\r\n").endswith(b"  ") for _, _, data in start if data[:1] in b">#")
    kind, first, size, previous, unclosed = REPLIED, 0, 0, 0, False
    lines: list[str] = []
    for _, number, data in chain(start, entries):
        text, gap = data.decode(errors="replace").rstrip("\r\n"), number - previous - 1
        closed, mark = is_trimmed or text.endswith(_LINE_BREAK), text.partition(" ")[0]
        # A reply comes after a blank line. Only the first line of a longer text that aider prints is marked.
        adjoins = kind == SESSION or (kind != REPLIED and not gap)
        if text.startswith("# aider chat started at "):
            mark, opens = SESSION, True
        elif not unclosed and ((mark == TYPED and closed) or (mark == PRINTED and (closed or adjoins))):
            text, opens = text[len(mark) + 1 :], mark == PRINTED or bool(gap)
        else:
            mark, opens = kind if unclosed or (kind == PRINTED and adjoins) else REPLIED, False
        if opens or mark != kind:
            yield kind, first, "\n".join(lines)
            kind, first, size, lines = mark, number, 0, []
        if (size := size + len(text) + gap) > MAX_RECORD:
            raise RefusedError(f"line {first}: {TOO_LONG}")
        lines.append("\n" * (gap if lines else 0) + (text if kind == REPLIED else text.removesuffix(_LINE_BREAK)))
        previous, unclosed = number, kind == PRINTED and not closed
    yield kind, first, "\n".join(lines)
