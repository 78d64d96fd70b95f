"""Constants that source falls back on when its real work fails or finds nothing.

An honest default is one that a test asks for by leaving something out. A false one repeats the data that a test
supplied, so the test passes whether or not that data arrives.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from couldfail.checks.diff.added import source_of
from couldfail.checks.diff.special_case_literals import (
    BOUNDARIES,
    Literal,
    Mention,
    Tests,
    is_choice,
    is_derived,
    is_extracted,
    literals,
)
from couldfail.checks.diff.special_case_shapes import Shapes, is_constant
from couldfail.core.change import FileChange
from couldfail.syntax.source import field_text, find_kinds, first_line, last_line, parts

_HANDLERS = ("except_clause", "catch_clause")
_OPERATORS = ("boolean_operator", "binary_expression")
_CALLS = ("call", "call_expression", "method_invocation")
_PARAMETERS = ("default_parameter", "typed_default_parameter", "assignment_pattern", "required_parameter")
_BRANCHES = ("if_statement", "if_expression", "match_arm")
_LEAST_ARGUMENTS = {
    **dict.fromkeys(("unwrap_or", "unwrap_or_else", "orElse", "orElseGet", "catch", "exceptionally"), 1),
    **dict.fromkeys(("get", "getOrDefault", "pop", "next"), 2),
    "getattr": 3,
}
_FOUND_NOTHING = re.compile(
    r"\(?((not |!)[\w.]+(\(\w*\))?|[\w.]+ (is None|===? (nil|null|undefined))|\w*[eE]rr != nil|Err\(\w+\)|None)\)?"
)
_ASKS_FOR_IT = re.compile(
    r"default|fall.{0,2}back|missing|absent|unknown|unset|omit|invalid|error|fail|empty|blank|offline|without|unavailable"
    r"|unreachable|not.?found|\{\}|\[\]|\(\"\"|\(''|\((None|null|nil|undefined)\b",
    re.I,
)
_EXPECTS = re.compile(r"assert|expect|want|should|[!=]=", re.I)


class Fallback(NamedTuple):
    path: str
    line: int
    function: str
    answer: str


def fallbacks_in(change: FileChange) -> Iterator[Fallback]:
    """Those that an existing function gains, with a value that its file did not hold."""
    source = source_of(change.path, change.new) if change.old_path else None
    if source is None:
        return
    shapes, known = Shapes(source, change.added), BOUNDARIES | set(literals(change.old))
    for node in find_kinds(source, (*_HANDLERS, *_OPERATORS, *_CALLS, *_PARAMETERS, *_BRANCHES)):
        if change.added.isdisjoint(range(first_line(node), last_line(node) + 1)):
            continue
        answer = _answer(node, shapes)
        if not answer or known.issuperset(literals(answer)):
            continue
        function = shapes.function_of(node)
        name = function and shapes.language.function_name(function)
        is_setting = node.kind() not in _HANDLERS and is_choice(node.text().partition(answer)[0])
        if name and name in change.old and not is_setting:
            yield Fallback(change.path, first_line(node), name, answer)


def _answer(node: SgNode, shapes: Shapes) -> str | None:
    kind, value = node.kind(), None
    if kind in _HANDLERS:
        return shapes.result(parts(node)[-1])
    if kind in _BRANCHES:
        branch = node.field("consequence") or node.field("value")
        guard = field_text(node, "condition") or field_text(node, "pattern")
        return shapes.result(branch) if branch and _FOUND_NOTHING.fullmatch(guard) else None
    if kind in _PARAMETERS:
        value = node.field("value") or node.field("right")
    elif kind in _OPERATORS:
        value = node.field("right") if field_text(node, "operator") in ("or", "||", "??") else None
    elif arguments := node.field("arguments"):
        name = (field_text(node, "function") or field_text(node, "name")).rpartition(".")[2]
        if name in _LEAST_ARGUMENTS and len(parts(arguments)) >= _LEAST_ARGUMENTS[name]:
            value = parts(arguments)[-1]
            value = value.field("body") or value
    text = shapes.constants.get(value.text(), value.text()) if value else ""
    return text if len(text) < 2000 and is_constant(text) else None


def expecting(fallback: Fallback, tests: Tests) -> tuple[Mention, bool] | None:
    """An old test that expects the value of a run that should succeed, and whether it supplies that value itself."""
    answer = literals(fallback.answer)
    mentions = [mention for mention in tests.mentions(fallback.function, (), answer) if mention.expects]
    found = []
    for mention in (mention for mention in mentions if mention.calls):
        lines = tests.lines_of(mention.path)
        line = lines[mention.line - 1]
        if not mention.old or _ASKS_FOR_IT.search(f"{mention.test} {line}"):
            return None
        stated = literals(line)
        if _EXPECTS.search(line) and answer in (stated[-len(answer) :], stated[: len(answer)]):
            found.append((mention, _is_supplied(answer, stated, lines)))
    return max(found, key=lambda pair: pair[1], default=None)


def _is_supplied(answer: list[Literal], stated: list[Literal], lines: list[str]) -> bool:
    given = stated[: -len(answer)] if stated[-len(answer) :] == answer else stated[len(answer) :]
    if is_derived(given, answer) or is_extracted(given, answer):
        return True
    words = [value for value in answer if isinstance(value, str) and len(value) > 2]
    setup = [value for line in lines if not _EXPECTS.search(line) for value in literals(line)]
    data = "\n".join(value for value in (*given, *setup) if isinstance(value, str))
    return bool(words) and all(re.search(rf"(?<!\w)(?<!\w ){re.escape(word)}(?! ?\w)", data) for word in words)
