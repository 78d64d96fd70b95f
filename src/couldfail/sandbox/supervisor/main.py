"""Starts the commands of one sandbox, so that they share its overlay, and ends all that they leave running.

It ends when its input does, and so also when couldfail is killed.
"""

from __future__ import annotations

import _thread
import os
import sys

from couldfail.sandbox.supervisor.messages import receive, send

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_ON_LINUX = sys.platform == "linux"
if _ON_LINUX:
    from couldfail.sandbox.supervisor import kernel, landlock, seccomp
    from couldfail.sandbox.supervisor.guard import Guard

_SIGKILL = 9
_IGNORED_BY_PYTHON = (13, 25)
"""SIGPIPE and SIGXFSZ."""
_END_MARKED = "import sys; from couldfail.workspace.process import end_marked; end_marked(sys.argv[1])"


class _Supervisor:
    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = settings
        self._landlock = None if settings["landlock"] is None else landlock.ruleset(settings["landlock"])
        is_guarded = settings["guard"] and _can_guard()
        self._guard = Guard(settings["places"], settings["hosts"], alone=settings["alone"]) if is_guarded else None
        # Elsewhere, Seatbelt's profile does it.
        self._sealed = settings["sealed"] and (not _ON_LINUX or _can_seal())
        self._commands: set[int] = set()
        self._ending = False
        self._turn, self._has_children = _thread.allocate_lock(), _thread.allocate_lock()

    def serve(self) -> None:
        if _ON_LINUX:
            kernel.adopt_orphans()
        _in_a_thread(self._reap)
        send(1, "ready", os.getpid(), self._guard is not None, self._sealed, _ON_LINUX and _kernel() >= (5, 9))
        while True:
            request, *details = receive(0)
            with self._turn:
                if request == "start":
                    send(1, *self._start(*details))
                else:
                    refusals = self._guard.refusals if self._guard else {}
                    send(1, "refusals", [refusals.popitem()[0] for _ in range(len(refusals))][::-1])

    def _start(
        self, argv: list[bytes], cwd: str, env: dict[bytes, bytes], log: str, guarded: list[str], diverted: Any
    ) -> tuple[Any, ...]:
        calls = tuple(
            name
            for kind in guarded
            if self._guard
            for name in (seccomp.FILE_CALLS if kind == "write" else seccomp.NETWORK_CALLS)
        ) + (("connect",) if diverted else ())

        def confined_start() -> int:
            # Landlock and seccomp bind only the thread that asks, so the others can still see and clean up.
            if self._landlock is not None:
                landlock.restrict_thread(self._landlock)
            if self._sealed and _ON_LINUX:
                seccomp.disconnect_thread()
            if self._guard and calls:
                listeners.append(seccomp.filter_thread(calls))
            streams = [(os.POSIX_SPAWN_DUP2, file, number) for number, file in enumerate((nothing, output, output))]
            return os.posix_spawn(argv[0], argv, env, file_actions=streams, setpgroup=0, setsigdef=_IGNORED_BY_PYTHON)

        listeners: list[int] = []
        nothing, output = os.open(os.devnull, os.O_RDWR), os.open(log, os.O_WRONLY | os.O_APPEND)
        try:
            os.chdir(cwd)
            pid = _result_in_a_thread(confined_start)
        except OSError as error:
            return "failed", f"{error.strerror}: {os.fsdecode(error.filename or '')}"
        finally:
            os.close(nothing)
            os.close(output)
        if self._guard and listeners:
            _in_a_thread(self._guard.serve, listeners[0], guarded, diverted)
        self._commands.add(pid)
        if self._has_children.locked():
            self._has_children.release()
        return "started", pid

    def _reap(self) -> None:
        while True:
            try:
                pid, status = os.wait()
            except ChildProcessError:
                self._has_children.acquire()
                continue
            with self._turn:
                if pid in self._commands and not self._ending:
                    send(1, "ended", pid, os.waitstatus_to_exitcode(status))

    def end(self) -> None:
        self._ending = True
        if not _ON_LINUX:
            # Only Linux hands orphans over. Elsewhere they are found by their mark.
            os.execv(sys.executable, [sys.executable, "-P", "-c", _END_MARKED, self._settings["mark"]])
        _end_children()
        for path in [*self._settings["throwaway"], *(self._guard.added if self._guard else ())]:
            _remove(path)


def _can_guard() -> bool:
    """Not where programs may not be inspected, nor under a sandbox that has the one listener there can be."""
    scope = "/proc/sys/kernel/yama/ptrace_scope"
    if os.path.exists(scope):
        with open(scope, "rb") as file:
            if int(file.read()) > 1:
                return False
    # Before Linux 5.5 a call could be refused, but not let through.
    if _kernel() < (5, 5):
        return False
    try:
        os.close(_result_in_a_thread(lambda: seccomp.filter_thread(())))
    except OSError:
        return False
    return True


def _kernel() -> tuple[int, ...]:
    return tuple(int(part) for part in os.uname().release.replace("-", ".").split(".")[:2])


def _can_seal() -> bool:
    try:
        _result_in_a_thread(seccomp.disconnect_thread)
    except OSError:
        return False
    return True


def _in_a_thread(work: Callable[..., None], *arguments: object) -> None:
    def or_end() -> None:
        try:
            work(*arguments)
        except BrokenPipeError:
            pass  # couldfail has gone, which the main thread sees too.
        except BaseException:
            # Commands would wait for this thread for ever.
            sys.excepthook(*sys.exc_info())
            os._exit(1)

    _thread.start_new_thread(or_end, ())


def _result_in_a_thread(work: Callable[[], int]) -> int:
    results: list[int | OSError] = []
    done = _thread.allocate_lock()

    def run() -> None:
        try:
            results.append(work())
        except OSError as error:
            results.append(error)
        done.release()

    done.acquire()
    _in_a_thread(run)
    done.acquire()
    if isinstance(results[0], OSError):
        raise results[0]
    return results[0]


def _end_children() -> None:
    """Their own children come to this process as they die, and are next."""
    while True:
        try:
            os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return
        for pid in filter(str.isdigit, os.listdir("/proc")):
            try:
                with open(f"/proc/{pid}/stat", "rb") as facts:
                    if int(facts.read().rpartition(b")")[2].split()[1]) == os.getpid():
                        os.kill(int(pid), _SIGKILL)
                        os.waitpid(int(pid), 0)
            except (FileNotFoundError, ProcessLookupError, ChildProcessError, PermissionError, IndexError):
                continue  # It has ended, or is another user's.


def _remove(path: str) -> None:
    """Follows no link. The library's `rmtree` takes longer to import than most runs leave to remove."""
    if os.path.isdir(path) and not os.path.islink(path):
        os.chmod(path, 0o700)
        for name in os.listdir(path):
            _remove(f"{path}/{name}")
        os.rmdir(path)
    elif os.path.lexists(path):
        os.unlink(path)


def main() -> None:
    try:
        supervisor = _Supervisor(receive(0)[0])
    except OSError as error:
        sys.exit(error.strerror)
    try:
        supervisor.serve()
    except (EOFError, BrokenPipeError):
        supervisor.end()
    os._exit(0)
