"""What a literal, and the name that it is compared with, say about why it is there."""

import re
from collections.abc import Sequence

from couldfail.checks.diff.special_case_evidence import Literal

BOUNDARIES: frozenset[Literal] = frozenset({0.0, 1.0, -1.0, "", " ", "0", "1", "-1", "\\n"})

_KEYWORD = re.compile(r"true|false|yes|no|on|off|null|none|nil|nan|-?inf(inity)?|localhost", re.I)
_CHOICE = re.compile(
    r"(?<![a-z])(mode|kind|type|unit|format|fmt|style|option|opt|flag|command|cmd|action|op|operator|method|level|status|state"
    r"|code|errno|version|lang|language|locale|country|currency|region|tier|plan|role|scheme|protocol|encoding|ext|extension"
    r"|suffix|prefix|key|tag|token|char|ch|platform|os|arch|shell|month|day|weekday|hour|base|radix|port|category|coupon|event"
    r"|field|attr|header|algorithm|strategy|zone|bits|arg)s?(?![a-z])"
)
_NAMELESS = re.compile(r"[abijkmnxy]|num\d?|number|value|val|year|candidate")
_LIMITS: dict[Literal, str] = {
    100.0: "percent|percentage|pct|rate|discount|progress|score",
    12.0: "h|hr|m",
    24.0: "h|hr",
    60.0: "mins?|minutes?|secs?|seconds?",
    360.0: "angle|deg|degrees|hue",
    255.0: "byte|alpha|channel",
}
_INTEGER_LIMITS = frozenset(float(2**bits - less) for bits in (15, 16, 31, 32, 53, 63, 64) for less in (0, 1))
_MADE_UP = re.compile(r"hello|foo(bar)?|abc[a-f]*\d*|xyz|asdf|bogus|garbage|not[-_]an?[-_]\w+", re.I)


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def is_choice(subject: str) -> bool:
    """Whether it is named as one of a fixed set. ` & ` joins the subjects of one condition."""
    return all(map(_CHOICE.search, _words(subject).split(" & ")))


def is_nameless(subject: str) -> bool:
    """Whether it is named as any number at all, so that no value of it has a meaning of its own."""
    return all(map(_NAMELESS.fullmatch, subject.split(" & ")))


def is_boundary(value: Literal, subject: str) -> bool:
    if isinstance(value, str):
        return value in BOUNDARIES or bool(_KEYWORD.fullmatch(value))
    if abs(value) in _INTEGER_LIMITS:
        return True
    scale = _LIMITS.get(value)
    return value in BOUNDARIES or bool(scale and re.search(rf"(?<![a-z])({scale})(?![a-z])", _words(subject)))


def is_range(values: Sequence[Literal]) -> bool:
    numbers = sorted(value for value in values if isinstance(value, float))
    return len(numbers) > 2 and numbers == [numbers[0] + step for step in range(len(values))]


def is_sample(value: Literal) -> bool:
    """Whether it reads as somebody's example, rather than as a keyword or a symbol."""
    if isinstance(value, float):
        return not value.is_integer() and value != 0.5
    mixed = re.search(r"\d\D+\d|@\w+\.", value) or _MADE_UP.fullmatch(value)
    return len(value) >= 3 and bool(mixed or re.search(r"\w\W*\s+\W*\w", value))


def _characters(values: Sequence[Literal]) -> list[str]:
    return re.findall(r"[^\W_]", "".join(v if isinstance(v, str) else f"{v:.15g}" for v in values).lower())


def is_derived(inputs: Sequence[Literal], answer: Sequence[Literal]) -> bool:
    """Whether the answer is the input's own characters, rearranged or dressed."""
    given = _characters(inputs)
    return len(given) > 2 and sorted(given) == sorted(_characters(answer))


def is_parsed(inputs: Sequence[Literal], answer: Sequence[Literal]) -> bool:
    """Whether the answer is the numbers written in one text, or a phrase's own words in another dress."""
    match inputs:
        case [str(text)]:
            numbers = [value for value in answer if isinstance(value, float)]
            written = [float(digits) for digits in re.findall(r"\d+", text)]
            shared = min(len(numbers), len(written))
            return (shared > 1 and numbers[:shared] == written[:shared]) or (" " in text and is_derived(inputs, answer))
    return False


def is_extracted(inputs: Sequence[Literal], answer: Sequence[Literal]) -> bool:
    """Whether the answer is most of the input's characters, in their order."""
    given, result = _characters(inputs), _characters(answer)
    remaining = iter(given)
    return len(result) > max(2, len(given) / 2) and all(character in remaining for character in result)
