"""Ends a stop's checks where their own deadline does not reach, as while dependencies are copied."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

from couldfail.workspace.locks import Deadline

_LOOK_AGAIN_SECONDS = 0.2


class Overdue(BaseException):
    """Not an `Exception`, so that no check takes it for a crash of its own."""


@contextmanager
def alarm(seconds: float | None, deadline: Deadline) -> Iterator[None]:
    """Raises `Overdue` after these seconds, and later by as much as the deadline's grace is being used."""
    if seconds is None:
        yield
        return
    end = time.monotonic() + seconds

    def ring(*_: object) -> None:
        if time.monotonic() >= end + deadline.overrun:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise Overdue

    previous = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, max(seconds, 0.01), _LOOK_AGAIN_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
