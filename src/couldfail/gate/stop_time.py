"""How long a stop may take within its hook's timeout, and the timeout that a suite calls for."""

import math
from typing import NamedTuple

SPARE_SECONDS = 10
"""What a hook needs beside its checks, at the very least."""
MARGIN_SECONDS = 60
"""What `init` adds: those spare seconds, the grace, and room for a loaded machine."""
GRACE_SECONDS = 30
RUNS_PER_VERDICT = 3
"""A whole verdict, with its controls, costs up to this many bare runs of the suite."""
LONGEST_SECONDS = 1800


class StopTime(NamedTuple):
    seconds: float
    grace: float
    """Beyond those, only for telling a failure that was seen from an old one."""


def time_for(budget: float, timeout: float | None, *, headless: bool) -> StopTime:
    """A client lets the agent go in silence at the timeout, so nothing is added where that is not known."""
    room = 0 if timeout is None else max(0, timeout - SPARE_SECONDS - budget)
    grace = min(GRACE_SECONDS, room)
    return StopTime(budget + room - grace if headless else budget, grace)


def timeout_for(budget: float, suite_seconds: float | None = None) -> int:
    """The suite's part is in whole minutes, so that noise in its time seldom changes the settings."""
    whole = RUNS_PER_VERDICT * (suite_seconds or 0)
    return max(math.ceil(budget), min(60 * math.ceil(whole / 60), LONGEST_SECONDS) * (whole > budget)) + MARGIN_SECONDS


def fits_headless(budget: float, timeout: float, suite_seconds: float) -> bool:
    return RUNS_PER_VERDICT * suite_seconds <= time_for(budget, timeout, headless=True).seconds
