"""Puts together what the five steps need, for the whole of one suite or for a part of it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from couldfail.checks.suite.failing_tests import is_as_before
from couldfail.checks.suite.steps import Steps
from couldfail.checks.suite.suite import Suite, SuiteOutcome
from couldfail.core.cases import Case
from couldfail.core.contract import Waiver
from couldfail.core.globs import is_within
from couldfail.core.roles import Role, family_of, named_as_tests
from couldfail.engine.affected_tests import Candidate, affected
from couldfail.engine.replay_job import Comparison, comparison_of, within
from couldfail.engine.sides import Sides
from couldfail.engine.suite_executor import SuiteExecutor
from couldfail.engine.suite_job import SuiteJob
from couldfail.engine.suite_run import SuiteRun
from couldfail.engine.test_definitions import Catalogue, edited_tests
from couldfail.engine.trial import Trial
from couldfail.engine.units import ChangedUnit
from couldfail.runners import playwright
from couldfail.runners.families import family_for
from couldfail.runners.plan import Selection
from couldfail.runners.registry import runners, runners_of
from couldfail.runners.replay import Ended, ReplayJob
from couldfail.runners.runner import Capability


@dataclass
class SuiteJudge:
    suite: Suite
    command: str
    executor: SuiteExecutor
    sides: Sides
    units: Sequence[ChangedUnit]
    """Those that it has to show something about."""
    others: Sequence[ChangedUnit]
    """The rest that a test could notice."""
    excused: Sequence[ChangedUnit]
    """Those of `units` that a person has accepted."""
    waivers: Sequence[Waiver]
    intent: str | None
    is_refactor: bool

    def __post_init__(self) -> None:
        paths = {unit.path for unit in self.units}
        self._code = [change for change in self.sides.code if change.path in paths]
        self._base, self._work = Catalogue(self.sides.base), Catalogue(self.sides.work)
        self._changed = [c for c in self.sides.tests if c.role is not Role.HARNESS and self._may_hold_tests(c.path)]
        self._edited = edited_tests(self._changed, self._base, self._work)
        self._comparison = cache(self._comparison_of)
        self.steps: Steps | None = None
        """The latest."""

    @cached_property
    def test_files(self) -> list[str]:
        inline = [change.path for change in self._code if family_for(change.path).tests_in_source]
        return [*filter(self._may_hold_tests, named_as_tests(self.sides.work.paths)), *inline]

    @property
    def edited_files(self) -> list[str]:
        return [change.path for change in self._changed]

    def affected(self) -> Iterator[Candidate]:
        changes = [change for change in self.sides.changes if change.role is not Role.TEST]
        return affected(changes, self.test_files, self.sides.work, self.executor.runner.map_of(self.command))

    @cached_property
    def _known_base(self) -> SuiteRun | None:
        command = self.suite.base_command
        return self.executor.results_on(self.sides.base, command) if command else None

    @cached_property
    def old_failures(self) -> dict[str, Case]:
        """By id, where the base's results are known. Those in a file that the work has edited are its own affair."""
        red = self._known_base.red if self._known_base and not self.suite.spec.all_green else ()
        return {case.id: case for case in red if case.file not in self.edited_files}

    def new_failures(self, run: SuiteRun) -> list[Case]:
        return [case for case in run.red if not is_as_before(self.old_failures.get(case.id), case)]

    def base_run_of(self, select: Selection | None, *, again: bool = False) -> SuiteRun | None:
        return self.steps.trial.on_base(select, again=again, repeat="all") if self.steps else None

    def job(self, scope: Selection | None, *, replays: bool = True) -> SuiteJob:
        return SuiteJob(
            "on the work" if scope is None else "the affected tests",
            self.sides.work,
            self.command,
            scope,
            watch=self._watched,
            as_user=True,
            replay=self._job_for_forks() if replays else None,
        )

    def first_run(self, scope: Selection | None, *, replays: bool = True) -> SuiteRun:
        job, executor = self.job(scope, replays=replays), self.executor
        first = executor.run(job)
        if any(isinstance(each, Ended) for each in first.replayed) and (first.red or first.exit_code):
            # Tests that ran a second time may have upset what ends the session.
            return executor.run(replace(job, replay=None), again=True)
        if self.new_failures(first) and executor.history and executor.history[-1]["cached"]:
            return executor.run(job, again=True)
        if not first.complete and first.exit_code in (-9, 137) and not first.timed_out:
            # Once may be the system short of memory. Twice is the suite's own doing.
            return executor.run(job, again=True)
        return first

    def take(
        self, scope: Selection | None, first: SuiteRun | None = None, *, is_a_rehearsal: bool = False
    ) -> SuiteOutcome:
        """A rehearsal is only there to make the runs that the whole suite's steps will ask for."""
        first = first or self.first_run(scope, replays=not is_a_rehearsal)
        return self._steps_for(scope, first, compares=not is_a_rehearsal).take()

    def take_failures(self, scope: Selection, first: SuiteRun) -> SuiteOutcome:
        return self._steps_for(scope, first, compares=False).take_failures()

    def _steps_for(self, scope: Selection | None, first: SuiteRun, *, compares: bool) -> Steps:
        trial = Trial(
            self.executor,
            self.sides,
            self._base,
            self._work,
            self.command,
            self.suite.base_command,
            self._code,
            self._edited,
            scope,
            first,
            self._known_base if first.red else None,
        )
        families = [runner.FAMILY for runner in runners_of(first.results.format) if first.can(Capability.REPLAYS)]
        comparison = self._comparison(families[0]) if families and compares else None
        self.steps = Steps(
            trial, self.units, self.others, self.excused, self.waivers, self.intent, comparison, self.is_refactor
        )
        return self.steps

    @cached_property
    def _watched(self) -> dict[str, tuple[int, ...]]:
        lines: dict[str, set[int]] = defaultdict(set)
        for unit in (*self.units, *self.others):
            if unit.path in self.sides.work and self._can_watch(unit.path):
                lines[unit.path] |= unit.own_lines if unit.is_code else set()
        return {path: tuple(sorted(lines[path])) for path in sorted(lines)}

    def _can_watch(self, path: str) -> bool:
        """For a browser suite, a bundler and a server read much that no page uses. Templates are read when needed."""
        in_process = self.suite.family != playwright.FAMILY and (
            family_of(path) == self.suite.family or "templates/" in path
        )
        return in_process or not self.executor.in_browser

    def _comparison_of(self, family: str) -> Comparison | None:
        if self.suite.spec.no_control or self.executor.in_browser or not (self.units and self.executor.narrows):
            return None
        return comparison_of((*self.units, *self.others), self.sides, family, thorough=self.is_refactor)

    def _job_for_forks(self) -> ReplayJob | None:
        """For a runner that can replay as the first run ends. Which runner it is shows only in that run."""
        family = next(runner.FAMILY for runner in runners() if Capability.REPLAYS_IN_FORKS in runner.CAPABILITIES)
        comparison = self._comparison(family) if self.suite.family in (None, family) else None
        if comparison is None or not comparison.job.seal:
            return None
        return within(comparison.job, self.executor.scratch.deadline.remaining)

    def _may_hold_tests(self, path: str) -> bool:
        family = family_of(path)
        in_fixtures = any(folder in path.split("/") for folder in ("fixtures", "testdata", "__fixtures__"))
        known = family is not None and self.suite.family in (None, family)
        return known and is_within(path, self.suite.spec.dir) and not in_fixtures
