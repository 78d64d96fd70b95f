"""What other installed packages add through entry points."""

import os
import sys
from functools import cache
from pathlib import Path
from typing import Any

from couldfail.core.errors import UnavailableError


@cache
def plugins(group: str) -> dict[str, Any]:
    """By name. One that does not load is an error: a check that silently lacked it could pass."""
    if not _is_mentioned(group):
        return {}
    from importlib.metadata import entry_points

    loaded = {}
    for point in sorted(entry_points(group=group), key=lambda point: point.name):
        try:
            loaded[point.name] = point.load()
        except Exception as error:
            why = f"{type(error).__name__}: {error}"
            raise UnavailableError(f"the plug-in {point.name} ({point.value}) does not load: {why}") from error
    return loaded


def _is_mentioned(group: str) -> bool:
    """The library takes 70 ms to say that there is none, and a search for the group's name takes 2."""
    folders = (Path(folder) for folder in sys.path if os.path.isdir(folder))
    files = (file for folder in folders for file in folder.glob("*-info/entry_points.txt"))
    return any(group.encode() in file.read_bytes() for file in files)
