"""As much of PostgreSQL's protocol as it takes to log in and ask. A driver would not hand its connection on."""

import hashlib
import hmac
import os
import socket
import struct
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping
from contextlib import suppress

from couldfail.databases.addresses import Server

VERSION = 3 << 16
ANSWER_SECONDS = 300
_OK, _CLEAR, _MD5, _SASL, _SASL_GOES_ON, _SASL_ENDS = 0, 3, 5, 10, 11, 12


class ServerError(Exception):
    def __init__(self, body: bytes) -> None:
        fields = {field[:1]: field[1:].decode(errors="replace") for field in body.split(b"\0")}
        super().__init__(fields.get(b"M", ""))
        self.body, self.code = body, fields.get(b"C", "")


def fatal(code: str, text: str) -> ServerError:
    return ServerError(b"SFATAL\0VFATAL\0C%s\0M%s\0\0" % (code.encode(), text.encode(errors="replace")))


def message(kind: bytes, body: bytes) -> bytes:
    return kind + struct.pack("!I", len(body) + 4) + body


def exactly(connection: socket.socket, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        if not (part := connection.recv(min(size - len(data), 2**20))):
            raise ConnectionResetError("the connection was closed")
        data += part
    return bytes(data)


def receive(connection: socket.socket) -> tuple[bytes, bytes]:
    kind, size = struct.unpack("!cI", exactly(connection, 5))
    return kind, exactly(connection, size - 4)


def connect(server: Server) -> socket.socket:
    if server[1]:
        connection = socket.create_connection(server, ANSWER_SECONDS)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(ANSWER_SECONDS)
        connection.connect(server[0])
    except OSError:
        connection.close()
        raise
    return connection


def name(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'"


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def decoded(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


class Session:
    def __init__(self, connection: socket.socket, options: Mapping[str, str], password: Callable[[], str]) -> None:
        """Logs in. `password` is asked only if the server wants one."""
        self.connection = connection
        self.greeting = b""
        """All that the server said once it was satisfied."""
        try:
            pairs = b"".join(encoded(f"{key}\0{value}\0") for key, value in options.items())
            connection.sendall(message(b"", struct.pack("!I", VERSION) + pairs + b"\0"))
            self._log_in(options["user"], password)
        except BaseException:
            connection.close()
            raise

    def _log_in(self, user: str, password: Callable[[], str]) -> None:
        first = b"n=,r=" + b64encode(os.urandom(18))
        while True:
            kind, body = receive(self.connection)
            if kind == b"E":
                raise ServerError(body)
            step = int.from_bytes(body[:4]) if kind == b"R" else _OK
            if step == _OK:
                self.greeting += message(kind, body)
                if kind == b"Z":
                    return
            elif step == _CLEAR:
                self._answer(encoded(password()) + b"\0")
            elif step == _MD5:
                inner = hashlib.md5(encoded(password() + user)).hexdigest().encode()
                self._answer(b"md5%s\0" % hashlib.md5(inner + body[4:]).hexdigest().encode())
            elif step == _SASL:
                self._answer(b"SCRAM-SHA-256\0" + struct.pack("!I", len(first) + 3) + b"n,," + first)
            elif step == _SASL_GOES_ON:
                self._answer(_proof(first, body[4:], encoded(password())))
            elif step != _SASL_ENDS:
                raise fatal("0A000", "the server wants a login other than by trust, peer or password")

    def _answer(self, body: bytes) -> None:
        self.connection.sendall(message(b"p", body))

    def ask(self, statement: str) -> list[list[str]]:
        self.connection.sendall(message(b"Q", encoded(statement) + b"\0"))
        rows, error = [], None
        while (answer := receive(self.connection))[0] != b"Z":
            if answer[0] == b"D":
                rows.append(_row(answer[1]))
            elif answer[0] == b"E":
                error = ServerError(answer[1])
        if error:
            raise error
        return rows

    def close(self) -> None:
        with self.connection, suppress(OSError):  # The server has gone first.
            self.connection.sendall(message(b"X", b""))
            # Until its process has ended, the database counts as in use.
            self.connection.recv(1)


def _proof(first: bytes, challenge: bytes, password: bytes) -> bytes:
    parts = dict(part.split(b"=", 1) for part in challenge.split(b","))
    salted = hashlib.pbkdf2_hmac("sha256", password, b64decode(parts[b"s"]), int(parts[b"i"]))
    key, last = hmac.digest(salted, b"Client Key", "sha256"), b"c=biws,r=" + parts[b"r"]
    signature = hmac.digest(hashlib.sha256(key).digest(), b",".join((first, challenge, last)), "sha256")
    return last + b",p=" + b64encode(bytes(one ^ other for one, other in zip(key, signature, strict=True)))


def _row(body: bytes) -> list[str]:
    values, position = [], 2
    while position < len(body):
        size = max(0, struct.unpack_from("!i", body, position)[0])
        values.append(decoded(body[position + 4 : position + 4 + size]))
        position += 4 + size
    return values
