"""Sessions that are kept as a tree: only the branch that leads to the last record is the conversation."""

from couldfail.transcripts.events import Command, Edit, ToolCall
from couldfail.transcripts.source import RefusedError
from couldfail.transcripts.timeline import Slot, Timeline
from couldfail.transcripts.truncation import MAX_EVENTS

ABANDONED = "abandoned branch"
_ROOT = -1


class Branches:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._places: dict[str, int] = {}
        self._nodes: list[tuple[int, int]] = []
        """Each record's parent, and where its slots begin."""
        self._leaf = _ROOT

    def begin(self, record: str | None, parent: str | None, *, is_leaf: bool = True) -> None:
        """The slots added from now on are this record's. If its parent is lost, it follows the record before it."""
        if len(self._nodes) >= MAX_EVENTS:
            raise RefusedError(f"it holds more than the limit of {MAX_EVENTS:,} records")
        if not record or record in self._places:
            above = self._leaf
        else:
            above = self._places.get(parent, self._leaf) if parent else _ROOT
        self._places[record or ""] = len(self._nodes)
        self._leaf = len(self._nodes) if is_leaf else self._leaf
        self._nodes.append((above, len(self._timeline.slots)))

    def keep_live(self) -> None:
        live, place = set(), self._leaf
        while place != _ROOT:
            live.add(place)
            place = self._nodes[place][0]
        slots, self._timeline.slots = self._timeline.slots, []
        starts = [*(start for _, start in self._nodes), len(slots)]
        for place in range(len(self._nodes)):
            own = slots[starts[place] : starts[place + 1]]
            if place in live:
                self._timeline.slots += own
            else:
                abandon(own, self._timeline)


def abandon(slots: list[Slot], timeline: Timeline) -> None:
    """Leaving a branch may or may not undo its work, so the work counts as one call that may have changed files."""
    for event in (event for slot in slots if isinstance(slot, list) for event in slot):
        if isinstance(event, Command | Edit) or (isinstance(event, ToolCall) and event.could_write):
            last = timeline.slots[-1] if timeline.slots else None
            if not (isinstance(last, ToolCall) and last.name == ABANDONED):
                timeline.stop()
                timeline.add(ToolCall(line=event.line, name=ABANDONED))
            return
