"""Which process is our board. Only the kernel's word counts: a pid file goes stale, and an answer can be imitated."""

import contextlib
import os
import signal
import time
from typing import NamedTuple

import psutil

from couldfail.board.daemon.addresses import Address
from couldfail.board.daemon.files import board_folder
from couldfail.core.errors import UnavailableError
from couldfail.workspace.locks import Deadline

GRACE_SECONDS = 5.0
_KILL_SECONDS = 30.0


class Board(NamedTuple):
    process: psutil.Process
    """psutil refuses to signal a later process that has this one's id."""
    address: Address


def find_board(port: int) -> Board | None:
    """It runs `couldfail board`, works in this state folder's `board/`, and listens on the port."""
    home = os.path.realpath(board_folder())
    found = {}
    for pid in psutil.pids():
        # Other users' processes, and those that end meanwhile, are not ours.
        with contextlib.suppress(psutil.Error, FileNotFoundError, ProcessLookupError):
            process = psutil.Process(pid)
            if process.cwd() == home and _runs_a_board(process) and (address := listening_at(process, port)):
                found[pid] = (process.ppid(), Board(process, address))
    # Between its fork and its exec, a board's child looks just like it.
    return next((board for parent, board in found.values() if parent not in found), None)


def _runs_a_board(process: psutil.Process) -> bool:
    words = process.cmdline()
    return "board" in words and any("couldfail" in word for word in words[: words.index("board")])


def listening_at(process: psutil.Process, port: int) -> Address | None:
    with contextlib.suppress(psutil.NoSuchProcess, psutil.AccessDenied):
        for connection in process.net_connections("tcp"):
            if connection.status == psutil.CONN_LISTEN and connection.laddr and connection.laddr.port == port:
                return Address(connection.laddr.ip, port)
    return None


def status_of(process: psutil.Process) -> str | None:
    """None once it has ended."""
    with contextlib.suppress(psutil.NoSuchProcess):
        status = process.status()
        # The first thread can be a zombie while the others still hold the socket.
        if process.is_running() and (status != psutil.STATUS_ZOMBIE or process.num_threads() > 1):
            return status
    return None


def end(process: psutil.Process) -> None:
    """Returns once it is gone. One that is stopped would never act on a request to end."""
    polite = [] if status_of(process) == psutil.STATUS_STOPPED else [(signal.SIGTERM, GRACE_SECONDS)]
    for ending, seconds in [*polite, (signal.SIGKILL, _KILL_SECONDS)]:
        try:
            process.send_signal(ending)
        except psutil.NoSuchProcess:
            return
        except psutil.AccessDenied as error:
            raise UnavailableError(f"not permitted to end the board, pid {process.pid}") from error
        deadline = Deadline(seconds)
        while deadline.remaining > 0:
            if status_of(process) is None:
                return
            time.sleep(0.02)
    raise UnavailableError(f"the board, pid {process.pid}, is still there {_KILL_SECONDS:g} s after SIGKILL")
