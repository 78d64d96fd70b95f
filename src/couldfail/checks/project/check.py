"""Runs the project's own checks that a change concerns, and holds only what is new against it."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

from couldfail.checks.context import CheckContext
from couldfail.checks.project import rules
from couldfail.checks.project.detection import ALEMBIC, Check, detect
from couldfail.checks.project.exams import Exam, exam_for
from couldfail.checks.project.files import files_to_read
from couldfail.checks.project.programs import why_missing
from couldfail.checks.project.rulings import Answer, Ruling, rule_on
from couldfail.checks.project.runs import Runs
from couldfail.checks.project.selection import concerned, narrowed
from couldfail.checks.project.terms import run_by, spec_for, why_off
from couldfail.checks.project.tools import PYTHON, Kind
from couldfail.checks.suite.suite import Suite
from couldfail.core.contract import apply_waivers
from couldfail.core.evidence import CutShort, evidence_of
from couldfail.core.globs import is_within
from couldfail.core.kinds.common import CheckSpec
from couldfail.core.kinds.project import PROJECT, ProjectSpec
from couldfail.core.report import Evaluation, Finding, Level, NotRun
from couldfail.core.roles import Role
from couldfail.core.text import plural, some_of
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason
from couldfail.engine.scratch import project_in
from couldfail.runners.python_env import local_environment, python_command
from couldfail.runners.workspaces import dependents
from couldfail.workspace.ignored import is_dependency
from couldfail.workspace.locks import OutOfBudgetError
from couldfail.workspace.trees import Tree

_REASONS = {rule.id: rule.reason for rule in rules.RULES if rule.reason}


def checks_of(tree: Tree) -> list[Check]:
    tree.texts(files_to_read(tree.paths))
    return detect(project_in(tree, ""))


def listing(tree: Tree, spec: ProjectSpec | None = None) -> list[tuple[Check, str]]:
    """For `init` and `doctor`: each check of a tree, with why it will not run, if so. Nothing is started."""

    def why(check: Check) -> str:
        environment = local_environment(project_in(tree, check.dir))
        missing = why_missing(check, tree.repository.root, environment, os.environ.get("PATH", os.defpath))
        return why_off(check, spec or ProjectSpec()) or missing

    return [(check, why(check)) for check in checks_of(tree)]


@dataclass
class ProjectChecks:
    context: CheckContext
    spec: ProjectSpec
    suites: Sequence[Suite]
    others: Mapping[str, CheckSpec]
    """The contract's other checks that run."""
    not_run: list[NotRun]
    """It adds to these."""
    _chosen: list[Check] = field(default_factory=list)
    _unconcerned: list[str] = field(default_factory=list)
    _ran: list[Check] = field(default_factory=list)
    _findings: list[Finding] = field(default_factory=list)
    _history: list[dict[str, Any]] = field(default_factory=list)

    def choose(self) -> bool:
        """Whether there is anything to run."""
        context = self.context
        base, work = project_in(context.base, ""), project_in(context.work, "")
        specs = {**{suite.id: suite.spec for suite in self.suites}, **self.others} if context.trusted else {}
        found = checks_of(context.base)
        names = {name for check in found for name in (check.id, check.name)}
        for key in sorted(self.spec.skip.keys() - names - set(Kind)):
            context.progress.warn(f"the contract skips {key!r}, which is none of this project's checks")
        wanted = concerned(found, context.changes, base, self._dependents(found))
        for check in found:
            has_folder = any(is_within(path, check.dir) for path in context.work.paths)
            if check not in wanted or not has_folder or not narrowed(check, context.changes, base):
                self._unconcerned.append(check.id)
            elif why := why_off(check, self.spec) or run_by(check, specs, (base, work)):
                self._leave(check, why)
            else:
                self._chosen.append(check)
        return bool(self._chosen)

    def _dependents(self, found: Sequence[Check]) -> list[tuple[str, str]]:
        """The folder and family of each of the packages that use a changed one."""
        if not any(check.dir for check in found):
            return []
        changes = (c for c in self.context.changes if not c.role.test_side and c.role is not Role.DOCS)
        paths = {path for change in changes for path in (change.path, change.old_path) if path}
        users = dependents(self.context.packages(self.context.work), paths) if paths else ()
        return [(package.dir, package.family) for package in users]

    @property
    def can_run_beside(self) -> bool:
        """Two set-ups at once may want the same port. Under a budget, a long suite would leave them no turn."""
        if any(check.family != PYTHON or spec_for(check, self.spec, self.suites).setup for check in self._chosen):
            return False
        work, ignored = self.context.work, self.context.environment.ignored(self.spec)
        is_plain = all(python_command(project_in(work, check.dir)) == "python" for check in self._chosen)
        return self.context.deadline.limited or (is_plain and not any(map(is_dependency, ignored)))

    def evaluate(self) -> Evaluation | None:
        """None if nothing could run."""
        gaps: list[Gap] = []
        try:
            copies = groupby(self._chosen, key=lambda check: (spec_for(check, self.spec, self.suites), check.family))
            for (spec, _), checks in copies:
                with ExitStack() as stack:
                    self._in_one_copy(list(checks), Runs(self.context, spec, stack, self._history))
        except OutOfBudgetError:
            left = {entry.id for entry in self.not_run}
            names = [c.id for c in self._chosen if c not in self._ran and f"{PROJECT}/{c.id}" not in left]
            gaps.append(
                Gap(Reason.INSUFFICIENT, f"the budget ran out before {some_of(names)} ended", "Give it more time.")
            )
        return self._evaluation(gaps) if self._ran or gaps else None

    def _in_one_copy(self, checks: Sequence[Check], runs: Runs) -> None:
        """The work comes first for all of them, as changing sides means setting up again."""
        context, told = self.context, len(self._findings)
        failed: list[tuple[Check, Exam, Answer, Answer | None]] = []
        runs.only_reads = not any(check.script or check.name == ALEMBIC for check in checks)
        for check in checks:
            if check.kind is Kind.BUILD:
                while failed:
                    self._settle(*failed.pop(0), runs)
                if any(each.level is Level.BLOCK and each.rule not in _REASONS for each in self._findings[told:]):
                    self._leave(check, "its package has new errors to fix first")
                    continue
            exam = exam_for(check, context.base, context.work, context.changes, lambda: self._of_the_work)
            answer = runs.answer(self._narrowed(exam.check)[0], exam.tree, "work")
            if answer.is_missing:
                self._leave(check, answer.trouble)
                continue
            own = None
            if exam.is_changed and exam.own:
                own = runs.answer(self._narrowed(exam.own)[0], context.work, "work's own terms")
            if answer.passed and (own is None or own.passed):
                self._settle(check, exam, answer, own, runs)
            else:
                failed.append((check, exam, answer, own))
        for each in failed:
            self._settle(*each, runs)

    def _settle(self, check: Check, exam: Exam, answer: Answer, own: Answer | None, runs: Runs) -> None:
        """`answer` is to the check as the base has it, and `own` to the work's version, if that is another."""

        def ruled(command: Check, work: Answer) -> Ruling:
            if work.passed or work.is_missing:
                return Ruling()
            base = runs.answer(self._narrowed(check)[1], self.context.base, "base")
            return rule_on(command, work, base, self.context.changes)

        ruling = ruled(exam.check, answer)
        if exam.own and own and (by_its_own := ruled(exam.own, own)).blocks:
            ruling = by_its_own
        elif exam.is_changed and ruling.blocks:
            first = ruling.findings[0]
            why = f"the work changes or removes the check {check.id}, and fails it as it was: {first.message}"
            ruling = Ruling((rules.WEAKENED.at(first.path or check.source, first.line, why),))
        if ruling.not_run:
            self._leave(check, ruling.not_run)
            return
        if answer.left_out:
            self._leave(check, answer.left_out)
        self._ran.append(check)
        told = {(each.path, each.line) for each in self._findings if each.line and each.level is Level.BLOCK}
        self._findings += (
            each for each in apply_waivers(ruling.findings, self.context.waivers) if (each.path, each.line) not in told
        )
        is_whole = not (answer.trouble or answer.stops_early or exam.is_changed or self.context.waivers)
        if self.spec.required and (answer.passed or is_whole):
            self.context.compiled.update(answer.compiled)

    def _narrowed(self, check: Check) -> tuple[Check, Check]:
        return narrowed(check, self.context.changes, project_in(self.context.base, "")) or (check, check)

    def _leave(self, check: Check, why: str) -> None:
        self.not_run.append(NotRun(f"{PROJECT}/{check.id}", why))

    @cached_property
    def _of_the_work(self) -> list[Check]:
        return checks_of(self.context.work)

    def _evaluation(self, gaps: list[Gap]) -> Evaluation:
        findings = tuple(dict.fromkeys(self._findings))
        held = [each for each in findings if each.level is Level.BLOCK]
        blocking = [each for each in held if each.rule not in _REASONS]
        self.context.told.update((each.path, each.line) for each in blocking if each.line and self.spec.required)
        evidence = {
            "ran": [check.id for check in self._ran],
            "not_concerned": self._unconcerned,
            # The first is the one whose log is shown.
            "runs": sorted(self._history, key=lambda run: run["step"] == "base" or not run["exit_code"]),
        } | evidence_of(CutShort(bool(gaps) and not blocking))
        is_lasting = not gaps and all(each.rule != rules.UNFINISHED.id for each in held)
        gaps += (Gap(_REASONS[each.rule], each.message, each.next or "") for each in held if each.rule in _REASONS)
        ran = some_of([check.id for check in self._ran], 8)
        if blocking:
            kinds = some_of(list(dict.fromkeys(each.rule for each in blocking)))
            observation = Observation(
                False, f"{plural(len(blocking), 'new error')}: {kinds} (ran {ran})", blocking[0].next or ""
            )
        else:
            rest = f"; the change does not concern {plural(len(self._unconcerned), 'other')}" * bool(self._unconcerned)
            observation = Observation(True, f"nothing new from {ran}{rest}", gaps=tuple(gaps))
        return Evaluation(observation, Control(Outcome.DIRECT), findings, evidence, repeatable=is_lasting)
