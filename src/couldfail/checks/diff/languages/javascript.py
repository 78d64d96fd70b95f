"""JavaScript and TypeScript."""

import re

from ast_grep_py import SgNode

from couldfail.checks.diff.languages.language import RUNNER, Idioms, Q, nearest
from couldfail.checks.diff.rule import Files
from couldfail.syntax.source import Source, field_text, first_line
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


_CLASSES = ("class_declaration", "abstract_class_declaration", "class")


def _heritage(owner: SgNode) -> str:
    return next((node.text() for node in owner.children() if node.kind() == "class_heritage"), "")


def _is_imposed(definition: SgNode) -> bool:
    before = definition.prev()
    if definition.field("decorator") or (before and before.kind() in ("decorator", "default")):
        return True
    if before and before.kind() == "export" and before.prev():
        return True  # A decorator stands before `export`.
    for above in definition.ancestors():
        if above.kind() in _CLASSES:
            return bool(_heritage(above)) or _is_imposed(above)
        # A member of an object, an argument, or a value of a declared type has a shape to fit.
        if above.kind() in ("object", "arguments", "assignment_expression") or above.field("type"):
            return not re.match(r"(module\.)?exports\.", above.text())
    return False


def _is_application(source: Source, files: Files) -> bool:
    manifest = nearest(files, source.path, "package.json")[1]
    if re.search(r'"(exports|types|typings|module|files|peerDependencies)"\s*:\s*[\[{"](?!module")', manifest):
        return False
    is_private = re.search(r'"private"\s*:\s*true', manifest)
    return bool(
        re.search(r'"start"\s*:', manifest) or ('"main"' not in manifest and (is_private or '"bin"' in manifest))
    )


IDIOMS = Idioms(
    is_imposed=_is_imposed,
    is_application=_is_application,
    classes=_CLASSES,
    bases=lambda owner: re.findall(r"^extends\s+(?:\w+\.)*(\w+)", _heritage(owner)),
    constructor="constructor",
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
