"""Runs one suite: the whole of it, or under a budget its affected tests first."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from couldfail.checks.suite import rules
from couldfail.checks.suite.large_suite import is_too_large, note_seconds, scope_in, what_remains
from couldfail.checks.suite.steps import Steps
from couldfail.checks.suite.suite import Suite, SuiteOutcome, not_observed
from couldfail.core.contract import Waiver
from couldfail.core.globs import is_within
from couldfail.core.roles import Role, family_of, named_as_tests
from couldfail.core.verdict import Gap, Reason
from couldfail.engine.related_tests import likeliest_files, related_files
from couldfail.engine.replay_job import Comparison, comparison_of, within
from couldfail.engine.sides import Sides
from couldfail.engine.suite_executor import SuiteExecutor, SuiteJob
from couldfail.engine.test_definitions import Catalogue, edited_tests
from couldfail.engine.trial import Trial
from couldfail.engine.units import ChangedUnit
from couldfail.runners import playwright
from couldfail.runners.families import family_for
from couldfail.runners.plan import Selection
from couldfail.runners.registry import runners, runners_of
from couldfail.runners.replay import Ended, ReplayJob
from couldfail.runners.runner import Capability
from couldfail.workspace.locks import OutOfBudgetError

_AFFECTED_FILES = 12
_MORE_TIME = "Verify again with a larger --budget or none. After --detach, `couldfail log` will have the whole verdict."


def out_of_budget(remains: str = "") -> SuiteOutcome:
    return not_observed(Gap(Reason.INSUFFICIENT, f"the budget ran out before the tests had run{remains}", _MORE_TIME))


@dataclass
class SuiteCheck:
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
        self.code = [change for change in self.sides.code if change.path in paths]
        self._base, self._work = Catalogue(self.sides.base), Catalogue(self.sides.work)
        self._changed = [c for c in self.sides.tests if c.role is not Role.HARNESS and self._may_hold_tests(c.path)]
        self._edited = edited_tests(self._changed, self._base, self._work)
        self._steps: Steps | None = None
        self._files: list[str] = []
        """Under a budget, those with tests, the likeliest to notice the change first."""
        self._done: set[str] = set()
        self._comparison = cache(self._comparison_of)

    def run(self) -> SuiteOutcome:
        if missing := self.executor.unmet_needs(self.sides.work):
            gap = Gap(Reason.UNAVAILABLE, f"the tests need {', '.join(missing)}", str(rules.INFRASTRUCTURE.next))
            return not_observed(gap)
        so_far = None
        try:
            if scope := self._affected():
                so_far = self._judge(scope)
                if any(map(rules.contradicts, so_far.findings)):
                    return so_far
            return self._judge(None)
        except OutOfBudgetError:
            return self._cut_short(so_far)

    def _cut_short(self, affected: SuiteOutcome | None) -> SuiteOutcome:
        latest = self._steps.outcome if self._steps else None
        if latest and any(map(rules.contradicts, latest.findings)):
            return latest
        whole_ran = self._steps is not None and self._steps.trial.scope is None
        outcome = latest if whole_ran or affected is None else affected
        remains = "" if whole_ran else what_remains(self._files, self._done)
        if outcome is None or not outcome.observed:
            return out_of_budget(remains)
        rest = "its controls had ended" if whole_ran else f"the rest of the suite had run{remains}"
        tests = outcome.summary if whole_ran else f"{outcome.summary} of the affected tests"
        outcome.gaps.insert(0, Gap(Reason.INSUFFICIENT, f"{tests}; the budget ran out before {rest}", _MORE_TIME))
        return outcome

    def _watched(self) -> dict[str, tuple[int, ...]]:
        lines: dict[str, set[int]] = defaultdict(set)
        for unit in (*self.units, *self.others):
            if unit.path in self.sides.work and self._can_watch(unit.path):
                lines[unit.path] |= unit.own_lines if unit.is_code else set()
        return {path: tuple(sorted(lines[path])) for path in sorted(lines)}

    def _judge(self, scope: Selection | None) -> SuiteOutcome:
        job = SuiteJob(
            "on the work" if scope is None else "the affected tests",
            self.sides.work,
            self.command,
            scope,
            watch=self._watched(),
            as_user=True,
            replay=self._job_for_forks(),
        )
        if scope is None:
            note_seconds(self.executor.scratch, None)
        first = self.executor.run(job)
        if scope is None:
            note_seconds(self.executor.scratch, first)
        elif first.complete:
            self._done.update(path for path, names in scope.items() if names is None)
        if any(isinstance(each, Ended) for each in first.replayed) and (first.red or first.exit_code):
            # Tests that ran a second time may have upset what ends the session.
            first = self.executor.run(replace(job, replay=None), again=True)
        elif first.red and self.executor.history and self.executor.history[-1]["cached"]:
            first = self.executor.run(job, again=True)
        elif not first.complete and first.exit_code in (-9, 137) and not first.timed_out:
            # Once may be the system short of memory. Twice is the suite's own doing.
            first = self.executor.run(job, again=True)
        trial = Trial(
            self.executor,
            self.sides,
            self._base,
            self._work,
            self.command,
            self.suite.base_command,
            self.code,
            self._edited,
            scope,
            first,
        )
        families = [runner.FAMILY for runner in runners_of(first.results.format) if first.can(Capability.REPLAYS)]
        comparison = self._comparison(families[0]) if families else None
        self._steps = Steps(
            trial, self.units, self.others, self.excused, self.waivers, self.intent, comparison, self.is_refactor
        )
        return self._steps.take()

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

    def _affected(self) -> Selection | None:
        if not self.executor.scratch.deadline.limited or not self.executor.narrows or self.executor.in_browser:
            return None
        candidates = [path for path in named_as_tests(self.sides.work.paths) if self._may_hold_tests(path)]
        inline = [change.path for change in self.code if family_for(change.path).tests_in_source]
        edited, sides = [change.path for change in self._changed], self.sides
        if not is_too_large(self.executor.scratch, len(candidates)):
            files = related_files(self.code, [*candidates, *inline], sides.work)[:_AFFECTED_FILES]
            self._files = list(dict.fromkeys([*files, *candidates]))
            return dict.fromkeys([*edited, *files])
        ranked = likeliest_files(self.code, [*candidates, *inline], sides.work)
        self._files = list(dict.fromkeys([*ranked, *candidates]))
        work = SuiteJob("the likeliest tests", sides.work, self.command, watch=self._watched(), as_user=True)
        base = SuiteJob("on the base", sides.base, self.suite.base_command) if self.suite.base_command else None
        return scope_in(self.executor, work, base, edited, ranked, self._done)

    def _may_hold_tests(self, path: str) -> bool:
        family = family_of(path)
        in_fixtures = any(folder in path.split("/") for folder in ("fixtures", "testdata", "__fixtures__"))
        known = family is not None and self.suite.family in (None, family)
        return known and is_within(path, self.suite.spec.dir) and not in_fixtures
