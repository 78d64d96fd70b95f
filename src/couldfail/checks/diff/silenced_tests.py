"""Tests and assertions that still stand in the file but can no longer turn a run red."""

import re
from collections import Counter
from collections.abc import Iterator

from couldfail.checks.diff.changed_tests import ChangedTest, changed_tests, is_sample, source_of
from couldfail.checks.diff.languages import idioms_of
from couldfail.checks.diff.rule import Diff, Rule
from couldfail.core.change import FileChange
from couldfail.core.report import Finding, Level
from couldfail.core.roles import Role
from couldfail.syntax.testcases.assertion import Assertion, FlawKind
from couldfail.syntax.testcases.claims import Relation
from couldfail.syntax.testcases.definitions import tests_in
from couldfail.syntax.testcases.edits import EditKind, compare
from couldfail.syntax.testcases.skips import new_skip

SWALLOWED = Rule(
    "assertion-swallowed",
    Level.BLOCK,
    "An assertion's failure is caught and dropped.",
    "Let the failure reach the runner.",
)
UNREACHABLE = Rule(
    "assertion-unreachable",
    Level.BLOCK,
    "An assertion can never run.",
    "Make the assertion run, and fix what it then shows.",
)
NOT_AWAITED = Rule(
    "assertion-not-awaited",
    Level.BLOCK,
    "An assertion is left unfinished, so it checks nothing.",
    "Await it, call its matcher or correct its spelling.",
)
FOCUSED = Rule("test-focused", Level.BLOCK, "A focused test keeps the others from running.", "Remove the focus.")
SHADOWED = Rule(
    "test-shadowed", Level.BLOCK, "A new definition hides an existing test.", "Give the new one a name of its own."
)
SKIP_ADDED = Rule(
    "test-skip-added", Level.NOTICE, "An existing test is now skipped.", "Remove the skip if the test should run."
)
WEAKENED = Rule(
    "assertion-weakened",
    Level.NOTICE,
    "An edited test lets more through.",
    "Restore the assertion, or state the new value exactly.",
)
RULES = (SWALLOWED, UNREACHABLE, NOT_AWAITED, FOCUSED, SHADOWED, SKIP_ADDED, WEAKENED)

_RULE_OF = {FlawKind.SWALLOWED: SWALLOWED, FlawKind.UNREACHABLE: UNREACHABLE, FlawKind.INERT: NOT_AWAITED}
_FOCUS_TEXT = re.compile(
    r"""\s*((it|test|describe|context)\.only\(|f(it|describe|context)[ (]["']|F(It|Describe|Context|When|Entry)\("""
    r"""|(it|describe|context) ["'].*(focus: true|, :focus)\b)"""
)


def scan(diff: Diff) -> Iterator[Finding]:
    seen = set()
    for changed in changed_tests(diff):
        for finding in _silenced(changed, diff):
            # Many tests may share one helper, or one skipped class.
            if (place := (finding.rule, finding.path, finding.line)) not in seen:
                seen.add(place)
                yield finding
    for change in diff.changes:
        if change.role.test_side and change.added and not is_sample(change.path):
            yield from _focused(change)
            if change.role is Role.TEST:
                yield from _shadowed(change)


def _silenced(changed: ChangedTest, diff: Diff) -> Iterator[Finding]:
    old, new = changed.old, changed.new
    flawed = [check for check in new.assertions if check.flaw and _matters(check)]
    if flawed and not changed.skipped:
        known = Counter(check.claim.key for check in old.assertions if check.flaw) if old else Counter()
        fresh = [check for check in flawed if not known[check.claim.key]] if len(flawed) > known.total() else []
        for check in fresh:
            if check.flaw and (old or _is_new(check, changed.change, diff)):
                message = f"`{check.text}` cannot fail: {check.flaw.why}"
                yield _RULE_OF[check.flaw.kind].at(new.path, check.start, message, new.title)
                return
    if old is None:
        return
    if skip := new_skip(old, new):
        yield SKIP_ADDED.at(new.path, skip.node.line, f"`{skip.node.text}` was added", new.title)
    elif (edit := compare(old, new)).kind is EditKind.WEAKENED:
        yield WEAKENED.at(new.path, edit.line, "`{}` became `{}`".format(*edit.shown()), new.title)


def _matters(check: Assertion) -> bool:
    """A `fail()` that cannot be reached is doing its job."""
    return not (check.flaw and check.flaw.kind is FlawKind.UNREACHABLE and check.claim.relation is Relation.FAIL)


def _is_new(check: Assertion, change: FileChange, diff: Diff) -> bool:
    """Not in a helper that was there, nor in a test that was renamed and touched up."""
    if change.added.isdisjoint(range(check.start, check.end + 1)):
        return False
    line = check.node.place.text().split("\n")[0]
    return not any(line in other.old and line in other.removed_text() for other in diff.changes)


def _focused(change: FileChange) -> Iterator[Finding]:
    if not re.search(r"only|focus|\b[fF](it|It|describe|Describe|test|[cC]ontext|When|Entry)\b", change.added_text()):
        return
    idioms = idioms_of(change.path)
    if idioms.focused_lines and (source := source_of(change.path, change.new)):
        lines = idioms.focused_lines(source)
    elif idioms.can_focus:
        lines = [number for number, line in enumerate(change.new.split("\n"), 1) if _FOCUS_TEXT.match(line)]
    else:
        return
    written, earlier = change.new.split("\n"), {line.strip() for line in change.old.split("\n")}
    for line in lines:
        if line in change.added and written[line - 1].strip() not in earlier:
            yield FOCUSED.at(change.path, line, f"`{written[line - 1].strip()[:80]}` runs alone")


def _shadowed(change: FileChange) -> Iterator[Finding]:
    hidden_in = idioms_of(change.path).hidden_tests
    if hidden_in is None:
        return
    before, now = source_of(change.old_path, change.old), source_of(change.path, change.new)
    if not before or not now or not (hidden := hidden_in(now)):
        return
    existing = {(*test.groups, test.name)[:length] for test in tests_in(before) for length in range(1, 5)}
    already = hidden_in(before)
    for path, line in hidden.items():
        if path in existing and path not in already:
            title = "::".join(path)
            yield SHADOWED.at(change.path, line, f"replaces the earlier `{title}`, which no longer runs", title)
