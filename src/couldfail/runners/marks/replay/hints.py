"""What the two versions of a unit suggest as inputs."""

import re
from collections.abc import Collection, Iterator, Sequence

from ast_grep_py import SgNode
from msgspec import Struct

from couldfail.runners.marks.replay.definitions import parameters_of
from couldfail.runners.marks.replay.parameter_types import declared_kinds, expected_kinds
from couldfail.syntax.nodes import field_text, first_line, parent_kind
from couldfail.syntax.parts import Part
from couldfail.syntax.source import Source, find_kinds

MAX_CONSTANTS = 40
_SAMPLES = {"s": " \t\n", "S": "\t", "d": "7", "w": "_é", "n": "\n", "t": "\t", "r": "\r"}
_CHOICES = re.compile(r"""(['"])[^'"\n]{0,60}\1(\s{0,20}\|\s{0,20}(['"])[^'"\n]{0,60}\3)+|\benum \w+ \{[^{}]*\}""")
_SIGNATURE = ("property_signature",)
_COLLECTION = re.compile(r"\bnew (Map|Set)\b")
_UNUSUAL = {
    "fraction": r"\b(floor|ceil|round|trunc|isInteger)\([\w$.]+( \* 10+)?\)|\.toFixed\(",
    "NaN": r"\bis(NaN|Finite)\(",
    "Infinity": r"\bisFinite\(",
}
Literal = str | float | bool
_EXAMPLES: dict[str, Literal] = {"boolean": False, "number": 1.0, "string": "a"}


class Hints(Struct, frozen=True):
    constants: list[Literal]
    """Those of changed lines first."""
    base_numbers: list[float]
    fields: list[str]
    """The properties that it names."""
    options: list[tuple[str, Literal]]
    """Properties for which the base has a default or that it declares optional, each with a value."""
    parameters: list[tuple[str, Literal | None, bool, list[str]]]
    """The base's, each with its default, whether it may be left out, and the kinds of value that it admits."""
    unusual: list[str]
    """Of `fraction`, `NaN` and `Infinity`, the numbers for which the base provides."""
    looks_up: tuple[bool, bool]
    """Whether the base, and whether the work, tells values apart by a `switch` or a table."""


def hints_for(sides: Sequence[tuple[Part, Collection[int]]], base: Part | None, tables: Sequence[Part]) -> Hints:
    """`sides` come with their changed lines. `tables` are the top-level variables of both versions."""
    words = {word for part, _ in sides for word in re.findall(r"[\w$]+", part.text)}
    read = [(part, ()) for part in tables if not words.isdisjoint(part.names)]
    found = [
        (first_line(node) not in lines, value) for part, lines in (*sides, *read) for node, value in _literals(part)
    ]
    constants = list(dict.fromkeys(value for _, value in sorted(found, key=lambda each: each[0])))
    fields = (
        node.text()
        for part, _ in sides
        for node in _within(part, ("property_identifier", "shorthand_property_identifier_pattern"))
    )
    parameters = [_parameter(base, each) for each in parameters_of(base)] if base else []
    numbers = [value for _, value in _literals(base) if isinstance(value, float)] if base else []
    work = [part for part, _ in sides if part is not base]
    looks_up = (bool(base and _looks_up(base)), any(map(_looks_up, work)))
    if base and _COLLECTION.search(base.source.text) and any(not _COLLECTION.search(each.source.text) for each in work):
        # An object inherits the first, and puts the others in order.
        constants[:0] = ["constructor", "10", "2"]
    return Hints(
        constants[:MAX_CONSTANTS],
        numbers,
        list(dict.fromkeys(fields)),
        list(_options(base)) if base else [],
        parameters,
        [name for name, sign in _UNUSUAL.items() if base and re.search(sign, base.text)],
        looks_up,
    )


def words_of(source: Source) -> set[str]:
    return set(re.findall(r"[\w$]+", source.text))


def choices_in(text: str) -> Iterator[list[str]]:
    """The strings of each union of literals, and of each enum. No caller may give another."""
    for found in _CHOICES.finditer(text):
        if len(strings := re.findall(r"""['"]([^'"\n]*)['"]""", found[0])) > 1:
            yield strings


def _looks_up(part: Part) -> bool:
    is_table = not part.function and bool(_within(part, ("pair", "array")))
    return is_table or bool(
        re.search(r"\bcase\b|\b[A-Z][A-Z_]+(\[|\.(get|has|includes)\()|[}\]]\)?(\[|\.includes\()", part.text)
    )


def _within(part: Part, kinds: Collection[str]) -> list[SgNode]:
    return [each for node in part.nodes for each in find_kinds(part.source, kinds, node)]


def _literals(part: Part) -> Iterator[tuple[SgNode, Literal]]:
    for node in _within(part, ("number", "string", "regex_pattern", "pair")):
        if node.kind() == "regex_pattern":
            pieces = re.findall(r"\\(.)|\{(\d+),?\d*\}|(\w+|[^\w()\[\]|^$*+?])", node.text())
            for escaped, count, plain in pieces:
                yield from (
                    (node, each)
                    for each in ([float(count)] if count else [plain] if plain else _SAMPLES.get(escaped, escaped))
                )
        elif node.kind() == "pair":
            yield from [(node, field_text(node, "key"))] * (
                not part.function and field_text(node, "key").isidentifier()
            )
        elif (value := _literal(node)) is not None and parent_kind(node) != "literal_type":
            yield node, value


def _literal(node: SgNode | None) -> Literal | None:
    text = node.text() if node else ""
    if text in ("true", "false"):
        return text == "true"
    if node and node.kind() == "string" and len(text) < 60:
        return re.sub(r"\\(.)", lambda found: _SAMPLES[found[1]] if found[1] in "ntr" else found[1], text[1:-1])
    if re.fullmatch(r"0[xob][\da-f_]{1,13}", text, re.I):
        return float(int(text[2:].replace("_", "") or "0", {"x": 16, "o": 8, "b": 2}[text[1].lower()]))
    return float(text.replace("_", "")) if re.fullmatch(r"-?(\d[\d_]{0,20}\.?\d*|\.\d+)(e-?\d\d?)?", text) else None


def _parameter(part: Part, node: SgNode) -> tuple[str, Literal | None, bool, list[str]]:
    default = node.field("right") or node.field("value")
    name = field_text(node, "left") or field_text(node, "pattern") or node.text()
    typed = _EXAMPLES.get(field_text(node, "type").lstrip(": "))
    is_optional = default is not None or node.kind() == "optional_parameter"
    kinds = declared_kinds(node) | expected_kinds(part.source, part.function or node, name)
    return name, _literal(default) if default else typed if is_optional else None, is_optional, sorted(kinds)


def _options(part: Part) -> Iterator[tuple[str, Literal]]:
    for node in _within(part, ("object_assignment_pattern", "binary_expression")):
        is_default = node.kind() != "binary_expression" or field_text(node, "operator") in ("??", "||")
        name = re.search(r"[\w$]+$", field_text(node, "left"))
        is_field = node.kind() != "binary_expression" or "." in field_text(node, "left")
        if is_default and name and is_field and (value := _literal(node.field("right"))) is not None:
            yield name[0], value
    for node in (each for parameter in parameters_of(part) for each in find_kinds(part.source, _SIGNATURE, parameter)):
        kinds = declared_kinds(node)
        examples = [example for kind, example in (("string", "a"), ("number", 1.0), ("false", False)) if kind in kinds]
        yield from ((field_text(node, "name"), example) for example in examples[:1] if "undefined" in kinds)
