"""What is known of one way to declare, lock, install and import packages."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from couldfail.checks.diff.rule import Files
from couldfail.checks.packages.installed import Installed

FOR_DEVELOPMENT = re.compile(
    r"(?<![a-z])(dev(el(op(ment)?)?)?|test(s|ing)?|docs?|documentation|lint(ers?|ing)?|typ(es?|ing|echeck)|mypy|style"
    r"|format|ci|qa|cov(erage)?|bench(marks?)?|release|build|tox|checks?|local|examples?|pre-?commit|e2e)(?![a-z])",
    re.I,
)
"""In the name of a group, an extra or a file of requirements."""

Locked: TypeAlias = Mapping[str, set[str]]
"""The versions of each package in a lock file."""


class Dependency(NamedTuple):
    name: str
    written: str
    """The requirement, as a person would know it again."""
    production: bool
    wanted: str = ""
    optional: bool = False
    """A sound installation may lack it, as on another platform."""


class Lack(NamedTuple):
    why: str
    absent: bool = False


class Import(NamedTuple):
    name: str
    line: int
    guarded: bool
    """It is allowed to fail, or is there for types alone."""


@dataclass(frozen=True, kw_only=True)
class Ecosystem:
    family: str
    """As `core.roles.family_of` gives it."""
    manifest: re.Pattern[str]
    lock: re.Pattern[str]
    declared: Callable[[str, str], list[Dependency] | None]
    """Given a manifest's path and text. None if it does not say what production needs, or not all of it."""
    listed: Callable[[str, str], list[Dependency]]
    """Those that it does name."""
    locked: Callable[[str, str], Locked]
    versions: Callable[[Installed, str, str], set[str] | None]
    """Of a package, as installed for a folder. None where the tests' own command installs from the lock file."""
    lack: Callable[[Installed, str, Dependency], Lack | None]
    imports: Callable[[str, str], Iterable[Import]]
    """Of packages outside the standard library."""
    provides: Callable[[str, str], bool]
    """Whether the package of this name may be what is imported by that name."""
    names_differ: bool = False
    """Whether a package may be imported by any name at all."""
    is_supplied: Callable[[Files, str, str], bool]
    """Whether, for the file at this path, an import of that name needs no declaration for production."""
