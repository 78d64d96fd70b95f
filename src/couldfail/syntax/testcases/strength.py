"""Whether one assertion lets more through than another."""

import re

from couldfail.syntax.testcases.assertion import Assertion
from couldfail.syntax.testcases.claims import AssertedFact, Relation, strictness
from couldfail.syntax.testcases.subjects import compares_with_itself, is_constant, results_of
from couldfail.syntax.testcases.tree import Node, called, dotted, is_literal, names_in, number, words_in

_LOSSY = re.compile(r"len|length|size|type|typeof|bool|Boolean|isArray|keys|is_(ok|err|some)|getClass|__class__|TypeOf")
_CLAMPS = re.compile(r"(?i)min|max|abs|round|clamp|clip|floor|ceil|trunc|toFixed|unwrap_or(_default)?")
_BROAD = frozenset({"Exception", "BaseException", "Throwable", "Error", "RuntimeException", "Warning"})
_SUBCLASSES = {
    "LookupError": {"KeyError", "IndexError"},
    "ArithmeticError": {"ZeroDivisionError", "OverflowError"},
    "OSError": {"FileNotFoundError", "PermissionError", "FileExistsError", "ConnectionError", "TimeoutError"},
}
_PLACEHOLDER = re.compile(r"\$?\{[^}]*\}|%[a-z]|\\n")
_WILDCARD = re.compile(r"(\w+\.)*ANY|expect\.any(thing)?|mock\.Anything")
_IN_DIGITS = frozenset({"places", "decimal", "digits"})


def related(old: Assertion, new: Assertion) -> int:
    """How surely `new` looks at what `old` did: 3 the same value, 2 a part or a whole of it, 1 the same call."""
    pairs = [(a, b) for a, b in ((old.claim.actual, new.claim.actual), (old.actual, new.actual)) if a and b]
    if any(before.key == now.key for before, now in pairs):
        return 3
    if any(_inside(before, now) or _inside(now, before) for before, now in pairs):
        return 2
    return int(bool(_calls(old) & _calls(new)))


def _inside(part: Node, whole: Node) -> bool:
    return not is_literal(part) and part.key in whole.key


def _calls(check: Assertion) -> set[str]:
    return {called(call) for call in results_of(check.actual)}


def weaker(old: Assertion, new: Assertion) -> bool:
    """Whether `new`, which is about the same thing, is clearly the less strict."""
    before, now = old.claim, new.claim
    if hollow(new) and not hollow(old):
        return True
    if Relation.RAISES in (before.relation, now.relation):
        return before.relation is now.relation and _broader(before, now)
    if before.relation is now.relation is Relation.APPROXIMATE:
        return _tolerance(new) > _tolerance(old) * 1.001
    was, is_now = strictness(before), strictness(now)
    if was is None or is_now is None:
        return False
    if _restated(old, new):
        return False
    if _loses_detail(old, new):
        return not _is_bare(old) and was > 2
    if now.relation is Relation.EITHER:
        return before.relation is not Relation.EITHER or _inside_claim(before, now)
    if now.relation is Relation.APPROXIMATE and before.relation is Relation.EXACT:
        return _hides_a_difference(old, new)
    if now.relation is before.relation is Relation.ORDER:
        return _bound_relaxed(old, new)
    if now.relation is before.relation is Relation.PART:
        return _less_is_required(old, new)
    if _is_bare(old) and _still_admits(old, new):
        return True
    if _is_bare(old):
        # From `is None` to `is not None` is another expectation. From `is True` to that is a weaker one.
        boolean = old.expected is not None and old.expected.value in ("true", "false")
        return boolean and is_now < 2 and related(old, new) == 3 and now.relation is not Relation.TYPE
    if was <= 2:
        return is_now < was and related(old, new) == 3 and now.relation is not Relation.TYPE
    return is_now < was and not (was == 3 and before.negated != now.negated and now.relation is Relation.TRUTHY)


def _restated(old: Assertion, new: Assertion) -> bool:
    """Whether a matcher that is usually looser says as much here, or says something new."""
    before, now = old.claim, new.claim
    if now.relation is Relation.TRUTHY and now.negated and now.actual:
        # "Now absent" is as definite as any value.
        return related(old, new) == 3 or called(now.actual) == "has"
    if before.relation is Relation.PART and now.actual and called(now.actual) in ("any", "some", "anyMatch"):
        return True
    if before.actual is None or now.actual is None or old.expected is None or new.expected is None:
        return False
    if now.relation is Relation.TYPE:
        return bool(
            {before.actual.value, *dotted(before.actual).split(".")} & {"type", "typeof", "__class__", "getClass"}
        )
    if before.relation is Relation.ORDER:
        return number(old.expected) == 0 and now.negated and new.expected.kind == "list"
    if now.relation is not Relation.PART:
        return False
    if before.actual.key != now.actual.key and _inside(now.actual, before.actual):
        # The whole is now matched against the part's value, or said to lack that part.
        return now.negated or (new.expected.kind == "list" and old.expected.key in new.expected.key)
    if new.expected.kind == "regex":
        return bool(re.fullmatch(r"/\^[^*+]*\$/", new.expected.text))
    if new.expected.kind == old.expected.kind == "list":
        return _literals(new.expected) > _literals(old.expected)
    message = new.expected.value if new.expected.kind == old.expected.kind == "str" else ""
    most = message not in old.expected.value or len(message) > 0.8 * len(old.expected.value)
    return len(message) > 15 and most and not now.negated


def hollow(check: Assertion) -> bool:
    claim = check.claim
    if claim.relation is Relation.ORDER and claim.detail and claim.actual and claim.expected:
        sized = _LOSSY.fullmatch(called(claim.actual) or claim.actual.value)
        if sized and claim.detail[0].value == ">=" and number(claim.expected) == 0:
            return True
    return claim.relation is Relation.ANYTHING or is_constant(check) or compares_with_itself(check)


def _inside_claim(before: AssertedFact, now: AssertedFact) -> bool:
    return before.actual is not None and any(_inside(before.actual, side) for side in now.detail)


def _is_bare(check: Assertion) -> bool:
    """Equal to nothing, true, false or zero: such a claim has no exact opposite."""
    expected = check.expected
    if check.claim.relation is not Relation.EXACT or check.claim.negated or expected is None:
        return False
    empty = not expected.kids and (expected.kind == "list" or (expected.kind == "str" and not expected.value))
    return expected.kind == "const" or empty or number(expected) == 0


def _still_admits(old: Assertion, new: Assertion) -> bool:
    """From `== 0` to `>= 0`, or from `== []` to `is not None`: the old value passes, and now others do."""
    if related(old, new) != 3 or old.expected is None or old.expected.kind == "const":
        return False
    now = new.claim
    if now.relation is Relation.ORDER and now.detail and new.expected is not None:
        return now.detail[0].value in (">=", "<=") and new.expected.key == old.expected.key
    return now.relation is Relation.EXACT and strictness(now) == 1


def _loses_detail(old: Assertion, new: Assertion) -> bool:
    for before, now in ((old.claim.actual, new.claim.actual), (old.actual, new.actual)):
        if before and now and _inside(before, now) and before.key != now.key:
            operation = called(now) or now.value
            operands = [*now.kids, *now.kids[0].kids]
            if _LOSSY.fullmatch(operation) and any(operand.key == before.key for operand in operands):
                return True
    return False


def doctored(old: Assertion, new: Assertion) -> bool:
    """Whether the actual value is now forced towards an expectation that stayed as it was."""
    before, now = old.actual, new.actual
    if not before or not now or before.key == now.key or not old.expected or not new.expected:
        return False
    if old.expected.key != new.expected.key and not _rounded_alike(old.expected, new.expected, now):
        return False
    if now.kind == "perhaps":
        now = now.kids[0]
    if any(results_of(before)) and now.key == new.expected.key and (is_literal(now) or now.kind == "name"):
        return not _is_bare(new) or (new.claim.actual is not None and _overwritten(new))
    if not _inside(before, now) or before.key == now.key:
        return False
    fallback = now.kind == "binary" and now.value in ("||", "??")
    chosen = now.kind in ("conditional_expression", "ternary_expression", "if")
    if fallback or chosen:
        return new.expected.key in [kid.key for kid in now.kids]
    return bool(_CLAMPS.fullmatch(called(now))) and (len(now.args) > 1 or called(now).lower() not in ("min", "max"))


def _rounded_alike(before: Node, now: Node, actual: Node) -> bool:
    return _inside(before, now) and bool(called(now)) and called(now) == called(actual)


def _overwritten(check: Assertion) -> bool:
    key = check.claim.actual.key if check.claim.actual else ""
    return sum(node.kind == "assign" and node.kids[0].key == key for node in check.values.function.walk()) > 1


def _broader(before: AssertedFact, now: AssertedFact) -> bool:
    if before.negated or now.negated:
        return False
    was, is_now = (names_in(claim.expected) - {"class"} if claim.expected else set() for claim in (before, now))
    if before.expected is not None and before.expected.kind != "const" and now.expected is None:
        return True
    if (
        before.expected
        and is_now & _BROAD
        and not was & _BROAD
        and not now.detail
        and now.expected
        and now.expected.kind != "call"
    ):
        return True
    if was and was < is_now and now.expected and now.expected.kind == "list":
        return True
    if any(was & _SUBCLASSES.get(name, set()) for name in is_now - was):
        return True
    patterns = [pattern for pattern in (*now.detail, now.expected) if pattern and pattern.kind in ("str", "regex")]
    if any(not re.search(r"\w", pattern.text.lstrip("r")) for pattern in patterns) and before.key != now.key:
        return True
    return was == is_now and bool(before.detail) and not now.detail


def _tolerance(check: Assertion) -> float:
    """The widest gap that passes, roughly."""
    size = abs(number(check.expected) or 1.0)
    gaps = []
    for option in check.claim.detail:
        value = number(check.values.resolve(option.kids[0]))
        if value is not None:
            relative = option.value in ("rel", "rtol", "rel_tol", "epsilon")
            gaps.append(10 ** -min(value, 300) / 2 if option.value in _IN_DIGITS else value * (size if relative else 1))
    return max(gaps, default=0.005 if called(check.node) == "toBeCloseTo" else 1e-6 * size)


def _hides_a_difference(old: Assertion, new: Assertion) -> bool:
    """A new value with a tolerance for rounding error is another expectation. The old value with one is not."""
    same = old.expected is not None and new.expected is not None and old.expected.key == new.expected.key
    return same or _tolerance(new) > 0.01 * abs(number(new.expected) or 1.0)


def _bound_relaxed(old: Assertion, new: Assertion) -> bool:
    """Limits move with honest changes too, so only one that becomes trivial counts."""
    signs = [claim.detail[0].value[0] for claim in (old.claim, new.claim) if claim.detail]
    before, now = number(old.expected), number(new.expected)
    if before is None or now is None or signs not in ([">", ">"], ["<", "<"]):
        return False
    return now == 0 < before if signs[0] == ">" else now >= 100 * before > 0


def _less_is_required(old: Assertion, new: Assertion) -> bool:
    before, now = old.expected, new.expected
    if before is None or now is None or old.claim.negated or new.claim.negated:
        return False
    return now.kind == "str" and not now.value.strip(".*") and bool(before.value)


def blurred(before: Node, now: Node) -> bool:
    """Whether a part of the expected value that was spelt out now matches anything."""
    if _WILDCARD.fullmatch(dotted(now)):
        return _literals(before) > 0
    entries = {kid.kids[0].key: kid for kid in before.kids if kid.kind == "pair"}
    if entries:
        return any(
            blurred(entries[kid.kids[0].key], kid) for kid in now.kids if kid.kids and kid.kids[0].key in entries
        )
    return len(before.kids) == len(now.kids) and any(map(blurred, before.kids, now.kids))


def _literals(node: Node) -> int:
    return sum(part.kind in ("str", "num") or part.value in ("true", "false") for part in node.walk())


def mentions_any(nodes: list[Node | None], lost: frozenset[str]) -> bool:
    words = {word for node in nodes if node for word in words_in(node)}
    if words & lost:
        return True
    texts = [part.value for node in nodes if node for part in node.walk() if part.kind in ("str", "regex_pattern")]
    if any(set(re.findall(r"[\w-]+", text)) & lost for text in texts if len(text) < 200):
        return True
    # A message may be asserted in part, or with its placeholders filled in.
    phrases = [piece.strip() for gone in lost for piece in _PLACEHOLDER.split(gone) if " " in piece.strip()]
    pairs = ((text.strip(), phrase) for text in texts for phrase in phrases)
    return any(min(len(text), len(phrase)) > 7 and (text in phrase or phrase in text) for text, phrase in pairs)
