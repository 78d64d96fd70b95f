"""Landlock: the kernel lets a thread and its descendants write only below given paths."""

import errno
import os
import stat
import struct

from couldfail.sandbox.supervisor.kernel import forbid_new_privileges, syscall

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_WRITE_FILE, _TRUNCATE = 1 << 1, 1 << 14
_REMOVE_MAKE_AND_MOVE = sum(1 << bit for bit in range(4, 14))


def ruleset(paths: list[str]) -> int:
    """Raises `OSError` where the kernel has no Landlock that a suite could work under."""
    version = syscall(_CREATE_RULESET, None, 0, _ASK_VERSION)
    if version < 2:
        raise OSError(errno.ENOSYS, "before Linux 5.19 it lets no file move to another folder")
    on_files = _WRITE_FILE | (_TRUNCATE if version >= 3 else 0)
    on_folders = on_files | _REMOVE_MAKE_AND_MOVE
    rules = syscall(_CREATE_RULESET, struct.pack("Q", on_folders), 8, 0)
    for path in filter(os.path.exists, paths):
        place = os.open(path, os.O_PATH)
        rights = on_folders if stat.S_ISDIR(os.fstat(place).st_mode) else on_files
        syscall(_ADD_RULE, rules, _PATH_BENEATH, struct.pack("=Qi", rights, place), 0)
        os.close(place)
    return rules


def restrict_thread(rules: int) -> None:
    forbid_new_privileges()
    syscall(_RESTRICT_SELF, rules, 0)
