"""What placing marks needs to know about a language. Node kinds are tree-sitter's."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ast_grep_py import SgNode


@dataclass(frozen=True, kw_only=True)
class Style:
    blocks: frozenset[str]
    """Nodes whose named children are statements."""
    braces: str
    """The kind of a block in braces."""
    clauses: Mapping[str, str]
    """Cases and handlers, each with the field that holds its body, or the kind of that body."""
    bodies: Mapping[str, str]
    """The field in which a node holds a statement that may lack braces; empty for its only child."""
    lazy: Mapping[str, tuple[str, ...]]
    """The fields that may be passed over when a node runs."""
    is_lazy: Callable[[SgNode], object] = lambda node: False
    """Whether any part of this node may be passed over."""
    is_inert: Callable[[SgNode], object]
    """Whether nothing in it runs, or nothing in it can take a mark."""
    is_closed: Callable[[SgNode], object]
    """Whether a mark before it would do harm, or would not show that its own lines ran."""
    is_prologue: Callable[[SgNode], object] = lambda node: False
    """Whether it has to stay first in its block."""
    mark: str
    """An expression. Here and in `finish`, KEY stands for the file's key, NUMBER for the mark's, COUNT for the number
    of marks, and HITS for the file in which compiled code notes them."""
    statement: str = "{};"
    around_value: tuple[str, str] = ("{{{};", "}")
    finish: Callable[[str, SgNode], list[tuple[int, str]]] = lambda text, root: []
    """What else the file needs, each with its offset."""
