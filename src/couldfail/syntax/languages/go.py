"""Go."""

import posixpath
import re
from collections.abc import Iterator
from itertools import takewhile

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
from couldfail.syntax.shape import Shape

_SYSTEMS = words(
    "aix android darwin dragonfly freebsd illumos ios js linux netbsd openbsd plan9 solaris wasip1 windows"
)
_PROCESSORS = words("386 amd64 arm arm64 loong64 mips mips64 ppc64 ppc64le riscv64 s390x wasm")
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


def _facts(host: Host, text: str) -> dict[str, object]:
    tags = {f"tag._{tag}": tag in (host.system, host.processor) for tag in (*_SYSTEMS, *_PROCESSORS)}
    is_unix = host.system not in ("windows", "js", "plan9", "wasip1")
    return {"runtime.GOOS": host.system, "runtime.GOARCH": host.processor, "tag._unix": is_unix, **tags}


def _built_if(root: SgNode, path: str) -> Iterator[tuple[SgNode, str]]:
    ending = rf"(?:_({'|'.join(_SYSTEMS)}))?(?:_({'|'.join(_PROCESSORS)}))?\.go$"
    named = re.search(ending, posixpath.basename(path)[1:])
    constraints = [tag for tag in named.groups() if tag] if named else []
    # After the package clause, such a line is only a comment.
    for comment in takewhile(lambda node: node.kind() == "comment", root.children()):
        constraints += re.findall(r"^//go:build (.+)", comment.text())
    for constraint in constraints:
        yield root, in_python(re.sub(r"[\w.]+", lambda tag: f"tag._{tag[0].replace('.', '_')}", constraint))


_UNTESTABLE = Untestable(
    facts=_facts,
    built_if=_built_if,
    falls_through=lambda case: "fallthrough" in case,
    signatures=words("method_elem"),
    describes=lambda function: function.kind() == "method_declaration" and field_text(function, "name") == "GoString",
)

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
    trap="{ if true { panic(0) }; BODY; panic(0) }",
    keep_used="_ = {}; ",
    several_results=True,
)

LANGUAGE = Language(
    name="go",
    grammars={".go": "go"},
    file_kind=_file_kind,
    statements=_STATEMENTS,
    untestable=_UNTESTABLE,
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
