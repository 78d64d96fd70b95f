"""One function that holds several versions of itself, of which the probe picks one at each call."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ast_grep_py import SgNode

from couldfail.runners.marks.placing import end_of
from couldfail.runners.marks.replay.goals import prologue_of
from couldfail.runners.marks.replay.splices import PROBE, Splice, instead, spliced
from couldfail.syntax.nodes import parts, span
from couldfail.syntax.source import Source, find_kinds

BASE = -1
"""The number of the base's side. Those of mutants count from 1."""


class Variant(NamedTuple):
    parameters: str
    prologue: str
    rest: str
    flags: frozenset[str]
    """Of `async` and `*`."""
    hoists: bool
    """Whether it declares a name that other versions in the same function would see."""


def variant(source: Source, function: SgNode, splices: Sequence[Splice]) -> Variant:
    def written(start: int, end: int) -> str:
        return spliced(source.text, start, end, splices)

    listed, body = _parameters(function), _body(function)
    parameters = written(*span(listed)) if function.field("parameters") else f"({written(*span(listed))})"
    flags = frozenset(child.kind() for child in _flags(function))
    start, end = span(body)[0], end_of(body)
    if body.kind() != "statement_block":
        return Variant(parameters, "", f"return ({written(start, end)});", flags, hoists=False)
    cut = max([start, *map(end_of, prologue_of(body))])
    prologue, rest = written(start, cut), written(cut, end)
    # The mark of the entry goes with the last statement of the prologue.
    prologue, mark, number = prologue.partition(f";{PROBE}.hit(")
    hoists = bool(find_kinds(source, ("variable_declaration", "function_declaration"), body))
    return Variant(parameters, prologue[1:], (mark + number + rest if prologue else rest[1:])[:-1], flags, hoists)


def switch(function: SgNode, work: Variant, others: Mapping[int, Variant]) -> list[Splice]:
    """Where it can, it keeps the signature, on which the types of other files depend."""
    variants = [work, *others.values()]
    is_constructor = function.kind() == "method_definition" and function.text().startswith("constructor")
    is_alike = len({(each.parameters, each.flags) for each in variants}) == 1
    if is_alike and (is_constructor or not any(each.hoists for each in variants)):
        shared = work.prologue if len({each.prologue for each in variants}) == 1 else ""
        arms = [f"{{{'' if shared else each.prologue};{each.rest}\n}}" for each in variants]
        tests = "".join(f"if({PROBE}.is({side})){arm}else " for side, arm in zip(others, arms[1:], strict=True))
        return [instead(_body(function), f"{{{shared};{tests}{arms[0]}}}")]
    if any("*" in each.flags and re.search(r"\bsuper\b", each.rest) for each in variants):
        return []
    listed = _parameters(function)
    given = parts(listed) if function.field("parameters") else [listed]
    # Frameworks read a function's `length`.
    length = next((n for n, each in enumerate(given) if _is_optional(each)), len(given))
    is_setter = any(child.kind() == "set" for child in function.children())
    names = [f"__cov_{n}" for n in range(max(length, is_setter))]
    names += ["...__cov_rest"] * (function.kind() == "arrow_function")
    values = f"[{','.join(names)}]" if function.kind() == "arrow_function" else "arguments"
    choice = "".join(f"{PROBE}.is({side})?{_called(each, values)}:" for side, each in others.items())
    return [
        *(instead(flag, " ") for flag in _flags(function)),
        instead(listed, f"({','.join(names)})"),
        instead(_body(function), f"{{return {choice}{_called(work, values)}}}"),
    ]


def _called(each: Variant, values: str) -> str:
    start, body = "async " * ("async" in each.flags), f"{{{each.prologue};{each.rest}\n}}"
    if "*" in each.flags or re.match(r"\(\s*this\b", each.parameters):
        return f"({start}function{'*' * ('*' in each.flags)}{each.parameters}{body}).apply(this,{values})"
    return f"({start}{each.parameters}=>{body})(...{values})"


def _is_optional(parameter: SgNode) -> bool:
    is_rest = parameter.text().startswith("...")
    return is_rest or parameter.kind() == "assignment_pattern" or parameter.field("value") is not None


def _flags(function: SgNode) -> list[SgNode]:
    return [child for child in function.children() if child.kind() in ("async", "*")]


def _parameters(function: SgNode) -> SgNode:
    return function.field("parameters") or function.field("parameter") or function


def _body(function: SgNode) -> SgNode:
    return function.field("body") or function
