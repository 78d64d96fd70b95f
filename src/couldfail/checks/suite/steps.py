"""The five steps of judging a change, for one suite. Each runs only if it can still change the verdict."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from couldfail.checks.suite import rules
from couldfail.checks.suite.base_tests import run_base_tests
from couldfail.checks.suite.bent_tests import BentTests
from couldfail.checks.suite.broken_run import NAME_A_COMMAND, is_broken, judge_broken
from couldfail.checks.suite.browser_failures import as_notices, cannot_run, left_out
from couldfail.checks.suite.control import Controls
from couldfail.checks.suite.failing_tests import FailingTests
from couldfail.checks.suite.ignored_source import ignored_source
from couldfail.checks.suite.moved_tests import MovedTests
from couldfail.checks.suite.set_up import about_set_up, lacks_the_base, unapplied_migrations
from couldfail.checks.suite.skipped_tests import never_ran, passing_but_gone, quiet_now, silenced_by_code
from couldfail.checks.suite.special_cases import special_cases
from couldfail.checks.suite.suite import SuiteOutcome, not_observed
from couldfail.checks.suite.unit_evidence import evidence_in
from couldfail.checks.suite.witnesses import rule_for, witnesses
from couldfail.core.cases import count
from couldfail.core.contract import Waiver, apply_waivers
from couldfail.core.evidence import Failures, Mutants, SuiteEvidence
from couldfail.core.report import Finding, Level
from couldfail.core.text import plural, some_of
from couldfail.core.units import Evidence
from couldfail.core.verdict import Control, Gap, Outcome, Reason
from couldfail.core.witnesses import PIN_IT
from couldfail.engine.replay import Replay
from couldfail.engine.replay_job import Comparison
from couldfail.engine.revert import Revert
from couldfail.engine.trial import Trial
from couldfail.engine.unit_trials import UnitTrials
from couldfail.engine.units import ChangedUnit
from couldfail.runners.replay import Difference
from couldfail.sandbox.refusals import ALLOW_IT
from couldfail.syntax.effect import Effect
from couldfail.syntax.testcases.definitions import TestDef


@dataclass
class Steps:
    trial: Trial
    units: Sequence[ChangedUnit]
    """Those that this suite has to show something about."""
    others: Sequence[ChangedUnit]
    excused: Sequence[ChangedUnit]
    waivers: Sequence[Waiver]
    intent: str | None
    comparison: Comparison | None
    is_refactor: bool
    """By its intent, or by the agent's own word."""

    def __post_init__(self) -> None:
        first = self.trial.first
        counts = count(first.cases)
        self.outcome = SuiteOutcome(
            str(counts) + left_out(first),
            seen=SuiteEvidence(runner=first.results.format, counts=counts, failures=Failures()),
            executed=any(case.executed for case in (*first.cases, *first.results.unfinished)),
        )
        self._revert = Revert(self.trial)
        every_unit = self.trial.executor.spec.blind_spots == "fail"
        self._replay = Replay(self.trial, self.comparison)
        self._trials = UnitTrials(
            self.trial, self._revert, self._replay, self.units, self.others, self.excused, every_unit, self.is_refactor
        )
        self.outcome.units = evidence_in(self._trials, tried=False)

    def take(self) -> SuiteOutcome:
        if gap := unapplied_migrations(self.trial):
            return self._not_observed(gap)
        outcome = self._take()
        if outcome.observed:
            self._add(about_set_up(self.trial))
        return outcome

    def take_failures(self) -> SuiteOutcome:
        """The first two steps alone."""
        if gap := unapplied_migrations(self.trial):
            return self._not_observed(gap)
        return self._failures() or self.outcome

    def _failures(self) -> SuiteOutcome | None:
        """None if the run got to its end."""
        trial, outcome = self.trial, self.outcome
        self._add(self._about_the_run())
        if is_broken(trial.first):
            judged = judge_broken(trial)
            if isinstance(judged, Gap):
                return self._not_observed(judged)
            self._add(judged)
            if not self._contradicted():
                # A waiver can excuse a test, but not the lack of a finished run.
                return self._not_observed(Gap(Reason.UNAVAILABLE, judged[0].message, "Make the suite run to its end."))
            return outcome
        self._add(FailingTests(trial).findings())
        # An answer that had no time to be repeated is not kept.
        outcome.is_provisional |= trial.executor.scratch.deadline.remaining <= 0
        return None

    def _take(self) -> SuiteOutcome:
        trial, outcome = self.trial, self.outcome
        if broken := self._failures():
            return broken
        if trial.first.in_browser and not self._contradicted():
            if gap := cannot_run(trial.first, outcome.findings):
                return self._not_observed(gap)
            outcome.findings = as_notices(outcome.findings) if self._is_extra else outcome.findings
        if self._contradicted() or (self._blocking(rules.INFRASTRUCTURE) and not trial.passing):
            return outcome
        if trial.executor.failed_setups:
            return outcome
        moved_tests, revert = MovedTests(trial), self._revert
        self._compare_with_the_base(moved_tests, revert)
        if self._contradicted() or self._blocking(rules.INFRASTRUCTURE) or lacks_the_base(trial):
            return outcome
        if not outcome.executed:
            return self._nothing_ran()
        if self._blocking(rules.FLAKY):
            return outcome
        self._add(special_cases(self._replay, self.units))
        if self.is_refactor:
            self._add_witnesses(lambda each: None if each.is_inner else rules.REFACTOR_DIFFERS)
        if not self._contradicted():
            self._control(moved_tests, revert)
            self._add_witnesses(self._rule_for)
            self._add(ignored_source(trial))
        outcome.seen = outcome.seen and replace(outcome.seen, replay=self._replay.evidence())
        return outcome

    @property
    def _is_extra(self) -> bool:
        return bool(self.trial.executor.browser and self.trial.executor.browser.is_extra)

    def _rule_for(self, difference: Difference) -> rules.SuiteRule | None:
        replay = self._replay
        units = replay.units_of(difference)
        evidence = {self._trials.shown[unit][0] if unit in self._trials.shown else None for unit in units}
        if set(units).isdisjoint(self.units) or (self.is_refactor and not difference.is_inner):
            return None
        return rule_for(
            difference,
            is_told=Evidence.PROVED in evidence,
            callers_vouch=replay.callers_vouch(difference),
            others=replay.differences,
        )

    def _add_witnesses(self, rule_of: Callable[[Difference], rules.SuiteRule | None]) -> None:
        shown = self.outcome.units
        for units, rule, witness in witnesses(self._replay, rule_of):
            (finding,) = apply_waivers([witness], self.waivers)
            self.outcome.findings.append(finding)
            for unit in (unit for unit in units[:1] if unit in shown and shown[unit].evidence.is_open):
                if rule is rules.UNTOLD and not finding.waived:
                    shown[unit] = replace(shown[unit], differs_at=finding.line or 0, next=PIN_IT)

    def _compare_with_the_base(self, moved_tests: MovedTests, revert: Revert) -> None:
        trial = self.trial
        base_tests = run_base_tests(trial)
        if trial.executor.failed_setups:
            return
        if any(effect is not Effect.NONE for effect in trial.sides.effects.values()):
            wanted = {suspect.case.id for suspect in base_tests.suspects}
            if trial.code and not trial.executor.spec.no_control:
                wanted |= trial.edited_cases.keys()
            skipped, silent = quiet_now(trial)
            telling = [
                case for case in trial.passing if case.id in wanted or (wanted and case.id in trial.edited_cases)
            ]
            revert.attempt([*telling, *skipped], silent)
        self._add(BentTests(trial, base_tests, revert, moved_tests).findings(self.intent))
        self._add(passing_but_gone(trial, base_tests.gone_but_passing, moved_tests))
        self._add(silenced_by_code(trial, revert, moved_tests))

    def _control(self, moved_tests: MovedTests, revert: Revert) -> None:
        trial, outcome, spec = self.trial, self.outcome, self.trial.executor.spec
        old_failures = [f for f in outcome.findings if f.rule == rules.OLD_FAILURE.id and not f.waived]
        old_failures = [] if self._is_extra else old_failures
        mutation = self._trials.mutation
        controls = Controls(trial, revert, self._trials, self.intent, bool(old_failures))
        if spec.no_control:
            outcome.control = Control(Outcome.WAIVED, spec.no_control)
        else:
            outcome.control = controls.settle()
            outcome.units = evidence_in(self._trials, tried=True)
            self._add(self._fixed_by_expectation(revert))
            if outcome.control.caught and (untried := self._trials.out_of_time):
                summary = (
                    f"{outcome.summary}, but {some_of([unit.name for unit in untried])} could not be tried in time"
                )
                outcome.gaps.append(Gap(Reason.INSUFFICIENT, summary, "Raise `mutation_budget`."))
            if controls.refusal and outcome.control.outcome is Outcome.NOT_RUN:
                outcome.gaps.append(Gap(Reason.UNAVAILABLE, f"{outcome.summary}, but {controls.refusal}", ALLOW_IT))
            else:
                self._add(controls.findings())
            self._add(silenced_by_code(trial, revert, moved_tests))
        if old_failures:
            outcome.gaps += self._old_failure_gaps(len(old_failures), revert)
        if trial.first.red and trial.first.exit_code == 0 and trial.executor.narrows:
            summary = "the command exits 0 though tests fail, so its report and its exit code disagree"
            outcome.gaps.append(Gap(Reason.UNAVAILABLE, summary, "Let failures fail the command."))
        self._add(self._about_new_tests(moved_tests, revert))
        outcome.seen = outcome.seen and replace(
            outcome.seen,
            reverted_failures=tuple(case.id for case in revert.caught[:20]),
            mutants=Mutants(len(mutation.mutants), len(mutation.fates), len(mutation.kills)),
        )

    def _fixed_by_expectation(self, revert: Revert) -> Iterator[Finding]:
        """Under a fix, a test that was given another expectation shows only that behaviour changed."""
        changed = [f for f in self.outcome.findings if f.rule == rules.EXPECTATION_CHANGED.id and not f.waived]
        tests = {str(finding.test).partition("[")[0] for finding in changed}
        if self.intent == "fix" and revert.caught and all(c.id.partition("[")[0] in tests for c in revert.caught):
            for finding in changed:
                self.outcome.findings.remove(finding)
                message = f"passed on the base, and {finding.message}"
                yield rules.FIX_BY_EXPECTATION.at(finding.path, finding.line, message, finding.test)

    def _old_failure_gaps(self, number: int, revert: Revert) -> Iterator[Gap]:
        remain = f"{plural(number, 'test')} that failed on the base still {'fails' if number == 1 else 'fail'}"
        advice = "Fix them, or have a person run `couldfail accept`, or waive the rule old-failure for them."
        if not revert.caught:
            yield Gap(Reason.PARTIAL, f"{remain}, and no test notices the change being reverted", advice)
        elif self.intent == "fix" and not revert.turned_green:
            yield Gap(Reason.PARTIAL, f"{remain}, and the fix turned none green", advice)

    def _about_new_tests(self, moved_tests: MovedTests, revert: Revert) -> Iterator[Finding]:
        trial, outcome = self.trial, self.outcome
        idle = never_ran(trial, moved_tests)
        skipped = {test for case in trial.first.cases if (test := trial.edited_cases.get(case.id))}
        outcome.shown_by_old_test = bool(idle) and skipped.issuperset(idle) and revert.turned_green
        outcome.edited_tests = {(test.path, test.title) for test in trial.edited}
        outcome.edited_tests_run = outcome.edited_tests - {(test.path, test.title) for test in idle}
        for test in idle:
            yield rules.NOT_EXECUTED.at(test.path, test.start, "is new or edited, and did not run", test.title)
        ran = list(dict.fromkeys(trial.edited_cases.values()))
        checks_nothing = all(check.about_names for test in ran for check in test.checks)
        if ran and checks_nothing and not revert.caught and not self._had_them_all(ran):
            for test in ran:
                what = "checks only that names exist" if test.checks else "asserts nothing"
                yield rules.CANNOT_FAIL.at(test.path, test.start, f"{what}, and no old behaviour fails it", test.title)

    def _had_them_all(self, tests: Sequence[TestDef]) -> bool:
        """Tests that checked nothing before this change are not its fault."""
        before = {old.title: old for path in {test.path for test in tests} for old in self.trial.base.tests(path)}
        return all(test.title in before and all(c.about_names for c in before[test.title].checks) for test in tests)

    def _about_the_run(self) -> Iterator[Finding]:
        for attempt in dict.fromkeys(self.trial.first.remote_attempts):
            yield rules.REMOTE_TRIED.at(None, None, f"the suite tried to {attempt}; the scratch copy has no remote")
        for path, why in self.trial.executor.scratch.slot.left_out.items():
            yield rules.LEFT_OUT.at(path, None, f"is not in the scratch copy: {why}")

    def _nothing_ran(self) -> SuiteOutcome:
        if any(finding.level is Level.BLOCK for finding in self.outcome.findings):
            return self.outcome
        if self.trial.first.red:
            return self._not_observed(
                Gap(Reason.UNAVAILABLE, "no test loads, here or on the base", "Make the tests load.")
            )
        if self.trial.first.cases:
            return self._not_observed(
                Gap(Reason.UNAVAILABLE, f"no test ran: {self.outcome.summary}", "Let the tests run.")
            )
        return self._not_observed(Gap(Reason.UNAVAILABLE, f"`{self.trial.command}` found no tests", NAME_A_COMMAND))

    def _not_observed(self, gap: Gap) -> SuiteOutcome:
        outcome = not_observed(gap)
        outcome.findings, outcome.seen, outcome.executed = (
            self.outcome.findings,
            self.outcome.seen,
            self.outcome.executed,
        )
        return outcome

    def _add(self, findings: Iterable[Finding]) -> None:
        told = {(finding.rule, finding.test) for finding in self.outcome.findings if finding.test}
        fresh = [finding for finding in findings if (finding.rule, finding.test) not in told]
        self.outcome.findings += apply_waivers(fresh, self.waivers)

    def _blocking(self, rule: rules.SuiteRule) -> bool:
        return any(finding.rule == rule.id and finding.level is Level.BLOCK for finding in self.outcome.findings)

    def _contradicted(self) -> bool:
        return any(map(rules.contradicts, self.outcome.findings))
