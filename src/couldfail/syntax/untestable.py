"""Code that cannot sensibly be tested here. This lifts a verdict, so it goes by the code and never by a comment."""

import platform
import re
import sys
from collections.abc import Iterator, Sequence
from functools import lru_cache

from ast_grep_py import SgNode

from couldfail.syntax.host_conditions import holds
from couldfail.syntax.languages.language import Host
from couldfail.syntax.source import Source, field_text, find_kinds, first_line, last_line, parts, span

MAX_GUARD_STATEMENTS, MAX_DESCRIPTION_LINES = 6, 25
HERE = Host(
    sys.platform.rstrip("0123456789"),
    {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine()),
    sys.version_info[:3],
    sys.implementation.name,
)
_SYSTEMS = "windows darwin linux freebsd openbsd netbsd solaris aix android ios cygwin plan9 js wasip1"
_PROCESSORS = "amd64 arm64 386 arm wasm riscv64 s390x ppc64le"
_VERSIONS = ((2, 7), *((3, minor) for minor in range(5, 18)))
_LEAVES = re.compile(r"(return|raise|throw|continue)\b|panic!?\(")
_STORES = re.compile(r"(global|nonlocal|del|delete)\b|(self|this|cls)\.|[\w.]+(\.\w+|\[.*\])\s*[-+*/|&]?=[^=]")
_DECIDES = re.compile(
    r"(for|while|do|switch|match)_|\w+_(comprehension|definition|declaration)$(?<!lexical_declaration)"
)

_Guard = tuple[str, bool]
"""A condition, and what it has to be for the code to run."""


def why_untestable(source: Source, line: int, host: Host = HERE) -> str | None:
    """A noun phrase, if all the code on this line is of such a kind. `host` is where the tests ran."""
    lines = source.text.split("\n")
    if not 0 < line <= len(lines):
        return None
    start = sum(map(len, lines[: line - 1])) + line - 1
    end = start + len(lines[line - 1])
    for comment in _comments(source).get(line, ()):
        end = min(end, span(comment)[0]) if span(comment)[1] >= end else end
    written = source.text[start:end]
    start, end = end - len(written.lstrip(" \t}")), start + len(written.rstrip(" \t;,"))
    nodes = _nodes_at(source, start) if start < end else _nodes_at(source, max(0, end - 1))
    return next((why for node in nodes if span(node)[1] >= end and (why := _why(source, node, host))), None)


@lru_cache(maxsize=16)
def _comments(source: Source) -> dict[int, list[SgNode]]:
    found: dict[int, list[SgNode]] = {}
    for node in find_kinds(source, source.syntax.comments):
        found.setdefault(first_line(node), []).append(node)
    return found


def _nodes_at(source: Source, offset: int) -> Iterator[SgNode]:
    """From the root down."""
    node: SgNode | None = source.root
    while node:
        yield node
        node = next((child for child in node.children() if span(child)[0] <= offset < span(child)[1]), None)


def _why(source: Source, node: SgNode, host: Host) -> str | None:
    facts = source.syntax.untestable
    function = node.field("definition") or node
    if node.kind() in facts.signatures:
        return "a signature without a body"
    if function.kind() in source.syntax.functions:
        if stub := facts.stub(function):
            return stub
        if facts.describes(function) and _only_describes(source, function):
            return "a representation for debugging"
    if _only_starts(source, node):
        return "a guard that only starts the program"
    built_if = [(condition, True) for condition in _conditions_of_building(source).get((node.kind(), span(node)), ())]
    what = "file" if node.parent() is None else "function" if node.kind() in source.syntax.functions else "branch"
    return _elsewhere(source, (*built_if, *_guards(source, node)), host, what)


def _statements(source: Source, node: SgNode) -> list[SgNode]:
    return [part for block in find_kinds(source, source.syntax.statements.blocks, node) for part in parts(block)]


def _only_describes(source: Source, function: SgNode) -> bool:
    statements = (node for node in _statements(source, function) if node.kind().endswith("statement"))
    is_short = last_line(function) - first_line(function) < MAX_DESCRIPTION_LINES
    return is_short and not any(_STORES.match(node.text()) for node in statements)


def _only_starts(source: Source, node: SgNode) -> bool:
    """The body of a main guard that makes a few calls, and decides and works out nothing."""
    pattern, kinds, guard = source.syntax.untestable.main_guard, source.syntax.statements, node.parent()
    if not (pattern and guard and guard.field("consequence") == node):
        return False
    if not pattern.fullmatch(re.sub(r"^\((.*)\)$", r"\1", field_text(guard, "condition"))):
        return False
    logic = kinds.conditionals | kinds.operations | kinds.ternaries
    inner = (part.kind() for part in node.find_all(regex="") if part.is_named())
    is_short = len(_statements(source, node)) <= MAX_GUARD_STATEMENTS
    return is_short and not any(kind in logic or _DECIDES.match(kind) for kind in inner)


@lru_cache(maxsize=16)
def _conditions_of_building(source: Source) -> dict[tuple[str, tuple[int, int]], list[str]]:
    found: dict[tuple[str, tuple[int, int]], list[str]] = {}
    for node, condition in source.syntax.untestable.built_if(source.root, source.path):
        found.setdefault((node.kind(), span(node)), []).append(condition)
    return found


def _guards(source: Source, node: SgNode) -> Iterator[_Guard]:
    """What its parent and the statements before it ask."""
    kinds, spelt, parent = source.syntax.statements, source.syntax.untestable.condition, node.parent()
    if parent is None:
        return
    if parent.kind() in kinds.conditionals:
        if node == parent.field("consequence"):
            yield spelt(field_text(parent, "condition")), True
        elif node in parent.field_children("alternative"):
            earlier = [other for other in node.prev_all() if other.kind() in kinds.conditionals and other != node]
            yield from ((spelt(field_text(other, "condition")), False) for other in (parent, *earlier))
    elif node.kind() in kinds.clauses:
        yield from _guards_of_case(source, node, parent)
    elif parent.kind() in kinds.blocks and not node.kind().endswith("function_declaration"):  # Those are hoisted.
        yield from (guard for end, guard in _exits(source, parent) if end <= span(node)[0])


def _exits(source: Source, block: SgNode) -> Iterator[tuple[int, _Guard]]:
    """Assertions and early returns, each with where it ends."""
    kinds = source.syntax.statements
    for statement in parts(block):
        inner = parts(statement)[0] if statement.kind() == "expression_statement" else statement
        if inner.kind() == "assert_statement" and not kinds.compiled:
            yield span(statement)[1], (parts(inner)[0].text(), True)
        elif inner.kind() in kinds.conditionals and (last := inner.field("consequence")):
            while (last.kind() in kinds.blocks or last.kind() == "block") and parts(last):
                last = parts(last)[-1]
            if _LEAVES.match(last.text()):
                yield span(statement)[1], (source.syntax.untestable.condition(field_text(inner, "condition")), False)


def _guards_of_case(source: Source, case: SgNode, parent: SgNode) -> Iterator[_Guard]:
    facts = source.syntax.untestable
    switch = parent if parent.field("value") else parent.parent()
    subject = field_text(switch, "value") if switch and "switch" in switch.kind() else ""
    cases = [node for node in parts(parent) if node.kind() in source.syntax.statements.clauses]
    if not subject or case not in cases:
        return
    first = last = cases.index(case)
    while first and facts.falls_through(cases[first - 1].text()):
        first -= 1
    ways_in = cases[first : last + 1]
    is_default = not all(node.field("value") for node in ways_in)
    values = [field_text(node, "value") for node in cases if (node in ways_in) != is_default]
    yield facts.condition(f"{subject} in [{', '.join(values)}]"), not is_default


@lru_cache(maxsize=1024)
def _elsewhere(source: Source, guards: Sequence[_Guard], host: Host, what: str) -> str | None:
    """Code that runs nowhere is not another host's."""

    def is_barred(where: Host) -> bool:
        return any(holds(source, condition, where) is (not wanted) for condition, wanted in guards)

    if not is_barred(host):
        return None
    systems = [host._replace(system=system) for system in _SYSTEMS.split()]
    others = {
        f"another platform's {what}": [
            other._replace(processor=processor) for processor in _PROCESSORS.split() for other in systems
        ],
        f"another interpreter's {what}": [
            other._replace(version=version, implementation=implementation)
            for other in (host, *systems[:2])
            for implementation in ("cpython", "pypy")
            for version in _VERSIONS
        ],
        "a branch for type checkers": [host._replace(checks_types=True)],
    }
    return next((why for why, hosts in others.items() if not all(map(is_barred, hosts))), None)
