"""Tries groups of mutants on the tests that reach them, until one of each group is killed."""

import math
import re
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from couldfail.core import controls
from couldfail.core.cases import Case, Status
from couldfail.core.controls import catches
from couldfail.databases.migrators import is_migration
from couldfail.engine.flakiness import STEADY_RUNS
from couldfail.engine.kept_kills import KeptKills
from couldfail.engine.suite_job import SuiteJob
from couldfail.engine.suite_run import SuiteRun, selecting
from couldfail.engine.trial import Trial
from couldfail.runners.runner import Capability
from couldfail.sandbox.refusals import first_new, named_by
from couldfail.syntax.mutants import PUT_BACK, TRAP, Mutant, apply

_QUICK_SUITE_SECONDS = 1.0
_WIDENED_MUTANTS = 3
_EVERY_MUTANT_SECONDS = 86_400
"""Each mutant has a limit of its own. One on them all would tie a score to the machine's speed."""


class Fate(StrEnum):
    KILLED = "killed"
    SURVIVED = "survived"
    UNREACHED = "unreached"
    CRASHED = "crashed"
    INVALID = "invalid"


@dataclass(frozen=True, eq=False)
class Group:
    mutants: Sequence[Mutant]
    among: Sequence[Case] | None = None
    """The only tests that may kill one."""


@dataclass
class Mutation:
    trial: Trial
    fates: dict[Mutant, Fate] = field(default_factory=dict)
    kills: dict[Mutant, Case] = field(default_factory=dict)
    withheld: set[Mutant] = field(default_factory=set)
    """Those that could do harm on a machine with no sandbox."""
    base_failures: Mapping[str, Case] = field(default_factory=dict)
    """By id, how tests fail on the base's code. Failing in that way kills a unit's old version."""
    on_base: Mapping[str, Case] = field(default_factory=dict)
    """By id, the tests that have run on the base's code. A mutant that gives that very code needs no run."""
    _groups: dict[Mutant, Group] = field(default_factory=dict)
    _end: float = 0.0
    _after_a_kill: float = math.inf
    _after_a_miss: float = math.inf
    _decisive: Collection[Group] = ()
    _excluded: set[str] = field(default_factory=set)

    @property
    def mutants(self) -> list[Mutant]:
        return list(self._groups)

    def untried(self, groups: Collection[Group]) -> list[Mutant]:
        """Of the groups that have no kill yet."""
        left = (mutant for group in groups if not self.kill_in(group) for mutant in group.mutants)
        return [mutant for mutant in left if mutant not in self.fates and mutant not in self.withheld]

    def kill_in(self, group: Group) -> Mutant | None:
        return next((mutant for mutant in group.mutants if mutant in self.kills), None)

    def has_missed(self, group: Group) -> bool:
        fates = {self.fates.get(mutant) for mutant in group.mutants}
        return Fate.SURVIVED in fates and fates.isdisjoint({None, Fate.KILLED})

    def run(
        self,
        groups: Sequence[Group],
        end: float,
        after_a_kill: float = math.inf,
        *,
        decisive: Collection[Group] = (),
        after_a_miss: float = math.inf,
    ) -> None:
        """No run starts after the monotonic time `end`.

        Nor does one start more than so many seconds after a kill, or after a `decisive` group has gone unnoticed.
        """
        trial = self.trial
        self._end, self._after_a_kill, self._after_a_miss, self._decisive = end, after_a_kill, after_a_miss, decisive
        made = {mutant: group for group in groups for mutant in group.mutants if mutant not in self.kills}
        invented = [mutant for mutant in made if mutant.operator not in (PUT_BACK, TRAP)]
        self.withheld |= set(invented).difference(trial.safe_to_try(invented))
        for mutant, group in made.items():
            if mutant in self._groups and self._groups[mutant].among is not None:
                self.fates.pop(mutant, None)  # Other tests may kill it now.
            self._groups[mutant] = group
            if mutant.operator not in (PUT_BACK, TRAP) and trial.never_runs(mutant.path, mutant.line):
                self.fates[mutant] = Fate.UNREACHED
        for mutant in self.untried(groups):
            if not self.kill_in(made[mutant]) and (case := self._kept.killer_of(mutant, self._tests_for(mutant))):
                self._killed(mutant, case, is_new=False)
        if trial.first.can(Capability.FORKS_MUTANTS):
            self._fork_all(groups)
        # A group that needs only one run comes before the second mutant of another.
        in_turns = sorted(self.untried(groups), key=lambda mutant: self._groups[mutant].mutants.index(mutant))
        for mutant in self._while_there_is_time(self.untried(groups) if decisive else in_turns):
            self._try_plainly(mutant, self._tests_for(mutant))
            if made[mutant] in decisive and self.has_missed(made[mutant]) and self._entered_by(mutant):
                self._end = min(self._end, time.monotonic() + after_a_miss)
        self._widen([mutant for mutant in made if mutant.operator != PUT_BACK])

    def _widen(self, mutants: Sequence[Mutant]) -> None:
        """Without the probe's record, other tests may run this code. And a fork comes after what ran at import."""
        trial = self.trial
        guessed = [m for m in mutants if self.fates.get(m) is Fate.SURVIVED and not self._entered_by(m)]
        for mutant in self._while_there_is_time(guessed[:_WIDENED_MUTANTS]):
            is_free = trial.scope is None and self._groups[mutant].among is None
            if is_free and len(self._tests_for(mutant)) < len(self._usable(trial.passing)):
                self._try_plainly(mutant, self._usable(trial.passing))
            elif trial.runs_at_import(mutant.path, mutant.line):
                self._try_plainly(mutant, self._tests_for(mutant))

    @property
    def _confirmations(self) -> int:
        """How often a kill in a fork has to repeat."""
        return STEADY_RUNS - 1

    def _while_there_is_time(self, candidates: Sequence[Mutant]) -> Iterator[Mutant]:
        for mutant in candidates:
            if time.monotonic() >= self._end:
                return
            if not self.kill_in(self._groups[mutant]):
                yield mutant

    def _entered_by(self, mutant: Mutant) -> frozenset[str]:
        """Empty where that is not known, or where the line also runs at import."""
        who = self.trial.who_runs(mutant.path, mutant.line) or ()
        return frozenset(() if "" in who else who)

    def _usable(self, cases: Sequence[Case]) -> list[Case]:
        return [case for case in cases if _function_id(case) not in self._excluded and case not in self.trial.flaky]

    def _tests_for(self, mutant: Mutant) -> list[Case]:
        trial, among = self.trial, self._groups[mutant].among
        if mutant.operator != PUT_BACK and (entered := self._entered_by(mutant)):
            return self._usable([c for c in (trial.related if among is None else among) if {c.id, c.file} & entered])
        if among is not None:
            return self._usable(among)
        quick = sum(case.seconds for case in trial.passing) < _QUICK_SUITE_SECONDS and trial.first.seconds < 3
        return self._usable(
            list(dict.fromkeys([*trial.related, *(trial.passing if quick or not trial.related else ())]))
        )

    def _source_of(self, path: str) -> str:
        return self.trial.sides.work.text(path) or ""

    def _fork_all(self, groups: Sequence[Group]) -> None:
        refused: set[Mutant] = set()
        while time.monotonic() < self._end:
            untried = (m for m in self.untried(groups) if m not in refused and m.operator != TRAP)
            batch = [mutant for mutant in untried if mutant.function and self.trial.first.is_of_its_family(mutant.path)]
            # A fork comes after the migrations have run.
            batch = [mutant for mutant in batch if not is_migration(mutant.path)]
            if not batch:
                return
            refused |= self._fork(batch, groups)

    def _fork(self, batch: list[Mutant], groups: Sequence[Group]) -> set[Mutant]:
        """Gives back those that forks cannot try."""
        trial = self.trial
        numbers: dict[tuple[Case, ...], int] = {}
        places = {m: (m.path, m.line, m.operator == PUT_BACK, id(self._groups[m].among)) for m in batch}
        by_place = {place: mutant for mutant, place in places.items()}
        chosen = {place: numbers.setdefault(tuple(self._tests_for(m)), len(numbers)) for place, m in by_place.items()}
        budget = self._end - time.monotonic()
        description = {
            "budget": budget,
            "after_a_kill": min(budget, self._after_a_kill),
            "after_a_miss": min(budget, self._after_a_miss),
            "confirmations": self._confirmations,
            "steady": sorted(trial.steady),
            "sources": {mutant.path: self._source_of(mutant.path) for mutant in batch},
            "tests": [list(dict.fromkeys(map(_function_id, cases))) for cases in numbers],
            "timeouts": [2 + 5 * sum(case.seconds for case in cases) for cases in numbers],
            "mutants": [
                {"path": m.path, "line": m.line, "start": m.start, "end": m.end, "replacement": m.replacement}
                | {"group": id(self._groups[m]), "tests": chosen[places[m]], "crashes": self._telling_crashes(m)}
                | {"decides": self._groups[m] in self._decisive and m is self._groups[m].mutants[-1]}
                for m in batch
            ],
        }
        select = selecting(case for cases in numbers for case in cases)
        limit = budget + trial.time_limit()
        job = SuiteJob(
            f"trying up to {len(batch)} mutants", trial.sides.work, trial.command, select, limit, mutants=description
        )
        run = trial.executor.run(job, again=True)
        refused = set() if run.mutants else set(batch)
        excluded = len(self._excluded)
        for event in run.mutants:
            mutant = batch[event.number]
            if event.killer and not self._is_clear(event.killer, run):
                # Only a run of its own can tell whether the sandbox made the test fail.
                refused.add(mutant)
            elif event.killer is None:
                if event.fate in list(Fate):
                    self.fates.setdefault(mutant, Fate(event.fate))
                else:
                    refused.add(mutant)
            elif self._kills(event.killer, mutant):
                self._killed(mutant, event.killer)
            else:
                self._excluded.add(_function_id(event.killer))
        if run.complete and excluded == len(self._excluded) and set(self.untried(groups)) & set(batch) - refused:
            self._end = 0  # The forks ran out of time.
        return refused

    def _telling_crashes(self, mutant: Mutant) -> dict[str, str]:
        """Old code beside new can crash for that alone, so it has to crash as it does on the base."""
        cases = (self._groups[mutant].among or ()) if mutant.operator == PUT_BACK else ()
        failures = (self.base_failures[case.id] for case in cases if case.id in self.base_failures)
        return {case.id: start for case in failures if (start := re.split(r"[\d/\n]", case.message)[0][:60])}

    def _kills(self, case: Case, mutant: Mutant) -> bool:
        start = self._telling_crashes(mutant).get(case.id)
        return catches(self.trial.ending_of(case), controls.MUTANT) or bool(start and case.message.startswith(start))

    @cached_property
    def _kept(self) -> KeptKills:
        return KeptKills(self.trial)

    def _killed(self, mutant: Mutant, case: Case, *, is_new: bool = True) -> None:
        if is_new:
            self._kept.add(mutant, case)
        self.fates[mutant], self.kills[mutant] = Fate.KILLED, case
        self._end = min(self._end, time.monotonic() + self._after_a_kill)

    def _is_clear(self, killer: Case, run: SuiteRun) -> bool:
        return not first_new(run.refusals, self.trial.executor.harmless) and not named_by(killer.message, run.refusals)

    def _try_plainly(self, mutant: Mutant, tests: list[Case]) -> None:
        trial = self.trial
        edits = {mutant.path: apply(self._source_of(mutant.path), mutant)}
        is_the_base = edits == {change.old_path: change.old for change in trial.sides.code}
        if all(is_the_base and (seen := self.on_base.get(case.id)) and seen.status is Status.PASSED for case in tests):
            self.fates[mutant] = Fate.SURVIVED
            return
        select = None if len(tests) == len(trial.passing) and trial.scope is None else selecting(tests)
        how = {PUT_BACK: "put back", TRAP: "broken"}.get(mutant.operator, "mutated")
        job = SuiteJob(
            f"with {mutant.path}:{mutant.line} {how}",
            trial.sides.work,
            trial.command,
            select,
            trial.time_limit(tests),
            edits=edits,
            repeat=None if mutant.operator == TRAP else "failing",
        )
        run = trial.executor.run(job)
        wanted = {case.id for case in (trial.passing if self._groups[mutant].among is None else tests)}
        red = [case for case in run.red if case.id in wanted or (case.whole_file and case.id not in trial.now)]
        killers = [case for case in red if mutant.operator != TRAP and self._kills(case, mutant)]
        known = [case for case in killers if case.id in trial.steady or case.id in self.base_failures]
        if killers and (confirmed := known or trial.confirmed(killers[:4], job, run)):
            self._killed(mutant, confirmed[0])
        elif run.refused or any(case.whole_file for case in red) or not run.cases:
            self.fates[mutant] = Fate.INVALID
        else:
            self.fates[mutant] = Fate.CRASHED if red or not run.complete else Fate.SURVIVED


@dataclass
class EveryMutant(Mutation):
    """Goes on to the last mutant."""

    witnesses: Collection[str] = ()
    """The ids of the only tests that may kill one."""

    def in_forks(self, mutants: Sequence[Mutant]) -> dict[Mutant, Case]:
        """Gives those that were killed, each with its killer."""
        among = [case for case in self.trial.passing if case.id in self.witnesses]
        self._groups = {mutant: Group([mutant], among) for mutant in mutants}
        self._end = time.monotonic() + _EVERY_MUTANT_SECONDS
        self._fork_all(list(self._groups.values()))
        return self.kills

    @property
    def _confirmations(self) -> int:
        """A score has repeated its whole suite beforehand."""
        return 0


def _function_id(case: Case) -> str:
    return f"{case.suite}::{case.name.partition('[')[0]}"
