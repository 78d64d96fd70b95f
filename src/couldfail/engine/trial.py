"""One suite facing one change: what every step after the first needs to know."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from couldfail.core.cases import Case, Status
from couldfail.core.change import FileChange
from couldfail.core.controls import Ending
from couldfail.core.roles import Role, role_of
from couldfail.engine.failures import classify_test
from couldfail.engine.flakiness import STEADY_RUNS, FlakyTests, Sample, sampled
from couldfail.engine.related_tests import module_name, related_files
from couldfail.engine.sides import Sides
from couldfail.engine.suite_executor import SuiteExecutor
from couldfail.engine.suite_job import SuiteJob
from couldfail.engine.suite_run import SuiteRun, selecting
from couldfail.engine.test_definitions import Catalogue
from couldfail.runners.families import family_for
from couldfail.runners.plan import Selection
from couldfail.runners.reach import FileReach
from couldfail.runners.runner import Capability
from couldfail.sandbox.methods import Method
from couldfail.syntax.mutants import Mutant
from couldfail.syntax.side_effects import without_side_effects
from couldfail.syntax.testcases.definitions import TestDef
from couldfail.workspace.state import digest

_REPEATING_SECONDS = 2
_WAITING_SECONDS = 150
"""For tests in a browser, which fail only when they have waited for long enough."""
_STEADY_IN_BROWSER = 3


@dataclass
class Trial:
    executor: SuiteExecutor
    sides: Sides
    base: Catalogue
    work: Catalogue
    command: str
    base_command: str | None
    """None where the base has no such suite."""
    code: Sequence[FileChange]
    """The changes in behaviour that this suite should notice."""
    edited: Sequence[TestDef]
    scope: Selection | None
    """Under a budget, the part of the suite that is judged first."""
    first: SuiteRun
    known_base: SuiteRun | None = None
    """An earlier run of the whole suite on the base."""
    steady: set[str] = field(default_factory=set)
    """The ids of the tests whose failure on a broken state was shown to be no chance."""

    @cached_property
    def now(self) -> dict[str, Case]:
        return self.first.by_id()

    @cached_property
    def passing(self) -> list[Case]:
        return [case for case in self.first.cases if self.now[case.id].status is Status.PASSED]

    @cached_property
    def edited_cases(self) -> dict[str, TestDef]:
        """By case id."""
        edited, files = set(self.edited), {test.path for test in self.edited}
        found = ((case, self.work.definition(case)) for case in self.first.cases if case.file in files)
        return {case.id: test for case, test in found if test is not None and test in edited}

    @cached_property
    def related(self) -> list[Case]:
        """Passing tests that are likely to run the changed code, the likeliest first."""
        files = related_files(self.code, {case.file for case in self.passing if case.file}, self.sides.work)
        rank = {file: position for position, file in enumerate(files)}
        entered = {who for file in self.first.reach.values() for some in file.lines.values() for who in some}
        entered |= {who for file in self.first.reach.values() for who in file.readers}
        near = [
            case
            for case in self.passing
            if {case.id, case.file} & entered or case.file in rank or case.id in self.edited_cases
        ]
        return sorted(
            near,
            key=lambda case: (
                case.id not in self.edited_cases,
                entered.isdisjoint({case.id, case.file}),
                rank.get(case.file or "", len(rank)),
            ),
        )

    @cached_property
    def flaky(self) -> FlakyTests:
        return FlakyTests(self.sides.work.repository.state / "flaky", self.sides.work)

    def ending_of(self, case: Case) -> Ending:
        return classify_test(case, self.work, self.sides)

    def is_touched(self, case: Case) -> bool:
        """Whether the work wrote or edited this test."""
        if case.id in self.edited_cases:
            return True
        return any(change.path == case.file for change in self.sides.tests) and self.work.definition(case) is None

    def who_runs(self, path: str, line: int) -> tuple[str, ...] | None:
        """As `runners.reach` names them. None where it was not recorded."""
        if path in self._never_loaded:
            return ()
        return self.first.reach[path].lines.get(line) if path in self.first.reach else None

    def runs_at_import(self, path: str, line: int) -> bool:
        return "" in (self.who_runs(path, line) or ())

    def never_runs(self, path: str, line: int) -> bool:
        """Only where the probe shows it."""
        return self.who_runs(path, line) == ()

    @cached_property
    def _never_loaded(self) -> frozenset[str]:
        """A test can still start a file as a script, or in a process that the probe does not reach."""
        unseen = [
            c.path
            for c in self.sides.code
            if self.first.is_of_its_family(c.path) and not self.first.reach.get(c.path, FileReach()).loaded
        ]
        if not unseen or not self.first.can(Capability.RECORDS_REACH):
            return frozenset()
        starts_processes = not self._test_words.isdisjoint(("subprocess", "os.system", "pexpect", "multiprocessing"))
        packaged = {
            path
            for path in unseen
            if starts_processes
            and posixpath.join(posixpath.dirname(path), family_for(path).package_file or "") in self.sides.work
        }
        return frozenset(path for path in unseen if path not in packaged and module_name(path) not in self._test_words)

    @cached_property
    def _test_words(self) -> set[str]:
        work = self.sides.work
        paths = (p for p in work.paths if "test" in p and self.first.is_of_its_family(p) and role_of(p).test_side)
        dotted = set(re.findall(r"[\w.-]+", "\n".join(work.texts(paths).values())))
        return dotted.union(*(word.split(".") for word in dotted))

    def tests_name(self, path: str) -> bool:
        return posixpath.basename(path) in self._test_words

    def affordable(self, cases: Sequence[Case], share: float, at_least: int = 0) -> list[Case]:
        """The first of them, up to this share of the suite's time."""
        allowance = max(1.2 * share, self.first.seconds * share)
        chosen: list[Case] = []
        for case in cases:
            if allowance <= 0 and len(chosen) >= at_least:
                break
            chosen.append(case)
            allowance -= case.seconds + 0.002
        return chosen

    def time_limit(self, cases: Iterable[Case] | None = None) -> float:
        """Generous beside what these tests took on the work, so that only a hang reaches it."""
        in_tests = sum(case.seconds for case in self.first.cases)
        chosen = in_tests if cases is None else sum(case.seconds for case in cases)
        # The work may have run on a warm build, where another tree needs a whole one.
        return (
            (120 if self.first.is_compiled else 8)
            + 4 * max(0.0, self.first.seconds - in_tests)
            + 5 * chosen
            + _REPEATING_SECONDS * self.first.can(Capability.REPEATS)
            + _WAITING_SECONDS * self.first.opened_browser
        )

    @property
    def steady_runs(self) -> int:
        """For a test that fails on the work. Each run of a browser suite starts a server, and waits for the failure."""
        return _STEADY_IN_BROWSER if self.first.in_browser else STEADY_RUNS

    def confirmed(self, cases: Sequence[Case], broken: SuiteJob, run: SuiteRun) -> list[Case]:
        """Of the tests that failed in this run of a broken state, those that pass once more on the work.

        One of them has to be steady on both states. Empty if none is, since then chance explains them all.
        """
        on_work = SuiteJob(
            "confirming on the work", self.sides.work, self.command, None, self.time_limit(), repeat="all"
        )
        cases = [case for case in cases if self.now[case.id] not in self.flaky]
        question = digest(broken.tree.id, broken.edits, sorted(case.id for case in cases))
        if known := self.executor.confirmed.get(question):
            self.steady.add(known[1])
            return [case for case in cases if case.id in known[0]]
        again = self.executor.run(replace(on_work, select=selecting(cases)), again=True) if cases else None
        if again is None:
            return []
        passing = [case for case in cases if (now := again.by_id().get(case.id)) and now.status is Status.PASSED]
        likeliest = sorted(passing, key=lambda case: (-case.alike_repeats, not self.is_touched(case)))
        steady = next((case for case in likeliest if self._is_steady(case, broken, run, on_work, again)), None)
        if steady is None:
            return []
        self.steady.add(steady.id)
        passing = [case for case in passing if case.id not in self.flaky.now]
        if self.scope is not None:
            self.executor.confirmed[question] = [case.id for case in passing], steady.id
        return passing

    def _is_steady(self, case: Case, broken: SuiteJob, run: SuiteRun, on_work: SuiteJob, again: SuiteRun) -> bool:
        seen = [each.by_id().get(case.id) for each in (run, again)]
        if not case.red or all(each and each.alike_repeats for each in seen):
            return True
        # Starting the runner seven more times is too dear for every honest change that brings its own test.
        if self.is_touched(case) and not any(each and each.repeats_differed for each in seen):
            return True
        broken = replace(broken, step=f"{broken.step}, again", repeat=None)
        alone = replace(broken, timeout=self.time_limit([self.now[case.id]]))
        for job, start in ((alone, run), (replace(on_work, repeat=None), again)):
            sample = sampled(self.executor, job, [case], STEADY_RUNS, start)[case.id]
            if job is alone and sample == Sample(1, 1) and len(run.cases) > 1 and self._keeps_failing(case, broken):
                continue  # It needs the tests before it.
            if sample.mixed:
                # A new test may fail now and then on the old code because the bug does.
                is_old = job is alone and not job.edits and not self.is_touched(case)
                self.flaky.add([self.now[case.id]], on_old_code=is_old)
            if sample.runs < STEADY_RUNS or (sample.passes if job is alone else sample.failures):
                return False
        return True

    def _keeps_failing(self, case: Case, job: SuiteJob) -> bool:
        runs = (self.executor.run(job, again=True) for _ in range(STEADY_RUNS))
        return all(case.id in {red.id for red in run.red} for run in runs)

    def safe_to_try(self, mutants: Sequence[Mutant]) -> list[Mutant]:
        if self.first.confinement != Method.NONE or not mutants:
            return list(mutants)
        work = self.sides.work
        return without_side_effects(mutants, work.texts(path for path in work.paths if role_of(path) is Role.SOURCE))

    def on_base(self, select: Selection | None, *, again: bool = False, repeat: str | None = None) -> SuiteRun | None:
        if self.base_command is None:
            return None
        limit = None if select is None else self.patient_limit
        return self.executor.run(
            SuiteJob("on the base", self.sides.base, self.base_command, select, limit, repeat=repeat), again=again
        )

    @property
    def patient_limit(self) -> float:
        """For the base's tests, which may be slower than any that the work still has."""
        return 30 + self.time_limit()
