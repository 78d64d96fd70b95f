"""A change split into its code and its tests, and the trees that pair one side's code with the other's tests."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from msgspec import structs
from msgspec.structs import replace

from couldfail.core.change import FileChange
from couldfail.core.roles import Role, role_of
from couldfail.engine.mixed_files import code_alone, with_tests_of
from couldfail.runners.families import family_for
from couldfail.syntax import inline_tests
from couldfail.syntax.effect import Effect, effects
from couldfail.syntax.mutants import Mutant, all_mutants
from couldfail.syntax.names import lost_top_level_functions, lost_words, new_names, renamed_functions, reworded_strings
from couldfail.workspace.trees import Entry, Tree

_TASK_FILES = {
    "make": ("Makefile", "GNUmakefile", "makefile"),
    "just": ("justfile", "Justfile"),
    "mise": ("mise.toml",),
}
_DEPENDENCY_LISTS = ("go.mod", "go.sum")


class Sides:
    def __init__(self, base: Tree, work: Tree, changes: Sequence[FileChange], commands: Iterable[str]) -> None:
        self.base, self.work = base, work
        self._commands = " ".join(commands)
        self.changes = [replace(c, role=Role.HARNESS) if self._starts_the_tests(c) else c for c in changes]

    def _starts_the_tests(self, change: FileChange) -> bool:
        """A script, task file or bundler configuration that decides how the suite runs."""
        name = posixpath.basename(change.path)
        if change.role.test_side or change.role is Role.DOCS or name == "manage.py":
            return False
        if re.fullmatch(r"vite\.config\.\w+", name):
            return bool(re.search(r"\btest\s*:", change.old + change.new))
        words = set(re.findall(r"[\w.-]+", self._commands))
        in_command = name in words and bool(re.search("test|check|spec|ci", change.path))
        return in_command or any(program in words and name in files for program, files in _TASK_FILES.items())

    @cached_property
    def _product(self) -> list[FileChange]:
        return [change for change in self.changes if change.role in (Role.SOURCE, Role.DATA)]

    @cached_property
    def _mixed(self) -> list[FileChange]:
        """Product files whose tests, or whose settings for tests, differ."""
        return [c for c in self._product if not c.unread and _differs_in_tests(c)]

    @cached_property
    def code(self) -> list[FileChange]:
        """The changes to the product, with the tests that share its files taken out."""
        mixed = {change.path for change in self._mixed}
        return [_without_tests(change) if change.path in mixed else change for change in self._product]

    @cached_property
    def tests(self) -> list[FileChange]:
        """The changes to tests, their helpers and their runner's settings."""
        mixed = [
            replace(c, role=Role.TEST if family_for(c.path).tests_in_source else Role.HARNESS) for c in self._mixed
        ]
        return [*(change for change in self.changes if change.role.test_side), *mixed]

    @cached_property
    def effects(self) -> dict[str, Effect]:
        differing = [c for c in self.code if c.old != c.new or c.unread or c.old_path != c.path or c.deleted]
        found = effects(differing)
        mixed = {change.path for change in self._mixed}
        # What is left differs in its mode alone, or only in its tests.
        return {
            c.path: found.get(c.path, Effect.NONE if c.path in mixed or self._same_mode(c) else Effect.BEHAVIOUR)
            for c in self.code
        }

    def _same_mode(self, change: FileChange) -> bool:
        return len({entry[0] for tree in (self.base, self.work) if (entry := tree.entry(change.path))}) == 1

    @cached_property
    def new_names(self) -> frozenset[str]:
        return new_names(self.code)

    @cached_property
    def lost_words(self) -> frozenset[str]:
        """Names and strings that the program no longer has. What was only renamed or reworded is not lost."""
        lost = lost_words(self.code) | lost_top_level_functions(self.code)
        return lost.difference(self.renamed, reworded_strings(self.code))

    @cached_property
    def mutants(self) -> list[Mutant]:
        return all_mutants([change for change in self.changes if change.role is Role.SOURCE])

    @cached_property
    def base_mutants(self) -> list[Mutant]:
        """Of what the change took out, in the base's text and under the work's path."""
        sources = (
            change for change in self.changes if change.role is Role.SOURCE and change.old and not change.deleted
        )
        return all_mutants(
            [structs.replace(c, old=c.new, new=c.old, added=c.removed, removed=c.added) for c in sources]
        )

    @cached_property
    def renamed(self) -> dict[str, str]:
        return renamed_functions(self.code)

    @cached_property
    def base_tests(self) -> Tree:
        """The work's code under the base's tests."""
        entries = self._from_base(change for change in self.changes if change.role.test_side)
        for change in self._mixed:
            # A Rust file that one side lacks has no place for the other's tests.
            if (change.old_path and not change.deleted) or not family_for(change.path).tests_in_source:
                entries[change.path] = self.work.stored(change.path, with_tests_of(change.path, change.new, change.old))
        return self.work.with_entries(entries)

    @cached_property
    def base_code(self) -> Tree:
        """The base's code under the work's tests."""
        has_source = any(change.role is Role.SOURCE for change in self._product)
        # New tests may need new libraries, so those lists stay as the work has them.
        entries = self._from_base(
            c for c in self._product if not (has_source and posixpath.basename(c.path) in _DEPENDENCY_LISTS)
        )
        for change in self._mixed:
            if change.old_path and not change.deleted:
                text = with_tests_of(change.path, change.old, change.new)
                entries[change.old_path] = self.base.stored(change.old_path, text)
            elif not change.deleted and not family_for(change.path).tests_in_source:
                del entries[change.path]
        return self.work.with_entries(entries)

    def _from_base(self, changes: Iterable[FileChange]) -> dict[str, Entry | None]:
        return {path: self.base.entry(path) for change in changes for path in (change.path, change.old_path) if path}

    def is_product(self, path: str) -> bool:
        return role_of(path) is Role.SOURCE and (path in self.work or path in self.base)


def _differs_in_tests(change: FileChange) -> bool:
    if change.deleted or change.old_path is None:
        text = change.old or change.new
        return code_alone(change.path, text) != text
    return with_tests_of(change.path, change.new, change.old) != change.new


def _without_tests(change: FileChange) -> FileChange:
    path = change.path
    if not family_for(path).tests_in_source:
        if code_alone(path, change.old).strip() == code_alone(path, change.new).strip():
            return replace(change, old_path=path, deleted=False, old=change.new)
        return replace(change, old=change.old and with_tests_of(path, change.old, change.new))
    return replace(
        change,
        old=code_alone(path, change.old),
        new=code_alone(path, change.new),
        added=change.added - inline_tests.test_lines(path, change.new),
        removed=change.removed - inline_tests.test_lines(path, change.old),
    )
