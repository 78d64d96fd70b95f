"""Go."""

import posixpath
import re

from ast_grep_py import SgNode

from couldfail.syntax.languages.language import Language, Link, Statements, by_type, fields, unwrapped, words
from couldfail.syntax.nodes import field_text, parent_kind, parts
from couldfail.syntax.shape import Shape

_PLATFORM = re.compile(r"(_(linux|darwin|windows|\w*bsd|js|wasm|amd64|arm64|arm|386|test))*\.go$")


def _function_name(node: SgNode) -> str | None:
    if node.kind() != "func_literal":
        return field_text(node, "name")
    values = node.parent()
    holder = values.parent() if values and len(parts(values)) == 1 else None
    return field_text(holder, "name") if holder and holder.kind() == "var_spec" else None


def _owner_name(node: SgNode) -> str | None:
    receiver = re.search(r"(\w+)\s*(\[.*\])?\s*\)$", field_text(node, "receiver"))
    return receiver[1] if receiver else None


def _links(node: SgNode, path: str) -> list[Link] | None:
    if node.kind() == "package_clause":
        return [Link(node.text())]
    if node.kind() != "import_declaration":
        return None
    links = []
    for spec in node.find_all(kind="import_spec"):
        target = tuple(field_text(spec, "path")[1:-1].split("/"))
        if target == ("C",):
            # The comment above this import is C source.
            return None
        usual = target[-2] if len(target) > 1 and re.fullmatch(r"v\d+", target[-1]) else target[-1]
        name = field_text(spec, "name") or usual.partition(".")[0]
        links.append(Link({"_": "", ".": "*"}.get(name, name), target))
    return links


def _import(node: SgNode, shape: Shape) -> Shape:
    above = (sibling.text() for sibling in node.prev_all() if sibling.kind() == "comment")
    return Shape(shape.kind, "\n".join(above), shape.children)


def _constants(node: SgNode, shape: Shape) -> Shape:
    # With iota, taking one constant out changes the ones after it.
    return Shape("counted_constants", "", shape.children) if "iota" in node.text() else shape


def _file_kind(path: str) -> str:
    """The end of its name says for which platforms it is built."""
    platform = _PLATFORM.search(path)
    return platform[0] if platform else posixpath.splitext(path)[1]


_STATEMENTS = Statements(
    blocks=words("source_file statement_list var_spec_list"),
    conditionals=words("if_statement"),
    clauses=words("expression_case type_case default_case communication_case"),
    inert=words("import_declaration package_clause type_declaration array_type"),
    operations=words("binary_expression assignment_statement inc_statement dec_statement"),
    entries=words("literal_value"),
    fixed_literals=words("field_declaration"),
    throws=re.compile(r"panic\(|return\b.*(\berr\b|\bErr[A-Z]|errors\.New|Errorf)|(os\.Exit|log\.Fatal\w*)\(", re.S),
    result_field="result",
    near_values=by_type(
        {
            "bool": "!{}",
            r"u?int\d*|float\d+|byte|rune|time\.Duration": "{} + 1",
            "string": '{} + "XX"',
            r"\[\].*": "{}[:0]",
            "error": "func(error) error { return nil }({})",
        }
    ),
    dropped="if false { {} }",
    keep_used="_ = {}; ",
    several_results=True,
)

LANGUAGE = Language(
    name="go",
    grammars={".go": "go"},
    file_kind=_file_kind,
    statements=_STATEMENTS,
    functions=words("function_declaration method_declaration func_literal"),
    function_name=_function_name,
    owner_name=_owner_name,
    comments=words("comment"),
    directive=re.compile(r"//(go:(?!generate)|export |line |\s*\+build)"),
    strings=words("interpreted_string_literal raw_string_literal"),
    numbers=words("int_literal float_literal"),
    names=words("identifier type_identifier package_identifier"),
    members=words("field_identifier"),
    member_fields=fields(name="qualified_type"),
    accesses=words("selector_expression qualified_type"),
    binders=fields(
        name="function_declaration method_declaration type_spec type_alias const_spec var_spec field_declaration "
        "parameter_declaration variadic_parameter_declaration method_elem",
        left="short_var_declaration range_clause",
    ),
    patterns=words("expression_list"),
    rewrites={
        "parenthesized_expression": unwrapped,
        "import_declaration": _import,
        "const_declaration": _constants,
        ";": lambda node, shape: shape if parent_kind(node) == "for_clause" else None,
    },
    links=_links,
    definitions=words("function_declaration method_declaration type_declaration const_declaration counted_constants"),
    variables=words("var_declaration"),
    sequences=words(
        "statement_list literal_value field_declaration_list interface_type const_declaration var_spec_list"
    ),
    shares_folder=True,
    folder_module=r"[^/]+\.go",
    names_module=lambda target, module: target[-len(module) :] == module and len(target) > len(module),
    imports_folders=True,
)
