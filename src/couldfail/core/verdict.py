"""The verdict function: the only code that can say `supported`.

Invariants:
- `supported` takes an observation that passed, with no gap, and a control that did not miss and was not left out.
- Adding a gap never improves a verdict.
- Nothing checked is never `supported`.
"""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct


class Verdict(StrEnum):
    SUPPORTED = "supported"
    CONTRADICTED = "contradicted"
    UNVERIFIED = "unverified"

    @property
    def exit_code(self) -> int:
        return {Verdict.SUPPORTED: 0, Verdict.CONTRADICTED: 1, Verdict.UNVERIFIED: 3}[self]


class Reason(StrEnum):
    """Why a claim is unverified. Where several apply, the first one here is given."""

    UNAVAILABLE = "unavailable"
    STALE = "stale"
    BLIND = "blind"
    PARTIAL = "partial"
    INSUFFICIENT = "insufficient"


class Outcome(StrEnum):
    CAUGHT = "caught"
    MISSED = "missed"
    NOT_RUN = "not-run"
    DIRECT = "direct"
    NOT_NEEDED = "not-needed"
    WAIVED = "waived"


class Rung(StrEnum):
    NONE = "none"
    RAN = "ran"
    SUBSTANTIVE = "substantive"
    VERIFIED = "verified"


class Gap(Struct, frozen=True):
    """Something that stands between an observation and the claim."""

    reason: Reason
    summary: str
    next: str


class Observation(Struct, frozen=True):
    passed: bool | None
    """None when the observation could not be made."""
    summary: str
    next: str = ""
    gaps: tuple[Gap, ...] = ()


class Control(Struct, frozen=True, omit_defaults=True):
    outcome: Outcome
    summary: str = ""
    method: str = ""
    next: str = ""

    @property
    def caught(self) -> bool:
        return self.outcome is Outcome.CAUGHT


class Judgement(Struct, frozen=True):
    verdict: Verdict
    reason: Reason | None
    summary: str
    next: str


_SUFFICIENT = frozenset({Outcome.CAUGHT, Outcome.DIRECT, Outcome.NOT_NEEDED, Outcome.WAIVED})


def judge(observation: Observation, control: Control) -> Judgement:
    gaps = list(observation.gaps)
    if observation.passed is None:
        gaps = gaps or [Gap(Reason.UNAVAILABLE, observation.summary, observation.next)]
    elif not observation.passed:
        # A failure seen on another tree says nothing about this one.
        gaps = [gap for gap in gaps if gap.reason is Reason.STALE]
        if not gaps:
            return Judgement(Verdict.CONTRADICTED, None, observation.summary, observation.next)
    elif control.outcome not in _SUFFICIENT:
        reason = Reason.BLIND if control.outcome is Outcome.MISSED else Reason.INSUFFICIENT
        gaps.append(Gap(reason, f"{observation.summary}, but {control.summary}", control.next))
    if not gaps:
        return Judgement(Verdict.SUPPORTED, None, observation.summary, "")
    first = min(gaps, key=lambda gap: list(Reason).index(gap.reason))
    return Judgement(Verdict.UNVERIFIED, first.reason, first.summary, first.next)


def overall(required: Iterable[Verdict]) -> Verdict:
    verdicts = set(required)
    if Verdict.CONTRADICTED in verdicts:
        return Verdict.CONTRADICTED
    return Verdict.SUPPORTED if verdicts == {Verdict.SUPPORTED} else Verdict.UNVERIFIED


def rung(verdict: Verdict, *, executed: bool, changed: bool, acceptance_held: bool = False) -> Rung:
    if not executed:
        return Rung.NONE
    if verdict is not Verdict.SUPPORTED or not changed:
        return Rung.RAN
    return Rung.VERIFIED if acceptance_held else Rung.SUBSTANTIVE
