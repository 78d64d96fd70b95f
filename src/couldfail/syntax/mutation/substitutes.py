"""Each operator's, function's and constant's nearest neighbour."""

import re


def _both_ways(pairs: str) -> dict[str, str]:
    forward = dict(pair.split("~") for pair in pairs.split(", "))
    return forward | {b: a for a, b in forward.items()}


OPERATORS = _both_ways(
    "<~<=, >~>=, ==~!=, ===~!==, is~is not, in~not in, and~or, &&~||, +~-, *~/, +=~-=, *=~/=, ++~--, <<~>>, &~|, &=~|="
) | {"//": "*", "%": "*", "**": "*", "^": "|", "//=": "*=", "%=": "*="}
FUNCTIONS = _both_ways(
    "min~max, Min~Max, any~all, some~every, floor~ceil, Floor~Ceil, lower~upper, toLowerCase~toUpperCase, "
    "ToLower~ToUpper, to_lowercase~to_uppercase, startswith~endswith, startsWith~endsWith, starts_with~ends_with, "
    "HasPrefix~HasSuffix, lstrip~rstrip, trimStart~trimEnd, trim_start~trim_end, is_some~is_none, is_ok~is_err"
)
BOOLEANS = _both_ways("true~false, True~False")
_FAMILIES = [
    family.split(",")
    for family in (
        "<,<=,>,>=,==,!=",
        "<,<=,>,>=,===,!==",
        "+,-,*,/,//,%,**",
        "=,+=,-=,*=,/=",
        "||,??",
        "..,..=",
        "floor,ceil,round,trunc,int",
        "break,continue",
    )
]
_LONGEST_NUMBER = 4000
"""Python converts none of over 4,300 digits."""


def are_partners(a: str, b: str) -> bool:
    """Whether putting one for the other changes what the code does."""
    return b in (OPERATORS.get(a), FUNCTIONS.get(a)) or any(a in family and b in family for family in _FAMILIES)


def nudged_number(literal: str) -> str | None:
    match = re.fullmatch(
        r"(0[xX][\da-fA-F_]+|\d[\d_]*\.\d*|\.\d+|[1-9][\d_]*|0)([nlLfFdD]|[iuf]\d+|[iu]size)?", literal
    )
    if match is None or len(literal) > _LONGEST_NUMBER:
        return None
    digits, suffix = match[1].replace("_", ""), match[2] or ""
    if "." in digits:
        value = float(digits)
        return f"{round(value * 2 if 0.001 < value < 0.5 else value + 1, 10)}{suffix}"
    number = int(digits, 0)
    # The largest value of a type has no successor.
    number += -1 if number > 100 and number & (number + 1) == 0 else 1
    return (hex(number) if digits[1:2] in ("x", "X") else str(number)) + suffix


def nudged_string(literal: str) -> str | None:
    match = re.fullmatch(r"([A-Za-z]*(#*)(\"\"\"|'''|[\"'`]).*?)(\3\2)", literal, re.S)
    return f"{match[1]}XX{match[4]}" if match else None
