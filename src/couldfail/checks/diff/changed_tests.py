"""The tests that a change added or edited, each with its earlier self."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

from couldfail.checks.diff.languages import idioms_of
from couldfail.checks.diff.rule import Diff
from couldfail.core.change import FileChange
from couldfail.core.readings import Found
from couldfail.core.roles import Role
from couldfail.syntax.functions import Function, functions
from couldfail.syntax.languages import has_inline_tests
from couldfail.syntax.source import Source, parse
from couldfail.syntax.testcases.definitions import TestDef, tests_in
from couldfail.syntax.testcases.skips import skips_of

_SAMPLES = re.compile(r"(?i)(^|/)_*(fixtures?|test_?data|data|examples?|samples?|templates?|snapshots?|vendor)_*/")
_AFFECTS_ALL = re.compile(r"(?i)mock|patch|stub|spy|setattr|skip|xfail|ignore|disabled|xdescribe|__test__|sys\.modules")
_HOOK = re.compile(r"(?i)autouse|set_?up|@Before|func (init|TestMain)\b")
_IMPORT = re.compile(r"\s*(import|from|use)\b")
_DECLARES = re.compile(r"^\s*(?:(?:const|let|var|class|macro_rules!)\s+(\w+)|(\w+)\s*=[^=])", re.M)
_cache: "WeakKeyDictionary[Diff, list[ChangedTest]]" = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class ChangedTest:
    change: FileChange
    new: TestDef
    old: TestDef | None

    @cached_property
    def skipped(self) -> bool:
        return any(skip.always and skip.row is None for skip in skips_of(self.new))


def is_sample(path: str) -> bool:
    """Whether a file is input to the tests, however much it looks like one of them."""
    inside_tests = re.split(r"(?:^|/)(?:tests?|__tests__|spec)(?=/)", path, maxsplit=1)[-1]
    return bool(_SAMPLES.search(inside_tests)) and "/src/test/" not in f"/{path}"


def may_hold_tests(path: str, role: Role) -> bool:
    if is_sample(path):
        return False
    return role is Role.TEST or has_inline_tests(path) or (role is Role.SUPPORT and idioms_of(path).tests_in_support)


def source_of(path: str | None, text: str) -> Source | None:
    """None for a file without a tree, which the check itself lists as not scanned."""
    reading = parse(path, text) if path and text else None
    return reading.value if isinstance(reading, Found) else None


def changed_tests(diff: Diff) -> list[ChangedTest]:
    if diff not in _cache:
        _cache[diff] = list(_changed_tests(diff))
    return _cache[diff]


def _tests(path: str | None, text: str) -> list[TestDef]:
    if path and has_inline_tests(path) and "test" not in text:
        return []
    source = source_of(path, text)
    return tests_in(source) if source else []


def _changed_tests(diff: Diff) -> Iterator[ChangedTest]:
    vanished: list[TestDef] = []
    arrived: list[tuple[FileChange, TestDef]] = []
    for change in diff.changes:
        if not may_hold_tests(change.path, change.role):
            continue
        before, now = _tests(change.old_path, change.old), _tests(change.path, change.new)
        namesakes = defaultdict(list)
        for test in before:
            namesakes[test.groups, test.name].append(test)
        edited = {*_touching(now, change.added), *_touching(before, change.removed)}
        affected = set(_affected(now, change))
        for test in sorted(now, key=lambda test: test in edited):
            twins = namesakes[test.groups, test.name]
            old = next((twin for twin in twins if (twin in edited) == (test in edited)), twins[0] if twins else None)
            if old is None:
                if change.old_path is None or before or test in edited:
                    arrived.append((change, test))
                continue
            twins.remove(old)
            if test in affected or ({test, old} & edited and test.fingerprint != old.fingerprint):
                yield ChangedTest(change, test, old)
        vanished += [test for tests in namesakes.values() for test in tests]
    by_code = {test.fingerprint: test for test in vanished} if arrived else {}
    by_name = {test.name: test for test in vanished}
    for change, test in arrived:
        yield ChangedTest(change, test, by_code.get(test.fingerprint) or by_name.get(test.name))


def _touching(tests: Iterable[TestDef], lines: frozenset[int]) -> Iterator[TestDef]:
    ordered = sorted(lines)
    return (test for test in tests if bisect_left(ordered, test.start) < bisect_left(ordered, test.end + 1))


def _affected(tests: list[TestDef], change: FileChange) -> list[TestDef]:
    """The tests that a change between tests may bear on. Text decides, because reading every test is slow."""
    if not tests or change.old_path is None:
        return []
    outside = change.added - {line for test in tests for line in range(test.start, test.end + 1)}
    if not change.role.test_side:
        test_module = _test_module_line(change.new)
        outside = frozenset(line for line in outside if line > test_module)
    lines = change.new.split("\n")
    text = "\n".join(lines[line - 1] for line in outside if line <= len(lines))
    helpers = _functions_at(tests[0].source, outside)
    named = [helper for helper in helpers if not _HOOK.search("\n".join(lines[helper.start - 1 : helper.start + 2]))]
    loose = outside - {line for helper in named for line in range(helper.start, helper.end + 1)}
    for line in (lines[number - 1] for number in loose if number <= len(lines)):
        if _AFFECTS_ALL.search(line) and (not _IMPORT.match(line) or "fake" in line):
            return tests
    names = {first or second for first, second in _DECLARES.findall(text)}
    if change.role.test_side and (old := source_of(change.old_path, change.old)):
        inside = {line for test in tests_in(old) for line in range(test.start, test.end + 1)}
        helpers += _functions_at(old, change.removed - inside)
    names |= {helper.name for helper in helpers}
    return [test for test in tests if names and not names.isdisjoint(re.findall(r"\w+", test.site.node.text()))]


def _test_module_line(text: str) -> int:
    return text.partition("#[cfg(test)]")[0].count("\n")


def _functions_at(source: Source, lines: frozenset[int]) -> list[Function]:
    written = source.text.split("\n")
    ordered = sorted(line for line in lines if line <= len(written) and written[line - 1].strip())
    if not ordered:
        return []
    return [f for f in functions(source) if bisect_left(ordered, f.start) < bisect_left(ordered, f.end + 1)]
