"""Java."""

import re

from ast_grep_py import SgNode

from couldfail.syntax.languages.language import (
    Host,
    Language,
    Link,
    Statements,
    Untestable,
    braced,
    by_type,
    fields,
    unwrapped,
    words,
)
from couldfail.syntax.nodes import field_text, parts
from couldfail.syntax.shape import Shape

_TYPES = words(
    "class_declaration interface_declaration enum_declaration record_declaration annotation_type_declaration"
)
_INERT_ANNOTATIONS = words("Override SuppressWarnings Deprecated FunctionalInterface SafeVarargs")


def _annotation(node: SgNode, shape: Shape) -> Shape | None:
    return None if field_text(node, "name") in _INERT_ANNOTATIONS else shape


def _modifiers(node: SgNode, shape: Shape) -> Shape | None:
    return shape.having(sorted(shape.children, key=lambda child: child.kind)) if shape.children else None


def _links(node: SgNode, path: str) -> list[Link] | None:
    if node.kind() == "package_declaration":
        return [Link(node.text())]
    if node.kind() != "import_declaration":
        return None
    target = tuple(re.findall(r"[\w$]+", parts(node)[0].text()))
    return [Link("*" if parts(node)[-1].kind() == "asterisk" else target[-1], target)]


def _facts(host: Host, text: str) -> dict[str, object]:
    name = {"darwin": "Mac OS X", "windows": "Windows 11"}.get(host.system, host.system.title())
    return {"System.getProperty('os.name')": name, "SystemUtils.IS_OS_WINDOWS": host.system == "windows"}


_UNTESTABLE = Untestable(
    facts=_facts,
    stub=lambda function: None if function.field("body") else "a stub of an abstract method",
)

_STATEMENTS = Statements(
    blocks=words("program block constructor_body class_body interface_body enum_body_declarations"),
    conditionals=words("if_statement"),
    clauses=words("catch_clause switch_block_statement_group switch_rule"),
    inert=words("import_declaration package_declaration modifiers type_arguments type_parameters throws"),
    operations=words("binary_expression assignment_expression update_expression"),
    ternaries=words("ternary_expression"),
    entries=words("array_initializer enum_body"),
    throws=re.compile(r"throw\b"),
    result_field="type",
    near_values=by_type(
        {"[bB]oolean": "!{}", "int|Integer|[lL]ong|[dD]ouble|[fF]loat": "{} + 1", "String": '{} + "XX"'}
    ),
    nothing="null",
    dropped="{ if (false) {} }",
    trap="{ if (true) throw new Error(); BODY }",
    parenthesized_conditions=True,
)

LANGUAGE = Language(
    name="java",
    grammars={".java": "java"},
    statements=_STATEMENTS,
    untestable=_UNTESTABLE,
    functions=words("method_declaration constructor_declaration compact_constructor_declaration lambda_expression"),
    function_name=lambda node: field_text(node, "name") or None,
    owner_name=lambda node: field_text(node, "name") if node.kind() in _TYPES else None,
    comments=words("line_comment block_comment"),
    strings=words("string_literal"),
    numbers=words("decimal_integer_literal hex_integer_literal decimal_floating_point_literal"),
    names=words("identifier type_identifier"),
    member_fields=fields(field="field_access", name="method_invocation method_declaration"),
    accesses=words("field_access"),
    binders=fields(
        name=f"{' '.join(_TYPES)} method_declaration variable_declarator formal_parameter catch_formal_parameter "
        "enhanced_for_statement enum_constant",
        parameters="lambda_expression",
    ),
    patterns=words("inferred_parameters"),
    rewrites={
        "parenthesized_expression": unwrapped,
        "marker_annotation": _annotation,
        "annotation": _annotation,
        "modifiers": _modifiers,
        **dict.fromkeys(
            ("if_statement", "for_statement", "enhanced_for_statement", "while_statement"), braced("block")
        ),
    },
    links=_links,
    definitions=_TYPES,
    variables=frozenset(),
    sequences=words(
        "block constructor_body class_body interface_body enum_body enum_body_declarations "
        "switch_block array_initializer"
    ),
    visibility=words("public protected private"),
    shares_folder=True,
    imports_classes=True,
    implicit_self=True,
)
