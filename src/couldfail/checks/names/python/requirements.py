"""What a project says that it needs, so that a package which is only not installed here is not called invented."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass

from couldfail.checks.diff.rule import Files
from couldfail.checks.packages.python import ECOSYSTEM
from couldfail.checks.packages.settings import SettingsError
from couldfail.core.change import FileChange

_LIST = re.compile(r"(^|/)([^/]*(requirements|constraints)[^/]*|requirements/[^/]*)\.(txt|in|pip)$")
_OTHER = re.compile(r"(^|/)(setup\.(py|cfg)|Pipfile|(environment|conda)[^/]*\.ya?ml|pixi\.toml)$")
_HINTS = re.compile(r"(^|/)(tox\.ini|noxfile\.py|(uv|poetry|pdm)\.lock|Dockerfile[^/]*)$")


@dataclass(frozen=True)
class Requirements:
    names: frozenset[str] | None
    """Of distributions. None where a manifest cannot be read without running it."""
    words: frozenset[str]
    """Every word of every manifest."""
    changed: bool

    def may_provide(self, module: str) -> bool:
        """A distribution is often named like `python-dateutil`, `PyYAML` or `beautifulsoup4`."""
        name = normal(module)
        spellings = {name, f"py{name}", f"{name}py", f"python{name}", f"django{name}"}
        return not spellings.isdisjoint(self.words) or any(name in each for each in self.names or ())


def normal(name: str) -> str:
    return re.sub(r"[-_.]", "", name.lower())


def requirements_of(work: Files, changes: Sequence[FileChange]) -> Requirements:
    texts = work.texts(filter(_is_manifest, work.paths))
    names: set[str] = set()
    complete = not any(map(_OTHER.search, texts))
    for path, text in texts.items():
        if _LIST.search(path):
            complete &= not re.search(r"^\s*(-e|--editable|\.|git\+|https?:)", text, re.M)
        try:
            names.update(
                each.name for each in (ECOSYSTEM.listed(path, text) if ECOSYSTEM.manifest.search(path) else ())
            )
        except SettingsError:
            complete = False
    words = (word for text in texts.values() for word in re.findall(r"[\w.-]+", text))
    return Requirements(
        frozenset(map(normal, names)) - {"python"} if complete else None,
        frozenset(normal(part) for word in words for part in (word, *word.split("-"))),
        any(_is_manifest(change.path) and change.added for change in changes),
    )


def _is_manifest(path: str) -> bool:
    return posixpath.basename(path) == "pyproject.toml" or any(each.search(path) for each in (_LIST, _OTHER, _HINTS))
