"""The files outside the tree that runs have read, so that an edit of one outdates what was cached.

The record starts with the time at which it was begun, which is part of every cache key. Runs only add to it, which
leaves the keys alone. Once a file in it has changed, it is begun anew.
"""

import os
import stat
import time
from collections.abc import Iterable
from pathlib import Path

from couldfail.workspace.state import write_atomically

_CODE = (".py", ".so", ".pth", ".js", ".cjs", ".mjs", ".node", ".ts")
_MOST_DATA_FILES = 2_000
"""Of one run, so that a suite which reads a whole data set does not slow every later answer."""
_IN_DOUBT = b"?"


class Loaded:
    def __init__(self, record: Path) -> None:
        self._record = record
        self._opened = time.time_ns()
        # No path holds a zero byte, and each field ends with one.
        begun, *fields = record.read_bytes().split(b"\0") if record.exists() else [b""]
        paths, stamps = fields[:-1:2], fields[1::2]
        if begun.isdigit() and fields[-1:] == [b""] and list(map(_stamp, paths)) == stamps:
            self.begun, self._known = int(begun), set(paths)
        else:
            self.begun, self._known = self._opened, set()
            write_atomically(record, b"%d\0" % self.begun)

    def note(self, in_place: Iterable[str], copied: Iterable[str]) -> None:
        """The run read `copied` in its scratch copy, which is sure to match them only as of the record's beginning."""
        since = dict.fromkeys(in_place, self._opened) | dict.fromkeys(copied, self.begun)
        data = sorted(path for path in since if not path.endswith(_CODE) and os.path.isfile(path))
        lines = []
        for name in (*(path for path in since if path.endswith(_CODE)), *data[:_MOST_DATA_FILES]):
            path = os.fsencode(name)
            # What is gone was the run's own, or was only looked for.
            if path in self._known or not (stamp := _stamp(path)):
                continue
            if int(stamp.partition(b" ")[0]) > since[name]:
                # Data is what the run itself wrote. Code was edited meanwhile, and the run may have seen either state.
                if not name.endswith(_CODE):
                    continue
                stamp = _IN_DOUBT
            self._known.add(path)
            lines.append(b"%b\0%b\0" % (path, stamp))
        if lines:
            with self._record.open("ab", buffering=0) as record:
                record.write(b"".join(lines))


def _stamp(path: bytes) -> bytes:
    """Empty where there is no file to read."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return b""
    # uv and pnpm link one file into many projects, and each new link moves its ctime.
    changed = status.st_ctime_ns if status.st_nlink == 1 else status.st_mtime_ns
    return b"%d %d %d" % (changed, status.st_size, status.st_ino) if stat.S_ISREG(status.st_mode) else b""
