"""A file cut into statements, each with its own tokens, grouped by the function that they are in."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from ast_grep_py import SgNode

from couldfail.syntax.names import string_value
from couldfail.syntax.source import Source, find_kinds, parent_kind, parts

_LOGGING = re.compile(
    r"((self|this|cls|\w)\.)?_*(log|logger|logging|LOG|LOGGER|Log|Logger|console|slog|klog|tracing)(\.|::)"
    r"(?!Fatal|Panic)\w+!?\(|(debug|trace|info|warn|error|eprintln|debug_assert\w*)!\(|debug\(|System\.err\.print"
)
_NOT_A_VALUE = re.compile(r"""[rRuU]?["'].*["'];?$|\.\.\.$|if (\w+\.)?TYPE_CHECKING:|if __name__ ==""", re.S)
_HOLES = frozenset({"interpolation", "template_substitution"})
_DECLARED_KINDS = frozenset({"identifier", "property_identifier"})
_SEPARATORS = frozenset({",", ";", ":", "->", "{", "}"})


class SourceToken(NamedTuple):
    text: str
    """Strings are in double quotes, however they were written."""
    node: SgNode


@dataclass(eq=False)
class Unit:
    """A statement without the statements inside it."""

    node: SgNode
    parent: "Unit | None"
    header: bool = False
    """The signature of a named function."""
    tokens: list[SourceToken] = field(default_factory=list)
    inner: list["Unit"] = field(default_factory=list)
    key: tuple[str, ...] = ()

    def within(self) -> list["Unit"]:
        return [deep for unit in self.inner for deep in (unit, *unit.within())]


@dataclass(eq=False)
class UnitGroup:
    """A named function, or one declaration outside any function."""

    source: Source
    name: str
    function: SgNode | None
    units: list[Unit] = field(default_factory=list)


def function_texts(source: Source) -> set[str]:
    return {node.text() for node in find_kinds(source, source.syntax.functions)}


def scopes(source: Source, unchanged: set[str]) -> list[UnitGroup]:
    """Named functions whose text is in `unchanged` are passed over."""
    reader = _Reader(source, unchanged)
    outside = UnitGroup(source, "", None)
    reader.visit(source.root, Unit(source.root, None), outside, ())
    for scope in (outside, *reader.functions):
        for unit in scope.units:
            unit.key = tuple(token.text for token in unit.tokens if token.text not in _SEPARATORS)
        scope.units = [unit for unit in scope.units if unit.key]
    declarations: dict[str, UnitGroup] = {}
    for unit in outside.units:
        name = _declared(unit)
        declarations.setdefault(name, UnitGroup(source, name, None)).units.append(unit)
    return [*reader.functions, *declarations.values()]


def _declared(unit: Unit) -> str:
    head = unit.key[: unit.key.index("=")] if "=" in unit.key[:12] else ()
    names = [token.text for token in unit.tokens[: len(head) + 1] if token.node.kind() in _DECLARED_KINDS]
    return f"={names[0]}" if head and names else "="


class _Reader:
    def __init__(self, source: Source, unchanged: set[str]) -> None:
        self.source = source
        self.language = source.syntax
        self.statements = self.language.statements
        self.skipped = self.statements.inert | self.language.comments
        self.starts_unit = self.statements.conditionals | self.statements.clauses
        self.unchanged = unchanged
        self.functions: list[UnitGroup] = []

    def visit(self, node: SgNode, unit: Unit, scope: UnitGroup, owners: tuple[str, ...]) -> None:
        kind = node.kind()
        if kind in self.skipped and node.is_named():
            return
        children = node.children()
        if kind in self.language.strings:
            self._string(node, children, unit, scope, owners)
            return
        if kind == "regex":
            unit.tokens.append(SourceToken(f'"{node.text()}"', node))
            return
        if not children or kind in ("not in", "is not"):
            if kind == "else" and parent_kind(node) not in self.statements.ternaries:
                unit = self._unit(node, unit, scope)
            unit.tokens.append(SourceToken(node.text(), node))
            return
        if owner := self.language.owner_name(node):
            owners = (*owners, owner)
        if kind in self.language.functions and (name := self.language.function_name(node)):
            if node.text() not in self.unchanged:
                self._function(node, (*owners, name))
            return
        if kind in self.starts_unit and node != unit.node:
            unit = self._unit(node, unit, scope)
        holds_statements = kind in self.statements.blocks
        for child in children:
            if holds_statements and child.is_named():
                self._statement(child, unit, scope, owners)
            elif kind in self.starts_unit or kind == "else_clause":
                self._part_of_branch(child, node, unit, scope, owners)
            else:
                self.visit(child, unit, scope, owners)

    def _part_of_branch(
        self, child: SgNode, node: SgNode, unit: Unit, scope: UnitGroup, owners: tuple[str, ...]
    ) -> None:
        """A branch needs no braces around its statement."""
        bare = child.kind().endswith(("_statement", "_declaration")) and child != node.field("initializer")
        if bare or (node.kind() == "match_arm" and child == node.field("value") and child.kind() != "block"):
            self._statement(child, unit, scope, owners)
        else:
            self.visit(child, unit, scope, owners)

    def _statement(self, node: SgNode, parent: Unit, scope: UnitGroup, owners: tuple[str, ...]) -> None:
        kind = node.kind()
        if kind in self.skipped:
            return
        if kind in ("expression_statement", "if_statement"):
            text = node.text()
            if _LOGGING.match(text) or (_NOT_A_VALUE.match(text) and _stands_alone(node)):
                return
        if parent.parent is None and not parent.header and self.language.links(node, self.source.path) is not None:
            return
        self.visit(node, self._unit(node, parent, scope), scope, owners)

    def _unit(self, node: SgNode, parent: Unit, scope: UnitGroup) -> Unit:
        unit = Unit(node, parent)
        parent.inner.append(unit)
        scope.units.append(unit)
        return unit

    def _function(self, node: SgNode, names: tuple[str, ...]) -> None:
        header = Unit(node, None, header=True)
        scope = UnitGroup(self.source, ".".join(names), node, [header])
        self.functions.append(scope)
        body = node.field("body")
        for child in node.children():
            if body is not None and child == body and not child.kind().endswith(("block", "body")):
                self._statement(child, header, scope, names)
            else:
                self.visit(child, header, scope, names)

    def _string(
        self, node: SgNode, children: list[SgNode], unit: Unit, scope: UnitGroup, owners: tuple[str, ...]
    ) -> None:
        holes = [child for child in children if child.kind() in _HOLES]
        text = string_value(node.text())
        for hole in holes:
            text = text.replace(hole.text(), "{}", 1)
        unit.tokens.append(SourceToken(f'"{text}"', node))
        for hole in holes:
            for expression in parts(hole)[:1]:
                self.visit(expression, unit, scope, owners)


def _stands_alone(node: SgNode) -> bool:
    inner = parts(node)
    return node.kind() == "if_statement" or (len(inner) == 1 and inner[0].kind() in ("string", "ellipsis"))
