"""The records of a transcript, one at a time, with account kept of those that cannot be read."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, TypeVar

from msgspec import DecodeError, ValidationError
from msgspec.json import Decoder

from couldfail.transcripts.lenient import ANYTHING, decode, object_in
from couldfail.transcripts.source import RefusedError, TranscriptStream
from couldfail.transcripts.timeline import Timeline

T = TypeVar("T")

MAX_RECORD = 48 * 2**20
TOO_LONG = f"a record is longer than the limit of {MAX_RECORD // 2**20} MB"

Entry: TypeAlias = tuple[str, int, bytes]
"""A document's key (empty in JSON Lines and in a bare list), a position from 1 (0 outside a list), and the JSON."""


class Records:
    def __init__(self, entries: Iterator[Entry], timeline: Timeline, *, key: str = "", unit: str = "line") -> None:
        self.entries = entries
        self.key = key
        """Which of a document's lists holds the records."""
        self.beside: Callable[[str, int, bytes], None] | None = None
        """Given the items of the document's other lists."""
        self._timeline = timeline
        self._unit = unit
        self._fields: dict[str, bytes] = {}

    def field(self, key: str) -> Any:
        """A member of the document that is not a list. Ask after the records: it may follow them."""
        try:
            return decode(ANYTHING, self._fields.get(key, b"null"))
        except DecodeError as error:
            self._timeline.damaged(f"{key} is not JSON: {error}")
            return None

    def feed(
        self,
        decoder: Decoder[T],
        handle: Callable[[int, T], None],
        matters: Callable[[dict[str, Any]], bool | None],
    ) -> None:
        """`matters` judges a record of the wrong shape: True if it is needed, False if ignored, None if unknown."""
        timeline, wanted = self._timeline, self.key
        unparsed = ""
        count = misshapen = 0
        for key, line, data in self.entries:
            if unparsed:
                timeline.damaged(unparsed)
                unparsed = ""
            try:
                if not line:
                    self._fields[key] = data
                elif key == wanted:
                    count += 1
                    handle(line, decode(decoder, data))
                elif self.beside:
                    self.beside(key, line, data)
            except ValidationError as error:
                needed = key != wanted or matters(object_in(data))
                if needed:
                    misshapen += key == wanted
                    timeline.damaged(f"{self._unit} {line} has the wrong shape: {error}")
                elif needed is None:
                    timeline.skipped += 1
            except DecodeError as error:
                if "nested" in str(error):
                    timeline.damaged(f"{self._unit} {line} is nested too deeply")
                else:
                    unparsed = f"{self._unit} {line} is not JSON"
        # One record is enough to name a format. Read as the wrong one, a file would seem to hold no work.
        if 2 * (lost := timeline.skipped + misshapen) > count:
            raise RefusedError(
                f"it looks like {timeline.format} at first, but {lost} of its {count} records were not understood: "
                "it is from another client, or from a version that couldfail does not know"
            )
        if unparsed:
            timeline.skipped += 1


def lines_of(source: TranscriptStream, timeline: Timeline) -> Iterator[Entry]:
    lines = source.lines(MAX_RECORD)
    for number, line in enumerate(lines, 1):
        if len(line) >= MAX_RECORD:
            timeline.damaged(f"line {number}: {TOO_LONG}")
            while line and not line.endswith(b"\n"):
                line = b""  # Lets go of one piece before the next is read.
                line = next(lines, b"")
        elif not line.isspace():
            yield "", number, line


def among(kind: Any, needed: frozenset[str], ignored: frozenset[str]) -> bool | None:
    """An answer for `matters`."""
    return kind in needed if isinstance(kind, str) and (kind in needed or kind in ignored) else None
