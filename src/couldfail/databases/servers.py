"""Where runs have made databases, for `gc` to know. No password is stored."""

from pathlib import Path

import msgspec

from couldfail.databases.addresses import Server
from couldfail.workspace.state import digest, state_home, write_atomically


class Used(msgspec.Struct, frozen=True):
    server: Server
    user: str
    checkout: bytes
    folder: str


def notes() -> Path:
    return state_home() / "databases"


def note_server(server: Server, user: str, checkout: Path, folder: str) -> None:
    used = Used(server, user, bytes(checkout), folder)
    write_atomically(notes() / digest(used)[:16], msgspec.json.encode(used))
