"""`board ensure` and `board stop`."""

import contextlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import psutil

from couldfail.board.daemon.addresses import LOOPBACK, Address, listen, resolve
from couldfail.board.daemon.files import file_of, made_board_folder, record_of
from couldfail.board.daemon.health import LIMIT_SECONDS, Health, Patience, examine
from couldfail.board.daemon.launch import board_command, board_environment
from couldfail.board.daemon.processes import Board, end, find_board, listening_at
from couldfail.board.daemon.tokens import given_token, keep_token, stored_token
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.text import decode, one_line
from couldfail.ledger.files import read_if_present
from couldfail.workspace.locks import Deadline, OutOfBudgetError, any_of
from couldfail.workspace.ports import answers
from couldfail.workspace.process import detach

LINGER_SECONDS = 1.0
Outcome = Literal["running", "started", "restarted", "replaced"]
_AFTER: dict[Health, Outcome] = {Health.GONE: "started", Health.HUNG: "restarted", Health.WITHOUT_THE_TOKEN: "replaced"}


class Ensured(NamedTuple):
    outcome: Outcome
    board: Board
    token: str
    """The board has just accepted it."""


def ensure(port: int, host: str | None, folder: Path) -> Ensured:
    """Without `host`, a running board keeps its address, and a new one gets loopback."""
    wanted = resolve(host, port) if host else None
    with _turn(port):
        try:
            return _ensure(port, wanted, host, folder)
        except UnavailableError as error:
            log = file_of(port, "log")
            raise UnavailableError(f"{error}. See {log}" if log.exists() else str(error)) from error


def _ensure(port: int, wanted: Address | None, host: str | None, folder: Path) -> Ensured:
    given, board = given_token(), find_board(port)
    # A running board has the stored token, whatever this shell's variable says.
    health = examine(board, stored_token(port)) if board else Health.GONE
    if board and health is Health.HEALTHY:
        if wanted and wanted != board.address:
            raise UsageError(
                f"the board on port {port} listens on {board.address.ip}, not {wanted.ip}. "
                f"To move it, run `couldfail board stop --port {port}` first"
            )
        return Ensured("running", board, keep_token(port, None))
    unfit = None if health is Health.GONE else board
    if unfit:
        record = record_of(port, unfit.process.pid)
        host = host or (record.host if record else unfit.address.ip)
        if record and record.folder and Path(record.folder).is_dir():
            folder = Path(record.folder)
    address = resolve(host or LOOPBACK, port)
    if unfit:
        end(unfit.process)
    try:
        _require_free(address)
        token = keep_token(port, given)
        return Ensured(_AFTER[health], _start(port, host, folder, token), token)
    except (UsageError, UnavailableError):
        # A board in the foreground takes no turn, and may have come first.
        if (other := find_board(port)) and examine(other, token := keep_token(port, None)) is Health.HEALTHY:
            return Ensured("running", other, token)
        raise


def _require_free(address: Address) -> None:
    """A board that was killed a moment ago has no name any more, and may still have its socket."""
    deadline = Deadline(LINGER_SECONDS)
    while deadline.remaining > 0 and answers(address.local_ip, address.port):
        time.sleep(LINGER_SECONDS / 4)
    listen(address).close()


def _start(port: int, host: str | None, folder: Path, token: str) -> Board:
    log = file_of(port, "log")
    with contextlib.suppress(FileNotFoundError):
        log.replace(file_of(port, "previous.log"))
    argv = board_command(port=port, host=host, folder=folder)
    pid = detach(argv, cwd=made_board_folder(), env=board_environment(), log=log)
    with contextlib.suppress(psutil.NoSuchProcess):
        child = psutil.Process(pid)
        patience, health = Patience(child), None
        while health is None:
            if address := listening_at(child, port):
                if (health := examine(Board(child, address), token)) is Health.HEALTHY:
                    return Board(child, address)
            else:
                time.sleep(0.03)
                health = patience.look()
        if health is not Health.GONE:
            end(child)
            fault = "hung" if health is Health.HUNG else "did not take its token"
            raise UnavailableError(f"the board {fault} as it started, and was ended")
        # It closes its socket before it says why.
        while patience.look() is None:
            time.sleep(0.03)
        end(child)
    last = decode(read_if_present(log) or b"").strip().rpartition("\n")[2].removeprefix("couldfail: ")
    raise UnavailableError(f"the board ended as it started: {one_line(last, 1000) or 'it gave no reason'}")


def stop(port: int) -> Board | None:
    """Gives the board that it ended."""
    with _turn(port):
        if board := find_board(port):
            end(board.process)
        file_of(port, "json").unlink(missing_ok=True)
        return board


def keep(port: int, host: str | None, folder: Path, seconds: float, tell: Callable[[Ensured | str], None]) -> None:
    """`ensure` again and again, telling only what is new. A signal ends this, and the board that it started."""
    started, last = None, None
    try:
        while True:
            news: Ensured | str
            try:
                news = ensure(port, host, folder if folder.is_dir() else Path("/"))
                started = started if news.outcome == "running" else news.board
            except (UsageError, UnavailableError, OSError) as error:
                news = str(error)
            state = news if isinstance(news, str) else news.board.process.pid
            if state != last:
                tell(news)
            last = state
            time.sleep(seconds)
    except KeyboardInterrupt:
        if started:
            end(started.process)


@contextlib.contextmanager
def _turn(port: int) -> Iterator[None]:
    made_board_folder()
    lock, seconds = file_of(port, "lock"), 3 * LIMIT_SECONDS
    try:
        with any_of([lock], Deadline(seconds), lambda: None):
            yield
    except OutOfBudgetError:
        raise UnavailableError(f"another `couldfail board` command has held {lock} for {seconds:g} s") from None
