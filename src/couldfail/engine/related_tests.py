"""Which tests are likely to notice a change, so that they can run first."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from couldfail.core.change import FileChange
from couldfail.core.readings import Found
from couldfail.runners.families import family_for
from couldfail.syntax.functions import Function, changed_functions
from couldfail.syntax.source import parse
from couldfail.workspace.trees import Tree

_NAMED_BY_FOLDER = frozenset({"__init__", "index", "mod", "lib", "main"})
_WORD = re.compile(r"\w+")


def functions_of(change: FileChange) -> list[Function]:
    reading = parse(change.path, change.new)
    return changed_functions(reading.value, change.added) if isinstance(reading, Found) else []


def module_name(path: str) -> str:
    folder, name = posixpath.split(path)
    stem = name.split(".")[0] or name
    return posixpath.basename(folder) or stem if stem in _NAMED_BY_FOLDER else stem


def related_files(changes: Sequence[FileChange], test_files: Iterable[str], tree: Tree) -> list[str]:
    """The closest first: named alike or in the same package, then naming a changed function, then its module."""
    paths = {change.path for change in changes}
    modules = {module_name(path) for path in paths}
    module_words = {max(_WORD.findall(module) or [module], key=len) for module in modules}
    packages = {posixpath.dirname(path) for path in paths if family_for(path).tests_share_setup}
    names = {function.name for change in changes for function in functions_of(change)}
    scores = {}
    for path, text in tree.texts(test_files).items():
        subject = re.sub(r"^test[_-]?|[_-]?(test|spec)s?$", "", module_name(path), flags=re.I)
        words = set(_WORD.findall(text))
        beside = path in paths or subject in modules or posixpath.dirname(path) in packages
        scores[path] = 3 * beside + 2 * (not names.isdisjoint(words)) + (not module_words.isdisjoint(words))
    return sorted((path for path in scores if scores[path]), key=lambda path: -scores[path])
