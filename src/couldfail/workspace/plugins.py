"""What other installed packages add through entry points."""

import os
import sys
from collections.abc import Iterator
from functools import cache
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
    return tuple(file for folder in sys.path for file in _entry_point_files(folder) if _names_us(file))


def _entry_point_files(folder: str) -> Iterator[str]:
    """Without `pathlib`, whose search takes three times as long, at every cached answer."""
    if os.path.isdir(folder) and os.access(folder, os.R_OK):
        files = (f"{folder}/{name}/entry_points.txt" for name in os.listdir(folder) if name.endswith("-info"))
        yield from filter(os.path.exists, files)


def _names_us(file: str) -> bool:
    with open(file, "rb", buffering=0) as entry_points:
        return b"[couldfail." in entry_points.read()
