"""The fleet's queue and workers, which all projects of a database share."""

from typing import TYPE_CHECKING

from couldfail.board.views.sources import Trouble, attempt, trouble, troubles_in, value_of
from couldfail.core.text import plural
from couldfail.ledger.storage import is_shared

if TYPE_CHECKING:
    from couldfail.fleet.roster import Fleet


def look_at_queue() -> tuple["Fleet | None", list[Trouble]]:
    """None without a database, or with the reason why it cannot be read."""
    if not is_shared():
        return None, []
    reading = attempt(_read)
    fleet = value_of(reading)
    if fleet and (pending := fleet.waiting + fleet.running) and all(worker.silent for worker in fleet.workers):
        why = f"{plural(pending, 'submission')} cannot be judged, as no worker is heard from. Start `couldfail worker`"
        return fleet, [trouble("queue", why)]
    return fleet, troubles_in([("queue", reading)])


def _read() -> "Fleet":
    from couldfail.fleet.roster import read_fleet

    return read_fleet()
