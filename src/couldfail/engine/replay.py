"""Has the probes compare base and work, and confirms what they find on the base's own code."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from couldfail.core.cases import Case
from couldfail.core.evidence import Replayed
from couldfail.engine.replay_job import Comparison, within
from couldfail.engine.sameness import callers_vouch, is_settled, sameness
from couldfail.engine.suite_job import SuiteJob
from couldfail.engine.suite_run import selecting
from couldfail.engine.trial import Trial
from couldfail.engine.unit_reach import UnitReach
from couldfail.engine.units import ChangedUnit
from couldfail.runners.replay import Compared, Confirmed, Difference, Ended, Lone, NotCompared, Record, ReplayJob
from couldfail.runners.runner import Capability
from couldfail.workspace.trees import Tree

_TESTS_PER_UNIT = 12
_FILES_PER_UNIT = 3
_UNCONFIRMED = "seemed to differ, which a run on the base did not confirm"


@dataclass
class Replay:
    trial: Trial
    comparison: Comparison | None
    seconds: float = 0.0

    @property
    def _units(self) -> Sequence[ChangedUnit]:
        return self.comparison.units if self.comparison else ()

    @cached_property
    def _records(self) -> list[Record]:
        trial, comparison = self.trial, self.comparison
        if comparison is None or not trial.first.can(Capability.REPLAYS):
            return []
        records = trial.first.replayed
        if ended := [each.seconds for each in records if isinstance(each, Ended)]:
            self.seconds += max(ended)
        elif tests := self._tests():
            job = within(comparison.job, trial.executor.scratch.deadline.remaining)
            records = self._run("comparing base and work", trial.sides.work, job, tests)
        return [each for each in records if _is_about(each, len(comparison.units))]

    def _tests(self) -> list[Case]:
        trial, reach = self.trial, UnitReach(self.trial)
        tests: list[Case] = []
        for unit in self._units:
            if reach.is_entered(unit) or unit.is_removed:
                cases = [case for case in trial.related if reach.reaches(case, unit) or unit.is_removed]
                files = list(dict.fromkeys(case.file for case in cases))[:_FILES_PER_UNIT]
                tests += trial.affordable([case for case in cases if case.file in files], 0.1, _TESTS_PER_UNIT)
        return tests

    def _run(self, step: str, tree: Tree, job: ReplayJob, tests: Sequence[Case]) -> tuple[Record, ...]:
        trial, started = self.trial, time.monotonic()
        sealed = not (job.seal and trial.first.can(Capability.REPLAYS_IN_FORKS))
        limit = 2 * trial.time_limit(tests) + 10 * job.seconds
        # Such a probe chooses its tests and calls by the lines that they run.
        is_guided = trial.first.can(Capability.REPLAYS_IN_FORKS) and not job.confirm
        watch = {path: tuple(file.lines) for path, file in trial.first.reach.items() if is_guided and path in job.files}
        run = trial.executor.run(
            SuiteJob(step, tree, trial.command, selecting(tests), limit, watch, replay=job, sealed=sealed)
        )
        self.seconds += time.monotonic() - started
        return run.replayed

    def units_of(self, record: Difference | Lone) -> list[ChangedUnit]:
        return [self._units[number] for number in record.units]

    def tests_of(self, record: Difference | Lone) -> list[Case]:
        """The one whose call it was, or all of its file where no more is known."""
        return [case for case in self.trial.passing if record.test in (case.id, case.file)]

    @property
    def differences(self) -> list[Difference]:
        return [each for each in self._records if isinstance(each, Difference)]

    @property
    def lone_inputs(self) -> list[Lone]:
        return [each for each in self._records if isinstance(each, Lone)]

    @property
    def differing(self) -> set[ChangedUnit]:
        return {unit for each in self.differences for unit in self.units_of(each)}

    @property
    def settled(self) -> set[ChangedUnit]:
        """Those about which the tests' own kills could show no more."""
        return {unit for number, unit in enumerate(self._units) if is_settled(number, self._records)}

    def callers_vouch(self, difference: Difference) -> bool:
        return all(callers_vouch(number, self._records) for number in difference.units)

    @property
    def untold_renames(self) -> set[ChangedUnit]:
        """No test can run these on the base. They differ from it, though not on any input of the tests."""
        on_own_input = {unit for each in self.differences if each.is_own for unit in self.units_of(each)}
        return self.differing.intersection(self.comparison.renamed if self.comparison else ()) - on_own_input

    def confirm(self, differences: Sequence[Difference]) -> None:
        """Drops those that rest on objects which the work had built, unless the base's own show them too."""
        trial, comparison = self.trial, self.comparison
        doubtful = [each for each in differences if not each.is_exact]
        if not (doubtful and comparison):
            return
        job = replace(comparison.job, confirm=tuple((each.test, each.key) for each in doubtful))
        tests = [case for each in doubtful for case in self.tests_of(each)]
        # The work's tests may use names that the base lacks.
        trees = {tree.id: tree for tree in (trial.sides.base_code, trial.sides.base)}
        keys: set[str] = set()
        for tree in trees.values():
            if tests and not keys.issuperset(each.key for each in doubtful):
                records = self._run("confirming a difference on the base", tree, job, tests)
                keys |= {each.key for each in records if isinstance(each, Confirmed)}
        for each in doubtful:
            place = self._records.index(each)
            doubts = [NotCompared(number, _UNCONFIRMED, is_unsteady=not each.is_inner) for number in each.units]
            self._records[place : place + 1] = [replace(each, is_exact=True)] if each.key in keys else doubts

    def sameness_of(self, unit: ChangedUnit) -> tuple[bool, str]:
        if self.comparison is None:
            return False, ""
        unit = next((new for new, old in self.comparison.renamed.items() if old is unit), unit)
        if unit not in self._units:
            return False, ""
        number = self._units.index(unit)
        return sameness(number, self.comparison.job.units[number], self._records)

    def evidence(self) -> Replayed | None:
        if self.comparison is None or "_records" not in vars(self):
            return None
        reach, records = UnitReach(self.trial), self._records
        units = enumerate(self.comparison.job.units)
        rewritten = {n for n, unit in units if unit.is_function and unit.base and unit.work}
        reached = {n for n in rewritten if reach.is_entered(self._units[n])}
        recorded = {each.unit for each in records if isinstance(each, Compared)}
        recorded.update(*(each.units for each in self.differences))
        whys = {each.unit: each.why for each in reversed(records) if isinstance(each, NotCompared)}
        left = {
            self._units[n].name: whys.get(n, "is reached by no call that was recorded")
            for n in sorted(reached - recorded)
        }
        left |= {
            self._units[each.unit].name: each.why
            for each in records
            if isinstance(each, NotCompared) and each.is_unsteady
        }
        return Replayed(len(reached), len(reached & recorded), round(self.seconds, 3), left)


def _is_about(record: Record, units: int) -> bool:
    """Judged code can write to the file of records too."""
    if isinstance(record, Difference | Lone):
        return bool(record.units) and all(0 <= number < units for number in record.units)
    return isinstance(record, Compared | NotCompared) and 0 <= record.unit < units
