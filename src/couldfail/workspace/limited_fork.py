"""Tries native code in a fork first: in this process, nothing could interrupt it or outlive its lack of memory."""

import gc
import os
import resource
import signal
import sys
import warnings
from collections.abc import Callable


def ends_within(work: Callable[[], object], seconds: int, memory_bytes: int) -> bool:
    """Seconds of processor time, which a busy machine does not stretch. The work must have no effect outside."""
    # The fork touches no lock that another thread may hold.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if not child:
        try:
            _confine(seconds, memory_bytes)
            work()
        except MemoryError:
            os._exit(1)
        finally:
            # The caller does the work again, and meets any other error there.
            os._exit(0)
    return not os.waitpid(child, 0)[1]


def _confine(seconds: int, memory_bytes: int) -> None:
    gc.disable()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    # macOS takes no cap on memory.
    if sys.platform == "linux":
        with open("/proc/self/statm") as sizes:
            room = int(sizes.read().split()[0]) * resource.getpagesize() + memory_bytes
        most, hard = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (room if most < 0 else min(room, most), hard))
