"""What the base admits for a parameter or a field beside the type that a test gave it."""

import re
from collections.abc import Iterable

from ast_grep_py import SgNode

from couldfail.syntax.nodes import field_text, parts
from couldfail.syntax.source import Source, find_kinds

_KINDS = ("null", "undefined", "true", "false", "string", "number")


def declared_kinds(node: SgNode) -> set[str]:
    """Of a parameter or a property's signature."""
    outermost = field_text(node, "type").lstrip(":")
    while (shorter := re.sub(r"<[^<>]*>|\([^()]*\)|\{[^{}]*\}", "_", outermost)) != outermost:
        outermost = shorter
    members = [] if "=>" in outermost else [each.strip() for each in outermost.split("|")]
    members += ["true", "false"] * ("boolean" in members)
    is_optional = any(child.kind() in ("?", "=") for child in node.children())
    return {*members, *["undefined"] * is_optional}.intersection(_KINDS)


def expected_kinds(source: Source, function: SgNode, name: str) -> set[str]:
    """Those for which the function itself tests its parameter."""
    text, word = function.text(), rf"(?<![\w$.]){re.escape(name)}"
    if re.search(rf"{word}\s*=[^=>][^;]*;[\s\S]*{word} [!=]=", field_text(function, "body")):
        return set()
    found = {
        *re.findall(rf"{word} [!=]==? (\w+)", text),
        *re.findall(rf"""typeof {word} ===? ['"](\w+)""", text),
        *["null", "undefined"] * bool(re.search(rf"{word} ([!=]= (null|undefined)\b|\?\?)", text)),
    }
    for switch in find_kinds(source, ("switch_statement",), function):
        if field_text(switch, "value") == f"({name})":
            found |= {field_text(case, "value") for case in parts(switch.field("body") or switch)}
    return found.intersection(_KINDS)


def field_kinds(sources: Iterable[Source]) -> dict[str, list[str]]:
    """By a field's name, what every type that has such a field allows."""
    found: dict[str, set[str]] = {}
    for node in (each for source in sources for each in find_kinds(source, ("property_signature",))):
        name, kinds = field_text(node, "name"), declared_kinds(node)
        found[name] = found.get(name, kinds) & kinds
    return {name: sorted(kinds) for name, kinds in found.items() if kinds}
