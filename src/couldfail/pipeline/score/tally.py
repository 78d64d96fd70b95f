"""Counts a suite's tests, and tells which of them are unmet."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from msgspec import Struct

from couldfail.core.cases import Case, Status
from couldfail.engine.test_definitions import Catalogue
from couldfail.runners.infrastructure import missing_for
from couldfail.syntax.testcases.definitions import Assertion, TestDef
from couldfail.workspace.state import digest


class TestCounts(Struct, frozen=True):
    __test__ = False

    total: int = 0
    passed: int = 0
    failed: int = 0
    infrastructure: int = 0
    skipped: int = 0
    flaky: int = 0
    """These five add up to `total`."""
    dropped: int = 0
    unmet: int = 0


@dataclass
class CaseCounts:
    """A test is known by its title and not its file, so that it may move."""

    catalogue: Catalogue
    owed: Mapping[str, str]
    """The tests that failed in earlier scores and were not mended since: digests of each one's title and body."""
    _counts: Counter[str] = field(default_factory=Counter)
    _unmet: set[tuple[str, str]] = field(default_factory=set)
    _failing: dict[str, str] = field(default_factory=dict)
    _mended: set[str] = field(default_factory=set)

    def add(self, cases: Collection[Case], flaky: Collection[str] = ()) -> None:
        for case in cases:
            kind = "flaky" if case.id in flaky else _kind(case)
            titles = [] if kind == "passed" else list(self._stands_for(case, cases))
            if kind == "passed":
                self._note_if_mended(case)
            elif not titles:
                continue
            self._counts[kind] += 1
            self._unmet.update((case.file or case.suite, title) for title in titles)
            if case.red and self._is_a_test(case):
                bodies = {test.title: test.fingerprint for test in self._defined_beside(case) if test.title in titles}
                self._failing |= {_mark(title): _mark(bodies.get(title, "")) for title in titles}

    @property
    def still_owed(self) -> dict[str, str]:
        return {title: body for title, body in self.owed.items() if title not in self._mended} | self._failing

    @property
    def counts(self) -> TestCounts:
        dropped = len(self.owed.keys() - self._mended - {_mark(title) for _, title in self._unmet})
        return TestCounts(self._counts.total(), **self._counts, dropped=dropped, unmet=len(self._unmet) + dropped)

    def _defined_beside(self, case: Case) -> list[TestDef]:
        return self.catalogue.tests(case.file) if case.file else []

    def _is_a_test(self, case: Case) -> bool:
        """A package that did not build, or a hook that failed, has no title that could pass later."""
        if case.whole_file or case.name.startswith("("):
            return bool(self._defined_beside(case))
        return True

    def _stands_for(self, case: Case, cases: Iterable[Case]) -> Iterator[str]:
        """A file or a group that fails or is skipped as one stands for each test in it."""
        catalogue = self.catalogue
        if test := catalogue.definition(case):
            yield test.title
            return
        defined = self._defined_beside(case)
        ran = {catalogue.definition(other) for other in cases if other.file == case.file} if defined else set()
        silent = [test.title for test in defined if test not in ran]
        is_empty = case.whole_file and not defined and case.file and catalogue.source(case.file)
        yield from silent or ([] if is_empty else [case.name])

    def _note_if_mended(self, case: Case) -> None:
        if self.owed:
            test = self.catalogue.definition(case)
            title = _mark(test.title if test else case.name)
            if title in self.owed and (test is None or self.owed[title] == _mark(test.fingerprint) or can_fail(test)):
                self._mended.add(title)


def owing(tests: Iterable[TestDef]) -> dict[str, str]:
    return {_mark(test.title): _mark(test.fingerprint) for test in tests}


def can_fail(test: TestDef) -> bool:
    return any(map(_can_fail, test.checks))


def _can_fail(check: Assertion) -> bool:
    is_literal = check.actual is not None and all(node.kind not in ("name", "call") for node in check.actual.walk())
    return not (check.flaw or check.about_names or is_literal)


def _kind(case: Case) -> str:
    if case.red:
        return "infrastructure" if missing_for(case) else "failed"
    return "skipped" if case.status is Status.SKIPPED else "flaky" if case.failed_attempts else "passed"


def _mark(title: str) -> str:
    return digest(title)[:12]
