"""Parsing: from a path and its text to a syntax tree, or to the reason why there is none."""

import posixpath
from dataclasses import dataclass
from functools import lru_cache

from ast_grep_py import SgNode, SgRoot

from couldfail.core.readings import Absent, Found, Reading, Unreadable

_GRAMMARS = {
    ".py": "python",
    ".pyi": "python",
    ".js": "javascript",
    ".jsx": "javascript",
    ".mjs": "javascript",
    ".cjs": "javascript",
    ".ts": "typescript",
    ".mts": "typescript",
    ".cts": "typescript",
    ".tsx": "tsx",
    ".go": "go",
    ".rs": "rust",
    ".java": "java",
}


@dataclass(frozen=True, eq=False)
class Source:
    path: str
    text: str
    language: str
    """python, javascript (TypeScript included), go, rust or java."""
    grammar: str
    root: SgNode


@lru_cache(maxsize=64)
def parse(path: str, text: str) -> Reading[Source]:
    """`Absent` for a language that has no grammar here."""
    grammar = _GRAMMARS.get(posixpath.splitext(path)[1].lower())
    if grammar is None:
        return Absent()
    root = SgRoot(text, grammar).root()
    if error := root.find(kind="ERROR"):
        return Unreadable(f"does not parse near line {first_line(error)}")
    language = "javascript" if grammar in ("typescript", "tsx") else grammar
    return Found(Source(path, text, language, grammar, root))


def first_line(node: SgNode) -> int:
    return node.range().start.line + 1


def last_line(node: SgNode) -> int:
    return node.range().end.line + 1
