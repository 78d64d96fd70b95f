"""Joins a runner's cases to their definitions in a tree."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from couldfail.core.cases import Case
from couldfail.core.change import FileChange
from couldfail.core.readings import Found
from couldfail.syntax.source import Source, parse
from couldfail.syntax.testcases.definitions import TestDef, find_test, tests_in
from couldfail.workspace.trees import Tree

_PLACE = re.compile(r"""File "([^"\n]+)", line (\d+)|(?:^|[\s(]|file://)((?:[\w.@%][^:()\n]*?)\.\w+):(\d+)""", re.M)


class Location(NamedTuple):
    path: str
    line: int


class Catalogue:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._sources: dict[str, Source | None] = {}
        self._tests: dict[str, list[TestDef]] = {}

    def source(self, path: str) -> Source | None:
        """None where there is no syntax tree. The `diff` check lists changed files that do not parse."""
        if path not in self._sources:
            text = self.tree.text(path)
            reading = parse(path, text) if text is not None else None
            self._sources[path] = reading.value if isinstance(reading, Found) else None
        return self._sources[path]

    def tests(self, path: str) -> list[TestDef]:
        if path not in self._tests:
            source = self.source(path)
            self._tests[path] = tests_in(source) if source else []
        return self._tests[path]

    def definition(self, case: Case) -> TestDef | None:
        if case.file is None or case.whole_file:
            return None
        return find_test(self.tests(case.file), case.name, case.line)

    def places(self, case: Case) -> list[Location]:
        """The tree's own lines in a failure's stack, in the order given: for most runners the deepest first."""
        places = []
        for found in _PLACE.finditer(case.detail[:8000]):
            text = found[1] or found[3]
            # A frame may lead with a function's name or "at", and a path may hold spaces.
            endings = [text, *(text[space.end() :] for space in re.finditer(r" +", text))]
            if path := next((ending for ending in endings if ending in self.tree), None):
                places.append(Location(path, int(found[2] or found[4])))
        return places

    def failing_line(self, case: Case) -> int | None:
        """Within the test's own file."""
        return next((place.line for place in self.places(case) if place.path == case.file), None)


def edited_tests(changes: Iterable[FileChange], base: Catalogue, work: Catalogue) -> list[TestDef]:
    """The work's tests that are new or differ from the base's. Those that only moved are left out."""
    changes = list(changes)
    work.tree.texts(change.path for change in changes)
    base.tree.texts(change.old_path for change in changes if change.old_path)
    edited, before = [], set()
    for change in changes:
        old = base.tests(change.old_path) if change.old_path else []
        new = [] if change.deleted else work.tests(change.path)
        cut = [test for test in old if not change.removed.isdisjoint(range(test.start, test.end + 1))]
        titles = {test.title for test in cut}
        touched = [t for t in new if t.title in titles or not change.added.isdisjoint(range(t.start, t.end + 1))]
        titles |= {test.title for test in touched}
        before |= {test.fingerprint for test in old if test.title in titles}
        edited += touched
    return [test for test in edited if test.fingerprint not in before]
