"""What a checker says about one place, and which of those sayings the change brought."""

from collections.abc import Iterable, Sequence
from enum import StrEnum

from msgspec import Struct

from couldfail.core.change import FileChange


class Kind(StrEnum):
    SYNTAX = "syntax"
    MODULE = "module"
    MEMBER = "member"
    """Of a module."""
    ATTRIBUTE = "attribute"
    """Of a class or an object."""
    NAME = "name"
    ARGUMENTS = "arguments"


class Diagnostic(Struct, frozen=True):
    kind: Kind
    path: str
    line: int
    name: str
    """What is missing or wrongly called."""
    message: str
    span: tuple[int, ...] = ()
    """Its first column, last line and last column. Columns count characters from 1."""

    @property
    def key(self) -> tuple[Kind, str, str]:
        """Without what a rename nearby would alter, such as the name of the type that lacks an attribute."""
        return self.kind, self.name, self.message if self.kind is Kind.ARGUMENTS else ""


def only_new(work: Sequence[Diagnostic], base: Iterable[Diagnostic], changes: Sequence[FileChange]) -> list[Diagnostic]:
    """One is old if its file had it, or if another file has lost it, as when code moves."""
    renamed = {change.old_path: change.path for change in changes}
    before = {(renamed.get(each.path, each.path), each.key) for each in base}
    after = {(each.path, each.key) for each in work}
    moved = {key for _, key in before - after if key[0] is not Kind.SYNTAX}
    fresh = {(path, key) for path, key in after - before if key not in moved}
    return [each for each in work if (each.path, each.key) in fresh]


def paths_on_base(diagnostics: Iterable[Diagnostic], changes: Sequence[FileChange]) -> set[str]:
    """Where the base may have the same: in these files, or in one that code was moved out of."""
    old = {change.path: change.old_path for change in changes}
    paths = {old.get(each.path, each.path) for each in diagnostics} | {c.old_path for c in changes if c.removed}
    return {path for path in paths if path}
