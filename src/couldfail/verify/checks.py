"""Runs the diff and the test suites, and gathers their verdicts into a report."""

import time
from collections.abc import Sequence
from functools import cached_property

from couldfail.checks.diff.check import check_diff
from couldfail.checks.diff.table import RULES as DIFF_RULES
from couldfail.checks.lint_rules import RULES as LINT_RULES
from couldfail.checks.suite.broken_run import NAME_A_COMMAND
from couldfail.checks.suite.check import SuiteCheck, out_of_budget
from couldfail.checks.suite.conclusion import evaluations
from couldfail.checks.suite.rules import RULES as SUITE_RULES
from couldfail.checks.suite.suite import Suite, SuiteOutcome, not_observed
from couldfail.controls.sides import Sides
from couldfail.core.change import FileChange
from couldfail.core.contract import FILE_NAME, Waiver, as_tuple
from couldfail.core.contract_text import nearest, parse_contract
from couldfail.core.errors import UsageError
from couldfail.core.progress import Progress
from couldfail.core.report import CheckResult, Evaluation, Report, conclude, not_made
from couldfail.core.text import some_of
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason, overall, rung
from couldfail.runners.bench import Bench
from couldfail.runners.suite_run import RunCache
from couldfail.verify.crashes import gap_for
from couldfail.verify.exam import Exam
from couldfail.verify.ownership import needing_a_control, owned_by
from couldfail.verify.plan import Plan, Planner
from couldfail.verify.secrets import secrets_of
from couldfail.workspace.changes import changes_between
from couldfail.workspace.locks import Deadline, OutOfBudgetError, turn_to_run
from couldfail.workspace.shown import presentable
from couldfail.workspace.slots import take_slot


class Judging:
    def __init__(self, exam: Exam, deadline: Deadline, progress: Progress) -> None:
        self.exam, self.deadline, self.progress = exam, deadline, progress
        self.request, self.chosen, repository = exam.request, exam.chosen, exam.repository
        self._base_tree, self._work_tree = exam.base_tree, exam.work_tree
        self._changes = changes_between(repository, self._base_tree.id, self._work_tree.id)
        self._plan: Plan = Planner(self.chosen, self._base_tree, self._work_tree, self._changes).plan()
        self._waivers: Sequence[Waiver] = self.chosen.contract.waive if self.chosen.trusted else ()

    def report(self) -> Report:
        plan = self._plan
        self._warn_of_idle_waivers()
        diffs = [conclude(name, "diff", self._diff(), required=spec.required) for name, spec in plan.diffs.items()]
        evaluated = evaluations(
            {suite: self._suite(suite) for suite in plan.suites}, self._waivers, changed=bool(self._changes)
        )
        checks = [conclude(s.id, "tests", evaluated[s.id], required=s.spec.required) for s in plan.suites]
        checks += [*self._uncovered(), *diffs]
        verdict = overall(check.verdict for check in checks if check.required)
        executed = any(evaluation.executed for evaluation in evaluated.values())
        report = Report(
            verdict=verdict,
            rung=rung(verdict, executed=executed, changed=bool(self._changes)),
            task=self.request.task,
            base=self.exam.base.id,
            base_source=self.exam.base.source,
            commit=self.exam.commit,
            tree=self.exam.work.tree,
            intent=self.request.intent,
            checks=tuple(checks),
            not_run=tuple(plan.not_run),
        )
        return presentable(report, secrets_of(self.exam))

    @cached_property
    def _sides(self) -> Sides:
        commands = [
            command for suite in self._plan.suites for command in (suite.command, suite.base_command) if command
        ]
        return Sides(self._base_tree, self._work_tree, self._changes, commands)

    @cached_property
    def _behaviour(self) -> list[FileChange]:
        return needing_a_control(self._sides)

    def _diff(self) -> Evaluation:
        try:
            return check_diff(self._changes, self._base_tree, self._work_tree, self._waivers, self._contract_note())
        except Exception as error:
            return not_made(gap_for(error, self.exam.ledger.store_log))

    def _suite(self, suite: Suite) -> SuiteOutcome:
        if suite.command is None:
            return not_observed(Gap(Reason.UNAVAILABLE, "no tests found", NAME_A_COMMAND))
        try:
            outcome = self._run(suite, suite.command)
        except OutOfBudgetError:
            outcome = out_of_budget()
        except UsageError:
            raise
        except Exception as error:
            outcome = not_observed(gap_for(error, self.exam.ledger.store_log))
        if self.deadline.remaining <= 0 and any(gap.reason is Reason.INSUFFICIENT for gap in outcome.gaps):
            outcome.evidence["cut_short"] = True
        spec = suite.spec
        outcome.evidence |= {
            "command": suite.command,
            "dir": spec.dir,
            "setup": as_tuple(spec.setup),
            "report": spec.report,
        }
        return outcome

    def _run(self, suite: Suite, command: str) -> SuiteOutcome:
        request, repository = self.request, self.exam.repository
        code = owned_by(suite, self._plan.suites, self._behaviour)
        with (
            turn_to_run(as_tuple(suite.spec.exclusive), self.deadline, self.progress.warn) as place,
            take_slot(repository, distrust=request.fresh) as slot,
        ):
            started = time.monotonic()
            bench = Bench(
                check_id=suite.id,
                spec=suite.spec,
                slot=slot,
                place=place,
                environment=self.exam.environment,
                cache=RunCache(repository.state / "runs"),
                fresh=request.fresh,
                checkouts=tuple(map(str, repository.worktrees())),
                untracked_by_work=[change.old_path for change in self._changes if change.old_path and change.deleted],
                deadline=self.deadline,
                progress=self.progress,
                store_log=self.exam.ledger.store_log,
            )
            outcome = SuiteCheck(suite, command, bench, self._sides, code, self._waivers, request.intent).run()
            seconds = {"total": round(time.monotonic() - started, 3), "preparing": round(slot.seconds_preparing, 3)}
            outcome.evidence |= {"runs": bench.history, "seconds": seconds}
            return outcome

    def _uncovered(self) -> list[CheckResult]:
        """`when` can leave a change with no suite at all. Only turning the tests off, with a reason, excuses that."""
        plan = self._plan
        if any(suite.spec.required for suite in plan.suites) or plan.tests_are_off or (plan.suites and self._changes):
            return []
        if not self._changes:
            gap = Gap(Reason.BLIND, "nothing has changed since the base", "Make the change first.")
        elif self._behaviour:
            summary = f"no tests check concerns {some_of([change.path for change in self._behaviour])}"
            gap = Gap(Reason.PARTIAL, summary, "Widen `when` in the contract, or add a check for these paths.")
        else:
            return []
        return [
            conclude(
                "coverage", "tests", Evaluation(Observation(None, gap.summary, gaps=(gap,)), Control(Outcome.NOT_RUN))
            )
        ]

    def _warn_of_idle_waivers(self) -> None:
        known = [*DIFF_RULES, *SUITE_RULES, *LINT_RULES]
        for rule in {waiver.rule for waiver in self.chosen.contract.waive}.difference(known):
            self.progress.warn(
                f"the contract waives {rule!r}, which is no rule; did you mean {nearest(rule, known)!r}?"
            )

    def _contract_note(self) -> str:
        if self.chosen.source == "accepted" and self.chosen.text == self._work_tree.text(FILE_NAME):
            return "the work changes the contract, and a person has accepted it"
        if self.chosen.source == "work":
            return "only the work has this contract: it adds checks, but nothing in it that turns off or waives counts"
        note = "the work changes the contract, which has no effect on this verdict"
        try:
            parse_contract(self._work_tree.text(FILE_NAME) or "", FILE_NAME)
        except UsageError as error:
            return f"{note}; it is also broken: {error}"
        return note
