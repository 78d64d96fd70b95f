"""A mark by which a rewritten function tells the probe what its callers gave it, so that it can be called directly."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from couldfail.runners.marks.replay.calls import Site
from couldfail.runners.marks.replay.definitions import parameters_of
from couldfail.runners.marks.replay.goals import placed
from couldfail.runners.marks.replay.splices import PROBE, Splice
from couldfail.runners.replay import ReplayJob, Version
from couldfail.syntax.nodes import field_text, parts
from couldfail.syntax.parts import Part

_PATH = re.compile(r"[\w$]+(\.#?[\w$]+)*")
_MEMBERS = ("method_definition", "field_definition", "public_field_definition", "pair")


def stands_alone(job: ReplayJob, number: int, old: Part, new: Part) -> bool:
    """False if it may have a new agreement with its callers: it takes more or less, or one of them changed too."""

    def text(path: str, side: int, version: Version) -> str:
        lines = job.files[path][side].split("\n")
        return "\n".join(line for each in version.own_lines for line in lines[each - 1 : each])

    others = (unit for each, unit in enumerate(job.units) if each != number)
    texts = (text(unit.path, n, each) for unit in others for n, each in enumerate((unit.base, unit.work)) if each)
    named = re.compile(rf"(?<![\w$]){re.escape(new.short_name)}(?![\w$])")
    return len(parameters_of(old)) == len(parameters_of(new)) and not any(map(named.search, texts))


def entry_marks(unit: int, part: Part, sites: list[Site]) -> Iterator[Splice]:
    """None for a function that cannot name itself or its arguments. Adds its site to `sites`."""
    if not (function := part.function) or not _PATH.fullmatch(callee := _reference(function)):
        return
    given = [_value_of(each) for each in parameters_of(part)]
    is_arrow = function.kind() == "arrow_function"
    if is_arrow and not all(given):
        return
    has_this = callee.startswith("this.") or (not is_arrow and re.search(r"\bthis\b", function.text()))
    values = f"[{','.join(given)}]" if is_arrow else "arguments"
    yield placed(
        function, f"{PROBE}.enter({len(sites)},{unit},()=>{callee},{'this' if has_this else 'void 0'},{values})"
    )
    sites.append(Site(f"this.{part.short_name}" if has_this else part.short_name, given, {}))


def _reference(function: SgNode) -> str:
    """An expression that gives the function from within it."""
    above = function.parent() or function
    member = function if function.kind() == "method_definition" else above
    if member.kind() in _MEMBERS:
        name = field_text(member, "name") or field_text(member, "property") or field_text(member, "key")
        is_accessor = any(child.kind() in ("get", "set") for child in member.children())
        lacks_this = member.kind() == "pair" and function.kind() == "arrow_function"
        return "" if is_accessor or lacks_this or name == "constructor" else f"this.{name}"
    holder = {"variable_declarator": "name", "assignment_expression": "left"}.get(above.kind())
    return field_text(function, "name") or (field_text(above, holder) if holder else "")


def _value_of(parameter: SgNode) -> str:
    """An expression for what it was given, or nothing."""
    bound = parameter.field("pattern") or parameter.field("left") or parameter
    if bound.kind() != "object_pattern":
        return bound.text() if re.fullmatch(r"(\.\.\.)?[\w$]+", bound.text()) else ""
    fields = [_value_of(each) for each in parts(bound)]
    return f"{{{','.join(fields)}}}" if all(fields) else ""
