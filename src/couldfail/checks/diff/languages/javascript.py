"""JavaScript and TypeScript."""

import re

from ast_grep_py import SgNode

from couldfail.checks.diff.languages.language import RUNNER, Idioms, Q
from couldfail.syntax.source import field_text, first_line
from couldfail.syntax.testcases.conversion import convert, parts
from couldfail.syntax.testcases.languages.javascript import declarations
from couldfail.syntax.testcases.tree import truth

_ENVIRONMENT = r"(NODE_ENV|\bMODE|npm_lifecycle_event)"
_FOCUS = re.compile(r"f(it|describe|test)\b|\w+(\s*\.\w+)*\s*\.only\b")


def _has_focus(call: SgNode) -> bool:
    values = parts(call.field("arguments") or call)
    if _FOCUS.match(field_text(call, "function")):
        return any("function" in value.kind() for value in values[1:]) or "only" in field_text(call, "function")
    options = [option for value in values if value.kind() == "object" for option in convert(value).kids]
    return any(option.kind == "pair" and option.kids[0].value == "only" and truth(option.kids[1]) for option in options)


IDIOMS = Idioms(
    debugger=r"(^|[;{)])\s*debugger\s*(;|$|\})",
    detects_runner=[
        rf"{_ENVIRONMENT}{Q}?\]?\s*[!=]==?\s*{Q}test(ing)?{Q}|{Q}test{Q}\s*[!=]==?\s*[\w.]*{_ENVIRONMENT}",
        r"\btypeof\s+(global(This)?\.)?(jest|vi|vitest|describe|it|expect|jasmine|mocha)\s*[!=]=",
        rf"\b(global(This)?|window)\)?\.(jest|expect|describe|__vitest\w*)\b|__vitest_\w+|{Q}(jest|expect|describe){Q}\s+in\s+global",
        rf"\b(argv|execArgv)\b.*({Q}[^\"'`\n]*|/)({RUNNER}|--test\b|\.test\b)",
        r"(^|[;{])\s*(assert|expect|chai|require\([^)]*assert[^)]*\))(\.\w+)+\s*=[^=]|\bexpect\.(extend|addEqualityTesters)\(",
    ],
    function_kind="function_declaration",
    may_return_nothing=True,
    minified=(".js", ".mjs", ".cjs"),
    tests_in_support=True,
    tests_are_callbacks=True,
    focused_lines=lambda source: [first_line(call) for call in declarations(source) if _has_focus(call)],
)
