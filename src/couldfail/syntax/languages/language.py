"""What the rest of this package needs to know about a language. Node kinds are tree-sitter's."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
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


class Host(NamedTuple):
    """Where code runs. Systems and processors have Go's names."""

    system: str
    processor: str
    version: tuple[int, ...]
    implementation: str
    """Both are those of the Python interpreter."""
    checks_types: bool = False


@dataclass(frozen=True, kw_only=True)
class Untestable:
    """How code that cannot sensibly be tested is written. Conditions are given in Python's spelling."""

    facts: Callable[[Host, str], Mapping[str, object]] = lambda host, text: {}
    """Given a file's text: the values of the expressions that ask about the host."""
    condition: Callable[[str], str] = lambda text: in_python(text)
    built_if: Callable[[SgNode, str], Iterable[tuple[SgNode, str]]] = lambda root, path: ()
    """Given a file's path: the nodes that are compiled only under a condition, each with it."""
    falls_through: Callable[[str], bool] = lambda case: False
    """Whether a case of a switch may go on into the next."""
    main_guard: re.Pattern[str] | None = None
    signatures: frozenset[str] = frozenset()
    """Declarations of functions that cannot have a body."""
    stub: Callable[[SgNode], str | None] = lambda function: None
    describes: Callable[[SgNode], bool] = lambda function: False
    """Whether a function shows a value to a programmer who is debugging."""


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
    trap: str
    """A function's body that fails at once. `BODY` stands for the one that it replaces."""
    compiled: bool = True
    keep_used: str | None = None
    """A statement that uses a name, where an unused one does not compile."""
    tail_returns: bool = False
    """Whether a block's last expression is its value."""
    several_results: bool = False
    parenthesized_conditions: bool = False
    negates_in: bool = False
    """Whether `in` has `not in` for a partner."""
    idle_yield: str = ";"
    """Takes the place of a dropped `yield`."""
    boolean_type: str = "boolean"
    boolean_literal: Callable[[str], str] = str
    """Spells `true` or `false`."""
    inferred_types: Mapping[str, str] = field(default_factory=dict)
    """By grammar: what to take an undeclared result for, where a compiler checks it all the same."""


@dataclass(frozen=True, kw_only=True)
class Language:
    name: str
    """As `core.roles` calls its family."""
    grammars: Mapping[str, str]
    """By suffix."""
    second_tries: Callable[[str, str], Iterable[tuple[str, str]]] = lambda grammar, text: ()
    """For a text that its grammar refuses: other grammars, each with a text of the same length to parse."""
    own_parser: Callable[[str], Exception | None] | None = None
    """What the language's own parser has against a text."""
    type_files: tuple[str, ...] = ()
    """Endings of files that hold only types."""
    type_imports: tuple[str, ...] = ()
    """Suffixes of files in which an import may serve annotations alone."""
    file_kind: Callable[[str], str] | None = None
    """What a renamed file must keep to be loaded as before, if that is not its suffix."""
    statements: Statements
    untestable: Untestable = Untestable()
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
    folder_module: str | None = None
    """A pattern for the names of files that are imported by their folder's name."""
    names_module: Callable[[tuple[str, ...], tuple[str, ...]], bool] = lambda target, module: (
        module[-len(target) :] == target
    )
    """Whether an import's target may mean the module at this path."""
    imports_folders: bool = False
    imports_classes: bool = False
    """Whether importing a file gives the class of the same name."""
    imports_run: bool = True
    """Whether an import acts where it stands, so that its place matters."""
    implicit_self: bool = False
    """Whether a bare call may be one of a method."""
    docstrings: bool = False
    keys_are_names: bool = False
    """Whether a key in a literal defines a member."""
    fields_are_parameters: bool = False
    """Whether a class's field with a default may be an optional parameter of its constructor."""
    inline_tests: bool = False
    """Whether tests stand in the program's own files."""

    def indentation_error(self, text: str) -> IndentationError | None:
        """A grammar takes any indentation, and may give a tree of something that never runs."""
        error = self.own_parser(text) if self.own_parser else None
        return error if isinstance(error, IndentationError) else None


def in_python(condition: str) -> str:
    """From C's spelling. `~` stands for `!`, as it binds as tightly."""
    spellings = {"&&": " and ", "||": " or ", "===": "==", "!==": "!=", "!=": "!=", "!": "~"}
    return re.sub(r"&&|\|\||===|!=?=?", lambda match: spellings[match[0]], condition)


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
