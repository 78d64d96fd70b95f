"""Files in which nothing changed but the project's own version."""

import posixpath
import re

from couldfail.core.change import FileChange

_NUMBER = r"v?\d+\.\d+[\w.+-]*"
_VALUE = rf"""(["'])({_NUMBER})\2|\(\d+, \d+[\w, "']*\)"""
_CONSTANT = re.compile(
    r"(?:(?:export|pub|public|static|final|const|let|var|String) )*(?:exports\.)?"
    rf"((?:__version__ = )?(?:__version(?:_info|_tuple)?__|version(?:_info)?))(?: ?:[^=]{{1,30}}"
    rf"| string)? *= *(?:{_VALUE});? *(?:(?:#|//).*)?",
    re.I,
)
_HOLDS_VERSION = re.compile(r"_*(version|about|meta)_*(\.\w+)?", re.I)


def only_version_changed(change: FileChange, manifests: str) -> bool:
    """`manifests` is what the change adds to the project's manifests. Any module may have a `VERSION` of its format."""
    name, folder = posixpath.basename(change.path), posixpath.dirname(change.path)
    old, new = (list(filter(None, text.split("\n"))) for text in (change.removed_text(), change.added_text()))
    if not old or len(old) != len(new) or change.old_path != change.path:
        return False
    if name.lower() in ("version", "version.txt"):
        return all(re.fullmatch(_NUMBER, line.strip()) for line in old + new)
    is_its_place = _HOLDS_VERSION.fullmatch(name) or (
        name.startswith("__init__.") and folder.removeprefix("src/").count("/") == 0
    )
    for before, after in zip(map(_CONSTANT.fullmatch, old), map(_CONSTANT.fullmatch, new), strict=True):
        if not before or not after or before[1] != after[1]:
            return False
        if not (after[1].startswith("__") or is_its_place or (after[3] and after[3].lstrip("v") in manifests)):
            return False
    return True
