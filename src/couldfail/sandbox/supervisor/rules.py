"""Which writes and connections a confined command is allowed."""

from __future__ import annotations

import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable

WRITABLE, SHARED, READ_ONLY = "writable", "shared", "read-only"
"""In a shared folder, such as /tmp, a run may add entries and must leave alone those that it found."""
UNIX, IPV4, IPV6 = 1, 2, 10
IPV4_IN_IPV6 = bytes(10) + b"\xff\xff"
_DNS = 53


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder if folder.endswith("/") else f"{folder}/")


def mode_of(path: str, places: Iterable[tuple[str, str]]) -> str:
    """That of the innermost place around the path. Of two entries for one place, the later counts."""
    around, found = "", READ_ONLY
    for place, mode in places:
        if len(place) >= len(around) and is_within(path, place):
            around, found = place, mode
    return found


def refused_address(address: bytes, hosts: Collection[bytes]) -> str | None:
    """Names the `sockaddr` of a call that would leave this machine for any but the given packed addresses."""
    family = struct.unpack_from("H", address)[0] if len(address) >= 8 else None
    if family not in (IPV4, IPV6):
        return None
    port, host = int.from_bytes(address[2:4]), address[4:8] if family == IPV4 else address[8:24]
    host = host.removeprefix(IPV4_IN_IPV6) if len(host) == 16 else host
    is_loopback = not any(host) or (host[0] == 127 if len(host) == 4 else int.from_bytes(host) == 1)
    # Hosts that are allowed by name have to be looked up.
    if is_loopback or host in hosts or (hosts and port == _DNS):
        return None
    return f"{'.'.join(map(str, host))}:{port}" if len(host) == 4 else f"[{host.hex(':', 2)}]:{port}"
