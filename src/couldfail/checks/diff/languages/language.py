"""What the `diff` rules need to know about a language beyond its syntax. Every field has a default."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from ast_grep_py import SgNode

from couldfail.checks.diff.rule import Files
from couldfail.syntax.source import Source

Q = "[\"'`]"
RUNNER = r"(_?pytest|py\.test|unittest|nose2?|jest|vitest|mocha|jasmine|junit|testng|surefire|rspec)"
NAMES_TESTS = rf"{Q}[^\"'`\n]*(?<![a-z])({RUNNER}|tests?(?![a-z])|_?_tests?_|\.spec\b)[^\"'`\n]*{Q}"
UNWRITTEN = re.compile(
    r"not[ _]?(yet[ _]?)?implemented|unimplemented|implement me|\btodo\b|\bstub\b|UnsupportedOperation", re.I
)


@dataclass(frozen=True, kw_only=True)
class Idioms:
    debugger: str | None = None
    """A pattern for a call that stops in one."""
    detects_runner: Sequence[str] = ()
    """Patterns for code that finds out whether it is being tested."""
    test_only_cue: re.Pattern[str] | None = None
    test_only_statements: Callable[[Source], list[int]] = lambda source: []
    """The lines of statements that are compiled only for tests. Asked where the cue is found."""
    function_kind: str = "block"
    """The node that declares a function which can be passed by its name."""
    may_return_nothing: bool = False
    """Whether a function that has a result may also end without one."""
    inherits: bool = True
    empty_body: re.Pattern[str] | None = None
    guards_definitions: tuple[str, ...] = ()
    """Kinds of statement in which a function is one of several alternatives."""
    stub_files: tuple[str, ...] = ()
    """Suffixes of files whose functions are meant to have no body."""
    refuses: Callable[[Source, SgNode, str, str], bool] = lambda source, function, name, statement: False
    """Whether a function that only gives up does so by convention."""
    is_imposed: Callable[[SgNode], bool] = lambda definition: True
    """Whether a framework, a base class or an interface may dictate a function or class, and use it unseen."""
    is_private: Callable[[SgNode, str], bool] = lambda definition, name: name.startswith(("_", "#"))
    is_application: Callable[[Source, Files], bool] = lambda source, files: False
    """Whether it is sure that no other project imports this file."""
    classes: tuple[str, ...] = ()
    bases: Callable[[SgNode], list[str]] = lambda owner: []
    """The names of the classes whose code a class inherits."""
    constructor: str | None = None
    """Its name, where that is not the class's."""
    used_by_folder: tuple[str, ...] = ()
    """Suffixes of files that are used by being in their folder."""
    minified: tuple[str, ...] = ()
    """Suffixes of files that may be minified."""
    tests_in_support: bool = False
    """Whether a runner collects files that are not named as tests."""
    tests_are_callbacks: bool = False
    tests_start_themselves: bool = False
    """Whether a test may be run again as a child process, told so by a variable."""
    need_no_assertion: tuple[str, ...] = ()
    """How the names of benchmarks and their like begin."""
    fixture_file: str | None = None
    """Where tests take fixtures as parameters: the file that offers them to its folder."""
    assertions_are_methods: bool = False
    bare_catch_takes_timeouts: bool = False
    can_focus: bool = True
    focused_lines: Callable[[Source], list[int]] | None = None
    """Without it, they are looked for in the text."""
    hidden_tests: Callable[[Source], dict[tuple[str, ...], int]] | None = None
    """The tests and groups whose names are bound again, each with the line that does it."""


def nearest(files: Files, path: str, *names: str) -> tuple[str, str]:
    """The closest folder above a path that holds any of these files, with its slash, and their text."""
    for folder in PurePosixPath(path).parents:
        prefix = f"{folder}/".removeprefix("./")
        if found := files.texts(prefix + name for name in names):
            return prefix, "\n".join(found.values())
    return "", ""
