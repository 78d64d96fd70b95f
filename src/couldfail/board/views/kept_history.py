"""A project's history between requests. It is read once, and again only if old entries were changed."""

import threading
import time
from pathlib import Path

from couldfail.board.views.history import History
from couldfail.board.views.sources import attempt, value_of
from couldfail.core.errors import UnavailableError
from couldfail.ledger.incremental import ChangedError
from couldfail.ledger.keys import trusted_keys
from couldfail.ledger.store import Ledger
from couldfail.workspace.state import state_home

_RETRY_SECONDS = 30
NEWEST_ENTRIES = 1000
"""Of a ledger that is more than twice as long, the inbox shows these while the rest is read."""


class KeptHistory:
    def __init__(self, state: Path) -> None:
        self._state = state
        self._history: History | None = None
        self._failure: tuple[object, float, str] | None = None
        self._first_read, self._was_read = threading.Lock(), False

    def is_slow_to_read(self) -> bool:
        """A ledger that cannot be read is not, and a look will say what is wrong with it."""

        def length() -> int:
            with Ledger(self._state, self._state.name) as ledger:
                return next((link.seq for link in ledger.storage.newest(1)), 0)

        return not self._was_read and (value_of(attempt(length)) or 0) > 2 * NEWEST_ENTRIES

    def read_in_background(self) -> None:
        if not self._first_read.locked():
            threading.Thread(target=self.read_once, daemon=True).start()

    def read_once(self) -> None:
        """Call it before `current`, which meets any failure of this read again."""
        with self._first_read:
            try:
                if self.is_slow_to_read():
                    attempt(lambda: self.current(thoroughly=False))
            finally:
                self._was_read = True

    def newest(self) -> History:
        """Of the newest entries alone. It is not kept."""
        history = History(self._state, trusted_keys(state_home()))
        with history.ledger:
            history.skip_to_the_last(NEWEST_ENTRIES)
            history.refresh()
        return history

    def current(self, *, thoroughly: bool) -> History:
        trusted = trusted_keys(state_home())
        kept, self._history = self._history, None
        if kept and kept.ledger.trusted == trusted:
            try:
                return self._refreshed(kept, thoroughly)
            except ChangedError:
                del kept
        fresh = History(self._state, trusted)
        stamp = fresh.ledger.stamp(), trusted
        # Finding the damage in a long ledger takes seconds.
        if self._failure and self._failure[0] == stamp and time.monotonic() < self._failure[1]:
            raise UnavailableError(self._failure[2])
        try:
            return self._refreshed(fresh, thoroughly)
        except UnavailableError as error:
            self._failure = (stamp, time.monotonic() + _RETRY_SECONDS, str(error)) if fresh.ledger.length else None
            raise

    def _refreshed(self, history: History, thoroughly: bool) -> History:
        with history.ledger:
            history.refresh(thoroughly=thoroughly)
        self._history = history
        return history
