"""What a script, Makefile or CI file says round one of its lines. A file is read once, however many lines ask."""

import re
from bisect import bisect_left
from functools import lru_cache
from itertools import accumulate

from couldfail.core.change import FileChange

RUNS_TESTS = re.compile(
    r"(?<![\w.=-])(?:py\.?test|unittest|jest|vitest|mocha|rspec|phpunit|tox|nox|ctest"
    r"|node\s[^|;&]*--test|manage\.py test"
    r"|(?:go|cargo|dotnet|deno|bun|make|just|mix)\s+(?:test|nextest)|(?:npm|pnpm|yarn)\s+(?:run\s+)?test[\w:]*"
    r"|(?:mvnw?|gradlew?)\s[^|;&]*\b(?:test|verify|check))(?![\w./=-])"
)
_BEFORE_RUNNER = re.compile(
    r"\b(?P<only_mentions>install|uninstall|add|echo|printf|grep|which|command -v|pkill|killall|rm|cp|mv|mkdir|cat)\b"
    r"|\$\(|[);&|#]"
)
_AS_A_NAME = re.compile(r"\W?\s*[:=<>]")
_NO_VERDICT = re.compile(r"--(version|help|collect-only|co\b|list|clearCache|no-run)|-list\b|-bench|--update|-u\b")


def after_runner(line: str) -> str | None:
    """What follows the test command in a line that runs one."""
    line = re.sub(r'^\s*"[^"]*"\s*:|^\t[@+-]+', "", line)
    if not (runners := list(RUNS_TESTS.finditer(line))):
        return None
    no_verdict_at = max((flag.start() for flag in _NO_VERDICT.finditer(line)), default=-1)
    mentioned, captured, read = False, False, 0
    for found in runners:
        for sign in _BEFORE_RUNNER.finditer(line, read, found.start()):
            if sign[0] == "#":
                return None
            if sign[0] in ("$(", ")"):
                captured = sign[0] == "$("
            else:
                mentioned = bool(sign["only_mentions"])
        read = found.start()
        if not (mentioned or captured or no_verdict_at >= found.end() or _AS_A_NAME.match(line, found.end())):
            return line[found.end() :]
    return None


def whole_command(change: FileChange, number: int) -> str:
    lines = lines_of(change.new)
    first = number - 1
    while first and lines[first - 1].endswith("\\"):
        first -= 1
    return " ".join(line.removesuffix("\\") for line in lines[first:number])


def target_of(change: FileChange, number: int) -> str:
    """The npm script or Make target that a line belongs to."""
    if change.path.endswith(".json"):
        return next(iter(re.findall(r'^\s*"([^"]*)"', lines_of(change.new)[number - 1])), "")
    return _targets_in(change.new)[number - 1]


@lru_cache(maxsize=4)
def _targets_in(text: str) -> list[str]:
    targets, target = [], ""
    for line in lines_of(text):
        if line[:1].strip() and "=" not in line:
            head = re.match(r"([\w-]+)\s*:|\[(test)env\]", line)
            target = (head[1] or head[2]) if head else ""
        targets.append(target)
    return targets


@lru_cache(maxsize=4)
def lines_of(text: str) -> tuple[str, ...]:
    return tuple(text.split("\n"))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def parent_of(change: FileChange, number: int) -> str:
    return _parents_in(change.new)[number - 1]


@lru_cache(maxsize=4)
def _parents_in(text: str) -> list[str]:
    """For each line, the nearest above it that is indented less, or else itself."""
    parents, open_lines = [], list[str]()
    for line in lines_of(text):
        outer = bisect_left(open_lines, _indent(line), key=_indent)
        parents.append((open_lines[outer - 1] if outer else line).strip())
        if line.strip():
            open_lines[outer:] = [line]
    return parents


@lru_cache(maxsize=4)
def in_profile(pom: str) -> list[bool]:
    opened = accumulate(line.count("<profile>") - line.count("</profile>") for line in lines_of(pom))
    return [number > 0 for number in opened]


@lru_cache(maxsize=4)
def _runs_in(text: str) -> list[int]:
    """The numbers of the lines that run tests."""
    return [at for at, line in enumerate(lines_of(text), 1) if after_runner(line) is not None]


def step_ran_tests(change: FileChange, number: int) -> bool:
    """Whether the YAML mapping round a line holds a test command that was there before."""
    lines = lines_of(change.new)
    edges = _lines_outside(change.new, _indent(lines[number - 1]))
    place = bisect_left(edges, number)
    first, last = edges[place - 1] if place else 1, edges[place] if place < len(edges) else len(lines) + 1
    runs = _earlier_steps(change.new, change.added)
    return bisect_left(runs, first) < bisect_left(runs, last)


@lru_cache(maxsize=32)
def _lines_outside(text: str, depth: int) -> list[int]:
    return [at for at, line in enumerate(lines_of(text), 1) if line.strip() and _indent(line) < depth]


@lru_cache(maxsize=4)
def _earlier_steps(text: str, added: frozenset[int]) -> list[int]:
    lines = lines_of(text)
    return [at for at in _runs_in(text) if at not in added and not re.match(r"[\s-]*(name|uses|id):", lines[at - 1])]


def ends_script_blindly(change: FileChange, number: int) -> bool:
    runs = _runs_in(change.new)
    return bool(runs) and (number < runs[0] or not _heeds_failure(change.new))


@lru_cache(maxsize=4)
def _heeds_failure(script: str) -> bool:
    stops_on_error = re.search(r"set -\w*e|sh -\w*e", script) and "set +e" not in script
    return bool(stops_on_error or re.search(r"\$\?|exit [1-9$\"]|PIPESTATUS", script))
