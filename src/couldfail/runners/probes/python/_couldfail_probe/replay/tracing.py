"""Marks in the changed functions of both versions, which show what an input ran and what it compared."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Collection
from typing import Any

_NAME = "__couldfail_trace__"
_MOST_OPERANDS = 400
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_LOOKUPS = ("get", "startswith", "endswith")
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Mark:
    """One thing that a run can do. It is a goal, which some input has to reach, if it has `words`."""

    def __init__(self, unit: int, line: int, is_changed: bool, words: str) -> None:
        self.unit, self.line, self.is_changed, self.words = unit, line, is_changed, words


class Trace:
    def __init__(self) -> None:
        self.marks: list[Mark] = []
        self.hits: set[int] = set()
        self.operands: list[tuple[int, bool, Any]] = []
        self.orderings: set[int] = set()
        self.loops: dict[int, int] = {}
        """The marks of the base's loops, each with that of its body."""
        self.members: dict[int, list[tuple[Any, int]]] = {}
        """For a test against a list of constants: each, with the goal of giving just that."""
        self.hit = self.hits.add

    def decide(self, mark: int, value: Any) -> Any:
        """The mark for false follows the one for true."""
        self.hit(mark if value else mark + 1)
        return value

    def compare(self, mark: int, is_first: bool, value: Any) -> Any:
        if len(self.operands) < _MOST_OPERANDS:
            self.operands.append((mark, is_first, value))
        return value

    def take(self) -> tuple[frozenset[int], list[tuple[int, Any, Any]]]:
        """What was hit since the last time, and each pair of values that was compared."""
        pairs = []
        last: dict[int, Any] = {}
        for mark, is_first, value in self.operands:
            if not is_first and mark in last:
                pairs.append((mark, last[mark], value))
            last[mark] = value
        hits = frozenset(self.hits)
        self.hits.clear()
        self.operands.clear()
        return hits, pairs


TRACE = Trace()
setattr(builtins, _NAME, TRACE)


def _traced(method: str, place: ast.AST, *arguments: Any) -> ast.expr:
    given = [each if isinstance(each, ast.AST) else ast.Constant(each) for each in arguments]
    call = ast.Call(ast.Attribute(ast.Name(_NAME, ast.Load()), method, ast.Load()), given, [])  # type: ignore[arg-type]
    return ast.fix_missing_locations(ast.copy_location(call, place))


def _lines(node: Any) -> range:
    return range(node.lineno, node.end_lineno + 1)


def first_line(node: Any) -> int:
    return int(min(part.lineno for part in (node, *getattr(node, "decorator_list", ()))))


class Marker(ast.NodeTransformer):
    """Marks one unit's own lines within a function."""

    def __init__(self, unit: int, is_base: bool, own: Collection[int], changed: Collection[int]) -> None:
        self._unit, self._is_base, self._own, self._changed = unit, is_base, set(own), set(changed)
        self._decided: set[int] = set()

    def _mark(self, lines: range, words: str) -> int:
        line = min(self._changed.intersection(lines), default=0)
        place = f"the base's line {line}" if self._is_base else f"line {line}"
        TRACE.marks.append(Mark(self._unit, line or lines[0], bool(line), words.format(place) if line else ""))
        return len(TRACE.marks) - 1

    def _hit(self, lines: range, place: ast.AST) -> ast.stmt:
        return ast.copy_location(ast.Expr(_traced("hit", place, self._mark(lines, "ran {}"))), place)

    def generic_visit(self, node: Any) -> Any:
        is_own = getattr(node, "lineno", None) in self._own
        if is_own and isinstance(node, (ast.If, ast.While, ast.IfExp)):
            self._note_conditions(node.test)
        elif isinstance(node, ast.comprehension):
            for condition in node.ifs:
                self._note_conditions(condition)
        elif is_own and isinstance(node, ast.BoolOp):
            for operand in node.values[:-1]:
                self._note_conditions(operand)
        elif isinstance(node, ast.Assert) or type(node).__name__.startswith(("MatchValue", "MatchMapping")):
            return node
        super().generic_visit(node)
        for field in ("body", "orelse", "finalbody"):
            block = getattr(node, field, None)
            if isinstance(block, list) and not isinstance(node, ast.ClassDef):
                block[:] = [each for statement in block for each in self._with_mark(statement)]
        if is_own and isinstance(node, (*FUNCTIONS, ast.ExceptHandler)):
            head = range(first_line(node), max(node.body[0].lineno, node.lineno + 1))
            node.body.insert(0, self._hit(head, node.body[0]))
            # Something may hold on to the work's version, as a table of routes does.
            if isinstance(node, FUNCTIONS) and self._is_base:
                TRACE.marks[-1].words = TRACE.marks[-1].words or "ran the base's version"
        if not (is_own and isinstance(node, ast.expr)):
            return node
        self._note_operands(node)
        if id(node) not in self._decided:
            return node
        mark = self._mark(_lines(node), "made a condition on {} true")
        self._mark(_lines(node), "made a condition on {} false")
        return _traced("decide", node, mark, node)

    def visit_Constant(self, node: ast.Constant) -> ast.Constant:
        return node

    def _with_mark(self, statement: Any) -> list[ast.stmt]:
        is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
        if statement.lineno not in self._own or is_text or isinstance(statement, FUNCTIONS):
            return [statement]
        inner = getattr(statement, "body", None)
        end = max(inner[0].lineno, statement.lineno + 1) if inner else statement.end_lineno + 1
        mark: Any = self._hit(range(statement.lineno, end), statement)
        body = getattr(getattr(inner[0], "value", None), "args", None) if inner else None
        if self._is_base and isinstance(statement, (ast.For, ast.While)) and body and isinstance(body[0], ast.Constant):
            TRACE.loops[mark.value.args[0].value] = body[0].value  # type: ignore[assignment]
        return [mark, statement]

    def _note_conditions(self, node: ast.expr) -> None:
        if isinstance(node, ast.BoolOp):
            for operand in node.values:
                self._note_conditions(operand)
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            self._note_conditions(node.operand)
        else:
            self._decided.add(id(node))

    def _note_operands(self, node: Any) -> None:
        def noted(operands: list[Any], words: str = "") -> list[Any]:
            mark = self._mark(_lines(node), words)
            TRACE.orderings.update([mark] if words else [])
            return [_traced("compare", each, mark, not position, each) for position, each in enumerate(operands)]

        if isinstance(node, ast.Compare) and not isinstance(node.ops[0], (ast.Is, ast.IsNot)):
            words = "met the limit on {} exactly" * isinstance(node.ops[0], _ORDERINGS)
            members = [
                each.value for each in getattr(node.comparators[0], "elts", ()) if isinstance(each, ast.Constant)
            ]
            node.left, *node.comparators = noted([node.left, *node.comparators], words)
            if isinstance(node.ops[0], (ast.In, ast.NotIn)):
                spelt = ((each, repr(each)[:40].replace("{", "{{").replace("}", "}}")) for each in members)
                mark = len(TRACE.marks) - 1
                TRACE.members[mark] = [
                    (each, self._mark(_lines(node), f"came to {{}} with {text}")) for each, text in spelt
                ]
        elif isinstance(node, ast.Call) and node.args and not any(isinstance(a, ast.Starred) for a in node.args):
            if getattr(node.func, "id", "") in ("min", "max") and node.args[1:]:
                node.args = noted(node.args)
            elif isinstance(node.func, ast.Attribute) and node.func.attr in _LOOKUPS:
                node.func.value, node.args[0] = noted([node.func.value, node.args[0]])
