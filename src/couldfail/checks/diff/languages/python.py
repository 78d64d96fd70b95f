"""Python."""

import re

from ast_grep_py import SgNode

from couldfail.checks.diff.languages.language import NAMES_TESTS, RUNNER, Idioms, Q
from couldfail.syntax.source import Source, field_text, first_line
from couldfail.syntax.testcases.conversion import parts


def _hidden(source: Source) -> dict[tuple[str, ...], int]:
    found: dict[tuple[str, ...], int] = {}
    pending: list[tuple[tuple[str, ...], SgNode]] = [((), source.root)]
    for groups, body in pending:
        defined: dict[str, SgNode] = {}
        for statement in parts(body):
            definition = statement.field("definition") or statement
            name = field_text(definition, "name") if definition.kind().endswith("_definition") else _rebound(statement)
            if name in defined and defined[name].text() != statement.text():
                found[(*groups, name)] = first_line(statement)
            if definition.kind().endswith("_definition"):
                defined[name] = statement
            if definition.kind() == "class_definition" and (inner := definition.field("body")):
                pending.append(((*groups, name), inner))
    return found


def _rebound(statement: SgNode) -> str:
    """`test_x = decorate(test_x)` keeps the test, and deleting a base class keeps its heirs."""
    text = statement.text()
    name = re.match(r"del (test\w+)|(\w+)\s*=[^=]", text)
    return (name[1] or name[2]) if name and text.count(name[1] or name[2]) == 1 else ""


IDIOMS = Idioms(
    debugger=r"(?<![\w.])(?<!def )breakpoint\(\s*\)"
    r"|(\b(i|r|web_|remote_)?pu?db|pytest|__import__\([^)]*\))\.set_trace\("
    r"|^\s*set_trace\(\)|\bIPython\.embed\(|\bdebugpy\.breakpoint\(",
    detects_runner=[
        rf"{Q}{RUNNER}[\w.]*{Q}\s+(not\s+)?in\s+(\w+\.)?modules|\bmodules(\.get\(|\[)\s*{Q}{RUNNER}",
        rf"{NAMES_TESTS}.*\bin\s+(\w+\.)?modules\b|_called_from_test|{Q}PYTEST_?{Q}",
        rf"{Q}[^\"'\n]*{RUNNER}.*\b(argv|environ)\b|\bargv\b.*{Q}[^\"'\n]*{RUNNER}|{Q}test{Q}\s+(not\s+)?in\s+sys\.argv",
        r"^\s*(_?pytest|unittest|TestCase|builtins)(\.\w+)*\.(\w*[aA]ssert\w*|raises|approx|fail\w*|run|from_item_and_call|add\w+)\s*=[^=]",
        r"\b(setattr|patch\.object)\(\s*(_?pytest|unittest(?!\.mock)|TestCase)\b",
    ],
    function_kind="function_definition",
    may_return_nothing=True,
    empty_body=re.compile(r"pass|\.\.\."),
    guards_definitions=("if_statement", "try_statement"),
    stub_files=(".pyi",),
    fixture_file="conftest.py",
    assertions_are_methods=True,
    bare_catch_takes_timeouts=True,
    can_focus=False,
    hidden_tests=_hidden,
)
