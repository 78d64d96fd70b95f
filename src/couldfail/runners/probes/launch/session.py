"""The plan, the log and the child processes of one start of a runner."""

import json
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

_REWRITES_SNAPSHOTS = ("UPDATE_SNAPSHOTS", "UPDATE_SNAPS", "UPDATE_EXPECT", "UPDATE_GOLDEN", "INSTA_FORCE_PASS")


class Session:
    def __init__(self, runner: str) -> None:
        self.folder = folder = os.environ["COULDFAIL_RUN"]
        with open(os.path.join(folder, "plan.json"), "rb") as file:
            plan = json.load(file)
        self.root: str = os.path.realpath(plan["root"])
        self.report: bool = plan["report"]
        self.select: dict[str, list[str] | None] | None = plan["select"]
        self.watch: dict[str, list[int]] = plan["watch"]
        self._log = os.path.join(folder, f"{runner}-{time.time_ns():020}-{os.getpid()}.jsonl")
        self._descriptor: int | None = None
        os.environ.update(COULDFAIL_INSIDE="1", INSTA_UPDATE="no")
        for name in _REWRITES_SNAPSHOTS:
            os.environ.pop(name, None)

    def log(self, **event: Any) -> None:
        if self._descriptor is None:
            self._descriptor = os.open(self._log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        os.write(self._descriptor, json.dumps(event, ensure_ascii=False).encode(errors="replace") + b"\n")

    def position(self) -> int:
        return os.path.getsize(self._log)

    def rewind(self, position: int) -> None:
        """Forgets what was logged since."""
        os.truncate(self._log, position)


def become(command: Sequence[str]) -> NoReturn:
    # Python ignores this signal, and a program that replaces it would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(command[0], list(command))


def ask(command: Sequence[str]) -> str | None:
    """None if the command failed. The real run then meets the same trouble, and reports it."""
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except FileNotFoundError:
        return None
    return done.stdout.decode(errors="replace") if done.returncode == 0 else None


def show(text: str, *, error: bool = False) -> None:
    stream = sys.stderr if error else sys.stdout
    stream.buffer.write(text.encode(errors="replace"))
    stream.buffer.flush()


def relay(
    command: Sequence[str],
    on_output: Callable[[str], None],
    on_error: Callable[[str], None] | None = None,
    pipes: Mapping[tuple[int, int], Callable[[str], None]] | None = None,
) -> int:
    """Hands each line to its callback. Without `on_error`, both streams arrive in order as one."""
    pipes = pipes or {}
    errors = subprocess.PIPE if on_error else subprocess.STDOUT
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, pass_fds=[end for _, end in pipes]) as child:
        readers = {start: callback for (start, _), callback in pipes.items()}
        for stream, callback in ((child.stdout, on_output), (child.stderr, on_error)):
            if stream and callback:
                readers[stream.fileno()] = callback
        _pump(child, readers)
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def _pump(child: subprocess.Popen[bytes], readers: dict[int, Callable[[str], None]]) -> None:
    """Stops with the child, not at the end of its output: a server that a test left behind may hold that open."""
    rest = dict.fromkeys(readers, b"")
    active = set(readers)
    deadline = None
    while active:
        if deadline is None and child.poll() is not None:
            deadline = time.monotonic() + 2
        ready = select.select(active, [], [], 0 if deadline else 0.02)[0]
        if deadline and (not ready or time.monotonic() > deadline):
            break
        for descriptor in ready:
            if not (chunk := os.read(descriptor, 1 << 20)):
                active.remove(descriptor)
            *lines, rest[descriptor] = (rest[descriptor] + chunk).split(b"\n")
            for line in lines:
                readers[descriptor](line.decode(errors="replace") + "\n")
            # On one thread, libtest names a test and ends the line only when it is over.
            if rest[descriptor].startswith(b"test ") and rest[descriptor].endswith(b" ... "):
                readers[descriptor](rest[descriptor].decode(errors="replace"))
                rest[descriptor] = b""
    for descriptor, line in rest.items():
        if line:
            readers[descriptor](line.decode(errors="replace"))
