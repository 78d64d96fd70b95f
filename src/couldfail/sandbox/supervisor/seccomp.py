"""A seccomp filter that has the kernel ask the supervisor before a command writes to a path or reaches an address.

Neither bubblewrap nor Landlock can allow loopback alone, or tell what they refused. The answer is given before the
call runs, so a program that is written to change its arguments meanwhile gets past it. It stops accidents.
"""

import errno
import os
import struct

from couldfail.sandbox.supervisor.kernel import address_of, forbid_new_privileges, ioctl, ioctl_with_number, syscall

# The numbers on x86-64 and on 64-bit Arm, which lacks the older calls.
_NUMBERS: dict[str, tuple[int, int | None]] = {
    "seccomp": (317, 277),
    "connect": (42, 203),
    "sendto": (44, 206),
    "sendmsg": (46, 211),
    "sendmmsg": (307, 269),
    "bind": (49, 200),
    "open": (2, None),
    "creat": (85, None),
    "openat": (257, 56),
    "openat2": (437, 437),
    "truncate": (76, 45),
    "mkdir": (83, None),
    "mkdirat": (258, 34),
    "mknod": (133, None),
    "mknodat": (259, 33),
    "symlink": (88, None),
    "symlinkat": (266, 36),
    "link": (86, None),
    "linkat": (265, 37),
    "unlink": (87, None),
    "rmdir": (84, None),
    "unlinkat": (263, 35),
    "rename": (82, None),
    "renameat": (264, 38),
    "renameat2": (316, 276),
    "chmod": (90, None),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "chown": (92, None),
    "lchown": (94, None),
    "fchownat": (260, 54),
    "utime": (132, None),
    "utimes": (235, None),
    "utimensat": (280, 88),
}
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
_COLUMN, _ARCHITECTURE = _MACHINES.get(os.uname().machine, (0, 0))
NAMES = {number: name for name, numbers in _NUMBERS.items() if (number := numbers[_COLUMN]) is not None}
NETWORK_CALLS = ("connect", "sendto", "sendmsg", "sendmmsg")
FILE_CALLS = tuple(name for name in NAMES.values() if name not in ("seccomp", *NETWORK_CALLS))
WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# Asked about only if this argument has one of these bits. Reading files and sending on a connection cost nothing.
_ONLY_IF = {"open": (1, WRITING_FLAGS), "openat": (2, WRITING_FLAGS), "sendto": (5, 0xFFFFFFFF)}

_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _ASK, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
_SOCKET, _SOCKET_PAIR, _IO_URING = (41, 198)[_COLUMN], (53, 199)[_COLUMN], 425
_UNIX, _DATAGRAMS = 1, 2
_SET_FILTER = 1
# Without the second, older kernels slow filtered programs down to guard them against speculation.
_NEW_LISTENER, _KEEP_SPECULATION, _IGNORE_SIGNALS = 8, 4, 32
_RECEIVE, _SEND, _ADD_FILE, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40182103, 0x40082104
_GO_ON = _SAME_PROCESSOR = _AT_THIS_NUMBER = 1


def filter_thread(calls: tuple[str, ...]) -> int:
    """Gives the file on which the questions of this thread's descendants arrive. Raises `OSError` where none can."""
    steps = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, _ARCHITECTURE), (_RETURN, 0, 0, _ALLOW), (_LOAD, 0, 0, 0)]
    for number, name in NAMES.items():
        if name in calls:
            answer = [(_RETURN, 0, 0, _ASK)]
            if name in _ONLY_IF:
                argument, bits = _ONLY_IF[name]
                answer = [(_LOAD, 0, 0, 16 + 8 * argument), (_IF_ANY_BIT, 0, 1, bits), *answer, (_RETURN, 0, 0, _ALLOW)]
            steps += [(_IF_EQUAL, 0, len(answer), number), *answer]
    steps.append((_RETURN, 0, 0, _ALLOW))
    try:
        return _install(steps, _NEW_LISTENER | _IGNORE_SIGNALS)
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
    return _install(steps, _NEW_LISTENER)  # Before Linux 5.19.


def disconnect_thread() -> int:
    """Leaves this thread's descendants only Unix streams, and no `connect`. The kernel decides that by itself.

    Node talks to its children through pairs of sockets, and tsx does not start unless it can listen on one.
    """
    allow, refuse = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _FAIL | errno.EACCES)
    steps = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, _ARCHITECTURE), refuse, (_LOAD, 0, 0, 0)]
    for number in (_NUMBERS["connect"][_COLUMN] or 0, _IO_URING):
        steps += [(_IF_EQUAL, 0, 1, number), refuse]
    steps += [(_IF_EQUAL, 2, 0, _SOCKET), (_IF_EQUAL, 1, 0, _SOCKET_PAIR), allow]
    steps += [(_LOAD, 0, 0, 16), (_IF_EQUAL, 0, 3, _UNIX), (_LOAD, 0, 0, 24), (_IF_ANY_BIT, 1, 0, _DATAGRAMS)]
    return _install([*steps, allow, refuse], 0)


def _install(steps: list[tuple[int, int, int, int]], flags: int) -> int:
    if not _ARCHITECTURE:
        raise OSError(errno.ENOSYS, "the numbers of this processor's calls are not known")
    code = b"".join(struct.pack("HBBI", *step) for step in steps)
    program = struct.pack("HP", len(steps), address_of(code))
    forbid_new_privileges()
    return syscall(_NUMBERS["seccomp"][_COLUMN] or 0, _SET_FILTER, flags | _KEEP_SPECULATION, program)


def allowing(calls: list[list[int]]) -> bytes | None:
    """A filter that refuses all but these calls, opening to read, and sending on a connection."""
    allow, refuse = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _FAIL | errno.EPERM)
    steps = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, _ARCHITECTURE), refuse, (_LOAD, 0, 0, 0)]
    for number in (number for numbers in calls for number in numbers[_COLUMN : _COLUMN + 1]):
        steps += [(_IF_EQUAL, 0, 1, number), allow]
    for number, name in NAMES.items():
        if name in _ONLY_IF:
            argument, bits = _ONLY_IF[name]
            steps += [(_IF_EQUAL, 0, 4, number), (_LOAD, 0, 0, 16 + 8 * argument), (_IF_ANY_BIT, 0, 1, bits)]
            steps += [refuse, allow]
    return b"".join(struct.pack("HBBI", *step) for step in (*steps, refuse)) if _ARCHITECTURE else None


def answer_on_the_callers_processor(listener: int) -> None:
    """Waking another processor for each question takes longer than the answer. Linux has this from 6.6."""
    try:
        ioctl_with_number(listener, _SET_FLAGS, _SAME_PROCESSOR)
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise


def next_question(listener: int) -> tuple[int, int, str, tuple[int, ...]]:
    """Its id, the thread that asks, the call and its arguments. Raises `FileNotFoundError` if that thread has gone."""
    question, thread, _, number, _, _, *arguments = struct.unpack("QIIiIQ6Q", ioctl(listener, _RECEIVE, bytes(80)))
    return question, thread, NAMES[number], tuple(arguments)


def answer(listener: int, question: int, error: int, *, is_done: bool = False) -> None:
    """With no error, the call goes ahead, unless it has been done for the caller."""
    ioctl(listener, _SEND, struct.pack("QqiI", question, 0, -error, 0 if error or is_done else _GO_ON))


def replace_file(listener: int, question: int, ours: int, theirs: int, flags: int) -> None:
    """In the thread that asks. Linux has this from 5.9."""
    ioctl(listener, _ADD_FILE, struct.pack("QIIII", question, _AT_THIS_NUMBER, ours, theirs, flags & os.O_CLOEXEC))
