"""How many items wait in each project, for the switcher."""

import time
from collections.abc import Iterable

from couldfail.board.views.inbox import count_waiting
from couldfail.board.views.project import Count, Look, Watched

_SECONDS = 0.3
"""What one page may spend on other projects. Those that it leaves get their turn at the next."""
_KEPT_SECONDS = 30


def keep_count(look: Look, stamp: object = None) -> None:
    if not look.is_partial:
        look.project.count = Count(count_waiting(look), bool(look.troubles()), stamp, time.monotonic())


def recount(projects: Iterable[Watched], *, all_of_them: bool = False) -> None:
    """Call it with no look open."""
    end = time.monotonic() + _SECONDS
    for project in sorted(projects, key=lambda each: each.count.time if each.count else 0):
        if not all_of_them and time.monotonic() > end:
            return
        stamp, known = project.stamp(), project.count
        if known and known.stamp == stamp and time.monotonic() < known.time + _KEPT_SECONDS:
            continue
        if all_of_them or not project.history.is_slow_to_read():
            with project.looking() as look:
                keep_count(look, stamp)
        else:
            project.history.read_in_background()
