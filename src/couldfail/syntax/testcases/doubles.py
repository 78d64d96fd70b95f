"""Whether a test asserts on a stand-in for the thing that it is meant to test."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from couldfail.syntax.testcases.assertion import Assertion
from couldfail.syntax.testcases.claims import Relation
from couldfail.syntax.testcases.definitions import TestDef
from couldfail.syntax.testcases.languages.language import Double, Frameworks
from couldfail.syntax.testcases.subjects import answered_by_mock, is_builtin, results_of
from couldfail.syntax.testcases.tree import SELF, Node, called, chain, dotted, names_in, variable

_AMBIENT = frozenset(
    {"time", "datetime", "date", "clock", "random", "uuid", "os", "sys", "math", "process", "performance", "crypto"}
    | {"builtins", "environ", "env", "console", "window", "document", "globalthis", "global", "path", "fs", "platform"}
)
_CALLS_THROUGH = re.compile(r"(?i)orig|real|actual|spy|wrap")
_FAKE_MODULE = re.compile(r"(?i)(^|[./_:-])(fake|mock|stub)s?($|[./_:-])")

_REACHES_OUT = frozenset({"require", "import", "__import__", "open", "exec", "eval", "fetch"})
_INPUT_OUTPUT = re.compile(
    r"\b(subprocess|importlib|runpy|os|pathlib|urllib|http|socket|child_process|process|fs|vm)\b"
)


class StandIn(NamedTuple):
    check: Assertion
    name: str
    """What was replaced."""
    node: Node
    """What replaced it."""


def doubles_in(nodes: Iterable[Node], language: Frameworks) -> list[Double]:
    found = (part for node in nodes for part in node.walk() if part.kind in ("call", "assign"))
    return [double for part in found for double in language.doubles(part)]


def doubles_of(test: TestDef) -> list[Double]:
    # Of a helper class, only what the test calls takes effect.
    support = [member.code for member in test.support if member.code.kind != "class"]
    return doubles_in([test.code.kids[1], *test.marks, *support], test.language)


def stand_ins(test: TestDef, doubles: list[Double]) -> Iterator[StandIn]:
    """The assertions on a result that one of `doubles` supplies."""
    for check in test.assertions if doubles else ():
        if check.claim.relation is Relation.OTHER and check.claim.actual is check.node:
            continue
        for call in results_of(check.actual):
            double = next((double for double in doubles if _replaces(double, call, check, test)), None)
            if double:
                yield StandIn(check, called(call), double.node)


def newly_replaced(old: TestDef, new: TestDef) -> StandIn | None:
    """A result that `old` took from the program and `new` takes from a stand-in."""
    real = {
        called(call) for check in old.assertions if not answered_by_mock(check) for call in results_of(check.actual)
    }
    real -= {found.name for found in stand_ins(old, doubles_of(old))}
    for found in stand_ins(new, doubles_of(new)):
        if found.name in real:
            return found
    copied = {found.name for found in local_copies(old)}
    for found in local_copies(new):
        if found.name in real - copied and old.scope.member(found.name) is None and not _defines(old, found.name):
            return found
    for check in new.assertions:
        if answered_by_mock(check) and (names := sorted(real & _names_behind(check))):
            return StandIn(check, names[0], next(results_of(check.actual)))
        for call in results_of(check.actual):
            root = chain(call)[-1].value
            before, now = old.scope.origin(root), new.scope.origin(root)
            if called(call) in real and before and now and _FAKE_MODULE.search(now) and not _FAKE_MODULE.search(before):
                return StandIn(check, called(call), call)
    return None


def _defines(test: TestDef, name: str) -> bool:
    return any(check.values.is_local(name) or name in check.values.parameters for check in test.assertions)


def _names_behind(check: Assertion) -> set[str]:
    """The names of the calls that it looks at, before and after variables are resolved."""
    steps = [check.values.resolve(check.claim.actual, depth) for depth in (0, 1, 5)] if check.claim.actual else []
    held = [check.values.lookup(name) for step in steps[:1] for name in names_in(step)]
    return {called(call) for step in (*steps, *held) for call in results_of(step)}


def local_copies(test: TestDef) -> Iterator[StandIn]:
    """The assertions on a function or class that the test file defines without using any of the project's code."""
    for check in test.assertions:
        if check.claim.relation is Relation.OTHER and check.claim.actual is check.node:
            continue
        for call in results_of(check.actual):
            name = variable(call.kids[0]) or chain(call)[-1].value
            definition = check.values.lookup(name)
            if definition and definition.kind in ("function", "class") and self_contained(definition, test):
                yield StandIn(check, name, definition)


def self_contained(definition: Node, test: TestDef) -> bool:
    """Whether it can reach nothing but the test file's own code and the standard library."""
    reached = [definition, *(member.code for member in test.scope.reached_from(names_in(definition)))]
    if any(code.kind == "assign" and code.kids[1].kind == "block" for code in reached):
        # Declared here, and set by a hook to who knows what.
        return False
    own = {name for code in reached for node in code.walk() for name in _bound(node)}
    own |= {"pytest", "expect", "assert", "test", "it"}
    for node in (node for code in reached for node in code.walk()):
        if "import" in node.kind or called(node) in _REACHES_OUT:
            return False
        if node.kind == "list" and re.search("[A-Z]", node.value) and node.value not in own:
            # A struct of the program's.
            return False
        origin = test.scope.origin(node.value) if node.kind == "name" and node.value not in own else None
        if origin and (_INPUT_OUTPUT.search(origin) or not test.language.is_standard(origin)):
            return False
        # In Go, Rust and Java the program's names need no import of their own.
        unknown = node.kind == "call" and not is_builtin(node) and chain(node)[-1].kind == "name"
        root = chain(node)[-1].value if unknown else ""
        if root and root not in own and not test.scope.origin(root) and not test.language.is_builtin(root):
            return False
    return True


def _bound(node: Node) -> set[str]:
    if node.kind in ("function", "class"):
        return {node.value} | (names_in(node.kids[0]) - SELF if node.kind == "function" else set())
    return (
        names_in(node.kids[0]) if node.kind in ("assign", "loop") and node.kids[0].kind in ("name", "list") else set()
    )


def _replaces(double: Double, call: Node, check: Assertion, test: TestDef) -> bool:
    owner = re.split(r"[./]", double.owner)[-1].lower()
    if owner in _AMBIENT or double.name not in ("*", called(call)) or not _in_force(double, call, test):
        return False
    root = chain(call)[-1].value
    origin = test.scope.origin(root) or _imported_inside(test, root)
    if double.name == "*":
        return root == double.owner or (origin is not None and _same_module(double.owner, origin, test))
    if any(_CALLS_THROUGH.search(name) for value in double.node.kids[1:] for name in names_in(value)):
        return False
    if call.kids[0].kind == "name":
        bound_early = test.language.imports_copy and test.scope.origin(root) and not double.early
        here = owner in ("__name__", "{__name__}", posixpath.basename(test.path).partition(".")[0], "modules")
        if bound_early or origin is None:
            return here
        return _same_module(double.owner, origin, test) or _same_module(test.scope.origin(owner) or "?", origin, test)
    receiver = call.kids[0].kids[0]
    holders = {
        dotted(receiver).rpartition(".")[2].lower(),
        re.split(r"[./:]", origin or "")[-1].lower() * (receiver.kind == "name"),
    }
    held = check.values.lookup(double.owner.rpartition(".")[2])
    if held is not None and check.values.resolve(held).key == receiver.key:
        return True
    named = double.owner.removesuffix(".prototype").rpartition(".")[2].rpartition("/")[2].lower()
    fixture = check.values.resolve(double.node.make("name", double.owner.rpartition(".")[2]))
    return named in holders or fixture.key == receiver.key


def _imported_inside(test: TestDef, name: str) -> str | None:
    statements = (node.place for node in test.code.walk() if node.kind.startswith("import_") or node.kind == "assign")
    for statement in statements:
        parent = statement.parent()
        for candidate in (statement, parent or statement):
            if origin := test.language.imports(candidate).get(name):
                return origin
    return None


def _same_module(mocked: str, origin: str, test: TestDef) -> bool:
    if not test.language.modules_are_paths:
        return f"{origin}.".startswith(f"{mocked}.") and bool(mocked)
    return module_path(test.path, mocked) == module_path(test.path, origin.partition(":")[0])


def module_path(importer: str, module: str) -> str:
    """From the repository's root, without an extension. A path that starts with `/` is already from there."""
    path = posixpath.normpath(posixpath.join(posixpath.dirname(importer), module)) if module[:1] == "." else module
    return re.sub(r"(/index)?(\.[cm]?[jt]sx?)?$", "", path.lstrip("/"), count=1)


def _in_force(double: Double, call: Node, test: TestDef) -> bool:
    """A patch inside the test holds from where it stands to the end of its `with` block."""
    body = test.code.kids[1]
    if not any(node is double.node for node in body.walk()):
        return True
    for node in body.walk():
        if node.kind == "with" and any(double.node in item.walk() for item in node.kids[:-1]):
            return node.line <= call.line <= node.end
    undone = (node for node in body.walk() if re.fullmatch(r"undo|stop(all)?|(mock)?[rR]estore\w*", called(node)))
    return double.node.line <= call.line and not any(double.node.line < node.line < call.line for node in undone)
