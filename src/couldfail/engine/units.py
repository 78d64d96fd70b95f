"""Splits a change into its units, and sets aside those that cannot alter behaviour."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from couldfail.core.change import FileChange
from couldfail.core.readings import Found
from couldfail.core.units import WHOLE_FILE, Evidence, Unit
from couldfail.engine.dead_code import DeadCode
from couldfail.engine.related_tests import module_name
from couldfail.engine.sides import Sides
from couldfail.syntax.effect import Effect, alike_but_for_names
from couldfail.syntax.inline_tests import masked
from couldfail.syntax.languages.language import Host
from couldfail.syntax.mutants import PUT_BACK, TRAP, Mutant
from couldfail.syntax.part_changes import PartChange, acting_links, are_reordered, differing, paired
from couldfail.syntax.parts import Part, Parts, parts_of
from couldfail.syntax.source import Source, field_text, first_line, grammar_of, last_line, parse, span
from couldfail.syntax.untestable import HERE, why_untestable
from couldfail.workspace.state import digest

GARBAGE = ")]} corrupted by couldfail: [{( \t \n<?php )]} {% %} {{ <script>)]}</script> <a <\n,,,\"'`\x01 \n"
"""Stray brackets for most grammars, then what PHP, templates, markup, CSV and whitespace checkers object to."""
_COSMETIC = "only comments, layout or types changed"
_MOVED = "only moved or renamed"
_DEAD = "removed, and nothing uses it any more"
_WORD = re.compile(r"[\w$]+")


@dataclass(frozen=True, eq=False, kw_only=True)
class ChangedUnit:
    path: str
    name: str
    line: int
    digest: str
    routine: str = ""
    """Why it needs no test, if it does not."""
    is_inert: bool = False
    """Whether no test could tell it from the base."""
    is_code: bool = False
    """Whether it is a part of a file that was parsed."""
    is_function: bool = False
    is_new: bool = False
    is_removed: bool = False
    is_resigned: bool = False
    """Whether its parameters changed, so that its old version no longer fits its callers."""
    own_lines: frozenset[int] = frozenset()
    lines: tuple[int, ...] = ()
    """The changed ones. One of them has to run for the unit to count as run."""
    source: Source | None = None
    host: Host = HERE
    words: frozenset[str] = frozenset()
    """Of its changed text."""
    put_back: Mutant | None = None
    trap: Mutant | None = None
    """Makes any test fail that runs or reads it."""

    @property
    def has_grammar(self) -> bool:
        return grammar_of(self.path) is not None

    def untestable(self, lines: Sequence[int]) -> str | None:
        """What these lines are, if none of them can sensibly be tested here."""
        source = self.source
        if source and lines and all(why_untestable(source, line, self.host) for line in lines):
            return why_untestable(source, lines[0], self.host)
        return None

    def reported(self, evidence: Evidence, why: str) -> Unit:
        return Unit(path=self.path, unit=self.name, line=self.line, evidence=evidence, why=why, digest=self.digest)

    @property
    def short_name(self) -> str:
        return posixpath.basename(self.path) if self.name == WHOLE_FILE else self.name.rpartition(".")[2]


def whole_file(change: FileChange, sides: Sides, routine: str = "", *, is_inert: bool = False) -> ChangedUnit:
    path, entries = change.path, (sides.base.entry(change.old_path or change.path), sides.work.entry(change.path))
    line = min(change.added, default=1)
    is_text = not (change.unread or change.deleted)
    text = (sides.work.text(path) or "") if is_text else ""
    put_back = Mutant(path, line, None, PUT_BACK, 0, len(text), change.old, "", 0)
    return ChangedUnit(
        path=path,
        name=WHOLE_FILE,
        line=line,
        digest=digest(path, entries),
        routine=routine,
        is_inert=is_inert,
        is_new=change.old_path is None,
        is_removed=change.deleted,
        own_lines=change.added,
        words=frozenset(re.findall(r"[\w$]+(?:[.-]\w+)*", change.added_text()) + _WORD.findall(change.added_text())),
        put_back=put_back if is_text and change.old != text else None,
        trap=_garbage(path, text) if is_text else None,
    )


@dataclass
class _File:
    change: FileChange
    old: Parts
    new: Parts

    @cached_property
    def pairs(self) -> dict[Part, Part]:
        return paired(self.old, self.new)

    @cached_property
    def differing(self) -> list[PartChange]:
        return list(differing(self.old, self.new, self.pairs))


def split(
    sides: Sides, changes: Sequence[FileChange], unsplit: Collection[str] = (), host: Host = HERE
) -> list[ChangedUnit]:
    """`changes` are among `sides.code`. Those whose path is in `unsplit` stay one unit, as generated files do."""
    units: list[ChangedUnit] = []
    files, dead = [], DeadCode(sides)
    for change in changes:
        effect = sides.effects[change.path]
        if effect in (Effect.NONE, Effect.MOVE):
            is_for_tests = change.old.split() == change.new.split() and any(c.path == change.path for c in sides.tests)
            why = _MOVED if effect is Effect.MOVE else _COSMETIC
            units += [] if is_for_tests else [whole_file(change, sides, why, is_inert=True)]
        elif change.path not in unsplit and (file := _read(change, sides)):
            files.append(file)
        else:
            units.append(whole_file(change, sides, _DEAD if change.deleted and dead.file(change) else ""))
    # Code may have moved between one of these and a file in which nothing else happened.
    moves = (_read(change, sides) for change in changes if files and sides.effects[change.path] is Effect.MOVE)
    splitter = _Splitter(sides, [*files, *filter(None, moves)], dead, host)
    return [*units, *(unit for file in files for unit in splitter.units_of(file))]


def _read(change: FileChange, sides: Sides) -> _File | None:
    """From the files as they are, since `sides.code` has their tests taken out and so other offsets."""
    old_path = change.old_path or change.path
    texts = (sides.base.text(old_path) if change.old_path else "", sides.work.text(change.path))
    old, new = (
        parse(path, masked(path, text or "")) for path, text in zip((old_path, change.path), texts, strict=True)
    )
    if change.unread or not (isinstance(old, Found) and isinstance(new, Found)):
        return None
    file = _File(change, parts_of(old.value), parts_of(new.value))
    try:
        # Asked for now, as the nesting may be too deep to follow.
        _ = [part.shape for each in file.differing for part in (each.old, each.new) if part]
    except RecursionError:
        return None
    return file


class _Splitter:
    def __init__(self, sides: Sides, files: Sequence[_File], dead: DeadCode, host: Host) -> None:
        self._sides, self._dead, self._host = sides, dead, host
        changes = [each for file in files for each in file.differing]
        self._renamed = sides.renamed if any(each.new is None for each in changes) else {}
        left: dict[str, list[Part]] = {}
        for part in (part for each in changes if each.old and not each.new for part in _with_inner(each.old)):
            name = ".".join(self._renamed.get(word, word) for word in part.title.split("."))
            left.setdefault(name, []).append(part)
        self._moved: set[Part] = set()
        for new in (each.new for each in changes if each.new and not each.old and each.new.names):
            if old := next((old for old in left.get(new.title, ()) if self._is_alike(old, new)), None):
                self._moved |= {old, new}
        self._moved_names = {part.title for part in self._moved}
        # Exporting what the change defines is part of defining it.
        self._moved_names |= {name for c in changes if c.new and not (c.old or c.new.outer) for name in c.new.names}
        renamed_files = (change for change in sides.code if change.old_path not in (None, change.path))
        self._moved_names |= {module_name(path) for c in renamed_files for path in (c.path, str(c.old_path))}

    def _is_alike(self, old: Part, new: Part) -> bool:
        if old.shape is None or new.shape is None:
            return old.shape is new.shape
        return alike_but_for_names(old.shape, new.shape, new.source.syntax, self._renamed)

    def units_of(self, file: _File) -> list[ChangedUnit]:
        change = file.change
        if change.deleted:
            moved = all(part in self._moved or not part.shape for part in file.old.parts) and file.old.parts
            return [whole_file(change, self._sides, _MOVED if moved else _DEAD if self._dead.file(change) else "")]
        units = list(_joined([unit for each in file.differing if (unit := self._unit(file, each))]))
        if links := acting_links(file.old, file.new, self._moved_names):
            nodes = [file.new.links[link] for link in links if link in file.new.links]
            lines = sorted({line for node in nodes for line in range(first_line(node), last_line(node) + 1)})
            unit = ChangedUnit(
                path=change.path,
                name="(imports and exports)",
                line=min(lines, default=1),
                digest=digest(change.path, sorted(links)),
                is_code=True,
                own_lines=frozenset(lines),
            )
            units.append(unit)
        if are_reordered(file.old, file.new, file.pairs) or (not units and self._is_unexplained(file)):
            units.append(replace(whole_file(change, self._sides), is_code=True, own_lines=frozenset()))
        return units or [whole_file(change, self._sides, "only imports or exports that other changes need")]

    def _is_unexplained(self, file: _File) -> bool:
        return (
            self._sides.effects[file.change.path] is Effect.BEHAVIOUR and file.old.links.keys() == file.new.links.keys()
        )

    def _unit(self, file: _File, each: PartChange) -> ChangedUnit | None:
        old, new, path = each.old, each.new, file.change.path
        part = new or old
        assert part is not None
        if (new is None and part in self._moved and all(map(self._moved.__contains__, _with_inner(part)))) or (
            old is None and (part.shape is None or (part.inner and not part.function and len(each.lines) <= 1))
        ):
            return None  # It is listed at its new place, or holds nothing but its functions.
        texts = [list(side.own_lines.values()) if side else None for side in (old, new)]
        unit = ChangedUnit(
            path=path, name=part.title, line=part.line, digest=digest(path, part.title, texts), is_code=True
        )
        if new is None:
            line = min(part.line, file.change.new.count("\n") or 1)
            is_dead = part.shape is None or self._dead.part(path, part)
            return replace(unit, line=line, is_removed=True, routine=_DEAD if is_dead else "")
        if new in self._moved or (old and self._is_alike(old, new)):
            cosmetic = old is not None and old.shape == new.shape
            return replace(unit, routine=_COSMETIC if cosmetic else _MOVED, is_inert=True)
        lines = [line for line in each.lines if not new.function and line in new.callback_lines] or each.lines
        lines = lines or [first_line(new.function or new.nodes[-1])]
        parameters = {field_text(side.function, "parameters") for side in (old, new) if side and side.function}
        unit = replace(
            unit,
            is_function=new.function is not None,
            is_new=old is None,
            is_resigned=len(parameters) > 1,
            own_lines=frozenset(new.own_lines),
            lines=tuple(lines),
            source=new.source,
            host=self._host,
            words=frozenset(word for line in each.lines for word in _WORD.findall(new.own_lines[line])),
            put_back=_put_back(path, old, new, file.pairs) if old else None,
            trap=_trap(path, new) if new.function else _garbage(path, new.source.text),
        )
        # Code that was only taken out leaves no line to ask about.
        what = unit.untestable(each.lines)
        return replace(unit, routine=f"{what}, which cannot sensibly be tested here") if what else unit


def _with_inner(part: Part) -> Iterator[Part]:
    yield part
    for inner in part.inner:
        yield from _with_inner(inner)


def _joined(units: Sequence[ChangedUnit]) -> Iterator[ChangedUnit]:
    """New constants that follow one another are one block."""
    run: list[ChangedUnit] = []
    for unit in (*units, None):
        is_constant = (
            unit
            and unit.is_new
            and not (unit.is_function or unit.routine)
            and unit.name.isidentifier()
            and unit.line in unit.lines
        )
        if run and not (unit and is_constant and unit.line <= max(run[-1].own_lines) + 2):
            yield replace(
                run[0],
                name=run[0].name + (f" and {len(run) - 1} more" if run[1:] else ""),
                digest=digest([each.digest for each in run]),
                own_lines=frozenset(line for each in run for line in each.own_lines),
                lines=tuple(line for each in run for line in each.lines),
                words=frozenset(word for each in run for word in each.words),
            )
            run = []
        if unit and is_constant:
            run.append(unit)
        elif unit:
            yield unit


def _put_back(path: str, old: Part, new: Part, pairs: dict[Part, Part]) -> Mutant:
    """The functions within it stay as the work has them."""
    text = old.text_with({pairs[inner]: inner.text for inner in new.inner if inner in pairs})
    lines = zip(text.split("\n"), new.text.split("\n"), strict=False)
    offset = next((n for n, (before, after) in enumerate(lines) if before != after), new.text.count("\n"))
    return Mutant(path, new.line + offset, new.title if new.function else None, PUT_BACK, *new.span, text, "", 0)


def _garbage(path: str, text: str) -> Mutant:
    return Mutant(path, 1, None, TRAP, 0, len(text), GARBAGE, "", 0)


def _trap(path: str, part: Part) -> Mutant | None:
    body = part.function.field("body") if part.function else None
    if body is None:
        return None
    text = part.source.syntax.statements.trap.replace("BODY", body.text())
    return Mutant(path, first_line(body), part.title, TRAP, *span(body), text, "", 0)
