"""A file as what acts at run time: its imports, its exports and the shapes of its top-level items."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from ast_grep_py import SgNode

from couldfail.core.readings import Found
from couldfail.syntax.inline_tests import without_tests
from couldfail.syntax.languages.language import Language, Link
from couldfail.syntax.shape import BOUND, BOUND_MEMBER, MEMBER, NAME, Shape
from couldfail.syntax.source import parse

ATTRIBUTED = "attributed"
"""A Rust item together with the attributes before it."""
_OPENERS = frozenset("([,")
_CLOSERS = frozenset(")]}")


@dataclass(frozen=True)
class Outline:
    path: str
    text: str
    language: Language
    items: list[Shape] = field(default_factory=list)
    imports: dict[Link, int] = field(default_factory=dict)
    """Each with the number of items before it."""
    exports: set[str] = field(default_factory=set)


def outline(path: str, text: str, known: dict[str, Shape | None]) -> Outline | None:
    """None if the file cannot be read as code. `known` carries shapes over from another version of it."""
    reading = parse(path, without_tests(path, text))
    if not isinstance(reading, Found):
        return None
    source = reading.value
    language = source.syntax
    result = Outline(path, source.text, language)
    shapes: list[Shape] = []
    for node in source.root.children():
        conditional = bool(shapes) and shapes[-1].kind == "attribute_item"
        links = None if conditional else language.links(node, path)
        for link in links or ():
            if link.target:
                result.imports.setdefault(link, len(shapes))
            else:
                result.exports.add(link.name)
        if links is None:
            written = node.text()
            if written not in known or node.kind() == "import_declaration":
                try:
                    known[written] = shape_of(node, language)
                except RecursionError:
                    return None
            if shape := known[written]:
                shapes.append(shape)
    result.items.extend(_attached(shapes))
    return result


def shape_of(node: SgNode, language: Language, binds: bool = False, member: bool = False) -> Shape | None:
    kind = node.kind()
    if kind in language.names or kind in language.members:
        if member or kind in language.members:
            return Shape(BOUND_MEMBER if binds else MEMBER, node.text())
        return Shape(BOUND if binds else NAME, node.text())
    if kind in language.comments:
        text = node.text()
        return Shape("directive", text.strip()) if language.directive and language.directive.match(text) else None
    rewrite = language.rewrites.get(kind)
    children = node.children()
    if kind in language.numbers:
        shape = Shape(kind, node.text().lower().replace("_", ""))
    elif kind == "ERROR" or (kind in language.strings and not rewrite and kind != "template_string"):
        shape = Shape("string" if kind != "ERROR" else kind, node.text())
    elif not children:
        shape = Shape(kind, node.text()) if node.is_named() and kind != "block" else _token(kind)
    else:
        shape = Shape(kind, "", _children(node, kind, children, language, binds))
    return rewrite(node, shape) if rewrite else shape


@lru_cache(maxsize=1024)
def _token(kind: str) -> Shape:
    return Shape(kind)


def _children(node: SgNode, kind: str, children: list[SgNode], language: Language, binds: bool) -> tuple[Shape, ...]:
    binder = language.binders.get(kind)
    every = binder == "" or (binds and kind in language.patterns)
    bound = node.field_children(binder) if binder else ()
    member = node.field(language.member_fields[kind]) if kind in language.member_fields else None
    if binds and kind in language.accesses and member is not None and re.match(r"(self|cls)\.\w+$", node.text()):
        bound = [member]
    shapes = []
    for child in children:
        if shape := shape_of(child, language, every or child in bound, member is not None and child == member):
            shapes.append(shape)
    return tuple(_attached(_without_commas(kind, shapes)))


def _without_commas(kind: str, shapes: list[Shape]) -> list[Shape]:
    """The tree already separates what commas do, except in macros, in `a[1,]` and in `[a, , b]`."""
    if _token(",") not in shapes:
        return shapes
    kept = []
    for index, shape in enumerate(shapes):
        if shape.kind == ",":
            trailing = index + 1 < len(shapes) and shapes[index + 1].kind in _CLOSERS
            hole = index > 0 and shapes[index - 1].kind in _OPENERS
            if not (hole or (kind.startswith("token_") and not trailing) or (kind == "subscript" and len(shapes) == 5)):
                continue
        kept.append(shape)
    return kept


def _attached(shapes: list[Shape]) -> list[Shape]:
    """So that an attribute moves and goes with its item, and cannot go alone."""
    joined: list[Shape] = []
    leading: list[Shape] = []
    for shape in shapes:
        if shape.kind == "attribute_item" or (shape.kind == "directive" and shape.text.startswith("//go:embed")):
            leading.append(shape)
        elif leading:
            joined.append(Shape(ATTRIBUTED, "", (*leading, shape)))
            leading = []
        else:
            joined.append(shape)
    return joined + leading


def core(item: Shape) -> Shape:
    """The declaration under its attributes or `export`."""
    wrapped = item.kind in (ATTRIBUTED, "export_statement") and item.children
    return item.children[-1] if wrapped else item


def defined_by(item: Shape, language: Language) -> list[str]:
    """The names that a top-level item gives its file."""
    if item.kind == "export_statement" and any(child.kind == "default" for child in item.children):
        return ["default", *defined_by(core(item), language)]
    item = core(item)
    if item.kind == "decorated_definition":
        item = item.children[-1]
    if item.kind not in language.definitions and item.kind not in language.variables:
        return []
    if own := [child.text for child in item.children if child.kind == BOUND]:
        return own
    if item.kind in language.functions or item.kind == "impl_item":
        return []
    specs = [spec for child in item.children for spec in (child.children if child.kind.endswith("_list") else [child])]
    return [part.text for spec in specs for part in spec.children if part.kind == BOUND]
