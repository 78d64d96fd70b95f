"""Where a checkout with no `node_modules` gets them: from another worktree, or from an install of ours."""

import filecmp
import os
import posixpath
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from couldfail.core.globs import is_within
from couldfail.workspace.git import Repository
from couldfail.workspace.state import digest

INSTALLS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "bun.lockb": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci --no-audit --no-fund",
    "npm-shrinkwrap.json": "npm ci --no-audit --no-fund",
}
_CACHES = frozenset({".cache", ".vite", ".vite-temp", ".tmp"})


class Install(NamedTuple):
    folder: str
    command: str
    store: Path
    """Where its result is kept, laid out as the repository is."""
    entries: list[str]
    """The folders that it may make."""


def _is_installed(folder: Path) -> bool:
    """A runner that is found further up may still leave its caches here."""
    return folder.is_dir() and not _CACHES.issuperset(os.listdir(folder))


class Borrowed:
    def __init__(self, repository: Repository, paths: Collection[str]) -> None:
        """`paths` are the work's, since both sides of a change get the same packages."""
        self._repository, self._paths = repository, paths
        self._homes = sorted(posixpath.dirname(path) for path in paths if f"/{path}".endswith("/package.json"))
        self.sources: dict[str, Path] = {}
        """Each folder to copy, with the root that it is copied from."""
        self.missing: list[Install] = []
        self._units: list[str] = []
        for folder, lock in self._lacking():
            self._find(folder, lock)

    @property
    def roots(self) -> list[Path]:
        """Wherever installed packages are to be looked for, the checkout first."""
        return list(dict.fromkeys([self._repository.root, *self.sources.values()]))

    def install_for(self, folder: str) -> Install | None:
        """Only the nearest folder in which one would install counts, as a root may hold nothing but tools."""
        unit = max((each for each in self._units if is_within(folder, each)), key=len, default=None)
        return next((each for each in self.missing if each.folder == unit), None)

    @cached_property
    def _worktrees(self) -> list[Path]:
        return self._repository.worktrees()

    def _entries(self, folder: str) -> list[str]:
        return [posixpath.join(home, "node_modules") for home in self._homes if is_within(home, folder)]

    def _lacking(self) -> Iterator[tuple[str, str | None]]:
        """The folders in which one would install, each with its lock file."""
        root, outer = self._repository.root, self._units
        for home in self._homes:
            lock = next((name for name in INSTALLS if posixpath.join(home, name) in self._paths), None)
            if not lock and any(is_within(home, folder) for folder in outer):
                continue
            outer.append(home)
            if not (_is_installed(root / home / "node_modules") or (root / home / ".pnp.cjs").exists()):
                yield home, lock

    def _find(self, folder: str, lock: str | None) -> None:
        root, record = self._repository.root, posixpath.join(folder, lock or "package.json")
        if not (root / record).is_file():
            return
        entries = [entry for entry in self._entries(folder) if not _is_installed(root / entry)]
        others = [each for each in self._worktrees if _is_installed(each / folder / "node_modules")]
        alike = [each for each in others if (each / record).is_file() and filecmp.cmp(root / record, each / record)]
        store = self._repository.state / "packages" / digest(folder, (root / record).read_bytes(), entries)[:16]
        if source := next(iter(alike or ([store] if store.is_dir() else [] if lock else others)), None):
            self.take(source, entries)
        elif lock and not any(_is_installed(above / "node_modules") for above in {*root.parents} - {*others}):
            self.missing.append(Install(folder, INSTALLS[lock], store, entries))

    def take(self, source: Path, entries: list[str]) -> None:
        self.sources.update({entry: source for entry in entries if (source / entry).is_dir()})
