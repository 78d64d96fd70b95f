"""Mutants that were killed at an earlier stop. One still is, if nothing that its killer uses has changed since."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from couldfail.core.cases import Case
from couldfail.core.change import FileChange
from couldfail.core.roles import Role
from couldfail.engine.changed_places import RUNS_IT, outermost_functions, places_of
from couldfail.engine.trial import Trial
from couldfail.runners.families import family_for
from couldfail.runners.usage import key
from couldfail.syntax.mutants import TRAP, Mutant
from couldfail.workspace.changes import changes_between
from couldfail.workspace.state import digest


class Kill(Struct, frozen=True):
    tree: str
    killer: Case
    uses: bytes
    """The keys of all that the killer's process had used, as far as the map knew."""


def leaves_alone(changes: Sequence[FileChange], killer_file: str | None, uses: bytes) -> bool:
    """Only of edits within functions, of other tests' files and of prose can the map say that."""
    if any(change.path == killer_file or change.role in (Role.SUPPORT, Role.HARNESS, Role.DATA) for change in changes):
        return False
    sources = [change for change in changes if change.role is Role.SOURCE]
    if any(not family_for(c.path).maps_functions or c.old_path != c.path or c.deleted or c.unread for c in sources):
        return False
    places = places_of(sources)
    imports = any("import " in line for c in sources for line in c.added_text().split("\n") if line[:1].strip())
    if imports or places.has_new_code or any(weight != RUNS_IT for weight in places.weights.values()):
        return False
    others = (key(change.path) for change in changes if change.role is not Role.SOURCE)
    return not any(each in uses for each in (*places.weights, *others))


@dataclass
class KeptKills:
    trial: Trial

    def _key(self, mutant: Mutant) -> str | None:
        """By its place within its function, which edits elsewhere leave as it is."""
        trial, text = self.trial, self.trial.sides.work.text(mutant.path) or ""
        around = (each for each in outermost_functions(mutant.path, text) if each.start <= mutant.line <= each.end)
        if mutant.operator == TRAP or (function := next(around, None)) is None:
            return None
        start = sum(len(line) + 1 for line in text.split("\n")[: function.start - 1])
        edit = (mutant.start - start, mutant.end - start, mutant.replacement)
        return trial.executor.key_of(digest(trial.sides.base.id, trial.command, mutant.path, function.qualified, edit))

    def _is_on(self, mutant: Mutant) -> bool:
        executor = self.trial.executor
        return executor.cache is not None and executor.reuses and family_for(mutant.path).maps_functions

    def add(self, mutant: Mutant, killer: Case) -> None:
        cache = self.trial.executor.cache
        if cache and self._is_on(mutant) and (name := self._key(mutant)) and (uses := self._used_by_file(killer.file)):
            cache.put(name, Kill(self.trial.sides.work.id, killer, uses))

    def killer_of(self, mutant: Mutant, passing: Collection[Case]) -> Case | None:
        cache, work = self.trial.executor.cache, self.trial.sides.work
        kill = cache.get(name, Kill) if cache and self._is_on(mutant) and (name := self._key(mutant)) else None
        if kill is None or kill.killer.id not in {case.id for case in passing}:
            return None
        # Old snapshots are removed to save room.
        if kill.tree != work.id and work.repository.resolve(f"{kill.tree}^{{tree}}") is None:
            return None
        changes = changes_between(work.repository, kill.tree, work.id)
        return kill.killer if leaves_alone(changes, kill.killer.file, kill.uses) else None

    @cached_property
    def _known(self) -> tuple[bytes | None, dict[str, list[bytes]]]:
        known, by_file = self.trial.executor.runner.map_of(self.trial.command), dict[str, list[bytes]]()
        for test in known.tests():
            by_file.setdefault(test.file, []).append(test.keys)
        return known.at_import, by_file

    def _used_by_file(self, file: str | None) -> bytes | None:
        """Its neighbours count, as one may have filled a cache for it."""
        at_import, by_file = self._known
        return None if at_import is None or file not in by_file else b"".join({at_import, *by_file[file]})
