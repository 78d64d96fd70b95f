"""Cuts a fork off from the outside world, and fixes its clock and its dice."""

from __future__ import annotations

import ctypes
import datetime
import gc
import logging
import os
import random
import resource
import socket
import stat
import struct
import sys
import time
import warnings
from collections.abc import Collection, Iterable
from typing import Any

from .. import plan
from .job import JOB

MAX_MEMORY = 512 * 2**20
"""On top of what the process already has."""
# Bound now, since tests patch these.
_open, _listdir = open, os.listdir
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_OUTSIDE = {
    **dict.fromkeys(("socket.connect", "socket.bind", "socket.sendto", "socket.getaddrinfo"), "the network"),
    **dict.fromkeys(("socket.gethostbyname", "socket.gethostbyaddr", "socket.sendmsg"), "the network"),
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn"), "another program"),
    **dict.fromkeys(("os.fork", "os.forkpty", "os.kill", "os.killpg", "builtins.input"), "another program"),
    **dict.fromkeys(("os.remove", "os.rename", "os.mkdir", "os.rmdir", "os.link", "os.symlink"), "a change to files"),
    **dict.fromkeys(("os.chmod", "os.chown", "os.truncate", "os.utime", "shutil.rmtree"), "a change to files"),
}


class Stopped(BaseException):
    """Ends a call. Few handlers catch what is no `Exception`."""


class Outside:
    """Python announces most ways out, which gives a refusal a name. The kernel's filter is what holds."""

    is_watched = False
    wanted = ""

    @classmethod
    def hear(cls, event: str, args: tuple[Any, ...]) -> None:
        if not cls.is_watched:
            return
        if event == "open" and args[2] & _WRITING and not isinstance(args[0], int):
            cls.wanted = "a change to files"
        elif event == "socket.__new__" and args[1] in (socket.AF_INET, socket.AF_INET6):
            cls.wanted = "the network"
        elif event in _OUTSIDE and not (event == "os.mkdir" and os.path.isdir(args[0])):
            cls.wanted = _OUTSIDE[event]
        else:
            return
        raise Stopped


def open_descriptors() -> dict[int, os.stat_result]:
    found = {}
    for descriptor in map(int, _listdir("/dev/fd")):
        try:
            found[descriptor] = os.fstat(descriptor)
        except OSError:
            continue  # The listing's own.
    return found


def replace_descriptor(descriptor: int, path: str, flags: int) -> None:
    """It stays open, so that its number is not given out again."""
    other = os.open(path, flags)
    os.dup2(other, descriptor)
    os.close(other)


def lose_descriptors(kept: Collection[int]) -> None:
    """Files can still be read, from a place that the parent does not share. All else leads nowhere."""
    for descriptor, facts in open_descriptors().items():
        path = f"/proc/self/fd/{descriptor}"
        if descriptor in (1, 2):
            replace_descriptor(descriptor, os.devnull, os.O_WRONLY)
        elif stat.S_ISREG(facts.st_mode) and os.access(path, os.R_OK):
            position = os.lseek(descriptor, 0, os.SEEK_CUR)
            replace_descriptor(descriptor, path, os.O_RDONLY)
            os.lseek(descriptor, position, os.SEEK_SET)
        elif descriptor not in kept:
            replace_descriptor(descriptor, os.devnull, os.O_RDONLY)


def seal() -> None:
    """Raises `OSError` if the kernel refuses. A job without a filter is for a run that is sealed as a whole."""
    plan.is_sealed = True
    sys.addaudithook(Outside.hear)
    logging.disable(sys.maxsize)
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform != "linux":
        return
    libc = ctypes.CDLL(None, use_errno=True)
    with _open("/proc/self/maps") as maps:
        areas = [([int(end, 16) for end in line.split()[0].split("-")], line.split()[1]) for line in maps]
    limit = sum(end - start for (start, end), _ in areas) + MAX_MEMORY
    if resource.getrlimit(resource.RLIMIT_AS)[1] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    # Memory that is shared with a file or another process becomes read-only.
    calls = [(libc.mprotect, start, end - start, 1) for (start, end), mode in areas if mode[1::2] == "ws"]
    code = ctypes.create_string_buffer(bytes.fromhex(JOB["seal"]))
    program = ctypes.create_string_buffer(struct.pack("HP", len(JOB["seal"]) // 16, ctypes.addressof(code)))
    if JOB["seal"]:
        # PR_SET_NO_NEW_PRIVS, then PR_SET_SECCOMP with SECCOMP_MODE_FILTER.
        calls += [(libc.prctl, 38, 1, 0), (libc.prctl, 22, 2, ctypes.addressof(program))]
    for function, *arguments in calls:
        if function(*map(ctypes.c_ulong, (*arguments, 0, 0))):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


class Chance:
    """The clock stands still unless the code sleeps, and random numbers follow from a seed."""

    def __init__(self, namespaces: Iterable[dict[str, Any]], now: float) -> None:
        self.now, self._slept, self._seed = now, 0.0, 0
        self._bytes, self._drawn = random.Random(), 0
        self._first_draws: dict[int, float] = {}
        ticks = time.monotonic()
        fakes: dict[str, Any] = {
            "time": self._time,
            "time_ns": lambda: int(self._time() * 1e9),
            "monotonic": lambda: ticks + self._slept,
            "perf_counter": lambda: ticks + self._slept,
            "sleep": self.sleep,
        }
        # A test may have put in a clock of its own.
        real = {name: getattr(time, name) for name in fakes if type(getattr(time, name)) is type(len)}
        for namespace in (vars(time), *namespaces):
            namespace.update({name: fakes[name] for name in real if namespace.get(name) is real[name]})
        if not time.timezone and "TZ" not in os.environ:
            # Under UTC, local time and universal time look alike.
            os.environ["TZ"] = "XXX-5:45"
            time.tzset()
        os.urandom = random._urandom = self._draw  # type: ignore[attr-defined]
        if sys.implementation.name == "cpython" and type(datetime.datetime) is type:
            members = gc.get_referents(vars(datetime.datetime))[0]
            members["now"] = classmethod(lambda kind, tz=None: kind.fromtimestamp(time.time(), tz))
            members["utcnow"] = classmethod(lambda kind: kind.now(datetime.timezone.utc).replace(tzinfo=None))
            ctypes.pythonapi.PyType_Modified(ctypes.py_object(datetime.datetime))

    def _time(self) -> float:
        self.told_the_time = True
        return self.now + self._slept

    def sleep(self, seconds: float) -> None:
        self._slept += seconds

    def _draw(self, size: int) -> bytes:
        if not self._drawn:
            self._bytes.seed(self._seed)
        self._drawn += size
        return self._bytes.getrandbits(8 * size + 8).to_bytes(size + 1, "big")[:size]

    def begin(self, seed: int) -> None:
        self._slept, self._seed, self._drawn, self.told_the_time = 0.0, seed, 0, False
        if seed not in self._first_draws:
            self._first_draws[seed] = random.Random(seed).random()
        random.seed(seed)

    def draws(self) -> tuple[int, float]:
        """How many secret bytes the call took, and where it left `random`. Both are 0 if it took none."""
        following = random.random()
        return self._drawn, 0 if following == self._first_draws[self._seed] else following
