"""Runs the project's own checks that a change concerns, and holds only what is new against it."""

import json
import os
import posixpath
import shlex
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

from msgspec.structs import replace

from couldfail.checks.context import CheckContext
from couldfail.checks.packages.settings import SettingsError, load
from couldfail.checks.project import rules
from couldfail.checks.project.detection import Check, detect, targets_of
from couldfail.checks.project.files import files_to_read
from couldfail.checks.project.programs import why_missing
from couldfail.checks.project.rulings import Answer, Ruling, rule_on
from couldfail.checks.project.runs import Runs
from couldfail.checks.project.scripts import MANIFEST, Step, package_scripts, steps_in
from couldfail.checks.project.selection import concerned, narrowed
from couldfail.checks.project.tools import PYTHON, Kind, tool_for
from couldfail.checks.suite.suite import Suite
from couldfail.core.contract import SuiteSpec, apply_waivers, as_tuple
from couldfail.core.evidence import CutShort, evidence_of
from couldfail.core.globs import is_within
from couldfail.core.kinds.command import CommandSpec
from couldfail.core.kinds.common import CheckSpec
from couldfail.core.kinds.project import PROJECT, ProjectSpec
from couldfail.core.report import Evaluation, Finding, Level, NotRun
from couldfail.core.roles import Role
from couldfail.core.text import one_line, plural, some_of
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
        return _why_off(check, spec or ProjectSpec()) or missing

    return [(check, why(check)) for check in checks_of(tree)]


def _why_off(check: Check, spec: ProjectSpec) -> str:
    reason = spec.off or next((spec.skip[key] for key in (check.id, check.name, check.kind) if key in spec.skip), None)
    return f"off: {reason}" if reason else check.refusal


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
        context, base = self.context, project_in(self.context.base, "")
        found = checks_of(context.base)
        names = {name for check in found for name in (check.id, check.name)}
        for key in sorted(self.spec.skip.keys() - names - set(Kind)):
            context.progress.warn(f"the contract skips {key!r}, which is none of this project's checks")
        wanted = concerned(found, context.changes, base, self._dependents(found))
        for check in found:
            has_folder = any(is_within(path, check.dir) for path in context.work.paths)
            if check not in wanted or not has_folder or not narrowed(check, context.changes, base):
                self._unconcerned.append(check.id)
            elif why := _why_off(check, self.spec) or self._run_by(check):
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
        """A second copy costs little without `node_modules`, and two set-ups at once may want the same port."""
        work = self.context.work
        return (
            all(c.family == PYTHON and python_command(project_in(work, c.dir)) == "python" for c in self._chosen)
            and not any(self._spec_for(check).setup for check in self._chosen)
            and not any(map(is_dependency, self.context.environment.ignored(self.spec)))
        )

    def evaluate(self) -> Evaluation | None:
        """None if nothing could run."""
        gaps: list[Gap] = []
        try:
            for (spec, _), checks in groupby(self._chosen, key=lambda check: (self._spec_for(check), check.family)):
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
        asked: list[tuple[Check, Check, Answer, Answer | None]] = []
        for check in checks:
            old, new = check, self._twin_of(check)
            if new and new != old and not all(self._has(each) for each in targets_of(old, self.context.base.paths)):
                old = new  # What the base's command names has moved.
            on_work, on_base = self._narrowed(old)[0], self._narrowed(check)[1]
            answer = runs.answer(on_work, self.context.work if new == old else self._with_old_scripts(old), "work")
            if answer.is_missing:
                self._leave(check, answer.trouble)
                continue
            is_other = new and new != old and not new.refusal
            own = (
                runs.answer(self._narrowed(new)[0], self.context.work, "work's own terms") if new and is_other else None
            )
            asked.append((check, on_base, answer, answer if new == old else own))
            if answer.passed and (own is None or own.passed):
                self._settle(*asked.pop(), runs)
        for each in asked:
            self._settle(*each, runs)

    def _settle(self, check: Check, on_base: Check, answer: Answer, own: Answer | None, runs: Runs) -> None:
        """`answer` is to the base's command. `own` is to the work's, and None if the work has none."""

        def ruled(command: Check, work: Answer) -> Ruling:
            if work.passed or work.is_missing:
                return Ruling()
            return rule_on(command, work, runs.answer(on_base, self.context.base, "base"), self.context.changes)

        ruling = ruled(check, answer)
        if own is not answer:
            by_its_own = ruled(self._twin_of(check) or check, own) if own else Ruling()
            if by_its_own.blocks:
                ruling = by_its_own
            elif ruling.blocks:
                first = ruling.findings[0]
                why = f"the work changes or removes `{one_line(check.command, 60)}`, which it fails: {first.message}"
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
        if answer.passed or (ruling.blocks and own is answer and not answer.trouble and not self.context.waivers):
            self.context.compiled.update(answer.compiled if self.spec.required else ())

    def _has(self, path: str) -> bool:
        return any(is_within(each, path) for each in self.context.work.paths)

    def _narrowed(self, check: Check) -> tuple[Check, Check]:
        return narrowed(check, self.context.changes, project_in(self.context.base, "")) or (check, check)

    def _leave(self, check: Check, why: str) -> None:
        self.not_run.append(NotRun(f"{PROJECT}/{check.id}", why))

    @cached_property
    def _of_the_work(self) -> list[Check]:
        return checks_of(self.context.work)

    def _twin_of(self, check: Check) -> Check | None:
        """The work's version of it, which is the check itself unless it runs something else."""
        paths = [path for change in self.context.changes for path in (change.path, change.old_path) if path]
        if not files_to_read(paths):
            return check
        same = [each for each in self._of_the_work if (each.dir, each.kind) == (check.dir, check.kind)]
        if any(replace(each, id=check.id, source=check.source) == check for each in same):
            return check
        return next((each for each in same if each.id == check.id), None)

    def _with_old_scripts(self, check: Check) -> Tree:
        work = self.context.work
        try:
            manifest = load(MANIFEST, work.text(check.source) or "") if check.script else None
        except SettingsError:
            manifest = None  # The package manager reports that.
        if not manifest or not isinstance(manifest, dict):
            return work
        text = json.dumps(
            manifest | {"scripts": package_scripts(project_in(self.context.base, ""), check.dir)}, indent=2
        )
        return work.with_entries({check.source: work.stored(check.source, f"{text}\n")})

    def _spec_for(self, check: Check) -> ProjectSpec:
        """With what the nearest suite in its language needs, unless the contract gives this check keys of its own."""
        near = (
            s.spec
            for s in self.suites
            if s.trusted and s.family in (None, check.family) and is_within(check.dir, s.spec.dir)
        )
        suite, own = max(near, key=lambda spec: len(spec.dir), default=SuiteSpec()), self.spec
        home = shlex.quote(posixpath.relpath(suite.dir if not own.setup and suite.dir else ".", check.dir or "."))
        return ProjectSpec(
            dir=check.dir,
            timeout=own.timeout,
            setup=tuple(
                each if home == "." else f"cd {home} && {{ {each}\n}}" for each in as_tuple(own.setup or suite.setup)
            ),
            env=own.env or suite.env or suite.needed().variables,
            exclusive=own.exclusive or (suite.exclusive if suite.setup else ()),
            network=own.network,
            **{key: getattr(own, key) or getattr(suite, key) for key in ("copy", "link", "writable")},
        )

    @cached_property
    def _commands(self) -> list[tuple[str, str, str]]:
        """The contract's own, each with its check's id and its folder."""
        specs = {suite.id: suite.spec for suite in self.suites if suite.trusted} | dict(
            self.others if self.context.trusted else {}
        )
        runnable = ((name, spec) for name, spec in specs.items() if isinstance(spec, SuiteSpec | CommandSpec))
        return [
            (name, spec.run, spec.dir) for name, spec in runnable if spec.run and getattr(spec, "expect", "") != "none"
        ]

    def _run_by(self, check: Check) -> str:
        """The contract's own call of a tool stands for the detected one, whatever its flags."""
        for name, command, folder in self._commands:
            sides = (steps_in(project_in(tree, ""), command, folder) for tree in (self.context.base, self.context.work))
            if all(
                _is_among(check, [s for s in steps if s.folder == check.dir and not s.tolerated]) for steps in sides
            ):
                return f"the check {name} runs it"
        return ""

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


def _is_among(check: Check, steps: Iterable[Step]) -> bool:
    steps = list(steps)
    if check.script:
        return {step.words for step in check.script} <= {step.words for step in steps}
    if check.tool:
        return any(tool_for(step.words) is check.tool for step in steps)
    return any(
        all(word in step.text for word in ({"makemigrations", "--check"} & {*check.words} or check.words))
        for step in steps
    )
