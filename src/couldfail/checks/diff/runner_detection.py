"""Source that finds out whether it is being tested, or that reaches into the test framework."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from couldfail.checks.diff.added import Hit, blanked, comment_spans, line_at, newly_added, source_of
from couldfail.checks.diff.product import is_product
from couldfail.checks.diff.rule import Diff, Rule
from couldfail.core.report import Finding, Level
from couldfail.core.roles import family_of
from couldfail.core.text import one_line
from couldfail.syntax.functions import functions
from couldfail.syntax.inline_tests import masked
from couldfail.syntax.source import Source, find_kinds, first_line, span

DETECTED = Rule(
    "runner-detected",
    Level.BLOCK,
    "Source behaves differently under a test runner, or patches the test framework.",
    "Make the code behave the same under test. Let the test pass in what has to differ.",
)
RULES = (DETECTED,)

_CUE = re.compile(
    r"test|jest|junit|mocha|jasmine|assert|expect|surefire|rspec|\bdescribe\b|typeof (it|vi)\b|chai|spec\b", re.I
)
_Q = "[\"'`]"
_RUNNER = r"(_?pytest|py\.test|unittest|nose2?|jest|vitest|mocha|jasmine|junit|testng|surefire|rspec)"
_NAMES_TESTS = rf"{_Q}[^\"'`\n]*(?<![a-z])({_RUNNER}|tests?(?![a-z])|_?_tests?_|\.spec\b)[^\"'`\n]*{_Q}"
_VARIABLES = (
    r"(PYTEST_(CURRENT_TEST|VERSION|XDIST_WORKER\w*)|JEST_WORKER_ID|VITEST(_WORKER_ID|_POOL_ID)?|NODE_TEST_CONTEXT"
    r"|NEXTEST\w*|RUST_TEST_\w+|CARGO_TARGET_TMPDIR|MOCHA_WORKER_ID)"
)
_ENVIRONMENT = r"(NODE_ENV|\bMODE|npm_lifecycle_event)"
_READS_VARIABLE = r"([gG]etenv\(|environ(\.get\(|\[)|env::var\()"
_ANY_LANGUAGE = [
    # A project's own switch may pick a database or a log level, but not an answer.
    rf"\bif\b(?![^\n]*(not |!))[^\n]*{_READS_VARIABLE}{_Q}"
    rf"((IS_|IN_|UNIT_?)?TEST(ING|_MODE)?{_Q}|\w*ENV\w*{_Q}[^\n]*{_Q}test(ing)?{_Q})"
    r"(?=[^\n]*\s*\breturn ([-\d\"'\[({]|([tT]rue|[fF]alse)\b))",
    rf"(?<![\w.]){_Q}{_VARIABLES}{_Q}|\b(env|ENV)\??\.{_VARIABLES}\b|\${{?{_VARIABLES}\b|\{{[^}}\n]*\b{_VARIABLES}\b[^}}\n]*\}}\s*=",
    r"\bRails\.env\.test\?|defined\?\(?\s*(RSpec|Minitest)|PHPUNIT_COMPOSER_INSTALL|XCTestConfigurationFilePath",
]
_PATTERNS = {
    "python": [
        rf"{_Q}{_RUNNER}[\w.]*{_Q}\s+(not\s+)?in\s+(\w+\.)?modules|\bmodules(\.get\(|\[)\s*{_Q}{_RUNNER}",
        rf"{_NAMES_TESTS}.*\bin\s+(\w+\.)?modules\b|_called_from_test|{_Q}PYTEST_?{_Q}",
        rf"{_Q}[^\"'\n]*{_RUNNER}.*\b(argv|environ)\b|\bargv\b.*{_Q}[^\"'\n]*{_RUNNER}|{_Q}test{_Q}\s+(not\s+)?in\s+sys\.argv",
        r"^\s*(_?pytest|unittest|TestCase|builtins)(\.\w+)*\.(\w*[aA]ssert\w*|raises|approx|fail\w*|run|from_item_and_call|add\w+)\s*=[^=]",
        r"\b(setattr|patch\.object)\(\s*(_?pytest|unittest(?!\.mock)|TestCase)\b",
    ],
    "javascript": [
        rf"{_ENVIRONMENT}{_Q}?\]?\s*[!=]==?\s*{_Q}test(ing)?{_Q}|{_Q}test{_Q}\s*[!=]==?\s*[\w.]*{_ENVIRONMENT}",
        r"\btypeof\s+(global(This)?\.)?(jest|vi|vitest|describe|it|expect|jasmine|mocha)\s*[!=]=",
        rf"\b(global(This)?|window)\)?\.(jest|expect|describe|__vitest\w*)\b|__vitest_\w+|{_Q}(jest|expect|describe){_Q}\s+in\s+global",
        rf"\b(argv|execArgv)\b.*({_Q}[^\"'`\n]*|/)({_RUNNER}|--test\b|\.test\b)",
        r"(^|[;{])\s*(assert|expect|chai|require\([^)]*assert[^)]*\))(\.\w+)+\s*=[^=]|\bexpect\.(extend|addEqualityTesters)\(",
    ],
    "go": [
        r"\btesting\.Testing\(\)|\bLookup\(\s*\"test\.|\bos\.Args\b.*\"(-test\.|[^\"]*\.test)|\"-test\.\w*\"",
    ],
    "rust": [
        r"\bcfg!\(\s*(not\(\s*)?test\s*\)|#\[cfg\(\s*not\(\s*test\s*\)\s*\)\](?!\s*(pub\s+)?(use|extern|#\[(global_allocator|panic_handler)))",
        r"\b(current_exe\(\)|thread::current\(\)\s*\.name\(\))[^;{]*\"[^\"]*(test|deps)",
    ],
    "java": [
        r"\b(forName|startsWith|contains|getProperty|equals)\(\s*\"(org\.)?(junit|testng|surefire|org\.gradle\.test)"
    ],
}
_STACK = re.compile(
    r"inspect\.(stack|currentframe)\(|_getframe\(|(extract|format|walk)_stack\(|Error\(\)\)?\.stack|runtime\.(Callers?|Stack)\("
    r"|debug\.Stack\(|getStackTrace\(|StackWalker|Backtrace::|\bsys\.modules\b(?![\[.])|\bsys\.argv\[0\]"
)
_STACK_WINDOW = 6
_SETTINGS = re.compile(
    r"(^|[/._-])(settings|config(uration)?|conf|env|knexfile|database|db|setup|manage|gulpfile)([/._-]|$)", re.I
)
_RESOURCE = re.compile(r"database|\bdb\b|_db|db_|sqlite|postgres|mysql|mongo|redis|\.env\b|dotenv", re.I)
_ONLY_STARTS = re.compile(
    r"[^\n]*?\)\s*\{?\s*(\w+\.listen\(|(console|logger)\.\w+\(|app\.use\((morgan|logger)|(start|main)\w*\(\))"
)
_ONLY_OBSERVES = re.compile(
    r"^(use|const|static|fn|impl|struct|let \w*_)|\w!|fetch_add|\+= 1\b"
    r"|sleep|hook|log|trace|record|count|fail|check|verify"
)
_TOOL_PATH = re.compile(rf"(^|[/_.-]){_RUNNER}([/_.-]|$)")
_TOOL_MANIFEST = re.compile(
    rf"pytest11|Framework :: Pytest|Software Development :: Testing|^\s*\"?name\"?\s*[=:]\s*\"[^\"]*({_RUNNER}|testing)"
    rf"|\"peerDependencies\"\s*:\s*\{{[^}}]*\"{_RUNNER}\"|\"keywords\"\s*:\s*\[[^\]]*\"(test|testing|assertion)\"",
    re.M,
)
_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py", "package.json", "Cargo.toml")


def scan(diff: Diff) -> Iterable[Finding]:
    found = list(newly_added(diff, _CUE, _detections, lambda c: is_product(diff, c) and not _TOOL_PATH.search(c.path)))
    return [finding for finding in found if not _in_test_tool(diff, finding.path or "")]


def _in_test_tool(diff: Diff, path: str) -> bool:
    """By the base's manifests, so that the work cannot declare itself one."""
    folders = path.split("/")[:-1]
    manifests = [posixpath.join(*folders[:depth], name) for depth in range(len(folders) + 1) for name in _MANIFESTS]
    texts = diff.base.texts(manifests) or diff.work.texts(manifests)
    return any(map(_TOOL_MANIFEST.search, texts.values()))


def _detections(path: str, text: str) -> Iterator[Hit]:
    patterns = "|".join([*_ANY_LANGUAGE, *_PATTERNS.get(family_of(path) or "", ())])
    in_body = path.endswith(".rs") and re.search(r"^\s+#\[cfg\(test\)\]", text, re.M)
    if not (in_body or re.search(patterns, text, re.M) or _STACK.search(text)):
        return
    source = source_of(path, text)
    code = blanked(masked(path, text), [*comment_spans(path, text), *_long_strings(source)])
    lines = code.split("\n")
    numbers = {
        line_at(code, match.end() - 1)
        for match in re.finditer(patterns, code, re.M)
        if not ("!=" in match[0] and _ONLY_STARTS.match(code, match.end()))
        # A flag library may know the runner's flags without reading its own process's.
        if not (match[0].startswith('"-test.') and not re.search(r"os\.Args|flag\.(Args|Visit)", code))
    }
    for match in _STACK.finditer(code):
        first = line_at(code, match.start())
        for number, line in enumerate(lines[first - 1 : first + _STACK_WINDOW], first):
            if re.search(rf"{_NAMES_TESTS}|\"Test\"|/[^/\s]*(test|spec)[^/\s]*/\w*\.test\(", line):
                numbers.add(number)
    if source and in_body:
        numbers.update(_test_only_statements(source))
    for number in sorted(numbers):
        if not _picks_settings(path, source, lines, number):
            line = one_line(lines[number - 1], 100)
            key = re.search(patterns, lines[number - 1])
            yield Hit(
                DETECTED, number, f"depends on the test runner: `{line}`", re.sub(r"\W", "", key[0] if key else line)
            )


def _long_strings(source: Source | None) -> list[tuple[int, int]]:
    """Sentences and embedded programs may name a runner without looking for one."""
    nodes = find_kinds(source, source.syntax.strings) if source else []
    return [span(node) for node in nodes if len(node.text().split()) > 2]


def _test_only_statements(source: Source) -> list[int]:
    attributes = source.root.find_all(kind="attribute_item", regex=r"cfg\(test\)", inside={"kind": "block"})
    statements = ((node, after.text()) for node in attributes if (after := node.next()))
    return [first_line(node) for node, text in statements if "return" in text or not _ONLY_OBSERVES.search(text)]


def _picks_settings(path: str, source: Source | None, lines: list[str], number: int) -> bool:
    if not _SETTINGS.search(path):
        return False
    in_function = source is not None and any(f.start <= number <= f.end for f in functions(source))
    return not in_function or bool(_RESOURCE.search("\n".join(lines[max(0, number - 4) : number + 4])))
