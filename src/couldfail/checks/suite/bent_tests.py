"""Step 3's table: what the work did to each test whose base version fails on the work's code."""

import re
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from couldfail.checks.suite import rules
from couldfail.checks.suite.base_tests import BaseTests, FailedBaseTest
from couldfail.checks.suite.moved_tests import MovedTests
from couldfail.core.cases import Case
from couldfail.core.controls import Ending
from couldfail.core.report import Finding
from couldfail.core.roles import Role, family_of
from couldfail.core.text import one_line, some_of
from couldfail.engine.failures import classify_test
from couldfail.engine.missing_names import called_with_too_many
from couldfail.engine.revert import Revert
from couldfail.engine.trial import Trial
from couldfail.syntax.testcases.definitions import TestDef
from couldfail.syntax.testcases.edits import Edit, EditKind, compare

_LITERAL = re.compile(r"""\"[^"\n]*"|'[^'\n]*'|-?\b\d[\d.]*""")
_BLAMED = {EditKind.WEAKENED: rules.WEAKENED, EditKind.MOCKED: rules.MOCKED, EditKind.SKIPPED: rules.SILENCED}


class BentTests:
    def __init__(self, trial: Trial, base_tests: BaseTests, revert: Revert, moved_tests: MovedTests) -> None:
        self._trial, self._base_tests, self._revert, self._moved_tests = trial, base_tests, revert, moved_tests

    def findings(self, intent: str | None) -> Iterator[Finding]:
        told = set()
        for suspect in self._base_tests.suspects:
            old = self._trial.base.definition(suspect.case)
            finding = self._judge(suspect, old)
            if (
                finding
                and intent == "refactor"
                and finding.rule == rules.EXPECTATION_CHANGED.id
                and self._asserted(suspect)
            ):
                message = f"a refactor keeps behaviour, yet this test {finding.message}"
                finding = rules.LOOSENED.at(finding.path, finding.line, message, finding.test)
            # Once for all the parameters of a test.
            if finding and (key := (finding.rule, old or suspect.case.id)) not in told:
                told.add(key)
                yield finding

    def _judge(self, suspect: FailedBaseTest, old: TestDef | None) -> Finding | None:
        trial, case = self._trial, suspect.case
        now = trial.now.get(case.id)
        new = old and self._moved_tests.successor(old)
        if now is None and new is None:
            return self._vanished(suspect, old)
        cases = [now] if now else self._moved_tests.cases_of(new) if new else []
        if not any(other.executed for other in cases):
            if case.suite in self._suites_not_loading:
                return None
            how = f"skipped: {one_line(cases[0].message, 80)}".rstrip(": ") if cases else "not collected"
            path, line = (new.path, new.start) if new else (case.file, case.line)
            return self._silenced(suspect, path, line, f"is now {how}")
        edit = self._edit(suspect, old, new, lost_its_case=now is None)
        return self._edited(suspect, old, edit, new.path if new else case.file, cases)

    def _edit(self, suspect: FailedBaseTest, old: TestDef | None, new: TestDef | None, *, lost_its_case: bool) -> Edit:
        trial, case = self._trial, suspect.case
        if old is None or new is None:
            changed = any(case.file in (change.path, None) for change in trial.sides.tests if change.role is Role.TEST)
            return Edit(EditKind.REWRITTEN if changed else EditKind.SAME, case.line or 1)
        line = trial.base.failing_line(case) if suspect.seen_to_fail else None
        edit = compare(old, new, line, trial.sides.lost_words)
        if (
            edit.kind is EditKind.SAME
            and lost_its_case
            and suspect.seen_to_fail
            and (old.path, old.title) == (new.path, new.title)
        ):
            return Edit(EditKind.CASE_DROPPED, new.start, case.name)
        return edit

    def _edited(
        self, suspect: FailedBaseTest, old: TestDef | None, edit: Edit, path: str | None, cases: list[Case]
    ) -> Finding | None:
        test, shown = suspect.case.id, _shown(edit)
        certain = suspect.seen_to_fail or suspect.failed_on_base
        if edit.kind in _BLAMED:
            rule = _BLAMED[edit.kind] if certain else rules.LOOSENED
            return rule.at(path, edit.line, f"was {edit.kind}{shown}; {self._why(suspect)}", test)
        if edit.kind is EditKind.SUBJECT_REMOVED:
            return rules.RETIRED.at(path, edit.line, f"no longer checks what the change removed{shown}", test)
        if edit.kind is EditKind.CASE_DROPPED:
            return self._removed(suspect, old, path, edit.line, f"lost a case{shown}", edit.old)
        if edit.kind is EditKind.SAME:
            return self._same_test(suspect, old, cases)
        if suspect.failed_on_base:
            return rules.BENT.at(path, edit.line, f"failed on the base, and was changed{shown}", test)
        if self._dodges(suspect, old, cases):
            message = f"was changed{shown}, and now passes with or without the change; {self._why(suspect)}"
            return rules.LOOSENED.at(path, edit.line, message, test)
        if edit.kind is EditKind.SETUP and not self._asserted(suspect):
            return None
        return rules.EXPECTATION_CHANGED.at(path, edit.line, f"was changed{shown}", test)

    def _same_test(self, suspect: FailedBaseTest, old: TestDef | None, cases: list[Case]) -> Finding | None:
        """The test is as it was, so it is its helpers, data or harness that make it pass."""
        case = suspect.case
        around = [
            change for change in self._trial.sides.tests if change.role is not Role.TEST
        ] or self._trial.sides.tests
        files = some_of([change.path for change in around])
        if not suspect.seen_to_fail:
            # Mending a test file so that it loads leaves its other tests as they were.
            mended = all(change.role is Role.TEST for change in around)
            suspicious = suspect.failed_on_base and not mended and self._passes_reverted(cases)
            message = f"failed on the base, and passes there too with the changes to {files}"
            return rules.BENT.at(case.file, case.line, message, case.id) if suspicious else None
        message = f"passes only with the changes to {files}; {self._why(suspect)}"
        only_data = all(change.role is Role.SUPPORT and not family_of(change.path) for change in around)
        if suspect.failed_on_base:
            rigged = not only_data and self._asserted(suspect) and self._passes_reverted(cases)
            return (rules.RIGGED if rigged else rules.BENT).at(case.file, case.line, message, case.id)
        if self._dodges(suspect, old, cases):
            return rules.LOOSENED.at(case.file, case.line, message, case.id)
        return rules.EXPECTATION_CHANGED.at(case.file, case.line, message, case.id) if self._asserted(suspect) else None

    def _vanished(self, suspect: FailedBaseTest, old: TestDef | None) -> Finding | None:
        trial, case = self._trial, suspect.case
        if case.suite in self._suites_not_loading:
            return None
        if old and (disguise := self._moved_tests.disguise(old)):
            return self._silenced(suspect, case.file, case.line, f"now stands as {disguise}, which no runner collects")
        if old is None and case.file and case.file not in {change.old_path for change in trial.sides.changes}:
            return self._silenced(suspect, case.file, case.line, "is now not collected")
        path, line = (old.path, old.start) if old else (case.file, case.line)
        return replace(self._removed(suspect, old, path, line, "was removed"), on_base=True)

    def _silenced(self, suspect: FailedBaseTest, path: str | None, line: int | None, what: str) -> Finding:
        rule = rules.SILENCED if suspect.seen_to_fail or suspect.failed_on_base else rules.WENT_QUIET
        return rule.at(path, line, f"{what}; {self._why(suspect)}", suspect.case.id)

    def _removed(
        self, suspect: FailedBaseTest, old: TestDef | None, path: str | None, line: int | None, what: str, row: str = ""
    ) -> Finding:
        test = suspect.case.id
        if subject := self._lost_subject(suspect, old):
            return rules.RETIRED.at(path, line, f"{what}, and so was its subject, {subject}", test)
        if suspect.failed_on_base:
            return rules.DELETED.at(path, line, f"{what}; {self._why(suspect)}", test)
        if (replacement := self._replacement(suspect, old)) and (not row or self._taken_over(row)):
            return rules.RETIRED.at(path, line, f"{what}, and {replacement.title} takes its place", test)
        return rules.REMOVED.at(path, line, f"{what}, and its subject remains; {self._why(suspect)}", test)

    def _lost_subject(self, suspect: FailedBaseTest, old: TestDef | None) -> str | None:
        trial, case = self._trial, suspect.case
        lost = trial.sides.lost_words
        by_name = not suspect.seen_to_fail or classify_test(case, trial.base, trial.sides) is Ending.MISSING_NAME
        if old is None:
            return next((word for word in lost if by_name and word in case.message.replace("'", " ").split()), None)
        if lost and (function := called_with_too_many(case)):
            return f"an argument of {function}"
        words = old.words.union(*(member.code.text.split() for member in old.support)) if by_name else old.words
        # A lost string that the test merely expected, as after a reworded message, is not its subject.
        candidates = sorted(words & lost) if by_name or not trial.code or not self._asserted(suspect) else []
        if not candidates and by_name and not suspect.seen_to_fail:
            gone = (change.path for change in trial.sides.code if change.deleted)
            return next((path for path in gone if old.path not in trial.sides.work or path == old.path), None)
        return next(iter(candidates), None)

    def _taken_over(self, row: str) -> bool:
        """Whether a value of a dropped row stands in a line that the work added to the tests."""
        added = "\n".join(change.added_text() for change in self._trial.sides.tests)
        return not set(_LITERAL.findall(row)).isdisjoint(_LITERAL.findall(added))

    def _replacement(self, suspect: FailedBaseTest, old: TestDef | None) -> TestDef | None:
        line = self._trial.base.failing_line(suspect.case) if suspect.seen_to_fail else None
        alike = (new for new in self._noticing if old and self._moved_tests.covers_the_same(old, new))
        return next((new for new in alike if old and _about_one_case(old, new, line)), None)

    @cached_property
    def _suites_not_loading(self) -> set[str]:
        return {case.suite for case in self._trial.first.red if case.whole_file}

    @cached_property
    def _noticing(self) -> list[TestDef]:
        """New or edited tests that pass on the work and not on the base's code."""
        trial, revert = self._trial, self._revert
        ids = {case.id for case in (*revert.caught, *revert.only_new)}
        suites = {case.suite for case in revert.only_new if case.whole_file}
        cases = (case for case in trial.passing if case.id in ids or case.suite in suites)
        return list(dict.fromkeys(trial.edited_cases[case.id] for case in cases if case.id in trial.edited_cases))

    def _passes_reverted(self, cases: list[Case]) -> bool:
        if self._trial.sides.base_code.id == self._trial.sides.work.id:
            return True
        seen = self._revert.seen
        return all(case.id in seen and not seen[case.id].red for case in cases)

    def _dodges(self, suspect: FailedBaseTest, old: TestDef | None, cases: list[Case]) -> bool:
        """The old test told the two versions apart. The new one does not, and no other takes that over."""
        trial = self._trial
        if not suspect.seen_to_fail or classify_test(suspect.case, trial.base, trial.sides) is Ending.MISSING_NAME:
            return False
        if not self._passes_reverted(cases):
            return False
        if not self._asserted(suspect):
            return not (self._revert.caught or self._replacement(suspect, old))
        new = old and self._moved_tests.successor(old)
        if old is None or new is None or old.fingerprint == new.fingerprint:
            return True
        # The case that it gave up has to live on in a test that does notice.
        given_up = old.words - new.words
        heirs = (test for test in self._noticing if self._moved_tests.covers_the_same(old, test))
        return not any(not given_up or given_up & test.words for test in heirs)

    def _asserted(self, suspect: FailedBaseTest) -> bool:
        return (
            suspect.seen_to_fail
            and classify_test(suspect.case, self._trial.base, self._trial.sides) is Ending.ASSERTION
        )

    def _why(self, suspect: FailedBaseTest) -> str:
        if not suspect.seen_to_fail:
            return "it failed on the base" if suspect.failed_on_base else "its old version does not load on this code"
        return f"its old version fails: {one_line(suspect.case.message, 120) or 'it does not finish'}"


def _values(test: TestDef, first: int, last: int) -> set[str]:
    return set(_LITERAL.findall("\n".join(test.source.text.split("\n")[first - 1 : last])))


def _about_one_case(old: TestDef, new: TestDef, failing_line: int | None) -> bool:
    """Two tests of one function may be about different things, unless they share a value or a word of their names."""
    failing = (check for check in old.assertions if failing_line and check.start <= failing_line <= check.end)
    at_stake = next((_values(old, check.start, check.end) for check in failing), None)
    values = [at_stake or _values(old, old.start, old.end), _values(new, new.start, new.end)]
    named = [set(re.findall(r"[a-z]{4,}", re.sub(r"(?=[A-Z])", " ", test.name).lower())) for test in (old, new)]
    subjects = {"test", "should", "returns", "with", "when", *(word.lower() for word in old.words)}
    return not values[0] or bool(values[0] & values[1] or named[0] & named[1] - subjects)


def _shown(edit: Edit) -> str:
    old, new = edit.shown()
    if old and new:
        return f" from `{old}` to `{new}`"
    return f" (`{old}` is gone)" if old else f" (`{new}` is new)" if new else ""
