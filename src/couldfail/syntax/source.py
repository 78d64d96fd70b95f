"""Parsing: from a path and its text to a syntax tree, or to the reason why there is none."""

import posixpath
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache

from ast_grep_py import SgNode, SgRoot

from couldfail.core.limits import past_limit
from couldfail.core.readings import Absent, Found, Reading, Unreadable
from couldfail.syntax.bounded import within_limits

MAX_DEPTH = 3000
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
_MAY_BE_EMPTY = frozenset({"string_content", "raw_string_literal_content", "doc_comment"})


@dataclass(frozen=True, eq=False)
class Source:
    path: str
    text: str
    language: str
    """python, javascript (TypeScript included), go, rust or java."""
    grammar: str
    root: SgNode


def grammar_of(path: str) -> str | None:
    return _GRAMMARS.get(posixpath.splitext(path)[1].lower())


@lru_cache(maxsize=512)
def parse(path: str, text: str) -> Reading[Source]:
    """`Absent` for a language that has no grammar here."""
    grammar = grammar_of(path)
    if grammar is None:
        return Absent()
    return within_limits(text, grammar, lambda: _parsed(path, text, grammar))


def _parsed(path: str, text: str, grammar: str) -> Reading[Source]:
    language = "javascript" if grammar in ("typescript", "tsx") else grammar
    root = SgRoot(text, grammar).root()
    if _is_too_deep(root):
        return Unreadable(past_limit("", MAX_DEPTH, "levels").strip())
    fault = _fault(root)
    if fault is None or (grammar == "python" and python_error(text) is None):
        return Found(Source(path, text, language, grammar, root))
    if grammar == "javascript":
        # Flow's annotations are mostly TypeScript's.
        typed = SgRoot(text, "tsx").root()
        if _fault(typed) is None:
            return Found(Source(path, text, language, "tsx", typed))
    if grammar == "typescript":
        eased = SgRoot(_eased(text), grammar).root()
        if _fault(eased) is None:
            return Found(Source(path, text, language, grammar, eased))
    return Unreadable(f"does not parse near line {first_line(fault)}")


def _is_too_deep(root: SgNode) -> bool:
    """Each step up a tree costs its depth. A level takes a character, so short nodes need no look."""
    level = [root]
    for depth in range(MAX_DEPTH):
        level = [child for node in level if _length(node) > MAX_DEPTH - depth for child in node.children()]
        if not level:
            return False
    return True


def _length(node: SgNode) -> int:
    place = node.range()
    return place.end.index - place.start.index


def _eased(text: str) -> str:
    """Two pieces of TypeScript that the grammar lacks, respelled at the same length. Both concern only types."""
    text = re.sub(r"^export type \*.*", lambda match: " " * len(match[0]), text, flags=re.M)
    # Generic call signatures with no semicolon between them.
    return re.sub(r"([\w>\])}]\n(?:\s*(?://.*|/\*(?:[^*]|\*(?!/))*\*/)\n)*\s*) (?=<)", r"\1;", text)


def _fault(root: SgNode) -> SgNode | None:
    if error := root.find(kind="ERROR"):
        return error
    # A token that the parser made up to get past an error has no width.
    return next(
        (node for node in root.find_all(regex="^$") if node.parent() and node.kind() not in _MAY_BE_EMPTY), None
    )


def python_error(text: str) -> Exception | None:
    """What this interpreter's own parser has against the text. It may be older than the code."""
    import ast

    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return error
    return None


def find_kinds(source: Source, kinds: Iterable[str], within: SgNode | None = None) -> list[SgNode]:
    """Nodes of these kinds, in the order of the text. Kinds that the grammar lacks match nothing."""
    known = [kind for kind in kinds if _has_kind(source.grammar, kind)]
    return (within or source.root).find_all(any=[{"kind": kind} for kind in known]) if known else []


@cache
def _has_kind(grammar: str, kind: str) -> bool:
    try:
        SgRoot("", grammar).root().find(kind=kind)
    except RuntimeError:
        return False
    return True


def span(node: SgNode) -> tuple[int, int]:
    """Character offsets."""
    where = node.range()
    return where.start.index, where.end.index


def parts(node: SgNode) -> list[SgNode]:
    """The named children, without comments."""
    return [child for child in node.named_children() if not child.kind().endswith("comment")]


def field_text(node: SgNode, name: str) -> str:
    child = node.field(name)
    return child.text() if child else ""


def parent_kind(node: SgNode) -> str:
    parent = node.parent()
    return parent.kind() if parent else ""


def first_line(node: SgNode) -> int:
    return node.range().start.line + 1


def last_line(node: SgNode) -> int:
    return node.range().end.line + 1
