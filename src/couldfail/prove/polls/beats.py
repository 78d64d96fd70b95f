"""What a heartbeat file holds: when it changed, and whether its own lines record a death."""

import json
import os
import re
import stat
import threading
from pathlib import Path

from msgspec import Struct

from couldfail.core.readings import Absent, Found, Reading, Unreadable
from couldfail.core.text import decode, encoding_of, word_set
from couldfail.prove.polls.words import AFFIRMATIVE, STATUS_KEYS, is_denied, key_of, parsed
from couldfail.workspace.state import digest

TAIL_BYTES = 2**20
_DEATHS = ("dead", "death", "died", "exited", "killed", "crashed", "terminated", "stopped")
_DEATH = re.compile(rf"(?i)(?<![\w/-])(?:oom-?)?(?:{'|'.join(_DEATHS)})(?![\w/]|[.-]\w)")
_OF_SOMETHING_ELSE = re.compile(r"(?i)(?:\b(?:job|task|child|subprocess|request|query|connection)\b[^,;]*|[,;:] \d+ )$")
_SAYS_SOMETHING = re.compile(r"(?!#|//|```|\s+(?:at |File \"))(?=.*\w)|\.+\s*$")
_EVENT_KEYS = STATUS_KEYS | word_set("event type kind phase")


class BeatReading(Struct, frozen=True):
    modified: float
    content: str
    """A digest."""
    records: list[str]
    """Its last lines, or the items of its JSON."""

    @property
    def deaths(self) -> list[int]:
        """Positions in `records`."""
        return [position for position, record in enumerate(self.records) if _records_death(record)]


def sight(path: Path, seconds: float) -> Reading[BeatReading]:
    """In a thread of its own, since a read from a mount that is gone may never return."""
    readings: list[Reading[BeatReading]] = [Unreadable(f"no answer came within {seconds:g} s")]
    thread = threading.Thread(target=lambda: readings.append(_read(path)), daemon=True)
    thread.start()
    thread.join(seconds)
    return readings[-1]


def _read(path: Path) -> Reading[BeatReading]:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            return Unreadable("it is not a regular file")
        with path.open("rb") as file:
            head = file.read(4)
            start = file.seek(max(0, file.seek(0, os.SEEK_END) - TAIL_BYTES) // 4 * 4)
            data = file.read(TAIL_BYTES + 3)
            modified = os.fstat(file.fileno()).st_mtime
    except (FileNotFoundError, NotADirectoryError):
        return Absent()
    except OSError as error:
        return Unreadable(str(error.strerror).lower())
    # Only the file's first bytes say that its tail is UTF-16 or UTF-32.
    marked = encoding_of(head) or ""
    encoding = marked if marked.endswith(("_le", "_be")) else encoding_of(data)
    records = _records_in(decode(data, encoding)) if encoding else [f"{len(data)} bytes"]
    return Found(BeatReading(modified, digest(start, data), records))


def _records_in(text: str) -> list[str]:
    if isinstance(document := parsed(text), dict | list):
        items = document if isinstance(document, list) else [document]
        return [json.dumps(item, ensure_ascii=False) for item in items]
    lines = text.split("\n")
    # What follows a death may be a stack frame, a comment or a rule, and none of those is a beat.
    said = [line.strip() for line in lines if _SAYS_SOMETHING.match(line)]
    return said or [line.strip() for line in lines if line.strip()]


def _records_death(record: str) -> bool:
    lower = record.lower()
    if not any(word in lower for word in (*_DEATHS, "false")):
        return False
    if record.startswith('{"'):
        # A record that is half written parses as nothing, and says nothing.
        fields = parsed(record)
        return isinstance(fields, dict) and any(_field_of_death(key_of(key), item) for key, item in fields.items())
    for found in _DEATH.finditer(line := record[:2000]):
        before = line[: found.start()]
        if not (is_denied(line, found) or AFFIRMATIVE.search(before) or _OF_SOMETHING_ELSE.search(before)):
            return True
    return False


def _field_of_death(key: str, item: object) -> bool:
    if key in _EVENT_KEYS and isinstance(item, str):
        return _records_death(item.replace("_", " "))
    return (key in _DEATHS and item is True) or (key == "alive" and item is False)
