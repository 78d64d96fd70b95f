"""The named functions of a file, and which of them a change touches."""

from collections.abc import Collection
from functools import lru_cache

from ast_grep_py import SgNode
from msgspec import Struct

from couldfail.syntax.source import Source, find_kinds, first_line, last_line, parent_kind, parts, span


class Function(Struct, frozen=True):
    name: str
    qualified: str
    """Joined by dots in every language: `Cart.total`, `outer.inner`."""
    start: int
    end: int
    """Lines from 1, both included. Decorators count."""


@lru_cache(maxsize=16)
def _functions(source: Source) -> tuple[Function, ...]:
    language = source.syntax
    found = []
    for node in find_kinds(source, language.functions):
        if name := language.function_name(node):
            whole = node.parent() if parent_kind(node) == "decorated_definition" else None
            found.append(
                Function(name, qualified_name(source, node) or name, first_line(whole or node), last_line(node))
            )
    return tuple(found)


def functions(source: Source) -> list[Function]:
    return list(_functions(source))


def qualified_name(source: Source, node: SgNode) -> str | None:
    """Of the innermost named function that is or holds this node."""
    language = source.syntax
    names: list[str] = []
    for above in (node, *node.ancestors()):
        if above.kind() in language.functions and (name := language.function_name(above)):
            names.append(name)
        if names and (owner := language.owner_name(above)):
            names.append(owner)
    return ".".join(reversed(names)) or None


def changed_functions(source: Source, lines: Collection[int]) -> list[Function]:
    """The innermost named function around each of these lines that holds code."""
    wanted = code_lines(source, lines)
    innermost: dict[int, Function] = {}
    for function in _functions(source) if wanted else ():
        innermost.update((line, function) for line in range(function.start, function.end + 1) if line in wanted)
    return list(dict.fromkeys(innermost[line] for line in sorted(innermost)))


def code_lines(source: Source, lines: Collection[int]) -> frozenset[int]:
    """Those that hold more than comments and docstrings."""
    pieces, position = [], 0
    for node in prose(source):
        start, end = span(node)
        pieces += [source.text[position:start], "\n" * source.text.count("\n", start, end)]
        position = max(position, end)
    code = "".join([*pieces, source.text[position:]]).split("\n")
    return frozenset(line for line in lines if 0 < line <= len(code) and code[line - 1].strip())


def prose(source: Source) -> list[SgNode]:
    """Comments and docstrings, in the order of the text."""
    comments = find_kinds(source, source.syntax.comments - {"line_continuation"})
    if not source.syntax.docstrings:
        return comments
    strings = source.root.find_all(kind="string", inside={"kind": "expression_statement"})
    alone = [node for node in strings if (statement := node.parent()) and len(parts(statement)) == 1]
    return sorted([*comments, *alone], key=span)
