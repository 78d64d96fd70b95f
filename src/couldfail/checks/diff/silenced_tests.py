"""Tests and assertions that still stand in the file but can no longer turn a run red."""

import re
from collections import Counter
from collections.abc import Iterator

from ast_grep_py import SgNode

from couldfail.checks.diff.changed_tests import ChangedTest, changed_tests, is_sample, source_of
from couldfail.checks.diff.rule import Diff, Rule
from couldfail.core.change import FileChange
from couldfail.core.report import Finding, Level
from couldfail.core.roles import Role, family_of
from couldfail.syntax.source import Source, first_line
from couldfail.syntax.testcases import javascript
from couldfail.syntax.testcases.assertion import Assertion, FlawKind
from couldfail.syntax.testcases.claims import Relation
from couldfail.syntax.testcases.definitions import tests_in
from couldfail.syntax.testcases.edits import EditKind, compare
from couldfail.syntax.testcases.language import field_text
from couldfail.syntax.testcases.lowering import lower, parts
from couldfail.syntax.testcases.skips import new_skip
from couldfail.syntax.testcases.tree import truth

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
_FOCUS = re.compile(r"f(it|describe|test)\b|\w+(\s*\.\w+)*\s*\.only\b")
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
            if change.role is Role.TEST and family_of(change.path) == "python":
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
        yield WEAKENED.at(new.path, edit.line, f"`{edit.old}` became `{edit.new}`", new.title)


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
    source = source_of(change.path, change.new) if family_of(change.path) == "javascript" else None
    if source:
        lines = [first_line(call) for call in javascript.declarations(source) if _has_focus(call)]
    elif family_of(change.path) not in (None, "python"):
        lines = [number for number, line in enumerate(change.new.split("\n"), 1) if _FOCUS_TEXT.match(line)]
    else:
        return
    written, earlier = change.new.split("\n"), {line.strip() for line in change.old.split("\n")}
    for line in lines:
        if line in change.added and written[line - 1].strip() not in earlier:
            yield FOCUSED.at(change.path, line, f"`{written[line - 1].strip()[:80]}` runs alone")


def _has_focus(call: SgNode) -> bool:
    values = parts(call.field("arguments") or call)
    if _FOCUS.match(field_text(call, "function")):
        return any("function" in value.kind() for value in values[1:]) or "only" in field_text(call, "function")
    options = [option for value in values if value.kind() == "object" for option in lower(value).kids]
    return any(option.kind == "pair" and option.kids[0].value == "only" and truth(option.kids[1]) for option in options)


def _shadowed(change: FileChange) -> Iterator[Finding]:
    before, now = source_of(change.old_path, change.old), source_of(change.path, change.new)
    if not before or not now or not (hidden := _hidden(now)):
        return
    existing = {(*test.groups, test.name)[:length] for test in tests_in(before) for length in range(1, 5)}
    already = _hidden(before)
    for path, line in hidden.items():
        if path in existing and path not in already:
            title = "::".join(path)
            yield SHADOWED.at(change.path, line, f"replaces the earlier `{title}`, which no longer runs", title)


def _hidden(source: Source) -> dict[tuple[str, ...], int]:
    """The tests and classes whose names are bound again, each with the line that does it."""
    found: dict[tuple[str, ...], int] = {}
    pending: list[tuple[tuple[str, ...], SgNode]] = [((), source.root)]
    for groups, body in pending:
        defined: dict[str, SgNode] = {}
        for statement in parts(body):
            definition = statement.field("definition") or statement
            name = field_text(definition) if definition.kind().endswith("_definition") else _rebound(statement)
            if name in defined and defined[name].text() != statement.text():
                found[(*groups, name)] = first_line(statement)
            if definition.kind().endswith("_definition"):
                defined[name] = statement
            if definition.kind() == "class_definition" and (inner := definition.field("body")):
                pending.append(((*groups, name), inner))
    return found


def _rebound(statement: SgNode) -> str:
    """`test_x = decorate(test_x)` keeps the test, and deleting a base class keeps its heirs."""
    text = statement.text()
    name = re.match(r"del (test\w+)|(\w+)\s*=[^=]", text)
    return (name[1] or name[2]) if name and text.count(name[1] or name[2]) == 1 else ""
