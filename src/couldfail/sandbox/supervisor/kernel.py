"""Calls of Linux that Python has no function for."""

import ctypes
import os

_DUMPABLE, _CHILD_SUBREAPER, _NO_NEW_PRIVILEGES = 4, 36, 38
_LIBC = ctypes.CDLL(None, use_errno=True)


def syscall(number: int, *arguments: int | bytes | None) -> int:
    return _checked(_LIBC.syscall(*(ctypes.c_long(a) if isinstance(a, int) else a for a in (number, *arguments))))


def address_of(data: bytes) -> int:
    return ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value or 0


def ioctl(file: int, request: int, data: bytes) -> bytes:
    """Gives `data` as the kernel left it."""
    buffer = ctypes.create_string_buffer(data, len(data))
    _checked(_LIBC.ioctl(file, ctypes.c_ulong(request), buffer))
    return buffer.raw


def ioctl_with_number(file: int, request: int, number: int) -> None:
    _checked(_LIBC.ioctl(file, ctypes.c_ulong(request), ctypes.c_ulong(number)))


def adopt_orphans() -> None:
    _prctl(_CHILD_SUBREAPER, 1)


def forbid_new_privileges() -> None:
    _prctl(_NO_NEW_PRIVILEGES, 1)


def forbid_inspection() -> None:
    _prctl(_DUMPABLE, 0)


def _prctl(option: int, value: int) -> None:
    _checked(_LIBC.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
