"""Which tests are likely to notice a change, so that they can run first."""

import math
import posixpath
import re
from collections.abc import Iterable, Sequence

from couldfail.core.change import FileChange
from couldfail.core.readings import Found
from couldfail.runners.families import family_for
from couldfail.syntax.functions import Function, changed_functions, functions
from couldfail.syntax.source import parse
from couldfail.workspace.trees import Tree

_NAMED_BY_FOLDER = frozenset({"__init__", "index", "mod", "lib", "main"})
_WORD = re.compile(r"\w+")
MAX_SEARCHED_NAMES = 200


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


def word_scores(changes: Sequence[FileChange], test_files: Iterable[str], tree: Tree) -> dict[str, float]:
    """For a large suite, where hundreds of files have some word of a change. A word counts by how rare it is there."""
    texts = tree.texts(test_files)
    scores = {path: 100.0 * any(change.path == path for change in changes) for path in texts}

    def credit(counts: dict[str, float], weight: float) -> None:
        for path, count in counts.items():
            scores[path] += weight * count * math.log((1 + len(texts)) / len(counts))

    names: dict[str, float] = {}
    for change in changes:
        for name, weight in _names_of(change).items():
            names[name] = max(weight, names.get(name, 0))
    for name in sorted(names, key=lambda name: -names[name])[:MAX_SEARCHED_NAMES]:
        word = re.compile(rf"{re.escape(name)}(?![a-z0-9])")
        found = {path: len(word.findall(text)) for path, text in texts.items() if name in text}
        credit({path: 1 + math.log10(count) for path, count in found.items() if count}, names[name])
    in_paths = {path: path_words(path) for path in texts}
    for part in {part for change in changes for part in path_words(change.path)}:
        is_subject = any(part in path_words(module_name(change.path)) for change in changes)
        credit({path: 1 for path, words in in_paths.items() if part in words}, 1.5 if is_subject else 0.75)
    return {path: score * (score > 0.5) for path, score in scores.items()}


def path_words(path: str) -> set[str]:
    words = re.findall(r"[A-Z]?[a-z]+", re.sub(r"\.\w{1,4}$", "", path) if "/" in path else path)
    return {word.lower().removesuffix("s") for word in words} - {"test", "src", "init"}


def _names_of(change: FileChange) -> dict[str, float]:
    """With their weights: its module, the changed functions and their classes, and their callers in the same file."""
    folder, name = posixpath.split(change.path)
    names = {f"{posixpath.basename(folder)}.{module_name(change.path)}": 0.75, module_name(change.path): 0.5, name: 0.5}
    reading = parse(change.path, change.new)
    if not isinstance(reading, Found):
        return names
    lines = change.new.split("\n")
    changed = changed_functions(reading.value, change.added or {min(line, len(lines)) for line in change.removed})
    own = {word for function in changed for word in _WORD.findall(function.qualified) if not word.startswith("__")}
    called = own & {function.name for function in changed}
    for function in functions(reading.value) if called else ():
        if not called.isdisjoint(_WORD.findall("\n".join(lines[function.start - 1 : function.end]))):
            names |= {word: 0.4 for word in _WORD.findall(function.qualified) if not word.startswith("__")}
    # Outside functions, a changed line mostly starts with the name that it sets.
    own = own or {found[0] for line in change.added if (found := _WORD.search("".join(lines[line - 1 : line])))}
    return names | dict.fromkeys(own, 1.0)
