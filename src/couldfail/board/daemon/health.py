"""Whether our board is healthy, and how a hang is told from a slow answer."""

import contextlib
import json
import threading
import time
from enum import Enum, auto
from http.client import HTTPConnection, HTTPException
from queue import Empty, SimpleQueue

import psutil

from couldfail import __version__
from couldfail.board.daemon.processes import Board, listening_at, status_of
from couldfail.core.errors import UnavailableError

NAME = "couldfail-board"
STOPPED_SECONDS = 4.0
"""Throttling tools stop a process for moments at a time."""
SILENT_SECONDS = 15.0
LIMIT_SECONDS = 120.0
_TICK = 0.25


class Health(Enum):
    HEALTHY = auto()
    WITHOUT_THE_TOKEN = auto()
    """It answers, but has another token or asks for none."""
    HUNG = auto()
    GONE = auto()


def identity(pid: int, port: int) -> dict[str, object]:
    return {"schema": 1, "name": NAME, "version": __version__, "pid": pid, "port": port}


class Patience:
    """Counts the time that a process had to do its work. Time spent waiting for a core or a disk is not counted."""

    def __init__(self, process: psutil.Process) -> None:
        self._process = process
        self._began = self._looked = time.monotonic()
        self._cpu: float | None = None
        self._had = self._stopped = 0.0

    def look(self) -> Health | None:
        """None while it is worth waiting for."""
        now, status = time.monotonic(), status_of(self._process)
        try:
            cpu = sum(self._process.cpu_times()[:2])
        except psutil.NoSuchProcess:
            return Health.GONE
        if status is None:
            return Health.GONE
        # A long gap means that we were not running either, as when the machine slept.
        passed = min(now - self._looked, 2 * _TICK)
        used = 0 if self._cpu is None else cpu - self._cpu
        self._looked, self._cpu = now, cpu
        self._stopped = self._stopped + passed if status == psutil.STATUS_STOPPED and not used else 0
        at_work = used > 0 or status in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        self._had += min(used, passed) if at_work else passed
        if self._stopped >= STOPPED_SECONDS or self._had >= SILENT_SECONDS:
            return Health.HUNG
        if now - self._began > LIMIT_SECONDS:
            raise UnavailableError(
                f"the board, pid {self._process.pid}, gave no answer in {LIMIT_SECONDS:g} s, but the machine is too "
                "busy to call that a hang. It was left alone"
            )
        return None


def examine(board: Board, token: str | None) -> Health:
    """Raises if it is neither well nor hung: a board that answers wrongly is reported, and never signalled."""
    patience, port = Patience(board.process), board.address.port
    replies: SimpleQueue[tuple[int, bytes] | Exception] = SimpleQueue()
    failure, asking = None, False
    while True:
        if not asking:
            # One request that stays open: short ones in a row would each give up on a board that is merely slow.
            threading.Thread(target=_ask, args=(board, token, replies), daemon=True).start()
            asking = True
        with contextlib.suppress(Empty):
            reply = replies.get(timeout=_TICK)
            if isinstance(reply, tuple):
                return _judge(board, *reply)
            if listening_at(board.process, port) is None:
                return Health.GONE
            failure, asking = reply, False
            time.sleep(_TICK)
        health = patience.look()
        # A sandbox or a firewall that turns us away says nothing about the board.
        if health is Health.HUNG and failure and status_of(board.process) != psutil.STATUS_STOPPED:
            raise UnavailableError(f"cannot reach the board, pid {board.process.pid}: {failure}. It was left alone")
        if health:
            return health


def _ask(board: Board, token: str | None, replies: SimpleQueue[tuple[int, bytes] | Exception]) -> None:
    # Not `workspace.web.fetch`, which would hand a probe of any other address than loopback to a proxy.
    connection = HTTPConnection(board.address.local_ip, board.address.port, timeout=LIMIT_SECONDS)
    try:
        connection.request("GET", "/api/health", headers={"Authorization": f"Bearer {token}"} if token else {})
        response = connection.getresponse()
        replies.put((response.status, response.read(2**16)))
    except (OSError, HTTPException) as error:
        replies.put(error)
    finally:
        connection.close()


def health_in(status: int, body: bytes, pid: int) -> Health | None:
    """None for an answer that is not that board's."""
    try:
        said = json.loads(body)
    except ValueError:
        return None
    if status != 200 or not isinstance(said, dict) or (said.get("name"), said.get("pid")) != (NAME, pid):
        return None
    return Health.HEALTHY if said.get("token_accepted") is True else Health.WITHOUT_THE_TOKEN


def _judge(board: Board, status: int, body: bytes) -> Health:
    if health := health_in(status, body, board.process.pid):
        return health
    port = board.address.port
    if listening_at(board.process, port) is None:
        return Health.GONE
    raise UnavailableError(
        f"the board, pid {board.process.pid}, answers /api/health with status {status}, and not with its identity. "
        f"It was left alone; `couldfail board stop --port {port}` ends it"
    )
