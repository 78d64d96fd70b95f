"""Lets a stop use the warm runners that outlast it. The process that works ahead keeps them, behind a socket."""

import json
import os
import socket
import struct
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any, TypeVar

import msgspec

import couldfail
from couldfail.core.contract import SuiteSpec
from couldfail.engine.suite_job import SuiteJob
from couldfail.engine.suite_run import SuiteRun
from couldfail.engine.suite_runner import CutShortError
from couldfail.engine.warm_pool import WarmPool
from couldfail.runners.browser_runs import BrowserUse
from couldfail.workspace.git import Repository
from couldfail.workspace.locks import OutOfBudgetError
from couldfail.workspace.state import digest
from couldfail.workspace.trees import Tree

MAX_MESSAGE_BYTES = 256 * 2**20
_Message = TypeVar("_Message")


class Opening(msgspec.Struct, frozen=True):
    """The first message of a connection."""

    check_id: str
    family: str | None
    spec: SuiteSpec
    specs: tuple[SuiteSpec, ...]
    """Of all the contract's suites."""
    base: str
    work: str
    ignored: tuple[str, ...]
    untracked_by_work: tuple[str, ...]
    variables: str
    """Their digest. Runners that were started with others are of no use."""
    browser: BrowserUse | None


class Order(msgspec.Struct, frozen=True):
    job: SuiteJob
    seconds: float | None


class Reply(msgspec.Struct, frozen=True):
    run: SuiteRun | None = None
    is_out_of_budget: bool = False
    is_unable: bool = False
    """The asker has to start runners of its own."""


def address_of(repository: Repository) -> str:
    """It names no file, so it goes with its process."""
    install = couldfail.__file__, os.stat(couldfail.__file__).st_mtime_ns
    return f"\0couldfail-{digest(os.getuid(), str(repository.state), repository.worktree_id, install)[:32]}"


def is_own(connection: socket.socket) -> bool:
    facts = connection.getsockopt(socket.SOL_SOCKET, getattr(socket, "SO_PEERCRED"), struct.calcsize("iII"))  # noqa: B009
    return bool(struct.unpack("iII", facts)[1] == os.getuid())


def send(connection: socket.socket, message: object) -> None:
    # Unlike msgspec, json can write a file name that is not UTF-8.
    connection.sendall(json.dumps(msgspec.to_builtins(message, enc_hook=lambda tree: tree.id)).encode() + b"\n")


def receive(stream: IO[bytes], kind: type[_Message], tree_of: Callable[[str], Tree] | None = None) -> _Message | None:
    """None once the other side has gone."""

    def as_tree(_: type, name: Any) -> Tree | None:
        return tree_of and tree_of(name)

    line = stream.readline(MAX_MESSAGE_BYTES)
    return msgspec.convert(json.loads(line), kind, dec_hook=as_tree, str_keys=True) if line.endswith(b"\n") else None


@dataclass
class WarmRunners:
    """Those that were kept for this worktree, and else its own."""

    own: WarmPool
    repository: Repository
    opening: Callable[[], Opening] | None
    """None once the kept ones are out of the question."""
    _line: tuple[socket.socket, IO[bytes]] | None = None

    def run(self, job: SuiteJob) -> SuiteRun | None:
        try:
            reply = self._ask(job)
        except (ConnectionError, FileNotFoundError):
            reply = None  # Nothing works ahead here, or it has ended meanwhile.
        if reply is None or reply.is_unable:
            self._hang_up()
            return self.own.run(job)
        if reply.is_out_of_budget:
            raise CutShortError(reply.run) if reply.run else OutOfBudgetError
        return reply.run

    def _ask(self, job: SuiteJob) -> Reply | None:
        if self.opening is None or sys.platform != "linux":
            return None
        if self._line is None:
            connection = socket.socket(socket.AF_UNIX)
            self._line = connection, connection.makefile("rb")
            connection.connect(address_of(self.repository))
            if not is_own(connection):
                return None
            send(connection, self.opening())
        scratch = self.own.cold.scratch
        scratch.deadline.check()
        scratch.progress.step(f"{scratch.check_id}: {job.step}")
        send(self._line[0], Order(job, scratch.deadline.remaining if scratch.deadline.limited else None))
        return receive(self._line[1], Reply)

    def _hang_up(self) -> None:
        for end in self._line or ():
            end.close()
        self._line = self.opening = None

    def close(self) -> None:
        self._hang_up()
        self.own.close()
