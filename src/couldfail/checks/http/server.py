"""Boots the work's own server in a scratch copy, on a port that nothing else has."""

import re
import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from couldfail.core.errors import UnavailableError
from couldfail.core.secrets import mask
from couldfail.core.text import strip_colours
from couldfail.engine.executor import ends_of
from couldfail.engine.scratch import Scratch
from couldfail.workspace.locks import any_of
from couldfail.workspace.ports import answers
from couldfail.workspace.process import MAX_LOG_BYTES, end_detached, is_marked_running, is_running
from couldfail.workspace.state import state_home

TAIL_LINES = 15
_TO_SHUT_DOWN_SECONDS = 1.5
_TO_FINISH_TRACEBACK_SECONDS = 1
# What the reloaders of Django, uvicorn, nodemon and `node --watch` print, before they wait for an edit.
_CRASH_UNDER_RELOADER = re.compile(
    r"^(Exception in thread django-main-thread|Process SpawnProcess-1:|\[nodemon\] app crashed|Failed running ')", re.M
)


class Server:
    def __init__(self, scratch: Scratch, command: str, host: str, port: int) -> None:
        self._scratch, self.host, self.port = scratch, host, port
        self._log, self._code = scratch.new_log(), scratch.new_log()
        self.crashed_under_reloader = False
        self._searched = 0.0
        self._pid = scratch.start(f"(\n{command}\n)\necho $? >{shlex.quote(str(self._code))}", self._log)
        self._parent = scratch.sandbox.pid

    @property
    def exit_code(self) -> int | None:
        """None while it runs, also in the background after its command has returned."""
        if is_running(self._pid):
            return None
        if not (written := self._code.read_text().strip()):
            said = telling_line(tail_of(self.output(), self._scratch))
            raise UnavailableError(f"the shell could not read `start`, or was killed: {said}")
        code = int(written)
        return None if code == 0 and is_marked_running(self._scratch.slot.mark) else code

    def listens_within(self, seconds: float) -> bool:
        end = time.monotonic() + seconds
        while self.exit_code is None and time.monotonic() < end:
            if answers(self.host, self.port):
                return True
            self._scratch.deadline.check()
            if self._log.stat().st_size > MAX_LOG_BYTES:
                raise UnavailableError(f"the server printed more than {MAX_LOG_BYTES // 2**20} MiB before it listened")
            if self._reloader_gave_up():
                self.crashed_under_reloader = True
                break
            time.sleep(0.03)
        return self.exit_code == 0 and answers(self.host, self.port)

    def _reloader_gave_up(self) -> bool:
        written = self._log.stat().st_mtime
        if written == self._searched or time.time() - written < _TO_FINISH_TRACEBACK_SECONDS:
            return False
        self._searched = written
        return bool(_CRASH_UNDER_RELOADER.search(self.output()))

    def output(self) -> str:
        return strip_colours(ends_of(self._log))

    def end(self) -> None:
        # A signal that it can handle comes first, so that it may stop its containers.
        end_detached(self._pid, grace=_TO_SHUT_DOWN_SECONDS, parent=self._parent)
        self._scratch.end_processes()
        # Whoever waits for this port must not find it still open.
        end = time.monotonic() + 1
        while answers(self.host, self.port) and time.monotonic() < end:
            time.sleep(0.02)


def tail_of(output: str, scratch: Scratch) -> list[str]:
    lines = mask(output, scratch.secrets()).replace(f"{scratch.root}/", "").splitlines()
    return [line.rstrip()[:300] for line in lines if line.strip()][-TAIL_LINES:]


def telling_line(tail: list[str]) -> str:
    """Node and npm print their own version and advice after the error."""
    errors = [line for line in tail if re.search(r"(Error|Exception)\b.*:|^panic|panicked|not found", line)]
    return (errors or tail or ["it printed nothing"])[-1].strip()


@contextmanager
def turn_on(port: int, scratch: Scratch) -> Iterator[None]:
    """Checks that name the same port take turns."""
    waiting = partial(scratch.progress.warn, f"waiting for port {port}")
    with any_of([state_home() / "locks" / f"port-{port}"], scratch.deadline, waiting):
        yield
