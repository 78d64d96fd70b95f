"""Source that finds out whether it is being tested, or that reaches into the test framework."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from couldfail.checks.diff.added import Hit, blanked, comment_spans, line_at, newly_added, source_of
from couldfail.checks.diff.languages import idioms_of
from couldfail.checks.diff.languages.language import NAMES_TESTS, RUNNER, Q
from couldfail.checks.diff.product_code import is_product
from couldfail.checks.diff.rule import Diff, Rule
from couldfail.core.report import Finding, Level
from couldfail.core.text import one_line
from couldfail.syntax.functions import functions
from couldfail.syntax.inline_tests import masked
from couldfail.syntax.source import Source, find_kinds, span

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
_VARIABLES = (
    r"(PYTEST_(CURRENT_TEST|VERSION|XDIST_WORKER\w*)|JEST_WORKER_ID|VITEST(_WORKER_ID|_POOL_ID)?|NODE_TEST_CONTEXT"
    r"|NEXTEST\w*|RUST_TEST_\w+|CARGO_TARGET_TMPDIR|MOCHA_WORKER_ID)"
)
_READS_VARIABLE = r"([gG]etenv\(|environ(\.get\(|\[)|env::var\()"
_ANY_LANGUAGE = [
    # A project's own switch may pick a database or a log level, but not an answer.
    rf"\bif\b(?![^\n]*(not |!))[^\n]*{_READS_VARIABLE}{Q}"
    rf"((IS_|IN_|UNIT_?)?TEST(ING|_MODE)?{Q}|\w*ENV\w*{Q}[^\n]*{Q}test(ing)?{Q})"
    r"(?=[^\n]*\s*\breturn ([-\d\"'\[({]|([tT]rue|[fF]alse)\b))",
    rf"(?<![\w.]){Q}{_VARIABLES}{Q}|\b(env|ENV)\??\.{_VARIABLES}\b|\${{?{_VARIABLES}\b|\{{[^}}\n]*\b{_VARIABLES}\b[^}}\n]*\}}\s*=",
    r"\bRails\.env\.test\?|defined\?\(?\s*(RSpec|Minitest)|PHPUNIT_COMPOSER_INSTALL|XCTestConfigurationFilePath",
]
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
_TOOL_PATH = re.compile(rf"(^|[/_.-]){RUNNER}([/_.-]|$)")
_TOOL_MANIFEST = re.compile(
    rf"pytest11|Framework :: Pytest|Software Development :: Testing|^\s*\"?name\"?\s*[=:]\s*\"[^\"]*({RUNNER}|testing)"
    rf"|\"peerDependencies\"\s*:\s*\{{[^}}]*\"{RUNNER}\"|\"keywords\"\s*:\s*\[[^\]]*\"(test|testing|assertion)\"",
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
    idioms = idioms_of(path)
    patterns = "|".join([*_ANY_LANGUAGE, *idioms.detects_runner])
    in_body = idioms.test_only_cue and idioms.test_only_cue.search(text)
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
            if re.search(rf"{NAMES_TESTS}|\"Test\"|/[^/\s]*(test|spec)[^/\s]*/\w*\.test\(", line):
                numbers.add(number)
    if source and in_body:
        numbers.update(idioms.test_only_statements(source))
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


def _picks_settings(path: str, source: Source | None, lines: list[str], number: int) -> bool:
    if not _SETTINGS.search(path):
        return False
    in_function = source is not None and any(f.start <= number <= f.end for f in functions(source))
    return not in_function or bool(_RESOURCE.search("\n".join(lines[max(0, number - 4) : number + 4])))
