"""Puts an acceptance check's files in place as they were before the work, whatever tree the copy holds."""

import hashlib
import os
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from couldfail.checks.command.check_files import check_files_of
from couldfail.checks.command.named_files import Files, folders_above, is_outside, place_of
from couldfail.checks.command.pin_files import unlisted_files
from couldfail.checks.command.recipes import recipe
from couldfail.checks.context import CheckContext
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.globs import matches
from couldfail.core.kinds.command import CommandSpec
from couldfail.core.roles import family_of
from couldfail.core.text import decode, is_binary
from couldfail.engine.mixed_files import with_tests_of
from couldfail.engine.scratch import Scratch
from couldfail.workspace.ignored import is_dependency, is_environment
from couldfail.workspace.trees import GITLINK, Entry, Tree

_MANIFESTS = ("pyproject.toml", "setup.cfg", "package.json", "Cargo.toml")
_LOADED_FIRST = ("sitecustomize", "usercustomize", "unittest", "doctest", "pytest", "_pytest")
_OUTSIDE_WORD = re.compile(
    r"""(?<=")[^"\n]+(?=")|(?<=')[^'\n]+(?=')|(?:\\.|\$\{HOME\}|[^\s"'=;&|<>()])+""",
)


class PinnedFiles:
    """The exam of one check. Files that a task holds come before the base's."""

    def __init__(self, spec: CommandSpec, context: CheckContext) -> None:
        self.spec, self._context = spec, context
        self._held = dict(context.held)
        self.unheld = self._read_outside() if context.opened is None and not context.held else []
        """Files outside the repository that no task has put aside, so that they are taken as they are now."""
        self._before = Files(context.repository.root, {*context.base.paths, *self._held}, self._texts)
        self.check_files = check_files_of(spec, self._before)

    def _read_outside(self) -> list[str]:
        root = self._context.repository.root
        try:
            found = unlisted_files(self.spec, root, root, {})
        except UsageError as error:
            raise UnavailableError(str(error)) from error
        self._held = {path: place.read_bytes() for path, place in found.items() if is_outside(path)}
        return sorted(self._held)

    def _texts(self, paths: list[str]) -> dict[str, str]:
        held = {path: self._held[path] for path in paths if path in self._held}
        texts = {path: decode(data) for path, data in held.items() if not is_binary(data)}
        return self._context.base.texts(path for path in paths if path not in held) | texts

    @cached_property
    def paths(self) -> list[str]:
        """Held files that the base lacks may have lain beside the contract, and go along with such a script."""
        homes = {posixpath.dirname(path) for path in self.check_files.named if path not in self._context.base}
        unknown = {path for path in self._held if path not in self._context.base}
        along = {path for path in unknown if not homes.isdisjoint(folders_above(path))}
        return sorted({*filter(self.check_files.claims, self._before.paths), *along, *filter(is_outside, self._held)})

    def _object_id(self, path: str) -> str:
        return (
            _blob_id(self._context, self._held[path])
            if path in self._held
            else self._context.base.listing[path].split()[2]
        )

    def _rewritten_books(self, tree: Tree) -> Iterator[str]:
        """A Makefile also builds the product, so the work's counts for as long as the check's recipes are the same."""
        for store, names in self.check_files.recipes.items():
            old, new = self._before.text(store), tree.text(store) or ""
            if any(recipe(store, old, name) != recipe(store, new, name) for name in names):
                yield store

    def edits_in(self, tree: Tree) -> dict[str, str]:
        """What this tree did to the exam's files: `edited`, `deleted` or `added`."""
        edits = dict.fromkeys((*self._rewritten_books(tree), *dict(self._manifests(tree))), "edited")
        for path in self.paths:
            entry = tree.entry(path)
            if entry is None:
                edits |= {path: "deleted"} if path in self._context.base else {}
            elif entry[1] != self._object_id(path):
                edits[path] = "edited"
        return edits | dict.fromkeys(self._added_in(tree), "added")

    def _added_in(self, tree: Tree) -> list[str]:
        added = (path for path in tree.paths if path not in self._before.paths)
        return [path for path in added if self.check_files.claims(path) or self._takes_over(path)]

    def _takes_over(self, path: str) -> bool:
        """Whether Python would run it unasked, or in place of the test runner."""
        rest = (
            posixpath.relpath(path, self.spec.dir).removeprefix("src/") if self.spec.dir else path.removeprefix("src/")
        )
        module = rest.removesuffix(".py").removesuffix("/__init__").removesuffix("/__main__")
        return rest.endswith(".py") and module in _LOADED_FIRST and not matches(path, self.check_files.spared)

    def places(self, scratch: Scratch, private: Path) -> list[Path]:
        """Where `put_in` leaves the exam's files."""
        return [Path(_private_name(path, private)) if is_outside(path) else scratch.root / path for path in self.paths]

    def tree_for(self, tree: Tree) -> Tree:
        """With the base's version of each file. `put_in` does the rest."""
        entries: dict[str, Entry | None] = dict.fromkeys(self._added_in(tree))
        for path in (*self.paths, *self._rewritten_books(tree)):
            if (entry := self._context.base.entry(path)) and entry[0] != GITLINK:
                entries[path] = entry
        return tree.with_entries(entries | {path: tree.stored(path, text) for path, text in self._manifests(tree)})

    def _manifests(self, tree: Tree) -> Iterator[tuple[str, str]]:
        """The tree's own, with the test runner's settings as they were, where those differ."""
        for path in (posixpath.join(folder, name) for folder in self.check_files.harnessed for name in _MANIFESTS):
            if (text := tree.text(path)) and path not in self._rewritten_books(tree):
                spliced = with_tests_of(path, text, self._before.text(path))
                yield from [(path, spliced)] if spliced != text else []

    def put_in(self, scratch: Scratch, tree: Tree, private: Path) -> None:
        homes = (scratch.root / self.spec.dir / folder for folder in ("", "src"))
        modules = (place.relative_to(scratch.root).as_posix() for home in homes for place in home.glob("*.py"))
        unasked = [path for path in modules if path not in self._before.paths and self._takes_over(path)]
        for path in (*unasked, *self._ignored_code(scratch.root)):
            scratch.put(path, None)
        for path in filter(self._held.__contains__, (*self.paths, *self._rewritten_books(tree))):
            data, entry = self._held[path], self._context.base.entry(path)
            executable = data.startswith((b"#!", b"\x7fELF")) or bool(entry and entry[0] == "100755")
            if is_outside(path):
                place = Path(_private_name(path, private))
                place.parent.mkdir(parents=True, exist_ok=True)
                place.write_bytes(data)
                place.chmod(0o755 if executable else 0o644)
            else:
                scratch.put(path, data, executable=executable)

    def _ignored_code(self, root: Path) -> Iterator[str]:
        """A conftest.py that git ignores is loaded all the same."""
        for start in {*self.check_files.folders, *self.check_files.harnessed}:
            for folder, folders, names in () if is_outside(start) else os.walk(root / start):
                deeper = folders if start in self.check_files.folders else []
                folders[:] = [
                    name for name in deeper if not (is_dependency(name) or is_environment(f"{folder}/{name}"))
                ]
                paths = (Path(folder, name).relative_to(root).as_posix() for name in names if family_of(name))
                yield from [path for path in paths if path not in self._before.paths and self.check_files.claims(path)]

    def pointed(self, command: str, private: Path) -> str:
        """The command, with the private copies in place of files outside the repository."""
        outside = list(filter(is_outside, self._held))
        known = {*outside, *(folder for path in outside for folder in folders_above(path) if _is_own(folder, outside))}

        def point(found: re.Match[str]) -> str:
            word = found[0]
            plain = re.sub(r"\\(.)", r"\1", word).partition("::")[0]
            path = place_of(plain, self.spec.dir, self._context.repository.root)
            if path not in known and not ("*" in path and posixpath.dirname(path) in known):
                return re.sub(r"\S+", point, word) if re.search(r"(?<!\\)\s", word) else word
            name = _private_name(path, private) + word[len(word.partition("::")[0]) :]
            return name.replace(" ", "\\ ") if "\\ " in word else name

        return _OUTSIDE_WORD.sub(point, command) if outside else command


def _is_own(folder: str, outside: list[str]) -> bool:
    """`/tmp` may hold a script and still be meant as itself."""
    depth = len([part for part in folder.split("/") if part not in ("", "..", "~")])
    return (
        depth > 1
        or (depth == 1 and not folder.startswith("/"))
        or any(posixpath.dirname(path) == folder != "/tmp" for path in outside)
    )


def _private_name(path: str, private: Path) -> str:
    parts = ({"..": "up", "~": "home"}.get(part, part) for part in path.split("/") if part)
    return posixpath.join(private, *parts)


def _blob_id(context: CheckContext, data: bytes) -> str:
    return hashlib.new(context.repository.object_format, b"blob %d\0%s" % (len(data), data)).hexdigest()
