"""Marks for what the inputs have to do in one version of a file: run each changed piece, and decide both ways."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ast_grep_py import SgNode

from couldfail.core.text import one_line
from couldfail.runners.marks.replay.splices import PROBE, Splice, around, instead
from couldfail.runners.marks.styles import SCRIPT
from couldfail.syntax.nodes import field_text, first_line, last_line, parent_kind, parts, span
from couldfail.syntax.parts import Part
from couldfail.syntax.source import Source, find_kinds

NAMES = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
_COMPARISONS = ("<", "<=", ">", ">=", "==", "===", "!=", "!==")
_LOOPS = ("for_statement", "for_in_statement", "while_statement", "do_statement")
_LAZY = ("&&", "||", "??", "&&=", "||=", "??=")
_WORD = re.compile(r"(?!(else|finally|try|do)$)[^\s{}()\[\],;]")


class Goal(NamedTuple):
    unit: int
    is_base: bool
    text: str
    """What an input does to meet it. Empty for the entry to the unit, which shows only that it ran."""
    line: int = 0
    names: tuple[str, ...] = ()
    """Top-level names. A test that calls one of them meets it."""


@dataclass
class Goals:
    """Of all files. A goal that no mark carries stays missing."""

    found: list[Goal] = field(default_factory=list)

    def add(self, goal: Goal) -> int:
        self.found.append(goal)
        return len(self.found) - 1


class Marker:
    """Gathers the marks of one version of a file."""

    def __init__(self, source: Source, other: Source, goals: Goals, *, is_base: bool) -> None:
        self._other_text = other.text
        self.source, self._goals, self._is_base = source, goals, is_base
        self._hits: dict[SgNode, list[int]] = defaultdict(list)
        self._decisions: list[Splice] = []
        self._comparisons: list[Splice] = []

    def mark(self, unit: int, part: Part, lines: Collection[int], read_as: Collection[str]) -> None:
        """What a block has outside functions runs at load. Its goal is that one of the names `read_as` is read."""
        places: dict[SgNode | None, SgNode] = {}
        if part.function:
            self._hits[part.function].append(self._goal(unit, "", part.function))
        for node in _own_nodes(part):
            is_changed = any(first_line(node) <= line <= last_line(node) for line in lines)
            is_token = node.is_leaf() or node.kind() in ("string", "regex")
            if is_changed and is_token and _WORD.match(node.text()):
                place = self._place_of(node)
                is_outside = place is None or span(place)[0] < part.span[0] or place in part.nodes
                places.setdefault(part.function if is_outside else place, node)
            if node.kind() == "binary_expression" and (operator := node.field("operator")):
                self._compare(unit, node, operator, is_changed=is_changed)
            if is_changed and (is_null := _decides(node)) is not None and self._place_of(node):
                self._decide(unit, node, is_null=is_null)
        for place, token in places.items():
            if place is None:
                goal = self._goal(unit, f"read what {self._line(token)} sets up", token, read_as)
                for reader in self._readers(read_as):
                    self._hits[reader].append(goal)
            else:
                is_shared = sum(first_line(each) == first_line(token) for each in places.values()) > 1
                piece = f"`{one_line(place.text(), 30)}` on " if is_shared else ""
                self._hits[place].append(self._goal(unit, f"ran {piece}{self._line(token)}", token))

    def splices(self) -> list[Splice]:
        hits = [placed(place, f"{PROBE}.hit({','.join(map(str, goals))})") for place, goals in self._hits.items()]
        return [*ticks(self.source), *hits, *self._decisions, *self._comparisons]

    def _goal(self, unit: int, text: str, node: SgNode, names: Collection[str] = ()) -> int:
        return self._goals.add(Goal(unit, self._is_base, text, first_line(node), tuple(sorted(names))))

    def _line(self, node: SgNode) -> str:
        return f"the base's line {first_line(node)}" if self._is_base else f"line {first_line(node)}"

    def _decide(self, unit: int, node: SgNode, *, is_null: bool) -> None:
        outcomes = ("null", "other than null") if is_null else ("true", "false")
        text = f"made `{one_line(node.text(), 30)}` on {self._line(node)}"
        first, _ = (self._goal(unit, f"{text} {outcome}", node) for outcome in outcomes)
        self._decisions.append(around(node, f"{PROBE}.{'nullish' if is_null else 'truth'}({first},", ")"))
        # Only such a value tells `??` from `||`.
        if is_null and re.search(rf"(?<![\w$.]){re.escape(node.text())}\s*\|\|", self._other_text):
            goal = self._goal(unit, f"{text} 0, empty or false", node)
            self._decisions.append(around(node, f"{PROBE}.falsy({goal},", ")"))

    def _compare(self, unit: int, node: SgNode, operator: SgNode, *, is_changed: bool) -> None:
        if operator.text() in _COMPARISONS and not node.text().startswith("typeof"):
            where, goal = span(operator)[0] * 2 + self._is_base, -1
            if is_changed and operator.text()[0] in "<>" and self._place_of(node):
                goal = self._goal(unit, f"met the limit in `{one_line(node.text(), 30)}` on {self._line(node)}", node)
            self._comparisons += [around(node, f'{PROBE}.compare({where},{goal},"{operator.text()}",', ")")]
            self._comparisons += [instead(operator, ",")]

    def _readers(self, names: Collection[str]) -> set[SgNode]:
        uses = (node for node in find_kinds(self.source, NAMES) if node.text() in names) if names else ()
        return {place for node in uses if (place := self._place_of(node))}

    def _place_of(self, node: SgNode) -> SgNode | None:
        """The smallest piece around it that can take a mark, and runs it whenever it runs. None outside functions."""
        path = [node, *node.ancestors()]
        depth = next((n for n, each in enumerate(path) if _is_function(self.source, each)), None)
        return None if depth is None else next((each for each in path[:depth] if _takes_mark(each)), path[depth])


def ticks(source: Source) -> list[Splice]:
    """Loops count their turns, since nothing else can stop one that spins after an `await`."""
    bodies = (loop.field("body") for loop in find_kinds(source, _LOOPS))
    return [around(body, f"{{{PROBE}.tick();", "}") for body in bodies if body]


def _is_function(source: Source, node: SgNode) -> bool:
    return node.is_named() and node.kind() in source.syntax.functions


def _own_nodes(part: Part) -> Iterator[SgNode]:
    """Outer ones first."""
    inner = {node for each in part.inner for node in each.nodes}
    waiting = list(reversed(part.nodes))
    while waiting:
        node = waiting.pop()
        if node not in inner and node.kind() not in part.source.syntax.comments and not SCRIPT.is_inert(node):
            yield node
            waiting += reversed(node.children())


def _takes_mark(node: SgNode) -> bool:
    above = node.parent()
    if above is None or not node.is_named() or node.kind() == "statement_block":
        return False
    if node.kind() in SCRIPT.clauses or _is_bare_body(node, above):
        return True
    if above.kind() in SCRIPT.blocks:
        return node != above.field("value") and not SCRIPT.is_prologue(node)
    lazy = ("right",) if field_text(above, "operator") in _LAZY else SCRIPT.lazy.get(above.kind(), ())
    lazy = ("value",) if above.kind() in ("required_parameter", "optional_parameter") else lazy
    return any(node == above.field(name) for name in lazy)


def _is_bare_body(node: SgNode, above: SgNode) -> bool:
    name = SCRIPT.bodies.get(above.kind())
    return name is not None and (not name or node == above.field(name))


def placed(place: SgNode, mark: str) -> Splice:
    body, above = place.field("body"), place.parent()
    if place.kind() in ("switch_case", "switch_default"):
        return around(next(child for child in place.children() if child.kind() == ":"), "", f"{mark};")
    if body and (place.kind() == "catch_clause" or place.field("parameters") or place.field("parameter")):
        if body.kind() != "statement_block":
            return around(body, f"({mark},", ")")
        return around([body.children()[0], *prologue_of(body)][-1], "", f";{mark};")
    if above and _is_bare_body(place, above):
        return around(place, f"{{{mark};", "}")
    return around(place, f";{mark};") if parent_kind(place) in SCRIPT.blocks else around(place, f"({mark},", ")")


def prologue_of(body: SgNode) -> list[SgNode]:
    statements = parts(body)
    return statements[: next((n for n, each in enumerate(statements) if not SCRIPT.is_prologue(each)), None)]


def _decides(node: SgNode) -> bool | None:
    """None unless it is one operand of a decision, and else whether that asks for null rather than for truth."""
    if not node.is_named() or _passes_on(node) or node.kind() in ("true", "false", "number", "empty_statement"):
        return None
    above, is_comparison = node.parent(), field_text(node, "operator") in _COMPARISONS
    while above:
        operator = field_text(above, "operator") if above.kind() == "binary_expression" else ""
        if node == above.field("condition") or (operator in _LAZY and node == above.field("left")):
            return operator == "??"
        if is_comparison and field_text(above, "operator") in ("+", "-", "*"):
            return False
        if not _passes_on(above):
            break
        node, above = above, above.parent()
    return None


def _passes_on(node: SgNode) -> bool:
    is_logic = node.kind() in ("binary_expression", "unary_expression") and field_text(node, "operator") in (
        "&&",
        "||",
        "!",
    )
    return is_logic or node.kind() in ("parenthesized_expression", "expression_statement")
