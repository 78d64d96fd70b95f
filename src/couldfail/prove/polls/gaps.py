"""Notices when the watcher itself did not run: it was stopped, or its machine slept."""

import threading
import time
from typing import Self

_TICK = 0.25


class GapDetector:
    """Ticks in a thread of its own, which tells a lapse during a poll from a slow answer."""

    def __init__(self) -> None:
        self._over = threading.Event()
        self._lock = threading.Lock()
        self._ticked = (time.monotonic(), time.time())
        self._longest = 0.0

    def __enter__(self) -> Self:
        threading.Thread(target=self._keep_ticking, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()

    def longest(self) -> float:
        with self._lock:
            # The monotonic clock stands still while the machine sleeps.
            before, self._ticked = self._ticked, (time.monotonic(), time.time())
            self._longest = max(self._longest, self._ticked[0] - before[0], self._ticked[1] - before[1])
            return self._longest

    def _keep_ticking(self) -> None:
        while not self._over.wait(_TICK):
            self.longest()
