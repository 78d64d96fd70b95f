"""`prove fix`: one check on the broken and on the fixed build, in matched pairs of runs."""

import random
import re
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from couldfail.checks.command import early_exit
from couldfail.checks.command.acceptance import import_paths
from couldfail.checks.command.attempt import Runner
from couldfail.core.errors import UsageError
from couldfail.core.evidence import Compared
from couldfail.core.proofs import Comparison, Fix
from couldfail.core.readings import Found, Unreadable
from couldfail.core.report import Evaluation, Finding, Level
from couldfail.core.roles import role_of
from couldfail.core.sequential import PairCounts, remaining_rate, weigh
from couldfail.core.statistics import upper_bound
from couldfail.core.text import plural, some_of
from couldfail.core.verdict import Gap, Observation, Reason, Verdict
from couldfail.engine.missing_names import ControlSide, name_lacking, new_name_in
from couldfail.ledger.keys import own_public_keys
from couldfail.prove.context import ProofContext
from couldfail.prove.masked_failure import LET_THROUGH, failed_tests_in
from couldfail.prove.same_check import Pair, pair_for
from couldfail.prove.trials import REPAIR, Trial, TrialKind, ask, made_ready, trial
from couldfail.results.console.tallies import read_tallies
from couldfail.workspace.state import digest, state_home

_RUNS_KEPT = 200
_FAILURES = (TrialKind.FAILED, TrialKind.OTHER_FAILURE)


def prove(proof: Fix, context: ProofContext) -> dict[str, Evaluation]:
    return {"fix": compare(proof.run, proof.reached, proof, context)}


def compare(run: str, reached: str | None, proof: Comparison, context: ProofContext) -> Evaluation:
    if context.broken is None:
        raise UsageError("name the build that has the bug with --broken")
    pair = pair_for(run, proof, context, context.broken)
    context.series = digest("fix", pair.fixed.id, run, proof.dir, sorted(proof.env.items()), proof.setup, proof.timeout)
    series = _Series(
        run, reached, proof.signature, pair, PairCounts(earlier_contradictions=_earlier_contradictions(context))
    )
    with context.runner(proof.as_check(run)) as on_fixed, context.twin_of(on_fixed) as on_broken:
        while series.tally.goes_on(proof.attempts) and series.obstacle is None:
            series.run_pair(on_broken, on_fixed)
        if series.reproduction and not (series.fixed_failure or series.obstacle):
            series.try_reached(on_fixed)
            series.watch_for_an_early_exit(on_fixed)
    return series.evaluation(on_fixed.runs)


def _earlier_contradictions(context: ProofContext) -> int:
    earlier = context.ledger.cached(context.series or "", own_public_keys(state_home()))
    if isinstance(earlier, Unreadable):
        context.progress.warn(f"an earlier try is taken as contradicted, as it cannot be read: {earlier.why}")
        return 1
    checks = earlier.value.checks if isinstance(earlier, Found) else ()
    counted = ((check.evidence_as(Compared).earlier_contradictions, check.verdict) for check in checks)
    return sum(number + (verdict is Verdict.CONTRADICTED) for number, verdict in counted if number is not None)


@dataclass
class _Series:
    run: str
    reached: str | None
    signature: str | None
    pair: Pair
    tally: PairCounts
    obstacle: Gap | None = None
    """Why further runs would show nothing."""
    gaps: list[Gap] = field(default_factory=list)
    notices: list[Finding] = field(default_factory=list)
    reproduction: Trial | None = None
    other_failures: list[Trial] = field(default_factory=list)
    fixed_failure: Trial | None = None
    executed: bool = False

    def try_reached(self, runner: Runner) -> None:
        """After the runs, so that a record which they left outside the copy shows too."""
        if self.reached is None or made_ready(runner, self.pair.fixed, "--reached, without a run", broken=False):
            return
        if ask(runner, self.reached, "reached, without a run").kind is TrialKind.PASSED:
            message = "--reached exits 0 in a clean copy without a run too, so it may not show what each run did"
            self.notices.append(Finding("reached-beforehand", Level.NOTICE, None, None, message))

    def watch_for_an_early_exit(self, runner: Runner) -> None:
        pair = self.pair
        if not any(map(early_exit.adds_an_exit, pair.sides.code)) or made_ready(
            runner, pair.fixed, "watched", broken=False
        ):
            return
        tests = (path for path in pair.fixed.paths if role_of(path).test_side)
        exam = [runner.scratch.root / path for path in (*pair.own, *tests)]
        if place := early_exit.place_in(runner, self.run, import_paths(runner), exam):
            why = f"on the fixed build the check exits 0 only because {place} ends it before its last step"
            self.obstacle = Gap(Reason.BLIND, why, "Let the check run to its end.")

    def run_pair(self, on_broken: Runner, on_fixed: Runner) -> None:
        sides = [("broken", on_broken, self.pair.broken), ("fixed", on_fixed, self.pair.fixed)]
        # In a fixed order, a check that fails on every second run would blame one build alone.
        random.SystemRandom().shuffle(sides)
        made = {}
        for name, runner, tree in sides:
            step = f"{name} {self.tally.pairs + 1}"
            made[name] = trial(
                runner, tree, step, self.run, signature=self.signature, reached=self.reached, broken=name == "broken"
            )
            runner.scratch.end_processes()

        def passes_when_confined() -> bool:
            return trial(on_broken, self.pair.fixed, "fixed, confined as broken", self.run).kind is TrialKind.PASSED

        if made["fixed"].kind is TrialKind.PASSED and (
            doubt := on_broken.scratch.unsettled_doubt(passes_when_confined)
        ):
            made["broken"] = Trial(TrialKind.NOT_STARTED, f"needs {doubt.what}")
        self.count(made["broken"], made["fixed"])

    def count(self, broken: Trial, fixed: Trial) -> None:
        self.executed |= broken.started or fixed.started
        lacking = self._lacking(broken, on_broken=True)
        if shared := self._shared_trouble(broken, fixed, lacking):
            self.obstacle = shared
            return
        still_fails = fixed.kind in _FAILURES
        self.obstacle = _no_evidence(fixed, "fixed") or lacking or _no_evidence(broken, "broken")
        if self.obstacle and not still_fails:
            return
        reproduced = broken.kind is TrialKind.FAILED and lacking is None
        tally = self.tally
        self.tally = replace(tally, pairs=tally.pairs + 1, broken=tally.broken + reproduced, fixed=int(still_fails))
        self.fixed_failure = fixed if still_fails else None
        self.other_failures += [broken] if broken.kind is TrialKind.OTHER_FAILURE else []
        if reproduced and self.reproduction is None:
            self.reproduction = broken
            self.gaps += _fewer_tests(broken, fixed)
            if self.signature and not still_fails and re.search(self.signature, fixed.output, re.M):
                message = "the fixed build exits 0, but still prints the signature: see that it is not just swallowed"
                self.notices.append(Finding("signature-printed", Level.NOTICE, None, None, message))

    def _lacking(self, made: Trial, *, on_broken: bool) -> Gap | None:
        tree = self.pair.broken if on_broken else self.pair.fixed
        judged = made.kind is TrialKind.FAILED and not made.hung
        name = (
            name_lacking(made.output, ControlSide(tree, self.pair.sides, self.pair.own), self.signature)
            if judged
            else None
        )
        if judged and on_broken and not made.output.strip():
            name = new_name_in(self.run, self.pair.sides)
        name = name or (made.missing if on_broken else None)
        if name is None:
            return None
        advice = "Check behaviour that both builds have. If this absence is the bug, spell it out in --signature."
        return Gap(Reason.BLIND, f"the broken build only lacks {name}, and that is no reproduction", advice)

    def _shared_trouble(self, broken: Trial, fixed: Trial, lacking: Gap | None) -> Gap | None:
        """What fails on both builds alike, for a cause outside the code, says nothing about the fix."""
        if fixed.kind not in _FAILURES:
            return None
        if fixed.lacks and fixed.lacks == broken.lacks:
            advice = f"{REPAIR} If that is the bug itself, say so with --signature."
            return Gap(Reason.UNAVAILABLE, f"on both builds the check lacks {fixed.lacks}", advice)
        if lacking and self._lacking(fixed, on_broken=False) == lacking:
            return Gap(Reason.UNAVAILABLE, f"the check cannot run on either build: it {fixed.why}", REPAIR)
        if broken.kind is fixed.kind is TrialKind.OTHER_FAILURE and _gist(broken) == _gist(fixed):
            why = f"both builds fail, but without the signature: the check {fixed.why}"
            return Gap(Reason.BLIND, why, "Mend that other failure, or correct --signature.")
        return None

    def evaluation(self, runs: list[dict[str, Any]]) -> Evaluation:
        tally = self.tally
        observation, control = weigh(tally)
        notices = [*self.notices, *self.pair.notices]
        if self.fixed_failure:
            other = " in another way" if self.fixed_failure.kind is TrialKind.OTHER_FAILURE else ""
            summary = f"{tally.counts}: the fixed build fails{other}: it {self.fixed_failure.why}"
            observation = replace(observation, summary=summary)
        elif self.obstacle:
            so_far = f" (until then, {tally.counts})" if tally.pairs else ""
            gap = replace(self.obstacle, summary=self.obstacle.summary + so_far)
            observation = Observation(None, gap.summary, gaps=(gap,))
        else:
            bound = f"; {remaining_rate(tally.pairs)}" if tally.decided else ""
            observation = replace(observation, summary=tally.counts + bound, gaps=(*self._blindness(), *self.gaps))
        if self.reproduction and tally.decided:
            control = replace(control, summary=f"{control.summary}; on the broken build it {self.reproduction.why}")
        if tally.earlier_contradictions:
            times = plural(tally.earlier_contradictions, "time")
            message = f"this check has failed on this very build before ({times}), so it takes {tally.wanted} failures"
            notices.append(Finding("failed-before", Level.NOTICE, None, None, message))
        return Evaluation(observation, control, tuple(notices), self._evidence(runs), executed=self.executed)

    def _blindness(self) -> list[Gap]:
        counts, pair = self.tally.counts, self.pair
        if pair.alike and pair.replaced:
            why = f"{counts}, but the builds differ only in the check's own files: {some_of(pair.replaced)}"
            return [Gap(Reason.BLIND, why, "If the bug was in one of those, name it with --subject.")]
        if pair.alike:
            why = f"{counts}, but both builds have the same code, so the check has not been shown to see the bug"
            return [Gap(Reason.BLIND, why, "Name a build from before the fix with --broken.")]
        if self.other_failures and not self.tally.broken:
            why = f"{counts}, but the broken build fails only without the signature: it {self.other_failures[0].why}"
            return [Gap(Reason.BLIND, why, "Make the check trigger that very failure, or correct --signature.")]
        return []

    def _evidence(self, runs: list[dict[str, Any]]) -> dict[str, Any]:
        tally = self.tally
        # A report points to its first run's log, which should be the deciding one.
        deciding = f"fixed {tally.pairs}" if self.fixed_failure else None
        return {
            "broken": {"failures": tally.broken, "runs": tally.pairs},
            "fixed": {"failures": tally.fixed, "runs": tally.pairs},
            "p": tally.p,
            "upper_bound": None if tally.fixed else upper_bound(tally.pairs),
            "deterministic": tally.deterministic,
            "more_needed": tally.more_needed,
            "other_failures": len(self.other_failures),
            "earlier_contradictions": tally.earlier_contradictions,
            "runs": sorted(runs[-_RUNS_KEPT:], key=lambda run: run["step"] != deciding),
        }


def _no_evidence(made: Trial, build: str) -> Gap | None:
    why = f"on the {build} build the check {made.why}"
    if made.kind is TrialKind.NOT_REACHED:
        return Gap(Reason.BLIND, why, "Make every run meet that condition. Until then its result shows nothing.")
    if made.kind is TrialKind.PASSED and (red := failed_tests_in(made.output)):
        return Gap(Reason.BLIND, f"{why} though it prints {red!r}", LET_THROUGH)
    return Gap(Reason.UNAVAILABLE, why, REPAIR) if made.kind is TrialKind.NOT_STARTED else None


def _gist(made: Trial) -> str:
    return re.sub(r"\d+", "", made.why)


def _fewer_tests(broken: Trial, fixed: Trial) -> list[Gap]:
    """The fixed code may make a test skip itself."""
    before, after = (read_tallies(made.output[-200_000:]) for made in (broken, fixed))
    skipped = sum(tally.skipped for tally in after) - sum(tally.skipped for tally in before)
    if skipped <= 0 or not any(tally.complete for tally in before):
        return []
    ran_before, ran_after = (sum((t.passed or 0) + (t.failed or 0) for t in tallies) for tallies in (before, after))
    if ran_after >= ran_before:
        return []
    why = f"the fixed build skips {plural(skipped, 'test')} that the broken one runs"
    return [Gap(Reason.BLIND, why, "Make the failing test run on the fixed build too.")]
