"""What the rest of this package needs to know about a language. Node kinds are tree-sitter's."""

import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ast_grep_py import SgNode

from couldfail.syntax.shape import Shape

Rewrite = Callable[[SgNode, Shape], Shape | None]


class Link(NamedTuple):
    """An imported name, or with no `target` an exported one."""

    name: str
    """`*` for everything, and empty for an import that is there for its side effects."""
    target: tuple[str, ...] = ()
    """The module's path, then the name within it."""


@dataclass(frozen=True, kw_only=True)
class Statements:
    """How statements are laid out, and how to change them so that they still compile."""

    blocks: frozenset[str]
    """Nodes whose named children are statements or declarations."""
    conditionals: frozenset[str]
    """They have a `condition` and a `consequence`."""
    clauses: frozenset[str]
    """Cases and handlers: other ways into a branch."""
    inert: frozenset[str]
    """Types, imports and annotations."""
    operations: frozenset[str]
    ternaries: frozenset[str] = frozenset()
    entries: frozenset[str]
    """Nodes whose children are the entries of a table."""
    fixed_literals: frozenset[str] = frozenset()
    """Parents of literals that are not free to change."""
    throws: re.Pattern[str]
    result_field: str
    near_values: Callable[[str], list[str]]
    """For a declared type, which may be empty: templates that change a value of it a little."""
    nothing: str | None = None
    """What any function may return."""
    negated: str = "!({})"
    never: str = "false && ({})"
    always: str = "true || ({})"
    dropped: str
    compiled: bool = True
    keep_used: str | None = None
    """A statement that uses a name, where an unused one does not compile."""
    tail_returns: bool = False
    """Whether a block's last expression is its value."""


@dataclass(frozen=True, kw_only=True)
class Language:
    statements: Statements
    functions: frozenset[str]
    """Named or not."""
    function_name: Callable[[SgNode], str | None]
    owner_name: Callable[[SgNode], str | None]
    """What a node that is no function adds to the qualified names within it."""
    comments: frozenset[str]
    directive: re.Pattern[str] | None = None
    """Comments that a compiler or loader obeys."""
    strings: frozenset[str]
    numbers: frozenset[str]
    names: frozenset[str]
    members: frozenset[str] = frozenset()
    member_fields: Mapping[str, str]
    """The field in which a node holds a member that the grammar calls a plain identifier."""
    accesses: frozenset[str]
    """`a.b` and `a::b`."""
    binders: Mapping[str, str]
    """The field in which a node holds what it defines; empty for all its children."""
    patterns: frozenset[str]
    """Nodes whose identifiers are defined when they are."""
    rewrites: Mapping[str, Rewrite]
    """Bring spellings that mean the same to one shape; None for what does not act at run time."""
    links: Callable[[SgNode, str], list[Link] | None]
    """Given the file's path; None for a top-level node that is no import or export list."""
    definitions: frozenset[str]
    """Top-level nodes whose place in the file does not matter."""
    variables: frozenset[str]
    """Top-level nodes that may define a name by running something."""
    sequences: frozenset[str]
    """Nodes whose children are whole definitions, statements or entries."""
    visibility: frozenset[str] = frozenset()
    shares_folder: bool = False
    """Whether a file sees its neighbours' names without importing them."""


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def fields(**kinds_by_field: str) -> dict[str, str]:
    """`all` stands for every child."""
    return {kind: "" if name == "all" else name for name, kinds in kinds_by_field.items() for kind in kinds.split()}


def by_type(templates: Mapping[str, str | list[str]]) -> Callable[[str], list[str]]:
    """From the first pattern that matches the whole type."""

    def near_values(declared: str) -> list[str]:
        found = next((value for pattern, value in templates.items() if re.fullmatch(pattern, declared, re.S)), [])
        return [found] if isinstance(found, str) else found

    return near_values


def dropped(node: SgNode, shape: Shape) -> None:
    return None


def unwrapped(node: SgNode, shape: Shape) -> Shape:
    inner = shape.without("(", ")").children
    return inner[0] if len(inner) == 1 else shape


def braced(block: str) -> Rewrite:
    """Gives `if (a) b;` the shape of `if (a) { b; }`."""

    def wrap(child: Shape) -> Shape:
        bare = child.kind.endswith("_statement") and child.kind != "if_statement"
        return Shape(block, "", (Shape("{"), child, Shape("}"))) if bare else child

    return lambda node, shape: shape.having([wrap(child) for child in shape.children])


def beside(path: str, relative: str) -> tuple[str, ...]:
    joined = posixpath.normpath(posixpath.join(posixpath.dirname(path), relative))
    return tuple(part for part in joined.split("/") if part != ".")
