"""What a JavaScript or TypeScript file imports and exports, read from its syntax tree."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ast_grep_py import SgNode

from couldfail.core.readings import Found, Reading
from couldfail.syntax.source import Source, field_text, find_kinds, first_line, parse

COMPONENTS = (".vue", ".svelte")
_SCRIPT = re.compile(r"""^<script\b((?>[^>"']|"[^"]*"|'[^']*')*+)>(.*?)(?:</script>|\Z)""", re.S | re.M)
_CONDITIONAL = frozenset({"try_statement", "if_statement", "ternary_expression", "switch_case", "binary_expression"})
_FUNCTIONS = ("function_declaration", "generator_function_declaration", "class_declaration")
_PATTERNS = ("identifier", "shorthand_property_identifier_pattern")


@dataclass(frozen=True)
class Import:
    specifier: str
    line: int
    names: tuple[tuple[str, int], ...] = ()
    """What it takes by name, with the line. A missing one stops an ES module from loading."""
    reads: tuple[tuple[str, int], ...] = ()
    """What the file reads from the module as an object. A missing one is only `undefined`."""
    guarded: bool = False
    only_types: bool = False


@dataclass(frozen=True)
class Exports:
    names: frozenset[str]
    wildcards: tuple[str, ...]
    is_standard: bool
    """False for CommonJS."""


def source_of(path: str, text: str) -> Reading[Source]:
    """Of a component, only the scripts, each on its own lines."""
    if not path.endswith(COMPONENTS):
        return parse(path, text)
    code, suffix = "", "ts"
    for script in _SCRIPT.finditer(text):
        code += "\n" * (text.count("\n", 0, script.start(2)) - code.count("\n")) + script[2]
        suffix = "tsx" if re.search(r"lang=.[jt]sx", script[1]) else suffix
    return parse(f"{path}.{suffix}", code)


def _literal(node: SgNode | None) -> str | None:
    return node.text()[1:-1] if node and node.kind() == "string" and "\\" not in node.text() else None


def imports_of(source: Source) -> Iterator[Import]:
    for node in find_kinds(source, ("import_statement", "export_statement")):
        if (specifier := _literal(node.field("source"))) is None:
            continue
        named = find_kinds(source, ("import_specifier", "export_specifier"), node)
        names = [(field_text(each, "name").strip("'\""), first_line(each)) for each in named]
        if (clause := node.find(kind="import_clause")) and clause.children()[0].kind() == "identifier":
            names.append(("default", first_line(node)))
        whole = node.find(kind="namespace_import")
        reads = _reads(source, whole.children()[-1].text()) if whole else ()
        only_types = bool(re.match(r"\w+\s+type(of)?\b(?!\s*(,|from\b))", node.text()))
        is_ambient = any(above.kind() == "ambient_declaration" for above in node.ancestors())
        yield Import(specifier, first_line(node), tuple(names), reads, is_ambient, only_types)
    for call in source.root.find_all(kind="call_expression", has={"field": "function", "regex": "^(require|import)$"}):
        arguments, parent = call.field("arguments"), call.parent()
        if not arguments or not parent or (specifier := _literal(next(iter(arguments.children()[1:]), None))) is None:
            continue
        is_caught = parent.kind() == "member_expression" and field_text(parent, "property") in ("catch", "then")
        guarded = is_caught or any(above.kind() in _CONDITIONAL for above in call.ancestors())
        target = parent.field("name") if parent.kind() == "variable_declarator" else None
        reads = _taken(source, target) if target and field_text(call, "function") == "require" else ()
        yield Import(specifier, first_line(call), (), reads, guarded)


def _taken(source: Source, target: SgNode) -> tuple[tuple[str, int], ...]:
    if target.kind() == "identifier":
        return _reads(source, target.text())
    keys = (each.field("key") if each.kind() == "pair_pattern" else each for each in target.children())
    kinds = ("property_identifier", "shorthand_property_identifier_pattern")
    return tuple((key.text(), first_line(key)) for key in keys if key and key.kind() in kinds)


def _reads(source: Source, name: str) -> tuple[tuple[str, int], ...]:
    """The members that are called. None where the name is also used for itself, as it may then be another's."""
    uses = [use.parent() for use in source.root.find_all(kind="identifier", regex=f"^{re.escape(name)}$")]
    members = [use for use in uses if use and use.kind() == "member_expression"]
    if len(uses) - len(members) > 1:
        return ()
    called = (each for each in members if (above := each.parent()) and above.kind() == "call_expression")
    names = ((field_text(each, "property"), first_line(each)) for each in called)
    return tuple(each for each in names if not re.search(rf"\.{re.escape(each[0])}\s*=[^=]", source.text))


def exports_of(reading: Reading[Source]) -> Exports | None:
    """None where they cannot all be named."""
    if not isinstance(reading, Found):
        return None
    source = reading.value
    statements = [node for node in source.root.children() if node.kind() == "export_statement"]
    mentions = [n for n in find_kinds(source, ("identifier", "property_identifier")) if n.text() == "exports"]
    if mentions or not statements:
        return None if statements or not mentions else _assigned(mentions)
    names: set[str] = set()
    wildcards = []
    for node in statements:
        kinds = {child.kind() for child in node.children()}
        if "=" in kinds:
            return None
        if "default" in kinds:
            names.add("default")
        elif declaration := node.field("declaration"):
            names.update(_declared(source, declaration))
        elif whole := node.find(kind="namespace_export"):
            names.add(whole.children()[-1].text())
        elif "*" in kinds:
            wildcards.append(_literal(node.field("source")) or "")
        else:
            listed = node.find_all(kind="export_specifier")
            names.update((field_text(each, "alias") or field_text(each, "name")).strip("'\"") for each in listed)
    # A second try at parsing blanks this form out.
    return None if "export type *" in source.text else Exports(frozenset(names), tuple(wildcards), True)


def _declared(source: Source, declaration: SgNode) -> Iterator[str]:
    if name := declaration.field("name"):
        yield from [each.text() for each in find_kinds(source, _PATTERNS, name)] or [name.text()]
        return
    for child in declaration.children():
        if child.is_named():
            yield from [child.text()] if child.kind() == "identifier" else _declared(source, child)


def _assigned(mentions: list[SgNode]) -> Exports | None:
    """For CommonJS that only ever assigns a literal object, or uses one member at a time."""
    names: set[str] = set()
    for mention in mentions:
        whole = mention.parent() if mention.kind() == "property_identifier" else mention
        use = whole.parent() if whole else None
        if use and use.kind() == "member_expression":
            names.add(field_text(use, "property"))
            continue
        value = use.field("right") if use and use.kind() == "assignment_expression" else None
        statement = use.parent() if use else None
        if not value or value.kind() != "object" or not statement or statement.kind() != "expression_statement":
            return None
        for entry in (child for child in value.children() if child.is_named() and child.kind() != "comment"):
            key = (field_text(entry, "key") or field_text(entry, "name") or entry.text()).strip("'\"")
            if key.startswith(("...", "[")):
                return None
            names.add(key)
    return Exports(frozenset(names | {"default", "hasOwnProperty", "toString"}), (), False)


def calls_of_lost(old: Source, new: Source) -> Iterator[tuple[str, int]]:
    """Calls of what the file used to declare, and now mentions only where it calls it."""
    declared = {field_text(node, "name") for node in find_kinds(old, _FUNCTIONS)}
    values = find_kinds(old, ("variable_declarator",))
    declared |= {field_text(n, "name") for n in values if (v := n.field("value")) and "function" in v.kind()}
    for name in sorted(declared):
        if not re.search(rf"(function|class|const|let|var)\W+{re.escape(name)}\b", new.text):
            uses = [use for use in find_kinds(new, _PATTERNS) if use.text() == name]
            callees = [(use.parent() or use) for use in uses]
            if uses and all(
                name in (field_text(each, "function"), field_text(each, "constructor")) for each in callees
            ):
                yield name, first_line(uses[0])
