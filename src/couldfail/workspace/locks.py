"""Locks that the system releases when their holder dies, and the deadline for waiting on them."""

import fcntl
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from couldfail.workspace.state import digest, number_setting, state_home


class OutOfBudgetError(Exception):
    """The time given with --budget has run out."""


class Deadline:
    def __init__(self, seconds: float | None = None, grace: float = 0) -> None:
        self._end = math.inf if seconds is None else time.monotonic() + seconds
        self._grace, self._grace_used = grace, 0.0
        self._in_grace: list[None] = []
        """One entry for each `with_grace` that is open, in any thread."""

    @contextmanager
    def with_grace(self) -> Iterator[None]:
        """For finding out whether a failure that was seen is the work's. Nothing else is worth a longer wait."""
        self._in_grace.append(None)
        try:
            yield
        finally:
            self._grace_used = min(self._grace, max(0.0, time.monotonic() - self._end))
            self._in_grace.pop()

    @property
    def overrun(self) -> float:
        """How far past the budget the grace reaches now: all of it within `with_grace`, and else what was used."""
        return self._grace if self._in_grace else self._grace_used

    @property
    def remaining(self) -> float:
        return self._end + (self._grace if self._in_grace else 0) - time.monotonic()

    @property
    def limited(self) -> bool:
        return self._end != math.inf

    def expire(self) -> None:
        """Tells other threads to stop."""
        self._end = -math.inf

    def check(self) -> None:
        if self.remaining <= 0:
            raise OutOfBudgetError


def try_lock(path: Path) -> IO[bytes] | None:
    """The lock lasts until the file is closed. None if another holds it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


@contextmanager
def any_of(paths: Sequence[Path], deadline: Deadline, waiting: Callable[[], None]) -> Iterator[int]:
    """Hold the first of these locks to come free, and give its position."""
    told = False
    while True:
        for position, path in enumerate(paths):
            if held := try_lock(path):
                with held:
                    yield position
                return
        deadline.check()
        if not told:
            waiting()
            told = True
        time.sleep(0.05)


@contextmanager
def turn_to_run(exclusive: Iterable[str], deadline: Deadline, say: Callable[[str], None]) -> Iterator[int]:
    """Wait for the named resources and a place under the machine's limit. The place's number is unique while held."""
    limit = math.ceil(number_setting("COULDFAIL_MAX_RUNS", os.cpu_count() or 1))
    places = [state_home() / "locks" / f"run-{number}" for number in range(limit)]
    waiting = partial(say, "waiting for other runs on this machine")
    # The resources first, and always in one order, so that two runs never wait for each other.
    with alone_with(exclusive, deadline, say), any_of(places, deadline, waiting) as place:
        yield place


@contextmanager
def alone_with(resources: Iterable[str], deadline: Deadline, say: Callable[[str], None]) -> Iterator[None]:
    with ExitStack() as held:
        for name in sorted(set(resources)):
            lock = state_home() / "locks" / f"exclusive-{digest(name)[:16]}"
            held.enter_context(any_of([lock], deadline, partial(say, f"waiting for {name}")))
        yield
