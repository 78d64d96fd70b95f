"""A file's syntax tree, or why it has none."""

import re

from couldfail.core.readings import Absent, Found, Unreadable
from couldfail.syntax.source import Source, grammar_of, parse

_TYPESCRIPT = (
    (r"""\bimport\(\s*(['"])[^'"\n]*\1\s*\)""", "Import"),
    (r"(?<=[<,])\s?(in out|in|out) (?=[A-Z])", ""),
    (r"""(?<=['"]) (with|assert) \{[^}\n]*\}""", ""),
    (r"\bimport defer\b", "import"),
    (r"\b(abstract|declare) override\b", r"\1"),
)
_JSX = ((r"(?<!&)&(?!&)", "|"),)
_RESPELLINGS = {
    "python": ((r"(?m)^(\s*(?:(?:async )?def|class|type) \w+)\[(?:[^\[\]]|\[[^\[\]]*\])*\]", r"\1"),),
    "javascript": (*_TYPESCRIPT, *_JSX),
    "typescript": _TYPESCRIPT,
    "tsx": (*_TYPESCRIPT, *_JSX),
    "go": ((r"\bnew\(", "new_("), (r"\Z", "\n")),
    "rust": (
        (r"\b(raw|try)\b(?! (const|mut)\b)", r"\1_"),
        (r"\b(safe (?=fn|static)|unsafe (?=extern \"\w+\" \{))", ""),
        (r"#\[(cfg|allow|expect)\((?!test)[^\]\n]*\]", ""),
        (r"~|\$(?=\s)", "!"),
        (r"(?<=where )\(\)(?=:)", "Unit"),
    ),
}
"""Valid code that the grammars lack, in a spelling that they have. No rule can tell the two apart."""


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
    for pattern, spelling in _RESPELLINGS.get(grammar_of(path) or "", ()):
        text = _on_the_same_lines(pattern, spelling, text)
    return text


def _on_the_same_lines(pattern: str, spelling: str, text: str) -> str:
    def respell(found: re.Match[str]) -> str:
        new = found.expand(spelling)
        lost = found[0].count("\n") - new.count("\n")
        return new + ("\\\n" if new.lstrip().startswith(("def", "async", "class", "type")) else "\n") * lost

    return re.sub(pattern, respell, text)
