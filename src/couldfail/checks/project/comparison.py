"""Which of the work's errors are new, though lines have moved, files are renamed and names have changed."""

import re
from collections.abc import Callable, Hashable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from couldfail.checks.project.diagnostics import Diagnostic
from couldfail.core.change import FileChange

MAX_LIKENED = 2_500
_ALIKE = 0.8


class _Placed(NamedTuple):
    diagnostic: Diagnostic
    path: str
    """In the work."""
    message: str
    source: str | None
    """The text of its line, in a changed file. Elsewhere the line has not moved, and its number stands for it."""
    is_edited: bool


def _placed(diagnostics: Sequence[Diagnostic], changes: Sequence[FileChange], *, on_base: bool) -> list[_Placed]:
    by_path = {(c.old_path if on_base else c.path): c for c in changes}
    named = {each.path for each in diagnostics}
    lines = {path: (c.old if on_base else c.new).split("\n") for path, c in by_path.items() if path in named}
    found = []
    for each in diagnostics:
        # Messages quote the numbers of lines, and lengths and counts that were past their limit before.
        message = re.sub(r"\b\d+\b", "0", each.message) if each.path else each.message
        if change := by_path.get(each.path):
            source = "".join(lines[each.path][each.line - 1 : each.line]).strip()
            is_edited = each.line in (change.removed if on_base else change.added)
            found.append(_Placed(each, change.path, message, source, is_edited))
        else:
            found.append(_Placed(each, each.path, message, None, False))
    return found


def _place(each: _Placed) -> Hashable:
    return each.path, each.diagnostic.line if each.source is None else each.source


_SAME: tuple[Callable[[_Placed], Hashable | None], ...] = (
    lambda each: (_place(each), each.message),
    # A type that the message names has been renamed or has grown.
    lambda each: (_place(each), each.diagnostic.code) if each.diagnostic.code else None,
    # Its code has moved to another file.
    lambda each: (each.source, each.message) if each.source else None,
)


def only_new(work: Sequence[Diagnostic], base: Sequence[Diagnostic], changes: Sequence[FileChange]) -> list[Diagnostic]:
    """Each error of the base excuses one of the work, so a second error like an old one is new."""
    new = sorted(_placed(work, changes, on_base=False), key=lambda each: each.is_edited)
    old = _placed(base, changes, on_base=True)
    for key in _SAME:
        spare: dict[Hashable, list[_Placed]] = {}
        for each in old:
            spare.setdefault(key(each), []).append(each)
        new = [each for each in new if key(each) is None or not (spare.get(key(each)) and spare[key(each)].pop())]
        old = [each for alike in spare.values() for each in alike]
    fresh, tried = [], 0
    for each in new:
        candidates = [other for other in old if other.path == each.path] if tried < MAX_LIKENED else []
        tried += len(candidates)
        if twin := next((other for other in candidates if _is_edit_of(each, other)), None):
            old.remove(twin)
        else:
            fresh.append(each.diagnostic)
    return sorted(fresh, key=lambda each: (each.path, each.line))


def _is_edit_of(new: _Placed, old: _Placed) -> bool:
    """The line that had the error was edited, and still has it."""
    if not (new.is_edited and old.is_edited) or new.diagnostic.code != old.diagnostic.code:
        return False
    likeness = SequenceMatcher(None, (old.source or "")[:300], (new.source or "")[:300]).ratio()
    return likeness >= (0.6 if new.message == old.message else _ALIKE)


def on_added_lines(diagnostics: Sequence[Diagnostic], changes: Sequence[FileChange]) -> list[Diagnostic]:
    added = {change.path: change.added for change in changes}
    return [each for each in diagnostics if each.line in added.get(each.path, ())]
