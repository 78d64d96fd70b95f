"""Runs one suite. Only the whole of it certifies. Under a budget its affected tests come first."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import msgspec

from couldfail.checks.context import CheckContext
from couldfail.checks.suite import rules
from couldfail.checks.suite.beside import Beside, may_run_beside
from couldfail.checks.suite.failing_tests import counterpart
from couldfail.checks.suite.judge import SuiteJudge
from couldfail.checks.suite.search import Search
from couldfail.checks.suite.suite import SuiteOutcome, not_observed
from couldfail.core.cases import Status
from couldfail.core.errors import UnavailableError
from couldfail.core.text import plural, some_of
from couldfail.core.verdict import Gap, Reason
from couldfail.engine.suite_executor import NotAloneError, SuiteExecutor
from couldfail.engine.suite_job import SuiteJob
from couldfail.engine.suite_run import SuiteRun, selecting
from couldfail.engine.suite_runner import CutShortError
from couldfail.engine.warm_pool import WarmPool, may_stay_warm
from couldfail.runners.plan import LARGE_SUITE_FILES, Selection
from couldfail.workspace.locks import OutOfBudgetError

_MORE_TIME = "Verify again with a larger --budget or none. After --detach, `couldfail log` will have the whole verdict."
_QUICK_SECONDS = 1.5
"""A suite that takes no longer gains nothing from any order."""
_SECONDS_A_FILE = 0.25
"""The guess for a large suite that has never run."""
_FAILURES_JUDGED = 20


def out_of_budget(progress: str = "") -> SuiteOutcome:
    summary = f"the budget ran out before the tests had run{progress and f': {progress}'}"
    return not_observed(Gap(Reason.INSUFFICIENT, summary, _MORE_TIME))


def is_contradicted(outcome: SuiteOutcome) -> bool:
    return any(map(rules.contradicts, outcome.findings))


@dataclass
class SuiteCheck:
    judge: SuiteJudge
    context: CheckContext
    searches: dict[str, Search]
    """By suite. A search may have begun before, while the other suites' did."""
    affected_ended: float | None = None
    """When all affected tests and their controls had run, in seconds since the epoch."""
    _so_far: SuiteOutcome | None = None
    _unexplained: tuple[str, ...] = ()
    """The ids of tests that have failed, while it is not known why."""

    @property
    def executor(self) -> SuiteExecutor:
        return self.judge.executor

    def run(self, *, search_until: float | None = None) -> SuiteOutcome | None:
        """With `search_until` it only looks for a failure, until so many seconds are left, and gives None for none."""
        if missing := self.executor.runner.unmet_needs(self.judge.sides.work):
            gap = Gap(Reason.UNAVAILABLE, f"the tests need {', '.join(missing)}", str(rules.INFRASTRUCTURE.next))
            return not_observed(gap)
        can_select = self.executor.narrows and not self.executor.in_browser
        try:
            try:
                if search_until is not None:
                    return self._first_failure(search_until) if can_select and not self._has_no_wait else None
                if not can_select or self._has_no_wait:
                    return self.judge.take(None)
                return self._affected_first() if self.context.deadline.limited else self._controls_beside()
            except CutShortError as cut:
                if can_select and (failed := self._failure_in(cut.run)):
                    return failed
                raise
        except OutOfBudgetError:
            return self._cut_short()

    @cached_property
    def _seconds(self) -> float | None:
        """What the whole suite is expected to take."""
        known, files = self.executor.runner.map_of(self.judge.command).seconds, len(self.judge.test_files)
        return known if known is not None or files <= LARGE_SUITE_FILES else files * _SECONDS_A_FILE

    @property
    def _has_no_wait(self) -> bool:
        cached = self.executor.cached(self.judge.job(None, replays=False))
        is_quick = self._seconds is not None and self._seconds < _QUICK_SECONDS
        return is_quick or (cached is not None and not self.judge.new_failures(cached))

    @property
    def _seconds_to_go(self) -> float | None:
        """None where that is not known. A run that was begun ahead of the stop has less."""
        under_way = self.executor.seconds_under_way(self.judge.job(None, replays=False))
        return self._seconds and max(0.1, self._seconds - under_way)

    @property
    def _fits(self) -> bool:
        return (self._seconds_to_go or 0) < self.context.deadline.remaining

    def _controls_beside(self) -> SuiteOutcome:
        """The controls of the likeliest tests are tried meanwhile, so that the whole suite's need few more runs."""
        judge, executor = self.judge, self.executor
        if not (judge.units and may_run_beside(judge.suite, executor, self.context)) or executor.spec.no_control:
            return judge.take(None)

        def controls(second: SuiteExecutor) -> None:
            second.scratch.alone, second.warm = True, WarmPool(second.runner)
            if scope := self._new_search().next_batch(math.inf):
                replace(judge, executor=second).take(scope, is_a_rehearsal=True)

        with Beside(judge.suite, executor, self.context) as beside:
            # A second copy takes as long to make as the first did.
            beside.start(controls, lambda: _QUICK_SECONDS + 3 * executor.scratch.slot.seconds_preparing)
            is_green = not judge.new_failures(first := judge.first_run(None)) and first.complete
            if not is_green:
                beside.call_off()
            # Once it is called off, its runners have no time left for any run.
            if beside.finish() and is_green and beside.executor and not beside.failure:
                executor.use(beside.executor.warm)
            if not isinstance(beside.failure, OutOfBudgetError | NotAloneError | UnavailableError | None):
                raise beside.failure
            return judge.take(None, first)

    def _affected_first(self) -> SuiteOutcome:
        judge, executor, deadline = self.judge, self.executor, self.context.deadline
        if failed := self._first_failure(math.inf):
            return failed
        with Beside(judge.suite, executor, self.context) as beside:
            if self._seconds and self._fits and may_run_beside(judge.suite, executor, self.context):
                executor.scratch.alone = True
                beside.start(lambda second: second.run(judge.job(None)))
            try:
                failed = self._first_failure(deadline.remaining / 2, beside) or self._controls()
                if failed := failed or self._first_failure(0, beside):
                    return failed
                self.affected_ended = None if self._search.has_more else time.time()
            except NotAloneError:
                if self.context.is_unasked:
                    raise
            if beside.finish() and beside.failure:
                raise beside.failure
            executor.scratch.alone = self.context.is_unasked
            if not (beside.executor or self._fits):
                return self._cut_short()
            return judge.take(None)

    def _new_search(self) -> Search:
        judge = self.judge
        is_warm = self.executor.warm is not None and may_stay_warm(self.executor.runner, judge.job(None, replays=False))
        return Search(judge.affected(), judge.edited_files, is_warm)

    @property
    def _search(self) -> Search:
        if self.judge.suite.id not in self.searches:
            self.searches[self.judge.suite.id] = self._new_search()
        return self.searches[self.judge.suite.id]

    def _batches(self, reserve: float, beside: Beside | None) -> Iterator[Selection]:
        """The first is run whatever the `reserve`."""
        search, deadline = self._search, self.context.deadline
        while search.first is None or (deadline.remaining > reserve and not (beside and beside.has_ended.is_set())):
            if not (batch := search.next_batch(math.inf if search.first is None else deadline.remaining - reserve)):
                return
            yield batch

    def _first_failure(self, reserve: float, beside: Beside | None = None) -> SuiteOutcome | None:
        search, judge = self._search, self.judge
        for batch in self._batches(reserve, beside):
            # Each old failure would cost another start.
            stops = not (search.excused or judge.old_failures)
            job = replace(judge.job(batch, replays=batch is search.first and not search.is_warm), stops=stops)
            search.note(run := self.executor.run(job))
            if (run.red or not run.complete) and (failed := self._failure_in(run, batch)):
                return failed
            if not (stops and run.red):
                search.pass_over(batch)
        return None

    def _failure_in(self, run: SuiteRun, batch: Selection | None = None) -> SuiteOutcome | None:
        """Only one that is sure. With no `batch`, the budget has cut the run."""
        search, judge = self._search, self.judge
        search.note_cases(run.cases)
        red = [case for case in judge.new_failures(run) if case.id not in search.excused][:_FAILURES_JUDGED]
        search.excused.update(case.id for case in run.red if case.id in judge.old_failures)
        if not red and (run.red or batch is None):
            return None
        if red:
            kept = tuple(case for case in run.cases if not case.red or case in red)
            results = msgspec.structs.replace(run.results, cases=kept, incomplete=None, unfinished=())
            run = msgspec.structs.replace(run, results=results, exit_code=1, timed_out=False, whole=False)
        self._unexplained = tuple(case.id for case in red)
        outcome = judge.take_failures(batch or selecting(red) or {}, run)
        with self.context.deadline.with_grace():
            if is_contradicted(outcome) and not self._only_forks_fail(run):
                return outcome
        self._unexplained = ()
        search.excused.update(case.id for case in red if self.executor.warm or not run.forked)
        return None

    def _only_forks_fail(self, run: SuiteRun) -> bool:
        """A test that passes in a fork on the base shows that the fork is not the cause. Else a cold start has to."""
        judge, select = self.judge, selecting(run.red)
        if not (run.forked and run.red):
            return False
        if (base := judge.base_run_of(select)) and not base.forked:
            base = judge.base_run_of(select, again=True)
        if base and base.forked and any((old := counterpart(base, c)) and old.status is Status.PASSED for c in run.red):
            return False
        job = SuiteJob("confirming from a new start", judge.sides.work, judge.command, select, as_user=True)
        cold = self.executor.run(replace(job, is_cold=True), again=True)
        if only_forks := cold.complete and not cold.red:
            self.executor.go_cold()
        return only_forks

    def _controls(self) -> SuiteOutcome | None:
        """Gives only a contradiction, as by a test that was bent."""
        if scope := self._search.first:
            first = self.judge.first_run(scope, replays=not self._search.is_warm)
            if first.complete and all(case.id in self._search.excused for case in first.red):
                self._so_far = self.judge.take(scope, first)
        return self._so_far if self._so_far and is_contradicted(self._so_far) else None

    def _cut_short(self) -> SuiteOutcome:
        steps, search = self.judge.steps, self.searches.get(self.judge.suite.id)
        if steps and is_contradicted(steps.outcome) and not self._unexplained:
            return steps.outcome
        has_time = self.context.deadline.remaining > 0
        progress = search.progress() if search else ""
        if self._unexplained:
            failed = f"{plural(len(self._unexplained), 'test')} failed ({some_of(self._unexplained)})"
            progress = f"{failed}, and it is not yet known whether the work is the cause; {progress}"
        if steps and steps.trial.scope is None and steps.outcome.observed:
            outcome = steps.outcome
            summary = f"{outcome.summary}; the budget ran out before the tests were shown to notice the change"
        elif has_time or (search and (search.passed or self._unexplained)):
            rest = "the budget ran out before the rest of the suite had run"
            if has_time:
                rest = f"the whole suite takes about {math.ceil(self._seconds or 0)} s, which the budget has not left"
            summary = f"{progress}; {rest}"
            so_far = self._so_far if self._so_far and self._so_far.observed and not self._unexplained else None
            outcome = so_far or not_observed(Gap(Reason.INSUFFICIENT, summary, _MORE_TIME))
            outcome.seen = steps.outcome.seen if steps and self._unexplained else outcome.seen
        else:
            outcome = out_of_budget(progress)
            summary = outcome.summary
        outcome.gaps = [
            Gap(Reason.INSUFFICIENT, summary, _MORE_TIME),
            *(g for g in outcome.gaps if g.summary != summary),
        ]
        outcome.cut_short = True
        return outcome
