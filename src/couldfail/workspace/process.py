"""The one way to start a process, outside an idle hook."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import IO, TYPE_CHECKING, NamedTuple

from couldfail.workspace.quick_process import kill_group as _kill_group
from couldfail.workspace.quick_process import no_answer, not_started

if TYPE_CHECKING:
    from pathlib import Path

    import psutil

MARK_VARIABLE = "COULDFAIL_MARK"
"""Inherited by every descendant of a run, so that those which leave its process group can still be found."""
MAX_LOG_BYTES = 256 * 2**20
_TO_END_SECONDS = 60


class Captured(NamedTuple):
    code: int
    stdout: bytes
    stderr: bytes

    @property
    def complaint(self) -> str:
        lines = self.stderr.decode(errors="replace").strip().splitlines()
        return next((line for line in lines if line.startswith(("fatal:", "error:"))), lines[-1] if lines else "")


class Finished(NamedTuple):
    code: int
    """Negative when a signal ended it."""
    seconds: float
    stopped: str | None = None
    """Which limit made us end it: `time` or `output`."""


class _Lifeline:
    """A shell that waits on a pipe from this process. If that is killed, the shell ends the run that it leaves."""

    _ENDING = "import sys; from couldfail.workspace.process import end_marked; end_marked(sys.argv[1])"
    _SCRIPT = 'read -r _ && exit; kill -s KILL -- "-$1"; [ -z "$2" ] || exec "$3" -P -c "$4" "$2"'

    def __init__(self, group: int, env: Mapping[str, str]) -> None:
        argv = [
            "/bin/sh",
            "-c",
            self._SCRIPT,
            "sh",
            str(group),
            env.get(MARK_VARIABLE, ""),
            sys.executable,
            self._ENDING,
        ]
        own = {name: os.environ[name] for name in ("PYTHONPATH", "HOME") if name in os.environ}
        try:
            self._shell = _start(argv, "/", own, subprocess.PIPE, subprocess.DEVNULL, subprocess.DEVNULL)
        except BaseException:
            _kill_group(group)
            raise

    def release(self) -> None:
        self._shell.communicate(b"\n")


_lifelines: dict[int, _Lifeline] = {}


def _start(
    argv: Sequence[str],
    cwd: "Path | str",
    env: Mapping[str, str],
    stdin: int,
    stdout: int | IO[bytes],
    stderr: int | IO[bytes],
    user: tuple[int, int] | None = None,
) -> subprocess.Popen[bytes]:
    words, variables = [*map(encoded, argv)], {encoded(name): encoded(value) for name, value in env.items()}
    try:
        return subprocess.Popen(
            words,
            cwd=cwd,
            env=variables,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
            user=user and user[0],
            group=user and user[1],
            extra_groups=[] if user else None,
        )
    except OSError as error:
        raise not_started(argv[0], error) from error


@lru_cache(maxsize=1024)
def encoded(text: str) -> bytes:
    """Cached, as a run starts git dozens of times with the same variables."""
    try:
        return os.fsencode(text)
    except UnicodeEncodeError:
        # The locale cannot spell it, so it came from one of the user's files, and those are UTF-8.
        return text.encode(errors="surrogateescape")


def capture(
    argv: Sequence[str],
    *,
    cwd: "Path | str",
    env: Mapping[str, str],
    stdin: bytes | None = None,
    timeout: float = 900,
    user: tuple[int, int] | None = None,
) -> Captured:
    """For tools whose output we read, such as git. `user` is a user's id and a group's."""
    feed = subprocess.DEVNULL if stdin is None else subprocess.PIPE
    ended = _collected(_start(argv, cwd, env, feed, subprocess.PIPE, subprocess.PIPE, user), stdin, timeout)
    if ended.code < 0:
        raise no_answer(argv[0], timeout)
    return ended


def _collected(child: subprocess.Popen[bytes], stdin: bytes | None, timeout: float) -> Captured:
    with child:
        # A timer, because waiting with a timeout polls and adds a millisecond or two to every git call.
        timer = threading.Timer(timeout, _kill_group, [child.pid])
        timer.daemon = True
        timer.start()
        try:
            stdout, stderr = child.communicate(stdin)
        except BaseException:
            _kill_group(child.pid)
            raise
        finally:
            timer.cancel()
    return Captured(child.returncode, stdout, stderr)


def converse(
    argv: Sequence[str], request: bytes, *, cwd: "Path | str", env: Mapping[str, str], until: Callable[[bytes], bool]
) -> list[bytes]:
    """For a server that ends with its stdin. Gives its lines, stderr's too, up to the one awaited or for 30 s."""
    lines = []
    with _start(argv, cwd, env, subprocess.PIPE, subprocess.PIPE, subprocess.STDOUT) as child:
        assert child.stdin and child.stdout
        timer = threading.Timer(30, _kill_group, [child.pid])
        timer.start()
        try:
            # What a server says as it dies tells more than the broken pipe.
            with contextlib.suppress(BrokenPipeError):
                os.write(child.stdin.fileno(), request)
            for line in child.stdout:
                lines.append(line)
                if until(line):
                    break
            child.stdin.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(2)
        finally:
            timer.cancel()
            _kill_group(child.pid)
    return lines


class Piped:
    """A process of our own that is spoken to through two pipes, and that ends when its input does."""

    def __init__(self, argv: Sequence[str]) -> None:
        # It must spell file names as this process does.
        env = {name: value for name, value in os.environ.items() if name == "LANG" or name.startswith("LC_")}
        self._child = _start(argv, "/", env, subprocess.PIPE, subprocess.PIPE, subprocess.PIPE)
        assert self._child.stdin and self._child.stdout
        self.input, self.output = self._child.stdin.fileno(), self._child.stdout.fileno()
        self._ended: Captured | None = None

    def end(self) -> Captured:
        self._ended = self._ended or _collected(self._child, None, _TO_END_SECONDS)
        return self._ended


def supervise(
    command: str, *, cwd: "Path | str", env: Mapping[str, str], log: "Path", timeout: float, tick: Callable[[], None]
) -> Finished:
    """Run a shell command of our own, with no sandbox."""
    with log.open("ab") as output:
        child = _start(["/bin/sh", "-c", command], cwd, env, subprocess.DEVNULL, output, output)
    lifeline = _Lifeline(child.pid, env)
    waiter = threading.Thread(target=child.wait, daemon=True)
    waiter.start()

    def exit_code(seconds: float | None) -> int | None:
        waiter.join(seconds)
        return child.returncode

    try:
        return hold_to_limits(child.pid, exit_code, [log], timeout, tick)
    finally:
        lifeline.release()


def hold_to_limits(
    pid: int,
    exit_code: Callable[[float | None], int | None],
    logs: Sequence["Path"],
    timeout: float,
    tick: Callable[[], None],
) -> Finished:
    """Waits for the leader of a process group, and then ends the group. `exit_code` waits for the given seconds."""
    started, code, stopped = time.monotonic(), None, None
    try:
        while (code := exit_code(max(0.0, min(0.25, started + timeout - time.monotonic())))) is None:
            if time.monotonic() >= started + timeout or any(log.stat().st_size > MAX_LOG_BYTES for log in logs):
                stopped = "time" if time.monotonic() >= started + timeout else "output"
                break
            tick()
    finally:
        if code is None:
            _kill_descendants(pid)
        _kill_group(pid)
        exit_code(None)
    # A shell whose child we killed may get as far as `exit 0` before its own turn comes.
    return Finished(-signal.SIGKILL if code is None else code, time.monotonic() - started, stopped)


def detach(argv: Sequence[str], *, cwd: "Path | str", env: Mapping[str, str], log: "Path", tied: bool = False) -> int:
    """Start a process that outlives this one, unless `tied`, and give its id. `end_detached` ends a tied one."""
    with log.open("wb") as output:
        child = _start(argv, cwd, env, subprocess.DEVNULL, output, output)
    if tied:
        _lifelines[child.pid] = _Lifeline(child.pid, env)
    threading.Thread(target=child.wait, daemon=True).start()
    return child.pid


def is_running(pid: int) -> bool:
    import psutil

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def is_marked_running(mark: str) -> bool:
    return any(_marked(mark))


def _marked(mark: str) -> Iterator["psutil.Process"]:
    import psutil

    for pid in psutil.pids():
        # Other users' processes, and those that end meanwhile, are not ours.
        with contextlib.suppress(psutil.Error, OSError):
            if _may_bear(pid, mark) and (process := psutil.Process(pid)).environ().get(MARK_VARIABLE) == mark:
                yield process


def _may_bear(pid: int, mark: str) -> bool:
    """A quick look first, as every process of the machine is asked after every run."""
    if sys.platform == "linux":
        with open(f"/proc/{pid}/environ", "rb", buffering=0) as variables:
            return os.fsencode(mark) in variables.read()
    return True


def end_detached(pid: int, grace: float = 0, parent: int | None = None) -> None:
    """End what `detach` or `parent` started, with its group and descendants, which may have dropped their mark."""
    import psutil

    family = []
    with contextlib.suppress(psutil.NoSuchProcess):
        # Once it has ended, its id may be another's.
        if (leader := psutil.Process(pid)).ppid() == (parent or os.getpid()):
            family = [leader, *leader.children(recursive=True)]
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGTERM if grace else signal.SIGKILL)
    end = time.monotonic() + grace
    while time.monotonic() < end and any(is_running(process.pid) for process in family):
        time.sleep(0.01)
    for process in family:
        with contextlib.suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            process.kill()
    _kill_group(pid)
    if lifeline := _lifelines.pop(pid, None):
        lifeline.release()


def end_marked(mark: str) -> None:
    """Kill every process that inherited this mark. A second pass gets those forked during the first."""
    import psutil

    for _ in range(5):
        found = False
        for process in _marked(mark):
            with contextlib.suppress(psutil.Error, OSError):
                process.kill()
                found = True
        if not found:
            return
        time.sleep(0.01)


def _kill_descendants(pid: int) -> None:
    import psutil

    with contextlib.suppress(psutil.NoSuchProcess):
        for process in psutil.Process(pid).children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                process.kill()
