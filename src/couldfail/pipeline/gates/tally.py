"""How often a gate was triggered, and what came of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

from couldfail.pipeline.gates.batch import Passage
from couldfail.pipeline.stages.stage_verdict import Meaning, StageVerdict, VerdictSource


@dataclass
class GateCounts:
    counts: Counter[Meaning] = field(default_factory=Counter)
    """Under RUNNING, the dispatches that never answered."""
    seconds: dict[Meaning, list[float]] = field(default_factory=lambda: {Meaning.PASSED: [], Meaning.REJECTED: []})
    by_word: int = 0
    """Decisions that are someone's word, and no check's."""

    @property
    def triggered(self) -> int:
        return self.counts.total() - self.counts[Meaning.SKIPPED]

    @property
    def decided(self) -> int:
        return self.counts[Meaning.PASSED] + self.counts[Meaning.REJECTED]

    def median_seconds(self, *meanings: Meaning) -> float | None:
        times = [time for meaning in meanings or self.seconds for time in self.seconds[meaning]]
        return round(median(times), 3) if times else None


def tally_of(name: str, passages: Sequence[Passage]) -> GateCounts:
    """A start and the verdict that follows it are one dispatch."""
    tally = GateCounts()
    for passage in passages:
        waiting: list[StageVerdict] = []
        for said in passage.by_name.get(name, ()):
            meaning = passage.means(said)
            if meaning is Meaning.RUNNING:
                waiting.append(said)
                continue
            start = None
            if waiting and said.source is not VerdictSource.CHECK:
                start = next((each for each in reversed(waiting) if each.actor == said.actor), waiting[-1])
                waiting.remove(start)
            tally.counts[meaning] += 1
            if meaning in tally.seconds:
                tally.by_word += said.source is not VerdictSource.CHECK
                took = said.time - start.time if start and said.seconds is None else said.seconds
                tally.seconds[meaning] += [] if took is None else [took]
        tally.counts[Meaning.RUNNING] += len(waiting)
    return tally
