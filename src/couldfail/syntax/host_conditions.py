"""Whether a condition holds on a host. Every answer may be None, for one that depends on anything else."""

import ast
import operator
import re
import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from ast_grep_py import SgNode

from couldfail.syntax.languages.language import Host
from couldfail.syntax.source import Source, find_kinds

MAX_CONDITION = 400
_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, whole: item in whole,
    ast.NotIn: lambda item, whole: item not in whole,
}
_METHODS: dict[str, Callable[..., object]] = {
    "startswith": str.startswith,
    "endswith": str.endswith,
    "lower": str.lower,
    "tolowercase": str.lower,
    "includes": operator.contains,
    "contains": operator.contains,
    "equals": operator.eq,
}


def holds(source: Source, condition: str, host: Host) -> bool | None:
    """The condition is in Python's spelling."""
    value = _Values(source, host).of(_parsed(condition))
    return None if value is None else bool(value)


@lru_cache(maxsize=1024)
def _parsed(condition: str) -> ast.expr | None:
    line = " ".join(condition.split())
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(f"({line})", mode="eval").body if 0 < len(line) <= MAX_CONDITION else None
    except (SyntaxError, ValueError, MemoryError):
        return None


class _Values:
    def __init__(self, source: Source, host: Host) -> None:
        self._source, self._facts = source, _facts(source, host)
        self._followed: set[str] = set()
        self._asked = 0

    def of(self, node: ast.expr | None) -> Any:
        if isinstance(node, ast.Name | ast.Attribute | ast.Call | ast.Subscript) and ast.unparse(node) in self._facts:
            self._asked += 1
            return self._facts[ast.unparse(node)]
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name) if name not in self._followed:
                self._followed.add(name)
                asked, value = self._asked, self.of(_parsed(_only_value(self._source, name)))
                # Any other value, such as a flag or an empty list, may have been changed since.
                return value if self._asked > asked else None
            case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                values = tuple(map(self.of, items))
                return None if None in values else values
            case ast.UnaryOp(ast.Not() | ast.Invert(), operand):
                return None if (value := self.of(operand)) is None else not value
            case ast.BoolOp(how, operands):
                return self._joined(operands, decisive=isinstance(how, ast.Or))
            case ast.Call(ast.Attribute(ast.Name("cfg"), "all" | "any" as how), operands):
                return self._joined(operands, decisive=how == "any")
            case ast.Compare(left, [how], [right]) if type(how) in _COMPARISONS:
                return self._applied(_COMPARISONS[type(how)], [left, right])
            case ast.Call(ast.Attribute(subject, name), arguments, []) if name.lower() in _METHODS:
                return self._applied(_METHODS[name.lower()], [subject, *arguments])
        return None

    def _joined(self, operands: list[ast.expr], *, decisive: bool) -> bool | None:
        truths = [None if value is None else bool(value) for value in map(self.of, operands)]
        return decisive if decisive in truths else None if None in truths else not decisive

    def _applied(self, function: Callable[..., object], operands: list[ast.expr]) -> object:
        values = list(map(self.of, operands))
        try:
            return None if None in values else function(*values)
        except TypeError:
            return None


@lru_cache(maxsize=1024)
def _facts(source: Source, host: Host) -> dict[str, object]:
    facts = source.syntax.untestable.facts(host, source.text)
    return {asked: value for asked, value in facts.items() if not _is_forged(source, asked)}


@lru_cache(maxsize=1024)
def _is_forged(source: Source, asked: str) -> bool:
    """A file that assigns to `sys.platform`, or has a `process` of its own, is not asking about the host."""
    root = asked.partition(".")[0]
    assigned = rf"(?<![\w.]){re.escape(asked)}\s*=(?!=| False$)|\bas {root}\b(?<!typing as {root})"
    return root in source.text and (
        bool(re.search(assigned, source.text, re.M))
        or any(not re.search(r"= (False$|require\()", node.text()) for node in _bindings(source, root))
    )


def _bindings(source: Source, name: str) -> list[SgNode]:
    """The nodes that give this name a value, other than imports."""
    language, found = source.syntax, []
    for node in _names(source).get(name, ()):
        holder = node.parent()
        if holder and holder.kind() in language.patterns and holder.text() == name:
            node, holder = holder, holder.parent()
        if holder is None:
            continue
        field = "left" if "assignment" in holder.kind() else language.binders.get(holder.kind())
        if field == "" or holder.kind() in language.patterns or (field and node in holder.field_children(field)):
            found.append(holder)
    return found


@lru_cache(maxsize=16)
def _names(source: Source) -> dict[str, list[SgNode]]:
    found: dict[str, list[SgNode]] = {}
    for node in find_kinds(source, source.syntax.names):
        found.setdefault(node.text(), []).append(node)
    return found


@lru_cache(maxsize=1024)
def _only_value(source: Source, name: str) -> str:
    """Of a name such as `WINDOWS`, if the file binds it once. A parameter's default is not its only value."""
    bindings = _bindings(source, name)
    if len(bindings) != 1 or re.search("parameter|pattern|for_|range|augmented", bindings[0].kind()):
        return ""
    value = bindings[0].field("right") or bindings[0].field("value")
    return source.syntax.untestable.condition(value.text()) if value else ""
