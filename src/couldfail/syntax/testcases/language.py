"""What each language's module provides."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ast_grep_py import SgNode

from couldfail.syntax.source import Source
from couldfail.syntax.testcases.claims import Claim
from couldfail.syntax.testcases.tree import Node


class Site(NamedTuple):
    """Where a test stands."""

    name: str
    groups: tuple[str, ...]
    start: int
    end: int
    node: SgNode


@dataclass(frozen=True)
class Double:
    """A mock, patch or stub."""

    owner: str
    """The dotted object or the module path that holds what is replaced."""
    name: str
    """`*` for all that the owner holds."""
    node: Node
    early: bool = False
    """Whether it is in place before the test file is imported."""


class Language(Protocol):
    def sites(self, source: Source) -> list[Site]: ...

    def code(self, site: Site) -> Node:
        """The test as a function node."""

    def surroundings(self, site: Site) -> list[Node]:
        """The decorators, attributes and tables of the groups that hold the test."""

    def imports(self, node: SgNode) -> dict[str, str]:
        """For each name that a statement imports, where it comes from."""

    def runs_unasked(self, member: SgNode, name: str) -> bool:
        """Whether a declaration beside the tests affects them without being named."""

    def claims(self, node: Node) -> list[Claim]:
        """What a call or attribute asserts; empty if it is not an assertion."""

    def skips(self, node: Node) -> bool:
        """Whether a mark or a statement skips the test or lets it fail."""

    def doubles(self, node: Node) -> Iterable[Double]: ...


def nested(nodes: Iterable[SgNode]) -> Iterator[tuple[SgNode, list[SgNode]]]:
    """Each of `nodes`, which are in source order, with those that enclose it. Asking for parents is far slower."""
    enclosing: list[SgNode] = []
    ends: list[int] = []
    for node in nodes:
        span = node.range()
        while ends and ends[-1] <= span.start.index:
            enclosing.pop()
            ends.pop()
        yield node, list(enclosing)
        enclosing.append(node)
        ends.append(span.end.index)


def of_kinds(root: SgNode, *kinds: str) -> list[SgNode]:
    return root.find_all(any=[{"kind": kind} for kind in kinds])


def field_text(node: SgNode, name: str = "name") -> str:
    child = node.field(name)
    return child.text() if child else ""
