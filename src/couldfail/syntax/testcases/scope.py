"""What a test can name in its own file: helpers, fixtures, hooks, constants and imports."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from ast_grep_py import SgNode

from couldfail.core.roles import role_of
from couldfail.syntax.source import Source
from couldfail.syntax.testcases.conversion import convert, parts
from couldfail.syntax.testcases.languages import LANGUAGES
from couldfail.syntax.testcases.languages.language import Site, field_text
from couldfail.syntax.testcases.tree import Node, called, variable

_CONTAINERS = frozenset(
    ["module", "block", "program", "statement_block", "source_file", "declaration_list", "class_body"]
)
_DECLARATORS = frozenset(["assignment", "variable_declarator", "var_spec", "const_spec", "type_spec"])
_STATEMENTS = frozenset(["expression_statement", "if_statement", "try_statement", "with_statement", "for_statement"])
_NAMES_MEMBERS = frozenset({"usefixtures", "getfixturevalue", "MethodSource", "FieldSource"})


@dataclass(eq=False)
class Member:
    name: str
    place: SgNode

    @cached_property
    def code(self) -> Node:
        return convert(self.place)

    @cached_property
    def value(self) -> Node:
        """The function, or what the name is set to."""
        for node in self.code.kids if self.code.kind == "block" else (self.code,):
            if node.kind == "assign" and node.kids[0].value == self.name:
                return node.kids[1]
        return self.code

    @cached_property
    def mentions(self) -> set[str]:
        return mentions(self.code)


@dataclass(eq=False)
class Layer:
    """The members of one module, class, `describe` or `mod`."""

    members: dict[str, Member] = field(default_factory=dict)
    unasked: list[Member] = field(default_factory=list)
    imports: dict[str, str] = field(default_factory=dict)
    classes: dict[str, SgNode] = field(default_factory=dict)


class FileIndex:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.language = LANGUAGES[source.language]
        self.sites = self.language.sites(source)
        self._starts = [site.node.range().start.index for site in self.sites]
        self._layers: dict[SgNode, Layer] = {}
        self._scopes: dict[tuple[SgNode, ...], Scope] = {}

    def scope_of(self, site: Site) -> "Scope":
        containers = tuple(outer for outer in site.node.ancestors() if outer.kind() in _CONTAINERS)
        if self.source.syntax.inline_tests and not role_of(self.source.path).test_side:
            # The rest of the file is the program.
            containers = containers[:-1]
        if containers not in self._scopes:
            self._scopes[containers] = Scope([self.layer(node) for node in self._with_bases(containers)])
        return self._scopes[containers]

    def _with_bases(self, containers: tuple[SgNode, ...]) -> list[SgNode]:
        if not self.language.bases or len(containers) < 2:
            return list(containers)
        classes = self.layer(self.source.root).classes
        inherited = [classes[name] for name in self.ancestry(field_text(containers[0].parent() or containers[0]))]
        return [*containers[:-1], *inherited, containers[-1]]

    def ancestry(self, name: str) -> list[str]:
        """The classes in this file that the class `name` inherits from, nearest first."""
        classes = self.layer(self.source.root).classes
        found = [name] if name in classes else []
        for current in found:
            bases = self.language.bases(classes[current].parent() or classes[current]) if self.language.bases else []
            found.extend([base for base in bases if base in classes and base not in found])
        return found[1:]

    def layer(self, container: SgNode) -> Layer:
        if container not in self._layers:
            self._layers[container] = layer = Layer()
            for child in parts(container):
                self._add(layer, child)
        return self._layers[container]

    def _add(self, layer: Layer, child: SgNode) -> None:
        definition = child.field("definition") or child.field("declaration") or child
        if definition.kind() == "class_definition" and (body := definition.field("body")):
            layer.classes[field_text(definition)] = body
        span = child.range()
        if bisect_left(self._starts, span.start.index) < bisect_left(self._starts, span.end.index):
            return
        if imported := self.language.imports(child):
            layer.imports.update(imported)
            for name in imported:
                layer.members.pop(name, None)
            return
        names = _declared(definition)
        for name in names:
            layer.members[name] = member = Member(name, child)
            if self.language.runs_unasked(child, name):
                layer.unasked.append(member)
        if not names and child.kind() in _STATEMENTS and not re.match(r"""[rR]?["']|if __name__""", child.text()):
            layer.unasked.append(Member("", child))


def _declared(node: SgNode) -> list[str]:
    if name := field_text(node):
        return [name]
    declarators = [node] if node.kind() in _DECLARATORS else parts(node)
    declarators = [inner for outer in declarators for inner in (parts(outer) if "_list" in outer.kind() else [outer])]
    targets = [field_text(part) or field_text(part, "left") for part in declarators if part.kind() in _DECLARATORS]
    return [name for target in targets if not re.search(r"\w[.\[]", target) for name in re.findall(r"[\w$]+", target)]


@lru_cache(maxsize=64)
def file_of(source: Source) -> FileIndex:
    return FileIndex(source)


def mentions(code: Node) -> set[str]:
    found = set()
    for node in code.walk():
        if node.kind in ("name", "attr"):
            found.add(node.value)
        elif called(node) in _NAMES_MEMBERS:
            found.update(part.value for part in node.walk() if part.kind == "str")
    return found


class Scope:
    def __init__(self, layers: list[Layer]) -> None:
        """`layers` go from the innermost outwards."""
        self._layers = layers
        self.unasked = [member for layer in reversed(layers) for member in layer.unasked]

    def member(self, name: str | None) -> Member | None:
        for layer in self._layers:
            if name in layer.members:
                return layer.members[name]
        return None

    def origin(self, name: str) -> str | None:
        """Where an imported name comes from."""
        return next((layer.imports[name] for layer in self._layers if name in layer.imports), None)

    def used_by(self, names: Iterable[str]) -> list[Member]:
        """The members that run anyway, and those that they or `names` lead to."""
        return list(dict.fromkeys([*self._always_used, *self.reached_from(names)]))

    @cached_property
    def _always_used(self) -> list[Member]:
        return [*self.unasked, *self.reached_from(name for member in self.unasked for name in member.mentions)]

    def reached_from(self, names: Iterable[str]) -> list[Member]:
        reached: dict[Member, None] = {}
        pending = sorted(names)
        while pending:
            member = self.member(pending.pop())
            if member and member not in reached:
                reached[member] = None
                pending.extend(sorted(member.mentions))
        return list(reached)

    @cached_property
    def prepared(self) -> dict[str, Node]:
        """What set-up hooks assign."""
        assignments = (node for member in self.unasked for node in member.code.walk() if node.kind == "assign")
        return {name: node.kids[1] for node in assignments if (name := variable(node.kids[0])) and node.value == "="}
