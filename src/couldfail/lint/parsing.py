"""A file's syntax tree, or why it has none."""

import re

from couldfail.core.readings import Absent, Found, Unreadable
from couldfail.lint.languages import DIALECTS
from couldfail.syntax.source import Source, grammar_of, parse


def parsed(path: str, text: str) -> Found[Source] | Unreadable:
    # Each file is read once, and the cache would keep hundreds of trees alive.
    reading = parse.__wrapped__(path, text)
    if isinstance(reading, Absent):
        return Unreadable("is in no language that lint reads")
    if isinstance(reading, Unreadable):
        again = parse.__wrapped__(path, _respelled(path, text))
        return again if isinstance(again, Found) else reading
    if error := reading.value.syntax.indentation_error(text):
        return Unreadable(f"does not parse near line {error.lineno}")
    return reading


def _respelled(path: str, text: str) -> str:
    for dialect in DIALECTS.values():
        for pattern, spelling in dialect.respellings.get(grammar_of(path) or "", ()):
            text = _on_the_same_lines(pattern, spelling, text)
    return text


def _on_the_same_lines(pattern: str, spelling: str, text: str) -> str:
    def respell(found: re.Match[str]) -> str:
        new = found.expand(spelling)
        lost = found[0].count("\n") - new.count("\n")
        return new + ("\\\n" if new.lstrip().startswith(("def", "async", "class", "type")) else "\n") * lost

    return re.sub(pattern, respell, text)
