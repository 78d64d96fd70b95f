"""What is wrong with one gate over a batch, and which tasks that concerns. No I/O."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from msgspec import Struct

from couldfail.core.text import plural, some_of
from couldfail.pipeline.gates.approvals import FOREIGN_COMMIT, OVERRIDE, SELF_GRADED, UNKNOWN_COMMIT, Approvals, Flaw
from couldfail.pipeline.gates.batch import Passage
from couldfail.pipeline.gates.drills import Drill, DrillResult
from couldfail.pipeline.gates.tally import GateCounts
from couldfail.pipeline.stages.choice import Pipeline
from couldfail.pipeline.stages.resume import quoted, shown
from couldfail.pipeline.stages.stage_verdict import Meaning

FAST_SECONDS = 1


class Weight(StrEnum):
    BLOCK = "block"
    """The gate did not do its job."""
    QUESTION = "question"
    """Nothing shows that it did."""
    NOTICE = "notice"
    """It was put right, or changes no verdict."""


class GateFinding(Struct, frozen=True):
    rule: str
    level: Weight
    gate: str | None
    message: str
    next: str = ""
    tasks: tuple[str, ...] = ()
    """Unless it is a notice, these are not verified."""


_FLAWS = {
    SELF_GRADED: ("work graded by its own author", "Have someone else grade it."),
    UNKNOWN_COMMIT: ("approval of a commit that does not exist", "Fetch the commit, or have the real one approved."),
    FOREIGN_COMMIT: ("approval of a commit that belongs to another task", "Have the task's own commit approved."),
    OVERRIDE: ("override", "Run the gate again, or accept the work as unverified."),
}


@dataclass
class Inspection:
    gate: str
    pipeline: Pipeline
    passages: Sequence[Passage]
    tally: GateCounts
    drill: Drill | None
    approvals: Approvals

    def findings(self) -> Iterator[GateFinding]:
        yield from self._of_the_drill()
        yield from self._of_dispatches()
        yield from self._of_approvals()
        yield from self._questions()

    def _finding(self, rule: str, level: Weight, message: str, step: str, tasks: Sequence[Passage]) -> GateFinding:
        return GateFinding(rule, level, self.gate, message, step, tuple(passage.name for passage in tasks))

    def _behind(self) -> list[Passage]:
        return [passage for passage in self.passages if self.gate in passage.standing or passage.went_past(self.gate)]

    def _of_the_drill(self) -> Iterator[GateFinding]:
        if self.drill is None or self.drill.result is DrillResult.CAUGHT:
            return
        rule, level, lead, step = {
            DrillResult.MISSED: ("accepts-bad-input", Weight.BLOCK, "hollow: in its drill", "Give it a way to reject."),
            DrillResult.REJECTS_ALL: ("rejects-everything", Weight.BLOCK, "in its drill", "Make it accept good work."),
            DrillResult.NOT_RUN: ("drill-not-run", Weight.QUESTION, "its drill showed nothing:", "Repair that."),
        }[self.drill.result]
        yield self._finding(rule, level, f"{lead} {self.drill.why}", f"{step} Then drill it again.", self._behind())

    def _of_dispatches(self) -> Iterator[GateFinding]:
        gate, tally = self.gate, self.tally
        past = [passage for passage in self.passages if passage.went_past(gate) and not passage.passed(gate)]
        if not tally.triggered:
            spec = self.pipeline.gates.get(gate)
            waits = f"; it waits for the status {quoted(spec.on)}" if spec and spec.on else ""
            message = f"never fired, though {plural(len(past), 'task')} passed its stage{waits}"
            step = "Find what should trigger it, and run it on them."
            yield from [self._finding("never-fired", Weight.BLOCK, message, step, past)] if past else ()
            return
        last = {passage.name: passage.means(said) for passage in self.passages if (said := passage.standing.get(gate))}
        if errors := tally.counts[Meaning.ERRORED]:
            hit = [passage for passage in self.passages if last.get(passage.name) is Meaning.ERRORED]
            if not hit and errors > tally.decided:
                hit = [passage for passage in self.passages if passage.task is None and passage.name in last]
            level = Weight.BLOCK if hit else Weight.NOTICE
            rest = f"leaving unjudged: {_names(hit)}" if hit else "each followed by another"
            message = f"{errors} of {tally.triggered} dispatches errored, {rest}"
            yield self._finding("errored", level, message, "Repair the dispatch, and run it again." if hit else "", hit)
        if silent := [passage for passage in past if last.get(passage.name) is Meaning.RUNNING]:
            level = Weight.BLOCK if any(passage.closing for passage in silent) else Weight.QUESTION
            message = f"it was started and has not answered, yet the work went on: {_names(silent)}"
            yield self._finding("unanswered", level, message, "Wait for it, or run it again.", silent)
        # An optional stage may be left out of some tasks.
        required = gate in self.pipeline.mandatory or gate in self.pipeline.gates
        ignored = (Meaning.REJECTED, Meaning.UNDECIDED, *((None, Meaning.SKIPPED) if required else ()))
        if skipped := [passage for passage in past if last.get(passage.name) in ignored]:
            nameless = any(passage.task is None and passage.passed(gate) for passage in self.passages)
            level, why = (Weight.QUESTION, " that names them") if nameless else (Weight.BLOCK, "")
            message = f"{plural(len(skipped), 'task')} went past it without a pass{why}: {_names(skipped)}"
            yield self._finding("bypassed", level, message, "Run it on them.", skipped)

    def _of_approvals(self) -> Iterator[GateFinding]:
        groups: dict[tuple[str, bool], list[tuple[Passage, Flaw]]] = {}
        for passage in self.passages:
            for flaw in self.approvals.flaws(passage, self.gate):
                # Without a task, nothing shows that a later verdict is about the same work.
                stands = passage.task is None or flaw.said is passage.standing[self.gate]
                groups.setdefault((flaw.rule, stands), []).append((passage, flaw))
        for (rule, stands), found in groups.items():
            what, step = _FLAWS[rule]
            tasks = list({passage.name: passage for passage, _ in found}.values())
            cases = some_of(
                [f"{shown(each.name)} ({shown(flaw.detail)}, {flaw.said.where})" for each, flaw in found], 2
            )
            level = Weight.NOTICE if not stands else Weight.QUESTION if rule == OVERRIDE else Weight.BLOCK
            message = f"{what}{'' if stands else ', since superseded'}: {cases}"
            yield self._finding(rule, level, message, step if stands else "", tasks)

    def _questions(self) -> Iterator[GateFinding]:
        """A check's verdict has had its own control, and a drill that ran has settled the matter either way."""
        tally = self.tally
        if not tally.by_word or (self.drill and self.drill.result is not DrillResult.NOT_RUN):
            return
        step = "That is no proof. `couldfail gates --drill` settles it."
        times = [time for time in (tally.median_seconds(), tally.median_seconds(Meaning.REJECTED)) if time is not None]
        if not tally.counts[Meaning.REJECTED]:
            message = f"it passed {tally.decided} of {tally.decided}, and rejected nothing: can it?"
            yield self._finding("never-rejected", Weight.QUESTION, message, step, self._behind())
        if times and min(times) < FAST_SECONDS:
            message = f"it decides in a median of {min(times):g} s: does it look at the work?"
            yield self._finding("very-fast", Weight.QUESTION, message, step, self._behind())


def _names(passages: Sequence[Passage]) -> str:
    return some_of([shown(passage.task) if passage.task else "work of no task" for passage in passages])
