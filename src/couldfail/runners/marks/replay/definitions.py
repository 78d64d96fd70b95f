"""What the parts of one version of a file define, read and export."""

import re

from ast_grep_py import SgNode

from couldfail.runners.marks.replay.goals import NAMES
from couldfail.runners.replay import Version
from couldfail.syntax.nodes import field_text, parts, span
from couldfail.syntax.parts import Part, Parts
from couldfail.syntax.source import find_kinds

WORD = re.compile(r"[\w$]+")
DECLARATIONS = ("lexical_declaration", "variable_declaration")
CLASSES = ("class_declaration", "abstract_class_declaration")
_PLAIN_WORDS = frozenset(
    ["export", "default", "const", "let", "var", "function", "async", "public", "private", "protected", "override"]
)


def part_for(found: Parts, version: Version | None) -> Part | None:
    if version is None:
        return None
    lines = set(version.own_lines)
    near = [part for part in found.parts if not lines.isdisjoint(part.own_lines)]
    return max(near, key=lambda part: (part.title == version.name, -len(lines ^ part.own_lines.keys())), default=None)


def fits(old: Part, new: Part) -> bool:
    """Whether the old body can stand in the new function: they have the same decorators, modifiers and wrappers."""

    def setting(part: Part, function: SgNode) -> list[str]:
        listed, text = function.field("parameters") or function.field("parameter") or function, part.source.text
        head = span(function.field("type_parameters") or listed)[0]
        outside = WORD.findall(text[part.span[0] : head] + " " + text[span(function)[1] : part.span[1]])
        # TypeScript makes fields of these parameters.
        fields = re.findall(r"(?:@|\b(?:public|private|protected|readonly)\s).*", listed.text(), re.S)
        typed = {word for node in part.nodes for each in _variable_types(node) for word in WORD.findall(each)}
        return [word for word in outside if word not in {*_PLAIN_WORDS, *typed, part.short_name}] + fields

    return bool(old.function and new.function and setting(old, old.function) == setting(new, new.function))


def _variable_types(node: SgNode) -> list[str]:
    return [field_text(each, "type") for each in parts(node.field("declaration") or node)]


def is_listing(part: Part) -> bool:
    """Whether it only lists functions, as a table does, and calls none."""
    return bool(part.owner) or "(" not in part.own_text


def names_read(part: Part) -> frozenset[str]:
    inner = [each.span for each in part.inner]
    found = (each for node in part.nodes for each in find_kinds(part.source, NAMES, node))
    return frozenset(each.text() for each in found if not any(a <= span(each)[0] < b for a, b in inner))


def declaration(part: Part) -> SgNode | None:
    node = part.nodes[-1].field("declaration") or part.nodes[-1]
    kinds = (*DECLARATIONS, *CLASSES, "function_declaration", "generator_function_declaration", "enum_declaration")
    return node if not part.outer and node.kind() in kinds and "const enum" not in node.text()[:12] else None


def names_given(part: Part) -> list[str]:
    """Those that it gives the file."""
    if not (declared := declaration(part)):
        return []
    holders = parts(declared) if declared.kind() in DECLARATIONS else [declared]
    bound = (name for holder in holders if (name := holder.field("name")))
    found = (each for name in bound for each in ([name] if name.is_leaf() else find_kinds(part.source, NAMES, name)))
    return [each.text() for each in found if (above := each.parent()) and each != above.field("right")]


def definitions(found: Parts) -> list[tuple[str, Part]]:
    return [(name, part) for part in found.parts for name in names_given(part)]


def exports(found: Parts) -> dict[str, bool]:
    """Each with whether it is that of an ES module."""
    listed = {
        link.name: node for link, node in found.links.items() if not link.target or node.kind() == "export_statement"
    }
    named = (part for part in found.parts if re.match(r"export\s+(?!default)", part.text))
    return {name: node.kind() == "export_statement" for name, node in listed.items()} | {
        name: True for part in named for name in names_given(part)
    }


def parameters_of(part: Part) -> list[SgNode]:
    listed = part.function and (part.function.field("parameters") or part.function.field("parameter"))
    return (parts(listed) or [listed] * listed.is_leaf()) if listed else []


def changeable_names(found: Parts) -> set[str]:
    """The top-level variables, other than constant numbers and strings."""
    constant = re.compile(r"""(export )?const [^=]*=\s*[-\d'"]""")
    return {name for name, part in definitions(found) if not (part.function or part.owner or constant.match(part.text))}
