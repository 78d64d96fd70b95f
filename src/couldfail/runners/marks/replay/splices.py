"""Edits to a text that nest as its syntax does, so that any stretch of it can be written out with its own."""

from collections.abc import Iterable
from typing import NamedTuple

from ast_grep_py import SgNode

from couldfail.runners.marks.placing import end_of
from couldfail.syntax.nodes import span
from couldfail.syntax.source import Source

PROBE = " __cov_replay()"
"""What `probes/js/replay/hooks.cjs` offers. Jest lets a mock's factory use a name that starts with `__cov`."""
_FOOTER = "\n;function __cov_replay(){return __cov_replay.p||(__cov_replay.p=__couldfail_replay__(globalThis))}\n"


class Splice(NamedTuple):
    start: int
    end: int
    before: str = ""
    after: str = ""
    instead: str | None = None
    """Takes the place of the stretch, and of every other splice within it."""


def around(node: SgNode, before: str, after: str = "") -> Splice:
    return Splice(span(node)[0], end_of(node), before, after)


def instead(node: SgNode, text: str) -> Splice:
    return Splice(span(node)[0], end_of(node), instead=text)


def spliced(text: str, start: int, end: int, splices: Iterable[Splice]) -> str:
    """Of two splices around one stretch, the earlier is outside."""
    within = (each for each in splices if start <= each.start and each.end <= end)
    ordered = sorted(within, key=lambda each: (each.start, -each.end, each.instead is None))
    pieces: list[str] = []
    position, opened = start, [Splice(start, end)]
    for splice in (*ordered, None):
        while opened and (splice is None or opened[-1].end <= splice.start < end):
            closed = opened.pop()
            pieces += [text[position : closed.end], closed.after]
            position = max(position, closed.end)
        if splice and splice.start >= position:
            pieces += [text[position : splice.start], splice.before, splice.instead or ""]
            position = splice.start if splice.instead is None else splice.end
            opened.append(splice)
    return "".join(pieces)


def whole_file(source: Source, splices: Iterable[Splice], added: str = "") -> str:
    """No type is checked in it. What has to come first in a file, such as jest's docblock, stays first."""
    code = (node for node in source.root.children() if node.kind() not in ("comment", "hash_bang_line"))
    start = next((span(node)[0] for node in code), len(source.text))
    rest = spliced(source.text, start, len(source.text), splices)
    return f"{source.text[:start]}\n// @ts-nocheck\n{rest}\n;{added}{_FOOTER}"
