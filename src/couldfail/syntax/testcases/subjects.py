"""What an assertion is about: the calls whose results it looks at."""

import re
from collections.abc import Iterator

from couldfail.syntax.testcases.assertion import Assertion
from couldfail.syntax.testcases.claims import Relation
from couldfail.syntax.testcases.tree import Node, called, chain, dotted, is_literal, names_in, variable, words_in

_BUILTIN = re.compile(
    r"len|str|int|float|bool|list|tuple|set|dict|sorted|reversed|sum|min|max|abs|round|repr|type|any|all|next|range"
    r"|isinstance|string|(u?int|float)\d*|append|make|format|Some|Ok|Err|String|Number|Boolean|Array\.\w+|Math\.\w+"
    r"|JSON\.\w+|Object\.\w+|String\.from|List\.of|(asyncio|math|strings|fmt)\.\w+|(pytest\.)?approx"
)
_OUTSIDE_PYTHON = re.compile(
    r"len|string|(u?int|float)\d*|append|make|Some|Ok|Err|String|Number|Boolean|Math\.(max|min|abs|floor|ceil|round|sqrt|pow)"
    r"|(Array|JSON|Object|String|List|math|strings|fmt)\.\w+"
)
_OFTEN_REDEFINED = frozenset({"sum", "min", "max", "abs", "round", "format", "math", "strings"})
_ACCESSOR = re.compile(
    r"unwrap|expect|json|text|len|size|count|to_?[sS]tring|to_vec|as_\w+|is_(ok|err|some|none|empty)|isEmpty|String"
    r"|strip|trim|lower|upper|to(Lower|Upper)Case|split|join|keys|values|items|sort|map|filter|iter|collect|clone"
    r"|includes|contains|starts_?[wW]ith|ends_?[wW]ith|toFixed|then"
)
_MAKES_MOCK = re.compile(
    r"(\w+\.)*((Magic|Async|NonCallable)?Mock|create_autospec)|(jest|vi|mock)\.fn|sinon\.stub|(Mockito\.)?mock"
)
_RECORD = re.compile(r"calls?(_\w+)?|(mock|method)_calls|await_\w+|mock|called\w*|getCall|(last|first)Call|args")


def results_of(node: Node | None) -> Iterator[Node]:
    """The calls whose results make up a value, looking through built-in functions and accessors."""
    if node is None:
        return
    if node.kind in ("attr", "index", "await"):
        if not _RECORD.fullmatch(node.value) and node.kids:
            yield from results_of(node.kids[0])
    elif node.kind == "function":
        yield from results_of(node.kids[1])
    elif node.kind != "call":
        for kid in node.kids:
            yield from results_of(kid)
    elif is_builtin(node):
        for value in node.args:
            yield from results_of(value)
    elif _ACCESSOR.fullmatch(called(node)) and node.kids[0].kind == "attr" and _is_result(node.kids[0].kids[0]):
        yield from results_of(node.kids[0].kids[0])
    elif not any(link.kind == "attr" and _RECORD.fullmatch(link.value) for link in chain(node)[2:]):
        yield node


def _is_result(node: Node) -> bool:
    calls = [link for link in chain(node) if link.kind == "call"]
    return bool(calls) and not called(calls[0])[:1].isupper() and called(calls[0]) != "new" and not makes_mock(calls[0])


def is_builtin(call: Node) -> bool:
    direct = all(link.kind != "call" for link in chain(call.kids[0]))
    return direct and bool(_BUILTIN.fullmatch(dotted(call)))


def makes_mock(node: Node) -> bool:
    real = node.keyword("wraps") or "CALLS_REAL_METHODS" in node.key
    if node.kind != "call" or real or not _MAKES_MOCK.fullmatch(dotted(node)):
        return False
    # `jest.fn(realFunction)` is a spy.
    return called(node) != "fn" or (
        not any(results_of(node.args[0] if node.args else None))
        and all(value.kind == "function" for value in node.args)
    )


def answered_by_mock(check: Assertion) -> bool:
    """Whether all that it looks at is what a mock of the test's own returns."""
    calls = list(results_of(check.actual))
    return bool(calls) and all(_on_mock(call) for call in calls)


def _on_mock(call: Node) -> bool:
    links = chain(call)[1:]
    if any(link.kind == "attr" and _RECORD.fullmatch(link.value) for link in links):
        return False
    return any(makes_mock(link) for link in links) and not called(call).startswith("mock")


def compares_with_itself(check: Assertion) -> bool:
    actual, expected, claim = check.actual, check.expected, check.claim
    if claim.negated or claim.relation not in (Relation.EXACT, Relation.APPROXIMATE) or not actual or not expected:
        return False
    if actual.key != expected.key or is_literal(actual) or not claim.actual or not claim.expected:
        return False
    if variable(claim.actual) and claim.actual.key == claim.expected.key:
        return True
    # Two readings of one thing are a real comparison if something happens between them, or if they build two objects.
    if any(map(_constructs, results_of(actual))):
        return False
    first = min(node.line for side in (actual, expected) for node in side.walk())
    own = {node.key for node in (*actual.walk(), *claim.actual.walk(), *claim.expected.walk())}
    for node in check.values.function.kids[1].walk():
        acts = node.kind in ("call", "await", "with", "delete_statement") or (
            node.kind == "assign" and not variable(node.kids[0])
        )
        if (
            acts
            and first <= node.line < check.start
            and check.values.resolve(node).key not in own
            and node.key not in own
        ):
            return False
    return True


def _constructs(call: Node) -> bool:
    name = called(call)
    # In Go a capital marks any exported function.
    return name.lower().startswith("new") or (name[:1].isupper() and call.place.kind() != "call_expression")


def is_constant(check: Assertion) -> bool:
    """Whether it involves nothing but the test's own literals."""
    claim = check.claim
    if claim.relation in (Relation.RAISES, Relation.FAIL, Relation.OTHER, Relation.MAYBE) or check.actual is None:
        return False
    if not all(_computed_from_literals(side) for side in (check.actual, check.expected) if side):
        return False
    calls = (node for side in (check.actual, check.expected) if side for node in side.walk() if node.kind == "call")
    if any(is_builtin(call) and _is_namesake(call, check) for call in calls):
        return False
    if claim.expected and claim.expected.kind == "snapshot":
        return False
    names = {name for side in (claim.actual, claim.expected) if side for name in _variables(side, check)}
    return _left_alone(names, check)


def _is_namesake(call: Node, check: Assertion) -> bool:
    """Whether it is the project's own `sum` or `format`, rather than the language's."""
    name, scope = dotted(call), check.values.scope
    root = name.partition(".")[0]
    origin = scope.origin(root)
    if origin is not None:
        return origin != root and not origin.startswith(("java.", "pytest"))
    if scope.member(root) or check.values.is_local(root):
        return True
    if call.place.kind() != "call":
        return not _OUTSIDE_PYTHON.fullmatch(name)
    file = call.place.get_root().root().text() if root in _OFTEN_REDEFINED else ""
    return bool(re.search(rf"\bimport (\*|.*\b{root}\b)", file))


def _computed_from_literals(node: Node) -> bool:
    if node.kind == "call":
        if is_builtin(node) and node.args:
            return all(map(_computed_from_literals, node.args))
        plain = node.kids[0].kind == "attr" and _ACCESSOR.fullmatch(called(node))
        return bool(plain) and all(map(_computed_from_literals, node.kids))
    if node.kind == "attr" and node.value != "length" and node.value not in words_in(node.kids[0]):
        # What a literal inherits may have been changed by the program.
        return False
    if node.kind in ("list", "pair", "unary", "binary", "index", "attr", "comparisons"):
        # A struct literal's equality, and its fields' defaults, belong to the program.
        typed = node.kind == "list" and re.search(r"[A-Z]", node.value)
        return not typed and all(map(_computed_from_literals, node.kids))
    return node.kind in ("str", "num", "const") or (node.kind == "name" and bool(_BUILTIN.fullmatch(node.value)))


def _variables(node: Node, check: Assertion) -> set[str]:
    names = {name for part in node.walk() if (name := variable(part))}
    return {name for name in names if check.values.is_local(name) or not _BUILTIN.fullmatch(name)}


def _left_alone(names: set[str], check: Assertion) -> bool:
    """Whether nothing but plain assignments and assertions can have touched these variables."""
    values = check.values
    for _ in range(3):
        names |= {name for known in names if (held := values.lookup(known)) for name in _variables(held, check)}
    if not all(values.is_local(name) for name in names):
        return False
    for statement in values.function.kids[1].kids:
        if statement.line >= check.start or not names_in(statement) & names:
            continue
        if statement.kind == "assign" and variable(statement.kids[0]):
            if not _computed_from_literals(values.resolve(statement.kids[1])):
                return False
        elif statement.kind != "assert" and not re.match("assert|expect|self.assert", dotted(statement)):
            return False
    return True
