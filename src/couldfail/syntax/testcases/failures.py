"""Which code can fail a test, and which handlers keep it from doing so."""

import re
from dataclasses import dataclass

from couldfail.syntax.testcases.claims import Claim, Relation
from couldfail.syntax.testcases.language import Frameworks
from couldfail.syntax.testcases.scope import Scope
from couldfail.syntax.testcases.tree import Node, called, chain, dotted, names_in, variable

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


@dataclass(frozen=True)
class Failures:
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
        return any(leaves(part) for loop in loops for part in loop.walk() if part.kind == "block" and part is not body)

    def elsewhere(self, call: Node, parameters: set[str]) -> list[Claim]:
        """What a call of something defined in another file may assert."""
        name, root = called(call), chain(call)[-1].value
        if root in _NEVER_ASSERTS:
            return []
        test_code = _TEST_CODE.search(self.scope.origin(root) or "")
        if _CHECKER.match(name) and call.kids[0].kind == "name" and test_code:
            return [Claim(Relation.OTHER, call)]
        takes_handle = any(dotted(value) in ("t", "s.T", "done") for value in call.args)
        inherited = variable(call.kids[0]) and (root != name or (self.implicit_self and name[0].islower()))
        given = root in parameters and root != "self"
        checks = _CHECKER.match(name) or re.match(r"_*test|.*(_test|Test|_check|match_lines)$", name)
        return [Claim(Relation.MAYBE, call)] if takes_handle or inherited or given or test_code or checks else []


def leaves(block: Node) -> bool:
    return bool(block.kids) and block.kids[-1].kind in ENDS_TEST
