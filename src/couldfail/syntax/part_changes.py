"""Pairs the parts of a file's two versions, and gives those that differ."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from couldfail.syntax.functions import code_lines
from couldfail.syntax.languages.language import Link
from couldfail.syntax.parts import Part, Parts

MAX_LINES_ALIGNED = 2000
"""Aligning takes quadratic time. Past this, a line counts as changed if its text is new to the part."""


@dataclass(frozen=True, eq=False)
class PartChange:
    old: Part | None
    new: Part | None

    @cached_property
    def lines(self) -> list[int]:
        """The new version's own lines of code that differ. Empty where code was only taken out."""
        if self.new is None:
            return []
        old, new = (part.own_lines if part else {} for part in (self.old, self.new))
        for tidy in (str.strip, str):
            before, after = ([tidy(line) for line in lines.values()] for lines in (old, new))
            if before != after:
                break
        numbers = list(new)
        if max(len(before), len(after)) > MAX_LINES_ALIGNED:
            known = set(before)
            kept = {index for index, line in enumerate(after) if line in known}
        else:
            blocks = SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks()
            kept = {index for _, first, size in blocks for index in range(first, first + size)}
        changed = [numbers[i] for i, line in enumerate(after) if i not in kept and line.strip(" \t{}()[],;")]
        return sorted(code_lines(self.new.source, changed))


def paired(old: Parts, new: Parts) -> dict[Part, Part]:
    """From each new part to its old version: by name, then by text, then by how an unnamed block begins."""
    pairs: dict[Part, Part] = {}
    for key in (_name_and_text, _name, _beginning, _place):
        waiting, taken = defaultdict(list), set(pairs.values())
        for part in old.parts:
            waiting[key(part) if part not in taken else None].append(part)
        for part in new.parts:
            if part not in pairs and (wanted := key(part)) and waiting[wanted]:
                pairs[part] = waiting[wanted].pop(0)
    return pairs


def _name_and_text(part: Part) -> object:
    return part.function and part.names[0], *part.own_lines.values()


def _name(part: Part) -> object:
    return (part.names and (part.function is None, part.names[0])) or None


def _beginning(part: Part) -> object:
    return None if part.names else part.title


def _place(part: Part) -> object:
    return None if part.names else part.nodes[-1].kind()


def differing(old: Parts, new: Parts, pairs: dict[Part, Part]) -> Iterator[PartChange]:
    """What stood within a removed part goes with it."""
    for part in new.parts:
        before = pairs.get(part)
        if before is None or list(before.own_lines.values()) != list(part.own_lines.values()):
            yield PartChange(before, part)
    kept = set(pairs.values())
    yield from (
        PartChange(part, None) for part in old.parts if part not in kept and (not part.outer or part.outer in kept)
    )


def are_reordered(old: Parts, new: Parts, pairs: dict[Part, Part]) -> bool:
    """Of the blocks that run as the file is loaded."""
    places = {part: place for place, part in enumerate(old.parts)}
    order = [places[pairs[part]] for part in new.parts if part in pairs and not (part.function or part.inner)]
    return order != sorted(order)


def acting_links(old: Parts, new: Parts, moved: set[str]) -> list[Link]:
    """The imports and exports that do something by themselves. One that changed code needs belongs to that code.

    `moved` names the definitions and modules that are new, or changed their place or their name.
    """
    names = {link.name for link in old.links if link.target}
    acting = []
    for link in new.links.keys() - old.links.keys():
        if not moved.isdisjoint((link.name, *link.target[-2:])):
            continue
        is_used = any(link.name in part.text for part in new.parts) and link.name not in ("", "*")
        rebinds = link.name in names or any(link.name in part.names for part in old.parts if not part.outer)
        if not (link.target and is_used) or rebinds:
            acting.append(link)
    lost = (link for link in old.links.keys() - new.links.keys() if moved.isdisjoint(link.target[-2:]))
    return acting + [link for link in lost if link.name in ("", "*") or "noqa" in _line_of(old, link)]


def _line_of(parts: Parts, link: Link) -> str:
    node = parts.links[link]
    following = node.next()
    return node.text() + (following.text() if following and following.kind() == "comment" else "")
