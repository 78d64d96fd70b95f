"""The tests that a file defines. Details are worked out only for the tests that are asked about."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache

from couldfail.syntax.source import Source
from couldfail.syntax.testcases.assertion import Assertion
from couldfail.syntax.testcases.claims import Relation
from couldfail.syntax.testcases.conversion import convert
from couldfail.syntax.testcases.flow import assertions_in
from couldfail.syntax.testcases.languages.language import Site, field_text, nested, of_kinds
from couldfail.syntax.testcases.scope import Member, Scope, file_of, mentions
from couldfail.syntax.testcases.tree import Node, words_in

__all__ = ["Assertion", "TestDef", "disguised_as", "find_test", "tests_in"]


class TestDef:
    __test__ = False

    def __init__(self, source: Source, site: Site) -> None:
        self.source = source
        self.site: Site = site
        self.path = source.path
        self.name: str = site.name
        self.groups = site.groups
        self.start = site.start
        self.end = site.end
        self.language = file_of(source).language

    def __repr__(self) -> str:
        return f"<{self.path}:{self.start} {self.title}>"

    @property
    def title(self) -> str:
        return self.language.separator.join((*self.groups, self.name))

    @cached_property
    def code(self) -> Node:
        return self.language.code(self.site)

    @cached_property
    def fingerprint(self) -> str:
        return "".join(kid.key for kid in self.code.kids)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(words_in(self.code))

    @cached_property
    def scope(self) -> Scope:
        return file_of(self.source).scope_of(self.site)

    @cached_property
    def marks(self) -> list[Node]:
        """Its decorators, attributes and modifiers, and those of the groups that hold it."""
        return [*self.code.kids[2:], *self.language.surroundings(self.site)]

    @cached_property
    def support(self) -> list[Member]:
        """The helpers, fixtures, hooks and constants in this file that it uses."""
        names = {name for node in (self.code, *self.marks) for name in mentions(node)}
        # JUnit takes a factory method of the test's own name by default.
        return self.scope.used_by(names | {self.name} if "MethodSource" in names else names)

    @cached_property
    def checks(self) -> list[Assertion]:
        """Its assertions, and the calls into other test code that may hold more."""
        return assertions_in(self.code, self.scope, self.language, self.source.syntax.implicit_self)

    @cached_property
    def assertions(self) -> tuple[Assertion, ...]:
        """Those in this file's helpers included."""
        return tuple(check for check in self.checks if check.claim.relation is not Relation.MAYBE)


def tests_in(source: Source) -> list[TestDef]:
    return list(_tests_in(source))


tests_in.__test__ = False  # type: ignore[attr-defined]


@lru_cache(maxsize=64)
def _tests_in(source: Source) -> tuple[TestDef, ...]:
    return tuple(TestDef(source, site) for site in file_of(source).sites)


def find_test(tests: Sequence[TestDef], name: str, line: int | None) -> TestDef | None:
    """The definition behind a runner's name for a case. `line` settles ties."""
    if not tests:
        return None
    language = tests[0].language
    matches = (language.named or _by_path)(tests, name)
    candidates = matches or (tests if language.found_by_line else ())
    here = [test for test in candidates if line is not None and test.start <= line <= test.end] or matches
    if here and language.last_definition_wins:
        return [test for test in matches if test.groups == here[-1].groups][-1]
    return next(iter(here), None)


def _by_path(tests: Sequence[TestDef], name: str) -> list[TestDef]:
    language = tests[0].language
    path = re.split(r"::|[.$#]", re.split(r"[\[( ]", name, maxsplit=1)[0])
    for length in (len(path), len(path) - 1) if language.cases_nest else (len(path),):
        named = [test for test in tests if length and test.name == path[length - 1]]
        if named:
            return _closest(named, tuple(path[: length - 1]))
    expanded = [test for test in tests if language.generates(test, path[-1])]
    return _closest(expanded, tuple(path[:-1])) or [test for test in tests if language.is_shown_as(test, name)]


def _closest(named: list[TestDef], groups: tuple[str, ...]) -> list[TestDef]:
    exact = [test for test in named if test.groups == groups]
    inside = [test for test in named if test.groups and groups[-len(test.groups) :] == test.groups]
    if exact or inside or not named or not named[0].language.bases or not groups:
        return exact or inside or named
    for ancestor in file_of(named[0].source).ancestry(groups[-1]):
        if inherited := [test for test in named if test.groups[-1:] == (ancestor,)]:
            return inherited
    return [test for test in named if test.groups]


def disguised_as(test: TestDef, source: Source) -> str | None:
    """The name under which the body of `test` still stands in `source`, though no runner would collect it."""
    body = test.code.kids[1]
    if not body.kids or source.language != test.source.language:
        return None
    now, before = _hiding_places(body, source), _hiding_places(body, test.source)
    return next((name for name in now if name not in before), None)


def _hiding_places(body: Node, source: Source) -> list[str]:
    letters = _letters(" ".join(statement.place.text() for statement in body.kids))
    longest = max(words_in(body), key=len, default="").split("\n")[0]
    tests, language = tests_in(source), file_of(source).language
    found = []
    for node, enclosing in nested(of_kinds(source.root, *language.definitions)):
        if "class" in node.kind() or _letters(longest) not in _letters(node.text()):
            continue
        code = convert(node)
        if code.kids[1].key != body.key or any(test.start <= code.line and code.end <= test.end for test in tests):
            continue
        name = code.value or field_text(node.parent() or node)
        # A body that became a helper of a collected test still runs.
        if not name or not any(
            member.name == name for test in tests if name in test.site.node.text() for member in test.support
        ):
            found.append(
                "::".join([*filter(None, map(field_text, enclosing)), name]).strip(":") or "an uncalled function"
            )
    for label, kinds in (("a comment", language.comments), ("a string", (language.long_string,))):
        if letters and letters in _letters("".join(node.text() for node in of_kinds(source.root, *kinds))):
            found.append(label)
    return found


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", text)
