"""Decides where marks go, and which of the watched lines each one speaks for."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from couldfail.runners.marks.style import Style
from couldfail.syntax.source import Source, field_text, first_line, last_line, parts, span

_SHORT_CIRCUITS = ("&&", "||", "??", "&&=", "||=", "??=")
_WORD = re.compile(r"""(?!(?:else|finally)$).*?[\w"'`]""", re.S)


class Spot(NamedTuple):
    """A mark at `start`, or one around what lies between `start` and `end`."""

    start: int
    end: int = 0
    is_value: bool = False


class _Part(NamedTuple):
    node: SgNode
    spot: Spot | None = None
    """What it runs under. None where no mark can tell."""
    sure: bool = True
    """Whether it runs whenever that spot is reached."""


def spots(source: Source, style: Style, lines: Collection[int]) -> dict[Spot, dict[int, bool]]:
    """For each spot its lines: True for one that runs when the spot is reached, False for one that may."""
    watched = sorted(lines)
    tokens: dict[int, list[_Part]] = defaultdict(list)
    functions: dict[int, list[_Part]] = defaultdict(list)
    waiting = [_Part(source.root)]
    while waiting:
        part = waiting.pop()
        node = part.node
        own = watched[bisect_left(watched, first_line(node)) : bisect_right(watched, last_line(node))]
        if not own or node.kind() in source.syntax.comments or style.is_inert(node):
            continue
        if node.is_named() and node.kind() in source.syntax.functions:
            part = _Part(node, _entry(node.field("body"), style))
            functions[first_line(node)].append(part)
        if not node.is_leaf() and not (node.kind() in source.syntax.strings and node.kind() != "template_string"):
            waiting += _children(part, style)
            continue
        texts = node.text().split("\n")
        for line in own:
            if _WORD.match(texts[line - first_line(node)]):
                tokens[line].append(part)
    found: dict[Spot, dict[int, bool]] = defaultdict(dict)
    for line in watched:
        deciding = _deciding(source, tokens[line], functions[line])
        for part in deciding if all(part.spot for part in deciding) else ():
            if part.spot:
                found[part.spot][line] = part.sure or found[part.spot].get(line, False)
    return dict(sorted(found.items()))


def _deciding(source: Source, tokens: list[_Part], functions: list[_Part]) -> list[_Part]:
    """A function's first line runs when it is entered. With other code on that line, less can be said."""
    if named := [part for part in functions if source.syntax.function_name(part.node)]:
        return [part._replace(sure=len(named) == 1) for part in named]
    if not functions:
        return tokens
    inside = [span(part.node) for part in functions]
    around = [part for part in tokens if not any(start <= span(part.node)[0] < end for start, end in inside)]
    return [*functions, *(part._replace(sure=False) for part in around)]


def _children(parent: _Part, style: Style) -> Iterator[_Part]:
    node, spot, sure = parent
    kind = node.kind()
    if kind in style.clauses:
        spot, sure = _clause_entry(node, style), True
    sure = sure and not style.is_lazy(node)
    lazy = ("right",) if field_text(node, "operator") in _SHORT_CIRCUITS else style.lazy.get(kind, ())
    optional = {span(child) for name in lazy if (child := node.field(name))}
    label = node.field("value") if kind in style.clauses else None
    body = None
    if kind in style.bodies:
        body = node.field(style.bodies[kind]) if style.bodies[kind] else parts(node)[0]
    for child in node.children():
        if not child.is_named():
            yield _Part(child, spot, sure)
        elif style.is_closed(child):
            yield _Part(child)
        elif body and span(child) == span(body) and child.kind() != style.braces:
            yield _Part(child, Spot(span(child)[0], end_of(child)))
        elif kind in style.blocks and not (label and span(child) == span(label)):
            yield _Part(child, None if style.is_prologue(child) else Spot(span(child)[0]))
        else:
            yield _Part(child, spot, sure and span(child) not in optional)


def _entry(body: SgNode | None, style: Style) -> Spot | None:
    if body is None:
        return None
    if body.kind() != style.braces:
        return Spot(span(body)[0], end_of(body), is_value=True)
    offset = next(span(child)[1] for child in body.children() if child.kind() == "{")
    for statement in parts(body):
        if not style.is_prologue(statement):
            break
        offset = end_of(statement)
    return Spot(offset)


def _clause_entry(clause: SgNode, style: Style) -> Spot | None:
    """None for an empty case, where a statement would change what falls through."""
    name = style.clauses[clause.kind()]
    body = clause.field(name) or next((part for part in parts(clause) if part.kind() == name), None)
    if body and (clause.kind() in style.blocks or body.kind() in style.blocks - {style.braces}):
        return Spot(span(body)[0])
    return _entry(body, style)


def end_of(node: SgNode) -> int:
    """A statement without a semicolon takes in the comment after it."""
    while inner := [child for child in node.children() if not child.kind().endswith("comment")]:
        if span(inner[-1])[1] < span(node)[1] and not node.children()[-1].kind().endswith("comment"):
            break
        node = inner[-1]
    return span(node)[1]
