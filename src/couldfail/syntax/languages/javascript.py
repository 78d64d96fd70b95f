"""JavaScript and TypeScript."""

import re

from ast_grep_py import SgNode

from couldfail.syntax.languages.language import (
    Host,
    Language,
    Link,
    Rewrite,
    Statements,
    Untestable,
    beside,
    braced,
    by_type,
    dropped,
    fields,
    unwrapped,
    words,
)
from couldfail.syntax.nodes import field_text, parent_kind, parts
from couldfail.syntax.shape import BOUND, MEMBER, NAME, Shape

_CLASSES = "class_declaration abstract_class_declaration class"
_TYPE_ONLY = (
    "type_arguments type_parameters interface_declaration type_alias_declaration ambient_declaration "
    "function_signature abstract_method_signature method_signature index_signature implements_clause "
    "asserts_annotation type_predicate_annotation override_modifier"
)
_HOLDERS = fields(
    name="variable_declarator public_field_definition",
    property="field_definition",
    key="pair",
    left="assignment_expression",
)
_REQUIRE = re.compile(r"""require\(\s*['"]([^'"]+)['"]\s*\)(?:\.(\w+))?""")
_EXPORT_LIST = re.compile(r"module\.exports\s*=\s*\{([\w$\s,]*)\};?|(?:module\.)?exports\.([\w$]+)\s*=\s*\2;?")


def _function_name(node: SgNode) -> str | None:
    holder = node.parent()
    # `const save = useCallback(() => ...)` and `memo(function () ...)` name the function that they wrap.
    if holder and holder.kind() == "arguments" and (call := holder.parent()):
        wraps = re.fullmatch(r"(React\.)?(useCallback|memo|forwardRef)", field_text(call, "function"))
        holder = call.parent() if wraps else None
    if holder and holder.kind() in _HOLDERS:
        name = field_text(holder, _HOLDERS[holder.kind()]).rpartition(".")[2].strip("'\"")
        if re.fullmatch(r"[#\w$-]+", name):
            return field_text(node, "name") or name if name == "exports" else name
    return field_text(node, "name") or ("default" if holder and holder.kind() == "export_statement" else None)


def _owner_name(node: SgNode) -> str | None:
    if node.kind() in ("class_declaration", "abstract_class_declaration", "class", "internal_module"):
        return field_text(node, "name") or None
    holder = node.parent() if node.kind() == "object" else None
    return field_text(holder, "name") if holder and holder.kind() == "variable_declarator" else None


def _annotation(node: SgNode, shape: Shape) -> Shape | None:
    """Decorators can read types, as dependency injection does."""
    for above in node.ancestors()[:6]:
        if above.kind() == "statement_block":
            break
        if any(child.kind() == "decorator" for child in above.children()[:2]):
            return shape
    return None


def _parameter(node: SgNode, shape: Shape) -> Shape:
    children = shape.without("?").children
    return children[0] if len(children) == 1 else Shape("assignment_pattern", "", children)


def _arrow(node: SgNode, shape: Shape) -> Shape:
    return shape.having(
        [child.without("(", ")") if child.kind == "formal_parameters" else _listed(child) for child in shape.children]
    )


def _listed(child: Shape) -> Shape:
    return Shape("formal_parameters", "", (child,)) if child.kind == BOUND else child


def _string(node: SgNode, shape: Shape) -> Shape:
    return Shape("string", re.sub(r"\\(['\"])|(\\.)", r"\1\2", node.text()[1:-1]))


def _pair(node: SgNode, shape: Shape) -> Shape:
    key, *rest = shape.children
    return shape.having([Shape("string", key.text), *rest]) if key.kind == MEMBER else shape


def _shorthand(role: str) -> Rewrite:
    def spell_out(node: SgNode, shape: Shape) -> Shape:
        return Shape("pair", "", (Shape("string", node.text()), Shape(":"), Shape(role, node.text())))

    return spell_out


def _export(node: SgNode, shape: Shape) -> Shape | None:
    return shape if shape.without("export", "default").children else None


def _parentheses(node: SgNode, shape: Shape) -> Shape:
    ends_chain = parent_kind(node) in ("member_expression", "call_expression") and "?." in node.text()
    return shape if ends_chain else unwrapped(node, shape)


def _semicolon(node: SgNode, shape: Shape) -> Shape | None:
    return shape if parent_kind(node) == "for_statement" else None


def _jsx_text(node: SgNode, shape: Shape) -> Shape | None:
    text = re.sub(r"\s*\n\s*", " ", re.sub(r"^\s*\n\s*|\s*\n\s*$", "", node.text()))
    return Shape("jsx_text", text) if text else None


def _module(written: str, path: str) -> tuple[str, ...]:
    bare = re.sub(r"(/index)?(\.[cm]?[jt]sx?)?$", "", written, count=1)
    return beside(path, bare) if written.startswith(".") else tuple(re.sub(r"^([@~]/|node:)", "", bare).split("/"))


def _links(node: SgNode, path: str) -> list[Link] | None:
    kind = node.kind()
    if kind == "expression_statement":
        listed = _EXPORT_LIST.fullmatch(node.text())
        return [Link(name) for name in re.findall(r"[\w$]+", listed[1] or listed[2] or "")] if listed else None
    if kind in ("lexical_declaration", "variable_declaration"):
        return _required(node, path)
    if kind not in ("import_statement", "export_statement") or node.field("declaration") or node.field("value"):
        return None
    if any(child.kind() == "type" for child in node.children()):
        return []
    written = field_text(node, "source")[1:-1]
    module = _module(written, path) if written else ()
    links = []
    for child in (
        inner for part in parts(node) for inner in (parts(part) if part.kind() == "import_clause" else [part])
    ):
        if child.kind() in ("named_imports", "export_clause"):
            for item in parts(child):
                name, alias = field_text(item, "name"), field_text(item, "alias")
                if alias and not module:
                    return None
                if not item.text().startswith("type "):
                    links.append(Link(alias or name, (*module, name) if module else ()))
        elif child.kind() in ("namespace_import", "namespace_export"):
            links.append(Link(parts(child)[0].text(), module))
        elif child.kind() == "identifier" and module:
            links.append(Link(child.text(), (*module, "default")))
        elif child.kind() != "string":
            return None
    return [Link("*" if kind == "export_statement" else "", module)] if module and len(parts(node)) == 1 else links


def _required(node: SgNode, path: str) -> list[Link] | None:
    links = []
    for declarator in parts(node):
        call, pattern = _REQUIRE.fullmatch(field_text(declarator, "value")), declarator.field("name")
        if call is None or pattern is None:
            return None
        module = (*_module(call[1], path), *filter(None, [call[2]]))
        if pattern.kind() == "identifier":
            links.append(Link(pattern.text(), module))
            continue
        for item in parts(pattern):
            names = re.fullmatch(r"([\w$]+)(?:\s*:\s*([\w$]+))?", item.text())
            if names is None or pattern.kind() != "object_pattern":
                return None
            links.append(Link(names[2] or names[1], (*module, names[1])))
    return links


def _second_tries(grammar: str, text: str) -> list[tuple[str, str]]:
    if grammar == "typescript":
        return [(grammar, _eased(text))]
    # Flow's annotations are mostly TypeScript's.
    return [("tsx", text)] if grammar == "javascript" else []


def _eased(text: str) -> str:
    """Two pieces of TypeScript that the grammar lacks, respelled at the same length. Both concern only types."""
    text = re.sub(r"^export type \*.*", lambda match: " " * len(match[0]), text, flags=re.M)
    # Generic call signatures with no semicolon between them.
    return re.sub(r"([\w>\])}]\n(?:\s*(?://.*|/\*(?:[^*]|\*(?!/))*\*/)\n)*\s*) (?=<)", r"\1;", text)


def _facts(host: Host, text: str) -> dict[str, object]:
    system = {"windows": "win32", "solaris": "sunos"}.get(host.system, host.system)
    processor = {"amd64": "x64", "386": "ia32"}.get(host.processor, host.processor)
    return {"process.platform": system, "os.platform()": system, "process.arch": processor, "os.arch()": processor}


_UNTESTABLE = Untestable(
    facts=_facts,
    falls_through=lambda case: not re.search(r"(^|[:;{\n])\s*(break|(return|throw)\b[^;\n]*);?[\s}]*$", case),
    main_guard=re.compile(
        r"require\.main ===? module|module ===? require\.main|!module\.parent|import\.meta\.main"
        r"|(?=.*import\.meta\.(url|filename))(?=.*process\.argv\[1\])[^|!?]+ ===? [^|!?]+"
    ),
    signatures=words("function_signature abstract_method_signature method_signature"),
    describes=lambda function: bool(re.fullmatch(r"\[.*\binspect\.custom\W*\]", field_text(function, "name"))),
)

_STATEMENTS = Statements(
    blocks=words("program statement_block class_body"),
    conditionals=words("if_statement"),
    clauses=words("catch_clause switch_case switch_default"),
    inert=words(f"{_TYPE_ONLY} type_annotation import_statement decorator accessibility_modifier literal_type"),
    operations=words("binary_expression augmented_assignment_expression update_expression"),
    ternaries=words("ternary_expression"),
    entries=words("object array enum_body"),
    throws=re.compile(r"throw\b|(return )?(Promise\.)?reject\(|process\.exit\("),
    result_field="return_type",
    near_values=by_type(
        {
            r"boolean|\w+ is .*": "!{}",
            "number": "{} + 1",
            "string": '{} + "XX"',
            r"[\w<>]+\[\]": "{}.slice(1)",
            "void|Promise<void>": [],
            "": "{} + 1",
            ".*": "({} as any) + 1",
        }
    ),
    dropped=";",
    trap="{ throw new Error(); }",
    compiled=False,
    parenthesized_conditions=True,
    inferred_types={"typescript": "unknown", "tsx": "unknown"},
)

LANGUAGE = Language(
    name="javascript",
    grammars={
        **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
        **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
        ".tsx": "tsx",
    },
    second_tries=_second_tries,
    type_files=(".d.ts", ".d.mts", ".d.cts"),
    type_imports=(".ts", ".tsx", ".mts", ".cts"),
    file_kind=lambda path: "script",
    statements=_STATEMENTS,
    untestable=_UNTESTABLE,
    functions=words(
        "function_declaration generator_function_declaration function_expression generator_function arrow_function "
        "method_definition"
    ),
    function_name=_function_name,
    owner_name=_owner_name,
    comments=words("comment html_comment"),
    directive=re.compile(r"/[/*][\s*]*(@jsx|webpack[A-Z]|@vite-ignore)"),
    strings=words("string template_string"),
    numbers=words("number"),
    names=words("identifier type_identifier"),
    members=words("property_identifier private_property_identifier"),
    member_fields={},
    accesses=words("member_expression"),
    binders=fields(
        name=f"{_CLASSES} function_declaration generator_function_declaration method_definition variable_declarator "
        "public_field_definition enum_declaration enum_assignment interface_declaration type_alias_declaration",
        property="field_definition",
        pattern="required_parameter optional_parameter",
        parameter="arrow_function catch_clause",
        left="assignment_pattern for_in_statement",
        value="pair_pattern",
        all="formal_parameters enum_body",
    ),
    patterns=words("array_pattern rest_pattern"),
    rewrites={
        **dict.fromkeys(_TYPE_ONLY.split(), dropped),
        **dict.fromkeys(("as_expression", "satisfies_expression", "non_null_expression"), lambda _, s: s.children[0]),
        **dict.fromkeys(("required_parameter", "optional_parameter"), _parameter),
        **dict.fromkeys(
            ("if_statement", "else_clause", "for_in_statement", "while_statement"), braced("statement_block")
        ),
        "type_annotation": _annotation,
        "class_heritage": lambda node, shape: shape if shape.children else None,
        "public_field_definition": lambda node, shape: shape.without("accessibility_modifier", "readonly", "?", "!"),
        "method_definition": lambda node, shape: shape.without("accessibility_modifier"),
        "arrow_function": _arrow,
        "string": _string,
        "pair": _pair,
        "pair_pattern": lambda node, shape: Shape("pair", "", _pair(node, shape).children),
        "shorthand_property_identifier": _shorthand(NAME),
        "shorthand_property_identifier_pattern": _shorthand(BOUND),
        "export_statement": _export,
        "parenthesized_expression": _parentheses,
        "jsx_text": _jsx_text,
        "jsx_expression": lambda node, shape: shape if len(shape.children) > 2 else None,
        **dict.fromkeys((";", "empty_statement"), _semicolon),
    },
    links=_links,
    definitions=words(f"{_CLASSES} function_declaration generator_function_declaration enum_declaration"),
    variables=words("lexical_declaration variable_declaration export_statement"),
    sequences=words("statement_block class_body object array switch_body switch_case"),
    visibility=words("export"),
    folder_module=r"index\.[cm]?[jt]sx?",
    keys_are_names=True,
)
