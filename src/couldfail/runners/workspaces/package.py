"""One package of a repository that has several, and what each language's module says about them."""

import posixpath
import re
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from typing import Protocol

from msgspec import Struct

from couldfail.runners.runner import Project

Texts = Callable[[Iterable[str]], Mapping[str, str]]
"""Reads many files of one tree at once."""


class Package(Struct, frozen=True):
    dir: str
    family: str
    name: str = ""
    imported_as: tuple[str, ...] = ()
    declared: tuple[str, ...] = ()
    """The names of all that its manifest depends on."""
    build: str | None = None
    """Makes its `outputs`. It runs in the package's folder."""
    outputs: tuple[str, ...] = ()
    """The files or folders that others import and git does not track, from the repository's root."""
    before_tests: tuple[str, ...] = ()
    """Its commands that have to come before its own tests."""
    needs: tuple[str, ...] = ()
    """The folders of the packages that it uses directly."""
    is_showcase: bool = False
    """An example or a site of docs with no tests, which no suite further out loads."""


class Ecosystem(Protocol):
    MANIFESTS: tuple[str, ...]
    IMPORT: re.Pattern[str]
    """Its first group is what a source file or manifest refers to: a name, or a path that starts with `./` or `../`."""

    def packages(self, project: Project, folders: Collection[str]) -> Iterable[Package]:
        """Of the folders with a manifest. `needs` is filled in later."""

    def members(self, project: Project) -> Iterable[str]:
        """The patterns by which this folder names the members of its workspace. One with `!` leaves some out."""

    def runs_member(self, outer: Project, member: Project, runner: str) -> bool:
        """Whether the outer folder's suite, which uses this runner, also runs the member's tests as they are meant."""


def folders_up(path: str) -> Iterator[str]:
    """This one first, and the root last."""
    yield path
    while path:
        path = posixpath.dirname(path)
        yield path


def nearest(path: str, folders: Container[str]) -> str | None:
    return next((folder for folder in folders_up(path) if folder in folders), None)
