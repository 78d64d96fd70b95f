"""A file cut into its named functions, and the top-level blocks that remain without them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ast_grep_py import SgNode

from couldfail.core.text import one_line
from couldfail.syntax.functions import qualified_name
from couldfail.syntax.languages.language import Link
from couldfail.syntax.outline import ATTRIBUTED, defined_by, shape_of
from couldfail.syntax.shape import Shape
from couldfail.syntax.source import Source, find_kinds, first_line, last_line, span

_ATTRIBUTES = ("attribute_item", "decorator")


@dataclass(eq=False)
class Part:
    source: Source
    nodes: Sequence[SgNode]
    """With what only names, exports or decorates it."""
    function: SgNode | None = None
    outer: "Part | None" = None
    inner: list["Part"] = field(default_factory=list)
    """The named functions directly within it, which are parts of their own."""

    @cached_property
    def span(self) -> tuple[int, int]:
        return span(self.nodes[0])[0], span(self.nodes[-1])[1]

    @property
    def text(self) -> str:
        return self.source.text[slice(*self.span)]

    @property
    def line(self) -> int:
        return first_line(self.nodes[0])

    @cached_property
    def own_lines(self) -> dict[int, str]:
        """Those that are not blank once its inner parts are taken out."""
        blanks = {inner: "\n" * inner.text.count("\n") for inner in self.inner}
        lines = enumerate(self.text_with(blanks).split("\n"), self.line)
        return {number: line.rstrip() for number, line in lines if line.strip(" \t,;")}

    @cached_property
    def own_text(self) -> str:
        return self.text_with(dict.fromkeys(self.inner, ""))

    @property
    def head(self) -> str:
        return next(iter(self.own_lines.values()), "")

    def text_with(self, replacements: "dict[Part, str]") -> str:
        pieces, (position, end) = [], self.span
        for inner in self.inner:
            pieces += [self.source.text[position : inner.span[0]], replacements.get(inner, inner.text)]
            position = inner.span[1]
        return "".join([*pieces, self.source.text[position:end]])

    @cached_property
    def _shapes(self) -> list[Shape]:
        return [shape for node in self.nodes if (shape := shape_of(node, self.source.syntax))]

    @cached_property
    def shape(self) -> Shape | None:
        """Without its inner parts. None if nothing in it acts at run time."""
        inner = {shape for part in self.inner for shape in part._shapes}
        inner |= {Shape(ATTRIBUTED, "", tuple(part._shapes)) for part in self.inner if part.nodes[1:]}

        def pruned(shape: Shape) -> Shape:
            return shape.having([pruned(child) for child in shape.children if child not in inner])

        shapes = [pruned(shape) if inner else shape for shape in self._shapes]
        return Shape("part", "", tuple(shapes)) if shapes else None

    @cached_property
    def names(self) -> list[str]:
        """What it defines. A function's name is qualified."""
        if self.function:
            return [qualified_name(self.source, self.function) or ""]
        if self.owner:
            return [self.owner]
        return [name for shape in self._shapes for name in defined_by(shape, self.source.syntax) if name != "default"]

    @cached_property
    def owner(self) -> str | None:
        """Its name, if it is a class or the like."""
        nodes = (node for top in self.nodes for node in (top, *top.named_children()))
        return None if self.function else next(filter(None, map(self.source.syntax.owner_name, nodes)), None)

    @property
    def short_name(self) -> str:
        return self.title.rpartition(".")[2]

    def looks_up(self, name: str) -> bool:
        """Also in types, which have no shape."""
        language = self.source.syntax
        kinds = {*language.names, "shorthand_property_identifier", "package_identifier"}
        found = (each for node in self.nodes for each in find_kinds(self.source, kinds, node) if each.text() == name)
        return any(
            self.source.text[span(each)[0] - 1] != "." or self.source.text[span(each)[0] - 2] == "." for each in found
        )

    def with_inner(self) -> Iterator["Part"]:
        yield self
        for inner in self.inner:
            yield from inner.with_inner()

    @property
    def title(self) -> str:
        return self.names[0] if self.names else one_line(self.head, 50).rstrip(" {(:;")

    @cached_property
    def callback_lines(self) -> frozenset[int]:
        """Its own lines that run only when a function without a name is called."""
        found = (each for node in self.nodes for each in find_kinds(self.source, self.source.syntax.functions, node))
        named = {part.function for part in (self, *self.inner)}
        lines = (range(first_line(each) + 1, last_line(each) + 1) for each in found if each not in named)
        return frozenset(line for some in lines for line in some if line in self.own_lines)

    @property
    def is_registered(self) -> bool:
        """Whether defining it also hands it to something: a decorator, an attribute or a call."""
        before = self.source.text[self.span[0] : span(self.function)[0]] if self.function else ""
        return self.text.startswith(("@", "#[")) or "(" in before

    @property
    def is_called_by_convention(self) -> bool:
        """Whether a framework or a base class may use it though no code spells its name."""
        is_member = "." in self.title or self.outer
        is_derived = self.owner and re.search(r"\w\(\s*\w|\b(extends|implements|for)\b", self.head)
        is_variable = not (self.function or self.owner)
        is_special = re.fullmatch(r"__\w+__|init|main|default|[A-Z]{3,7}", self.short_name)
        return bool(is_member or is_derived or is_variable or is_special or self.is_registered)


@dataclass(frozen=True)
class Parts:
    parts: list[Part]
    """In the order of the text."""
    links: dict[Link, SgNode]


def parts_of(source: Source) -> Parts:
    language = source.syntax
    links: dict[Link, SgNode] = {}
    found: list[Part] = []
    leading: list[SgNode] = []
    for node in source.root.named_children():
        if node.kind() in language.comments and not (language.directive and language.directive.match(node.text())):
            continue
        leading.append(node)
        if len(leading) == 1 and (linked := language.links(node, source.path)) is not None:
            links |= dict.fromkeys(linked, leading.pop())
        elif node.kind() not in _ATTRIBUTES:
            found.append(Part(source, leading))
            leading = []
    return Parts(list(_nested(found, _functions(source))), links)


def _functions(source: Source) -> list[Part]:
    language = source.syntax
    named = [node for node in find_kinds(source, language.functions) if language.function_name(node)]
    starts = [span(node)[0] for node in named]
    lists = language.statements.blocks | language.statements.entries | language.sequences | language.functions
    found = []
    for position, function in enumerate(named):
        whole, end = function, span(function)[1]
        before = span(named[position - 1])[1] if position else -1
        after = next((start for start in starts[position + 1 :] if start >= end), len(source.text))
        while (above := whole.parent()) and above.parent() and above.kind() not in lists:
            first, last = span(above)
            if first < before <= starts[position] or last > after:
                break
            whole = above
        nodes = [whole]
        while (previous := nodes[0].prev()) and previous.kind() in _ATTRIBUTES:
            nodes.insert(0, previous)
        found.append(Part(source, nodes, function))
    return found


def _nested(blocks: list[Part], functions: list[Part]) -> Iterator[Part]:
    """A function that is all of a block takes its place."""
    stack: list[Part] = []
    by_end = {part.span[1]: part for part in blocks}
    for function in functions:
        if (block := by_end.get(function.span[1])) and span(block.nodes[-1]) == function.span:
            function.nodes = by_end.pop(function.span[1]).nodes
            del function.span
    for part in sorted([*by_end.values(), *functions], key=lambda part: (part.span[0], -part.span[1])):
        while stack and stack[-1].span[1] < part.span[1]:
            stack.pop()
        if stack:
            part.outer = stack[-1]
            part.outer.inner.append(part)
        stack.append(part)
        yield part
