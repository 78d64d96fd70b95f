"""Keeps the text that events hold within a fixed amount of memory."""

from couldfail.transcripts.events import Command, Edit, Event, Message, Prompt, ToolCall
from couldfail.transcripts.source import RefusedError

LONG = 32 * 2**10
"""Characters kept of one text: a quarter from its head and the rest from its tail."""
MAX_HELD = 40 * 2**20
MAX_EVENTS = 1_000_000
_SHRUNK_SIZES = (4096, 1024, 256, 64)
_SHRUNK_EDIT = 256
_SPARED = 100
"""The newest events, which decide most verdicts, are never shrunk."""
_GAP = "\n[... left out ...]\n"
_TEXTS: dict[type, tuple[str, ...]] = {
    Command: ("output", "script"),
    ToolCall: ("output", "subject"),
    Prompt: ("text",),
    Message: ("text",),
}


def clip(text: str, limit: int = LONG) -> str:
    if len(text) <= limit:
        return text
    head, tail = text[: limit // 4], text[len(_GAP) - limit * 3 // 4 :]
    # Half a line could pass for another one: "12 failed" for "2 failed".
    return (head.rpartition("\n")[0] or head) + _GAP + (tail.partition("\n")[2] or tail)


def _clip_distinctly(text: str, limit: int) -> str:
    """Equal texts stay equal, and different ones stay different."""
    if len(text) <= limit:
        return text
    from hashlib import blake2b

    gap = f"\n[... left out: {blake2b(text.encode(), digest_size=12).hexdigest()} ...]\n"
    return text[: limit // 4] + gap + text[len(gap) - limit * 3 // 4 :]


class TextBudget:
    """Shared by a transcript and its subagents."""

    def __init__(self) -> None:
        self._events: list[Event] = []
        self._held = 0
        self._held_by_edits = 0
        self._edits_shrunk = False
        self._swept = dict.fromkeys(_SHRUNK_SIZES, 0)

    def keep(self, text: str, limit: int = LONG) -> str:
        if len(text) > limit:
            text = clip(text, limit)
        self._held += text.__sizeof__()
        return text

    def keep_edit(self, text: str) -> str:
        text = _clip_distinctly(text, LONG)
        if self._edits_shrunk:
            return _clip_distinctly(text, _SHRUNK_EDIT)
        self._held_by_edits += text.__sizeof__()
        return text

    def add(self, event: Event) -> None:
        self._events.append(event)
        if len(self._events) > MAX_EVENTS:
            raise RefusedError(f"it holds more than the limit of {MAX_EVENTS:,} events")
        if self._held > MAX_HELD:
            self._shrink_oldest()
        if self._held_by_edits > MAX_HELD // 2:
            self._shrink_edits()

    def _shrink_oldest(self) -> None:
        for size in _SHRUNK_SIZES:
            while self._held > MAX_HELD and self._swept[size] < len(self._events) - _SPARED:
                event = self._events[self._swept[size]]
                self._swept[size] += 1
                for field in _TEXTS.get(type(event), ()):
                    text = getattr(event, field)
                    # A script with a gap may no longer parse, so it gets more room.
                    short = clip(text, size * 4 if field == "script" else size)
                    self._held -= text.__sizeof__() - short.__sizeof__()
                    setattr(event, field, short)

    def _shrink_edits(self) -> None:
        """All of them, those to come too, or an edit would no longer match its reversal."""
        self._edits_shrunk, self._held_by_edits = True, 0
        for event in self._events:
            if isinstance(event, Edit):
                event.old = event.old and _clip_distinctly(event.old, _SHRUNK_EDIT)
                event.new = event.new and _clip_distinctly(event.new, _SHRUNK_EDIT)
