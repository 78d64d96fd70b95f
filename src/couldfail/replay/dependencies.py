"""Which files others need, going by the names in their imports and texts. A guess, which a replay then tests."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from couldfail.core.roles import Role, family_of, role_of
from couldfail.pipeline.fixtures.case import Lines, text_of
from couldfail.runners.families import family_for

_IMPORT = (
    r"(?m)^\s*(?:from|import|use|mod|pub (?:use|mod)|#include|source)\b(?:[^\n(]*\([^)]*\)|.*)"
    r"""|\b(?:from|require|import|import_module|patch|mock)\s*\(?\s*["'][^"'\n]+"""
)
_PROJECT_FILE = re.compile(
    r"__init__\.py|pyproject\.toml|setup\.(cfg|py)|manage\.py|package\.json|[jt]sconfig.*\.json|\.babelrc|go\.(mod|sum)"
    r"|(babel|vite)\.config\.\w+|Cargo\.(toml|lock)|(lib|main)\.rs|pom\.xml|(build|settings)\.gradle.*|Makefile"
)
_STAND_FOR_THEIR_FOLDER = ("__init__", "index", "mod")

Reader = Callable[[Collection[str]], dict[str, Lines]]


class Dependencies:
    def __init__(self, paths: Iterable[str]) -> None:
        self._by_module: dict[str, list[str]] = defaultdict(list)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._by_folder: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            folder, name = posixpath.split(path)
            stem = name.partition(".")[0]
            self._by_folder[folder].append(path)
            self._by_name[name] += [path] if role_of(path) is not Role.DOCS else []
            by_folder = family_for(path).imports_folders
            if family_of(path) and not (by_folder and role_of(path) is Role.TEST):
                whole_folder = stem in _STAND_FOR_THEIR_FOLDER or by_folder
                self._by_module[posixpath.basename(folder) if whole_folder else stem].append(path)

    def named_in_commands(self, text: str) -> set[str]:
        """By a file's name, or as `python -m unittest test_cart` names a module."""
        modules = {path for word in re.findall(r"[\w-]+", text) for path in self._by_module.get(word, ())}
        return self._named_in(text) | {
            path for path in modules if role_of(path) is Role.TEST or f"-m {_stem(path)}" in text
        }

    def closure(self, seeds: Iterable[str], read: Reader, *, project_files: bool = True) -> set[str]:
        found: set[str] = set()
        new = set(seeds)
        while new:
            found |= new
            texts = read(new)
            needed = {path for each in new for path in self._around(each)} if project_files else set()
            needed |= {path for each, lines in texts.items() for path in self._used_by(each, text_of(lines))}
            new = needed - found
        return found

    def _named_in(self, text: str) -> set[str]:
        return {path for name in re.findall(r"[\w-]++(?:\.[\w-]++)+", text) for path in self._by_name.get(name, ())}

    def _used_by(self, path: str, text: str) -> set[str]:
        if not family_of(path):
            return {each for each in self._named_in(text) if family_of(each)}
        words = {word for line in re.findall(_IMPORT, text) for word in re.findall(r"[\w-]+", line)}
        modules = {each for word in words for each in self._by_module.get(word, ())}
        return {each for each in modules if family_of(each) == family_of(path)} | self._named_in(text)

    def _around(self, path: str) -> Iterator[str]:
        """What a runner or compiler loads by itself, beside this file and above it."""
        folder = posixpath.dirname(path)
        if family_for(path).package_is_folder:
            beside = self._by_folder.get(folder, ())
            yield from (
                each for each in beside if family_of(each) == family_of(path) and role_of(each) is not Role.TEST
            )
        while True:
            for each in self._by_folder.get(folder, ()):
                if _PROJECT_FILE.fullmatch(posixpath.basename(each)) or role_of(each) is Role.HARNESS:
                    yield each
            if not folder:
                return
            folder = posixpath.dirname(folder)


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]
