"""From the five grammars' trees to the common one of `tree`."""

import re
from collections.abc import Callable

from ast_grep_py import SgNode, SgRoot

from couldfail.syntax.testcases.tree import Node

_MAX_DEPTH = 90
_PUNCTUATION = frozenset("(),;{}[]")
_DROPPED = _PUNCTUATION | {"comment", "line_comment", "block_comment", "line_continuation", "empty_statement"}
_OPERATORS = {"and": "&&", "or": "||", "not": "!"}
_CONSTANTS = {"None": "null", "nil": "null", "True": "true", "False": "false", "...": "null"}
_Converter = Callable[[SgNode, int], Node]
_CONVERTERS: dict[str, _Converter] = {}


def convert(node: SgNode, depth: int = 0) -> Node:
    if depth > _MAX_DEPTH:
        return Node("deep", "".join(node.text().split()), (), node)
    return _CONVERTERS.get(node.kind(), _other)(node, depth + 1)


def _converts(kinds: str) -> Callable[[_Converter], _Converter]:
    def register(converter: _Converter) -> _Converter:
        _CONVERTERS.update(dict.fromkeys(kinds.split(), converter))
        return converter

    return register


def parts(node: SgNode) -> list[SgNode]:
    return [child for child in node.children() if child.is_named() and child.kind() not in _DROPPED]


def _kids(node: SgNode, depth: int) -> tuple[Node, ...]:
    return tuple([convert(child, depth) for child in parts(node)])


def _field(node: SgNode, depth: int, *names: str) -> Node:
    for name in names:
        if child := node.field(name):
            return convert(child, depth)
    return Node("block", "", (), node)


def _block(node: Node) -> Node:
    return node if node.kind == "block" else node.make("block", "", node)


def _other(node: SgNode, depth: int) -> Node:
    children = node.children()
    if not children:
        return Node(node.kind(), node.text(), (), node)
    kept = [child for child in children if child.kind() not in _DROPPED]
    signs = "".join(["_" if child.is_named() else child.kind() for child in kept])
    return Node(node.kind(), signs, tuple([convert(child, depth) for child in kept if child.is_named()]), node)


def _plain(kind: str, kinds: str) -> None:
    _converts(kinds)(lambda node, depth: Node(kind, "", _kids(node, depth), node))


_plain("list", "list tuple set dictionary array object expression_list pattern_list tuple_pattern array_pattern")
_plain("list", "object_pattern literal_value array_expression tuple_expression array_initializer")
_plain("list", "element_value_array_initializer field_initializer_list")
_plain("await", "await await_expression")
_plain("return", "return_statement return_expression")
_plain("raise", "raise_statement throw_statement")
_plain("jump", "break_statement continue_statement break_expression continue_expression")
_plain("assert", "assert_statement")
_plain("index", "subscript subscript_expression index_expression array_access")


@_converts("identifier property_identifier field_identifier type_identifier package_identifier this self super crate")
@_converts("shorthand_property_identifier shorthand_property_identifier_pattern")
def _name(node: SgNode, depth: int) -> Node:
    text = node.text()
    return Node("const", "null", (), node) if text == "None" else Node("name", text, (), node)


@_converts("true false none nil null undefined null_literal boolean_literal ellipsis")
def _constant(node: SgNode, depth: int) -> Node:
    text = node.text()
    return Node("const", _CONSTANTS.get(text, text), (), node)


@_converts("integer float number int_literal float_literal integer_literal decimal_integer_literal")
@_converts("decimal_floating_point_literal hex_integer_literal")
def _number(node: SgNode, depth: int) -> Node:
    return Node("num", node.text().lower(), (), node)


_QUOTED = re.compile(r"""([A-Za-z]*)#*(\"\"\"|'''|["'`])(.*)\2#*""", re.S)


@_converts("string template_string interpreted_string_literal raw_string_literal string_literal char_literal")
@_converts("rune_literal character_literal")
def _string(node: SgNode, depth: int) -> Node:
    text = node.text()
    quoted = _QUOTED.fullmatch(text)
    content = quoted[3].replace("\\'", "'").replace('\\"', '"') if quoted else text
    if "{" in content:
        holes = [part for part in parts(node) if part.kind() in ("interpolation", "template_substitution")]
        if holes:
            return Node("template", content, tuple(kid for hole in holes for kid in _kids(hole, depth)), node)
    return Node("str", content, (), node)


@_converts("concatenated_string")
def _concatenation(node: SgNode, depth: int) -> Node:
    pieces = _kids(node, depth)
    holes = tuple(kid for piece in pieces for kid in piece.kids)
    return Node("template" if holes else "str", "".join(piece.value for piece in pieces), holes, node)


@_converts("parenthesized_expression expression_statement literal_element else_clause finally_clause decorator")
@_converts("with_item non_null_expression attribute_item var_declaration const_declaration as_pattern_target")
@_converts("lexical_declaration variable_declaration export_statement var_spec_list")
def _wrapper(node: SgNode, depth: int) -> Node:
    kids = _kids(node, depth)
    return kids[0] if len(kids) == 1 else Node("block", "", kids, node)


@_converts("as_expression satisfies_expression generic_function reference_expression  generic_type")
def _unwrapped(node: SgNode, depth: int) -> Node:
    return convert(node.field("value") or parts(node)[0], depth)


@_converts("block statement_block statement_list module program source_file class_body declaration_list")
def _statements(node: SgNode, depth: int) -> Node:
    statements: list[Node] = []
    for kid in _kids(node, depth):
        if kid.kind == "block":
            statements.extend(kid.kids)
        elif kid.kind != "pass_statement" and not (kid.kind == "str" and kid.place.kind() == "string"):
            statements.append(kid)
    return Node("block", "", tuple(statements), node)


@_converts("member_expression selector_expression field_expression field_access scoped_identifier")
def _member(node: SgNode, depth: int) -> Node:
    first, *rest = parts(node)
    return Node("attr", rest[-1].text(), (convert(first, depth),), node) if rest else convert(first, depth)


@_converts("attribute")
def _attribute(node: SgNode, depth: int) -> Node:
    if node.field("object"):
        return _member(node, depth)
    path, *rest = parts(node)
    if rest and rest[0].kind() == "token_tree":
        return Node("call", "", (convert(path, depth), *_tokens(rest[0], depth)), node)
    return Node("call", "", _kids(node, depth), node)


def _arguments(node: SgNode, depth: int) -> tuple[Node, ...]:
    arguments = node.field("arguments")
    if arguments is None:
        return ()
    listed = arguments.kind() in ("arguments", "argument_list", "annotation_argument_list")
    return _kids(arguments, depth) if listed else (convert(arguments, depth),)


@_converts("call call_expression new_expression object_creation_expression annotation marker_annotation")
def _call(node: SgNode, depth: int) -> Node:
    callee = _field(node, depth, "function", "constructor", "type", "name")
    anonymous = [] if node.field("type") is None else [part for part in parts(node) if part.kind() == "class_body"]
    return Node("call", "", (callee, *_arguments(node, depth), *(convert(body, depth) for body in anonymous)), node)


@_converts("method_invocation")
def _method_call(node: SgNode, depth: int) -> Node:
    callee = _field(node, depth, "name")
    if receiver := node.field("object"):
        callee = Node("attr", callee.value, (convert(receiver, depth),), node)
    return Node("call", "", (callee, *_arguments(node, depth)), node)


@_converts("macro_invocation")
def _macro(node: SgNode, depth: int) -> Node:
    name, arguments = _field(node, depth, "macro"), _tokens(parts(node)[-1], depth)
    return Node("list", "", arguments, node) if name.value == "vec" else Node("call", "!", (name, *arguments), node)


def _tokens(tokens: SgNode, depth: int) -> tuple[Node, ...]:
    """The grammar leaves a macro's arguments as tokens, though most are expressions."""
    root = SgRoot(f"f({tokens.text()[1:-1]});", "rust").root()
    arguments = None if root.find(kind="ERROR") else root.find(kind="arguments")
    if arguments is None:
        return (_other(tokens, depth),)
    kids = _kids(arguments, depth)
    for kid in kids:
        for part in kid.walk():
            part.place = tokens
    return kids


@_converts("keyword_argument element_value_pair")
def _keyword(node: SgNode, depth: int) -> Node:
    name, value = parts(node)
    return Node("keyword", name.text(), (convert(value, depth),), node)


@_converts("pair keyed_element field_initializer")
def _pair(node: SgNode, depth: int) -> Node:
    key, *rest = _kids(node, depth)
    # A bare key is a label, except in Python, where it is a variable.
    labelled = key.kind == "name" and (node.kind() != "pair" or key.place.kind() == "property_identifier")
    return Node("pair", "", (key.make("str", key.value) if labelled else key, *rest), node)


@_converts("composite_literal struct_expression")
def _composite(node: SgNode, depth: int) -> Node:
    return Node("list", "".join(parts(node)[0].text().split()), _field(node, depth, "body").kids, node)


@_converts("binary_operator boolean_operator comparison_operator binary_expression instanceof_expression")
def _binary(node: SgNode, depth: int) -> Node:
    kids = _kids(node, depth)
    sign = " ".join([child.kind() for child in node.children() if not child.is_named()])
    return Node("binary" if len(kids) == 2 else "comparisons", _OPERATORS.get(sign, sign), kids, node)


@_converts("unary_expression unary_operator not_operator")
def _unary(node: SgNode, depth: int) -> Node:
    sign = node.children()[0].kind()
    return Node("unary", _OPERATORS.get(sign, sign), _kids(node, depth), node)


def _single(node: Node) -> Node:
    return node.kids[0] if len(node.kids) == 1 and node.place.kind() == "expression_list" else node


@_converts("assignment augmented_assignment assignment_expression augmented_assignment_expression assignment_statement")
@_converts("compound_assignment_expr")
def _assignment(node: SgNode, depth: int) -> Node:
    sides = (_single(_field(node, depth, "left")), _single(_field(node, depth, "right")))
    sign = node.field("operator")
    return Node("assign", sign.text() if sign else "=", sides, node)


@_converts("variable_declarator short_var_declaration var_spec const_spec let_declaration const_item static_item")
@_converts("named_expression")
def _declaration(node: SgNode, depth: int) -> Node:
    sides = (_single(_field(node, depth, "name", "left", "pattern")), _single(_field(node, depth, "value", "right")))
    otherwise = (_field(node, depth, "alternative"),) if node.field("alternative") else ()
    return Node("assign", "let", (*sides, *otherwise), node)


@_converts("local_variable_declaration field_declaration")
def _java_declaration(node: SgNode, depth: int) -> Node:
    declared = tuple(convert(part, depth) for part in node.field_children("declarator"))
    return Node("block", "", declared, node) if declared else _other(node, depth)


@_converts("as_pattern")
def _alias(node: SgNode, depth: int) -> Node:
    return Node("assign", "let", _kids(node, depth)[::-1], node)


@_converts("function_definition function_declaration function_expression arrow_function lambda func_literal")
@_converts("method_declaration method_definition function_item closure_expression lambda_expression")
@_converts("generator_function generator_function_declaration")
def _function(node: SgNode, depth: int) -> Node:
    name = node.field("name")
    parameters = _field(node, depth, "parameters", "parameter")
    listed = (parameters,) if parameters.kind == "name" else tuple(map(_parameter, parameters.kids))
    modifiers = [part for part in node.children()[:1] if part.kind() == "modifiers"]
    marks = [mark for group in modifiers for mark in _kids(group, depth)]
    kids = (Node("list", "", listed, node), _block(_field(node, depth, "body")), *marks)
    return Node("function", name.text() if name else "", kids, node)


def _parameter(node: Node) -> Node:
    if node.kind in ("typed_parameter", "required_parameter", "parameter") and node.kids:
        return next((kid for kid in node.kids if kid.kind in ("name", "list")), node)
    return node


@_converts("decorated_definition")
def _decorated(node: SgNode, depth: int) -> Node:
    *marks, definition = _kids(node, depth)
    return Node(definition.kind, definition.value, (*definition.kids, *marks), node)


@_converts("class_definition class_declaration")
def _class(node: SgNode, depth: int) -> Node:
    kids = (_field(node, depth, "superclasses", "superclass"), _field(node, depth, "body"))
    return Node("class", _field(node, depth, "name").value, kids, node)


@_converts("if_statement if_expression elif_clause")
def _if(node: SgNode, depth: int) -> Node:
    otherwise = Node("block", "", (), node)
    for branch in reversed([convert(branch, depth) for branch in node.field_children("alternative")]):
        chained = branch.place.kind() == "elif_clause"
        otherwise = _block(branch.make("if", "", *branch.kids[:2], otherwise) if chained else branch)
    choice = Node(
        "if", "", (_field(node, depth, "condition"), _block(_field(node, depth, "consequence")), otherwise), node
    )
    first = node.field("initializer")
    return Node("block", "", (convert(first, depth), choice), node) if first else choice


@_converts("for_statement for_in_statement enhanced_for_statement for_expression while_statement while_expression")
def _loop(node: SgNode, depth: int) -> Node:
    head = parts(node)[0]
    header = head if head.kind() in ("range_clause", "for_clause") else node
    target = _field(header, depth, "left", "name", "pattern", "initializer", "init")
    over = _field(header, depth, "right", "value", "condition")
    otherwise = [convert(branch, depth) for branch in node.field_children("alternative")]
    return Node("loop", "", (target, over, _block(_field(node, depth, "body")), *otherwise), node)


@_converts("try_statement try_with_resources_statement")
def _try(node: SgNode, depth: int) -> Node:
    first, *rest = _kids(node, depth)
    if first.kind == "resource_specification":
        return Node("block", "", (first, Node("try", "", tuple(rest), node)), node)
    return Node("try", "", (first, *rest), node)


@_converts("except_clause catch_clause")
def _catch(node: SgNode, depth: int) -> Node:
    *caught, body = _kids(node, depth)
    # JavaScript's clause names a variable and catches everything.
    types = () if node.field("parameter") else tuple(kid.kids[1] if kid.kind == "assign" else kid for kid in caught)
    return Node("catch", "", (Node("list", "", types, node), body), node)


@_converts("with_statement")
def _with(node: SgNode, depth: int) -> Node:
    return Node("with", "", (*_kids(parts(node)[0], depth), _field(node, depth, "body")), node)
