"""Headless Chromium, driven by its DevTools protocol over a pair of pipes, so that it opens no port."""

import json
import os
import select
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from couldfail.checks.http.cleanup import closed_even_at_exit
from couldfail.core.errors import UnavailableError
from couldfail.core.text import one_line
from couldfail.workspace.locks import Deadline
from couldfail.workspace.process import MARK_VARIABLE, detach, end_detached, end_marked, is_running
from couldfail.workspace.state import remove
from couldfail.workspace.temporary import temporary_prefix
from couldfail.workspace.variables import inherited

Message = dict[str, Any]

START_SECONDS = 60
_NAMES = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "chrome-headless-shell"),
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_FLAGS = (
    *("--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-dev-shm-usage", "--mute-audio"),
    *("--no-first-run", "--no-default-browser-check", "--disable-extensions", "--disable-default-apps"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"),
    *("--disable-breakpad", "--password-store=basic", "--use-mock-keychain", "--window-size=1280,900"),
    *("--disable-background-timer-throttling", "--disable-renderer-backgrounding"),
)
# Chromium reads commands from descriptor 3 and answers on 4.
_WITH_PIPES = 'folder=$1; shift; exec "$@" 3<"$folder/commands" 4>"$folder/answers"'


class RefusedCommandError(UnavailableError):
    """Chromium answered a command with an error."""


def find_chromium() -> str:
    if chosen := os.environ.get("COULDFAIL_CHROMIUM"):
        if not (found := shutil.which(chosen)):
            raise UnavailableError(f"COULDFAIL_CHROMIUM is {chosen!r}, which is not a program: install Chromium there")
        return os.path.abspath(found)
    if not (found := next(filter(None, map(shutil.which, _NAMES)), None)):
        raise UnavailableError(
            "render needs Chromium or Chrome: install it (apt-get install chromium; brew install --cask google-chrome)"
            " or name it in COULDFAIL_CHROMIUM"
        )
    return os.path.abspath(found)


class Chromium:
    def __init__(self, pid: int, commands: int, answers: int, log: Path, deadline: Deadline) -> None:
        self._pid, self._commands, self._answers, self._log, self._deadline = pid, commands, answers, log, deadline
        self._unread = bytearray()
        self._last_id = 0
        self.on_event: Callable[[Message], None] | None = None

    def send(self, method: str, session: str | None = None, **params: object) -> int:
        """Without waiting for the answer."""
        self._last_id += 1
        message = {"id": self._last_id, "method": method, "params": params}
        data = json.dumps(message | ({"sessionId": session} if session else {})).encode() + b"\0"
        while data:
            if not select.select([], [self._commands], [], 10)[1]:
                raise UnavailableError("Chromium stopped reading commands")
            data = data[os.write(self._commands, data) :]
        return self._last_id

    def call(self, method: str, end: float, session: str | None = None, **params: object) -> Message:
        """Raises TimeoutError at `end`."""
        awaited = self.send(method, session, **params)
        for answer in self._answers_until(end):
            if answer["id"] == awaited and "error" in answer:
                raise RefusedCommandError(f"Chromium refused {method}: {answer['error'].get('message')}")
            if answer["id"] == awaited:
                return dict(answer["result"])
        raise TimeoutError

    def listen(self, seconds: float) -> None:
        for _ in self._answers_until(time.monotonic() + seconds):
            continue

    def _answers_until(self, end: float) -> Iterator[Message]:
        """Events go to `on_event` meanwhile."""
        while time.monotonic() < end:
            self._deadline.check()
            if (length := self._unread.find(0)) >= 0:
                message = json.loads(self._unread[:length].decode(errors="replace"))
                del self._unread[: length + 1]
                if "id" in message:
                    yield message
                elif self.on_event:
                    self.on_event(message)
            elif select.select([self._answers], [], [], 0.05)[0]:
                self._unread += os.read(self._answers, 2**20)
            elif not is_running(self._pid):
                said = self._log.read_text(errors="replace").strip().splitlines() or ["it printed nothing"]
                telling = next((line for line in said if "FATAL" in line), said[-1])
                raise UnavailableError(f"Chromium ended early: {one_line(telling)}")


@contextmanager
def open_chromium(deadline: Deadline) -> Iterator[Chromium]:
    program, mark = find_chromium(), os.urandom(12).hex()
    with closed_even_at_exit() as held:
        folder = Path(tempfile.mkdtemp(prefix=temporary_prefix()))
        held.callback(remove, folder)
        pipes = []
        for name in ("commands", "answers"):
            os.mkfifo(folder / name)
            # Both ways, so that neither side waits to open it. If we are killed it closes, and Chromium ends.
            pipes.append(os.open(folder / name, os.O_RDWR | os.O_NONBLOCK))
            held.callback(os.close, pipes[-1])
        flags = [*_FLAGS, f"--user-data-dir={folder / 'profile'}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        env = inherited() | dict.fromkeys(("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "TMPDIR"), str(folder))
        argv = ["/bin/sh", "-c", _WITH_PIPES, "sh", str(folder), program, *flags, "about:blank"]
        pid = detach(argv, cwd=folder, env=env | {MARK_VARIABLE: mark}, log=folder / "log", tied=True)
        held.callback(end_marked, mark)
        held.callback(end_detached, pid)
        chromium = Chromium(pid, pipes[0], pipes[1], folder / "log", deadline)
        try:
            chromium.call("Browser.getVersion", time.monotonic() + START_SECONDS)
        except TimeoutError as error:
            raise UnavailableError(f"Chromium did not start within {START_SECONDS} s") from error
        yield chromium
