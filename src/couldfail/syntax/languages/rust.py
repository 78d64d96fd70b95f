"""Rust."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from couldfail.syntax.languages.language import (
    Host,
    Language,
    Link,
    Statements,
    Untestable,
    by_type,
    fields,
    in_python,
    unwrapped,
    words,
)
from couldfail.syntax.nodes import field_text, parent_kind, parts
from couldfail.syntax.shape import MEMBER, NAME, Shape

_INERT_ATTRIBUTE = re.compile(r"#!?\[\s*(allow|expect|warn|deny|forbid|doc|must_use|inline|deprecated|rustfmt)\b")
_TYPES = "struct_item enum_item union_item trait_item type_item"


def _owner_name(node: SgNode) -> str | None:
    if node.kind() == "impl_item":
        return field_text(node, "type").partition("<")[0]
    return field_text(node, "name") if node.kind() in ("trait_item", "mod_item") else None


def _attribute(node: SgNode, shape: Shape) -> Shape | None:
    return None if _INERT_ATTRIBUTE.match(node.text()) else shape


def _token_tree(node: SgNode, shape: Shape) -> Shape:
    """The grammar hides some of a macro's punctuation, so it is taken from the text."""
    text = node.text()
    offset = node.range().start.index
    position, gaps = 0, []
    for child in node.children():
        where = child.range()
        gaps.append(text[position : where.start.index - offset].strip())
        position = where.end.index - offset
    return Shape(shape.kind, " ".join(filter(None, gaps)), shape.children)


def _shorthand(node: SgNode, shape: Shape) -> Shape:
    return Shape("field_initializer", "", (Shape(MEMBER, node.text()), Shape(":"), Shape(NAME, node.text())))


def _module_of(path: str) -> tuple[str, ...]:
    inside_crate = re.sub(r"^(.*/)?src/|(^|/)(mod|lib|main)\.rs$|\.rs$", "", path)
    return tuple(part for part in inside_crate.split("/") if part not in ("", "lib", "main"))


def _uses(node: SgNode, prefix: tuple[str, ...]) -> Iterator[Link]:
    kind = node.kind()
    if kind in ("use_list", "scoped_use_list"):
        prefix += tuple(re.findall(r"\w+", field_text(node, "path")))
        for item in parts(node.field("list") or node):
            yield from _uses(item, prefix)
        return
    target = (*prefix, *re.findall(r"\w+", field_text(node, "path") if kind == "use_as_clause" else node.text()))
    target = target[:-1] if target[-1:] == ("self",) and len(target) > 1 else target
    yield Link("*" if kind == "use_wildcard" or not target else field_text(node, "alias") or target[-1], target)


def _absolute(target: tuple[str, ...], module: tuple[str, ...]) -> tuple[str, ...]:
    if target[:1] == ("crate",):
        return target
    if target[:1] not in (("self",), ("super",)):
        return target
    while target[:1] in (("self",), ("super",)):
        module, target = module[:-1] if target[0] == "super" else module, target[1:]
    return ("crate", *module, *target)


def _links(node: SgNode, path: str) -> list[Link] | None:
    if node.kind() == "mod_item" and node.field("body") is None:
        name = field_text(node, "name")
        return [Link(name, ("crate", *_module_of(path), name))]
    argument = node.field("argument") if node.kind() == "use_declaration" else None
    if argument is None:
        return None
    return [Link(link.name, _absolute(link.target, _module_of(path))) for link in _uses(argument, ())]


def _facts(host: Host, text: str) -> dict[str, object]:
    family = {"windows": "windows", "js": "wasm"}.get(host.system, "unix")
    processors = {"amd64": "x86_64", "arm64": "aarch64", "386": "x86", "wasm": "wasm32"}
    return {
        "cfg.windows": family == "windows",
        "cfg.unix": family == "unix",
        "cfg.target_family": family,
        "cfg.target_arch": processors.get(host.processor, host.processor),
        **dict.fromkeys(
            ("cfg.target_os", "env.consts.OS", "std.env.consts.OS"), host.system.replace("darwin", "macos")
        ),
    }


def _predicate(text: str) -> str:
    named = re.sub(r'"[^"]*"|(\w+)', lambda word: f"cfg.{word[1]}" if word[1] else word[0], text)
    return named.replace("=", "==").replace("cfg.not", "~")


def _condition(text: str) -> str:
    asked = r"\bcfg!(\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))"
    return in_python(re.sub(asked, lambda match: _predicate(match[1]), text)).replace("::", ".")


def _built_if(root: SgNode, path: str) -> Iterator[tuple[SgNode, str]]:
    for attribute in root.find_all(any=[{"kind": "attribute_item"}, {"kind": "inner_attribute_item"}]):
        if match := re.fullmatch(r"#(!?)\[cfg(\(.*\))\]", attribute.text(), re.S):
            later = (node for node in attribute.next_all() if not node.kind().endswith(("comment", "attribute_item")))
            is_inside = match[1] or parent_kind(attribute) in ("match_arm", "field_initializer")
            if item := attribute.parent() if is_inside else next(later, None):
                yield item, _predicate(match[2])


def _describes(function: SgNode) -> bool:
    owner = next((node for node in function.ancestors() if node.kind() == "impl_item"), None)
    return owner is not None and bool(re.fullmatch(r"((std|core)::)?(fmt::)?Debug", field_text(owner, "trait")))


_UNTESTABLE = Untestable(
    facts=_facts,
    condition=_condition,
    built_if=_built_if,
    signatures=words("function_signature_item"),
    describes=_describes,
)

_STATEMENTS = Statements(
    blocks=words("source_file block declaration_list"),
    conditionals=words("if_expression"),
    clauses=words("match_arm"),
    inert=words(
        "use_declaration attribute_item inner_attribute_item array_type type_arguments type_parameters where_clause "
        "extern_modifier macro_definition struct_item enum_item type_item visibility_modifier"
    ),
    operations=words("binary_expression compound_assignment_expr range_expression"),
    entries=words("array_expression"),
    fixed_literals=words("field_expression range_pattern"),
    throws=re.compile(r"(return\s+)?Err\(|(panic|bail|ensure|assert\w*|unreachable)!"),
    result_field="return_type",
    near_values=by_type(
        {
            "bool": "!{}",
            r"[iu](\d+|size)": "{} + 1",
            r"f\d+": "{} + 1.0",
            "String": '{} + "XX"',
            r"&('\w+ )?(str|\[.*\])": "&{}[..0]",
            "Option<.*>": "{}.filter(|_| false)",
            "Vec<.*>": "{ let mut all: Vec<_> = {}; all.pop(); all }",
        }
    ),
    dropped="if false { {} }",
    trap="{ if true { panic!(); } BODY }",
    tail_returns=True,
)

LANGUAGE = Language(
    name="rust",
    grammars={".rs": "rust"},
    statements=_STATEMENTS,
    untestable=_UNTESTABLE,
    functions=words("function_item closure_expression"),
    function_name=lambda node: field_text(node, "name") or None,
    owner_name=_owner_name,
    comments=words("line_comment block_comment"),
    strings=words("string_literal raw_string_literal"),
    numbers=words("integer_literal float_literal"),
    names=words("identifier type_identifier"),
    members=words("field_identifier"),
    member_fields=fields(name="scoped_identifier scoped_type_identifier"),
    accesses=words("scoped_identifier scoped_type_identifier"),
    binders=fields(
        name=f"{_TYPES} function_item function_signature_item const_item static_item mod_item macro_definition "
        "field_declaration enum_variant",
        pattern="parameter let_declaration for_expression",
        all="closure_parameters",
    ),
    patterns=words("tuple_pattern mut_pattern reference_pattern ref_pattern"),
    rewrites={
        "parenthesized_expression": unwrapped,
        "attribute_item": _attribute,
        "inner_attribute_item": _attribute,
        "shorthand_field_initializer": _shorthand,
        **dict.fromkeys(
            ("token_tree", "token_tree_pattern", "token_repetition", "token_repetition_pattern"), _token_tree
        ),
    },
    links=_links,
    definitions=words(f"{_TYPES} function_item impl_item const_item static_item mod_item macro_definition"),
    variables=frozenset(),
    sequences=words(
        "block declaration_list field_declaration_list field_initializer_list enum_variant_list match_block "
        "array_expression"
    ),
    visibility=words("visibility_modifier"),
    folder_module=r"(mod|lib|main)\.rs",
    imports_run=False,
    inline_tests=True,
)
