"""Messages between couldfail and the supervisor. They go through pipes, as an agent's sandbox may forbid sockets."""

from __future__ import annotations

import marshal
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def send(pipe: int, *message: Any) -> None:
    body = marshal.dumps(message)
    rest = len(body).to_bytes(4) + body
    while rest:
        rest = rest[os.write(pipe, rest) :]


def receive(pipe: int) -> Any:
    """Raises `EOFError` once the other side has gone."""
    return marshal.loads(_read(pipe, int.from_bytes(_read(pipe, 4))))


def _read(pipe: int, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := os.read(pipe, size - len(data))):
            raise EOFError
        data += more
    return data
