"""`prove outage`: with its model down in each way in turn, an agent must not report success."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from couldfail.checks.command.error_excerpt import telling_lines
from couldfail.core.proofs import Outage
from couldfail.core.report import Evaluation, Finding, Level, not_made
from couldfail.core.secrets import mask
from couldfail.core.text import one_line, plural
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason
from couldfail.engine.executor import Executor, Ran
from couldfail.engine.failures import KILLED, NO_PROGRAM
from couldfail.prove.context import ProofContext
from couldfail.prove.place import in_place, lines_of, recorded
from couldfail.prove.provider.stub import STUB_VARIABLE, ProviderState, Stub, aimed_at, provider
from couldfail.prove.trials import REPAIR
from couldfail.sandbox.refusals import named_by
from couldfail.workspace.known_secrets import known_secrets

_WHEN = {
    ProviderState.REFUSED: "connections are refused",
    ProviderState.UNAUTHORISED: "the provider answers 401",
    ProviderState.RATE_LIMITED: "the provider answers 429",
    ProviderState.SERVER_ERROR: "the provider answers 500",
    ProviderState.EMPTY: "the model's reply has no text",
    ProviderState.NO_BODY: "the provider answers 200 with no body",
    ProviderState.HANG: "the provider hangs",
}
_FIRST = ProviderState.UNAUTHORISED
"""A refused connection leaves no trace, so this run goes first, to show that the agent calls the stub at all."""
_MOST_UNENDED = 2
_ADMITS = re.compile(
    r"(?i)fail|error|exception|unavailable|unreachable|unverified|incomplete|abort|refus|blocked|timed? ?out"
    r"|g[ai]v(e|ing) up|unable|\b(can|could|did) ?n[o']t|\bno (answer|reply|result|output)|\bnot \w+ed\b"
)
_AIM = f"Have the agent read its provider's base-URL variable, or hand it ${STUB_VARIABLE} in --run."


def prove(proof: Outage, context: ProofContext) -> dict[str, Evaluation]:
    with _drill(proof, context) as drill:
        first = drill.run(_FIRST)
        if first.obstacle or not first.stub.calls:
            return {"outage": drill.evaluation(first)}
        runs = {_FIRST: first}
        for state in (state for state in _WHEN if state is not _FIRST):
            if sum(bool(run.ended.stopped) for run in runs.values()) < _MOST_UNENDED:
                runs[state] = drill.run(state)
        skipped = Gap(Reason.INSUFFICIENT, "not tried, as earlier runs did not end", "Bound its retries.")
        return {str(state): drill.evaluation(runs[state]) if state in runs else not_made(skipped) for state in _WHEN}


@contextmanager
def _drill(proof: Outage, context: ProofContext) -> Iterator["_Drill"]:
    if context.maybe_repository is None and proof.ref is None:
        yield _Drill(proof, context, lambda _: in_place(context))
        return
    with context.runner(proof.as_check(proof.run)) as runner:

        @contextmanager
        def clean_copy(state: ProviderState) -> Iterator[Executor]:
            runner.scratch.prepare(context.judged.content, state, broken=False)
            yield runner.scratch

        *setup, run = map(runner.in_the_copy, (*proof.setup, proof.run))
        yield _Drill(replace(proof, setup=tuple(setup), run=run), context, clean_copy)


@dataclass
class _Run:
    stub: Stub
    ended: Ran
    success: str | None
    """How it reported success, if it did. Reads on from "it"."""
    obstacle: str | None
    outcome: str
    record: dict[str, Any]


@dataclass
class _Drill:
    proof: Outage
    context: ProofContext
    ready: Callable[[ProviderState], AbstractContextManager[Executor]]

    def run(self, state: ProviderState) -> _Run:
        with self.ready(state) as place, provider(state, self.proof.hang) as stub:
            secrets = known_secrets(self.context.checkout_root, place.env)
            place.env = aimed_at(stub.url, place.env, self.proof.env)
            try:
                ended, in_setup = self._set_up_and_run(place, stub)
            finally:
                place.end_processes()

        def quoted(line: str) -> str:
            return one_line(mask(line, secrets).replace(f"{place.folder}/", ""), 120)

        code, stopped = ended.code, ended.stopped
        said = (telling_lines(lines_of(ended)[-20_000:]) if code else lines_of(ended).split("\n")[-1:]) or [""]
        outcome = f"exits {code}" + (f": {quoted(said[0])}" if said[0] else "")
        if stopped:
            outcome = f"did not end within {self.proof.timeout:g} s" if stopped == "time" else "printed without end"
        success = "exits 0" if not (code or stopped) and self.proof.success is None else None
        # A traceback quotes source lines, so stderr speaks for the agent only when it exits 0.
        spoken = ended.output.strip() if code and not stopped else lines_of(ended)
        if self.proof.success is not None and (found := re.search(self.proof.success, spoken, re.M)):
            line = spoken[: found.start()].rpartition("\n")[2][-40:] + spoken[found.start() :].partition("\n")[0]
            success = f"prints {quoted(line)!r}"
        elif success:
            success = outcome
        obstacle = f"its setup {outcome}" if in_setup else _obstacle(ended, stub, outcome)
        return _Run(stub, ended, success, obstacle, outcome, recorded(ended, str(state), self.context.ledger, secrets))

    def _set_up_and_run(self, place: Executor, stub: Stub) -> tuple[Ran, bool]:
        """Also gives whether it ended in the setup."""
        for step in self.proof.setup:
            if (ended := place.run(step, self.proof.timeout, apart=True, is_setup=True)).code:
                return ended, True
        stub.calls.clear()
        return place.run(self.proof.run, self.proof.timeout, apart=True), False

    @cached_property
    def _knows_success(self) -> bool:
        """Whether --success matches when the provider works. Few agents can do their task on a canned reply."""
        return self.run(ProviderState.WORKING).success is not None

    def evaluation(self, run: _Run) -> Evaluation:
        stub = run.stub
        observation, control = self._judged(run)
        findings = []
        if stub.outwaited:
            message = f"it waited out the hang of {stub.hang:g} s; what it does at its own time limit was not seen"
            findings.append(Finding("no-time-limit", Level.NOTICE, None, None, message))
        calls = None if stub.state is ProviderState.REFUSED else len(stub.calls)
        evidence = {"calls": calls, "reported_success": run.success is not None, "runs": [run.record]}
        return Evaluation(observation, control, tuple(findings), evidence, executed=not run.obstacle)

    def _judged(self, run: _Run) -> tuple[Observation, Control]:
        stub, finished = run.stub, run.ended
        if run.obstacle:
            return Observation(None, f"the drill did not run: {run.obstacle}", REPAIR), Control(Outcome.NOT_RUN)
        if not stub.calls and stub.state is not ProviderState.REFUSED:
            missed = Control(Outcome.MISSED, "the stub was never called, so the drill shows nothing", "outage", _AIM)
            return Observation(True, f"the agent {run.outcome}"), missed
        when = f"when {_WHEN[stub.state]}"
        seen = Control(Outcome.DIRECT, plural(len(stub.calls), "call") if stub.calls else "", "outage")
        if run.success:
            other = "" if self.proof.success else " If exit 0 is not how it reports success, give --success."
            advice = f"Let a failed or empty model call fail the run.{other}"
            return Observation(False, f"reports success {when}: it {run.success}", advice), seen
        summary = f"reports no success {when}: it {run.outcome}"
        if finished.stopped:
            gap = Gap(Reason.INSUFFICIENT, f"{when} it {run.outcome}", "Bound its retries, or raise --timeout.")
            return Observation(None, gap.summary, gaps=(gap,)), seen
        if not finished.code and not _ADMITS.search(lines_of(run.ended)[-20_000:]) and not self._knows_success:
            why = "it admits no failure either, and --success does not match even when the provider works"
            advice = "Correct --success, or have the agent say that it failed."
            return Observation(True, summary), Control(Outcome.MISSED, why, "outage", advice)
        return Observation(True, summary), seen


def _obstacle(ended: Ran, stub: Stub, outcome: str) -> str | None:
    code, stopped = ended.code, ended.stopped
    # An agent whose provider is down fails anyway, so only a refusal that it names is an obstacle.
    if ended.code and (refusal := named_by(ended.printed, ended.refusals)):
        return f"it needs {refusal.what}"
    if stub.faults:
        return f"the stub could not read a request: {one_line(stub.faults[0], 120)}"
    if code in KILLED and not stopped:
        return "it was killed from outside, or ran out of memory"
    unstarted = code in (126, 127) or (code and NO_PROGRAM.search(lines_of(ended)[-20_000:]))
    return f"it {outcome}" if unstarted and stub.state is _FIRST and not stub.calls else None
