"""Gives each fork the files that start-up left, and none that an earlier fork did."""

from __future__ import annotations

import fcntl
import os
import shutil
import stat

from .. import plan
from .changes import StaleError
from .record import RECORD

_MOST_BYTES = 32 * 2**20


class Files:
    """Raises `StaleError` if the process holds something that its forks cannot share."""

    def __init__(self) -> None:
        self._folders = [path for path in RECORD.written if os.path.isdir(path)]
        paths = [path for path in RECORD.written if os.path.isfile(path)]
        if sum(map(os.path.getsize, paths)) > _MOST_BYTES:
            raise StaleError("its start-up writes large files")
        self._contents = {path: _content(path) for path in paths}
        self._positions: dict[int, int] = {}
        for descriptor in map(int, os.listdir("/proc/self/fd")):
            if descriptor > 2 and os.path.exists(f"/proc/self/fd/{descriptor}"):
                self._note(descriptor)

    def _note(self, descriptor: int) -> None:
        facts, flags = os.fstat(descriptor), fcntl.fcntl(descriptor, fcntl.F_GETFL)
        if not (stat.S_ISREG(facts.st_mode) or stat.S_ISCHR(facts.st_mode) or stat.S_ISDIR(facts.st_mode)):
            raise StaleError("its start-up opens a connection or a pipe")
        if stat.S_ISREG(facts.st_mode) and facts.st_nlink:
            if flags & os.O_RDWR:
                raise StaleError("its start-up opens a database file")
            self._positions[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)

    def restore(self) -> None:
        for folder in self._folders:
            os.makedirs(folder, exist_ok=True)
        for path, content in self._contents.items():
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "wb") as file:
                file.write(content)
        for descriptor, position in self._positions.items():
            os.lseek(descriptor, position, os.SEEK_SET)


def _content(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def remove_leftovers() -> bool:
    """Of the last fork, outside the copy. False if it has changed a file that was there before."""
    notes = os.path.join(plan.FOLDER, "written")
    lines = [line.split(b"\t", 1) for line in _content(notes).splitlines()] if os.path.exists(notes) else []
    made = [line[1] for line in lines if line[0] == b"made"]
    for path in made:
        if os.path.isdir(path) and not os.path.islink(path):
            shutil.rmtree(path, ignore_errors=True)
        elif os.path.lexists(path):
            os.unlink(path)
    changed = (line[1] for line in lines if line[0] == b"changed")
    return not any(map(os.path.lexists, made)) and all(path.startswith(tuple(made)) for path in changed)
