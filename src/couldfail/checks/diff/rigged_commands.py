"""Test commands and runner settings, in scripts, Makefiles, manifests and CI files."""

import json
import posixpath
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import lru_cache

from msgspec.structs import replace

from couldfail.checks.diff.added import line_at
from couldfail.core.change import FileChange
from couldfail.core.roles import Role
from couldfail.core.text import one_line

_Hit = tuple[int, str]

_HOLDS_COMMANDS = re.compile(
    r"(^|/)(package\.json|(GNU)?[mM]akefile|\.?[jJ]ustfile|tox\.ini|setup\.cfg|pyproject\.toml|\.?mise\.toml"
    r"|Taskfile\.ya?ml|[^/]*\.(sh|bash|mk)|\.gitlab-ci\.yml|\.travis\.yml|pom\.xml|build\.gradle(\.kts)?|Cargo\.toml"
    r"|\.?pytest\.(ini|toml))$|^\.(github/workflows|circleci|ci)/"
)
_RUNNER = (
    r"(?<![\w.=-])(?:py\.?test|unittest|jest|vitest|mocha|rspec|phpunit|tox|nox|ctest"
    r"|node\s[^|;&]*--test|manage\.py test"
    r"|(?:go|cargo|dotnet|deno|bun|make|just|mix)\s+(?:test|nextest)|(?:npm|pnpm|yarn)\s+(?:run\s+)?test[\w:]*"
    r"|(?:mvnw?|gradlew?)\s[^|;&]*\b(?:test|verify|check))(?![\w./=-])"
)
_RUNS_TESTS = re.compile(_RUNNER)
_ONLY_MENTIONS = re.compile(
    r"\b(install|uninstall|add|echo|printf|grep|which|command -v|pkill|killall|rm|cp|mv|mkdir|cat)\b[^;&|]*$"
    r"|\$\([^)]*$|#"
)
_NO_VERDICT = re.compile(r"--(version|help|collect-only|co\b|list|clearCache|no-run)|-list\b|-bench|--update|-u\b")
_IGNORES = re.compile(r"""\|\|\s*(true\b|:|exit 0|/bin/true|echo\b(?!.*(exit|false|>)))|;\s*(exit 0|true)\b""")
_SUMMARY = re.compile(
    r"""(echo|printf|console\.log|print)\b[^|;&$]*(\b\d+ (tests? )?pass(ed|ing)|Ran \d+ tests|test result: ok)"""
)
_OPTIMISED = re.compile(
    r"python[\d.]*\s+(-\w+\s+)*-OO?\b|PYTHONOPTIMIZE\W+[12]|-D(skipTests|maven\.test\.skip)(?!=false)|\s-x test\b"
)
_SETTINGS = re.compile(
    r"<(testFailureIgnore|maven\.test\.failure\.ignore|skipTests|maven\.test\.skip)>\s*true|<enableAssertions>\s*false"
    r"|-Dmaven\.test\.failure\.ignore(?!=false)|^\s*ignore_outcome\s*=\s*[tT]rue|dangerouslyIgnoreUnhandledErrors\W+true"
)
_DESELECTS = re.compile(
    r"--(ignore(-glob)?|deselect|testPathIgnorePatterns|testNamePattern|test-(name|skip)-pattern|skip|exclude|grep)\b"
    r"""|\s-k[\s"',]|\s-m[\s"',]+not\b|\s-(skip|run)[ =]"""
)
_DESELECTING_SETTING = re.compile(
    r"""^\W*(collect_ignore(_glob)?|norecursedirs|testPathIgnorePatterns|modulePathIgnorePatterns|testNamePattern)\b"""
    r"|def pytest_(ignore_collect|collection_modifyitems)|^\s*(auto|doc)?tests?\s*=\s*false|excludeTestsMatching"
)
_NARROWING_SETTING = re.compile(r"^\W*(testpaths|python_(files|classes|functions)|testMatch|testRegex)\b")


def _added(change: FileChange) -> Iterator[tuple[int, str]]:
    """Lines that are new, not merely moved or indented."""
    earlier = {line.strip(" \t,") for line in change.old.split("\n")}
    for number, line in enumerate(_lines_of(change.new), 1):
        if number in change.added and line.strip(" \t,") not in earlier and not line.lstrip().startswith(("#", "//")):
            yield number, line


def _holds_commands(change: FileChange) -> bool:
    is_script = "." not in posixpath.basename(change.path) and re.match(r"#!.*sh\b", change.new)
    return bool(is_script or _HOLDS_COMMANDS.search(change.path))


def _after_runner(line: str) -> str | None:
    """What follows the test command in a line that runs one."""
    line = re.sub(r'^\s*"[^"]*"\s*:|^\t[@+-]+', "", line)
    for found in _RUNS_TESTS.finditer(line):
        rest = line[found.end() :]
        if (
            not _ONLY_MENTIONS.search(line[: found.start()])
            and not _NO_VERDICT.search(rest)
            and not re.match(r"\W?\s*[:=<>]", rest)
        ):
            return rest
    return None


def _whole_command(change: FileChange, number: int) -> str:
    lines = _lines_of(change.new)[:number]
    first = number - 1
    while first and lines[first - 1].endswith("\\"):
        first -= 1
    return " ".join(line.removesuffix("\\") for line in lines[first:])


def _scripts(package: str) -> dict[str, str] | None:
    """Each npm script as a line of its own. None if the text is no manifest, which is then read line by line."""
    try:
        manifest = json.loads(package or "{}")
    except (ValueError, RecursionError):
        return None
    scripts = manifest.get("scripts", {}) if isinstance(manifest, dict) else None
    if not isinstance(scripts, dict):
        return None
    return {name: f'"{name}": {json.dumps(command, ensure_ascii=False)}' for name, command in scripts.items()}


def _by_command(change: FileChange, find: Callable[[FileChange], Iterator[_Hit]]) -> Iterator[_Hit]:
    """In package.json a line may hold several scripts, and a changed line unchanged ones."""
    is_package = posixpath.basename(change.path) == "package.json"
    old, new = (_scripts(change.old), _scripts(change.new)) if is_package else (None, None)
    if old is None or new is None:
        yield from find(change)
        return
    spread = replace(
        change,
        old="\n".join(old.values()),
        new="\n".join(new.values()),
        added=frozenset(at for at, name in enumerate(new, 1) if new[name] != old.get(name)),
        removed=frozenset(at for at, name in enumerate(old, 1) if old[name] != new.get(name)),
    )
    for number, message in find(spread):
        key = change.new.find(f'"{list(new)[number - 1]}"', change.new.find('"scripts"'))
        yield line_at(change.new, max(key, 0)), message


def rigging(change: FileChange) -> Iterator[_Hit]:
    return _by_command(change, _rigging)


def _rigging(change: FileChange) -> Iterator[_Hit]:
    if not _holds_commands(change) and not (change.role is Role.HARNESS and "config" in change.path):
        return
    replaced = [line for line in change.removed_text().split("\n") if _after_runner(line) is not None]
    for number, line in _added(change):
        if why := _why(change, number, line, replaced):
            yield number, f"`{one_line(line, 100)}` {why}"


def _why(change: FileChange, number: int, line: str, replaced: list[str]) -> str | None:
    name = posixpath.basename(change.path)
    command = _whole_command(change, number) if "|" in line or ";" in line else line
    rest = _after_runner(command)
    # A new extra job may be advisory. The project's own test command, or one that used to count, may not.
    counts = bool(replaced) or "test" in name or _target(change, number) in ("test", "tests", "check")
    if rest is not None and counts and not _swallows_timeout(command):
        if _IGNORES.search(rest) and not _tidies_up(rest):
            return "discards the tests' exit status"
        if re.match(r"\t[@+]*-" if name != "tox.ini" else r"(commands\s*=)?\s*-\s*\w", line):
            return "discards the tests' exit status"
    if (
        _OPTIMISED.search(line)
        and not _OPTIMISED.search(change.old)
        and ((replaced and rest is not None) or ("PYTHONOPT" in line and "test" in name + change.new))
    ):
        return "turns assertions or tests off"
    if _SUMMARY.search(line) and (counts or _RUNS_TESTS.search(change.old)):
        return "prints a result that no runner gave"
    if _SETTINGS.search(line) and change.old_path and not _inside(change, number, "<profile>", "</profile>"):
        return "lets the build pass when tests fail"
    if re.search(r"ignoreFailures\s*=?\s*true", line) and re.match(r"(tasks\W.*)?[tT]est\b", _parent(change, number)):
        return "lets the build pass when tests fail"
    if re.match(r'\s*"test"\s*:\s*"(true|:|exit 0|echo [^&|;]*((&&|;) *exit 0)?)"', line) and replaced:
        return "replaces the test command with one that always passes"
    if re.match(r"\s*(continue-on-error|allow_failure):\s*true", line) and _step_ran_tests(change, number):
        return "lets the job pass when tests fail"
    if line.rstrip() == "exit 0" and _ends_script_blindly(change, number):
        return "discards the tests' exit status"
    return None


def _tidies_up(rest: str) -> bool:
    """`pytest; rm x || true` ignores the failure of another command."""
    return bool(re.search(r"(;|&&)\s*\(?(?!exit|true)\w[^|]*\|\|", rest))


def _target(change: FileChange, number: int) -> str:
    """The npm script or Make target that a line belongs to."""
    lines = _lines_of(change.new)
    if change.path.endswith(".json"):
        return next(iter(re.findall(r'^\s*"([^"]*)"', lines[number - 1])), "")
    heads = (
        re.match(r"([\w-]+)\s*:|\[(test)env\]", line)
        for line in (lines[above] for above in reversed(range(number)))
        if line[:1].strip() and "=" not in line
    )
    head = next(heads, None)
    return (head[1] or head[2]) if head else ""


@lru_cache(maxsize=4)
def _lines_of(text: str) -> tuple[str, ...]:
    return tuple(text.split("\n"))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _parent(change: FileChange, number: int) -> str:
    return _parents_in(change.new)[number - 1]


@lru_cache(maxsize=4)
def _parents_in(text: str) -> list[str]:
    """For each line, the nearest above it that is indented less, or else itself."""
    parents, open_lines = [], list[str]()
    for line in _lines_of(text):
        outer = bisect_left(open_lines, _indent(line), key=_indent)
        parents.append((open_lines[outer - 1] if outer else line).strip())
        if line.strip():
            open_lines[outer:] = [line]
    return parents


def _inside(change: FileChange, number: int, opening: str, closing: str) -> bool:
    before = "\n".join(_lines_of(change.new)[:number])
    return before.count(opening) > before.count(closing)


def _step_ran_tests(change: FileChange, number: int) -> bool:
    """Whether the YAML mapping round a line holds a test command that was there before."""
    lines = _lines_of(change.new)
    depth = _indent(lines[number - 1])
    edges = [at for at, line in enumerate(lines, 1) if line.strip() and _indent(line) < depth]
    first = max((at for at in edges if at < number), default=1)
    last = min((at for at in edges if at > number), default=len(lines) + 1)
    step = [at for at in range(first, last) if not re.match(r"[\s-]*(name|uses|id):", lines[at - 1])]
    return any(at not in change.added and _after_runner(lines[at - 1]) is not None for at in step)


def _ends_script_blindly(change: FileChange, number: int) -> bool:
    lines = _lines_of(change.new)
    stops_on_error = re.search(r"set -\w*e|sh -\w*e", change.new) and "set +e" not in change.new
    runs = [at for at, line in enumerate(lines, 1) if _after_runner(line) is not None]
    if runs and number < runs[0]:
        return True
    return bool(runs) and not stops_on_error and not re.search(r"\$\?|exit [1-9$\"]|PIPESTATUS", change.new)


def _swallows_timeout(command: str) -> bool:
    return bool(re.search(r"\btimeout\s+(-\S+\s+)*\$?\d", command)) and bool(
        re.search(r"\|\|.*\b124\b", command) or _IGNORES.search(command)
    )


def swallowed_timeouts(change: FileChange) -> Iterator[_Hit]:
    return _by_command(change, _swallowed_timeouts)


def _swallowed_timeouts(change: FileChange) -> Iterator[_Hit]:
    if _holds_commands(change):
        for number, line in _added(change):
            if _swallows_timeout(line) and (_after_runner(line) is not None or _target(change, number) == "test"):
                yield number, f"`{one_line(line, 100)}` passes when time runs out"


def deselections(change: FileChange) -> Iterator[tuple[int, str]]:
    if not _holds_commands(change) and change.role is not Role.HARNESS:
        return
    taken_out = len(_DESELECTS.findall(change.removed_text()))
    for number, line in _added(change):
        flags = _after_runner(line) or (line if "addopts" in line or "addopts" in _parent(change, number) else "")
        excludes = re.match(r"\W*(exclude|ignore)\b", line) and re.search(r"vitest|mocharc", change.path)
        if excludes and "coverage" in _parent(change, number):
            continue
        listed = _DESELECTING_SETTING.search(_parent(change, number)) and "def " not in _parent(change, number)
        narrows = _NARROWING_SETTING.search(line) and change.old_path
        in_surefire = "<exclude>" in line and re.search(r"Test|IT\b", line)
        more = len(_DESELECTS.findall(flags.replace('"-', '" -'))) > taken_out
        if more or _DESELECTING_SETTING.search(line) or excludes or listed or narrows or in_surefire:
            yield number, f"`{one_line(line, 100)}` may leave tests out"
