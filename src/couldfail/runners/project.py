"""What detection may look at, and what it finds."""

import posixpath
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Project:
    """One folder of one git tree."""

    checkout: Path
    """The root of the user's checkout, for what git ignores: environments and installed packages. Read only."""
    dir: str
    """Relative to the repository's root, which is `""`."""
    paths: Collection[str]
    """Every file of the tree, relative to the repository's root."""
    read_text: Callable[[str], str | None]

    def has(self, name: str) -> bool:
        return posixpath.join(self.dir, name) in self.paths

    def text(self, name: str) -> str:
        """Empty if the folder has no such file."""
        return (self.has(name) and self.read_text(posixpath.join(self.dir, name))) or ""

    def files(self) -> list[str]:
        """Everything below this folder, relative to it."""
        if not self.dir:
            return list(self.paths)
        prefix = f"{self.dir}/"
        return [path[len(prefix) :] for path in self.paths if path.startswith(prefix)]
