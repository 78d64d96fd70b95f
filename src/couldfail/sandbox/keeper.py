"""A parent for a process that runs hostile code: it ends all that the code started, however the run ends."""

import contextlib
import os
import signal
import sys
import time

from couldfail.sandbox.supervisor import kernel

TIMED_OUT = 124


def hide_from_own_user() -> None:
    """On Linux, processes of this user can then read neither its memory and variables, nor write to its pipes."""
    if sys.platform == "linux":
        kernel.forbid_inspection()


def go_on_under_keeper(seconds: float, parent: int) -> None:
    """Returns in a fork. The keeper ends with it, after `seconds`, or once `parent` has gone."""
    hide_from_own_user()
    if sys.platform == "linux":
        kernel.adopt_orphans()
    if not (child := os.fork()):
        return
    is_init, end, code = os.getpid() == 1, time.monotonic() + seconds, None
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    while code is None:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid == child:
            code = os.waitstatus_to_exitcode(status)
        elif time.monotonic() > end or not (is_init or os.getppid() == parent):
            code = TIMED_OUT
        elif not pid and sys.platform == "linux":
            signal.sigtimedwait([signal.SIGCHLD], 0.25)
        elif not pid:
            time.sleep(0.02)
    # The system ends the rest of a namespace with its first process.
    if not is_init:
        _end_descendants()
    os._exit(code if code >= 0 else 128 - code)


def _end_descendants() -> None:
    import psutil

    while family := psutil.Process().children(recursive=True):
        for process in family:
            with contextlib.suppress(psutil.Error):
                process.kill()
        with contextlib.suppress(ChildProcessError):
            os.wait()
