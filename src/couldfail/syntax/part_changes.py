"""Pairs the parts of a file's two versions, and gives those that differ."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import compress

from couldfail.core.text import word_set
from couldfail.syntax.functions import code_lines
from couldfail.syntax.parts import Part, Parts
from couldfail.syntax.shape import BOUND, Shape
from couldfail.syntax.source import Source, field_text, parent_kind, span

MAX_LINES_ALIGNED = 2000
"""Aligning takes quadratic time. Past this, a line counts as changed if its text is new to the part."""
_WORD = re.compile(r"[\w$]+")
_GUARD = re.compile(r"(if|raise|throw|assert|return)\b")
_DECISION = re.compile(r"if|elif|\?|case|except|catch|and|or|&&|\|\||\?\?")
_LOGIC = re.compile(rf"{_DECISION.pattern}|[<>]=?|[=!]==?|(//|\*\*|[-+*/%])=?")
_IDIOMS = word_set(
    "0 1 2 None null nil undefined True False true false s d r f "
    "len length size range enumerate zip iter list dict set tuple str object super self this append push "
    "extend add format Sprintf join concat keys values items entries get map filter forEach indexOf Object Array"
)
"""What a rewrite drops when it only spells a loop or a string in another way."""

_Edit = tuple[list[int], list[int]]
"""Old lines, and the new ones in their place."""


@dataclass(frozen=True, eq=False)
class PartChange:
    old: Part | None
    new: Part | None

    @cached_property
    def lines(self) -> list[int]:
        """The new version's own lines of code that differ. Empty where code was only taken out."""
        return _code(self.new, (line for _, lines in self._edits for line in lines))

    @cached_property
    def _edits(self) -> list[_Edit]:
        """Lines that were only indented count if nothing else differs."""
        return _aligned(self.old, self.new, str.strip) or _aligned(self.old, self.new, str)

    @property
    def lines_beside_removals(self) -> list[int]:
        """For each removal, a line that runs where it would have: its neighbour in the same block."""
        if not (self.old and self.new):
            return []
        found, own = [], self.new.own_lines
        for gone, place in _removals(self.old, self.new):
            depth = _indent(self.old.own_lines[gone])
            around = [*[line for line in own if line >= place][:1], *[line for line in own if line < place][-1:]]
            found += [line for line in around if _indent(own[line]) == depth][:1]
        return _code(self.new, found)

    def sides_differ_only_in(self, excused: Callable[[Source, int], str | None]) -> str | None:
        """What `excused` calls the lines that differ, if it excuses all of them in both versions."""
        edits = _aligned(self.old, self.new, str)
        sides = ((self.new, [n for _, new in edits for n in new]), (self.old, [n for old, _ in edits for n in old]))
        what = None
        for source, line in ((part.source, line) for part, lines in sides if part for line in _code(part, lines)):
            if not (this := excused(source, line)):
                return None
            what = what or this
        return what

    @property
    def added_logic(self) -> int:
        """How many more decisions and operations the new version has than the old."""
        return self._added(_LOGIC)

    @property
    def added_decisions(self) -> int:
        return self._added(_DECISION)

    def _added(self, kinds: re.Pattern[str]) -> int:
        shapes = ((sign, part.shape) for sign, part in ((1, self.new), (-1, self.old)) if part and part.shape)
        return sum(sign for sign, shape in shapes for each in shape.walk() if kinds.fullmatch(each.kind))

    def dropped(self, kept: Collection[str]) -> str | None:
        """A name, a value or a guard of the old version that is in neither the new one nor the words in `kept`.

        Tests that pass on both versions, and hold the new one, say nothing of what it no longer does.
        """
        old, new = self.old, self.new
        if not (old and new and old.shape and new.shape):
            return None
        if lost := self._lost_words(kept):
            return min(lost)
        guards = (old.own_lines[line].strip() for line, _ in _removals(old, new))
        return next((text for text in guards if _GUARD.match(text) and not set(_WORD.findall(text)) <= {*kept}), None)

    def _lost_words(self, kept: Collection[str]) -> set[str]:
        old, new = self.old and self.old.shape, self.new and self.new.shape
        known = _IDIOMS.union(kept, _words(new) if new else (), old.texts(frozenset({BOUND})) if old else ())
        return _words(old) - known if old else set()

    def lines_gone(self, kept: Collection[str]) -> list[int]:
        """The old version's lines that nothing replaced, or that hold a name or a value which is gone."""
        old, new = self.old, self.new
        lost, removed = self._lost_words(kept), {line for line, _ in _removals(old, new)} if old and new else set()
        words = {line: set(_WORD.findall(old.own_lines[line])) for line in PartChange(new, old).lines} if old else {}
        return [line for line, some in words.items() if some & lost or (line in removed and not some <= {*kept})]


def _aligned(old: Part | None, new: Part | None, tidy: Callable[[str], str]) -> list[_Edit]:
    sides = [part.own_lines if part else {} for part in (old, new)]
    (before, after), (old_lines, new_lines) = ([tidy(t) for t in s.values()] for s in sides), map(list, sides)
    if max(len(before), len(after)) > MAX_LINES_ALIGNED:
        common = set(before) & set(after)
        lone = [[line for line, text in side.items() if tidy(text) not in common] for side in sides]
        return [(lone[0], lone[1])] if any(lone) else []
    codes = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return [(old_lines[a:b], new_lines[c:d]) for tag, a, b, c, d in codes if tag != "equal"]


def _removals(old: Part, new: Part) -> Iterator[tuple[int, int]]:
    """Of each stretch of code that nothing replaced: its first line, and the new line before which it stood."""
    old_lines, new_lines, grown = list(old.own_lines), [*new.own_lines, max(new.own_lines, default=0) + 1], 0
    for gone, come in _aligned(old, new, str.strip):
        if not come and (code := _code(old, gone)):
            yield code[0], new_lines[min(old_lines.index(gone[0]) + grown, len(new_lines) - 1)]
        grown += len(come) - len(gone)


def _code(part: Part | None, lines: Iterable[int]) -> list[int]:
    telling = [line for line in lines if part and part.own_lines[line].strip(" \t{}()[],;")]
    return sorted(code_lines(part.source, telling)) if part and telling else []


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _words(shape: Shape) -> set[str]:
    return {word for each in shape.walk() for word in _WORD.findall(each.text)}


def paired(old: Parts, new: Parts) -> dict[Part, Part]:
    """From each new part to its old version: by name, then by text, then by how an unnamed block begins."""
    pairs: dict[Part, Part] = {}

    def within_a_renamed_class(part: Part) -> object:
        outer = part.outer and pairs.get(part.outer, part.outer)
        return outer and outer.owner and (outer, part.short_name)

    for key in (_name_and_text, _name_and_decorator, _name, _members, within_a_renamed_class, _beginning, _place):
        waiting, taken = defaultdict(list), set(pairs.values())
        for part in old.parts:
            waiting[key(part) if part not in taken else None].append(part)
        for part in new.parts:
            if part not in pairs and (wanted := key(part)) and waiting[wanted]:
                pairs[part] = waiting[wanted].pop(0)
    return pairs


def _name_and_text(part: Part) -> object:
    return part.function and part.names[0], *part.own_lines.values()


def _name_and_decorator(part: Part) -> object:
    """Tells a function from its overloads, and a property from its setter."""
    return part.function and (part.names[0], part.head.strip() if part.is_registered else "")


def _name(part: Part) -> object:
    return (part.names and (part.function is None, part.names[0])) or None


def _members(part: Part) -> object:
    return part.owner and tuple(inner.short_name for inner in part.inner)


def _beginning(part: Part) -> object:
    return None if part.names else part.title


def _place(part: Part) -> object:
    return None if part.names else part.nodes[-1].kind()


def differing(old: Parts, new: Parts, pairs: dict[Part, Part]) -> Iterator[PartChange]:
    """What stood within a removed part goes with it."""
    for part in new.parts:
        before = pairs.get(part)
        if before is None or before.own_text != part.own_text or has_another_home(before, part, pairs):
            yield PartChange(before, part)
    kept = set(pairs.values())
    yield from (
        PartChange(part, None) for part in old.parts if part not in kept and (not part.outer or part.outer in kept)
    )


def has_other_parameters(old: Part, new: Part) -> bool:
    return len({field_text(part.function, "parameters") for part in (old, new) if part.function}) > 1


def has_another_home(old: Part, new: Part, pairs: dict[Part, Part]) -> bool:
    """As when a function is put under an `if`."""
    return old.outer is not (new.outer and pairs.get(new.outer, new.outer))


def are_reordered(old: Parts, new: Parts, pairs: dict[Part, Part]) -> bool:
    """Of what acts where it stands as the file is loaded. Plain definitions and imports may be sorted."""
    names = Counter(part.title for part in new.parts)
    placed = [
        part
        for part in new.parts
        if part in pairs and not part.owner
        if not part.function or names[part.title] > 1 or _runs_in_turn(part)
    ]
    common = [link for link in new.links if link in old.links and link.target]
    acting = [link for link in common if link.name in ("", "*")]
    before = [*(pairs[part].span[0] for part in placed), *(span(old.links[link])[0] for link in acting)]
    after = [*(part.span[0] for part in placed), *(span(new.links[link])[0] for link in acting)]
    if [first for _, first in sorted(zip(after, before, strict=True))] != sorted(before):
        return True
    may_call = [*(not part.function and "(" in part.own_text for part in placed), *(True for _ in acting)]
    calls = list(compress(zip(before, after, strict=True), may_call))
    places = [(span(old.links[link])[0], span(new.links[link])[0]) for link in common if link not in acting]
    return any((a < c) != (b < d) for a, b in calls for c, d in places)


def _runs_in_turn(function: Part) -> bool:
    """A method's decorators do not depend on its place, and nor does a member's name."""
    return not (function.outer and function.outer.owner) and (
        function.is_registered or parent_kind(function.nodes[-1]) == "array"
    )
