"""What to do next ahead of a stop."""

from enum import Enum, auto

from msgspec import Struct

QUIET_SECONDS = 1.5
"""Edits come in bursts, and a run on half of one is wasted."""
IDLE_SECONDS = 1800


class Step(Enum):
    END = auto()
    WAIT = auto()
    MAP_THE_BASE = auto()
    WARM_UP = auto()
    RUN_THE_WORK = auto()


class State(Struct, frozen=True, kw_only=True):
    idle_seconds: float
    """Since the last hook or edit."""
    quiet_seconds: float
    """Since the last edit."""
    is_base_mapped: bool
    is_warm: bool
    is_work_run: bool
    """These three say whether that has been begun for the files as they are now."""
    is_running: bool
    """Whether a run that was begun ahead is going on."""
    is_judging: bool
    """Whether a stop's own checks are."""


def next_step(state: State) -> Step:
    if state.idle_seconds > IDLE_SECONDS and not state.is_running:
        return Step.END
    if state.is_judging:
        return Step.WAIT
    if not (state.is_base_mapped or state.is_running):
        return Step.MAP_THE_BASE
    if state.quiet_seconds < QUIET_SECONDS:
        return Step.WAIT
    if not state.is_warm:
        return Step.WARM_UP
    return Step.WAIT if state.is_work_run or state.is_running else Step.RUN_THE_WORK
