"""What became of one of the base's tests in the work."""

from collections import defaultdict
from functools import cached_property
from itertools import chain

from couldfail.core.cases import Case
from couldfail.engine.related_tests import functions_of
from couldfail.engine.trial import Trial
from couldfail.runners.families import family_for
from couldfail.syntax.testcases.definitions import TestDef, disguised_as


class MovedTests:
    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._renamed = {change.old_path: change.path for change in trial.sides.changes if change.old_path}
        self._cases: dict[str, dict[TestDef | None, list[Case]]] = {}

    def cases_of(self, test: TestDef) -> list[Case]:
        """What step 1 reported for one of the work's tests."""
        if test.path not in self._cases:
            self._cases[test.path] = defaultdict(list)
            for case in self._by_file[test.path]:
                self._cases[test.path][self._trial.work.definition(case)].append(case)
        return self._cases[test.path][test]

    def successor(self, old: TestDef) -> TestDef | None:
        """The same test in the work: where it was, else moved, renamed, or renamed along with its subject."""
        here = self._trial.work.tests(self._renamed.get(old.path, old.path))
        same_title = [test for test in here if test.title == old.title]
        if len(same_title) > 1 and family_for(old.path).titles_repeat:
            return max(same_title, key=lambda test: test.fingerprint == old.fingerprint)
        if same_title:
            return same_title[-1]
        renamed = self._trial.sides.renamed
        followed = {renamed.get(word, word) for word in old.words}
        candidates = chain(
            (test for test in self._arrivals if test.fingerprint == old.fingerprint),
            (test for test in self._arrivals if test.name == old.name),
            (test for test in self._arrivals if followed != old.words and test.words == followed),
        )
        return next(candidates, None)

    def disguise(self, old: TestDef) -> str | None:
        """Where its body still stands though no runner collects it."""
        trial = self._trial
        own = self._renamed.get(old.path, old.path)
        for path in dict.fromkeys([own, *(change.path for change in trial.sides.changes if change.old_path is None)]):
            source = trial.work.source(path)
            if source and (name := disguised_as(old, source)):
                return name if path == own else f"{name} in {path}"
        return None

    def covers_the_same(self, old: TestDef, new: TestDef) -> bool:
        """Whether one test could stand in for the other: same changed function and much the same words."""
        likeness = len(old.words & new.words) / max(1, min(len(old.words), len(new.words)))
        subjects = old.words & self._changed_functions
        return likeness >= 0.5 and (not subjects or not subjects.isdisjoint(new.words))

    @cached_property
    def _changed_functions(self) -> set[str]:
        return {function.name for change in self._trial.sides.code for function in functions_of(change)}

    @cached_property
    def _by_file(self) -> dict[str | None, list[Case]]:
        grouped = defaultdict(list)
        for case in self._trial.first.cases:
            grouped[case.file].append(case)
        return grouped

    @cached_property
    def _arrivals(self) -> list[TestDef]:
        """Tests that their file did not have on the base."""
        trial = self._trial
        arrivals = []
        for change in trial.sides.changes:
            if not change.deleted and (change.role.test_side or family_for(change.path).tests_in_source):
                before = {test.title for test in trial.base.tests(change.old_path)} if change.old_path else set()
                arrivals += [test for test in trial.work.tests(change.path) if test.title not in before]
        return arrivals
