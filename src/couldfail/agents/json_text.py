"""Edits a JSON document in place, so that every byte which is not ours stays as its author left it."""

import json
import re
from typing import Any, NamedTuple, NoReturn

Route = tuple[str | int, ...]

_STRING_OR_COMMENT = re.compile(r'"(?>[^"\\\n]|\\.)*+"|(//[^\r\n]*|/\*.*?\*/)|/\*.*', re.DOTALL)
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Entry(NamedTuple):
    """A member of an object, or an item of an array."""

    key: str | int
    start: int
    value: int
    end: int


class JsonText:
    """Raises ValueError for text that is not JSON, or that has a key twice."""

    def __init__(self, text: str, *, comments: bool) -> None:
        self._newline = found[0] if (found := re.search(r"\r\n|\n|\r", text)) else "\n"
        self._load(text)
        if not comments and self._bare != text:
            raise ValueError("it has comments, which this client does not read")
        indented = re.search(r'[\r\n]([ \t]*)"', self._bare)
        self._unit = indented[1] if indented else "  "
        self._spread = bool(indented) or not self.value

    def set(self, route: Route, value: object) -> None:
        parent = self._entry(route[:-1])
        if entry := next((entry for entry in self._entries(parent) if entry.key == route[-1]), None):
            if json.loads(self._bare[entry.value : entry.end]) != value:
                self._splice(entry.value, entry.end, json.dumps(value))
        else:
            self._add(parent, f"{json.dumps(route[-1])}: ", value)

    def append(self, route: Route, value: object) -> None:
        self._add(self._entry(route), "", value)

    def remove(self, route: Route) -> None:
        """Comments inside what is removed stay behind."""
        entries = self._entries(self._entry(route[:-1]))
        index = [entry.key for entry in entries].index(route[-1])
        _, start, _, end = entries[index]
        inside = [found[1] for found in _STRING_OR_COMMENT.finditer(self.text, start, end) if found[1]]
        kept = "".join(comment + self._newline + self._indent_at(start) for comment in inside)
        before, after = self.text[:start], self.text[end:]
        if index + 1 < len(entries):
            comma = self._bare.index(",", end) - end
            after = after[:comma] + after[comma + 1 :]
        elif index:
            comma = self._bare.rindex(",", 0, start)
            before = before[:comma] + before[comma + 1 :]
        if not kept and (after.lstrip(" \t")[:1] in "\r\n" or before.rstrip(" \t")[-1] not in "\r\n"):
            before = before.rstrip()
        self._load(before + kept + after)
        if self.is_hollow(route[:-1]):
            parent = self._entry(route[:-1])
            self._splice(parent.value + 1, parent.end - 1, "")

    def is_hollow(self, route: Route) -> bool:
        """Whether this object or array holds nothing, not even a comment."""
        entry = self._entry(route)
        return not self.text[entry.value + 1 : entry.end - 1].strip()

    def _load(self, text: str) -> None:
        self.text = text
        self._bare = _STRING_OR_COMMENT.sub(lambda found: re.sub(r"\S", " ", found[1]) if found[1] else found[0], text)
        try:
            self.value: Any = json.loads(self._bare, object_pairs_hook=_unique, parse_constant=_no_constant)
        except RecursionError:
            raise ValueError("it is nested too deeply") from None

    def _splice(self, start: int, end: int, text: str) -> None:
        self._load(self.text[:start] + text + self.text[end:])

    def _add(self, parent: _Entry, label: str, value: object) -> None:
        entries, close = self._entries(parent), parent.end - 1
        at = len(self.text[:close].rstrip())
        tail = self.text[at:close]
        outer = self._indent_at(parent.value)
        if entries:
            spread = bool(re.search(r"[\r\n]", self.text[parent.value : entries[0].start] + tail))
            indent = self._indent_at(entries[-1].start)
        else:
            spread, indent = self._spread or bool(re.search(r"[\r\n]", tail)), outer + self._unit
            tail = self._newline + outer if spread else ""
        if spread:
            lines = (label + json.dumps(value, indent=self._unit)).split("\n")
            added = "".join(self._newline + indent + line for line in lines)
        else:
            added = " " * bool(entries) + label + json.dumps(value)
        last = entries[-1].end if entries else at
        self._splice(last, close, "," * bool(entries) + self.text[last:at] + added + tail)

    def _entry(self, route: Route) -> _Entry:
        start = len(self._bare) - len(self._bare.lstrip())
        entry = _Entry("", start, start, len(self._bare.rstrip()))
        for key in route:
            entry = next(inner for inner in self._entries(entry) if inner.key == key)
        return entry

    def _entries(self, parent: _Entry) -> list[_Entry]:
        entries: list[_Entry] = []
        start = self._past_gap(parent.value + 1)
        while start < parent.end - 1:
            key, value = len(entries), start
            if self._bare[parent.value] == "{":
                key, after_key = _DECODER.raw_decode(self._bare, start)
                value = self._past_gap(after_key)
            entries.append(_Entry(key, start, value, _DECODER.raw_decode(self._bare, value)[1]))
            start = self._past_gap(entries[-1].end)
        return entries

    def _past_gap(self, position: int) -> int:
        return found.end() if (found := _GAP.match(self._bare, position)) else position

    def _indent_at(self, position: int) -> str:
        line = self.text[max(self.text.rfind(end, 0, position) for end in "\r\n") + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]


def _unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
    members: dict[str, object] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key {json.dumps(key)} is there twice")
        members[key] = value
    return members


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")
