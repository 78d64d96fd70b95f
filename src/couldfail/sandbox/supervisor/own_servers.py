"""Keeps a run from the ports and servers that other runs on this machine may be using."""

from __future__ import annotations

import os
import struct

from couldfail.sandbox.supervisor.rules import IPV4, IPV6, UNIX

_FIRST_PASSING_PORT = 32768
"""From here on the system hands out ports, so two runs do not ask for the same one."""
_DNS = 53
_OF_THE_SYSTEM = ("/run/systemd/", "/run/nscd/", "/var/run/nscd/", "/dev/log")
_TABLES = ("tcp", "tcp6", "udp", "udp6")
_LISTENING = (b"0A", b"07")


class OwnServers:
    def __init__(self) -> None:
        self._sockets: set[bytes] = set()
        self._ports: set[int] = set()
        self._paths: set[bytes] = set()

    def refused_binding(self, thread: int, file: int, address: bytes) -> str | None:
        family, port = _family_and_port(address)
        if family == UNIX:
            self._paths.add(_path_in(thread, address))
        elif family in (IPV4, IPV6):
            if 0 < port < _FIRST_PASSING_PORT:
                return f"port {port}"
            self._sockets.add(os.readlink(b"/proc/%d/fd/%d" % (thread, file & 0xFFFFFFFF))[len(b"socket:[") : -1])
        return None

    def refused_connection(self, thread: int, address: bytes) -> str | None:
        """Where nothing listens, the call fails as it would for anyone."""
        family, port = _family_and_port(address)
        if family == UNIX:
            path = _path_in(thread, address)
            is_there = path.startswith(b"\0") or os.path.exists(path)
            name = os.fsdecode(path).replace("\0", "@")
            return name if is_there and path not in self._paths and not name.startswith(_OF_THE_SYSTEM) else None
        if family not in (IPV4, IPV6) or port == _DNS or port in self._ports:
            return None
        listeners = _listeners_on(port)
        if not listeners <= self._sockets:
            return f"port {port}"
        self._ports |= {port} if listeners else set()
        return None


def _family_and_port(address: bytes) -> tuple[int, int]:
    return struct.unpack_from("H", address)[0], int.from_bytes(address[2:4])


def _path_in(thread: int, address: bytes) -> bytes:
    if address[2:3] == b"\0":
        return address[2:].rstrip(b"\0")
    return os.path.realpath(os.path.join(b"/proc/%d/cwd" % thread, address[2:].partition(b"\0")[0]))


def _listeners_on(port: int) -> set[bytes]:
    """The sockets' inodes."""
    found = set()
    for table in (f"/proc/net/{name}" for name in _TABLES if os.path.exists(f"/proc/net/{name}")):
        with open(table, "rb") as rows:
            fields = (row.split() for row in rows if b":%04X " % port in row)
            found |= {each[9] for each in fields if each[1].endswith(b":%04X" % port) and each[3] in _LISTENING}
    return found
