"""Tries mutants against one suite, with only those of its tests whose failure would mean something."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from couldfail.core import controls
from couldfail.core.cases import Case, Status
from couldfail.core.controls import catches
from couldfail.core.errors import UnavailableError
from couldfail.engine.mutation import EveryMutant, Fate
from couldfail.engine.sides import Sides
from couldfail.engine.suite_executor import SuiteExecutor
from couldfail.engine.suite_job import SuiteJob
from couldfail.engine.suite_run import SuiteRun, selecting
from couldfail.engine.test_definitions import Catalogue
from couldfail.engine.trial import Trial
from couldfail.pipeline.score import noop_edits
from couldfail.runners.families import family_for
from couldfail.runners.runner import Capability
from couldfail.sandbox.methods import INSTALL
from couldfail.syntax.mutants import Mutant, apply

_QUIET_RUNS = 2
_QUIET_RUNS_ONCE_FLAKY = 4
_MOST_REPEATS = 12


@dataclass
class MutationRun:
    executor: SuiteExecutor
    catalogue: Catalogue
    command: str
    first: SuiteRun
    flaky: set[str] = field(default_factory=set)
    fates: dict[Mutant, Fate] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._trial = self._trial_of(self.first)
        self._witnesses = {case.id for case in self._trial.passing if not case.failed_attempts}
        self._killers: dict[Mutant, set[str]] = {}

    def run(self, mutants: Sequence[Mutant]) -> None:
        """Raises where the suite is too unsteady for a kill to be believed."""
        if not mutants or not self._witnesses:
            return
        if len(self._trial.safe_to_try(mutants)) < len(mutants):
            raise UnavailableError(f"mutants could delete, write, spawn or send, and no sandbox can start. {INSTALL}")
        self._steady(mutants)
        self._without_readers({mutant.path for mutant in mutants})
        trial = self._trial
        self.fates = {m: Fate.UNREACHED for m in mutants if not self._witnesses or trial.never_runs(m.path, m.line)}
        if trial.first.can(Capability.FORKS_MUTANTS):
            self._in_forks([m for m in mutants if m not in self.fates and not trial.runs_at_import(m.path, m.line)])
        for mutant in mutants:
            if mutant not in self.fates:
                self.fates[mutant] = self._plainly(mutant)
        if self._killers:
            self._repeat({})
        self.fates |= {m: Fate.SURVIVED for m, killers in self._killers.items() if killers <= self.flaky}

    def _trial_of(self, run: SuiteRun) -> Trial:
        work = self.catalogue.tree
        sides = Sides(work, work, (), ())
        return Trial(self.executor, sides, self.catalogue, self.catalogue, self.command, None, (), (), None, run)

    def _not_passing(self, run: SuiteRun) -> set[str]:
        now = run.by_id()
        return self._witnesses - {c.id for c in now.values() if c.status is Status.PASSED and not c.failed_attempts}

    def _repeat(self, watch: dict[str, tuple[int, ...]]) -> SuiteRun:
        run = self.executor.run(
            SuiteJob("once more, unchanged", self.catalogue.tree, self.command, watch=watch, as_user=True), again=True
        )
        if not run.complete:
            raise UnavailableError(f"the suite ran to its end once, and then did not: {run.results.incomplete}")
        self.flaky |= self._not_passing(run)
        self._witnesses -= self.flaky
        return run

    def _steady(self, mutants: Sequence[Mutant]) -> None:
        """Repeats the suite until no further test turns out to be flaky."""
        lines: dict[str, set[int]] = defaultdict(set)
        for mutant in mutants:
            lines[mutant.path].add(mutant.line)
        watch = {path: tuple(sorted(numbers)) for path, numbers in lines.items()}
        quiet = 0
        for _ in range(_MOST_REPEATS):
            known = len(self.flaky)
            self._trial = self._trial_of(self._repeat(watch))
            quiet = quiet + 1 if len(self.flaky) == known else 0
            if quiet >= (_QUIET_RUNS_ONCE_FLAKY if self.flaky else _QUIET_RUNS):
                return
        raise UnavailableError(f"the suite is too flaky to score: new tests kept failing over {_MOST_REPEATS} repeats")

    def _without_readers(self, paths: Collection[str]) -> None:
        sources = [source for path in sorted(paths) if (source := self.catalogue.source(path))]
        for edit in (noop_edits.respaced, noop_edits.commented):
            edits = {source.path: edit(source) for source in sources}
            job = SuiteJob("with edits that change nothing", self.catalogue.tree, self.command, edits=edits)
            run = self.executor.run(job, again=True)
            if run.complete:
                self._witnesses -= self._not_passing(run)
                return
        raise UnavailableError(f"the suite stops running once a comment is added to the source. Its log: {run.log}")

    def _in_forks(self, mutants: Sequence[Mutant]) -> None:
        """Only a kill is believed: a fork misses what a function did at import, or did once for several tests."""
        once = EveryMutant(self._trial, witnesses=self._witnesses).in_forks(mutants)
        twice = EveryMutant(self._trial, witnesses={case.id for case in once.values()}).in_forks(list(once))
        self.fates |= dict.fromkeys(twice, Fate.KILLED)
        self._killers |= {mutant: {case.id} for mutant, case in twice.items()}

    def _plainly(self, mutant: Mutant) -> Fate:
        run = self._mutated(mutant, None)
        killers = self._asserting(run)
        if killers and (again := killers.keys() & self._asserting(self._mutated(mutant, list(killers.values())))):
            self._killers[mutant] = again
            return Fate.KILLED
        before = {case.id for case in self.first.red}
        red = [case for case in run.red if case.id not in before]
        if family_for(mutant.path).compiled and not run.timed_out and any(case.whole_file for case in red):
            return Fate.INVALID
        return Fate.CRASHED if red or not run.complete else Fate.SURVIVED

    def _mutated(self, mutant: Mutant, tests: Sequence[Case] | None) -> SuiteRun:
        work, select = self.catalogue.tree, None if tests is None else selecting(tests)
        edits = {mutant.path: apply(work.text(mutant.path) or "", mutant)}
        step = f"with {mutant.path}:{mutant.line} mutated"
        return self.executor.run(
            SuiteJob(step, work, self.command, select, self._trial.time_limit(), edits=edits), again=True
        )

    def _asserting(self, run: SuiteRun) -> dict[str, Case]:
        red = (case for case in run.red if case.id in self._witnesses)
        return {case.id: case for case in red if catches(self._trial.ending_of(case), controls.MUTANT)}
