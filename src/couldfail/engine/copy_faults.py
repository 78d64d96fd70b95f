"""Failures that are owed to the scratch copy: the checkout has a file that the copy lacks."""

import os
import re
from pathlib import Path

from couldfail.core.verdict import Gap, Reason

_PATH = re.compile(r"""(?<=["'`‘])[^"'`’\n]{1,300}(?=["'`’])|[\w.@+-]{0,100}(?:/[\w.@+-]{1,100}){1,30}""")  # noqa: RUF001
_NOT_FOUND = re.compile(
    r"(?i)no such file|ENOENT|not found|cannot find|can't open|does not exist|unable to open|not a dir"
)
_LINES_READ = 50


def lacking_in_copy(failure: str, checkout: Path, copy: Path, folder: str) -> Gap | None:
    lines = [line[:1000] for line in failure.split("\n") if _NOT_FOUND.search(line)][:_LINES_READ]
    for named in dict.fromkeys(word for line in lines for word in _PATH.findall(line) if "\0" not in word):
        # Messages have lost the copy's root, so a path may start at either folder.
        for path in (os.path.normpath(copy / start / named) for start in (folder, "")):
            inside = os.path.relpath(path, copy)
            if inside.startswith("../../") and os.path.isabs(named):
                continue
            if os.path.exists(checkout / inside) and not os.path.lexists(path):
                return _gap(inside)
    return None


def _gap(path: str) -> Gap:
    if path.startswith("../"):
        summary = f"the cause is couldfail's scratch copy, which lacks {path}, as that lies outside the repository"
        return Gap(Reason.UNAVAILABLE, summary, "Name it by its full path, or make it in `setup` in couldfail.toml.")
    summary = f"the cause is couldfail's scratch copy, which leaves out {path}"
    return Gap(Reason.UNAVAILABLE, summary, "Name it under `copy` in couldfail.toml, or make it in `setup`.")
