"""Where a board listens."""

import errno
import ipaddress
import socket
from typing import NamedTuple
from urllib.parse import quote

from couldfail.core.errors import UsageError
from couldfail.workspace.ports import answers

LOOPBACK = "127.0.0.1"


class Address(NamedTuple):
    ip: str
    port: int

    @property
    def is_loopback(self) -> bool:
        return ipaddress.ip_address(self.ip).is_loopback

    @property
    def local_ip(self) -> str:
        """What reaches it from this machine."""
        return {"0.0.0.0": LOOPBACK, "::": "::1"}.get(self.ip, self.ip)

    @property
    def url(self) -> str:
        return f"http://[{self.local_ip}]:{self.port}/" if ":" in self.ip else f"http://{self.local_ip}:{self.port}/"

    def url_with(self, token: str) -> str:
        """What a person opens."""
        return f"{self.url}?token={quote(token, safe='')}"


def resolve(host: str, port: int) -> Address:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError) as error:
        raise UsageError(f"--host {host} is not an address, nor a name that resolves: {error}") from error
    first = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    return Address(str(first[4][0]), port)


def listen(address: Address) -> socket.socket:
    # Binding alone would not tell: macOS lets a socket share a port with one that is bound to every address.
    if answers(address.local_ip, address.port):
        raise _taken(address)
    family = socket.AF_INET6 if ":" in address.ip else socket.AF_INET
    # asyncio turns Nagle's delay off only where the protocol is named.
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen()
    except OSError as error:
        listener.close()
        if error.errno == errno.EADDRINUSE:
            raise _taken(address) from error
        raise UsageError(f"cannot listen on {address.ip}, port {address.port}: {error.strerror}") from error
    return listener


def _taken(address: Address) -> UsageError:
    return UsageError(
        f"port {address.port} is in use by another program, or by the board of another state folder. "
        "It was left alone: choose another port with --port"
    )
