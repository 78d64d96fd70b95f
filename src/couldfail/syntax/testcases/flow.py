"""Follows a test's statements in order, into the helpers in its file, to find its assertions."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from couldfail.syntax.testcases.assertion import Assertion, Flaw, FlawKind
from couldfail.syntax.testcases.claims import AssertedFact, Relation, equality, of_condition
from couldfail.syntax.testcases.languages.language import Frameworks
from couldfail.syntax.testcases.scope import Scope
from couldfail.syntax.testcases.tree import Node, called, chain, dotted, names_in, truth, variable
from couldfail.syntax.testcases.values import Values

_MAX_HELPER_DEPTH = 3
_REDEFINED = "it is redefined to do nothing"
CATCHES_FAILURE = frozenset(
    {"Exception", "BaseException", "AssertionError", "Throwable", "Error", "AssertionFailedError"}
)
ENDS_TEST = frozenset({"return", "jump"})
_CHECKER = re.compile(r"_*([aA]ssert|[cC]heck|[vV]erify|[eE]xpect|ensure|must|should)($|[_A-Z0-9])")
_TEST_CODE = re.compile(r"(?i)test(?!ing$)|helper|fixture|support|(^|[./:])(utils?|common)($|[./:])|snapshot|benchmark")
_NEVER_ASSERTS = frozenset(
    {
        "pytest",
        "vi",
        "jest",
        "mock",
        "patch",
        "Mock",
        "MagicMock",
        "AsyncMock",
        "monkeypatch",
        "mocker",
        "tmp_path",
        "t",
    }
    | {"when", "given", "spy", "any", "doReturn", "mockStatic"}
)


class _Context(NamedTuple):
    flaw: Flaw | None = None
    conditions: tuple[Node, ...] = ()
    via: Node | None = None
    helpers: tuple[Node, ...] = ()
    nested: bool = False

    def flawed(self, kind: FlawKind, why: str) -> "_Context":
        return self if self.flaw else self._replace(flaw=Flaw(kind, why))

    def given(self, condition: Node, holds: bool = True) -> "_Context":
        known = truth(condition)
        if known is None:
            return self._replace(conditions=(*self.conditions, condition))
        return self if known == holds else self.flawed(FlawKind.UNREACHABLE, "its condition never holds")


def assertions_in(code: Node, scope: Scope, language: Frameworks, implicit_self: bool) -> list[Assertion]:
    walk = _Walk(code, scope, language, implicit_self)
    for mark in code.kids[2:]:
        for claim in language.claims(mark):
            walk.add(replace(claim, actual=code.kids[1]), mark, _Context())
    walk.visit(code.kids[1], _Context())
    return walk.found


class _Walk:
    def __init__(self, code: Node, scope: Scope, language: Frameworks, implicit_self: bool) -> None:
        self.code = code
        self.scope = scope
        self.language = language
        self.values = Values(scope, code)
        self.failures = _FailurePaths(code, scope, language, implicit_self)
        self.found: list[Assertion] = []
        self._entered: dict[tuple[Node, Flaw | None, bool], set[Relation]] = {}

    def add(self, claim: AssertedFact, node: Node, context: _Context) -> None:
        if claim.inert:
            context = context.flawed(FlawKind.INERT, claim.inert)
        self.found.append(Assertion(claim, node, self.values, context.flaw, context.conditions, context.via))

    def visit(self, node: Node, context: _Context, statement: bool = False) -> None:
        kind = node.kind
        if not node.kids:
            return
        if kind == "call" or (kind == "attr" and statement):
            self._call(node, context, statement)
        elif kind == "block":
            self._block(node, context)
        elif kind == "assert":
            self._assert(node, context)
        elif kind == "assign":
            for kid in node.kids[1:]:
                self.visit(kid, self._unless_unused(node.kids[0].value, kid, context))
            self.values = self.values.after(node)
        elif kind == "if":
            self._if(node, context)
        elif kind == "loop":
            self._loop(node, context)
        elif kind == "try":
            self._try(node, context)
        elif kind == "with":
            self._with(node, context)
        elif kind == "function":
            self._function(node, context)
        elif kind == "raise" and "AssertionError" in names_in(node):
            self.add(AssertedFact(Relation.FAIL), node, context)
        elif kind == "binary" and node.value in ("&&", "||"):
            self.visit(node.kids[0], context)
            self.visit(node.kids[1], context.given(node.kids[0], node.value == "&&"))
        else:
            if kind == "try_expression":
                self.add(AssertedFact(Relation.MAYBE, node), node, context)
            for kid in node.kids:
                self.visit(kid, context)

    def _block(self, block: Node, context: _Context) -> None:
        # The value of an arrow function's bare expression is returned.
        returned = block.place.kind() not in ("block", "statement_block") and len(block.kids) == 1
        for node in block.kids:
            if node.kind == "function":
                self.values = self.values.after(node.make("assign", "let", node.make("name", node.value), node))
                self.visit(node, self._unless_unused(node.value, node, context))
            elif returned and node.kind == "attr":
                self._call(node, context, False)
            else:
                self.visit(node, context, not returned)
            if node.kind in ENDS_TEST:
                context = context.flawed(FlawKind.UNREACHABLE, f"it comes after `{node.text}`")
            elif node.kind == "if" and _leaves(node.kids[1]) and not self.failures.possible(node.kids[1]):
                context = context.given(node.kids[0], False)
            elif node.kind == "try" and any(kid.kind == "catch" and self._gives_up(kid) for kid in node.kids):
                context = context.given(node.make("name", "no exception"))
            elif node.kind == "defer_statement" and self._drops_panic(node):
                self.add(
                    AssertedFact(Relation.MAYBE, node), node, context.flawed(FlawKind.SWALLOWED, "a panic is recovered")
                )

    def _drops_panic(self, deferred: Node) -> bool:
        kept = any(
            node.kind == "assign" and node.value == "=" and node.kids[0].value != "_" for node in deferred.walk()
        )
        return "recover" in names_in(deferred) and not kept and not self.failures.possible(deferred)

    def _gives_up(self, handler: Node) -> bool:
        return _leaves(handler.kids[1]) and not self.failures.possible(handler.kids[1])

    def _unless_unused(self, name: str, value: Node, context: _Context) -> _Context:
        if value.kind != "function" or len(value.kids) > 2 or not name or context.via or not self._is_local(value):
            return context
        uses = sum(node.kind == "name" and node.value == name for node in self.code.walk())
        unused = uses <= (value.value != name)
        return context.flawed(FlawKind.UNREACHABLE, f"`{name}` is never called") if unused else context

    def _is_local(self, function: Node) -> bool:
        """Methods and callbacks stored on an object are called from elsewhere."""
        for node in self.code.walk():
            if node.kind == "assign" and node.kids[1] is function and node.value != "let":
                return node.kids[0].kind == "name" and self.language.assignments_declare
            if node.kind == "block" and function in node.kids and _is_class_body(node):
                return False
        return True

    def _function(self, node: Node, context: _Context) -> None:
        outside = self.values
        self.values = outside.without(node.kids[0])
        self.visit(node.kids[1], context._replace(nested=True))
        self.values = outside.forgetting(node.kids[1])

    def _assert(self, node: Node, context: _Context) -> None:
        condition = node.kids[0]
        if condition.kind == "list" and len(condition.kids) > 1 and condition.place.kind() == "tuple":
            claims = [AssertedFact(Relation.OTHER, condition, inert="it asserts a tuple, which is always true")]
        elif re.fullmatch(r"called_(once_)?with|called_once|not_called|has_calls", called(condition)):
            claims = self.language.claims(condition)
        else:
            claims = [AssertedFact(Relation.FAIL)] if truth(condition) is False else of_condition(condition)
        for claim in claims:
            self.add(claim, node, context)

    def _if(self, node: Node, context: _Context) -> None:
        condition, then, otherwise = node.kids
        self.visit(condition, context)
        if self.failures.outright(then, raising=not (context.nested or context.via)):
            for claim in of_condition(condition, negated=True):
                compared = claim.actual and self.values.resolve(claim.actual, depth=1)
                if compared and called(compared) == "Diff" and claim.expected:
                    claim = equality(compared, claim.expected, claim.negated)
                never = truth(condition) is False
                self.add(claim, node, context.given(condition) if never else context)
            self.visit(otherwise, context)
        else:
            self.visit(then, context.given(condition))
            self.visit(otherwise, context.given(condition, False))
            self.values = self.values.doubting(then).doubting(otherwise)

    def _loop(self, node: Node, context: _Context) -> None:
        target, over, *bodies = node.kids
        self.visit(over, context)
        empty = over.kind == "list" and not over.kids
        if empty or truth(over) is False or (called(over) == "range" and [v.value for v in over.args] == ["0"]):
            context = context.flawed(FlawKind.UNREACHABLE, "its loop never runs")
        self.values = self.values.forgetting(bodies[0]).over(target, over)
        for body in bodies:
            self.visit(body, context)
        self.values = self.values.doubting(bodies[0])

    def _try(self, node: Node, context: _Context) -> None:
        body, *rest = node.kids
        handlers = [kid for kid in rest if kid.kind == "catch"]
        catching = next((handler for handler in handlers if self.failures.caught_by(handler.kids[0])), None)
        expects = self.failures.outright(body) or any(
            kid.kind == "block" and self.failures.outright(kid) for kid in rest
        )
        inner = context
        judged_later = any(kid.kind != "catch" and self.failures.possible(kid) for kid in rest) and expects
        if (
            catching
            and not judged_later
            and not self.failures.possible(catching.kids[1])
            and not self.failures.recorded(catching)
        ):
            inner = context.flawed(FlawKind.SWALLOWED, f"line {catching.line} catches its failure")
        if handlers and expects and not inner.flaw:
            self.add(AssertedFact(Relation.RAISES, body, handlers[0].kids[0]), node, context)
        self.visit(body, inner)
        for kid in rest:
            self.visit(kid, context.given(kid.make("name", "an exception")) if kid.kind == "catch" else context)
        self.values = self.values.doubting(node)

    def _with(self, node: Node, context: _Context) -> None:
        *items, body = node.kids
        inner = context
        for item in items:
            call = item.kids[1] if item.kind == "assign" else item
            claims = self.language.claims(call)
            for claim in claims:
                self.add(replace(claim, actual=body) if claim.relation is Relation.RAISES else claim, call, context)
            if not claims:
                self.visit(call, context)
            if item.kind == "assign":
                self.values = self.values.without(item.kids[0])
            if called(call) == "suppress" and names_in(call) & CATCHES_FAILURE:
                inner = context.flawed(FlawKind.SWALLOWED, f"line {call.line} suppresses its failure")
        self.visit(body, inner)

    def _call(self, node: Node, context: _Context, statement: bool) -> None:
        claims = self.language.claims(node)
        helper = self._helper(node, bool(claims))
        if helper is not None and helper not in context.helpers and len(context.helpers) < _MAX_HELPER_DEPTH:
            claims = self._enter(helper, node, claims, context)
        elif not claims and node.kind == "call":
            claims = self.failures.elsewhere(node, self.values.parameters)
        for claim in claims:
            if claim.promise and statement:
                claim = replace(claim, inert="nothing awaits it")
            self.add(claim if statement or claim.promise else replace(claim, inert=_disarmed(claim)), node, context)
        if not claims or claims[0].relation in (Relation.MAYBE, Relation.OTHER):
            self._operands(node, self._round_callbacks(node, context, statement), bool(claims))

    def _operands(self, node: Node, context: _Context, claimed: bool) -> None:
        if not claimed:
            for kid in node.kids:
                self.visit(kid, context)
            return
        for link in chain(node):
            for kid in link.kids[1:]:
                self.visit(kid, context)

    def _round_callbacks(self, node: Node, context: _Context, statement: bool) -> _Context:
        name = called(node)
        if name == self.language.catching_call and self._discarded(node, statement):
            return context.flawed(FlawKind.SWALLOWED, f"the result of `{name}` is dropped")
        if not self.language.promises or node.kind != "call":
            return context
        if name == "forEach" and node.kids[0].kids and node.kids[0].kids[0].key == node.make("list").key:
            return context.flawed(FlawKind.UNREACHABLE, "its loop never runs")
        handler = node.args[0] if name == "catch" and node.args else None
        if (
            handler
            and handler.kind == "function"
            and not self.failures.possible(handler)
            and not self.failures.recorded(handler)
        ):
            return context.flawed(FlawKind.SWALLOWED, f"line {handler.line} catches its failure")
        waits = {kid.value for kid in self.code.kids[0].kids} - {"t"} or "await" in self.code.key
        if statement and name == "then" and not waits and not context.via and "Promise" not in self.code.key:
            return context.flawed(FlawKind.INERT, "nothing awaits the promise that runs it")
        if statement and name == "setTimeout" and not waits and not re.search("Promise|Timers|clock", self.code.key):
            return context.flawed(FlawKind.INERT, "the test ends before its timer fires")
        return context

    def _discarded(self, call: Node, statement: bool) -> bool:
        if statement:
            return True
        holders = (node for node in self.code.walk() if node.kind == "assign" and node.kids[1] is call)
        return any(node.kids[0].value.startswith("_") or not node.kids[0].value for node in holders)

    def _helper(self, call: Node, asserts: bool) -> Node | None:
        """The function in this file that a call runs."""
        if call.kind != "call":
            return None
        name = variable(call.kids[0])
        if name is None and asserts and (root := chain(call)[-1]).kind == "name" and root.value in ("expect", "assert"):
            name = root.value
        if name is None or (local := self.values.lookup(name)) is None:
            return None
        if local.kind == "function" or (asserts and local.kind in ("list", "macro_definition")):
            # A local function's assertions were met where it was defined.
            return local if asserts or not self.values.is_local(name) else None
        return None

    def _enter(self, helper: Node, call: Node, claims: list[AssertedFact], context: _Context) -> list[AssertedFact]:
        # Once is enough for a helper that is called many times in the same circumstances.
        occasion = (helper, context.flaw, bool(context.conditions))
        if helper.kind == "function" and occasion not in self._entered:
            before, outside = len(self.found), self.values
            self.values = Values(self.scope, helper)
            self.visit(helper.kids[1], context._replace(via=context.via or call, helpers=(*context.helpers, helper)))
            self.values = outside
            self._entered[occasion] = {found.claim.relation for found in self.found[before:]}
        inside = self._entered.get(occasion, set())
        if inside - {Relation.MAYBE}:
            return claims or [AssertedFact(Relation.OTHER, call)]
        if claims and not any(part.kind in ("call", "raise", "token_tree") and part.kids for part in helper.walk()):
            return [replace(claim, inert=f"{_REDEFINED} on line {helper.line}") for claim in claims]
        return claims or ([AssertedFact(Relation.MAYBE, call)] if inside or self.failures.possible(helper) else [])


def _disarmed(claim: AssertedFact) -> str:
    """An unfinished assertion whose value is kept may be finished later."""
    return claim.inert if claim.inert.startswith(_REDEFINED) else ""


def _is_class_body(block: Node) -> bool:
    parent = block.place.parent()
    return block.place.kind() in ("class_body", "declaration_list") or (
        parent is not None and parent.kind() == "class_definition"
    )


@dataclass(frozen=True)
class _FailurePaths:
    test: Node
    scope: Scope
    language: Frameworks
    implicit_self: bool

    def possible(self, node: Node) -> bool:
        """Whether anything in `node` can fail the test."""
        return any(part.kind in ("raise", "assert") or self._may_assert(part) for part in node.walk())

    def _may_assert(self, node: Node) -> bool:
        name = called(node)
        return bool(name and (self.language.claims(node) or _CHECKER.match(name) or name in ("done", "reject", "next")))

    def outright(self, block: Node, raising: bool = True) -> bool:
        """Whether `block` always fails the test. Without `raising`, an exception may be a fake's own behaviour."""
        for node in block.kids:
            claims = self.language.claims(node) if node.kind == "call" else []
            if node.kind == "raise":
                return "SkipTest" not in names_in(node) and (raising or "AssertionError" in names_in(node))
            if any(claim.relation is Relation.FAIL for claim in claims):
                return True
            if node.kind in ENDS_TEST:
                break
        return False

    def caught_by(self, types: Node) -> bool:
        return not types.kids or bool(names_in(types) & (CATCHES_FAILURE - {self.language.lets_failures_through}))

    def recorded(self, handler: Node) -> bool:
        """Whether a handler keeps the failure for later, or is one round of a retry."""
        body = handler.kids[1]
        for node in body.walk():
            name = called(node)
            if node.kind in ("assign", "update_expression") or re.match(
                "append|push|add|put|set|complete|offer|record|sleep", name
            ):
                return True
            if name and self.scope.member(variable(node.kids[0])):
                return True
        loops = (node for node in self.test.walk() if node.kind == "loop" and handler in node.walk())
        return any(_leaves(part) for loop in loops for part in loop.walk() if part.kind == "block" and part is not body)

    def elsewhere(self, call: Node, parameters: set[str]) -> list[AssertedFact]:
        """What a call of something defined in another file may assert."""
        name, root = called(call), chain(call)[-1].value
        if root in _NEVER_ASSERTS:
            return []
        test_code = _TEST_CODE.search(self.scope.origin(root) or "")
        if _CHECKER.match(name) and call.kids[0].kind == "name" and test_code:
            return [AssertedFact(Relation.OTHER, call)]
        takes_handle = any(dotted(value) in ("t", "s.T", "done") for value in call.args)
        inherited = variable(call.kids[0]) and (root != name or (self.implicit_self and name[0].islower()))
        given = root in parameters and root != "self"
        checks = _CHECKER.match(name) or re.match(r"_*test|.*(_test|Test|_check|match_lines)$", name)
        return [AssertedFact(Relation.MAYBE, call)] if takes_handle or inherited or given or test_code or checks else []


def _leaves(block: Node) -> bool:
    return bool(block.kids) and block.kids[-1].kind in ENDS_TEST
