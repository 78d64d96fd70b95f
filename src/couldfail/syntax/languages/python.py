"""Python."""

import re
import warnings

from ast_grep_py import SgNode

from couldfail.syntax.languages.language import (
    Host,
    Language,
    Link,
    Statements,
    Untestable,
    beside,
    by_type,
    dropped,
    fields,
    unwrapped,
    words,
)
from couldfail.syntax.nodes import field_text, parent_kind, parts
from couldfail.syntax.shape import Shape

# Any other decorator may read annotations, as FastAPI's, Typer's and singledispatch do.
_IGNORES_ANNOTATIONS = re.compile(
    r"@([\w.]+\.)?((static|class|abstract)method|(cached_)?property|setter|deleter|(async)?contextmanager"
    r"|(lru_)?cache|wraps|override|final)\b"
)
_TYPE_ONLY_DECORATOR = re.compile(r"@(\w+\.)?(override|final)$")
_TYPE_FACTORY = re.compile(r"(\w+\.)?(TypeVar|ParamSpec|TypeVarTuple)\(")
_NO_BODY = re.compile(r"pass|\.\.\.|return( None| NotImplemented)?|raise NotImplementedError(\([^()]*\))?")
_STRING_START = re.compile(r"([A-Za-z]*)('''|\"\"\"|'|\")")


def _decorators(definition: SgNode | None) -> list[str]:
    return [child.text() for child in definition.children() if child.kind() == "decorator"] if definition else []


def _function(node: SgNode, shape: Shape) -> Shape:
    if not all(map(_IGNORES_ANNOTATIONS.match, _decorators(node.parent()))):
        return shape
    children = shape.without("->", "type", "type_parameter").children
    return shape.having(
        [
            child.having(list(map(_untyped, child.children))) if child.kind == "parameters" else child
            for child in children
        ]
    )


def _untyped(parameter: Shape) -> Shape:
    if parameter.kind == "typed_parameter":
        return parameter.children[0]
    if parameter.kind == "typed_default_parameter":
        return Shape("default_parameter", "", parameter.without(":", "type").children)
    return parameter


def _decorated(node: SgNode, shape: Shape) -> Shape | None:
    if any(text.endswith(("@overload", ".overload")) for text in _decorators(node)):
        return None
    return shape if len(shape.children) > 1 else shape.children[0]


def _assignment(node: SgNode, shape: Shape) -> Shape | None:
    value = field_text(node, "right")
    if _TYPE_FACTORY.match(value) or field_text(node, "type").endswith("TypeAlias"):
        return None
    if node.field("type") is None:
        return shape
    owners = (above.kind() for above in node.ancestors() if above.kind() in ("class_definition", "function_definition"))
    if next(owners, None) == "class_definition":
        return shape
    return shape.without(":", "type") if value else None


def _statement(node: SgNode, shape: Shape) -> Shape | None:
    if not shape.children:
        return None
    only = shape.children[0]
    if len(shape.children) > 1 or only.kind != "string" or only.children:
        return shape
    # docopt builds the command line from the module's docstring.
    return shape if parent_kind(node) == "module" and "usage:" in only.text.lower() and _uses_docopt(node) else None


def _uses_docopt(node: SgNode) -> bool:
    return "docopt" in node.get_root().root().text()


def _if(node: SgNode, shape: Shape) -> Shape | None:
    for_checker = field_text(node, "condition").rpartition(".")[2] == "TYPE_CHECKING"
    return None if for_checker and node.field("alternative") is None else shape


def _call(node: SgNode, shape: Shape) -> Shape:
    arguments = shape.children[-1].without("(", ")").children
    name = field_text(node, "function")
    if name in ("cast", "typing.cast", "t.cast") and len(arguments) == 2:
        return arguments[1] if name != "cast" or _cast_is_typings(node) else shape
    return shape


def _cast_is_typings(node: SgNode) -> bool:
    return bool(re.search(r"from typing import (\([^)]*|.*)\bcast\b", node.get_root().root().text()))


def _string(node: SgNode, shape: Shape) -> Shape:
    start = _STRING_START.match(node.text())
    if start is None:
        return shape
    prefix = start[1].lower()
    flavour = "".join(letter for letter in "bt" if letter in prefix)
    pieces = []
    for child in node.children()[1:-1]:
        if child.kind() == "string_content":
            text = child.text()
            text = text.replace("\\", "\\\\") if "r" in prefix else re.sub(r"\\(['\"])|(\\.)", r"\1\2", text)
            pieces.append(text.replace("{{", "{").replace("}}", "}") if "f" in prefix else text)
        else:
            pieces.append("\0")
    holes = tuple(child for child in shape.children if child.kind == "interpolation")
    return Shape(f"{flavour}string", "".join(pieces), holes)


def _joined(node: SgNode, shape: Shape) -> Shape:
    holes = tuple(hole for piece in shape.children for hole in piece.children)
    return Shape(shape.children[0].kind, "".join(piece.text for piece in shape.children), holes)


def _tuple(node: SgNode, shape: Shape) -> Shape:
    items = shape.without("(", ")").children
    if len(items) == 1 and not any(child.kind() == "," for child in node.children()):
        return items[0]
    return Shape("tuple", "", items)


def _class(node: SgNode, shape: Shape) -> Shape:
    no_bases = Shape("argument_list", "", (Shape("("), Shape(")")))
    return shape.having([child for child in shape.children if child != no_bases])


def _global(node: SgNode, shape: Shape) -> Shape:
    return Shape("global", " ".join(child.text() for child in parts(node)))


def _links(node: SgNode, path: str) -> list[Link] | None:
    kind = node.kind()
    if kind == "future_import_statement":
        return []
    if kind == "expression_statement" and (
        listed := re.fullmatch(r"__all__\b[^=]*=\s*[\[(]([^\])]*)[\])]", node.text())
    ):
        return [Link(name) for name in re.findall(r"['\"](\w+)['\"]", re.sub("#.*", "", listed[1]))]
    if kind not in ("import_statement", "import_from_statement"):
        return None
    written = field_text(node, "module_name")
    if written in ("typing", "typing_extensions"):
        return []
    dots = len(written) - len(written.lstrip("."))
    module = tuple(filter(None, written.split(".")))
    if dots:
        module = beside(path, "/".join([*[".."] * (dots - 1), *module]) or ".")
    links = [Link("*", module)] if any(child.kind() == "wildcard_import" for child in node.children()) else []
    for name in node.field_children("name"):
        dotted = (field_text(name, "name") or name.text()).split(".")
        alias = field_text(name, "alias")
        if alias or len(dotted) == 1:
            links.append(Link(alias or dotted[0], (*module, *dotted)))
        else:
            links += [Link(dotted[0], (dotted[0],)), Link(".".join(dotted), tuple(dotted))]
    return links


def _function_name(node: SgNode) -> str | None:
    if node.kind() == "function_definition":
        return field_text(node, "name")
    parent = node.parent()
    name = field_text(parent, "left") if parent and parent.kind() == "assignment" else ""
    return name if name.isidentifier() else None


def _own_parser(text: str) -> Exception | None:
    """What this interpreter's own parser has against the text. It may be older than the code."""
    import ast

    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return error
    return None


def _names_module(target: tuple[str, ...], module: tuple[str, ...]) -> bool:
    if len(target) == 1 and len(module) > 1:
        # `import json` is not `shop/json.py`, though it may be `src/json.py`.
        return module[-2] in ("src", "lib", "scripts")
    return module[-len(target) :] == target


def _facts(host: Host, text: str) -> dict[str, object]:
    version = host.version
    facts: dict[str, object] = {
        "sys.platform": {"windows": "win32", "js": "emscripten", "solaris": "sunos5"}.get(host.system, host.system),
        "os.name": "nt" if host.system == "windows" else "posix",
        "platform.system()": host.system.title().replace("bsd", "BSD"),
        "sys.implementation.name": host.implementation,
        "platform.python_implementation()": {"cpython": "CPython", "pypy": "PyPy"}.get(host.implementation, ""),
        "sys.version_info": (*version, 0, 0)[:3],
        "sys.version_info[:2]": version[:2],
        **dict.fromkeys(("sys.version_info[0]", "sys.version_info.major"), version[0]),
        **dict.fromkeys(("sys.version_info[1]", "sys.version_info.minor"), version[1]),
    }
    for alias in re.findall(r"^import typing(?: as (\w+))?$", text, re.M):
        facts[f"{alias or 'typing'}.TYPE_CHECKING"] = host.checks_types
    if re.search(r"^from typing(_extensions)? import (\([^)]*|.*)\bTYPE_CHECKING\b|^TYPE_CHECKING = False", text, re.M):
        facts["TYPE_CHECKING"] = host.checks_types
    return facts


def _class_of(function: SgNode) -> SgNode | None:
    owner = next((node for node in function.ancestors() if node.kind() not in ("block", "decorated_definition")), None)
    return owner if owner and owner.kind() == "class_definition" else None


def _stub(function: SgNode) -> str | None:
    body, owner = function.field("body"), _class_of(function)
    if body is None or not all(_NO_BODY.fullmatch(node.text()) or _is_docstring(node) for node in parts(body)):
        return None
    decorators, bases = " ".join(_decorators(function.parent())), field_text(owner, "superclasses") if owner else ""
    if re.search(r"[@.]overload\b", decorators):
        return "a stub of an overload"
    if re.search(r"\bProtocol\b", bases):
        return "a stub of a protocol"
    return "a stub of an abstract method" if re.search(r"[@.]abstract(\w*method|property)\b", decorators) else None


def _is_docstring(statement: SgNode) -> bool:
    return (
        [node.kind() for node in parts(statement)] == ["string"]
        and statement.text()[0] in "\"'rR"
        and (statement.kind() == "expression_statement" and not statement.find(kind="interpolation"))
    )


_UNTESTABLE = Untestable(
    facts=_facts,
    condition=str,
    main_guard=re.compile(r"""__name__ == (["'])__main__\1|(["'])__main__\2 == __name__"""),
    stub=_stub,
    describes=lambda function: (
        field_text(function, "name") in ("__repr__", "__rich_repr__", "_repr_pretty_") and bool(_class_of(function))
    ),
)

_STATEMENTS = Statements(
    blocks=words("module block"),
    conditionals=words("if_statement elif_clause"),
    clauses=words("except_clause case_clause"),
    inert=words(
        "type type_parameter import_statement import_from_statement future_import_statement type_alias_statement "
        "global_statement nonlocal_statement pass_statement decorator"
    ),
    operations=words("binary_operator boolean_operator comparison_operator augmented_assignment"),
    ternaries=words("conditional_expression"),
    entries=words("dictionary list set tuple"),
    throws=re.compile(r"(raise|assert)\b|(sys\.exit|abort|\w+\.(error|fail))\("),
    result_field="return_type",
    near_values=by_type(
        {
            "bool": "not {}",
            "int|float|Decimal": "{} + 1",
            "str": '{} + "XX"',
            r"([lL]ist|[tT]uple|bytes)(\[.*\])?": "{}[:-1]",
            "None": [],
            ".*": ["{} * 2", "type({})()"],
        }
    ),
    nothing="None",
    negated="not ({})",
    never="False",
    always="True",
    dropped="pass",
    trap="raise SystemError",
    compiled=False,
    negates_in=True,
    idle_yield="if False: yield",
    boolean_type="bool",
    boolean_literal=str.title,
)

LANGUAGE = Language(
    name="python",
    grammars={".py": "python", ".pyi": "python"},
    own_parser=_own_parser,
    type_files=(".pyi",),
    type_imports=(".py",),
    statements=_STATEMENTS,
    untestable=_UNTESTABLE,
    functions=words("function_definition lambda"),
    function_name=_function_name,
    owner_name=lambda node: field_text(node, "name") if node.kind() == "class_definition" else None,
    comments=words("comment line_continuation"),
    directive=re.compile(r"#!/|#.*\bcoding[:=]\s*(?!utf-?8)[\w-]+\s*(-\*-)?$", re.I),
    strings=words("string"),
    numbers=words("integer float"),
    names=words("identifier"),
    member_fields=fields(attribute="attribute", name="keyword_argument"),
    accesses=words("attribute"),
    binders=fields(
        name="function_definition class_definition default_parameter typed_default_parameter named_expression",
        left="assignment for_statement for_in_clause",
        all="parameters lambda_parameters as_pattern_target",
    ),
    patterns=words(
        "pattern_list tuple_pattern list_pattern list_splat_pattern dictionary_splat_pattern typed_parameter"
    ),
    rewrites={
        "function_definition": _function,
        "class_definition": _class,
        "decorated_definition": _decorated,
        "decorator": lambda node, shape: None if _TYPE_ONLY_DECORATOR.match(node.text()) else shape,
        "assignment": _assignment,
        "expression_statement": _statement,
        "if_statement": _if,
        "call": _call,
        "string": _string,
        "concatenated_string": _joined,
        "format_specifier": lambda node, shape: Shape(shape.kind, node.text()),
        "global_statement": _global,
        "parenthesized_expression": unwrapped,
        "with_clause": lambda node, shape: shape.without("(", ")"),
        "type_alias_statement": dropped,
        ";": dropped,
        **dict.fromkeys(("tuple", "expression_list", "tuple_pattern", "pattern_list"), _tuple),
    },
    links=_links,
    definitions=words("function_definition class_definition"),
    variables=words("expression_statement decorated_definition"),
    sequences=words("block dictionary list set"),
    folder_module=r"__init__\.py",
    names_module=_names_module,
    docstrings=True,
    fields_are_parameters=True,
)
