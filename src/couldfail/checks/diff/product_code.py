"""Source that ships, as opposed to tests, their doubles and examples."""

import posixpath
import re
from functools import lru_cache

from couldfail.checks.diff.rule import Diff
from couldfail.core.change import FileChange
from couldfail.core.roles import Role, family_of, role_of

_TEST_SUPPORT = re.compile(
    r"(^|[/_.-])(testing|test_?(utils?|helpers?|support|kit|lib|ing)|mocks?|fakes?|fixtures?|examples?|samples?"
    r"|bench(es|marks?)?|fuzz|stories|templates?)([/_.-]|$)|(^|/)docs?(_src)?/",
    re.I,
)
_DOUBLE = re.compile(r"(^|[_.])(testing|test_?(utils?|helpers?)|mocks?|fakes?|stories)[_.]", re.I)
_HOLDS_DOUBLES = re.compile(r"test|mock|fake|fixture", re.I)
_ONLY_EXPORTS = re.compile(r"(^|/)(__init__|index|lib|mod)\.\w+$")
_MOST_READ = 400


def is_product(diff: Diff, change: FileChange) -> bool:
    if change.role is not Role.SOURCE or _DOUBLE.search(posixpath.basename(change.path)):
        return False
    folder = _support_folder(change.path)
    return folder is None or _is_imported(diff, folder, family_of(change.path))


def _support_folder(path: str) -> str | None:
    """The innermost folder whose name says that it holds no product code."""
    folders = path.split("/")[:-1]
    for depth in range(len(folders), 0, -1):
        is_domain = depth > 1 and folders[depth - 2] in ("com", "org") and folders[depth - 1] == "example"
        if _TEST_SUPPORT.search(folders[depth - 1] + "/") and not is_domain:
            return "/".join(folders[:depth])
    return None


@lru_cache(maxsize=64)
def _is_imported(diff: Diff, folder: str, family: str | None) -> bool:
    """By product code near it. A package's index may offer doubles to its users without using them."""
    name = posixpath.basename(folder)
    paths = [path for path in diff.work.paths if family_of(path) == family and not path.startswith(f"{folder}/")]
    paths.sort(key=lambda path: -len(posixpath.commonprefix([path, folder])))
    users = [
        path
        for path in paths[:_MOST_READ]
        if role_of(path) is Role.SOURCE
        and not (_support_folder(path) or _DOUBLE.search(posixpath.basename(path)))
        and not (_HOLDS_DOUBLES.search(name) and _ONLY_EXPORTS.search(path))
    ]
    word = re.escape(name)
    imports = re.compile(
        rf"""^\s*(from|import|(pub )?(use|mod)) ([\w.:]*[.:])?{word}\b|^\s*from [\w.]+ import {word}$"""
        rf"""|^[^#*/\n]*(from |require\(|import[ (])["'][^"'\n]*/{word}["'/]|^\t(\w+ )?"[\w./-]+/{word}(/[\w/]+)?"$""",
        re.M,
    )
    return any(name in text and imports.search(text) for text in diff.work.texts(users).values())
