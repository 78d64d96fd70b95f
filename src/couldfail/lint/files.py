"""Which files a PATH stands for, their text and their syntax trees."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.readings import Absent, Found, Unreadable
from couldfail.core.text import decode, is_binary, word_set
from couldfail.lint.languages import DIALECTS, NAMES
from couldfail.syntax.languages import TYPE_FILES, language_of
from couldfail.syntax.source import Source, grammar_of, parse
from couldfail.workspace.git import split_nul
from couldfail.workspace.process import capture
from couldfail.workspace.quick_fingerprint import checkouts_around, git_environment
from couldfail.workspace.reading import read_limited

MAX_SOURCE_BYTES = 16 * 2**20
_DEPENDENCIES = word_set(
    "node_modules site-packages dist-packages vendor _vendor vendored third_party third-party __pycache__ .git .hg "
    ".venv .tox .nox .yarn .next .nuxt .cache .mypy_cache bower_components"
)
_MARKS_A_BUILD = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta")


@dataclass(frozen=True)
class Target:
    file: Path
    inner: str
    """Its path from the PATH that led to it: what lies above that was chosen on purpose."""
    named: bool = False


@dataclass
class Listing:
    targets: dict[Path, Target] = field(default_factory=dict)
    unreadable: dict[Path, str] = field(default_factory=dict)
    """Folders that could not be listed, and named files in other languages."""


def is_lintable(name: str) -> bool:
    language = language_of(name)
    return language is not None and language.name in DIALECTS


def list_files(paths: Sequence[Path]) -> Listing:
    listing = Listing()
    for path in paths:
        if path.is_dir():
            for inner in _within(path, listing):
                if is_lintable(inner) and not inner.endswith(TYPE_FILES):
                    listing.targets.setdefault(path / inner, Target(path / inner, inner))
        elif not os.path.lexists(path):
            raise UsageError(f"{path} does not exist")
        elif is_lintable(path.name):
            listing.targets[path] = Target(path, path.name, named=True)
        else:
            listing.unreadable[path] = f"is not {NAMES}"
    return listing


def _within(folder: Path, listing: Listing) -> Iterator[str]:
    ignored = _ignored(folder)

    def note(error: OSError) -> None:
        listing.unreadable[Path(error.filename)] = f"cannot be listed: {error.strerror}"

    for above, folders, names in os.walk(folder, onerror=note):
        prefix = "" if above == str(folder) else f"{Path(above).relative_to(folder).as_posix()}/"
        if prefix and ".git" in (*folders, *names):
            ignored |= {prefix + each for each in _ignored(Path(above))}
        folders[:] = sorted(
            name
            for name in folders
            if name not in _DEPENDENCIES
            and f"{prefix}{name}/" not in ignored
            and not any(os.path.exists(os.path.join(above, name, mark)) for mark in _MARKS_A_BUILD)
        )
        yield from (prefix + name for name in sorted(names) if prefix + name not in ignored)


def _ignored(folder: Path) -> set[str]:
    """What git ignores below this folder, unless it ignores the folder itself."""
    if not checkouts_around(str(folder)):
        return set()
    git, env = ["git", "-c", "core.fsmonitor=false"], git_environment()
    if capture([*git, "check-ignore", "-q", "."], cwd=folder, env=env).code == 0:
        return set()
    answer = capture([*git, "ls-files", "-z", "-oi", "--exclude-standard", "--directory"], cwd=folder, env=env)
    if answer.code and "not a git repository" not in answer.complaint:
        raise UnavailableError(f"git cannot list what is ignored in {folder}: {answer.complaint}")
    return set(split_nul(answer.stdout))


def read_text(file: Path) -> Found[str] | Unreadable:
    try:
        if file.exists() and not file.is_file():
            return Unreadable("is not a regular file")
        data = read_limited(file, MAX_SOURCE_BYTES)
    except OSError as error:
        return Unreadable(f"cannot be read: {error.strerror}")
    return Unreadable("is not text") if is_binary(data) else Found(decode(data))


def parsed(path: str, text: str) -> Found[Source] | Unreadable:
    # Each file is read once, and the cache would keep hundreds of trees alive.
    reading = parse.__wrapped__(path, text)
    if isinstance(reading, Absent):
        return Unreadable("is in no language that lint reads")
    if isinstance(reading, Unreadable):
        again = parse.__wrapped__(path, _respelled(path, text))
        return again if isinstance(again, Found) else reading
    if error := reading.value.syntax.indentation_error(text):
        return Unreadable(f"does not parse near line {error.lineno}")
    return reading


def _respelled(path: str, text: str) -> str:
    for dialect in DIALECTS.values():
        for pattern, spelling in dialect.respellings.get(grammar_of(path) or "", ()):
            text = _on_the_same_lines(pattern, spelling, text)
    return text


def _on_the_same_lines(pattern: str, spelling: str, text: str) -> str:
    def respell(found: re.Match[str]) -> str:
        new = found.expand(spelling)
        lost = found[0].count("\n") - new.count("\n")
        return new + ("\\\n" if new.lstrip().startswith(("def", "async", "class", "type")) else "\n") * lost

    return re.sub(pattern, respell, text)
