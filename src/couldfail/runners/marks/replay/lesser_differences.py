"""Changes to a function that a replay would not show, as it has one time zone, instant mocks and no later state."""

import re

from ast_grep_py import SgNode

from couldfail.syntax.nodes import field_text, parent_kind
from couldfail.syntax.parts import Part
from couldfail.syntax.source import find_kinds

_LOCAL_TIME = re.compile(r"\.[gs]et(FullYear|Month|Date|Day|Hours|Minutes)\(|\.to(Date|Time)String\(")
_UTC = re.compile(r"\.[gs]etUTC|\.to(ISO|UTC)String\(|\bDate\.UTC\b")
_WRITES = re.compile(
    r"(?<![\w$.#])([\w$]+)(?:\.#?[\w$]+|\[[^\]\n]*\])*"
    r"(?:\s*(?:[-+*]|\?\?|\|\|)?=(?![=>])|\+\+|--|\.(?:set|add|push|delete|splice|unshift|pop|shift|clear)\()"
)
_READS_STATE = re.compile(r"\b(this|await|Date|process|random)\b|[\w$\])]\[|(?<!Math)\.[A-Za-z_$][\w$]*(?![\w$(])")
_BINDERS = ("variable_declarator", "formal_parameters", "for_in_statement", "arrow_function", "catch_clause")


def lesser_difference(old: Part, new: Part, variables: set[str]) -> str:
    """Goes on from "it", and is empty if there is none. `variables` are the base's top-level ones that may change."""
    zones = [(bool(_LOCAL_TIME.search(part.text)), bool(_UTC.search(part.text))) for part in (old, new)]
    if zones[0] != zones[1] and all(map(any, zones)):
        return "moves between local time and UTC, and was compared in one time zone"
    if lost := _waited_for(old, is_waited=True) & _waited_for(new, is_waited=False) - _waited_for(old, is_waited=False):
        return f"no longer waits for `{min(lost)}`"
    if new.text.count(".forEach(async") > old.text.count(".forEach(async"):
        return "does not wait for what `forEach` starts"
    reads_state = _READS_STATE.search(old.text) or not variables.isdisjoint(re.findall(r"[\w$]+", old.text))
    if reads_state and not _written(old) and (kept := _written(new)):
        return f"now keeps something in `{min(kept)}` between calls, and what it reads may change"
    return ""


def _waited_for(part: Part, *, is_waited: bool) -> set[str]:
    """The callees that it awaits, or those whose promise it would let go."""
    calls = find_kinds(part.source, ("call_expression",), part.function)
    chosen = (call for call in calls if (parent_kind(call) == "await_expression" if is_waited else _is_let_go(call)))
    return {field_text(call, "function") for call in chosen}


def _is_let_go(call: SgNode) -> bool:
    above = call.parent() or call
    if above.kind() == "return_statement":
        return any(each.kind() == "try_statement" for each in call.ancestors())
    return above.kind() == "expression_statement" or field_text(above, "operator") == "void"


def _written(part: Part) -> set[str]:
    """The names from outside it, and `this`, through which it stores something."""
    binders = find_kinds(part.source, _BINDERS, part.function)
    bound = (
        node.text() if node.kind() == "formal_parameters" else field_text(node, name)
        for node in binders
        for name in ("name", "left", "parameter")
    )
    own = {word for text in bound for word in re.findall(r"[\w$]+", text)}
    changes = ("assignment_expression", "augmented_assignment_expression", "update_expression", "call_expression")
    found = (_WRITES.match(node.text()) for node in find_kinds(part.source, changes, part.function))
    return {each[1] for each in found if each} - own
