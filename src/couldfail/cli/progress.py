"""Progress on stderr: one live line on a terminal, and plain lines in a pipe."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from couldfail.core.progress import Progress
from couldfail.core.text import inert, one_line, strip_colours

if TYPE_CHECKING:
    from rich.status import Status

QUIET_SECONDS = 2
HEARTBEAT_SECONDS = 30


class _OnStderr(Progress):
    _steps: tuple[str, ...] = ()

    @property
    def _step(self) -> str:
        """The latest, among checks that have not ended."""
        return self._steps[-1] if self._steps else ""

    def step(self, text: str) -> None:
        self._steps = (*self._steps_besides(text), text)

    def _steps_besides(self, text: str) -> list[str]:
        return [step for step in self._steps if ": " in step and step.partition(": ")[0] != text.partition(": ")[0]]

    def warn(self, text: str) -> None:
        print(f"couldfail: {inert(text)}", file=sys.stderr, flush=True)

    def result(self, text: str) -> None:
        self._steps = tuple(self._steps_besides(text)) or self._steps
        sys.stderr.write(f"{inert(text)}\n")
        sys.stderr.flush()


class _Plain(_OnStderr):
    """Silent while a run is short, so that an agent reads the report alone."""

    def __init__(self) -> None:
        self._started = self._last_said = time.monotonic()
        self._said = True

    def step(self, text: str) -> None:
        super().step(text)
        self._said = False
        if time.monotonic() - self._started > QUIET_SECONDS:
            self._say()

    def output(self, line: str) -> None:
        if time.monotonic() - self._last_said > (HEARTBEAT_SECONDS if self._said else QUIET_SECONDS):
            self._say()

    def _say(self) -> None:
        self._last_said, self._said = time.monotonic(), True
        print(f"[{self._last_said - self._started:.0f}s] {inert(self._step)}", file=sys.stderr, flush=True)


class _Live(_OnStderr):
    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._started = time.monotonic()
        self._status: Status | None = None
        self._secrets: list[str] = []
        self._lock = threading.Lock()

    def step(self, text: str) -> None:
        super().step(text)
        self.output("")

    def output(self, line: str) -> None:
        from rich.console import Console
        from rich.text import Text

        from couldfail.core.secrets import mask
        from couldfail.workspace.known_secrets import secrets_here

        with self._lock:
            if self._status is None:
                self._secrets = secrets_here()
                self._status = self._stack.enter_context(Console(stderr=True).status(""))
        lead = f"{time.monotonic() - self._started:.0f}s {inert(self._step)}  "
        text = Text.assemble(lead, (inert(one_line(mask(strip_colours(line), self._secrets))), "dim"))
        text.truncate(self._status.console.width - 3, overflow="ellipsis")
        self._status.update(text)


@contextmanager
def progress_on_stderr() -> Iterator[Progress]:
    with ExitStack() as stack:
        yield _Live(stack) if sys.stderr.isatty() and os.environ.get("TERM") != "dumb" else _Plain()
