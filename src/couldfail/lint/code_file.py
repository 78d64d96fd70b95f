"""A file as the rules see it: the common syntax tree, cut into functions, with the links that it lacks."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from couldfail.syntax.source import Source, field_text, first_line, parts, span
from couldfail.syntax.testcases.conversion import convert
from couldfail.syntax.testcases.languages import LANGUAGES
from couldfail.syntax.testcases.tree import SELF, Node, chain

if TYPE_CHECKING:
    from couldfail.lint.languages.language import Dialect

REACH = 60
"""How many statements or uses a rule looks ahead. A bound keeps a huge function linear."""
_IMPORTS = frozenset({"import_statement", "import_from_statement", "import_declaration", "use_declaration"})
_LOOPS = frozenset({"loop_expression", "do_statement"})
_PASSES_THROUGH = frozenset({"await", "try_expression"})


class Unit:
    """A function without the functions inside it, or a file's top level."""

    def __init__(self, file: "CodeFile", node: Node, outer: "Unit | None", name: str, owner: str) -> None:
        self.file, self.node, self.outer, self.name, self.owner = file, node, outer, name, owner
        self.nodes: list[Node] = []
        self.kinds: dict[str, list[Node]] = defaultdict(list)
        self.named: Unit = outer.named if outer and not name else self
        """The innermost function with a name: a callback belongs to it."""

    @cached_property
    def _uses(self) -> dict[str, list[Node]]:
        found = defaultdict(list)
        for node in (*self.kinds["name"], *self.kinds["attr"]):
            found[node.value].append(node)
        return {name: sorted(nodes, key=self.file.order.__getitem__) for name, nodes in found.items()}

    def uses_after(self, name: str, node: Node) -> list[Node]:
        uses = self._uses.get(name, [])
        start = bisect_right(uses, self.file.order[node], key=self.file.order.__getitem__)
        return uses[start : start + REACH]

    @cached_property
    def _assignments(self) -> dict[str, list[Node]]:
        found = defaultdict(list)
        for node in self.kinds["assign"]:
            for name in bound(node.kids[0]):
                found[name].append(node)
        return found

    def assignment(self, name: str, before: Node) -> Node | None:
        """The latest one to this name, here or in a function around this one."""
        order = self.file.order
        known = self._assignments.get(name, [])
        end = bisect_right(known, order[before], key=order.__getitem__)
        for node in reversed(known[max(0, end - 2) : end]):
            if not self.file.is_within(before, node):
                return node
        return self.outer.assignment(name, before) if self.outer else None

    def origins(self, node: Node, steps: int = 3) -> list[Node]:
        """This expression, and those that the variables in it were assigned."""
        found, latest = [node], [node]
        for _ in range(steps):
            names = [part for each in latest for part in islice(each.walk(), REACH) if part.kind == "name"]
            assigned = (self.assignment(part.value, part) for part in names)
            values = (each.kids[1] for each in assigned if each and each.kids[1].kind != "function")
            latest = [value for value in dict.fromkeys(values) if value not in found][:8]
            found += latest
        return found

    @cached_property
    def head(self) -> str:
        """Its signature and the start of its body, where a docstring stands."""
        start, end = span(self.node.place)
        return self.file.source.text[start : min(end, start + 400)] if self.outer else ""

    @cached_property
    def result_type(self) -> str:
        place = self.node.place
        return field_text(place, "result") or field_text(place, "return_type") if self.outer else ""

    @cached_property
    def selves(self) -> frozenset[str]:
        receiver = re.match(r"\((\w+) ", field_text(self.named.node.place, "receiver")) if self.owner else None
        return SELF | {"Self", receiver[1] if receiver else "super"}

    @cached_property
    def marks(self) -> list[Node]:
        """Decorators and attributes. Those of TypeScript's methods and of Rust stand before the function."""
        if not self.outer:
            return []
        found = list(self.node.kids[2:])
        siblings = self.file.parent[self.node].kids
        at = self.file.index[self.node]
        for before in reversed(siblings[max(0, at - 5) : at]):
            start = span(before.place)[0]
            if not self.file.source.text[max(0, start - 2) : start].endswith(("#[", "@")):
                break
            found.append(before)
        return found


class CodeFile:
    def __init__(self, source: Source, dialect: "Dialect", left_out: frozenset[int] = frozenset()) -> None:
        """Items that start on a line of `left_out` are not read."""
        self.source, self.path, self.language = source, source.path, source.language
        self.dialect, self.tail_returns = dialect, source.syntax.statements.tail_returns
        self.parent: dict[Node, Node] = {}
        self.index: dict[Node, int] = {}
        self.order: dict[Node, int] = {}
        self.imports: dict[str, str] = {}
        """Where each imported name comes from."""
        root = _converted(source, left_out)
        self.units = [Unit(self, root, None, "", "")]
        self.unit_of: dict[Node, Unit] = {}
        pending = [(root, self.units[0], "")]
        while pending:
            node, unit, owner = pending.pop()
            self._complete(node)
            self.order[node] = len(self.order)
            unit.nodes.append(node)
            unit.kinds[node.kind].append(node)
            if node.kind == "function":
                receiver = re.findall(r"\w+", field_text(node.place, "receiver").partition("[")[0])
                owner = receiver[-1] if receiver else owner
                unit = self.unit_of[node] = Unit(self, node, unit, self._name_of(node), owner)
                self.units.append(unit)
            elif node.kind == "class":
                owner = node.value
            elif node.kind in ("impl_item", "trait_item", "abstract_class_declaration"):
                owner = (field_text(node.place, "type") or field_text(node.place, "name")).partition("<")[0]
            for at in range(len(node.kids) - 1, -1, -1):
                kid = node.kids[at]
                self.parent[kid], self.index[kid] = node, at
                pending.append((kid, unit, owner))

    def _complete(self, node: Node) -> None:
        """Adds what the common tree leaves out because judging a test does not need it."""
        if node.kind == "deep":
            whole = convert(node.place)
            node.kind, node.value, node.kids = whole.kind, whole.value, whole.kids
        kind = node.kind
        if kind in _IMPORTS:
            self.imports |= LANGUAGES[self.language].imports(node.place)
        elif kind == "function":
            body = node.place.field("body")
            braced = body is None or body.kind() in ("block", "statement_block")
            if self.tail_returns or not braced:
                node.kids = (node.kids[0], self._returning(node.kids[1]), *node.kids[2:])
        elif kind in _LOOPS:
            *_, block = (kid for kid in node.kids if kid.kind == "block" or kid is node.kids[0])
            condition = node.kids[-1] if kind == "do_statement" else node.make("block")
            node.kind, node.kids = "loop", (node.make("block"), condition, block)
        elif kind == "call" and node.kids[0].kind == "await":
            # The grammar reads `await f<T>()` as `(await f)<T>()`.
            node.kind, node.kids = "await", (node.make("call", "", *node.kids[0].kids, *node.kids[1:]),)
        elif kind in self.dialect.completions:
            self.dialect.completions[kind](self, node)

    def _returning(self, node: Node) -> Node:
        """With a `return` around each expression that is the function's value."""
        if node.kind in ("block", "match_arm"):
            node.kids = (*node.kids[:-1], *map(self._returning, node.kids[-1:]))
        elif node.kind in ("if", "match_expression"):
            node.kids = (node.kids[0], *map(self._returning, node.kids[1:]))
        elif node.kind == "match_block":
            node.kids = tuple(map(self._returning, node.kids))
        elif node.kind not in ("return", "loop", "assign", "jump", *_LOOPS):
            end = span(node.place)[1]
            if not self.tail_returns or not self.source.text[end : end + 40].lstrip().startswith(";"):
                return node.make("return", "", node)
        return node

    def _name_of(self, function: Node) -> str:
        holder = self.parent.get(function)
        if function.value or holder is None:
            return function.value
        named = holder.kind in ("assign", "pair", "public_field_definition", "field_definition")
        return holder.kids[max(0, self.index[function] - 1)].value if named else ""

    def above(self, node: Node) -> Iterator[Node]:
        """What holds this node, from the inside out, up to its function."""
        while (holder := self.parent.get(node)) and holder.kind != "function":
            yield holder
            node = holder

    def is_within(self, node: Node, outer: Node) -> bool:
        return node is outer or any(holder is outer for holder in self.above(node))

    def user(self, node: Node) -> tuple[Node, Node]:
        """What takes this node's value, past `await` and `?`, and the node as that sees it."""
        while (holder := self.parent[node]).kind in _PASSES_THROUGH:
            node = holder
        return holder, node

    def following(self, node: Node) -> Iterator[Node]:
        """The statements that run after this node, as far as the first that always leaves the function."""
        left = REACH
        for inner in (node, *self.above(node)):
            holder = self.parent.get(inner)
            if holder is None or holder.kind not in ("block", "try", "switch_case", "switch_default"):
                continue
            for statement in holder.kids[self.index[inner] + 1 : self.index[inner] + 1 + left]:
                if statement.kind != "catch":
                    left -= 1
                    yield statement
                    if statement.kind in ("return", "raise"):
                        return

    def finaliser(self, attempt: Node) -> Node | None:
        clauses = parts(attempt.place) if attempt.kind == "try" else []
        return attempt.kids[-1] if clauses and clauses[-1].kind() == "finally_clause" else None


def _converted(source: Source, left_out: frozenset[int]) -> Node:
    if not left_out:
        return convert(source.root)
    items = [convert(item) for item in parts(source.root) if first_line(item) not in left_out]
    for node in (node for item in items for node in item.walk() if node.kind == "block"):
        node.kids = tuple(kid for kid in node.kids if kid.line not in left_out)
    return Node("block", "", tuple(items), source.root)


def bound(target: Node) -> list[str]:
    """The variables or fields that an assignment to this sets."""
    if target.kind in ("name", "attr"):
        return [target.value]
    if target.kind == "index":
        return bound(target.kids[0])
    inner = target.kids[1:] if target.kind in ("tuple_struct_pattern", "pair_pattern") else target.kids
    return [name for kid in inner for name in bound(kid)]


def own(node: Node) -> Iterator[Node]:
    """Its nodes, without the insides of functions."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        if node.kind != "function":
            pending.extend(node.kids[::-1])


def calls_in(*nodes: Node) -> list[Node]:
    return [part for node in nodes for part in node.walk() if part.kind == "call"]


def links(node: Node) -> list[Node]:
    """As `chain`, and past Rust's `?`."""
    found = chain(node)
    while found[-1].kind == "try_expression":
        found += chain(found[-1].kids[0])
    return found


def path_of(node: Node) -> str:
    """`a.b.d` for `a.b(c)?.d(e)`."""
    return ".".join([link.value for link in reversed(links(node)) if link.kind in ("name", "attr")])


def plain(node: Node) -> Node:
    while node.kind in _PASSES_THROUGH and node.kids:
        node = node.kids[0]
    return node


def statements(node: Node) -> tuple[Node, ...]:
    """Without those that stand for nothing, such as `...` and `()`."""
    listed = node.kids if node.kind == "block" else (node,)
    return tuple(each for each in listed if each.kind not in ("const", "unit_expression"))
