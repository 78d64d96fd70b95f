"""Where a file reads environment variables, and by what names. Node kinds are tree-sitter's."""

import re
from collections.abc import Iterator
from functools import cached_property

from ast_grep_py import SgNode

from couldfail.syntax.source import Source, field_text, find_kinds, parts, span

CALLS = ("call", "call_expression", "method_invocation", "macro_invocation")
FUNCTIONS = ("function_definition", "function_declaration", "method_definition", "method_declaration", "function_item")
FUNCTIONS_WITHOUT_NAME = ("arrow_function", "function_expression", "lambda", "func_literal", "closure_expression")
_NAMES = ("identifier", "property_identifier", "field_identifier", "variable_name", "shorthand_property_identifier")
_STRINGS = ("string", "template_string", "interpreted_string_literal", "raw_string_literal", "string_literal")
_LISTS = ("tuple", "list", "set", "array", "expression_list", "composite_literal", "literal_value", "literal_element")
_LISTS_TOO = ("array_expression", "reference_expression", "parenthesized_expression", "as_expression")
_TABLE = r"(?:\w+\.)*environ|process\??\.env|process\[.env.\]|import\.meta\.env|(?:Bun|Deno)\.env|System\.getenv\(\)"
_GETTER = r"(?:\w+\.)*(?:getenv|Getenv|LookupEnv)|(?:\w+::)*(?:env::var(?:_os)?|var_os|option_env)"
_OF_THE_SHELL = re.compile(
    r"BASH\w*|ZSH_\w+|OPT(ARG|IND)|REPLY|RANDOM|SECONDS|LINENO|E?UID|PPID|PIPESTATUS|\w+TYPE|IFS"
)


class Code:
    """A parsed file. One with a syntax error is read as far as it can be."""

    def __init__(self, source: Source) -> None:
        self.source = source

    @cached_property
    def names(self) -> dict[str, list[SgNode]]:
        found: dict[str, list[SgNode]] = {}
        for node in find_kinds(self.source, _NAMES):
            found.setdefault(node.text(), []).append(node)
        return found

    def reads(self) -> Iterator[tuple[str, SgNode]]:
        """Each variable, with the expression that holds its value."""
        if self.source.grammar == "bash":
            yield from self._expansions()
            return
        text = self.source.text
        aliases = re.findall(rf"(\w+) *= *(?:dict\()?(?:{_TABLE})(?:\.copy\(\)|\))?;?$", text, re.M)
        aliases += re.findall(r"\benviron as (\w+)", text)
        aliases += ["env"] if re.search(r"""\benv\b.*\} *(= *process\b|from ["'](node:)?process)""", text) else []
        table = "|".join([_TABLE, *aliases])
        renamed = "".join(f"|{name}" for name in re.findall(r"\bgetenv as (\w+)", text))
        getter = rf"(?:{table})\.(?:get|pop|setdefault|has|hasOwnProperty|containsKey|getOrDefault)|{_GETTER}{renamed}"
        getter += r"|env(?:\.(?:bool|str|int|list))?" if re.search(r"\bEnv\(", text) else ""
        kinds = (*CALLS, "subscript", "subscript_expression", "member_expression")
        around = ("comparison_operator", "binary_expression", "variable_declarator")
        for node in self._mentioning((*kinds, *around), table):
            if node.kind() in CALLS:
                if re.fullmatch(getter, callee(node)) and (given := arguments(node)):
                    yield from self._keyed(given[0], node)
            elif node.kind() == "variable_declarator":
                if re.fullmatch(table, field_text(node, "value")):
                    yield from _destructured(node.field("name"))
            elif len(sides := parts(node)) >= 2:
                if re.fullmatch(rf"(?:{table})(?:\.keys\(\))?", sides[-1].text()):
                    yield from self._keyed(sides[0], node)
                elif re.fullmatch(table, sides[0].text()) and node.kind() in kinds and not _is_target(node):
                    if node.kind() != "member_expression":
                        yield from self._keyed(sides[-1], node)
                    elif not (parent := node.parent()) or parent.kind() not in CALLS:
                        yield sides[-1].text(), node

    def _mentioning(self, kinds: tuple[str, ...], table: str) -> Iterator[SgNode]:
        hint = re.compile(f"[eE]nv|var_os|{table}")
        return (node for node in find_kinds(self.source, kinds) if hint.search(node.text()))

    def _keyed(self, key: SgNode, read: SgNode) -> Iterator[tuple[str, SgNode]]:
        yield from ((name, read) for name in self._strings(key))
        # A helper that is given the name: each call of it is a read.
        function = next((above for above in read.ancestors() if above.kind() in (*FUNCTIONS, "arrow_function")), None)
        if function and key.kind() == "identifier" and re.search(rf"\b{key.text()}\b", _parameters(function)):
            for use in self.names.get(name_of(function), ()):
                call = next((above for above in use.ancestors()[:2] if above.kind() in CALLS), None)
                if call and callee(call).endswith(use.text()) and (given := arguments(call)):
                    yield from ((name, call) for name in self._strings(given[0]))

    def _strings(self, node: SgNode, hops: int = 3) -> Iterator[str]:
        """What it may be: a literal, a constant, or each of a list that a loop goes through."""
        if node.kind() in _STRINGS:
            yield from re.findall(r"""^[rbu]?["'`]([A-Za-z_]\w*)["'`]$""", node.text())
        elif node.kind() in (*_LISTS, *_LISTS_TOO):
            yield from (name for part in parts(node) for name in self._strings(part, hops))
        elif node.kind() == "identifier" and hops:
            for use in self.names.get(node.text(), ()):
                if (value := _bound_to(use)) and in_scope_of(use, node):
                    yield from self._strings(value, hops - 1)

    def _expansions(self) -> Iterator[tuple[str, SgNode]]:
        for name, uses in self.names.items():
            if not re.fullmatch(r"[A-Z][A-Z\d_]+|container", name) or _OF_THE_SHELL.fullmatch(name):
                continue
            for use in uses:
                parent = use.parent()
                assert parent
                if parent.kind() in ("simple_expansion", "expansion"):
                    yield name, parent
                elif parent.kind() == "for_statement" or (
                    parent.kind() == "variable_assignment" and name not in field_text(parent, "value")
                ):
                    break  # From here on it is the script's own.


def callee(call: SgNode) -> str:
    if call.kind() == "method_invocation":
        return ".".join(filter(None, (field_text(call, "object"), field_text(call, "name"))))
    return field_text(call, "function") or field_text(call, "macro")


def arguments(call: SgNode) -> list[SgNode]:
    given = parts(call.field("arguments") or parts(call)[-1])
    return [each.field("value") or each if each.kind() == "keyword_argument" else each for each in given]


def name_of(function: SgNode) -> str:
    holder = function if function.kind() in FUNCTIONS else function.parent()
    return (field_text(holder, "name") or field_text(holder, "left")) if holder else ""


def scope_of(node: SgNode) -> SgNode | None:
    return next((above for above in node.ancestors() if above.kind() in (*FUNCTIONS, *FUNCTIONS_WITHOUT_NAME)), None)


def in_scope_of(definition: SgNode, use: SgNode) -> bool:
    scope = scope_of(definition)
    return scope is None or holds(scope, use)


def holds(outer: SgNode | None, inner: SgNode) -> bool:
    return outer is not None and span(outer)[0] <= span(inner)[0] and span(inner)[1] <= span(outer)[1]


def _parameters(function: SgNode) -> str:
    return field_text(function, "parameters") or field_text(function, "parameter")


def _bound_to(name: SgNode) -> SgNode | None:
    for above in name.ancestors()[:2]:
        if any(holds(above.field(side), name) for side in ("left", "name", "pattern")) and "binary" not in above.kind():
            return above.field("right") or above.field("value")
    # `NAMES.some((name) => ...)`
    scope = scope_of(name)
    if scope and scope.kind() == "arrow_function" and not holds(scope.field("body"), name):
        method = scope.ancestors()[1].field("function") if len(scope.ancestors()) > 1 else None
        return method.field("object") if method else None
    return None


def _is_target(node: SgNode) -> bool:
    parent = node.parent()
    return bool(parent and "assignment" in parent.kind() and holds(parent.field("left"), node))


def _destructured(pattern: SgNode | None) -> Iterator[tuple[str, SgNode]]:
    for entry in parts(pattern) if pattern and pattern.kind() == "object_pattern" else ():
        if name := re.match(r"""["']?(\w+)""", entry.text()):
            yield name[1], entry
