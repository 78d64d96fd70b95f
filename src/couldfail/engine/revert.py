"""Step 4, the revert control: the work's tests on the base's code."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from couldfail.core import controls
from couldfail.core.cases import Case, Status
from couldfail.core.controls import catches
from couldfail.engine.flakiness import STEADY_RUNS
from couldfail.engine.old_bodies import with_old_bodies
from couldfail.engine.suite_job import SuiteJob
from couldfail.engine.suite_run import SuiteRun, selecting
from couldfail.engine.trial import Trial

_CONFIRMED_AT_ONCE = 4
_DOC_TESTS = re.compile(r"^\s*>>>.*(?:\n(?!\s*(?:\"{3}|'{3})).*\S.*)*|^\s*//[/!].*", re.M)


@dataclass
class Revert:
    trial: Trial
    caught: list[Case] = field(default_factory=list)
    """Failures, on the base's code, of tests that pass on the work's."""
    only_new: list[Case] = field(default_factory=list)
    """Failures that show just that something is new."""
    seen: dict[str, Case] = field(default_factory=dict)
    problem: str | None = None
    ran_whole: bool = False
    out_of_time: bool = False
    _old_tests: list[tuple[list[Case], SuiteJob, SuiteRun]] = field(default_factory=list)
    """Untouched tests that failed in a run, and may not have been shown to be steady themselves."""

    @property
    def turned_green(self) -> bool:
        """Whether an untouched test went from failing to passing. To be sure can take further runs."""
        trial = self.trial
        old = {case.id for case in self.caught if case.id not in trial.edited_cases}
        while old and old.isdisjoint(trial.steady) and self._old_tests:
            trial.confirmed(*self._old_tests.pop())
        return not old.isdisjoint(trial.steady)

    @property
    def telling(self) -> list[Case]:
        """The work's passing tests that do not pass on the base's code, if only for lack of a name."""
        trial = self.trial
        failed = {case.id for case in (*self.caught, *self.only_new)}
        kept_out = [c for c in trial.passing if c.suite in failed or (self.problem and c.id not in self.seen)]
        # An old test is kept from loading by its new neighbour, and says nothing about the change.
        edited = [case for case in kept_out if case.id in trial.edited_cases]
        return list(dict.fromkeys([*(case for case in trial.passing if case.id in failed), *(edited or kept_out)]))

    def untried(self, cases: Iterable[Case]) -> list[Case]:
        broken = {case.suite for case in self.only_new if case.whole_file}
        return [case for case in cases if case.id not in self.seen and case.suite not in broken]

    def attempt(self, cases: Sequence[Case] | None, files: Sequence[str] = ()) -> None:
        """None tries the whole suite."""
        if self.ran_whole or (cases is not None and not cases and not files):
            return
        trial = self.trial
        select = None if cases is None else selecting(cases, files)
        limit = trial.time_limit(None if select is None or not trial.executor.narrows else cases)
        job = SuiteJob(
            "with the change reverted", trial.sides.base_code, trial.command, select, limit, repeat="failing"
        )
        run = trial.executor.run(job)
        self.ran_whole = run.whole
        self.problem = run.results.incomplete
        self.seen |= run.by_id()
        self._weigh(job, run)

    def attempt_with_new_names(self) -> None:
        """For the tests that a new name kept from running on the base's code."""
        trial = self.trial
        broken = {case.id for case in self.only_new}
        cases = [
            case
            for case in trial.related
            if {case.suite, case.id} & broken or (self.problem and case.id not in self.seen)
        ]
        if cases and (edits := with_old_bodies(trial.sides.changes)):
            cases = [case for case in cases if case.id in trial.edited_cases] or cases
            step = "with the changed functions reverted"
            job = SuiteJob(
                step,
                trial.sides.work,
                trial.command,
                selecting(cases),
                trial.time_limit(),
                edits=edits,
                repeat="failing",
            )
            self._weigh(job, trial.executor.run(job))

    def _weigh(self, job: SuiteJob, run: SuiteRun) -> None:
        trial = self.trial
        known = {case.id for case in self.caught}
        candidates = []
        # A test that hangs or takes the process down has failed on the code's behaviour too.
        stuck = [case for case in run.results.unfinished[:1] if not run.timed_out or self._hangs_again(case)]
        self.out_of_time |= run.timed_out and not stuck
        for case in (*run.red, *stuck):
            passes_now = case.id in trial.now and trial.now[case.id].status is Status.PASSED
            if (case.whole_file and not (case.id in trial.now and trial.now[case.id].red)) or (
                passes_now and case.red and not catches(trial.ending_of(case), controls.REVERT)
            ):
                self.only_new.append(case)
            elif passes_now and case.id not in known and not self._was_reverted_too(case):
                candidates.append(case)
        candidates = [case for case in candidates if trial.now[case.id] not in trial.flaky]
        if not candidates:
            return
        candidates.sort(key=lambda case: (not case.alike_repeats, trial.now[case.id].seconds))
        edited = [case for case in candidates if case.id in trial.edited_cases]
        untouched = [case for case in candidates if case.id not in trial.edited_cases]
        sample = edited[:_CONFIRMED_AT_ONCE] + untouched[:_CONFIRMED_AT_ONCE]
        confirmed = trial.confirmed(sample, job, run)
        self._old_tests += [(untouched[:_CONFIRMED_AT_ONCE], job, run)] if untouched else []
        if len(confirmed) == len(sample):
            self.caught += candidates
        elif confirmed or not run.whole or trial.flaky.now.issuperset(case.id for case in candidates):
            self.caught += confirmed
        else:
            # They may need the tests before them, so only a whole run can confirm them.
            again = trial.executor.run(
                SuiteJob("confirming on the work", trial.sides.work, trial.command), again=True
            ).by_id()
            passing = [c for c in candidates if c.id in again and again[c.id].status is Status.PASSED]
            self.caught += self._steady_in_whole_runs([c for c in passing if c.id not in trial.flaky.now], job)

    def _steady_in_whole_runs(self, cases: list[Case], broken: SuiteJob) -> list[Case]:
        """Failing alone and passing among the others is also how a flaky test looks."""
        trial = self.trial
        on_work = SuiteJob("confirming on the work", trial.sides.work, trial.command)
        for job in (broken, on_work) * (STEADY_RUNS - 1):
            if not cases or any(trial.is_touched(case) and not case.repeats_differed for case in cases):
                return cases
            red = {case.id for case in trial.executor.run(job, again=True).red}
            cases = [case for case in cases if (case.id in red) == (job is broken)]
        trial.steady |= {case.id for case in cases}
        return cases

    def _hangs_again(self, case: Case) -> bool:
        """On a busy machine the limit can also fall on a test that merely happened to be running."""
        trial = self.trial
        limit = trial.time_limit([trial.now.get(case.id, case)])
        job = SuiteJob("confirming the hang", trial.sides.base_code, trial.command, selecting([case]), limit)
        return case.id in [stuck.id for stuck in trial.executor.run(job, again=True).results.unfinished]

    def _was_reverted_too(self, case: Case) -> bool:
        """A doctest lives in the code. If it was edited, what failed here is the base's version of it."""
        change = next((change for change in self.trial.sides.code if change.path == case.file), None)
        if change is None or self.trial.work.definition(case):
            return False
        return _DOC_TESTS.findall(change.old) != _DOC_TESTS.findall(change.new)
