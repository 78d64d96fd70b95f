"""Starts the one program that an idle hook needs. `subprocess` would take longer to import than that takes to run."""

import os
import select
import signal
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Self

from couldfail.core.errors import UnavailableError


class Started:
    """It runs while the caller does other work, and is ended with its group if its output is not waited for."""

    def __init__(self, argv: Sequence[str], env: Mapping[str, str], timeout: float) -> None:
        self._program, self._timeout, self._ended = argv[0], timeout, False
        self._output, theirs = os.pipe()
        silenced = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 2)]
        try:
            # Many builds of Python cannot give it a session. With SIGTTIN blocked, it cannot read the terminal either.
            self._pid = os.posix_spawnp(
                argv[0],
                [*argv],
                env,
                file_actions=[(os.POSIX_SPAWN_DUP2, theirs, 1), *silenced],
                setpgroup=0,
                setsigmask=[signal.SIGTTIN],
                setsigdef=[signal.SIGPIPE, signal.SIGXFSZ],
            )
        except OSError as error:
            os.close(self._output)
            raise not_started(argv[0], error) from error
        finally:
            os.close(theirs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._output)
        if not self._ended:
            kill_group(self._pid)
            self._wait()

    def output(self) -> bytes | None:
        """None if the program failed."""
        parts, end, waiting = [], time.monotonic() + self._timeout, select.poll()
        waiting.register(self._output, select.POLLIN)
        while (left := end - time.monotonic()) > 0 and waiting.poll(left * 1000):
            if part := os.read(self._output, 2**16):
                parts.append(part)
            elif (code := self._wait()) >= 0:
                return None if code else b"".join(parts)
            else:
                break
        raise no_answer(self._program, self._timeout)

    def _wait(self) -> int:
        try:
            code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        except ChildProcessError:
            code = 1  # Our parent has us ignore SIGCHLD, so nothing shows that it succeeded.
        self._ended = True
        return code


def not_started(program: str, error: OSError) -> UnavailableError:
    return UnavailableError(f"could not start {program}: {error.strerror}: {error.filename}")


def no_answer(program: str, timeout: float) -> UnavailableError:
    return UnavailableError(f"{program} was killed, or gave no answer within {timeout:g} s")


def kill_group(pid: int) -> None:
    # macOS answers EPERM for a group that holds only zombies.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)
