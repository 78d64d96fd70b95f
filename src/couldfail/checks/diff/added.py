"""Keeping only what a change added. What merely moved, within a file or between files, was there before."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from couldfail.checks.diff.rule import Diff, Rule
from couldfail.core.change import FileChange
from couldfail.core.readings import Found
from couldfail.core.report import Finding
from couldfail.syntax.functions import prose
from couldfail.syntax.inline_tests import masked
from couldfail.syntax.source import Source, parse, span

PROSE_FILES = (".md", ".mdx", ".markdown", ".rst", ".txt", ".adoc")
FENCED = re.compile(r"^ *(```|~~~)[\s\S]*?^ *\1|`[^`\n]+`+", re.M)
_LINE_COMMENTS = {
    "--": "sql lua hs elm",
    ";": "clj lisp el ini asm",
    "%": "erl tex",
    "//": "c h cc cpp hpp cs fs kt kts scala groovy gradle swift dart zig php proto scss less m go rs java "
    "js jsx mjs cjs ts tsx mts cts vue svelte jsonc json5",
}
_LINE_COMMENT = {f".{suffix}": marker for marker, suffixes in _LINE_COMMENTS.items() for suffix in suffixes.split()}
_NO_COMMENTS = (".json", ".csv", ".tsv", ".jsonl", ".ipynb", ".svg", ".patch", ".diff", ".po")


class Hit(NamedTuple):
    rule: Rule
    line: int
    message: str
    key: str
    """Equal for the same thing in another place or layout."""
    last_line: int = 0


Detector = Callable[[str, str], Iterable[Hit]]
"""From a path and its text."""


def newly_added(
    diff: Diff, cue: re.Pattern[str], detect: Detector, concerns: Callable[[FileChange], bool]
) -> Iterator[Finding]:
    """`cue` matches some line of every hit. It spares the parsing of most files."""
    hits = {
        change.path: list(detect(change.path, change.new))
        for change in diff.changes
        if change.added and cue.search(change.added_text()) and concerns(change)
    }
    if not any(hits.values()):
        return
    spare: Counter[tuple[str, str]] = Counter()
    lost: dict[str, list[Hit]] = {}
    for change in diff.changes:
        if change.old_path and change.removed and cue.search(change.removed_text()):
            lost[change.path] = [hit for hit in detect(change.old_path, change.old) if _touches(hit, change.removed)]
            spare.update(_opening(hit) for hit in lost[change.path])
    new = []
    for change in diff.changes:
        for hit in hits.get(change.path, ()):
            if _touches(hit, change.added):
                spare[_opening(hit)] -= 1
                if spare[_opening(hit)] < 0:
                    new.append((change.path, hit))
    for path, hit in new:
        unclaimed = (old for old in lost.get(path, ())[:100] if spare[_opening(old)] > 0)
        if reworded := next((old for old in unclaimed if old.rule is hit.rule and _alike(old.key, hit.key)), None):
            spare[_opening(reworded)] -= 1
        else:
            yield hit.rule.at(path, hit.line, hit.message)


def _opening(hit: Hit) -> tuple[str, str]:
    """Re-wrapping changes where a comment's first line ends."""
    return hit.rule.id, " ".join(hit.key.split()[:4])


def _touches(hit: Hit, lines: frozenset[int]) -> bool:
    return not lines.isdisjoint(range(hit.line, max(hit.line, hit.last_line) + 1))


def _alike(old: str, new: str) -> bool:
    before, after = set(old.split()), set(new.split())
    return len(before & after) > max(1, min(len(before), len(after)) / 2)


def words_of(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))


def source_of(path: str, text: str) -> Source | None:
    """Without inline tests."""
    reading = parse(path, masked(path, text))
    return reading.value if isinstance(reading, Found) else None


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def comment_spans(path: str, text: str) -> list[tuple[int, int]]:
    """Comments and docstrings: from the syntax tree, or else by their markers outside quotes."""
    reading = parse(path, text)
    if isinstance(reading, Found):
        return [span(node) for node in prose(reading.value)]
    suffix = posixpath.splitext(path)[1].lower()
    if suffix in _NO_COMMENTS:
        return []
    marker = _LINE_COMMENT.get(suffix, "#")
    blocks = r"|/\*[\s\S]*?\*/" if marker == "//" or suffix in (".css", ".sql") else ""
    pattern = (
        rf""""(?:\\.|[^"\\\n])*"|'[^'\n]*'|((?<![^\s;]){re.escape(marker)}.*|<!--[\s\S]*?-->|\{{#.*?#\}}{blocks})"""
    )
    return [match.span() for match in re.finditer(pattern, text) if match[1]]


def blanked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    pieces, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            pieces += [text[position:start], re.sub(".", " ", text[start:end])]
            position = end
    return "".join([*pieces, text[position:]])
