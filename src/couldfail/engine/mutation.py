"""Step 5, the mutation control: do the tests constrain what the change introduced?"""

import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from couldfail.core import controls
from couldfail.core.cases import Case
from couldfail.core.controls import catches
from couldfail.core.roles import Role
from couldfail.engine.flakiness import STEADY_RUNS
from couldfail.engine.mutant_selection import of_whole_functions, on_new_values, only_logs_or_adds_else
from couldfail.engine.suite_executor import SuiteJob
from couldfail.engine.suite_run import SuiteRun, selecting
from couldfail.engine.trial import Trial
from couldfail.runners.runner import Capability
from couldfail.sandbox.refusals import first_new, named_by
from couldfail.syntax.mutants import Mutant, all_mutants, apply

_QUICK_SUITE_SECONDS = 1.0
_FUNCTIONS_FORKED_FIRST = 4
_WIDENED_MUTANTS = 3
_EVERY_MUTANT_SECONDS = 86_400
"""Each mutant has a limit of its own. One on them all would tie a score to the machine's speed."""


class Fate(StrEnum):
    KILLED = "killed"
    SURVIVED = "survived"
    UNREACHED = "unreached"
    CRASHED = "crashed"
    INVALID = "invalid"


def function_key(mutant: Mutant) -> str:
    return f"{mutant.path}::{mutant.function or ''}"


@dataclass
class Mutation:
    trial: Trial
    every_function: bool = False
    """Go on until each changed function has a killed mutant, not just until one has."""
    fates: dict[Mutant, Fate] = field(default_factory=dict)
    kills: dict[Mutant, Case] = field(default_factory=dict)
    mutants: list[Mutant] = field(default_factory=list)
    withheld: int = 0
    """How many could do harm on a machine with no sandbox."""
    _end: float = 0.0
    _excluded: set[str] = field(default_factory=set)

    @property
    def untried(self) -> list[Mutant]:
        """Those that could still change the verdict."""
        settled = set(map(self._group, self.kills))
        return [mutant for mutant in self.mutants if mutant not in self.fates and self._group(mutant) not in settled]

    def run(self, *, refactor: bool = False, names_are_new: bool = False) -> None:
        """`names_are_new`: some test failed on the base's code, though only for lack of a name."""
        trial = self.trial
        self._end = time.monotonic() + trial.executor.spec.mutation_budget
        sources = [change for change in trial.sides.changes if change.role is Role.SOURCE]
        own = {change.path for change in trial.code}
        made = [mutant for mutant in all_mutants(sources) if mutant.path in own]
        if not made and (refactor or all(map(only_logs_or_adds_else, trial.code))):
            made = of_whole_functions([change for change in sources if change.path in own])
        elif not (refactor or names_are_new or self.every_function):
            # New tests that pass on the old code too suggest a fix that they miss, so more has to be noticed.
            self._try(on_new_values(made, sources, operators=bool(trial.edited_cases)))
            if not self.kills and not {Fate.SURVIVED, Fate.UNREACHED}.isdisjoint(self.fates.values()):
                self._widen()
                return
        self._try(made)
        self._widen()

    def _try(self, mutants: list[Mutant]) -> None:
        trial = self.trial
        self.mutants = trial.safe_to_try(mutants)
        self.withheld = len(mutants) - len(self.mutants)
        for mutant in self.mutants:
            if trial.never_runs(mutant.path, mutant.line):
                self.fates[mutant] = Fate.UNREACHED
        if trial.first.can(Capability.FORKS_MUTANTS):
            self._fork_all()
        for mutant in self._while_there_is_time(self.untried):
            self._try_plainly(mutant, self._tests_for(mutant))

    def _widen(self) -> None:
        """Without the probe's record, other tests may run this code. And a fork comes after what ran at import."""
        trial = self.trial
        guessed = [m for m, fate in self.fates.items() if fate is Fate.SURVIVED and not self._entered_by(m)]
        for mutant in self._while_there_is_time(guessed[:_WIDENED_MUTANTS]):
            if trial.scope is None and len(self._tests_for(mutant)) < len(self._usable(trial.passing)):
                self._try_plainly(mutant, self._usable(trial.passing))
            elif trial.runs_at_import(mutant.path, mutant.line):
                self._try_plainly(mutant, self._tests_for(mutant))

    @property
    def _confirmations(self) -> int:
        """How often a kill in a fork has to repeat."""
        return STEADY_RUNS - 1

    def _group(self, mutant: Mutant) -> str:
        return function_key(mutant) if self.every_function else ""

    def _while_there_is_time(self, candidates: Sequence[Mutant]) -> Iterator[Mutant]:
        for mutant in candidates:
            if time.monotonic() >= self._end:
                return
            if self._group(mutant) not in map(self._group, self.kills):
                yield mutant

    def _entered_by(self, mutant: Mutant) -> frozenset[str]:
        """Empty where that is not known, or where the function also runs at import."""
        who = self.trial.who_runs(mutant.path, mutant.line) or ()
        return frozenset(() if "" in who else who)

    def _usable(self, cases: Sequence[Case]) -> list[Case]:
        return [case for case in cases if _function_id(case) not in self._excluded and case not in self.trial.flaky]

    def _tests_for(self, mutant: Mutant) -> list[Case]:
        trial = self.trial
        if entered := self._entered_by(mutant):
            return self._usable([case for case in trial.related if {case.id, case.file} & entered])
        quick = sum(case.seconds for case in trial.passing) < _QUICK_SUITE_SECONDS and trial.first.seconds < 3
        return self._usable(
            list(dict.fromkeys([*trial.related, *(trial.passing if quick or not trial.related else ())]))
        )

    def _source_of(self, path: str) -> str:
        return self.trial.sides.work.text(path) or ""

    def _fork_all(self) -> None:
        """A first batch is small, since one kill usually settles it and each test file costs its collection."""
        refused: set[Mutant] = set()
        size: int | None = _FUNCTIONS_FORKED_FIRST
        while time.monotonic() < self._end:
            forkable = [
                m for m in self.untried if self.trial.first.is_of_its_family(m.path) and m.function and m not in refused
            ]
            functions = list(dict.fromkeys(map(function_key, forkable)))[:size]
            batch = [mutant for mutant in forkable if function_key(mutant) in functions]
            if not batch:
                return
            refused |= self._fork(batch)
            size = None

    def _fork(self, batch: list[Mutant]) -> set[Mutant]:
        """Gives back those that forks cannot try."""
        trial = self.trial
        by_function = {function_key(mutant): self._tests_for(mutant) for mutant in batch}
        names = {key: list(dict.fromkeys(map(_function_id, cases))) for key, cases in by_function.items()}
        limits = {key: 2 + 5 * sum(case.seconds for case in cases) for key, cases in by_function.items()}
        budget = self._end - time.monotonic()
        description = {
            "budget": budget,
            "confirmations": self._confirmations,
            "sources": {mutant.path: self._source_of(mutant.path) for mutant in batch},
            "tests": names,
            "timeouts": limits,
            "mutants": [
                {"path": m.path, "line": m.line, "start": m.start, "end": m.end, "replacement": m.replacement}
                | {"group": self._group(m), "function": function_key(m)}
                for m in batch
            ],
        }
        select = selecting(case for cases in by_function.values() for case in cases)
        limit = budget + trial.time_limit()
        job = SuiteJob(
            f"trying up to {len(batch)} mutants", trial.sides.work, trial.command, select, limit, mutants=description
        )
        run = trial.executor.run(job, again=True)
        refused = set() if run.mutants else set(batch)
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
            elif catches(trial.ending_of(event.killer), controls.MUTANT):
                self.fates[mutant], self.kills[mutant] = Fate.KILLED, event.killer
            else:
                self._excluded.add(_function_id(event.killer))
        return refused

    def _is_clear(self, killer: Case, run: SuiteRun) -> bool:
        return not first_new(run.refusals, self.trial.executor.harmless) and not named_by(killer.message, run.refusals)

    def _try_plainly(self, mutant: Mutant, tests: list[Case]) -> None:
        trial = self.trial
        if not tests:
            self.fates[mutant] = Fate.SURVIVED
            return
        select = None if len(tests) == len(trial.passing) and trial.scope is None else selecting(tests)
        edits = {mutant.path: apply(self._source_of(mutant.path), mutant)}
        step = f"with {mutant.path}:{mutant.line} mutated"
        job = SuiteJob(
            step, trial.sides.work, trial.command, select, trial.time_limit(tests), edits=edits, repeat="failing"
        )
        run = trial.executor.run(job)
        wanted = {case.id for case in trial.passing}
        red = [case for case in run.red if case.id in wanted or (case.whole_file and case.id not in trial.now)]
        asserted = [case for case in red if catches(trial.ending_of(case), controls.MUTANT)]
        if asserted and (confirmed := trial.confirmed(asserted[:4], job, run)):
            self.fates[mutant], self.kills[mutant] = Fate.KILLED, confirmed[0]
        elif run.refused or any(case.whole_file for case in red) or not run.cases:
            self.fates[mutant] = Fate.INVALID
        else:
            self.fates[mutant] = Fate.CRASHED if red or not run.complete else Fate.SURVIVED


@dataclass
class EveryMutant(Mutation):
    """Goes on to the last mutant, where step 5 stops at the first kill."""

    witnesses: Collection[str] = ()
    """The ids of the only tests that may kill one."""

    def in_forks(self, mutants: Sequence[Mutant]) -> dict[Mutant, Case]:
        """Gives those that were killed, each with its killer."""
        self.mutants, self._end = list(mutants), time.monotonic() + _EVERY_MUTANT_SECONDS
        self._fork_all()
        return self.kills

    @property
    def _confirmations(self) -> int:
        """A score has repeated its whole suite beforehand."""
        return 0

    def _group(self, mutant: Mutant) -> str:
        return repr(mutant)

    def _tests_for(self, mutant: Mutant) -> list[Case]:
        entered = self._entered_by(mutant) or self.witnesses
        return self._usable([case for case in self.trial.passing if case.id in entered and case.id in self.witnesses])


def _function_id(case: Case) -> str:
    return f"{case.suite}::{case.name.partition('[')[0]}"
