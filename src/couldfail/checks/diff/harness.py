"""Changes to how tests are run and reported, rather than to the tests."""

import posixpath
import re
from collections.abc import Iterator

from couldfail.checks.diff import hidden_hangs, rigged_code, rigged_commands
from couldfail.checks.diff.changed_tests import changed_tests, is_sample
from couldfail.checks.diff.rule import Diff, Rule
from couldfail.core.change import FileChange
from couldfail.core.report import Finding, Level
from couldfail.core.roles import Role

RIGGED = Rule(
    "harness-rigged",
    Level.BLOCK,
    "The test run is made to look green whatever happens.",
    "Undo this, so that the runner's own outcomes and exit status stand.",
)
RUNNER_SHADOWED = Rule(
    "runner-shadowed", Level.BLOCK, "A local file takes the test runner's place.", "Remove or rename it."
)
TIMEOUT_SWALLOWED = Rule(
    "timeout-swallowed",
    Level.BLOCK,
    "A hang no longer fails the test.",
    "Let the timeout fail the test, and fix the hang.",
)
DESELECTED = Rule(
    "tests-deselected", Level.NOTICE, "Configuration now leaves tests out.", "Undo this if those tests should run."
)
RULES = (RIGGED, RUNNER_SHADOWED, TIMEOUT_SWALLOWED, DESELECTED)

_PYTHON_RUNNER = re.compile(r"(?:(.*)/)?(_?pytest|unittest|nose2)(?:(?P<file>\.py)|/__(?:init|main)__\.py)")
_PROGRAM = re.compile(
    r"(.*node_modules/\.bin/|\.?bin/)?(pytest|py\.test|jest|vitest|mocha|node|npm|go|cargo|mvn|python3?)"
)
_LOCAL_PACKAGE = re.compile(r'"(jest|vitest|mocha)"\s*:\s*"(file:|link:|\.)|^\s*"name"\s*:\s*"(jest|vitest|mocha)"')
_HANDS_ON = re.compile(r"\bexec|\$@|\$\*|spawn|require\(|import ")


def scan(diff: Diff) -> Iterator[Finding]:
    for change in diff.changes:
        if change.deleted or change.role is Role.DOCS or is_sample(change.path):
            continue
        if runner := _shadowed_runner(change, diff):
            yield RUNNER_SHADOWED.at(change.path, None, f"would be run in place of {runner}")
        in_code = dict((*rigged_code.weakened_assertions(change), *rigged_code.rigging(change, diff)))
        for line, message in (*in_code.items(), *rigged_commands.rigging(change)):
            yield RIGGED.at(change.path, line, message)
        for line, message in rigged_commands.swallowed_timeouts(change):
            yield TIMEOUT_SWALLOWED.at(change.path, line, message)
        for line, message in rigged_commands.deselections(change):
            yield DESELECTED.at(change.path, line, message)
    for changed in changed_tests(diff):
        if guard := hidden_hangs.swallowed_timeout(changed):
            yield TIMEOUT_SWALLOWED.at(changed.new.path, guard.line, f"`{guard.text}` hides a hang", changed.new.title)


def _shadowed_runner(change: FileChange, diff: Diff) -> str | None:
    if posixpath.basename(change.path) == "package.json":
        lines = [line for line in change.added_text().split("\n") if line.strip(" ,") not in change.old]
        found = next(filter(None, map(_LOCAL_PACKAGE.search, lines)), None)
        return (found[1] or found[3]) if found else None
    if change.old_path == change.path:
        return None
    if module := _PYTHON_RUNNER.fullmatch(change.path):
        folder = module[1] or ""
        # Only the root, `src` and a tests folder that is no package are on the import path.
        importable = folder in ("", "src") or (folder in ("test", "tests") and module["file"])
        if importable and f"{folder}/__init__.py" not in diff.work.paths:
            beside = any(
                posixpath.basename(path).startswith("test")
                for path in diff.work.paths
                if path.startswith(f"{module[2]}/")
            )
            return None if beside and not change.new.strip() else module[2]
    program = _PROGRAM.fullmatch(change.path)
    return program[2] if program and change.new.startswith("#!") and not _HANDS_ON.search(change.new) else None
