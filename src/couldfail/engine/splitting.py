"""Splits a change into its units, and sets aside those that need no test."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from couldfail.core.change import FileChange
from couldfail.core.readings import Found
from couldfail.databases.migrators import is_migration
from couldfail.engine.dead_code import DeadCode, is_found_by_frameworks
from couldfail.engine.moves import Moves, SplitFile
from couldfail.engine.related_tests import module_name
from couldfail.engine.sides import Sides
from couldfail.engine.units import ChangedUnit, of_part, whole_file
from couldfail.syntax.effect import Effect
from couldfail.syntax.inline_tests import masked
from couldfail.syntax.languages.language import Host, Link
from couldfail.syntax.part_changes import PartChange, are_reordered, has_another_home, has_other_parameters
from couldfail.syntax.parts import Parts, parts_of
from couldfail.syntax.source import first_line, last_line, parse
from couldfail.syntax.untestable import HERE, why_untestable
from couldfail.workspace.state import digest

_COSMETIC = "only comments, layout or types changed"
_MOVED = "only moved or renamed"
_DEAD = "removed, and nothing uses it any more"


def split(
    sides: Sides, changes: Sequence[FileChange], unsplit: Collection[str] = (), host: Host = HERE
) -> list[ChangedUnit]:
    """`changes` are among `sides.code`. Those whose path is in `unsplit` stay one unit, as generated files do."""
    units: list[ChangedUnit] = []
    files, dead = [], DeadCode(sides)
    # `sides.code` has the tests taken out of its files, and so other offsets.
    as_written = {change.path: change for change in sides.changes}
    for change in changes:
        effect = sides.effects[change.path]
        if effect is Effect.NONE:
            is_for_tests = change.old.split() == change.new.split() and any(c.path == change.path for c in sides.tests)
            why = _COSMETIC if change.new.strip() else "an empty file"
            units += [] if is_for_tests else [whole_file(change, sides, why, is_inert=True)]
        elif change.path not in unsplit and (file := _read(as_written[change.path])):
            files.append(file)
        else:
            why = _MOVED if effect is Effect.MOVE else _DEAD if change.deleted and dead.file(change) else ""
            units.append(whole_file(change, sides, why))
    splitter = _Splitter(sides, files, dead, host)
    return [*units, *(unit for file in files for unit in splitter.units_of(file))]


def _read(change: FileChange) -> SplitFile | None:
    versions = (change.old_path or change.path, change.old), (change.path, change.new)
    old, new = (parse(path, masked(path, text)) for path, text in versions)
    if change.unread or not (isinstance(old, Found) and isinstance(new, Found)):
        return None
    try:
        file = SplitFile(change, parts_of(old.value), parts_of(new.value))
        # Asked for now, as the nesting may be too deep to follow.
        _ = [part.shape for each in file.differing for part in (each.old, each.new) if part]
    except RecursionError:
        return None
    return file


class _Splitter:
    def __init__(self, sides: Sides, files: Sequence[SplitFile], dead: DeadCode, host: Host) -> None:
        self._sides, self._dead, self._host = sides, dead, host
        self._moves = Moves(files, dead)
        new = [each.new for file in files for each in file.differing if each.new and not each.old]
        self._new_titles = {part.title for part in new}
        renamed_files = [change for change in sides.code if change.old_path not in (None, change.path)]
        # Importing or exporting what the change defines or moves is part of doing that.
        self._placed = {part.title for part in self._moves.parts} | {
            *self._moves.renamed,
            *self._moves.renamed.values(),
        }
        self._placed |= {name for part in new if not part.outer for name in part.names}
        self._placed |= {module_name(path) for c in renamed_files for path in (c.path, str(c.old_path))}

    def units_of(self, file: SplitFile) -> list[ChangedUnit]:
        change, effect = file.change, self._sides.effects[file.change.path]
        as_a_whole = replace(whole_file(change, self._sides), is_code=not change.deleted, own_lines=frozenset())
        if effect is Effect.MOVE:
            return [replace(as_a_whole, routine="" if self._is_more_than_a_move(file) else _MOVED)]
        if change.deleted:
            left = [part for part in file.old.parts if part not in self._moves.parts and part.shape]
            return [replace(as_a_whole, routine=_MOVED if not left else _DEAD * self._dead.file(change, left))]
        units = list(_joined([unit for each in file.differing if (unit := self._unit(file, each))]))
        if links := [*self._added_links(file), *self._lost_links(file)]:
            nodes = [file.new.links[link] for link in links if link in file.new.links]
            lines = frozenset(line for node in nodes for line in range(first_line(node), last_line(node) + 1))
            content = digest(change.path, sorted(links))
            name, line = "(imports and exports)", min(lines, default=1)
            units.append(ChangedUnit(path=change.path, name=name, line=line, digest=content, is_code=True))
        is_unexplained = not units and effect is Effect.BEHAVIOUR and file.old.links.keys() == file.new.links.keys()
        if is_unexplained or _left_its_place(change) or are_reordered(file.old, file.new, file.pairs):
            units.append(as_a_whole)
        return units or [
            replace(as_a_whole, routine="only imports or exports that follow other changes, or were unused")
        ]

    def _is_more_than_a_move(self, file: SplitFile) -> bool:
        """Whether a name or a place changed by which something outside the project's code finds it."""
        path, unbound = file.change.path, file.new.links.keys() - file.old.links.keys()
        for each in file.differing:
            old, new = each.old, each.new
            if old and new and old.is_registered != new.is_registered:
                return True
            if old and new and old.is_registered and has_other_parameters(old, new):
                return True
            is_renamed = old and old.title != (new and new.title) and old.title not in self._new_titles
            if old and is_renamed and old.names and self._dead.may_be_called_unnamed(path, old):
                return True
        return _left_its_place(file.change) or any(self._takes_over(file, link) for link in unbound)

    def _added_links(self, file: SplitFile) -> Iterator[Link]:
        """Those that do something by themselves. One that changed code needs belongs to that code."""
        for link in file.new.links.keys() - file.old.links.keys():
            is_needed = link.target and _uses(file.new, link) and not _uses(file.old, link)
            if not is_needed and self._placed.isdisjoint((link.name, *link.target[-2:])):
                yield link

    def _takes_over(self, file: SplitFile, link: Link) -> bool:
        """Whether it gives a meaning to a name that the file used as a built-in one, or by mistake."""
        bound = {*(old.name for old in file.old.links), *(name for part in file.old.parts for name in part.names)}
        return bool(link.target) and link.name not in bound and _uses(file.old, link)

    def _lost_links(self, file: SplitFile) -> Iterator[Link]:
        bound = {*(link.name for link in file.new.links if link.target), *self._placed}
        for link in file.old.links.keys() - file.new.links.keys():
            if (link.name in bound and link.target and link.name.isidentifier()) or self._placed & {
                link.name,
                *link.target[-2:],
            }:
                continue
            node = file.old.links[link]
            is_kept_on_purpose = "noqa" in file.change.old.split("\n")[first_line(node) - 1]
            is_dead = self._dead.link(file.change.path, link, was_used=_uses(file.old, link))
            if is_kept_on_purpose or not is_dead or (link.target and _uses(file.new, link)):
                yield link

    def _unit(self, file: SplitFile, each: PartChange) -> ChangedUnit | None:
        old, new, moves = each.old, each.new, self._moves
        if new is None and old and moves.parts.issuperset(old.with_inner()):
            return None  # It is listed at its new place.
        if old is None and new and (new.shape is None or (new.owner and new.inner and len(each.lines) <= 1)):
            return None  # It holds nothing but its functions.
        unit = of_part(file.change.path, each, file.pairs, file.new.links, self._host)
        if new is None:
            is_dead = old is None or old.shape is None or self._dead.part(unit.path, old)
            return replace(unit, line=min(unit.line, file.change.new.count("\n") or 1), routine=_DEAD * is_dead)
        if old and old.shape == new.shape and not has_another_home(old, new, file.pairs):
            is_the_same = list(old.own_lines.values()) == list(new.own_lines.values())
            return None if is_the_same else replace(unit, routine=_COSMETIC, is_inert=True)
        if new in moves.parts or (old and old.shape != new.shape and moves.are_alike(old, new)):
            return replace(unit, routine=_MOVED)
        if new.function and new.title in ("down", "downgrade", "exports.down") and is_migration(unit.path):
            return replace(unit, routine="the way back of a migration, which cannot sensibly be tested here")
        what = each.sides_differ_only_in(lambda source, line: why_untestable(source, line, self._host))
        return replace(unit, routine=f"{what}, which cannot sensibly be tested here") if what else unit


def _left_its_place(change: FileChange) -> bool:
    return change.old_path not in (None, change.path) and is_found_by_frameworks(str(change.old_path))


def _uses(parts: Parts, link: Link) -> bool:
    """Whether code looks the name up. A local variable of that name counts too."""
    name = link.name.partition(".")[0]
    named = (part for part in parts.parts if name.isidentifier() and name != "_" and name in part.own_text)
    return any(part.looks_up(name) for part in named)


def _joined(units: Sequence[ChangedUnit]) -> Iterator[ChangedUnit]:
    """New constants that follow one another are one block."""
    run: list[ChangedUnit] = []
    for unit in (*units, None):
        is_plain = unit and unit.is_new and not (unit.is_function or unit.routine) and unit.name.isidentifier()
        is_constant = unit and is_plain and unit.line in unit.lines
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
