"""Finds the evidence for each unit, with as few runs as the first run's record allows."""

import math
import re
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from couldfail.core.cases import Case
from couldfail.core.roles import Role
from couldfail.core.text import one_line, some_of
from couldfail.core.units import Evidence
from couldfail.engine.mutant_selection import by_statement, passing_calls_cannot_show
from couldfail.engine.mutation import Fate, Group, Mutation
from couldfail.engine.replay import Replay
from couldfail.engine.revert import Revert
from couldfail.engine.trial import Trial
from couldfail.engine.unit_reach import UnitReach
from couldfail.engine.units import ChangedUnit
from couldfail.syntax.mutants import Mutant
from couldfail.syntax.part_changes import PartChange

_SPARE_SECONDS, _SPARE_SHARE = 1.5, 0.1
"""Once the verdict is sure, runs may start for this long, or for this share of the first run's time."""
_LONGEST_SPARE_START = 3.0
"""A runner that takes longer to start has to fit into that time."""
_WITNESSES = 6
_CASES_TRACED = 200
_MUTANTS_IN_BROWSER = 2
"""For each unit that is to be proved, as every one costs a start of the server."""


@dataclass
class UnitTrials:
    trial: Trial
    revert: Revert
    replay: Replay
    units: Sequence[ChangedUnit]
    """Those that this suite has to show something about."""
    others: Sequence[ChangedUnit]
    """The rest that a test could notice."""
    excused: Collection[ChangedUnit] = ()
    """Those of `units` that a person has accepted, so that the verdict does not need them."""
    every_unit: bool = False
    """Whether the verdict needs more than one to be proved."""
    is_refactor: bool = False
    shown: dict[ChangedUnit, tuple[Evidence, str]] = field(default_factory=dict)
    kills: list[Mutant] = field(default_factory=list)
    """The mutants on which that rests."""
    unnoticed: dict[ChangedUnit, str] = field(default_factory=dict)
    """Those that were tried in vain, each with what went unnoticed."""
    needed: list[Group] = field(default_factory=list)
    """The groups of mutants on which the verdict depends."""
    _cleared: dict[ChangedUnit, set[str]] = field(default_factory=dict)
    """For a unit that was put back in vain, the ids of the tests that still passed."""
    _telling: Sequence[Case] = ()
    _spare_until: float | None = None

    def __post_init__(self) -> None:
        self.reach, self.mutation = UnitReach(self.trial), Mutation(self.trial, on_base=self.revert.seen)

    @cached_property
    def _end(self) -> float:
        return time.monotonic() + self.trial.executor.spec.mutation_budget

    @property
    def has_proof(self) -> bool:
        return any(evidence is Evidence.PROVED for evidence, _ in self.shown.values())

    def _open(self) -> list[ChangedUnit]:
        return [unit for unit in self.units if unit not in self.shown and self.reach.runs(unit) is not False]

    @cached_property
    def _mutants(self) -> dict[ChangedUnit, list[Mutant]]:
        homes = {(unit.path, line): unit for unit in self.units if unit.is_code for line in unit.own_lines}
        found: dict[ChangedUnit, list[Mutant]] = defaultdict(list)
        for mutant in self.trial.sides.mutants:
            if unit := homes.get((mutant.path, mutant.line)):
                found[unit].append(mutant)
        return found

    def prove(self) -> None:
        """For a change that some test tells from the base, if only by a name that is new."""
        caught = [case for case in self.revert.caught if case.id in self.trial.now]
        self.mutation.base_failures = {case.id: case for case in caught}
        self._eliminate()
        self._telling = self.revert.telling
        witnesses = {unit: self._witnesses(unit) for unit in self._open()}
        groups = {}
        for unit, cases in witnesses.items():
            if unit.put_back and cases and (caught or not unit.is_resigned):
                at_import = self.reach.runs_at_import(unit)
                groups[unit] = Group([replace(unit.put_back, function=None) if at_import else unit.put_back], cases)
        # A child process may have used what no record shows.
        if unexplained := [case for reached, case in self._causes().items() if not reached]:
            groups |= {u: Group([u.put_back], unexplained) for u in self.units if u.put_back and u not in groups}
        few = slice(_MUTANTS_IN_BROWSER if self.trial.first.in_browser else None)
        groups |= {unit: Group(self._mutants[unit][few]) for unit in witnesses if unit.is_new and unit.is_code}
        groups = {unit: group for unit, group in groups.items() if unit not in self.replay.untold_renames}
        self._try(groups)
        # The old version may only have crashed on new names around it. Then it is judged as new code is.
        undecided = (unit for unit in self._open() if unit not in self._cleared and not unit.is_new and witnesses[unit])
        self._try({unit: Group(self._mutants[unit][few], witnesses[unit]) for unit in undecided if unit.is_code})
        # With no record of what a page used, a unit that was not tried is no more than a suspect.
        is_cut_short = self.trial.first.opened_browser and self.mutation.untried(self.needed)
        self._eliminate(together=not (self.has_proof or is_cut_short))

    def _try(self, groups: dict[ChangedUnit, Group]) -> None:
        groups = {unit: group for unit, group in groups.items() if group.mutants}
        if not groups:
            return
        # A unit that behaves differently stands against the verdict until it is proved.
        is_urgent = self.every_unit or self.trial.first.in_browser or not self.replay.differing.isdisjoint(groups)
        if self.has_proof and not is_urgent:
            self._spare_until = self._spare_until or time.monotonic() + self._spare
            self.mutation.run(list(groups.values()), min(self._end, self._spare_until))
        else:
            self.needed += groups.values()
            self.mutation.run(list(groups.values()), self._end, math.inf if is_urgent else self._spare)
        for unit, group in groups.items():
            fates = {self.mutation.fates.get(mutant) for mutant in group.mutants}
            is_put_back = unit.put_back is not None and group.mutants[0].operator == unit.put_back.operator
            if mutant := self.mutation.kill_in(group):
                test = self.mutation.kills[mutant].id
                how = "when it is put back" if is_put_back else f"if {_becomes(mutant)}"
                self.shown[unit] = Evidence.PROVED, f"{test} fails {how}"
                self.kills.append(mutant)
            elif is_put_back and fates == {Fate.SURVIVED}:
                self._cleared[unit] = {case.id for case in group.among or ()}
                self.unnoticed[unit] = "none notices when it is put back"
            elif Fate.SURVIVED in fates and None not in fates:
                self.unnoticed[unit] = "no assertion notices its mutants"
        self._eliminate()

    @property
    def _spare(self) -> float:
        """Nothing for the affected tests under a budget, as the whole suite has still to run."""
        trial = self.trial
        start = trial.first.seconds - sum(case.seconds for case in trial.first.cases)
        seconds = min(
            max(_SPARE_SECONDS, _SPARE_SHARE * trial.first.seconds), trial.executor.scratch.deadline.remaining / 4
        )
        return seconds if trial.scope is None and start <= max(seconds, _LONGEST_SPARE_START) else 0

    def _witnesses(self, unit: ChangedUnit) -> list[Case]:
        """The tests that tell the work from the base and may reach this unit."""
        trial = self.trial
        cases = [case for case in self._telling if self.reach.may_reach(case, unit)]
        if self.revert.caught:
            # An old test may have turned green without having been tried on the base.
            untried = (case for case in self.revert.untried(trial.related) if case.id not in trial.edited_cases)
            cases += trial.affordable([case for case in untried if self.reach.may_reach(case, unit)], 0.02)
        return trial.affordable(cases, 0.25, at_least=_WITNESSES)

    def _causes(self) -> dict[tuple[ChangedUnit, ...], Case]:
        """The units that can make a test fail on the base's code, with one such test for each set of them."""
        everything = (*self.units, *self.others)
        cases = reversed(self.revert.caught[:_CASES_TRACED])
        found = {tuple(unit for unit in everything if self.reach.may_reach(case, unit)): case for case in cases}
        return {_without_called(reached): case for reached, case in reversed(found.items())}

    def _eliminate(self, *, together: bool = False) -> None:
        """A test that fails on the base's code proves the only changed unit that can be the cause."""
        for reached, case in self._causes().items():
            suspects = [unit for unit in reached if case.id not in self._cleared.get(unit, ())]
            if len(suspects) == 1:
                self.shown.setdefault(suspects[0], (Evidence.PROVED, f"{case.id} fails when it is put back"))
            elif together and not self.has_proof and set(suspects := suspects or list(reached)) <= set(self.units):
                why = f"{case.id} fails when these are put back together: {some_of([unit.name for unit in suspects])}"
                self.shown |= dict.fromkeys(suspects, (Evidence.PROVED, why))

    @property
    def replayed_alike(self) -> dict[ChangedUnit, str]:
        """A new branch that no input needs is how a fix looks when the search has missed its case."""
        alike = {unit: found[1] for unit in self.units if (found := self.replay.sameness_of(unit))[0]}
        if self.is_refactor or sum(change.added_decisions for change in self._counted) <= 0:
            return alike
        return {unit: why for unit, why in alike.items() if not (unit.change and unit.change.added_decisions > 0)}

    @property
    def _counted(self) -> list[PartChange]:
        units = (*self.units, *(unit for unit in self.others if unit.is_removed or not unit.routine))
        return [unit.change for unit in units if unit.change]

    def take_replayed(self) -> None:
        for unit, why in self.replayed_alike.items():
            self.shown.setdefault(unit, (Evidence.SAME, why))

    def compare(self, *, refactor: bool) -> None:
        """Where a replay does not settle it, a rewrite counts as the same if tests hold each changed statement."""
        self.take_replayed()
        changes = [change for change in self.trial.sides.changes if change.role is Role.SOURCE]
        paths = {change.path for change in changes}
        kept = {word for change in changes for word in re.findall(r"[\w$]+", change.added_text())}
        differing = self.replay.differing | self.replay.settled
        differing |= {unit for unit in self._open() if unit.change and passing_calls_cannot_show(unit.change, changes)}
        for unit in self._open():
            if lost := unit.change and unit.change.dropped(kept):
                differing.add(unit)
                self.unnoticed[unit] = f"none notices that `{one_line(lost, 60)}` is gone"
        if not refactor and sum(change.added_logic for change in self._counted) > 0:
            for unit in (unit for unit in self._open() if unit.change and unit.change.added_logic > 0):
                differing.add(unit)
                self.unnoticed.setdefault(unit, "it has more logic than before, and none needs that")
        replays = self.replay.comparison is not None
        statements = {
            unit: [
                Group(some)
                for some in by_statement(unit, self._mutants[unit], changes, refactor=refactor, can_be_replayed=replays)
            ]
            for unit in self._open()
            if unit.lines and unit.path in paths and not (self.reach.lines_not_run(unit) or unit in differing)
        }
        groups = [group for some in statements.values() for group in some]
        wanted = [unit for unit in self.units if unit.is_code and unit not in self.shown and unit not in self.excused]
        # Once one unit cannot be the same, no other can change the verdict.
        is_hopeless = not all(map(statements.get, wanted))
        decisive = {group for unit in wanted for group in statements.get(unit, ())}
        end = min(self._end, time.monotonic() + self._spare) if is_hopeless else self._end
        self.mutation.run(groups, end, decisive=decisive, after_a_miss=self._spare)
        self.needed += [] if is_hopeless or any(map(self.mutation.has_missed, decisive)) else groups
        for unit, some in statements.items():
            kills = [mutant for group in some if (mutant := self.mutation.kill_in(group))]
            loose = [mutant for group in some if not self.mutation.kill_in(group) for mutant in group.mutants]
            # A statement on which every mutant crashes cannot be held more tightly than it is.
            loose = [m for m in loose if self.mutation.fates.get(m) not in (Fate.CRASHED, Fate.INVALID)]
            if kills and not loose:
                self.shown[unit] = (
                    Evidence.SAME,
                    "it passes the same tests, and they kill a mutant of each changed statement",
                )
                self.kills += kills
            elif survivor := next((m for m in loose if self.mutation.fates.get(m) is Fate.SURVIVED), None):
                self.unnoticed[unit] = f"none notices if {_becomes(survivor)}"

    def find_out_what_runs(self) -> None:
        """Where the runner recorded nothing, a unit runs if breaking it makes a test fail."""
        unknown = (unit for unit in self._open() if unit.trap and not unit.routine and self.runs(unit) is None)
        groups = [Group([trap]) for trap in dict.fromkeys(unit.trap for unit in unknown) if trap]
        self.needed += groups
        self.mutation.run(groups, self._end)

    @property
    def out_of_time(self) -> list[ChangedUnit]:
        """Those on which the verdict depends, and for which the budget for mutants did not last."""
        untried = set(self.mutation.untried(self.needed))
        left = (unit for unit in self._open() if self.every_unit or not self.has_proof or self.runs(unit) is None)
        left = (unit for unit in left if not unit.routine)
        return [u for u in left if untried and not untried.isdisjoint((u.trap, u.put_back, *self._mutants[u]))]

    def runs(self, unit: ChangedUnit) -> bool | None:
        if (recorded := self.reach.runs(unit)) is not None:
            return recorded
        tried = (unit.put_back, *(self._mutants[unit] if "_mutants" in vars(self) else ()))
        if any(self.mutation.fates.get(mutant) in (Fate.KILLED, Fate.CRASHED) for mutant in tried if mutant):
            return True
        fate = self.mutation.fates.get(unit.trap) if unit.trap else None
        if self.trial.first.in_browser:
            # That a build fails does not show that any page uses it.
            return True if fate is Fate.CRASHED else None
        if unit.trap is None:
            return unit.is_code and self.trial.first.is_of_its_family(unit.path)
        # A file that is garbage keeps the tests from loading. A function that fails must still compile.
        return None if fate is None else fate is Fate.CRASHED or (fate is Fate.INVALID and not unit.is_function)


def _without_called(units: tuple[ChangedUnit, ...]) -> tuple[ChangedUnit, ...]:
    """New code that another changed unit calls has no effect once that one is put back."""
    users = Counter(word for unit in units for word in unit.words)
    called = {unit for unit in units if unit.is_new and users[unit.short_name] > (unit.short_name in unit.words)}
    return tuple(unit for unit in units if unit not in called) or units


def _becomes(mutant: Mutant) -> str:
    return f"line {mutant.line} becomes `{one_line(mutant.becomes, 80)}`"
