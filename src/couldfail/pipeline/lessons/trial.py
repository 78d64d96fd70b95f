"""Runs an eval with and without a lesson, each time in a clean scratch copy."""

import os
import shlex
import shutil
import sys
from dataclasses import dataclass, field

import msgspec

from couldfail.checks.command.acceptance import import_paths
from couldfail.checks.command.attempt import Runner
from couldfail.checks.context import CheckContext
from couldfail.core.kinds.command import CommandSpec
from couldfail.core.progress import Progress
from couldfail.core.verdict import judge
from couldfail.ledger.store import Ledger
from couldfail.pipeline.journal import fit
from couldfail.pipeline.lessons.comparison import EvalComparison, compare, crashes_only_with, undecided
from couldfail.pipeline.lessons.injection import Lessons, compose
from couldfail.pipeline.lessons.presence import TRIAL_VARIABLE
from couldfail.pipeline.lessons.results import EvalResult, Measure, result_of
from couldfail.pipeline.lessons.schema import ApprovalResult, Eval
from couldfail.prove.trials import TrialKind, classify
from couldfail.workspace.environment import Environment
from couldfail.workspace.git import Repository
from couldfail.workspace.locks import Deadline
from couldfail.workspace.snapshot import snapshot
from couldfail.workspace.trees import Tree

TEXT_VARIABLE, FILE_VARIABLE = "COULDFAIL_LESSONS", "COULDFAIL_LESSONS_FILE"


def try_out(
    repository: Repository, named: Eval, candidate: Lessons, others: Lessons, progress: Progress
) -> ApprovalResult:
    checkout = snapshot(repository)
    work = Tree(repository, checkout.content)
    spec = CommandSpec(run=named.run, dir=named.dir, env=named.env, timeout=named.timeout)
    with Ledger(repository.state, repository.project) as ledger:
        context = CheckContext(
            repository=repository,
            commit=repository.head,
            tree=checkout.tree,
            base=work,
            work=work,
            environment=Environment(repository, checkout.ignored, ()),
            deadline=Deadline(),
            progress=progress,
            store_log=ledger.store_log,
        )
        with context.scratch("eval", spec) as scratch:
            trial = _Trial(Runner(spec, context, scratch), named)
            compared = trial.compared(others, candidate | others)
    judged = judge(compared.observation, compared.control)
    return ApprovalResult(
        verdict=judged.verdict,
        reason=judged.reason,
        summary=fit(judged.summary),
        next=judged.next,
        effect=compared.effect,
        without_lesson=tuple(run.value for run in trial.without),
        with_lesson=tuple(run.value for run in trial.with_lesson),
        tree=checkout.tree,
        logs=tuple(trial.logs),
    )


@dataclass
class _Trial:
    runner: Runner
    named: Eval
    without: list[EvalResult] = field(default_factory=list)
    with_lesson: list[EvalResult] = field(default_factory=list)
    logs: list[str] = field(default_factory=list)

    def compared(self, before: Lessons, after: Lessons) -> EvalComparison:
        """The sides take turns, so that a drift in a model or a service falls on both."""
        # A rejection is for good, so one crash, which may be a provider's bad minute, has to repeat first.
        while len(self.without) < self.named.repeat or (
            len(self.without) == 1 and crashes_only_with(self.without, self.with_lesson)
        ):
            for side, lessons, results in (("without", before, self.without), ("with", after, self.with_lesson)):
                result = self._run(lessons, f"{side} the lesson, run {len(results) + 1}")
                if isinstance(result, str):
                    return undecided(f"{side} the lesson, the eval {result}")
                results.append(result)
        return compare(self.without, self.with_lesson, lower_is_better=self.named.lower_is_better)

    def _run(self, lessons: Lessons, step: str) -> EvalResult | str:
        runner, scratch, text = self.runner, self.runner.scratch, compose(lessons).text
        scratch.prepare(runner.context.work, step, broken=False)
        if failed := runner.set_up():
            return f"cannot start, as {failed.why}"
        command = runner.in_the_copy(self.named.run)
        variables = import_paths(runner) | self._variables(lessons, text)
        ran = scratch.run(command, self.named.timeout, variables, apart=True)
        self.logs.append(scratch.keep(ran.printed)[0])
        stdout, stderr = _unquoted(ran.output, text), _unquoted(ran.errors, text)
        made = classify(runner, msgspec.structs.replace(ran, output=stdout + stderr, errors=""), None)
        result = result_of(stdout, stderr, ran.code, lower_is_better=self.named.lower_is_better)
        # A test's failure may well speak of a missing program, and its runner has started all the same.
        counted = isinstance(result, EvalResult) and result.measure is Measure.TESTS and not made.started
        return made.why if ran.stopped or (made.kind is TrialKind.NOT_STARTED and not counted) else result

    def _variables(self, lessons: Lessons, text: str) -> dict[str, str]:
        scratch = self.runner.scratch
        folder = scratch.new_log().with_suffix(".lessons")
        (folder / "bin").mkdir(parents=True)
        (folder / "lessons.txt").write_text(text and f"{text}\n", encoding="utf-8")
        (folder / "lessons.json").write_bytes(msgspec.json.encode(lessons))
        path = scratch.env.get("PATH", os.defpath)
        if shutil.which("couldfail", path=path) is None:
            (folder / "bin/couldfail").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -Pm couldfail "$@"\n')
            (folder / "bin/couldfail").chmod(0o755)
        return {
            TEXT_VARIABLE: text,
            FILE_VARIABLE: str(folder / "lessons.txt"),
            TRIAL_VARIABLE: str(folder / "lessons.json"),
            # The hooks of agents that the eval starts must leave nothing in anyone's real state.
            "COULDFAIL_HOME": str(folder / "state"),
            "PATH": os.pathsep.join([path, str(folder / "bin")]),
        }


def _unquoted(output: str, injected: str) -> str:
    """An eval that echoes or greps the lessons must not be scored by what they say."""
    for line in sorted(injected.splitlines(), key=len, reverse=True):
        output = output.replace(line.strip(), "")
    return output
