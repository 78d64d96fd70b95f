"""Runs a case in a forked child that has little memory and little processor time."""

import faulthandler
import math
import os
import pickle
import resource
import signal
import sys
import traceback

import psutil
import pytest

_WAITING_SECONDS = 120
"""Only for a child that blocks, and so uses no processor time."""


def capped(case, *args, mebibytes=512, seconds=10):
    """Gives what `case(*args)` returns, or raises what it raises. Both must pickle.

    `mebibytes` is on top of what the process already has. `seconds` is processor time, which a busy machine does not
    stretch: set it at ten times what the case needs. Build a large input inside the case, so that it dies with it.
    """
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            os.close(reading)
            _cap(mebibytes, seconds)
            with open(writing, "wb") as answer:
                answer.write(_outcome(case, args))
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as answer:
        outcome = answer.read()
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if code or not outcome:
        causes = {-signal.SIGXCPU: f"used over {seconds} s of processor time", -signal.SIGALRM: "blocked"}
        pytest.fail(f"the case {causes.get(code, f'died with status {code}')}", pytrace=False)
    raised, value = pickle.loads(outcome)
    if raised and isinstance(value, MemoryError):
        pytest.fail(f"the case used over {mebibytes} MiB\n{raised}", pytrace=False)
    if raised:
        value.add_note(raised)
        raise value
    return value


def refusal(error, case, *args, **caps):
    """The message with which the case raises this error, under the caps."""
    with pytest.raises(error) as raised:
        capped(case, *args, **caps)
    return str(raised.value)


def sparse(path, size, start=b""):
    """A file of this size that takes no room."""
    with open(path, "wb") as file:
        file.write(start)
        file.truncate(size)
    return path


def _cap(mebibytes, seconds):
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (math.ceil(seconds), math.ceil(seconds) + 1))
    # macOS takes no cap on memory.
    if sys.platform == "linux":
        room, hard = psutil.Process().memory_info().vms + mebibytes * 2**20, resource.getrlimit(resource.RLIMIT_AS)[1]
        resource.setrlimit(resource.RLIMIT_AS, (room if hard < 0 else min(room, hard), hard))
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(_WAITING_SECONDS)


def _outcome(case, args):
    try:
        return pickle.dumps(("", case(*args)))
    except BaseException as error:
        where = traceback.format_exc(limit=-12)
        try:
            return pickle.dumps((where, pickle.loads(pickle.dumps(error))))
        except Exception:
            return pickle.dumps((where, AssertionError(repr(error))))
