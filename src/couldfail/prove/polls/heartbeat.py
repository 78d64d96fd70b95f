"""Polls a heartbeat file."""

import time
from pathlib import Path

from msgspec.structs import replace

from couldfail.core.readings import Absent, Found
from couldfail.core.verdict import Gap, Reason
from couldfail.ledger.times import utc
from couldfail.prove.polls.answers import REPAIR, Poll, Reader
from couldfail.prove.polls.beats import BeatReading, sight
from couldfail.prove.polls.heartbeat_history import Death, Register
from couldfail.workspace.state import digest

_CLOCK_SLACK = 2
"""Some file systems keep whole seconds, or another machine's time."""
_REPLACING_SECONDS = 0.2
_LEAST_READ_SECONDS = 2
_SILENT = "Find out whether its writer is dead or stuck. If it only beats less often, raise --timeout."
_RISEN = "Either the death was wrong or something else writes this file: find out which. The next watch starts clean."


class Heartbeat:
    def __init__(self, path: Path, limit: float, register: Register, reader: Reader) -> None:
        self._path, self._limit, self._register, self._reader = path, limit, register, reader
        self._name = f"the heartbeat {path.name}"
        self._history = register.read()
        self._last: BeatReading | None = None
        self._beat_at = 0.0
        self._has_beaten = False

    def poll(self) -> Poll:
        seconds = max(self._limit, _LEAST_READ_SECONDS)
        if isinstance(reading := sight(self._path, seconds), Absent):
            # Some writers remove the file before they write it anew.
            time.sleep(_REPLACING_SECONDS)
            reading = sight(self._path, seconds)
        if isinstance(reading, Found):
            return self._judge(reading.value, time.time())
        if not isinstance(reading, Absent):
            return Poll(None, f"{self._path} cannot be read: {reading.why}", "Repair that, then watch again.")
        if self._last is None:
            return Poll(
                None, f"there is no heartbeat: {self._path} does not exist", "Check the path, or start its writer."
            )
        return self._died(Poll(None, f"{self._name} is gone", _SILENT), self._last)

    def _judge(self, seen: BeatReading, now: float) -> Poll:
        if seen.modified > now + _CLOCK_SLACK:
            ahead = f"{self._name} is dated {seen.modified - now:.0f} s in the future, so its age is unknown"
            return Poll(None, ahead, "Set the clock of its writer, or of this machine.")
        self._note_beat(seen, now)
        deaths, latest = seen.deaths, seen.records[-1] if seen.records else ""
        if deaths and deaths[-1] == len(seen.records) - 1:
            return self._died(Poll(False, f"{self._name} ends in {self._reader.quote(latest)}", REPAIR), seen)
        if risen := self._after_death(seen, deaths):
            return risen
        if now - self._beat_at > self._limit:
            age = f"its last beat was at {utc(self._beat_at)}, {now - self._beat_at:.1f} s ago"
            return self._died(
                Poll(None, f"{self._name} is silent: {age}, and the limit is {self._limit:g} s", _SILENT), seen
            )
        lead = f"{self._name} beat at {utc(self._beat_at)}"
        if latest:
            poll = self._reader.objection(lead, latest) or self._reader.accepted(lead, latest)
        else:
            poll = Poll(True, lead)
        return replace(poll, doubt=self._doubt(seen))

    def _note_beat(self, seen: BeatReading, now: float) -> None:
        last, self._last = self._last, seen
        if last is None or seen.modified != last.modified:
            self._beat_at = seen.modified
        elif seen.content != last.content:
            self._beat_at = now
        self._has_beaten |= last is not None and (seen.modified > last.modified or seen.content != last.content)

    def _doubt(self, seen: BeatReading) -> Gap | None:
        if death := self._history.death:
            return Gap(
                Reason.UNAVAILABLE, f"{self._name} has not beaten since its death at {utc(death.recorded)}", _SILENT
            )
        if not seen.records and self._reader.expect:
            return Gap(Reason.UNAVAILABLE, f"{self._name} is empty, so it cannot match --expect", "Drop --expect.")
        if not seen.records and not self._has_beaten:
            idle = f"{self._name} is empty, and was not touched while it was watched"
            return Gap(Reason.INSUFFICIENT, idle, "Watch for longer than the time between two beats.")
        return None

    def _after_death(self, seen: BeatReading, deaths: list[int]) -> Poll | None:
        death, reported = self._history.death, self._history.reported
        own = (digest(seen.records[deaths[-1]]), len(deaths)) if deaths else reported
        if death and _has_beaten_since(death, seen):
            beat = utc(seen.modified if seen.modified != death.modified else None)
            saw = f"{self._name} beat at {beat}, after its death was recorded at {utc(death.recorded)}"
        elif own[0] != reported[0] or own[1] > reported[1]:
            died, beat = map(self._reader.quote, seen.records[deaths[-1] : deaths[-1] + 2])
            saw = f"{self._name} has the beat {beat} after the death {died}, and last beat at {utc(self._beat_at)}"
        else:
            return None
        evidence = self._register.file(replace(self._history, death=None, reported=own))
        return Poll(False, f"a contradiction: {saw}", _RISEN, evidence=evidence)

    def _died(self, poll: Poll, seen: BeatReading) -> Poll:
        known = self._history.death
        death = Death(known.recorded if known else time.time(), seen.modified, seen.content)
        evidence = self._register.file(replace(self._history, death=death))
        return replace(poll, saw=f"{poll.saw}; its death is recorded at {utc(death.recorded)}", evidence=evidence)


def _has_beaten_since(death: Death, seen: BeatReading) -> bool:
    if seen.modified == death.modified:
        return seen.content != death.content
    return seen.modified > max(death.modified, death.recorded - _CLOCK_SLACK)
