"""What a script, Makefile or CI file says round one of its lines. A file is read once, however many lines ask."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate

from couldfail.core.change import FileChange
from couldfail.syntax.shell import Call, calls_in
from couldfail.syntax.suite_commands import TEST_COMMAND

RUNS_TESTS = re.compile(rf"(?<![\w.=-]){TEST_COMMAND}(?![\w./=-])")
_RUNS = re.compile(rf"{RUNS_TESTS.pattern}(?!\W?\s*(?:[:=]|[<>]=|[<>]\s*\d))")
"""Not as the name of a key or of a requirement."""
_ONLY_MENTIONS = re.compile(
    r"\b(install|uninstall|add|echo|printf|grep|which|command -v|pkill|killall|rm|cp|mv|mkdir|cat)\b"
)
_NO_VERDICT = re.compile(r"--(version|help|collect-only|co\b|list|clearCache|no-run)|-list\b|-bench|--update|-u\b")
_NOT_SHELL = re.compile(
    r"""^\s*"[^"]*"\s*:|^[\s-]*+[\w.-]+:\s|^\s*[\w.-]+\s*=[\s\[]*(?=["'])|^\t[@+-]+|^\s*[\w-]+\s*\(\)"""
    r"|\$\{\{[^{}]*\}\}|\$\(\w+\)|\$\(if\s(?:[^()]|\([^()]*\))*\)"
)
"""A key of JSON, YAML or TOML, Make's prefixes, the head of a function, and what CI or Make fills in."""


@lru_cache(maxsize=256)
def calls_on(line: str) -> Sequence[Call]:
    return tuple(_with_quoted(_NOT_SHELL.sub(" ", line)))


def _with_quoted(script: str, depth: int = 2) -> Iterator[Call]:
    """A quoted test command is a script too: a value in JSON, TOML or YAML, or what a wrapper is given."""
    for call in calls_in(script):
        if call.captured:
            continue
        at = next((at for at, word in enumerate(call.typed) if " " in word and _RUNS.search(word)), None)
        before = " ".join(call.typed[:at])
        if depth and at is not None and not _ONLY_MENTIONS.search(before) and not _RUNS.search(before):
            yield from _with_quoted(call.typed[at].removesuffix(","), depth - 1)
        else:
            yield call


def from_runner(line: str) -> Sequence[Call]:
    """The call that runs tests in a line, and those after it. Empty if there is none."""
    calls = calls_on(line) if _RUNS.search(line.lstrip("\t@+-")) else ()
    return next((calls[at:] for at, call in enumerate(calls) if _runs_tests(call)), ())


def _runs_tests(call: Call) -> bool:
    """At any word, since a key of YAML or a wrapper that is not known may stand before it."""
    text = " ".join(call.typed)
    found = _RUNS.search(text)
    return bool(
        found and not _ONLY_MENTIONS.search(text, 0, found.start()) and not _NO_VERDICT.search(text, found.end())
    )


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
    return [at for at, line in enumerate(lines_of(text), 1) if from_runner(line)]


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
