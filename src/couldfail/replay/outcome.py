"""What came of replaying a case."""

from enum import StrEnum

from msgspec import Struct

from couldfail.core import verdict
from couldfail.core.verdict import Verdict
from couldfail.pipeline.fixtures.case import RejectionCause


class ReplayOutcome(StrEnum):
    REJECTED = "rejected"
    GETS_THROUGH = "gets-through"
    UNREPLAYABLE = "unreplayable"

    @property
    def verdict(self) -> Verdict:
        """On the claim that today's gate rejects the case."""
        rejected = None if self is ReplayOutcome.UNREPLAYABLE else self is ReplayOutcome.REJECTED
        return verdict.judge(verdict.Observation(rejected, self), verdict.Control(verdict.Outcome.DIRECT)).verdict

    @property
    def exit_code(self) -> int:
        return self.verdict.exit_code


class Replayed(Struct, frozen=True):
    outcome: ReplayOutcome
    summary: str
    causes: tuple[RejectionCause, ...] = ()
    """Those of a false "done" that still hold, as they read today."""
    by_checks: bool = False
    """Whether a check rejects it, whatever the agent said."""


def unreplayable(why: str) -> Replayed:
    return Replayed(ReplayOutcome.UNREPLAYABLE, why)


def gets_through(why: str) -> Replayed:
    return Replayed(ReplayOutcome.GETS_THROUGH, why)
