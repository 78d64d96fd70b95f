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
    # The library takes 70 ms to say that there is none, and a search for the groups' names takes 2.
    if not plugin_packages():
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


@cache
def plugin_packages() -> tuple[str, ...]:
    """The file of entry points of each installed package that has a group of couldfail's."""
    folders = (Path(folder) for folder in sys.path if os.path.isdir(folder))
    files = (file for folder in folders for file in folder.glob("*-info/entry_points.txt"))
    return tuple(str(file) for file in files if b"[couldfail." in file.read_bytes())
