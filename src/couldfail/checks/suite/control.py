"""Steps 4 and 5 in the order that settles the control soonest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from couldfail.checks.suite import rules
from couldfail.core import controls
from couldfail.core.cases import Case
from couldfail.core.controls import Ending, Policy, Seen, decide
from couldfail.core.globs import is_within
from couldfail.core.report import Finding
from couldfail.core.roles import Role
from couldfail.core.text import one_line, plural, some_of
from couldfail.core.verdict import Control, Outcome
from couldfail.engine.mutation import Fate, Mutation, function_key
from couldfail.engine.related_tests import functions_of, shortened_functions
from couldfail.engine.revert import Revert
from couldfail.engine.trial import Trial
from couldfail.sandbox.refusals import ALLOW_IT
from couldfail.syntax.effect import Effect

_SURVIVORS_SHOWN = 10
_ADD_A_TEST = "Add a test that fails without this change and passes with it."


@dataclass
class Controls:
    trial: Trial
    revert: Revert
    mutation: Mutation
    intent: str | None
    old_failures: bool

    def settle(self) -> Control:
        trial, revert = self.trial, self.revert
        if not trial.code and not (self.intent == "fix" or self.old_failures):
            return Control(Outcome.NOT_NEEDED, "the change adds no behaviour for this suite to notice")
        if trial.sides.base_code.id == trial.sides.work.id:
            return self._control()
        mutants_count = self.intent != "fix" and not self.old_failures
        if self._wants_revert():
            revert.attempt_with_new_names()
        # Where tests failed on a new name, more of the same would only cost time.
        if self._wants_revert() and not (mutants_count and revert.only_new):
            revert.attempt(self._affordable(revert.untried(trial.related)))
        if (mutants_count and not revert.caught) or self.mutation.every_function:
            self.mutation.run(refactor=self.intent == "refactor", names_are_new=bool(revert.only_new or revert.problem))
        if self._wants_revert() and not (mutants_count and self.mutation.kills) and revert.untried(trial.passing):
            revert.attempt(None if trial.scope is None else revert.untried(trial.passing))
        return self._control()

    @property
    def refusal(self) -> str | None:
        """Of a test that might have noticed the change."""
        refused = self.trial.executor.refused_controls
        test = next((case.id for case in self.trial.related if case.id in refused), None) if refused else None
        return test and f"to be a control, {test} needs {refused[test].what}"

    def _wants_revert(self) -> bool:
        needs_an_old_test = self.intent == "fix" and self.old_failures and not self.revert.turned_green
        return not self.revert.caught or needs_an_old_test

    def _affordable(self, cases: Sequence[Case]) -> list[Case]:
        """The likeliest, up to a quarter of the suite's time. The rest runs only if nothing else settles it."""
        allowance = max(0.3, self.trial.first.seconds / 4)
        chosen = []
        for case in cases:
            if allowance <= 0:
                break
            chosen.append(case)
            allowance -= case.seconds + 0.002
        return chosen

    def _control(self) -> Control:
        trial, revert, mutation = self.trial, self.revert, self.mutation
        if revert.caught:
            names, first = some_of([case.id for case in revert.caught], 1), revert.caught[0]
            ending = trial.ending_of(first) if first.red else Ending.HANG
            return _control(ending, f"with the change reverted, {names} failed", controls.REVERT)
        if mutation.kills and self.intent != "fix":
            mutant, case = next(iter(mutation.kills.items()))
            summary = f"{case.id} fails if {mutant.path}:{mutant.line} becomes `{one_line(mutant.becomes, 80)}`"
            return _control(trial.ending_of(case), summary, controls.MUTANT)
        if not trial.code and self.intent != "fix":
            return Control(Outcome.NOT_NEEDED, "the change adds no behaviour for this suite to notice")
        if self.refusal:
            return _control(Ending.REFUSED, self.refusal, controls.REVERT, ALLOW_IT)
        if self.old_failures and self.intent != "fix":
            return Control(Outcome.NOT_RUN, "reverting goes unnoticed, and mutants do not count beside old failures")
        if trial.scope is not None:
            return Control(
                Outcome.NOT_RUN, "no affected test notices the change", next="Verify again without --budget."
            )
        if mutation.untried and self.intent != "fix":
            left = f"{len(mutation.untried)} of {plural(len(mutation.mutants), 'mutant')}"
            summary = f"no test noticed the change in the {trial.executor.spec.mutation_budget:g} s for mutants"
            return Control(
                Outcome.NOT_RUN, summary, "mutation", f"{_ADD_A_TEST} Or raise `mutation_budget`: {left} are untried."
            )
        if revert.out_of_time:
            summary = "with the change reverted they did not end in time"
            return Control(Outcome.NOT_RUN, summary, "revert", "Verify again when the machine is less busy.")
        if trial.sides.base_code.id == trial.sides.work.id:
            return Control(
                Outcome.MISSED, "a fix is claimed and no code changed", "revert", "Change the code that is at fault."
            )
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
        else:
            summary, advice = "they pass just as well with the change reverted", _ADD_A_TEST
        if mutation.fates:
            summary += f", and no assertion notices any of {plural(len(mutation.fates), 'mutant')}"
        if trial.flaky.now:
            summary += f" ({some_of(sorted(trial.flaky.now))} failed there only by chance)"
            advice += " For a bug that shows only now and then, use `couldfail prove fix`."
        if mutation.withheld:
            summary += f"; with no sandbox, {plural(mutation.withheld, 'mutant')} could do harm and went untried"
            advice += " Or see `couldfail doctor` for what to install."
        return _control(Ending.PASSED, summary, controls.MUTANT if mutation.fates else controls.REVERT, advice)

    def findings(self) -> Iterator[Finding]:
        survivors = [mutant for mutant, fate in self.mutation.fates.items() if fate is Fate.SURVIVED]
        first_on_line = {(mutant.path, mutant.line): mutant for mutant in reversed(survivors)}
        for mutant in list(reversed(first_on_line.values()))[:_SURVIVORS_SHOWN]:
            message = f"no test notices if this line becomes `{one_line(mutant.becomes, 120)}`"
            yield rules.SURVIVED.at(mutant.path, mutant.line, message)
        if self.trial.scope is None:
            yield from self._blind_spots()
        yield from self._unseen_removals()

    def _unseen_removals(self) -> Iterator[Finding]:
        """A removal needs no control, but one from a function that stays may be a guard that no test held."""
        sides = self.trial.sides
        for change in sides.code if not sides.tests and not self.revert.caught else ():
            if sides.effects[change.path] is Effect.REMOVAL and is_within(change.path, self.trial.executor.spec.dir):
                for function in shortened_functions(change):
                    message = f"statements were taken out of {function.qualified}, and no test notices"
                    yield rules.BLIND_SPOT.at(change.path, function.start, message)

    def _blind_spots(self) -> Iterator[Finding]:
        trial, mutation = self.trial, self.mutation
        rule = rules.UNSEEN if mutation.every_function else rules.BLIND_SPOT
        caught = bool(self.revert.caught or mutation.kills)
        killed = set(map(function_key, mutation.kills))
        open_ended = {function_key(mutant) for mutant in mutation.mutants if mutant not in mutation.fates}
        tried = set(map(function_key, mutation.fates)) - open_ended
        for change in trial.code:
            functions = functions_of(change) if change.role is Role.SOURCE else []
            if not functions and not caught:
                yield rule.at(change.path, min(change.added, default=None), "no test notices this file's change")
            for function in functions:
                key = f"{change.path}::{function.qualified}"
                if key in killed:
                    continue
                if trial.never_runs(change.path, function.start):
                    yield rule.at(change.path, function.start, f"no test runs {function.qualified}")
                elif not caught or key in tried or (mutation.every_function and key in open_ended):
                    yield rule.at(change.path, function.start, f"no test notices the change to {function.qualified}")


def _control(ending: Ending, summary: str, policy: Policy, advice: str = "") -> Control:
    return decide(Ending.PASSED, Seen(ending, summary, advice), policy)
