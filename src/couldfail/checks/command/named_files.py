"""The files that a shell command names, and what it does with each."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from couldfail.checks.command.recipes import recipe, recipes_called
from couldfail.core.roles import family_of
from couldfail.core.text import word_set
from couldfail.syntax.shell import Call, calls_in
from couldfail.workspace.ignored import is_dependency

SEARCHERS = word_set("grep egrep fgrep rg ag ack")
_INSPECTORS = SEARCHERS | word_set("test [ ls find wc stat git echo printf rm mkdir touch cd")
_SHELLS = word_set("sh bash zsh dash source .")
_INTERPRETERS = _SHELLS | word_set("python node ruby perl php deno bun tsx ts-node Rscript lua julia java elixir pwsh")
_TEST_RUNNERS = word_set("pytest py.test unittest bats jest vitest mocha ava rspec phpunit behave playwright prove")
_WITH_TEST_COMMAND = word_set("go cargo deno bun dotnet mix mvn gradle swift")
_RUNS_NO_FILE = word_set("- -c -e -p -E -l --eval --print --check")
_VALUED = word_set("-W -X -r -I -o --require --import --loader --env-file")
_RUNNER_FLAG = re.compile(
    r"-([ckmoprt]|run)|--(basetemp|rootdir|junit-?xml|ignore|deselect|cov[\w-]*|config|require|import|grep|report[\w-]*"
    r"|output[\w-]*|manifest-path)"
)
_SETTINGS_FLAG = re.compile(r"-[cfp]|--(config(-file)?|rcfile|project|settings|file)")
_INSTALLED = re.compile(r"^/(usr|nix|snap)/|^[/~].*\bs?bin/[^/.]+$|(^|/)\.?v?env/bin/")
_MAX_DEPTH = 5


@dataclass
class Files:
    """One state of the project."""

    root: Path
    paths: Collection[str]
    texts: Callable[[list[str]], dict[str, str]]

    def text(self, path: str) -> str:
        return self.texts([path]).get(path, "") if path in self.paths else ""

    @cached_property
    def folders(self) -> frozenset[str]:
        direct = {posixpath.dirname(path) for path in self.paths}
        return frozenset(folder for path in direct for folder in (path, *folders_above(path)))


class Use(Enum):
    SCRIPT = auto()
    TESTS = auto()
    """A file or folder that a test runner is given."""
    RECIPE = auto()
    SETTINGS = auto()
    INPUT = auto()
    INSPECTED = auto()


class Named(Struct, frozen=True):
    path: str
    """From the repository's root, unless `is_outside`."""
    use: Use
    driven: bool = False
    """The command gives it arguments or input, or reads its output."""
    recipe: str = ""
    nested: bool = False
    """Named by a shell script or a recipe, not by the command itself."""


def is_outside(path: str) -> bool:
    return path.startswith(("/", "~/", "../")) or path in ("~", "..")


def folders_above(path: str) -> Iterator[str]:
    """Nearest first. The root of the repository is the empty text."""
    while (parent := posixpath.dirname(path)) != path:
        yield (path := parent)


def place_of(word: str, folder: str, root: Path) -> str:
    word = re.sub(r"^\$(HOME\b|\{HOME\})", "~", re.sub(r"^\$(PWD|\{PWD\}|\(pwd\))/", "", word))
    path = posixpath.normpath(word if word.startswith("~") else posixpath.join(folder, word))
    if path.startswith("/") and Path(path).is_relative_to(root):
        path = Path(path).relative_to(root).as_posix()
    return "" if path == "." else path


def named_in(command: str, folder: str, files: Files) -> list[Named]:
    """Shell scripts and recipes are followed. Inputs are mere words: most of them name no file."""
    found: dict[Named, None] = {}

    def follow(script: str, start: str, depth: int) -> None:
        for call in calls_in(script):
            here = place_of(call.folder or ".", start, files.root)
            for path, use, name in _uses(call, here, files):
                named = Named(path, use, use is Use.SCRIPT and _is_driven(call, path), name, depth > 0)
                if re.search(r"[$`\0]", path) or named in found:
                    continue
                found[named] = None
                if use is Use.RECIPE and depth < _MAX_DEPTH:
                    follow(recipe(path, files.text(path), name) or "", posixpath.dirname(path), depth + 1)
                elif use is Use.SCRIPT and depth < _MAX_DEPTH and is_shell_script(path, files):
                    follow(files.text(path), here, depth + 1)

    follow(command, folder, 0)
    return list(found)


def is_shell_script(path: str, files: Files) -> bool:
    return path.endswith((".sh", ".bash", ".zsh")) or bool(re.match(r"#!.*\b(ba|z|da)?sh\b", files.text(path)))


def _is_driven(call: Call, path: str) -> bool:
    has_arguments = posixpath.basename(call.words[-1]) not in (posixpath.basename(path), _dotted(path))
    return has_arguments or bool(call.stdin or call.input_file or call.fed_by or call.filters or call.captured)


def _dotted(path: str) -> str:
    return path.removesuffix(".py").replace("/", ".")


def _uses(call: Call, folder: str, files: Files) -> Iterator[tuple[str, Use, str]]:
    def placed(word: str) -> str:
        return place_of(word, folder, files.root)

    if not call.words:
        return
    books, names = recipes_called(call)
    store = next((path for path in map(placed, books) if path in files.paths), None)
    known = [name for name in names if store and recipe(store, files.text(store), name) is not None]
    if store and known:
        yield from ((store, Use.RECIPE, name) for name in known)
    elif _runs_tests(call):
        pairs = zip(call.words, call.words[1:], strict=False)
        operands = [word for before, word in pairs if not word.startswith("-") and not _RUNNER_FLAG.fullmatch(before)]
        targets = [path for word in operands if (path := _test_target(word, folder, files)) is not None]
        yield from ((path, Use.TESTS, "") for path in targets or [folder])
    elif script := _script(call, folder, files):
        yield script, Use.SCRIPT, ""
    for before, word in zip(call.words, call.words[1:], strict=False):
        flag, value = word.split("=", 1) if word.startswith("--") and "=" in word else (before, word)
        if value and not value.startswith("-") and "\n" not in value:
            use = Use.INSPECTED if call.program in _INSPECTORS else Use.INPUT
            settings = _SETTINGS_FLAG.fullmatch(flag) and (use is Use.INPUT or call.program in SEARCHERS)
            yield placed(value), Use.SETTINGS if settings else use, ""
    if call.input_file:
        yield placed(call.input_file), Use.INPUT, ""


def _runs_tests(call: Call) -> bool:
    if call.program in _WITH_TEST_COMMAND:
        return call.operands[:1] == ["test"]
    return call.program in _TEST_RUNNERS or (call.program in ("node", "tsx") and "--test" in call.words)


def _test_target(word: str, folder: str, files: Files) -> str | None:
    path = place_of(word.partition("::")[0].removesuffix("/..."), folder, files.root)
    if path in files.folders or (family_of(path) and "/" in word) or is_outside(path):
        return path
    if path in files.paths:
        return path if family_of(path) or path.endswith((".bats", ".feature", ".t")) else None
    return _module(word, folder, files, or_above=True) or (path if family_of(path) else None)


def _script(call: Call, folder: str, files: Files) -> str | None:
    first, rest = call.words[0], list(call.words[1:])
    if call.program in ("deno", "bun") and not any(map(family_of, rest[:2])) and rest[:1] != ["run"]:
        return None
    if call.program in _INTERPRETERS or (call.program == "go" and rest[:1] == ["run"]):
        while rest and (rest[0].startswith("-") or rest[0] == "run"):
            if rest[0] in (("-", "-c", "-n") if call.program in _SHELLS else _RUNS_NO_FILE):
                return None
            rest = rest[2:] if rest[0] in _VALUED or re.fullmatch(r"-[a-z]+o", rest[0]) else rest[1:]
        first = rest[0] if rest else ""
    elif "/" not in first and not family_of(first):
        return _module(first, folder, files) if "." in first or "_" in first else None
    path = place_of(first, folder, files.root) if first else ""
    return None if path in files.folders or _INSTALLED.search(path) or is_dependency(path) else path or None


def _module(dotted: str, folder: str, files: Files, *, or_above: bool = False) -> str | None:
    """`python -m a.b` runs a/b.py, and `unittest a.b.C.test_d` finds its test there."""
    parts = dotted.split(".")
    paths = (posixpath.join(folder, *parts[:end]) + ".py" for end in range(len(parts), 0, -1))
    return next((path for n, path in enumerate(paths) if path in files.paths and (or_above or not n)), None)
