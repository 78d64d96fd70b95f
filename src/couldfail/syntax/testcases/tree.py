"""One small syntax tree for all five languages, so that each judgement on a test is written once.

| kind | value | kids |
|---|---|---|
| name, str, num, const | the text; `true`, `false`, `null` or `undefined` for const | |
| attr, keyword | the name | the object; the value |
| call | | callee, arguments |
| binary, unary | the operator | operands |
| list | | items; a `pair` for each entry of a mapping |
| assign | `=`, `+=`, or `let` for a declaration | target, value |
| function | its name | parameters, body, decorators |
| class | its name | bases, body |
| if | | condition, then, else |
| loop | | target, what it runs over or while, body |
| try, catch | | body, each catch, the rest; types, body |
| with | | items, body |
| import | the local name | a str: where it comes from |

Also: block, await, return, raise, jump, assert, index and template. Other nodes keep their grammar's kind.
"""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from couldfail.core.text import one_line
from couldfail.syntax.source import first_line, last_line

SELF = frozenset({"self", "this", "cls"})


class Node:
    __slots__ = ("_key", "kids", "kind", "place", "value")

    def __init__(self, kind: str, value: str, kids: "tuple[Node, ...]", place: SgNode) -> None:
        self.kind = kind
        self.value = value
        self.kids = kids
        self.place = place
        self._key: str | None = None

    @property
    def key(self) -> str:
        """Equal for code that differs only in comments and formatting."""
        if self._key is None:
            self._key = f"{self.kind}:{self.value!r}({','.join([kid.key for kid in self.kids])})"
        return self._key

    @property
    def line(self) -> int:
        return first_line(self.place)

    @property
    def end(self) -> int:
        return last_line(self.place)

    @property
    def text(self) -> str:
        return one_line(self.place.text())

    @property
    def args(self) -> "list[Node]":
        return [kid for kid in self.kids[1:] if kid.kind != "keyword"]

    def keyword(self, *names: str) -> "Node | None":
        return next((kid.kids[0] for kid in self.kids if kid.kind == "keyword" and kid.value in names), None)

    def make(self, kind: str, value: str = "", *kids: "Node") -> "Node":
        """A node that the source does not spell out, placed where this one is."""
        return Node(kind, value, kids, self.place)

    def walk(self) -> "Iterator[Node]":
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            if node.kids:
                pending.extend(node.kids[::-1])


def chain(node: Node) -> list[Node]:
    """The links of `a.b(c).d`, from the outermost to `a`."""
    links = [node]
    while node.kind in ("call", "attr", "index", "await") and node.kids:
        node = node.kids[0]
        links.append(node)
    return links


def dotted(node: Node) -> str:
    """`a.b.d` for `a.b(c).d(e)`."""
    return ".".join([link.value for link in reversed(chain(node)) if link.kind in ("name", "attr")])


def called(node: Node) -> str:
    """The last name of a call's callee; empty for anything else."""
    return node.kids[0].value if node.kind == "call" and node.kids[0].kind in ("name", "attr") else ""


def variable(node: Node) -> str | None:
    """`x` for `x`, `self.x` and `this.x`."""
    if node.kind == "name" or (node.kind == "attr" and node.kids[0].kind == "name" and node.kids[0].value in SELF):
        return node.value
    return None


def names_in(node: Node) -> set[str]:
    return {part.value for part in node.walk() if part.kind in ("name", "attr")}


def words_in(node: Node) -> set[str]:
    return {part.value for part in node.walk() if part.kind in ("name", "attr", "keyword", "str")}


def is_literal(node: Node) -> bool:
    if node.kind in ("list", "pair", "unary", "binary"):
        return all(is_literal(kid) for kid in node.kids)
    return node.kind in ("str", "num", "const")


def is_null(node: Node | None) -> bool:
    return node is not None and node.kind == "const" and node.value in ("null", "undefined")


def number(node: Node | None) -> float | None:
    digits = node and node.kind == "num" and re.match(r"\d*\.?\d+([eE][-+]?\d+)?", node.value.replace("_", ""))
    return float(digits[0]) if digits else None


def truth(node: Node) -> bool | None:
    """What a condition always is; None if that depends on the run."""
    if node.kind == "const":
        return node.value == "true"
    if node.kind == "num" and not re.match("0[xXbBoO]", node.value):
        return number(node) != 0
    if node.kind == "str":
        return bool(node.value)
    if node.kind == "unary" and node.value == "!":
        inner = truth(node.kids[0])
        return None if inner is None else not inner
    if node.kind != "binary":
        return None
    if node.value in ("&&", "||"):
        sides, decisive = [truth(kid) for kid in node.kids], node.value == "||"
        return decisive if decisive in sides else None if None in sides else not decisive
    left, right = (number(kid) for kid in node.kids)
    if left is None or right is None:
        return None
    outcomes = {"==": left == right, "!=": left != right, "<": left < right, ">": left > right}
    return (outcomes | {"<=": left <= right, ">=": left >= right}).get(node.value[:2])
