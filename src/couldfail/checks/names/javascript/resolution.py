"""Where an import leads, by the rules of Node, TypeScript and the bundlers together."""

import posixpath
import re
from collections.abc import Callable
from functools import cached_property

from couldfail.checks.diff.rule import Files
from couldfail.checks.names.javascript.modules import COMPONENTS, Exports, exports_of, source_of
from couldfail.checks.names.scope import folders_above
from couldfail.core.roles import family_of

_BUILT_IN = frozenset(
    """assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel dns domain
    events fs http http2 https inspector module net os path perf_hooks process punycode querystring readline repl stream
    string_decoder sys timers tls trace_events tty url util v8 vm wasi worker_threads zlib bun electron vscode k6 meteor
    """.split()  # noqa: SIM905
)
_PACKAGE = re.compile(r"((?:@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*)(?:/[^:!?]*)?")
_SETTINGS = re.compile(
    r"(^|/)(package\.json|deno\.jsonc?|import[_-]?map\.json|[tj]sconfig[^/]*|[^/]*[.-]config\.[^/]+|\.\w+rc[^/]*"
    r"|webpack[^/]*|[^/]*\.d\.ts|index\.html|importmap\.rb)$"
)
_COMPILED = re.compile(r"\.[cm]?jsx?$")


def is_relative(specifier: str) -> bool:
    return specifier in (".", "..") or specifier.startswith(("./", "../"))


def target_of(importer: str, specifier: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(importer), re.split(r"[?#]", specifier)[0]))


def package_of(specifier: str) -> str | None:
    """None for what is built in, or can only be an alias or an address."""
    found = _PACKAGE.fullmatch(specifier)
    return found[1] if found and found[1] not in _BUILT_IN else None


class Modules:
    def __init__(self, files: Files, is_installed: Callable[[str], bool]) -> None:
        """`is_installed` says whether the checkout has a path that git ignores."""
        self._files, self._is_installed = files, is_installed
        self._exports: dict[str, Exports | None] = {}

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        """Each file under its path, and under that less each of its suffixes, as in `button.ios.js`."""
        found: dict[str, list[str]] = {}
        for path in self._files.paths:
            folder, name = posixpath.split(path)
            parts = name.split(".")
            for count in range(1, len(parts) + 1):
                found.setdefault(posixpath.join(folder, ".".join(parts[:count])), []).append(path)
        return found

    def resolve(self, importer: str, specifier: str) -> list[str]:
        """Every file that a relative import may mean."""
        target = target_of(importer, specifier)
        if links := [folder for folder in folders_above(target) if folder in self._by_stem.get(folder, ())]:
            return links
        within = (posixpath.normpath(f"{target}/{name}") for name in ("index", "package.json"))
        stems = dict.fromkeys([target, _COMPILED.sub("", target), *within])
        paths = dict.fromkeys(path for stem in stems for path in self._by_stem.get(stem, ()))
        return [path for path in paths if path == target or _may_stand_for(path, target)]

    def exports(self, importer: str, specifier: str) -> Exports | None:
        """With those of its wildcards. None where they cannot all be named."""
        paths = self.resolve(importer, specifier) if is_relative(specifier) and "?" not in specifier else []
        if len(paths) != 1 or paths[0].endswith((*COMPONENTS, ".d.ts")) or not family_of(paths[0]):
            return None
        if (path := paths[0]) not in self._exports:
            self._exports[path] = None  # Wildcards may go round in a circle.
            own = exports_of(source_of(path, self._files.texts([path]).get(path, "")))
            others = [self.exports(path, each) for each in own.wildcards] if own else []
            if own and all(others):
                names = own.names.union(*(each.names - {"default"} for each in others if each))
                self._exports[path] = Exports(names, (), own.is_standard)
        return self._exports[path]

    def lacks_package(self, importer: str, package: str) -> bool:
        """Whether it is neither installed nor declared, and nothing suggests that it is an alias."""
        folders = list(folders_above(importer))
        if not any(posixpath.join(folder, "package.json") in self._by_stem for folder in folders):
            return False
        installed = (posixpath.join(folder, "node_modules", package) for folder in folders)
        first = package.partition("/")[0]
        named = re.compile(rf"""(["'`^\s]|@types/)({re.escape(package)}|{re.escape(first)}(?=/\*|["':]))(?![\w-])""")
        is_alias = first.lstrip("@") in self._names or any(map(named.search, self._settings))
        return not is_alias and not any(map(self._is_installed, installed))

    @cached_property
    def _names(self) -> set[str]:
        """Under a `baseUrl`, any file or folder can be imported like a package."""
        return {part.partition(".")[0] for path in self._files.paths for part in path.split("/")}

    @cached_property
    def _settings(self) -> list[str]:
        return list(self._files.texts(filter(_SETTINGS.search, self._files.paths)).values())


def _may_stand_for(path: str, target: str) -> bool:
    """A test or a stylesheet of the same stem is not the module."""
    is_code = family_of(path) == "javascript" or path.endswith((".json", ".node", ".coffee", ".flow", ".res", ".mdx"))
    rest = posixpath.basename(path).removeprefix(posixpath.basename(_COMPILED.sub("", target)))
    return is_code and not re.search(r"\.(test|spec|stories|test-d|bench)\.", rest)
