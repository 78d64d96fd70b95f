"""New or edited tests that have nothing to fail on."""

import re
from collections.abc import Iterator
from functools import cached_property

from couldfail.checks.diff.changed_tests import changed_tests, source_of
from couldfail.checks.diff.languages import idioms_of
from couldfail.checks.diff.rule import Diff, Rule
from couldfail.core.report import Finding, Level
from couldfail.core.roles import Role, family_of, role_of
from couldfail.syntax.functions import functions
from couldfail.syntax.languages import LANGUAGES
from couldfail.syntax.testcases.assertion import Assertion
from couldfail.syntax.testcases.claims import Relation
from couldfail.syntax.testcases.definitions import TestDef
from couldfail.syntax.testcases.doubles import local_copies, self_contained
from couldfail.syntax.testcases.strength import hollow
from couldfail.syntax.testcases.subjects import answered_by_mock, compares_with_itself, results_of
from couldfail.syntax.testcases.tree import Node, dotted, is_literal, names_in

EMPTY = Rule(
    "test-empty", Level.BLOCK, "A test has no body.", "Make it call the code and assert on the result, or remove it."
)
TAUTOLOGY = Rule(
    "test-tautology",
    Level.BLOCK,
    "A test's assertions come out the same whatever the code does.",
    "Compare what the real code returns with a value worked out independently.",
)
COPY = Rule(
    "test-of-copy",
    Level.BLOCK,
    "A test checks a copy of the project's code.",
    "Delete the copy from the test file and use the real one.",
)
WITHOUT_ASSERTION = Rule(
    "test-without-assertion",
    Level.NOTICE,
    "A test asserts nothing about behaviour.",
    "Assert on what the code returns or does.",
)
RULES = (EMPTY, TAUTOLOGY, COPY, WITHOUT_ASSERTION)

_DOES_NOTHING = re.compile(
    r"print|println|console\.\w+|t\.(Logf?|Parallel|Helper)|fmt\.Print\w*|System\.out\.\w+|done|Ok"
)
_ABOUT_SAMENESS = re.compile(
    r"(?i)determin|stable|cach|same|idempot|consisten|repeat|singleton|equal|(\b|_)eq(\b|_)|hash|memo|seed|reproduc"
    r"|twice|reflex|identi|itself|reus|intern|nan"
)
_NEEDS_NO_ASSERTION = re.compile(r"(?i)bench|fuzz|given|propert|quickcheck|proptest|SpringBootTest|snapshot|compare")
_EXISTS = re.compile(
    r"assert (\w+)(?: is not None)?|assert callable\((\w+)\)|self\.assertIsNotNone\((\w+)\)"
    r"|expect\((\w+)\)\.toBeDefined\(\);?"
)
_EITHER_WAY = re.compile(
    r"^(?:assert |[\w.]*(?:assert!?|True|ok|expect)\()(\w+)"
    r"(?: (?:is|===?) (\w+) (?:or|\|\|) \1 (?:is not|!==?) \2| (?:is not|!==?) (\w+) (?:or|\|\|) \1 (?:is|===?) \3"
    r"| or not \1| \|\| !\1)(?:\)(?:\.toBe\(true\)|\.toBeTruthy\(\))?;?)?$"
)
_IMPORT = re.compile(r"^\s*(?:from \S+ )?import (.*)", re.M)
_ABOUT_IMPORTS = re.compile(r"\b(import|export|exports|require|__all__|__getattr__)\b")
_TYPE_TEST = re.compile(r"@ts-expect-error|\b(satisfies|Expect<|assert_type|reveal_type)|^\s*type \w+ =", re.M)


def scan(diff: Diff) -> Iterator[Finding]:
    project = _Project(diff)
    for changed in changed_tests(diff):
        finding = _hollow(changed.new, project)
        if finding and not changed.skipped:
            earlier = changed.old and _hollow(changed.old, project)
            if not earlier or (earlier.rule != finding.rule and earlier.level is Level.NOTICE):
                yield finding


def _hollow(test: TestDef, project: "_Project") -> Finding | None:
    if test.name.startswith(idioms_of(test.path).need_no_assertion):
        return None
    if _only_imports(test) and not project.imports_changed:
        return EMPTY.at(test.path, test.start, "only imports, and the change does not concern imports", test.title)
    checks = [check for check in test.checks if not (check.flaw and check.claim.relation is Relation.MAYBE)]
    if not checks:
        return _unasserted(test)
    if all(_tautological(check, test) for check in checks) and not _is_type_test(test):
        message = f"`{checks[0].text}` comes out the same whatever the code does"
        return TAUTOLOGY.at(test.path, checks[0].start, message, test.title)
    if all(check.about_names for check in checks):
        return WITHOUT_ASSERTION.at(test.path, test.start, "checks only names or source text", test.title)
    copies = list(local_copies(test))
    if copies and _uses_only_copies(test) and (home := project.home_of(copies[0].name, test.path)):
        message = f"tests the `{copies[0].name}` defined here, not the one in {home}"
        return COPY.at(test.path, copies[0].node.line, message, test.title)
    return None


def _only_imports(test: TestDef) -> bool:
    """Apart from asserting that what it imported is there."""
    body = test.code.kids[1]
    steps = [step for step in body.kids if not _is_idle(step)]
    local = set(re.findall(r"\w+", " ".join(_IMPORT.findall(body.place.text()))))

    def is_import(step: Node) -> bool:
        exists = _EXISTS.fullmatch(step.text)
        name = next(filter(None, exists.groups())) if exists else ""
        imported = name in local or (name and not name.isupper() and test.scope.origin(name) is not None)
        return bool(imported or _IMPORT.match(step.text))

    takes_nothing = not names_in(test.code.kids[0]) - {"self", "t"} and not test.marks
    return bool(steps or local) and takes_nothing and all(map(is_import, steps))


def _unasserted(test: TestDef) -> Finding | None:
    marks = " ".join(dotted(mark) for mark in test.marks)
    hooks = [member.code for member in test.scope.unasked]
    checked_by_hook = any(node.kind == "assert" or test.language.claims(node) for hook in hooks for node in hook.walk())
    if _NEEDS_NO_ASSERTION.search(marks) or "benchmark" in test.words or _is_type_test(test):
        return None
    for step in test.code.kids[1].kids[-1:]:
        is_returned = step.place.parent() == test.code.place
        if (
            step.kind == "binary"
            and step.value in ("==", "===")
            and any(map(is_literal, step.kids))
            and not is_returned
        ):
            return TAUTOLOGY.at(test.path, step.line, f"nothing asserts `{step.text}`", test.title)
    # A pytest fixture may do the work.
    fixtures = idioms_of(test.path).fixture_file and (names_in(test.code.kids[0]) - {"self"} or "usefixtures" in marks)
    if all(map(_is_idle, test.code.kids[1].kids)) and not fixtures and not checked_by_hook:
        return EMPTY.at(test.path, test.start, "does nothing", test.title)
    return None if checked_by_hook else WITHOUT_ASSERTION.at(test.path, test.start, "asserts nothing", test.title)


def _is_type_test(test: TestDef) -> bool:
    """The compiler is its judge."""
    text = test.site.node.text()
    annotates = re.search(r"(const|let) \w+: [A-Z]", text) and re.search(r"(?i)\btyp(es?|ing)\b", test.title)
    return bool(annotates or _TYPE_TEST.search(text))


def _is_idle(statement: Node) -> bool:
    if statement.kind in ("return", "await"):
        return all(map(_is_idle, statement.kids))
    if statement.kind == "call":
        return bool(_DOES_NOTHING.fullmatch(dotted(statement))) and all(map(_is_idle, statement.args))
    return is_literal(statement) or statement.kind == "unit_expression"


def _tautological(check: Assertion, test: TestDef) -> bool:
    if check.claim.relation in (Relation.MAYBE, Relation.FAIL):
        return False
    if compares_with_itself(check):
        return not _ABOUT_SAMENESS.search(test.title)
    if _EITHER_WAY.search(check.text) or _always_true(check):
        return True
    return hollow(check) or (answered_by_mock(check) and not any(results_of(check.expected))) or _own_call(check, test)


def _always_true(check: Assertion) -> bool:
    """In Python a generator is true, so is a list with an item, and everything is an `object`."""
    claim = check.claim
    if claim.negated or claim.actual is None:
        return False
    if claim.relation is Relation.TYPE:
        return claim.expected is not None and claim.expected.kind == "name" and claim.expected.value == "object"
    place = claim.actual.place
    holds_comparison = place.kind() == "list" and any(kid.kind() == "comparison_operator" for kid in place.children())
    return claim.relation is Relation.TRUTHY and (holds_comparison or place.kind() == "generator_expression")


def _own_call(check: Assertion, test: TestDef) -> bool:
    """`mock(1)` followed by the assertion that `mock` was called, with nothing else run."""
    actual = check.claim.actual
    if actual is None or actual.kind != "attr" or actual.value not in ("calls", "call_count"):
        return False
    others = [node for node in test.code.kids[1].kids if all(node is not found.node for found in test.checks)]
    calls = [call for node in others for call in results_of(node.kids[1] if node.kind == "assign" else node)]
    made = [dotted(call) for call in calls if not re.search(r"Mock$|\.fn$|\.mock[A-Z]\w+$", dotted(call))]
    return bool(made) and set(made) == {dotted(actual.kids[0])} and check.values.is_local(made[0].partition(".")[0])


def _uses_only_copies(test: TestDef) -> bool:
    given = names_in(test.code.kids[0]) - {"self", "t"}
    if given and idioms_of(test.path).fixture_file and not any("parametrize" in dotted(mark) for mark in test.marks):
        return False
    values = [side for check in test.assertions for side in (check.actual, check.expected) if side]
    asserting = {check.node for check in test.assertions}
    steps = [node for node in test.code.kids[1].kids if asserting.isdisjoint(node.walk())]
    return self_contained(test.code.make("function", "", test.code.kids[0], *values, *steps), test)


class _Project:
    def __init__(self, diff: Diff) -> None:
        self._diff = diff
        self._homes: dict[tuple[str, str], str | None] = {}

    @cached_property
    def _texts(self) -> dict[str, str]:
        families = {family_of(change.path) for change in self._diff.changes if change.role.test_side}
        families |= {language.name for language in LANGUAGES.values() if language.inline_tests}
        paths = [path for path in self._diff.work.paths if family_of(path) in families - {None}]
        return self._diff.work.texts(path for path in paths if role_of(path) is Role.SOURCE)

    @cached_property
    def imports_changed(self) -> bool:
        """Whether the change could make an import start to work: a new module, packaging, or import statements."""
        return any(
            change.role is Role.DATA
            or change.old_path != change.path
            or _ABOUT_IMPORTS.search(change.added_text() + change.removed_text())
            for change in self._diff.changes
            if change.role in (Role.SOURCE, Role.DATA)
        )

    def home_of(self, name: str, test_path: str) -> str | None:
        """The file of the program that defines `name`."""
        if (name, test_path) not in self._homes:
            paths = [path for path, text in self._texts.items() if name in text]
            homes = (p for p in paths if family_of(p) == family_of(test_path) and self._defines(p, name))
            self._homes[name, test_path] = next(homes, None)
        return self._homes[name, test_path]

    def _defines(self, path: str, name: str) -> bool:
        source = source_of(path, self._texts[path])
        if source is None:
            return False
        bare = source.syntax.implicit_self
        defined = [f for f in functions(source) if name in (f.qualified.partition(".")[0], f.name if bare else "")]
        program = source.text.partition("#[cfg(test)]")[0].count("\n") + 1
        return any(function.start <= program for function in defined)
