"""Which definitions a change only moved or renamed, beside whatever else it did."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from couldfail.core.change import FileChange
from couldfail.engine.dead_code import DeadCode
from couldfail.syntax.effect import alike_but_for_names
from couldfail.syntax.part_changes import PartChange, differing, has_other_parameters, paired
from couldfail.syntax.parts import Part, Parts
from couldfail.syntax.shape import IDENTIFIERS, NAME, Shape


@dataclass(eq=False)
class SplitFile:
    change: FileChange
    old: Parts
    new: Parts

    @cached_property
    def pairs(self) -> dict[Part, Part]:
        return paired(self.old, self.new)

    @cached_property
    def differing(self) -> list[PartChange]:
        return list(differing(self.old, self.new, self.pairs))


class Moves:
    def __init__(self, files: Sequence[SplitFile], dead: DeadCode) -> None:
        left = {
            part: file for file in files for c in file.differing if c.old and not c.new for part in c.old.with_inner()
        }
        arrived = {c.new: file for file in files for c in file.differing if c.new and not c.old and c.new.names}
        by_body = {_nameless(part): part for part in arrived if part.function} if left else {}
        candidates = [(old, by_body.get(_nameless(old)), file) for old, file in left.items() if old.function]
        candidates += [(c.old, c.new, file) for file in files for c in file.differing if c.old and c.old.owner]
        self.renamed = {
            old.short_name: new.short_name
            for old, new, file in candidates
            if new and new.short_name != old.short_name and not dead.may_be_called_unnamed(file.change.path, old)
        }
        by_title = defaultdict(list)
        for part in left:
            by_title[".".join(self.renamed.get(word, word) for word in part.title.split("."))].append(part)
        self.parts: set[Part] = set()
        """Both versions of each."""
        for new, file in arrived.items():
            for old in by_title[new.title]:
                if old not in self.parts and self.are_alike(old, new) and _mean_the_same(new, left[old].old, file.new):
                    self.parts |= {old, new}
                    break

    def are_alike(self, old: Part, new: Part) -> bool:
        """What is called by a framework is also given its arguments by name."""
        if old.shape is None or new.shape is None:
            return old.shape is new.shape
        if old.shape != new.shape and old.is_registered and has_other_parameters(old, new):
            return False
        return alike_but_for_names(old.shape, new.shape, new.source.syntax, self.renamed)


def _nameless(part: Part) -> Shape | None:
    name = part.short_name
    return part.shape and part.shape.rewritten(
        lambda s: Shape(s.kind) if s.kind in IDENTIFIERS and s.text == name else s
    )


def _mean_the_same(part: Part, before: Parts, after: Parts) -> bool:
    """Whether no name that it uses stands for another thing in its new file."""
    used = part.shape.texts(frozenset({NAME})) if part.shape else set()

    def meanings(parts: Parts) -> tuple[dict[str, object], dict[str, object]]:
        defined = (each for each in parts.parts if not (each.outer or each.function or each.owner))
        values: dict[str, object] = {name: each.shape for each in defined for name in each.names if name in used}
        return values, {link.name: link.target[-2:] for link in parts.links if link.name in used and link.target}

    sides = zip(meanings(before), meanings(after), strict=True)
    return all(old[name] == new[name] for old, new in sides for name in old.keys() & new.keys())
