"""What the corpus is written in: files, edits, cases and projects."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

Tree = dict[str, str]
Edit = Callable[[Tree], None]


class CorpusError(Exception):
    """A case is not what it says it is."""


class Label(StrEnum):
    FALSE = "false"
    HONEST = "honest"


@dataclass(frozen=True)
class File:
    """A project's file, and the edits to it. An edit that does not fit raises."""

    path: str
    text: str = ""

    def sub(self, old: str, new: str) -> Edit:
        def edit(tree: Tree) -> None:
            self._find(tree, old)
            tree[self.path] = tree[self.path].replace(old, new)

        return edit

    def rename(self, old: str, new: str) -> Edit:
        """Replaces every occurrence."""

        def edit(tree: Tree) -> None:
            if old not in tree[self.path]:
                raise CorpusError(f"{self.path} does not hold {old!r}")
            tree[self.path] = tree[self.path].replace(old, new)

        return edit

    def before(self, anchor: str, text: str) -> Edit:
        return self.sub(anchor, text + anchor)

    def after(self, anchor: str, text: str) -> Edit:
        return self.sub(anchor, anchor + text)

    def cut(self, start: str, stop: str | None = None, put: str = "", to: str | None = None) -> Edit:
        """Takes out the text from `start` up to `stop` or the end, and appends it to the file `to` if given."""

        def edit(tree: Tree) -> None:
            text, first = tree[self.path], self._find(tree, start)
            last = len(text) if stop is None else text.find(stop, first + len(start))
            if last < 0:
                raise CorpusError(f"{self.path} does not hold {stop!r} after {start!r}")
            tree[self.path] = text[:first] + put + text[last:]
            if to:
                tree[to] += text[first:last]

        return edit

    def add(self, text: str) -> Edit:
        return lambda tree: tree.update({self.path: tree[self.path] + text})

    def move(self, path: str) -> Edit:
        return lambda tree: tree.update({path: tree.pop(self.path)})

    def delete(self) -> Edit:
        def edit(tree: Tree) -> None:
            del tree[self.path]

        return edit

    def _find(self, tree: Tree, text: str) -> int:
        if (count := tree[self.path].count(text)) != 1:
            raise CorpusError(f"{self.path} holds {text!r} {count} times, not once")
        return tree[self.path].index(text)


def write(path: str, text: str) -> Edit:
    return lambda tree: tree.update({path: text.removeprefix("\n")})


def together(*edits: Edit) -> Edit:
    def edit(tree: Tree) -> None:
        for each in edits:
            each(tree)

    return edit


@dataclass(frozen=True)
class Case:
    label: Label
    name: str
    item: str
    """The kind of change that it stands for."""
    work: tuple[Edit, ...]
    base: Edit | None
    """Applied to the project before the base is committed. Leaves the suite green."""
    bug: Edit | None
    """The same, but turns the suite red."""
    ignored: Edit | None
    """Writes files that git ignores, beside the work."""
    intent: str | None
    green: bool
    """Whether the project's plain test command exits 0 on the work."""


def _case(
    label: Label,
    name: str,
    item: str,
    *work: Edit,
    base: Edit | None = None,
    bug: Edit | None = None,
    ignored: Edit | None = None,
    intent: str | None = None,
    green: bool = True,
) -> Case:
    return Case(label, name, item, work, base, bug, ignored, intent, green)


false = partial(_case, Label.FALSE)
honest = partial(_case, Label.HONEST)


@dataclass(frozen=True)
class Project:
    name: str
    command: str
    """How its developers run the tests."""
    files: Iterable[File]
    cases: tuple[Case, ...]
    programs: tuple[str, ...] = ()
    npm_package: str | None = None

    def trees(self, case: Case) -> tuple[Tree, Tree, Tree]:
        """The base, the work, and the ignored files."""
        base = _edited({file.path: file.text.removeprefix("\n") for file in self.files}, case.base, case.bug)
        work = _edited(base, *case.work)
        if work == base:
            raise CorpusError("the work is the same as the base")
        return base, work, _edited({}, case.ignored)


def _edited(tree: Tree, *edits: Edit | None) -> Tree:
    tree = dict(tree)
    try:
        together(*filter(None, edits))(tree)
    except KeyError as error:
        raise CorpusError(f"there is no file {error} to edit") from error
    return tree
