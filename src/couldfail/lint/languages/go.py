"""Go."""

import re
from collections.abc import Iterator

from couldfail.checks.lint_rules import DISCARDED_ERROR
from couldfail.core.report import Level
from couldfail.lint.code_file import CodeFile, Unit, bound, path_of
from couldfail.lint.discarded_errors import drop
from couldfail.lint.handlers import Breadth, ErrorHandler, is_error_name
from couldfail.lint.languages.language import Dialect
from couldfail.lint.severity import is_noticed_later
from couldfail.lint.subprocesses import Gives
from couldfail.lint.suspects import Need, Scan
from couldfail.syntax.source import parts
from couldfail.syntax.testcases.conversion import convert
from couldfail.syntax.testcases.tree import Node, called, is_null

_FAILS = re.compile(r"os\.(WriteFile|Rename|Mkdir(All)?)|(json|yaml|xml)\.(Unmarshal|NewDecoder\.Decode)")


def _handlers(unit: Unit) -> Iterator[ErrorHandler]:
    for choice in unit.kinds["if"]:
        test = choice.kids[0]
        while test.kind == "binary" and test.value in ("||", "&&") and _is_same_kind(test):
            test = test.kids[0]
        if test.kind != "binary" or test.value not in ("!=", "==") or not is_null(test.kids[1]):
            continue
        error = test.kids[0]
        made = unit.assignment(error.value, choice) if error.kind == "name" and is_error_name(error.value) else None
        if made is None:
            continue
        body = choice.kids[1 if test.value == "!=" else 2]
        later = unit.uses_after(error.value, _last(choice))[:1]
        # Asked about again, or returned, further down.
        if later and not _is_overwritten(later[0], unit) and not any(kid.kind == "return" for kid in body.kids):
            continue
        breadth = Breadth.ANY if test.value == "!=" else Breadth.IDIOM
        yield ErrorHandler(choice, f"`if {test.text}`", made.kids[1:2], body, frozenset({error.value}), breadth)


def _is_same_kind(test: Node) -> bool:
    """`err != nil || …` still takes every error, and `err == nil && …` none."""
    return test.kids[0].value in (test.value, "!=" if test.value == "||" else "==")


def _last(node: Node) -> Node:
    while node.kids:
        node = node.kids[-1]
    return node


def _is_overwritten(use: Node, unit: Unit) -> bool:
    return any(holder.kind == "assign" and unit.file.is_within(use, holder.kids[0]) for holder in unit.file.above(use))


def _scan_ignored(scan: Scan) -> None:
    for node in scan.unit.kinds["assign"]:
        target, value = node.kids[:2]
        last = target.kids[-1] if target.kind == "list" and target.kids else target
        if last.value != "_":
            continue
        if value.kind == "name" and is_error_name(value.value):
            made = scan.unit.assignment(value.value, node)
            drop(scan, node, made.kids[1] if made else value, f"`_ = {value.value}` drops the error of {{}}")
        elif called(value) == "recover":
            scan.report(DISCARDED_ERROR, node, "`recover` drops any panic", (), Level.NOTICE)
        elif value.kind == "call" and not is_noticed_later(bound(target), node, scan):
            need = Need.FALLIBLE if len(target.kids) > 3 else Need.MAYBE_FALLIBLE
            drop(scan, node, value, "`_` drops the error of {}", need)
    for call in scan.unit.kinds["call"]:
        if scan.file.parent[call].kind not in ("block", "go_statement"):
            continue
        if called(call) == "recover":
            scan.report(DISCARDED_ERROR, call, "`recover` drops any panic", (), Level.NOTICE)
        else:
            need = Need.NOTHING if _FAILS.fullmatch(path_of(call)) else Need.FALLIBLE
            drop(scan, call, call, "nothing reads the error of {}", need)


def _add_condition(file: CodeFile, loop: Node) -> None:
    head = parts(loop.place)[0]
    if head.kind() not in ("block", "range_clause", "for_clause"):
        loop.kids = (loop.kids[0], convert(head), *loop.kids[2:])


DIALECT = Dialect(
    handlers=_handlers,
    scan_ignored=_scan_ignored,
    respellings={"go": ((r"\bnew\(", "new_("), (r"\Z", "\n"))},
    completions={"loop": _add_condition},
    command_gives=lambda method: Gives.ERROR,
    errors_are_values=True,
    named_results=True,
    blank_silences_compiler=True,
    calls_need_import=False,
    capitals_construct=False,
)
