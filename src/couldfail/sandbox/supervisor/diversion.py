"""Gives a command that connects to a database server on this machine a connection to couldfail's relay instead."""

from __future__ import annotations

import errno
import marshal
import os
import struct

from couldfail.sandbox.supervisor import rules

Diversion = tuple[int, bytes, list[int]]
"""The relay's port, its token, and the ports to divert. PostgreSQL's Unix sockets are known by their names."""
TOKEN_BYTES = 16
GO_DIRECT = 255
"""The relay's answer for a server of the run's own. Any other is 0, or the number of an error."""
_SOCKET_NAME = b".s.PGSQL."


def server_at(address: bytes, ports: list[int]) -> tuple[str, int] | None:
    """The host and port of a `sockaddr` that is to be diverted, or its path and 0."""
    family = struct.unpack_from("H", address)[0] if len(address) >= 8 else None
    if family == rules.UNIX:
        path = address[2:].partition(b"\0")[0]
        return (os.fsdecode(path), 0) if os.path.basename(path).startswith(_SOCKET_NAME) else None
    port = int.from_bytes(address[2:4])
    if family not in (rules.IPV4, rules.IPV6) or port not in ports or rules.refused_address(address, ()):
        return None
    host = address[4:8] if family == rules.IPV4 else address[8:24].removeprefix(rules.IPV4_IN_IPV6)
    return ".".join(map(str, host)) if len(host) == 4 else "::1", port


def is_stream(thread: int, file: int) -> bool:
    return not os.getxattr(f"/proc/{thread}/fd/{file}", "system.sockprotoname").startswith((b"UDP", b"RAW", b"PING"))


def through_relay(diversion: Diversion, server: tuple[str, int], thread: int, file: int) -> tuple[int, int | None, int]:
    """The relay's answer, a connection that is to take the place of the thread's `file`, and that file's flags."""
    import _socket

    connection = _socket.socket()
    try:
        with open(f"/proc/{thread}/fdinfo/{file}", "rb") as facts:
            flags = int(facts.read().split(b"flags:")[1].split()[0], 8)
        connection.connect(("127.0.0.1", diversion[0]))
        connection.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        body = marshal.dumps(server)
        connection.sendall(diversion[1] + b"A" + struct.pack("!I", len(body) + 4) + body)
        if answer := (connection.recv(1) or bytes([errno.ECONNREFUSED]))[0]:
            return answer, None, flags
        connection.setblocking(not flags & os.O_NONBLOCK)
        return 0, connection.detach(), flags
    except OSError as error:
        # Never the user's database for want of ours.
        return error.errno or errno.ECONNREFUSED, None, 0
    finally:
        connection.close()
