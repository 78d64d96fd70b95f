"""When a file was made, which Python does not tell on Linux."""

import ctypes
import os
import struct
import sys
from pathlib import Path

_CURRENT_FOLDER, _BIRTH_TIME, _STATX_BYTES, _BIRTH_OFFSET = -100, 0x800, 256, 80


def birth_time(path: Path) -> int | None:
    """In nanoseconds since the epoch. None where the system or the file system does not keep it."""
    if sys.platform != "linux":
        return int(getattr(path.stat(), "st_birthtime", 0) * 10**9) or None
    statx, answer = getattr(ctypes.CDLL(None), "statx", None), ctypes.create_string_buffer(_STATX_BYTES)
    if statx is None or statx(_CURRENT_FOLDER, os.fsencode(path), 0, _BIRTH_TIME, answer):
        return None
    (filled,), (seconds, nanoseconds) = struct.unpack_from("I", answer), struct.unpack_from("qI", answer, _BIRTH_OFFSET)
    return (seconds * 10**9 + nanoseconds or None) if filled & _BIRTH_TIME else None
