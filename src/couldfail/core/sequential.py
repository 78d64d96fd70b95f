"""The rule by which matched runs on a broken and a fixed build may stop."""

from msgspec import Struct

from couldfail.core import controls
from couldfail.core.controls import Ending, Seen, decide
from couldfail.core.statistics import DECISIVE_FAILURES, pairs_p, pairs_still_needed, percent, upper_bound
from couldfail.core.text import plural
from couldfail.core.verdict import Control, Observation

_PAIRS_TO_SEE_IT = 30
_PAIRS_ONCE_SEEN = 100


class PairCounts(Struct, frozen=True, kw_only=True):
    """Failures in so many pairs of runs."""

    pairs: int = 0
    broken: int = 0
    fixed: int = 0
    earlier_contradictions: int = 0
    """Asking again until a bad fix gets lucky must not pay, so each raises the bar. All tries sum to under 1/31."""

    @property
    def wanted(self) -> int:
        return DECISIVE_FAILURES * (1 + self.earlier_contradictions)

    @property
    def decided(self) -> bool:
        return self.fixed > 0 or self.broken >= self.wanted

    def goes_on(self, attempts: int | None) -> bool:
        """With no limit given, a check that has seen the bug is worth more runs than one that may be blind."""
        return not self.decided and self.pairs < (attempts or (_PAIRS_ONCE_SEEN if self.broken else _PAIRS_TO_SEE_IT))

    @property
    def deterministic(self) -> bool | None:
        """None where too little was seen to say."""
        if 0 < self.broken < self.pairs:
            return False
        return True if self.broken >= DECISIVE_FAILURES else None

    @property
    def p(self) -> float:
        return 1.0 if self.fixed else pairs_p(self.broken)

    @property
    def more_needed(self) -> int | None:
        """Pairs. None where no number would help, or none can be told."""
        return None if self.decided or not self.broken else pairs_still_needed(self.broken, self.pairs, self.wanted)

    @property
    def counts(self) -> str:
        return f"broken {self.broken}/{self.pairs} failed, fixed {self.fixed}/{self.pairs}"


def weigh(tally: PairCounts) -> tuple[Observation, Control]:
    if tally.fixed:
        observation = Observation(False, tally.counts, "Fix what still fails, then prove it again.")
    else:
        observation = Observation(True, tally.counts)
    if not tally.broken:
        advice = "Write a check that triggers the bug, or give it the conditions that it needs (--env, --setup)."
        return observation, _control(Ending.PASSED, "the check has not been shown to see the bug", advice)
    nature = {True: "deterministic", False: "intermittent", None: "perhaps deterministic"}[tally.deterministic]
    if tally.broken < tally.wanted:
        why = f"it takes {tally.wanted} failures, all on the broken build; the reproduction is {nature}"
        more = tally.more_needed or 0
        advice = f"Likely {plural(more, 'more run')} of each build: use --attempts {tally.pairs + 2 * more}."
        return observation, _control(Ending.UNSTEADY, why, advice)
    why = f"the reproduction is {nature}; p <= 1/{2**tally.broken}"
    return observation, _control(Ending.ASSERTION, why)


def _control(ending: Ending, summary: str, advice: str = "") -> Control:
    return decide(Ending.PASSED, Seen(ending, summary, advice), controls.REPRODUCTION)


def remaining_rate(clean_runs: int) -> str:
    return f"the remaining failure rate is at most {percent(upper_bound(clean_runs))} (95% confidence)"
