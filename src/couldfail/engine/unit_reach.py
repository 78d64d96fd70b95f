"""What the first run recorded about the units of a change."""

from functools import cache

from couldfail.core.cases import Case
from couldfail.engine.trial import Trial
from couldfail.engine.units import ChangedUnit
from couldfail.runners.reach import FileReach
from couldfail.runners.runner import Capability


class UnitReach:
    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self.runs, self._who = cache(self._runs), cache(self._who_enters)

    def _runs(self, unit: ChangedUnit) -> bool | None:
        """Whether the tests run one of its changed lines, or read it. None where nothing was recorded."""
        trial, file = self.trial, self.trial.first.reach.get(unit.path, FileReach())
        if unit.is_removed and unit.is_function:
            return False
        if unit.is_code and not unit.lines:
            return True if file.loaded else False if trial.never_runs(unit.path, unit.line) else self._unrecorded(unit)
        if not unit.is_code:
            if file.loaded or (file.readers and not unit.has_grammar):
                return True
            return False if unit.is_removed or trial.never_runs(unit.path, unit.line) else self._unrecorded(unit)
        known = [who for line in unit.lines if (who := trial.who_runs(unit.path, line)) is not None]
        if known:
            return any(known)
        if (entered := self._who(unit)) is not None and unit.is_function:
            return bool(entered)
        return True if file.loaded and not unit.is_function else self._unrecorded(unit)

    def _unrecorded(self, unit: ChangedUnit) -> bool | None:
        """A file of another kind can still be read by a child process, which the tests would have to name."""
        first = self.trial.first
        is_foreign = not (first.is_of_its_family(unit.path) or first.opened_browser)
        sees = first.can(Capability.RECORDS_REACH if unit.has_grammar else Capability.RECORDS_READS)
        return False if is_foreign and sees and not self.trial.tests_name(unit.path) else None

    def lines_not_run(self, unit: ChangedUnit) -> list[int]:
        return [line for line in unit.lines if self.trial.never_runs(unit.path, line)]

    def may_reach(self, case: Case, unit: ChangedUnit) -> bool:
        """What ran for just one test may have left its result for the others, in a cache or a fixture."""
        who = self._who(unit) if unit.is_function else None
        return (who is not None and len(who) == 1 and who <= self.trial.now.keys()) or self.reaches(case, unit)

    def reaches(self, case: Case, unit: ChangedUnit) -> bool:
        """True where that is not known."""
        if unit.is_removed and unit.is_code:
            return not self.trial.never_runs(unit.path, 0)
        if unit.is_function and (who := self._who(unit)) is not None:
            return not who.isdisjoint((case.id, case.file, ""))
        if unit.routine and not unit.has_grammar and not self.trial.first.opened_browser:
            # Runners read manifests as they start, which ties those to no test.
            return not {case.id, case.file}.isdisjoint(self.trial.first.reach.get(unit.path, FileReach()).readers)
        return self.runs(unit) is not False

    def is_entered(self, unit: ChangedUnit) -> bool:
        return bool(self._who(unit))

    def runs_at_import(self, unit: ChangedUnit) -> bool:
        return "" in (self._who(unit) or ())

    def _who_enters(self, unit: ChangedUnit) -> set[str] | None:
        known = [who for line in unit.own_lines if (who := self.trial.who_runs(unit.path, line)) is not None]
        return {each for who in known for each in who} if known else None
