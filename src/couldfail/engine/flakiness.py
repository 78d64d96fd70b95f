"""Tells a test's result from chance, by repeating it until the statistics of `prove fix` are met."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from couldfail.core.cases import Case, Status
from couldfail.core.statistics import DECISIVE_FAILURES
from couldfail.engine.suite_executor import SuiteExecutor
from couldfail.engine.suite_job import SuiteJob
from couldfail.engine.suite_run import SuiteRun, selecting
from couldfail.workspace.state import digest
from couldfail.workspace.trees import Tree

STEADY_RUNS = DECISIVE_FAILURES
"""Whatever its rate, a flaky test fails this often on one state and passes as often on another once in 1,024 times."""
SEARCH_RUNS = 2 * STEADY_RUNS
"""To see the other result of a test that has given one cause for doubt."""
_REMEMBERED_SECONDS = 30 * 86_400


class Sample(Struct, frozen=True):
    passes: int = 0
    failures: int = 0

    @property
    def runs(self) -> int:
        return self.passes + self.failures

    @property
    def mixed(self) -> bool:
        return bool(self.passes and self.failures)

    def __add__(self, other: "Sample") -> "Sample":
        return Sample(self.passes + other.passes, self.failures + other.failures)


def is_works_flake(on_work: Sample, on_base: Sample, *, known_flaky: bool) -> bool:
    """For a test that the work did not edit. One failure among many passes is no sign that the two states differ."""
    return not known_flaky and not on_base.failures and on_work.failures > 1


def sample_of(case: Case, *, repeats: bool = False) -> Sample:
    """Repeats in one process are reported only if all agree, since a test may be unable to run twice there."""
    if case.status is Status.SKIPPED:
        return Sample()
    times = 1 + case.alike_repeats * repeats
    return Sample(0, times) if case.red else Sample(times, case.failed_attempts)


def sampled(
    executor: SuiteExecutor, job: SuiteJob, cases: Sequence[Case], runs: int, so_far: SuiteRun | None = None
) -> dict[str, Sample]:
    """By id. Each test is run until it has given both results, or one of them so many times.

    Repeats within one process count only where the job asks for them. Those that differ are not counted, since a test
    may be unable to run twice there. They are a cause for doubt, so twice as many runs are then needed.
    """
    samples, run = dict.fromkeys((case.id for case in cases), Sample()), so_far
    pending, needed = list(cases), dict.fromkeys(samples, runs)
    while True:
        if run:
            seen = run.by_id()
            found = {case.id: sample_of(seen[case.id], repeats=bool(job.repeat)) for case in pending if case.id in seen}
            samples |= {id: samples[id] + sample for id, sample in found.items()}
            needed |= {id: 2 * runs for id in found if job.repeat and seen[id].repeats_differed}
            if run is not so_far:
                pending = [case for case in pending if found.get(case.id, Sample()).runs]
                job = job if any(sample.runs > 1 for sample in found.values()) else replace(job, repeat=None)
        pending = [case for case in pending if samples[case.id].runs < needed[case.id] and not samples[case.id].mixed]
        # Under a budget, a failure that was seen is better told than lost.
        out_of_time = run is not None and job.as_user and 3 * run.seconds > executor.scratch.deadline.remaining
        if not pending or out_of_time:
            return samples
        run = executor.run(replace(job, select=selecting(pending)), again=True)


@dataclass
class FlakyTests:
    """Those that both passed and failed on one state. One is forgotten when its file changes, or after a month."""

    folder: Path
    tree: Tree
    now: set[str] = field(default_factory=set)
    """The ids of those that were seen in this run."""

    @cached_property
    def _notes(self) -> frozenset[str]:
        recent = (note for note in self.folder.glob("*") if time.time() - note.stat().st_mtime < _REMEMBERED_SECONDS)
        return frozenset(note.name for note in recent)

    def __contains__(self, case: Case) -> bool:
        return case.id in self.now or self.is_remembered(case)

    def is_remembered(self, case: Case) -> bool:
        return bool(self._notes) and self._note_of(case).name in self._notes

    def add(self, cases: Iterable[Case], *, on_old_code: bool) -> None:
        """What is flaky only on the work may be the work's doing, and must not excuse itself next time."""
        for case in cases:
            self.now.add(case.id)
            if on_old_code:
                self.folder.mkdir(exist_ok=True)
                self._note_of(case).touch()

    def _note_of(self, case: Case) -> Path:
        return self.folder / digest(case.id, self.tree.entry(case.file or ""))[:32]
