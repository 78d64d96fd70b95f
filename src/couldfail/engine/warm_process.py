"""A test runner that has started up once, and makes each run in a fork. `runners.warm` has the protocol."""

import json
import os
import select
import signal
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path

import msgspec
import psutil

from couldfail.core.roles import role_of
from couldfail.core.text import strip_colours
from couldfail.engine.executor import Ran, ends_of
from couldfail.engine.scratch import Scratch
from couldfail.runners.warm import STAY_VARIABLE, Answer, Changed, Request
from couldfail.workspace.locks import OutOfBudgetError
from couldfail.workspace.process import MAX_LOG_BYTES
from couldfail.workspace.state import remove
from couldfail.workspace.trees import Tree

_POLL_SECONDS = 0.1
_TO_END_SECONDS = 5


class NotServedError(Exception):
    """Says why this process cannot make this run."""


@dataclass(kw_only=True)
class WarmProcess(Scratch):
    """Its sandbox outlasts each `prepare`. It shares the slot, so no other run may be going on there."""

    is_spent: bool = False
    is_partial: bool = False
    _is_serving: bool = False
    _pipes: list[int] = field(default_factory=list)
    _unread: bytes = b""

    @classmethod
    def like(cls, scratch: Scratch) -> "WarmProcess":
        own = ("check_id", "spec", "slot", "place", "environment", "store_log", "borrowed", "build", "base")
        shared = {each.name: getattr(scratch, each.name) for each in fields(scratch) if each.name in own}
        process = cls(**shared, deadline=scratch.deadline, progress=scratch.progress, confinements=set(), alone=True)
        process.warm_folder = scratch.slot.folder / "warm" / os.urandom(4).hex()
        return process

    @property
    def _folder(self) -> Path:
        assert self.warm_folder
        return self.warm_folder

    def start_runner(self, command: str, timeout: float) -> Answer:
        """After `prepare` and `set_up`. An answer with neither `ready` nor `refused` means that the command ended."""
        self._folder.mkdir(parents=True)
        for name in ("requests", "answers"):
            os.mkfifo(self._folder / name)
            self._pipes.append(os.open(self._folder / name, os.O_RDWR))
        (self._folder / "output").touch()
        self.started_on, self._ignored = self.tree, dict(self.environment.ignored(self.spec))
        self.env[STAY_VARIABLE] = "1"
        self._pid, self._is_serving = self.start(command, self._folder / "output"), True
        answer = self._next_answer(time.monotonic() + timeout) or Answer()
        self.deadline.check()
        self.is_partial = answer.is_partial
        return answer

    def run_suite(self, command: str, timeout: float) -> Ran:
        log, started, allowed = self._folder / "output", time.monotonic(), min(timeout, self.deadline.remaining)
        os.truncate(log, 0)
        request = Request(self._changed(), _differing(self._ignored, self.environment.ignored(self.spec)))
        self._send(json.dumps(msgspec.to_builtins(request)).encode() + b"\n")
        group, refused, self.is_spent = None, None, True
        while (answer := self._next_answer(started + allowed)) and answer.exit is None:
            group, refused = answer.started or group, answer.refused or refused
        stopped = None if answer else "output" if log.stat().st_size > MAX_LOG_BYTES else "time"
        if stopped and self.sandbox.exit_code(self._pid) is not None:
            raise NotServedError("it has ended")
        if stopped and group:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(group, signal.SIGKILL)
            answer = self._next_answer(time.monotonic() + _TO_END_SECONDS, is_patient=True)
        self.is_spent = answer is None or answer.is_spent
        if refused:
            raise NotServedError(refused)
        if stopped == "time" and (allowed < timeout or self.deadline.remaining <= 0):
            raise OutOfBudgetError
        code = -signal.SIGKILL if stopped or answer is None else answer.exit or 0
        output = strip_colours(ends_of(log))
        return Ran(code, output, "", time.monotonic() - started, stopped, self.sandbox.refusals(output if code else ""))

    def _send(self, request: bytes) -> None:
        if len(request) > select.PIPE_BUF * 16:
            raise NotServedError("too many files have changed")
        os.write(self._pipes[0], request)

    def _changed(self) -> list[Changed]:
        before, now = self.started_on, self.tree
        paths = {*_differing(before.listing, now.listing), *self.slot.written}
        return [Changed(path, role_of(path), _is_edit(path, before, now)) for path in sorted(paths)]

    def _next_answer(self, end: float, *, is_patient: bool = False) -> Answer | None:
        """None at the monotonic time `end`, past the budget or the limit on output, and if the runner has gone."""
        while b"\n" not in self._unread:
            if select.select([self._pipes[1]], [], [], max(0, min(_POLL_SECONDS, end - time.monotonic())))[0]:
                self._unread += os.read(self._pipes[1], 65536)
            elif (
                time.monotonic() >= end
                or self.sandbox.exit_code(self._pid) is not None
                or (
                    not is_patient
                    and (self.deadline.remaining <= 0 or (self._folder / "output").stat().st_size > MAX_LOG_BYTES)
                )
            ):
                return None
        line, _, self._unread = self._unread.partition(b"\n")
        try:
            return msgspec.json.decode(line, type=Answer)
        except msgspec.DecodeError as error:
            raise NotServedError(f"its answer is damaged: {error}") from error

    @property
    def memory_bytes(self) -> int:
        total = 0
        with suppress(psutil.NoSuchProcess):
            leader = psutil.Process(self._pid)
            for process in (leader, *leader.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    total += process.memory_info().rss
        return total

    def _open_databases(self, tree: Tree, env: dict[str, str]) -> None:
        """The sandbox goes on leading connections to the first relay."""
        if self._is_serving and self.databases:
            self.databases.begin(tree, self.run_folder.path, env)
        elif not self._is_serving:
            super()._open_databases(tree, env)

    def end_processes(self) -> None:
        if not self._is_serving:
            super().end_processes()

    def close(self) -> None:
        self._is_serving = False
        self.end_processes()
        while self._pipes:
            os.close(self._pipes.pop())
        remove(self._folder)


def _differing(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return [] if before is now else sorted({path for path, _ in before.items() ^ now.items()})


def _is_edit(path: str, before: Tree, now: Tree) -> bool:
    old, new = before.entry(path), now.entry(path)
    return old is not None and new is not None and old[0] == new[0] and old[0].startswith("100")
