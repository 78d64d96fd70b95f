"""What a Python file offers to others. It is read without a parser, so it may be broken, new, or read in a thread."""

import re
from collections.abc import Iterator

from couldfail.checks.names.scope import WORD
from couldfail.core.change import FileChange

_TEXT = re.compile(
    r"#.*|"
    + "|".join(
        rf"{q * 3}(?>[^\\{q}]|\\(?s:.)|{q}(?!{q * 2}))*+(?:{q * 3})?|{q}(?>[^\\{q}\n]|\\(?s:.))*+{q}?" for q in "\"'"
    )
)
_HEADER = re.compile(r"(?:async\s+)?(def|class)\s+(\w+)")
_TARGETS = re.compile(r"(?:from\s+\S+\s+)?import\b(.*)|(?:type\s+)?([\w,(\[][\w\s,()\[\]]*?)(?::(?!\s*$)|=(?!=))", re.S)
_OWN_ATTRIBUTE = re.compile(r"\b(?:self|cls)\.(\w+)\s*(?::|=(?!=))")


def differences(change: FileChange) -> tuple[set[str], set[str]]:
    """The names that have gone, and those that may now be called in another way."""
    old, new = _interface(change.old), _interface(change.new)
    return old.keys() - new.keys(), {name for name in old.keys() & new.keys() if old[name] != new[name]}


def _interface(text: str) -> dict[str, list[str]]:
    """Each name, with the statements that say how to call it."""
    found: dict[str, list[str]] = {}
    blocks: list[tuple[int, str, str]] = []
    decorators = ""
    for indent, statement in _statements(text):
        while blocks and blocks[-1][0] >= indent:
            blocks.pop()
        owner = blocks[-1][2] if blocks else None
        if any(kind == "def" for _, kind, _ in blocks):
            for name in _OWN_ATTRIBUTE.findall(statement):
                found.setdefault(name, [])
        elif statement.startswith("@"):
            decorators += statement
        elif header := _HEADER.match(statement):
            named = owner if owner and header[2] in ("__init__", "__new__") else header[2]
            found.setdefault(named, []).append(decorators + statement)
            blocks.append((indent, header[1], header[2]))
            decorators = ""
        elif targets := _TARGETS.match(statement):
            for name in WORD.findall(targets[1] or targets[2] or ""):
                found.setdefault(name, [])
            if owner:
                # A field of a data class is a parameter.
                found.setdefault(owner, []).append(statement)
    return found


def _statements(text: str) -> Iterator[tuple[int, str]]:
    """Each with its indentation, and without strings and comments."""
    lines: list[str] = []
    depth = 0
    for line in _TEXT.sub(lambda found: "" if found[0][0] == "#" else "''", text).split("\n"):
        lines.append(line)
        depth += sum(map(line.count, "([{")) - sum(map(line.count, ")]}"))
        if depth <= 0 and not line.endswith("\\"):
            if statement := " ".join(" ".join(lines).split()):
                yield len(lines[0]) - len(lines[0].lstrip()), statement
            lines, depth = [], 0
