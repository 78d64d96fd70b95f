"""How many imports lie between each file and a change. It goes by names, and so errs towards too many files."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from couldfail.core.roles import family_of
from couldfail.runners.workspaces import javascript

_PYTHON_IMPORT = re.compile(r"^[ \t]*(?:from +(\.*)([\w.]*) +)?import +(\([^)]*\)|[^\n#]*)", re.M)
_STANDS_FOR_ITS_FOLDER = ("__init__", "index")
_ALIAS = re.compile(r"^[@~#$][\w-]*/(?=.)")


def distances(texts: Mapping[str, str], changed: Collection[str]) -> dict[str, int]:
    """`texts` has the files that may import. One that does not lead to the change is left out."""
    providers: dict[str, list[str]] = defaultdict(list)
    for path in {*texts, *changed}:
        parts = _module_of(path).split("/")
        for start in range(len(parts)):
            providers["/".join(parts[start:])].append(path)
    importers: dict[str, set[str]] = defaultdict(set)
    for path, text in texts.items():
        for name in set(_in_python(path, text) if family_of(path) == "python" else _in_javascript(path, text)):
            for provider in providers.get(name, ()):
                importers[provider].add(path)
    found, level = dict.fromkeys(changed, 0), set(changed)
    while level := {user for path in level for user in importers[path] if user not in found}:
        found |= dict.fromkeys(level, max(found.values()) + 1)
    return found


def _module_of(path: str) -> str:
    stem = posixpath.splitext(path)[0]
    folder, name = posixpath.split(stem)
    return folder if name in _STANDS_FOR_ITS_FOLDER and folder else stem


def _in_python(path: str, text: str) -> Iterator[str]:
    for dots, module, imported in _PYTHON_IMPORT.findall(text):
        start = [*(path.split("/")[: -len(dots)] if dots else ()), *filter(None, module.split("."))]
        yield "/".join(start)
        yield from ("/".join([*start, *name.split(".")]) for name in re.findall(r"(?:^|[(,])\s*([\w.]+)", imported))


def _in_javascript(path: str, text: str) -> Iterator[str]:
    for target in javascript.IMPORT.findall(text):
        if target.startswith("."):
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        name = _ALIAS.sub("", target)
        # `./cart.models` has no suffix, and the package `@shop/cart` mostly starts at `cart/src/index`.
        yield from (name, _module_of(name), f"{name}/src")
