"""What each language's module provides."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ast_grep_py import SgNode

from couldfail.syntax.source import Source
from couldfail.syntax.testcases.claims import AssertedFact
from couldfail.syntax.testcases.tree import Node

if TYPE_CHECKING:
    from couldfail.syntax.testcases.definitions import TestDef

_STANDARD = re.compile(r"(node:|java\.|std\.|core\.)|(fmt|math|strings|strconv|sort|slices|errors|time|bytes)($|/)")
_GLOBALS = frozenset(
    {"Error", "TypeError", "RangeError", "Map", "Set", "Date", "RegExp", "Number", "parseInt", "parseFloat", "isNaN"}
)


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


@dataclass(frozen=True, kw_only=True)
class Frameworks:
    """How the test frameworks of one language spell things."""

    sites: Callable[[Source], list[Site]]
    code: Callable[[Site], Node]
    """The test as a function node."""
    surroundings: Callable[[Site], list[Node]] = lambda site: []
    """The decorators, attributes and tables of the groups that hold the test."""
    imports: Callable[[SgNode], dict[str, str]]
    """For each name that a statement imports, where it comes from."""
    runs_unasked: Callable[[SgNode, str], bool] = lambda member, name: False
    """Whether a declaration beside the tests affects them without being named."""
    claims: Callable[[Node], list[AssertedFact]]
    """What a call or attribute asserts; empty if it is not an assertion."""
    skips: Callable[[Node], bool] = lambda node: False
    """Whether a mark or a statement skips the test or lets it fail."""
    doubles: Callable[[Node], Iterable[Double]] = lambda node: ()
    definitions: tuple[str, ...]
    """Kinds of node in which a test's body may live on uncollected. So are the next two."""
    comments: tuple[str, ...] = ("comment",)
    long_string: str
    separator: str = "::"
    """Between the parts of a title."""
    named: "Callable[[Sequence[TestDef], str], list[TestDef]] | None" = None
    """The tests that a runner's name may mean, where it is no path of groups."""
    generates: "Callable[[TestDef, str], bool]" = lambda test, name: False
    """Whether a test is expanded into a function of this name."""
    is_shown_as: "Callable[[TestDef, str], bool]" = lambda test, name: False
    cases_nest: bool = False
    """Whether a test may become a module with its cases inside."""
    found_by_line: bool = False
    """Whether titles may be computed, so that only its line finds a test."""
    last_definition_wins: bool = False
    bases: Callable[[SgNode], list[str]] | None = None
    """Of a class, where tests and their helpers are inherited."""
    assignments_declare: bool = False
    catching_call: str | None = None
    """A function that turns its callback's failure into a value."""
    promises: bool = False
    lets_failures_through: str = "Error"
    """The broad exception that a failed assertion is not."""
    is_builtin: Callable[[str], bool] = _GLOBALS.__contains__
    is_standard: Callable[[str], bool] = lambda origin: bool(_STANDARD.match(origin))
    """Whether an import comes from the standard library."""
    imports_copy: bool = False
    """Whether patching a module leaves alone a name that was imported from it before."""
    modules_are_paths: bool = False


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
