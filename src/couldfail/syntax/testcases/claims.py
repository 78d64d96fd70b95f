"""What an assertion claims, whichever library spells it."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from couldfail.syntax.testcases.tree import Node, called, dotted, is_literal, is_null, number, truth


class Relation(Enum):
    EXACT = auto()
    APPROXIMATE = auto()
    PART = auto()
    """Contains, matches, starts with, is one of."""
    ORDER = auto()
    EITHER = auto()
    TRUTHY = auto()
    TYPE = auto()
    ANYTHING = auto()
    RAISES = auto()
    FAIL = auto()
    """Fails the test whenever it is reached."""
    OTHER = auto()
    """A helper or matcher whose strictness is unknown."""
    MAYBE = auto()
    """A call into test code elsewhere, which may or may not assert."""


@dataclass(frozen=True, slots=True)
class AssertedFact:
    relation: Relation
    actual: Node | None = None
    expected: Node | None = None
    negated: bool = False
    detail: tuple[Node, ...] = ()
    """Tolerances, the message that an exception must have, the sign of an order, or the sides of an `or`."""
    inert: str = ""
    """Why the assertion, as written, checks nothing."""
    promise: bool = False
    """Whether it takes effect only when awaited."""

    @property
    def key(self) -> str:
        nodes = (self.actual, self.expected, *self.detail)
        return f"{self.relation.name}{self.negated}" + "|".join([node.key if node else "" for node in nodes])


_EQUAL = {"==": False, "===": False, "is": False, "!=": True, "!==": True, "is not": True}
_OPPOSITE = {"<": ">=", ">": "<=", "<=": ">", ">=": "<"}
_MIRROR = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
_EXPECTED_NAME = re.compile(r"(?i)(^|\.)(want|exp(ected)?($|[_.A-Z])|golden)")
_ANY = re.compile(r"(^|\.)ANY$|^(expect|mock|sinon\.match)\.[aA]ny(thing)?$|^(anything|AnyValue|Anything)$")
_PARTIAL = re.compile(r"^expect\.(not\.)?\w+(Containing|Matching)$")
_EQUALITY_CALL = re.compile(r"(?i)(deep|array_?|is)?(strict)?_?equals?|eq|is_?deepstrictequal")
_CLOSE_CALL = re.compile(r"(?i)(is|all)_?close|(approx|almost|float|nearly)_?eq\w*")
_PART_CALL = re.compile(r"(?i)contains|includes|(starts|ends)_?with|has(prefix|suffix)|issu(b|per)set")
_TOLERANCES = ("rel", "abs", "rtol", "atol", "rel_tol", "abs_tol", "delta", "places", "decimal", "epsilon")


def equality(actual: Node, expected: Node, negated: bool = False) -> AssertedFact:
    if _looks_expected(actual) > _looks_expected(expected):
        actual, expected = expected, actual
    name = dotted(expected) if expected.kind in ("call", "attr", "name") else ""
    if called(expected) in ("approx", "closeTo") and expected.args:
        labels = ("rel", "abs") if called(expected) == "approx" else ("digits",)
        return AssertedFact(Relation.APPROXIMATE, actual, expected.args[0], negated, tolerances(expected, 1, labels))
    if _ANY.search(name):
        return AssertedFact(Relation.TYPE if expected.kind == "call" and expected.args else Relation.ANYTHING, actual)
    if _PARTIAL.match(name):
        return AssertedFact(Relation.PART, actual, expected, negated)
    if called(actual) == "Diff" and len(actual.args) > 1:
        return equality(actual.args[1], actual.args[0], negated)
    return AssertedFact(Relation.EXACT, actual, expected, negated)


def _looks_expected(node: Node) -> int:
    name = dotted(node)
    if is_literal(node) or called(node) == "approx" or _ANY.search(name):
        return 2
    return node.kind == "list" or (node.kind != "call" and bool(_EXPECTED_NAME.search(name)))


def tolerances(call: Node, first: int, labels: tuple[str, ...]) -> tuple[Node, ...]:
    given = [call.make("keyword", label, value) for label, value in zip(labels, call.args[first:], strict=False)]
    named = [kid for kid in call.kids if kid.kind == "keyword" and kid.value in _TOLERANCES]
    return (*(value for value in given if value.kids[0].kind != "str"), *named)


def of_condition(node: Node, negated: bool = False) -> list[AssertedFact]:
    """The claims that `node` is true, or false if `negated`."""
    if node.kind == "unary" and node.value == "!":
        return of_condition(node.kids[0], not negated)
    if node.kind == "binary":
        left, right = node.kids
        if node.value in ("&&", "||"):
            if (node.value == "&&") != negated:
                return [*of_condition(left, negated), *of_condition(right, negated)]
            if truth(node) is (not negated):
                return [AssertedFact(Relation.TRUTHY, node.make("const", "true"))]
            return [AssertedFact(Relation.EITHER, node, None, negated, node.kids)]
        if node.value in _EQUAL:
            return [equality(left, right, negated != _EQUAL[node.value])]
        if node.value in ("in", "not in"):
            sides = (left, right) if is_literal(right) or right.kind == "list" else (right, left)
            return [AssertedFact(Relation.PART, *sides, negated != (node.value == "not in"))]
        if node.value in _OPPOSITE:
            return [order(left, _OPPOSITE[node.value] if negated else node.value, right)]
        if node.value == "instanceof":
            return [AssertedFact(Relation.TYPE, left, right, negated)]
    if node.kind == "comparisons" and len(node.kids) == 3:
        if node.value == "== ==":
            return [equality(node.kids[0], node.kids[2], negated), equality(node.kids[1], node.kids[2], negated)]
        return [AssertedFact(Relation.ORDER, node.kids[1], node, negated)]
    if name := called(node):
        operands = node.args if len(node.args) > 1 else [*node.kids[0].kids, *node.args]
        if len(operands) > 1:
            if name == "isinstance":
                return [AssertedFact(Relation.TYPE, operands[0], operands[1], negated)]
            if _EQUALITY_CALL.fullmatch(name):
                return [equality(operands[0], operands[1], negated)]
            if _CLOSE_CALL.fullmatch(name):
                return [
                    AssertedFact(Relation.APPROXIMATE, operands[0], operands[1], negated, tolerances(node, 2, ("abs",)))
                ]
            if _PART_CALL.fullmatch(name):
                return [AssertedFact(Relation.PART, operands[0], operands[1], negated)]
    return [AssertedFact(Relation.TRUTHY, node, None, negated)]


def order(left: Node, sign: str, right: Node) -> AssertedFact:
    if is_literal(left):
        left, sign, right = right, _MIRROR[sign], left
    if sign[0] == "<" and called(left).lower() in ("abs", "fabs"):
        gap = (left.args or left.kids[0].kids or (left,))[0]
        if gap.kind == "binary" and gap.value == "-":
            near = equality(gap.kids[0], gap.kids[1])
            return AssertedFact(
                Relation.APPROXIMATE, near.actual, near.expected, False, (left.make("keyword", "abs", right),)
            )
    return AssertedFact(Relation.ORDER, left, right, False, (left.make("sign", sign),))


# Matchers' names, in lower case and without their `assert`, `to`, `be`, `is`, `has` or `not`.
_MEANINGS = {
    "equal": r"|(deep|strict|deepstrict|array|list|dict|tuple|set|sequence|multiline|frame|series|index|iterable|json)?"
    r"(equals?(to|values)?|eql?)|same(as|instance(as)?)?|exactly|containsexactly|strictequal",
    "unequal": r"ne",
    "near": r"(array)?(almost|approx)equals?|allclose|closeto|approximately|indelta|inepsilon|(relative|absdiff)eq",
    "true": r"true|truthy|ok",
    "false": r"false|falsy",
    "null": r"none|null|nil|undefined|nullvalue|noerror|iferror",
    "present": r"defined|exists?|present|error",
    "empty": r"empty",
    "length": r"len|length(of)?|size",
    "type": r"instance(of)?|type(of)?|an?",
    "within": r"in|oneof",
    "part": r"contains?(equal|string|key)?|includes?|match(es|object)?|regexp?|subset|(starts|ends)with|errorcontains",
    ">": r"greater(than)?|above|gt",
    ">=": r"greater(than)?(or)?equal(to)?|least|gte",
    "<": r"less(than)?|below|lt",
    "<=": r"less(than)?(or)?equal(to)?|most|lte",
    "raises": r"(raises|warns)(regexp?|message)?|throws?(error|exactly)?|rejects|panics",
    "snapshot": r"(match)?(inline|debug|json|yaml)?snapshot",
    "arguments": r"(been)?(last)?(called|awaited)(once)?(with(exactly)?|times)",
    "called": r"(been)?(called|awaited)(once)?",
    "fail": r"fail(now)?",
}
_PREFIX = re.compile(r"^(assert|should)?(to)?(be(?!en|low)|have|has)?(is)?(does)?(not)?")


@lru_cache(maxsize=1024)
def _meaning(matcher: str) -> tuple[str, bool]:
    plain = matcher.lower().replace("_", "")
    word = _PREFIX.sub("", plain)
    negated = "not" in word or "not" in plain[: len(plain) - len(word)]
    word = word.replace("not", "")
    for candidate in (word, word.removesuffix("f") or word):
        for meaning, pattern in _MEANINGS.items():
            if re.fullmatch(pattern, candidate):
                return meaning, negated
    return "", negated


def of_matcher(call: Node, matcher: str, values: list[Node], negated: bool = False) -> list[AssertedFact]:
    """The claims of `matcher` on `values`, the first of which is the actual one."""
    meaning, flip = _meaning(matcher)
    negated ^= flip
    if meaning == "fail":
        return [AssertedFact(Relation.FAIL)]
    if not values:
        return [AssertedFact(Relation.OTHER, call)]
    actual, rest = values[0], values[1:]
    if meaning in ("true", "false"):
        return of_condition(actual, negated != (meaning == "false"))
    if meaning in ("null", "present"):
        return [AssertedFact(Relation.EXACT, actual, call.make("const", "null"), negated != (meaning == "present"))]
    if meaning == "empty":
        return [AssertedFact(Relation.EXACT, actual, call.make("list"), negated)]
    if meaning == "raises":
        return [AssertedFact(Relation.RAISES, actual, rest[0] if rest else None, negated)]
    if meaning == "snapshot":
        return [AssertedFact(Relation.EXACT, actual, call.make("snapshot", "", *rest), negated)]
    if meaning in ("arguments", "called"):
        calls = call.make("attr", "calls", actual)
        if meaning == "called" or matcher.endswith("Times"):
            times = call.make("attr", "call_count", actual)
            return [equality(times, rest[0], negated) if rest else AssertedFact(Relation.TRUTHY, calls, None, negated)]
        named = [kid for kid in call.kids if kid.kind == "keyword"]
        return [AssertedFact(Relation.EXACT, calls, call.make("list", "arguments", *rest, *named), negated)]
    if rest and meaning:
        return [_binary(call, meaning, actual, rest, negated)]
    named = [kid for kid in call.kids if kid.kind == "keyword"]
    return [AssertedFact(Relation.OTHER, actual, call.make("list", matcher, *rest, *named), negated)]


def _binary(call: Node, meaning: str, actual: Node, rest: list[Node], negated: bool) -> AssertedFact:
    expected = rest[0]
    if meaning in ("equal", "unequal"):
        return equality(actual, expected, negated != (meaning == "unequal"))
    if meaning == "near":
        label = {"toBeCloseTo": "digits", "assertAlmostEqual": "places", "assert_allclose": "rtol"}.get(called(call))
        label = label or ("decimal" if "almost_equal" in called(call) else "abs")
        given = [call.make("keyword", label, _bare(value)) for value in rest[1:2] if value.kind != "str"]
        near = equality(actual, expected)
        return AssertedFact(
            Relation.APPROXIMATE, near.actual, near.expected, negated, (*given, *tolerances(call, 0, ()))
        )
    if meaning == "length":
        return equality(call.make("call", "", call.make("name", "len"), actual), expected, negated)
    if meaning == "within":
        return of_condition(call.make("binary", "in", actual, expected), negated)[0]
    if meaning in _OPPOSITE:
        return order(actual, _OPPOSITE[meaning] if negated else meaning, expected)
    return AssertedFact(Relation.TYPE if meaning == "type" else Relation.PART, actual, expected, negated)


def _bare(tolerance: Node) -> Node:
    """`0.1` for `within(0.1)`."""
    wrapped = tolerance.kind == "call" and len(tolerance.args) == 1 and number(tolerance.args[0]) is not None
    return tolerance.args[0] if wrapped else tolerance


def strictness(claim: AssertedFact) -> int | None:
    """Higher pins the value down more. None where that cannot be told."""
    if claim.relation is Relation.EXACT:
        if not claim.negated:
            return 5
        return 1 if is_null(claim.expected) else 2
    ranks = {Relation.APPROXIMATE: 4, Relation.PART: 3, Relation.ORDER: 3, Relation.EITHER: 2, Relation.TRUTHY: 2}
    return (ranks | {Relation.TYPE: 1, Relation.ANYTHING: 0}).get(claim.relation)
