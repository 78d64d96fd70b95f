"""Parsing: from a path and its text to a syntax tree, or to the reason why there is none."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache

from ast_grep_py import SgNode, SgRoot

from couldfail.core.limits import past_limit
from couldfail.core.readings import Absent, Found, Reading, Unreadable
from couldfail.syntax.bounded import within_limits
from couldfail.syntax.languages import LANGUAGES, language_of, suffix_of
from couldfail.syntax.languages.language import Language
from couldfail.syntax.nodes import field_text, first_line, last_line, parent_kind, parts, span

__all__ = ["Source", "field_text", "first_line", "last_line", "parent_kind", "parts", "span"]

MAX_DEPTH = 3000
_MAY_BE_EMPTY = frozenset({"string_content", "raw_string_literal_content", "doc_comment"})


@dataclass(frozen=True, eq=False)
class Source:
    path: str
    text: str
    language: str
    """Its name in `LANGUAGES`."""
    grammar: str
    root: SgNode

    @property
    def syntax(self) -> Language:
        return LANGUAGES[self.language]


def grammar_of(path: str) -> str | None:
    language = language_of(path)
    return language.grammars[suffix_of(path)] if language else None


@lru_cache(maxsize=512)
def parse(path: str, text: str) -> Reading[Source]:
    """`Absent` for a language that has no grammar here."""
    language = language_of(path)
    if language is None:
        return Absent()
    grammar = language.grammars[suffix_of(path)]
    return within_limits(text, grammar, lambda: _parsed(path, text, language, grammar))


def _parsed(path: str, text: str, language: Language, grammar: str) -> Reading[Source]:
    root = SgRoot(text, grammar).root()
    if _is_too_deep(root):
        return Unreadable(past_limit("", MAX_DEPTH, "levels").strip())
    fault = _fault(root)
    if fault is None or (language.own_parser and language.own_parser(text) is None):
        return Found(Source(path, text, language.name, grammar, root))
    for other, eased in language.second_tries(grammar, text):
        if _fault(root := SgRoot(eased, other).root()) is None:
            return Found(Source(path, text, language.name, other, root))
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


def _fault(root: SgNode) -> SgNode | None:
    if error := root.find(kind="ERROR"):
        return error
    # A token that the parser made up to get past an error has no width.
    return next(
        (node for node in root.find_all(regex="^$") if node.parent() and node.kind() not in _MAY_BE_EMPTY), None
    )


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
