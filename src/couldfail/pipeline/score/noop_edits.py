"""Edits that change a file's text and not what it does. A test that fails on one is reading the source."""

import re
from collections.abc import Iterator
from itertools import pairwise

from couldfail.runners.families import family_named
from couldfail.syntax.source import Source, span

_VERBATIM = re.compile(r"string|template|jsx|comment|regex|literal$")


def respaced(source: Source) -> str:
    """With each gap between tokens widened, and a statement more, so that the syntax tree differs too."""
    edges = [0, *sorted(_gaps(source)), len(source.text)]
    widened = " ".join(source.text[start:end] for start, end in pairwise(edges))
    return f"{widened.rstrip()}\n{family_named(source.language).noop_statement}\n"


def commented(source: Source) -> str:
    """For a suite whose command lets no untidy code through."""
    return f"{source.text.rstrip()}{family_named(source.language).line_comment} The end.\n"


def _gaps(source: Source) -> Iterator[int]:
    waiting = [source.root]
    while waiting:
        children = waiting.pop().children()
        waiting += [child for child in children if not _VERBATIM.search(child.kind())]
        for left, right in pairwise(map(span, children)):
            if source.text[left[1] : right[0]] == " ":
                yield left[1]
