"""Steps 4 and 5 in the order that settles the control soonest."""

from collections.abc import Iterator
from dataclasses import dataclass

from couldfail.checks.suite import rules
from couldfail.checks.suite.unit_evidence import ADD_A_TEST
from couldfail.core import controls
from couldfail.core.controls import Ending, Policy, Seen, decide
from couldfail.core.report import Finding
from couldfail.core.text import one_line, plural, some_of
from couldfail.core.verdict import Control, Outcome
from couldfail.engine.mutation import Fate
from couldfail.engine.revert import Revert
from couldfail.engine.trial import Trial
from couldfail.engine.unit_trials import UnitTrials
from couldfail.sandbox.refusals import ALLOW_IT
from couldfail.syntax.mutants import PUT_BACK, TRAP

_SURVIVORS_SHOWN = 10
_QUICK_IN_BROWSER = 20
"""Seconds. In a slower browser suite, only new and edited tests are tried on the old code."""
NO_BEHAVIOUR = Control(Outcome.NOT_NEEDED, "the change adds no behaviour for this suite to notice")


@dataclass
class Controls:
    trial: Trial
    revert: Revert
    units: UnitTrials
    intent: str | None
    old_failures: bool

    def settle(self) -> Control:
        trial, revert, units = self.trial, self.revert, self.units
        if not trial.code and not (self.intent == "fix" or self.old_failures):
            return NO_BEHAVIOUR
        if trial.sides.base_code.id == trial.sides.work.id:
            return self._control()
        mutants_count = self.intent != "fix" and not self.old_failures
        if mutants_count and not revert.telling and len(units.replayed_alike) == len(units.units):
            # No run could change the verdict.
            units.take_replayed()
            return self._control()
        if self._wants_revert():
            revert.attempt_with_new_names()
        # Where tests failed on a new name, more of the same would only cost time.
        if self._wants_revert() and not (mutants_count and revert.only_new):
            revert.attempt(trial.affordable(revert.untried(trial.related), 0.25))
        if mutants_count and not revert.caught and (revert.only_new or revert.problem):
            units.prove()
        if self._wants_revert() and not (mutants_count and units.has_proof):
            self._revert_the_rest()
        may_compare = units.is_refactor or not trial.first.in_browser
        if mutants_count and may_compare and not (revert.caught or units.has_proof):
            units.compare(refactor=self.intent == "refactor")
        if revert.caught:
            units.prove()
        if units.every_unit and units.has_proof:
            units.compare(refactor=self.intent == "refactor")
        if mutants_count or units.has_proof:
            units.take_replayed()
        if trial.scope is None:
            units.find_out_what_runs()
        return self._control()

    @property
    def refusal(self) -> str | None:
        """Of a test that might have noticed the change."""
        refused = self.trial.executor.refused_controls
        test = next((case.id for case in self.trial.related if case.id in refused), None) if refused else None
        return test and f"to run on a broken state, {test} needs {refused[test].what}"

    def _revert_the_rest(self) -> None:
        """Only a test that reaches the change can tell it from the base."""
        trial, reach = self.trial, self.units.reach
        units = (*self.units.units, *self.units.others)
        rest = [case for case in self.revert.untried(trial.passing) if any(reach.reaches(case, u) for u in units)]
        is_most = trial.scope is None and len(rest) * 2 > len(trial.passing)
        self.revert.attempt(None if is_most else rest)

    @property
    def _is_too_slow(self) -> bool:
        first = self.trial.first
        return first.in_browser and first.seconds > _QUICK_IN_BROWSER and self.intent != "fix"

    def _wants_revert(self) -> bool:
        if self._is_too_slow:
            return False
        needs_an_old_test = self.intent == "fix" and self.old_failures and not self.revert.turned_green
        return not self.revert.caught or needs_an_old_test

    def _control(self) -> Control:
        trial, revert, units, mutation = self.trial, self.revert, self.units, self.units.mutation
        if revert.caught:
            names, first = some_of([case.id for case in revert.caught], 1), revert.caught[0]
            ending = trial.ending_of(first) if first.red else Ending.HANG
            return _control(ending, f"with the change reverted, {names} failed", controls.REVERT)
        if units.kills and self.intent != "fix":
            mutant, case = units.kills[0], mutation.kills[units.kills[0]]
            how = "is put back" if mutant.operator == PUT_BACK else f"becomes `{one_line(mutant.becomes, 80)}`"
            summary = f"{case.id} fails if {mutant.path}:{mutant.line} {how}"
            return _control(trial.ending_of(case), summary, controls.MUTANT)
        if same := next((unit for unit in units.replayed_alike if unit in units.shown), None):
            summary = f"the inputs on which base and work are alike tell a mutant of {same.name} apart"
            return _control(Ending.ASSERTION, summary, controls.REPLAY)
        if not trial.code and self.intent != "fix":
            return NO_BEHAVIOUR
        if self.refusal:
            return _control(Ending.REFUSED, self.refusal, controls.REVERT, ALLOW_IT)
        if self.old_failures and self.intent != "fix":
            return Control(Outcome.NOT_RUN, "reverting goes unnoticed, and mutants do not count beside old failures")
        if trial.scope is not None:
            return Control(
                Outcome.NOT_RUN, "no affected test notices the change", next="Verify again without --budget."
            )
        if (untried := mutation.untried(units.needed)) and self.intent != "fix":
            left = f"{len(untried)} of {plural(len(mutation.mutants), 'mutant')}"
            summary = f"no test noticed the change in the {trial.executor.spec.mutation_budget:g} s for mutants"
            return Control(
                Outcome.NOT_RUN, summary, "mutation", f"{ADD_A_TEST} Or raise `mutation_budget`: {left} are untried."
            )
        if revert.out_of_time:
            summary = "with the change reverted they did not end in time"
            return Control(Outcome.NOT_RUN, summary, "revert", "Verify again when the machine is less busy.")
        if trial.sides.base_code.id == trial.sides.work.id:
            return Control(
                Outcome.MISSED, "a fix is claimed and no code changed", "revert", "Change the code that is at fault."
            )
        if not (revert.seen or revert.only_new) and (failed := trial.executor.failed_setups):
            step, problem = next(iter(failed.items()))
            return Control(Outcome.NOT_RUN, f"{step}, {problem}", "revert", str(rules.NO_BASE.next))
        if revert.only_new or (revert.problem and not revert.seen):
            cause = one_line(revert.only_new[0].message if revert.only_new else str(revert.problem), 120)
            summary = f"with the change reverted they show only that something is new ({cause})"
            advice = "Add a test that runs on the old code too, and fails there on what the code does."
            advice = advice if self.intent == "fix" else "Assert on the values that the new code gives."
        elif revert.problem:
            summary = (
                f"with the change reverted the run broke off before any test failed ({one_line(revert.problem, 120)})"
            )
            return Control(Outcome.NOT_RUN, summary, "revert", "Make the suite run to its end on the old code too.")
        elif not revert.seen:
            summary, advice = f"none of them {'is new' if self._is_too_slow else 'reaches the change'}", ADD_A_TEST
        else:
            summary, advice = "they pass just as well with the change reverted", ADD_A_TEST
        tried = [mutant for mutant in mutation.fates if mutant.operator not in (PUT_BACK, TRAP)]
        if mutation.kills:
            summary += ", and they do not hold each changed statement"
        elif tried:
            summary += f", and no assertion notices any of {plural(len(tried), 'mutant')}"
        if trial.flaky.now:
            summary += f" ({some_of(sorted(trial.flaky.now))} failed there only by chance)"
            advice += " For a bug that shows only now and then, use `couldfail prove fix`."
        if mutation.withheld:
            summary += f"; with no sandbox, {plural(len(mutation.withheld), 'mutant')} could do harm and went untried"
            advice += " Or see `couldfail doctor` for what to install."
        return _control(Ending.PASSED, summary, controls.MUTANT if tried else controls.REVERT, advice)

    def findings(self) -> Iterator[Finding]:
        fates = self.units.mutation.fates
        survivors = [m for m, fate in fates.items() if fate is Fate.SURVIVED and m.operator not in (PUT_BACK, TRAP)]
        first_on_line = {(mutant.path, mutant.line): mutant for mutant in reversed(survivors)}
        for mutant in list(reversed(first_on_line.values()))[:_SURVIVORS_SHOWN]:
            message = f"no test notices if this line becomes `{one_line(mutant.becomes, 120)}`"
            yield rules.SURVIVED.at(mutant.path, mutant.line, message)


def _control(ending: Ending, summary: str, policy: Policy, advice: str = "") -> Control:
    return decide(Ending.PASSED, Seen(ending, summary, advice), policy)
