"""`prove no-repro`: enough clean runs, under the conditions of the report."""

import os
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from couldfail.checks.command.attempt import Attempt, Runner
from couldfail.core.evidence import Repeated
from couldfail.core.proofs import NoRepro
from couldfail.core.readings import Found, Unreadable
from couldfail.core.report import Evaluation
from couldfail.core.secrets import mask
from couldfail.core.statistics import percent, runs_to_rule_out, upper_bound
from couldfail.core.text import plural
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason, Verdict
from couldfail.ledger.keys import own_public_keys
from couldfail.prove.conditions.comparison import ConditionsComparison
from couldfail.prove.conditions.masking import masked
from couldfail.prove.conditions.variables import Match
from couldfail.prove.context import ProofContext
from couldfail.prove.masked_failure import LET_THROUGH, constant_notice, why_not_clean
from couldfail.prove.same_check import under_test
from couldfail.prove.trials import REPAIR, Trial, TrialKind, ask, trial
from couldfail.runners.python_env import PROBES
from couldfail.workspace.state import digest, state_home
from couldfail.workspace.trees import Tree
from couldfail.workspace.variables import relocated

_RUNS_KEPT = 200
_MOST_IN_VAIN = 3
"""Runs that show nothing. One already rules out `supported`; the others give the bug its chance to show."""


def prove(proof: NoRepro, context: ProofContext) -> dict[str, Evaluation]:
    tree = context.judged.content
    conditions = ConditionsComparison(proof, tree)
    if proof.reporter:
        # The runs get the values; the receipt, which is made from the context's proof, must not.
        context.proof = replace(proof, reporter=replace(proof.reporter, variables=masked(proof.reporter.variables)))
    context.series = _question(proof, conditions.variables, context)
    series = _Series(proof, conditions, _failed_before(context))
    with context.runner(proof.as_check(proof.run)) as plain:
        runner = _ReporterRunner(plain.spec, plain.context, plain.scratch, match=conditions.variables)
        while series.goes_on:
            step = f"run {series.runs + 1}"
            series.count(trial(runner, tree, step, proof.run, signature=proof.signature, reached=proof.reached))
        if series.would_support and passes_when_wrecked(proof, runner, tree):
            why = "the check also passes with all of the project's code wrecked, so it cannot have met the bug"
            series.idle = Gap(Reason.BLIND, why, "Give a command that runs the reported code, and fails if that does.")
    return {"no-repro": series.evaluation(runner.runs)}


@dataclass
class _ReporterRunner(Runner):
    """A check's own `env` would not do: it cannot unset, and it would expand a stranger's `${NAME}` to our secrets."""

    match: Match = field(default_factory=Match)

    def set_up(self, commands: tuple[str, ...] | None = None) -> Attempt | None:
        env = self.scratch.env
        # The reporter's bytes, also where our own locale cannot spell them.
        theirs = {name: os.fsdecode(text.encode(errors="surrogateescape")) for name, text in self.match.applied.items()}
        env |= relocated(theirs, self.context.repository.root, self.scratch.root)
        for name in self.match.removed:
            env.pop(name, None)
        if not env.get("PYTHONPATH", "").startswith(str(PROBES)):
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(PROBES), env.get("PYTHONPATH")]))
        return super().set_up(commands)


def _question(proof: NoRepro, match: Match, context: ProofContext) -> str:
    """All that decides whether a run fails. The number of runs is no part of it."""
    commands = (proof.run, proof.setup, proof.signature, proof.reached, proof.dir, proof.copy, proof.timeout)
    variables = (sorted((match.applied | proof.env).items()), match.removed)
    return digest("no-repro", context.judged.tree, commands, variables, context.for_checks.environment.fingerprint())


def _failed_before(context: ProofContext) -> bool:
    earlier = context.ledger.cached(context.series or "", own_public_keys(state_home()))
    if isinstance(earlier, Unreadable):
        context.progress.warn(f"an earlier try is taken as contradicted, as it cannot be read: {earlier.why}")
        return True
    checks = earlier.value.checks if isinstance(earlier, Found) else ()
    return any(check.verdict is Verdict.CONTRADICTED or check.evidence_as(Repeated).failed_before for check in checks)


@dataclass
class _Series:
    proof: NoRepro
    conditions: ConditionsComparison
    failed_before: bool
    runs: int = 0
    clean: int = 0
    reproduction: Trial | None = None
    obstacle: Gap | None = None
    in_vain: list[Gap] = field(default_factory=list)
    idle: Gap | None = None
    executed: bool = False

    @property
    def would_support(self) -> bool:
        observation = self._observation()
        return observation.passed is True and not observation.gaps

    @property
    def goes_on(self) -> bool:
        ended = self.reproduction or self.obstacle or len(self.in_vain) >= _MOST_IN_VAIN
        return not ended and self.runs < self.proof.attempts

    def count(self, made: Trial) -> None:
        self.executed |= made.started
        why = f"the check {self._hidden(made.why)}"
        if made.kind is TrialKind.NOT_STARTED:
            self.obstacle = Gap(Reason.UNAVAILABLE, why, REPAIR)
            return
        # What an earlier run had cannot be something that this machine lacks.
        if made.kind is TrialKind.FAILED and made.lacks and not self.clean:
            advice = f"{REPAIR} If that is the bug itself, say so with --signature."
            self.obstacle = Gap(Reason.UNAVAILABLE, f"the check lacks {self._hidden(made.lacks)}", advice)
            return
        self.runs += 1
        if made.kind is TrialKind.FAILED:
            self.reproduction = made
        elif made.kind is TrialKind.NOT_REACHED:
            advice = "Make every run meet that condition. Until then its result shows nothing."
            self.in_vain.append(Gap(Reason.BLIND, why, advice))
        elif made.kind is TrialKind.OTHER_FAILURE:
            why = f"the check fails, but without the signature: it {self._hidden(made.why)}"
            self.in_vain.append(Gap(Reason.BLIND, why, "Mend that other failure, or correct --signature."))
        elif doubt := why_not_clean(self.proof.run, self._hidden(made.output), self.proof.signature):
            self.in_vain.append(Gap(Reason.BLIND, f"the check {doubt}", LET_THROUGH))
        else:
            self.clean += 1

    def _hidden(self, text: str) -> str:
        """Without any of the reporter's values that a snapshot would mask."""
        applied = self.conditions.variables.applied
        return mask(text, (applied[name] for name, shown in masked(applied).items() if shown != applied[name]))

    def evaluation(self, runs: list[dict[str, Any]]) -> Evaluation:
        observation = self._observation()
        findings = (*self.conditions.findings(), *constant_notice(self.proof.run)) if observation.passed else ()
        control = Control(Outcome.NOT_RUN if observation.passed is None else Outcome.DIRECT)
        return Evaluation(observation, control, findings, self._evidence(runs), executed=self.executed)

    def _observation(self) -> Observation:
        counts, under = f"{int(bool(self.reproduction))}/{self.runs} runs failed", self.conditions.under
        if self.reproduction:
            summary = f"it reproduces: {counts}{under}; the check {self._hidden(self.reproduction.why)}"
            return Observation(False, summary, "Fix it, then show that with `couldfail prove fix`.")
        if gap := self.obstacle or next(iter(self.in_vain), None):
            so_far = f" ({plural(self.clean, 'other run')} passed)" if self.clean else ""
            return Observation(None, gap.summary, gaps=(replace(gap, summary=gap.summary + so_far),))
        bound = f"the failure rate is at most {percent(upper_bound(self.clean))} (95% confidence)"
        gaps = (
            self.conditions.gap(counts),
            self._seen_before(counts + under),
            self._too_few(counts + under),
            self.idle,
        )
        return Observation(True, f"{counts}{under}; {bound}", gaps=tuple(filter(None, gaps)))

    def _seen_before(self, counts: str) -> Gap | None:
        why = f"{counts}, but this check has failed before, on this very build and under the same conditions"
        advice = "Clean runs do not undo a reproduction: fix it, then show that with `couldfail prove fix`."
        return Gap(Reason.INSUFFICIENT, why, advice) if self.failed_before else None

    def _too_few(self, counts: str) -> Gap | None:
        needed, rate = runs_to_rule_out(self.proof.rate), f"{self.proof.rate * 100:g}%"
        why = f"{counts}, but ruling out a failure rate of {rate} takes {needed} clean runs, {needed - self.clean} more"
        return Gap(Reason.INSUFFICIENT, why, f"Give --attempts {needed}.") if self.clean < needed else None

    def _evidence(self, runs: list[dict[str, Any]]) -> dict[str, Any]:
        # A report points to its first run's log, which should be the deciding one.
        deciding = f"run {self.runs}" if self.reproduction else None
        return {
            "attempts": self.runs,
            "failures": int(bool(self.reproduction)),
            "clean": self.clean,
            "upper_bound": None if self.reproduction else upper_bound(self.clean),
            "more_needed": None if self.reproduction else max(0, runs_to_rule_out(self.proof.rate) - self.clean),
            "failed_before": self.failed_before and not self.reproduction,
            **self.conditions.evidence(),
            "runs": sorted(runs[-_RUNS_KEPT:], key=lambda run: run["step"] != deciding),
        }


_STEP = "on wrecked code"
_NO_LANGUAGE = ")(\n"


def passes_when_wrecked(proof: NoRepro, runner: Runner, tree: Tree) -> bool:
    code, data = under_test(proof.run, proof.as_check(proof.run), tree)
    runner.scratch.prepare(tree, _STEP, broken=True)
    # Code keeps its text, so that a command which only looks at it still passes.
    for path, text in tree.texts(code).items():
        runner.scratch.slot.write(path, _NO_LANGUAGE + text)
    for path in tree.texts(data):
        runner.scratch.slot.write(path, _NO_LANGUAGE)
    # A setup that builds the code fails here. It is still the command that has to notice.
    runner.set_up()
    made = ask(runner, proof.run, _STEP)
    return made.kind is TrialKind.PASSED and not why_not_clean(proof.run, made.output, None)
