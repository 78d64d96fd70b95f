"""What the board of one port keeps in the state folder."""

import contextlib
import json
import os
from pathlib import Path
from typing import Literal

import msgspec

from couldfail.ledger.files import read_if_present, write_durably
from couldfail.workspace.state import state_home


class LaunchRecord(msgspec.Struct, frozen=True):
    """How the last board was started. It is never evidence that a process is ours."""

    version: Literal[1]
    pid: int
    host: str
    folder: str | None


def board_folder() -> Path:
    return state_home() / "board"


def made_board_folder() -> Path:
    for folder in (state_home(), board_folder()):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return board_folder()


def file_of(
    port: int, kind: Literal["json", "lock", "log", "previous.log", "daemon.log", "token", "token.lock"]
) -> Path:
    return board_folder() / f"{port}.{kind}"


def prints_to_a_log(port: int) -> bool:
    """Whether our output goes to the log that `ensure` gives a board, or to systemd's journal."""
    output = os.fstat(1)
    with contextlib.suppress(FileNotFoundError):
        if os.path.samestat(output, file_of(port, "log").stat()):
            return True
    return os.environ.get("JOURNAL_STREAM") == f"{output.st_dev}:{output.st_ino}"


def write_record(port: int, record: LaunchRecord) -> None:
    # Unlike msgspec, json takes a path that is not UTF-8.
    write_durably(file_of(port, "json"), json.dumps(msgspec.structs.asdict(record)).encode())


def record_of(port: int, pid: int) -> LaunchRecord | None:
    """None if it is lost, damaged or another process's. A board is found without it."""
    try:
        record = msgspec.convert(json.loads(read_if_present(file_of(port, "json")) or "null"), LaunchRecord)
    except (ValueError, msgspec.ValidationError):
        return None
    return record if record.pid == pid else None
