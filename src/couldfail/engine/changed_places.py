"""A change, as keys that can be looked up in the map of what each test uses."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from couldfail.core.change import FileChange
from couldfail.core.readings import Found
from couldfail.core.roles import Role
from couldfail.runners.families import family_for
from couldfail.runners.usage import key
from couldfail.syntax.functions import Function, code_lines, functions
from couldfail.syntax.source import parse
from couldfail.workspace.trees import Tree

RUNS_IT, NAMES_IT, BESIDE_IT = 1.0, 0.5, 0.05
"""The weights of a changed function or file, of a function that names a changed value, and of another in its file."""
MAX_NAMING_FILES = 40
MAX_NAMES = 30
_IMPORT = re.compile(r"\s*(from \S+ )?import\b")
_SETS = re.compile(r"\s*(?:class |(?:async )?def )?([A-Za-z_]\w+)\s*[:=(]")
_HOLDS = re.compile(r"(?:\.|[,(:\[] *)(?!True|False|None)([A-Za-z_]\w{3,})(?= *[,)\]\"']|\.as_view)")
_OWNER = re.compile(r"(?:class |(?:async )?def )?([A-Za-z_]\w*)")


@dataclass
class Places:
    weights: dict[bytes, float] = field(default_factory=dict)
    words: set[str] = field(default_factory=set)
    """The paths and the names of the functions."""
    values: set[str] = field(default_factory=set)
    """Names outside functions whose meaning has changed. No record shows who reads those."""
    files: dict[str, list[Function]] = field(default_factory=dict)
    """The changed files of Python, with their outermost functions."""
    has_new_code: bool = False

    def add(self, path: str, function: str, weight: float) -> None:
        self.weights[key(path, function)] = max(weight, self.weights.get(key(path, function), 0))

    def widen(self, path: str) -> None:
        for name in ("", *(function.qualified for function in self.files[path])):
            self.add(path, name, BESIDE_IT)


def outermost_functions(path: str, text: str) -> list[Function]:
    reading = parse(path, text)
    found: list[Function] = []
    for function in functions(reading.value) if isinstance(reading, Found) else ():
        if not found or function.start > found[-1].end:
            found.append(function)
    return found


def places_of(changes: Sequence[FileChange]) -> Places:
    places = Places()
    for change in changes:
        path = change.old_path or change.path
        places.words.add(change.path)
        family = family_for(path)
        if family.maps_functions and not change.unread and change.role is not Role.TEST:
            _add_python(places, change)
        if not family.maps_functions or change.role.test_side:
            places.add(path, "", RUNS_IT)
        if family.has_built_packages and not change.role.test_side:
            # A test that loads a package's build is noted with the package's folder.
            for folder in PurePosixPath(path).parents:
                places.add(f"{folder}/", "", NAMES_IT)
    return places


def _add_python(places: Places, change: FileChange) -> None:
    path = change.old_path or change.path
    sides = [(change.old, change.removed), (change.new, change.added)]
    before, after = (outermost_functions(path, text) for text, _ in sides)
    places.files[path], known = before, {function.qualified for function in before}
    for (text, lines), found, is_new_side in zip(sides, (before, after), (False, True), strict=True):
        reading, texts = parse(path, text), text.split("\n")
        for line in code_lines(reading.value, lines) if isinstance(reading, Found) else lines:
            function = next((each for each in found if each.start <= line <= each.end), None)
            if function and function.qualified in known:
                places.add(path, function.qualified, RUNS_IT)
                places.words.add(function.qualified)
            elif function:
                # The function that calls it has changed too, unless it takes the place of an inherited one.
                places.has_new_code = True
                if "." in function.qualified:
                    places.widen(path)
            elif not (is_new_side and _IMPORT.match(texts[line - 1])):
                places.values.update(_names_at(texts, line))
                places.widen(path)
    if change.deleted or change.old_path != change.path or not isinstance(parse(path, change.new), Found):
        places.widen(path)


def _names_at(lines: Sequence[str], number: int) -> Iterator[str]:
    """What the line sets, the class or table that it is a part of, and what it puts there for a framework to call."""
    if _IMPORT.match(lines[number - 1]):
        return
    top = next((found for line in reversed(lines[:number]) if (found := _OWNER.match(line))), None)
    names = (found[1] for found in (_SETS.match(lines[number - 1]), top) if found)
    yield from (name for name in names if name not in ("if", "else", "try", "for", "from", "import", "with"))
    yield from _HOLDS.findall(lines[number - 1])


def add_readers(places: Places, tree: Tree) -> list[str]:
    """Adds the functions that name a changed value, and gives every file that does."""
    names = sorted(places.values)[:MAX_NAMES]
    if not names:
        return []
    words = (word for name in names for word in ("-e", name))
    found = tree.repository.attempt(
        "grep", "-ozwIF", "--no-line-number", "--no-column", "--no-color", *words, tree.id, "--", "*.py"
    )
    if found.code > 1:
        raise OSError(f"git could not search the work: {found.complaint}")
    uses = dict.fromkeys(re.findall(rf"{tree.id}:([^\0]+)\0(\w+)\n", os.fsdecode(found.stdout)))
    files_with = Counter(name for _, name in uses)
    # Those with the rarest names come first, or a `value` would crowd out the users of its class.
    paths = list(dict.fromkeys(path for path, _ in sorted(uses, key=lambda use: files_with[use[1]])))
    named = re.compile(rf"\b({'|'.join(names)})\b")
    for path, text in tree.texts(sorted(paths, key=lambda path: path not in places.files)[:MAX_NAMING_FILES]).items():
        lines = text.split("\n")
        for function in outermost_functions(path, text):
            if named.search("\n".join([function.qualified, *lines[function.start - 1 : function.end]])):
                places.add(path, function.qualified, NAMES_IT)
    places.words.update(names)
    return paths
