"""What came of replaying a case."""

from enum import StrEnum

from msgspec import Struct

from couldfail.core import verdict
from couldfail.core.verdict import Verdict
from couldfail.pipeline.fixtures.case import Cause


class Outcome(StrEnum):
    REJECTED = "rejected"
    GETS_THROUGH = "gets-through"
    UNREPLAYABLE = "unreplayable"

    @property
    def verdict(self) -> Verdict:
        """On the claim that today's gate rejects the case."""
        rejected = None if self is Outcome.UNREPLAYABLE else self is Outcome.REJECTED
        return verdict.judge(verdict.Observation(rejected, self), verdict.Control(verdict.Outcome.DIRECT)).verdict

    @property
    def exit_code(self) -> int:
        return self.verdict.exit_code


class Replayed(Struct, frozen=True):
    outcome: Outcome
    summary: str
    causes: tuple[Cause, ...] = ()
    """Those of a false "done" that still hold, as they read today."""
    by_checks: bool = False
    """Whether a check rejects it, whatever the agent said."""


def unreplayable(why: str) -> Replayed:
    return Replayed(Outcome.UNREPLAYABLE, why)


def gets_through(why: str) -> Replayed:
    return Replayed(Outcome.GETS_THROUGH, why)
