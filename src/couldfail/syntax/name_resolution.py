"""What each name stands for, so that code can be compared across files and imports."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from couldfail.syntax.outline import Outline, defined_by
from couldfail.syntax.shape import BOUND_MEMBER, MEMBER, NAME, Shape

_LONGEST_CHAIN = 8


class Referent(NamedTuple):
    label: str
    """Equal on both sides of a change for the same thing, wherever it moved."""
    files: tuple[str, ...] = ()
    """For a module, the changed files that make it up."""


class NameResolver:
    """The changed files as the base or the work has them. A file's key is its path in the work."""

    def __init__(self, outlines: Mapping[str, Outline]) -> None:
        self.outlines = outlines
        self.defined = {
            key: {name for item in outline.items for name in defined_by(item, outline.language)}
            for key, outline in outlines.items()
        }
        self.moved: dict[tuple[str, str], str] = {}
        """Where a file's definition went, by file and name."""
        self._imports = {key: {link.name: link.target for link in o.imports} for key, o in outlines.items()}
        self._modules: dict[str, list[tuple[tuple[str, ...], str]]] = defaultdict(list)
        self._neighbours: dict[tuple[str, str], str] = {}
        self._meanings: dict[tuple[str, str], Referent | None] = {}
        for key, outline in outlines.items():
            module = _module_of(outline)
            self._modules[module[-1] if module else ""].append((module, key))
            if outline.language.shares_folder:
                self._neighbours.update(((posixpath.dirname(outline.path), name), key) for name in self.defined[key])

    def meaning(self, key: str, name: str, depth: int = 0) -> Referent | None:
        if (key, name) not in self._meanings:
            self._meanings[key, name] = None
            self._meanings[key, name] = self._look_up(key, name, depth) if depth < _LONGEST_CHAIN else None
        return self._meanings[key, name]

    def _look_up(self, key: str, name: str, depth: int) -> Referent | None:
        outline = self.outlines[key]
        if name in self.defined[key]:
            return Referent(f"{self.moved.get((key, name), key)}#{name}")
        if target := self._imports[key].get(name):
            return self.imported(key, target, depth + 1)
        if neighbour := self._neighbours.get((posixpath.dirname(outline.path), name)):
            return self.meaning(neighbour, name, depth + 1)
        for link in outline.imports if "*" in self._imports[key] else ():
            if link.name == "*" and (found := self._within(self._files(key, link.target), name, depth)):
                return found
        return None

    def imported(self, key: str, target: tuple[str, ...], depth: int = 0) -> Referent:
        holders = self._files(key, target[:-1])
        if found := self._within(tuple(holder for holder in holders if holder != key), target[-1], depth):
            return found
        if files := self._files(key, target):
            language = self.outlines[key].language
            named = self._within(files, target[-1], depth) if language.imports_classes else None
            return named or Referent(posixpath.dirname(files[0]) + "/" if language.imports_folders else files[0], files)
        return Referent(f"{holders[0]}#{target[-1]}" if holders else ".".join(target))

    def _within(self, files: tuple[str, ...], name: str, depth: int) -> Referent | None:
        return next(filter(None, (self.meaning(file, name, depth + 1) for file in files)), None)

    def _files(self, key: str, target: tuple[str, ...]) -> tuple[str, ...]:
        if target[:1] == ("crate",):
            root = re.match(r"(.*/)?src/|", self.outlines[key].path)
            target = (*filter(None, root[0].split("/") if root else ()), *target[1:])
        language = self.outlines[key].language
        matches = [
            (module, file)
            for module, file in self._modules.get(target[-1] if target else "", ())
            if self.outlines[file].language is language and language.names_module(target, module)
        ]
        exact = tuple(file for module, file in matches if module == target)
        return exact or tuple(file for _, file in matches)

    def linked(self, key: str, item: Shape, *, visibility: bool) -> Shape:
        """With each name replaced by its meaning, and methods in one order."""
        language = self.outlines[key].language
        modules: dict[str, tuple[str, ...]] = {}

        def resolved(meaning: Referent) -> Shape:
            modules[meaning.label] = meaning.files
            return Shape(NAME, meaning.label)

        def link(shape: Shape) -> Shape:
            if shape.kind == NAME:
                meaning = self.meaning(key, shape.text)
                return resolved(meaning) if meaning else shape
            if not shape.children:
                return shape
            first, last = shape.children[0], shape.children[-1]
            if shape.kind in language.accesses and last.kind == MEMBER:
                if first.kind == "crate":
                    return resolved(self.imported(key, ("crate", last.text)))
                if first.kind == NAME and (inner := self._member(key, first.text, modules, last.text)):
                    return resolved(inner)
            if not visibility:
                shape = shape.without(*language.visibility)
                shape = shape.having([c for c in shape.children if c.children or c.kind != "modifiers"])
                if shape.kind == "export_statement" and len(shape.children) == 1:
                    return shape.children[0]
            return _methods_sorted(shape, language.functions)

        return item.rewritten(link)

    def _member(self, key: str, label: str, modules: dict[str, tuple[str, ...]], name: str) -> Referent | None:
        if found := self._within(modules.get(label, ()), name, 0):
            return found
        # `import shop.prices` binds `shop`, through which `shop.prices` is reached.
        dotted = (target for bound, target in self._imports[key].items() if "." in bound and bound.endswith(f".{name}"))
        target = next(dotted, None) if label in modules else None
        return self.imported(key, target) if target else None


def _methods_sorted(shape: Shape, functions: frozenset[str]) -> Shape:
    if shape.kind == "class_definition":
        *head, body = shape.children
        return shape.having([*head, _methods_sorted(Shape("class_body", "", body.children), functions)])
    if shape.kind not in ("class_body", "declaration_list"):
        return shape

    def name(child: Shape) -> str:
        names = (part.text for part in child.children if part.kind in ("bound", BOUND_MEMBER))
        return next(names, "") if child.kind in functions else ""

    return shape.having(sorted(shape.children, key=name))


def _module_of(file: Outline) -> tuple[str, ...]:
    index = file.language.folder_module
    bare = re.sub(rf"(^|/)({index})$|\.\w+$" if index else r"\.\w+$", "", file.path, count=1)
    return tuple(filter(None, bare.split("/")))
