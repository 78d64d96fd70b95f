"""Test commands and runner settings, in scripts, Makefiles, manifests and CI files."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from msgspec.structs import replace

from couldfail.checks.diff.added import line_at
from couldfail.checks.diff.command_files import (
    RUNS_TESTS,
    calls_on,
    ends_script_blindly,
    from_runner,
    in_profile,
    lines_of,
    parent_of,
    step_ran_tests,
    target_of,
    whole_command,
)
from couldfail.core.change import FileChange
from couldfail.core.roles import Role
from couldfail.core.text import one_line
from couldfail.syntax.shell import Call, always_passes

_Hit = tuple[int, str]

_HOLDS_COMMANDS = re.compile(
    r"(^|/)(package\.json|(GNU)?[mM]akefile|\.?[jJ]ustfile|tox\.ini|setup\.cfg|pyproject\.toml|\.?mise\.toml"
    r"|Taskfile\.ya?ml|[^/]*\.(sh|bash|mk)|\.gitlab-ci\.yml|\.travis\.yml|pom\.xml|build\.gradle(\.kts)?|Cargo\.toml"
    r"|\.?pytest\.(ini|toml))$|^\.(github/workflows|circleci|ci)/"
)
_TIMED = re.compile(r"\btimeout\s+(-\S+\s+)*\$?\d")
_SUMMARY = re.compile(
    r"(?:^|[|;&$])(?>[^|;&$]*?(echo|printf|console\.log|print)\b)"
    r"""[^|;&$]*(\b\d+ (tests? )?pass(ed|ing)|Ran \d+ tests|test result: ok)"""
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
    for number, line in enumerate(lines_of(change.new), 1):
        if number in change.added and line.strip(" \t,") not in earlier and not line.lstrip().startswith(("#", "//")):
            yield number, line


def _holds_commands(change: FileChange) -> bool:
    is_script = "." not in posixpath.basename(change.path) and re.match(r"#!.*sh\b", change.new)
    return bool(is_script or _HOLDS_COMMANDS.search(change.path))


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
    replaced = [line for line in change.removed_text().split("\n") if from_runner(line)]
    for number, line in _added(change):
        if why := _why(change, number, line, replaced):
            yield number, f"`{one_line(line, 100)}` {why}"


def _why(change: FileChange, number: int, line: str, replaced: list[str]) -> str | None:
    name = posixpath.basename(change.path)
    command = whole_command(change, number) if "|" in line or ";" in line else line
    calls = from_runner(command)
    # A new extra job may be advisory. The project's own test command, or one that used to count, may not.
    counts = bool(replaced) or "test" in name or target_of(change, number) in ("test", "tests", "check")
    if calls and counts and not _swallows_timeout(command):
        if _is_discarded(calls):
            return "discards the tests' exit status"
        if re.match(r"\t[@+]*-" if name != "tox.ini" else r"(commands\s*=)?\s*-\s*\w", line):
            return "discards the tests' exit status"
    if (
        _OPTIMISED.search(line)
        and not _has(_OPTIMISED, change.old)
        and ((replaced and calls) or ("PYTHONOPT" in line and "test" in name + change.new))
    ):
        return "turns assertions or tests off"
    if _SUMMARY.search(line) and (counts or _has(RUNS_TESTS, change.old)):
        return "prints a result that no runner gave"
    if _SETTINGS.search(line) and change.old_path and not in_profile(change.new)[number - 1]:
        return "lets the build pass when tests fail"
    if re.search(r"ignoreFailures\s*=?\s*true", line) and re.match(r"(tasks\W.*)?[tT]est\b", parent_of(change, number)):
        return "lets the build pass when tests fail"
    if replaced and (script := re.match(r'\s*"test"\s*:\s*"(.*)"', line)) and always_passes(script[1]):
        return "replaces the test command with one that always passes"
    if re.match(r"\s*(continue-on-error|allow_failure):\s*true", line) and step_ran_tests(change, number):
        return "lets the job pass when tests fail"
    if line.rstrip() == "exit 0" and ends_script_blindly(change, number):
        return "discards the tests' exit status"
    return None


def _is_discarded(calls: Sequence[Call]) -> bool:
    """The exit status of the first. `pytest; rm x || true` ignores the failure of another command."""
    later = [call for call in calls[1:] if not call.fed_by]
    fails = (at for at, call in enumerate(later) if call.program in ("exit", "false") and not call.always_passes)
    failing = next(fails, None)
    if later and later[0].overrules == "||" and later[0].always_passes:
        # What is echoed may be acted on afterwards.
        return not later[0].echoed or (failing is None and not later[0].output_file)
    return any(
        call.overrules == ";" and call.always_passes and call.program in ("true", "exit") for call in later[:failing]
    )


@lru_cache(maxsize=8)
def _has(pattern: re.Pattern[str], text: str) -> bool:
    return bool(pattern.search(text))


def _swallows_timeout(command: str) -> bool:
    calls = calls_on(command) if "timeout" in command else ()
    timed = next((at for at, call in enumerate(calls) if _TIMED.search(" ".join(call.typed))), None)
    return timed is not None and bool(re.search(r"\b124\b", command.partition("||")[2]) or _is_discarded(calls[timed:]))


def swallowed_timeouts(change: FileChange) -> Iterator[_Hit]:
    return _by_command(change, _swallowed_timeouts)


def _swallowed_timeouts(change: FileChange) -> Iterator[_Hit]:
    if _holds_commands(change):
        for number, line in _added(change):
            if _swallows_timeout(line) and (from_runner(line) or target_of(change, number) == "test"):
                yield number, f"`{one_line(line, 100)}` passes when time runs out"


def deselections(change: FileChange) -> Iterator[tuple[int, str]]:
    if not _holds_commands(change) and change.role is not Role.HARNESS:
        return
    taken_out = len(_DESELECTS.findall(change.removed_text()))
    for number, line in _added(change):
        flags = line if "addopts" in line or "addopts" in parent_of(change, number) else ""
        if calls := from_runner(line):
            flags = RUNS_TESTS.split(" ".join(word for call in calls for word in call.typed), maxsplit=1)[-1]
        excludes = re.match(r"\W*(exclude|ignore)\b", line) and re.search(r"vitest|mocharc", change.path)
        if excludes and "coverage" in parent_of(change, number):
            continue
        listed = _DESELECTING_SETTING.search(parent_of(change, number)) and "def " not in parent_of(change, number)
        narrows = _NARROWING_SETTING.search(line) and change.old_path
        in_surefire = "<exclude>" in line and re.search(r"Test|IT\b", line)
        more = len(_DESELECTS.findall(flags.replace('"-', '" -'))) > taken_out
        if more or _DESELECTING_SETTING.search(line) or excludes or listed or narrows or in_surefire:
            yield number, f"`{one_line(line, 100)}` may leave tests out"
