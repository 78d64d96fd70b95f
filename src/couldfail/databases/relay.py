"""Stands between a run and the PostgreSQL servers of this machine, and changes which database each connection opens.

The sandbox's supervisor brings the connections here, so it does not matter where a program has its address from.
"""

import errno
import hmac
import marshal
import os
import select
import socket
import struct
import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Protocol

from couldfail.core.errors import UnavailableError
from couldfail.databases import wire
from couldfail.databases.addresses import Server
from couldfail.databases.cluster import Login, shown
from couldfail.databases.statements import MAY_NAME_ONE, redirected
from couldfail.sandbox.supervisor.diversion import GO_DIRECT, TOKEN_BYTES

_CANCEL, _TLS, _GSS = 80877102, 80877103, 80877104
_TLS_AT_ONCE = b"\x16"
_LONGEST_START = 10_000
_CHUNK = 2**18


class Names(Protocol):
    def own(self, server: Server, login: Login, database: str) -> str: ...

    def known(self, server: Server) -> Mapping[str, str]: ...


class Relay:
    def __init__(self, names: Names, surely_postgres: Collection[int]) -> None:
        self._names, self._surely_postgres = names, surely_postgres
        self.token = os.urandom(TOKEN_BYTES)
        self.only_postgres = False
        self._trouble: str | None = None
        self._wanted_tls: set[Server] = set()
        self._did_without: set[Server] = set()
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        self.port: int = self._listener.getsockname()[1]
        self._clients: dict[socket.socket, threading.Thread] = {}
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()

    @property
    def trouble(self) -> str | None:
        """Why a connection got no database, where the user's own run would have got one."""
        # Some drivers hang up when TLS is declined, and come again without.
        if not self._trouble and (servers := self._wanted_tls - self._did_without):
            return f"connections to {shown(min(servers))} insist on TLS, so they can get no throwaway database"
        return self._trouble

    def _accept(self) -> None:
        with suppress(OSError):  # It has been closed.
            while True:
                client = self._listener.accept()[0]
                thread = self._clients[client] = threading.Thread(target=self._serve, args=(client,), daemon=True)
                thread.start()

    def close(self) -> None:
        with self._listener:
            _hang_up(self._listener)
            self._accepting.join()
        for client, thread in list(self._clients.items()):
            _hang_up(client)
            thread.join()

    def _serve(self, client: socket.socket) -> None:
        try:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            # Another user of this machine must not get to log in as we can.
            if hmac.compare_digest(wire.exactly(client, TOKEN_BYTES), self.token):
                server: Server = marshal.loads(wire.receive(client)[1])
                if upstream := self._reach(client, server):
                    with upstream:
                        self._converse(client, upstream, server)
        except OSError:
            pass  # One side has hung up, and the other now learns of it.
        finally:
            _hang_up(client)
            client.close()
            del self._clients[client]

    def _reach(self, client: socket.socket, server: Server) -> socket.socket | None:
        """Answers the supervisor, which gives the command the error that it would have had."""
        try:
            upstream = wire.connect(server)
        except OSError as error:
            # A socket that the run has made under an overlay is not there for us.
            client.sendall(bytes([GO_DIRECT if error.errno == errno.ENOENT else error.errno or errno.ETIMEDOUT]))
            return None
        if not server[1] and _is_the_runs_own(upstream):
            upstream.close()
            client.sendall(bytes([GO_DIRECT]))
            return None
        client.sendall(b"\0")
        return upstream

    def _converse(self, client: socket.socket, upstream: socket.socket, server: Server) -> None:
        waiting = select.poll()
        for each in (client, upstream):
            waiting.register(each, select.POLLIN)
        speaks_first = client.fileno() in dict(waiting.poll())
        if not (speaks_first and _is_postgres(client)):
            is_postgres = not server[1] or server[1] in self._surely_postgres
            if is_postgres and speaks_first and client.recv(1, socket.MSG_PEEK) == _TLS_AT_ONCE:
                self._wanted_tls.add(server)
            elif not self.only_postgres:
                _splice(client, upstream, lambda: client.recv(_CHUNK))
            return
        version, start = self._start_of(client, server)
        if version == _CANCEL:
            upstream.sendall(wire.message(b"", struct.pack("!I", version) + start))
            return
        words = wire.decoded(start).rstrip("\0").split("\0")
        options = dict(zip(words[::2], [*words[1::2], ""], strict=False))
        unknown = [key for key in options if key.startswith("_pq_.")]
        if version != wire.VERSION or unknown:
            listed = b"".join(wire.encoded(f"{key}\0") for key in unknown)
            client.sendall(wire.message(b"v", struct.pack("!II", wire.VERSION, len(unknown)) + listed))
        try:
            self._open(client, upstream, server, {key: value for key, value in options.items() if key not in unknown})
        except wire.ServerError as error:
            client.sendall(wire.message(b"E", error.body))
        except UnavailableError as error:
            self._trouble = self._trouble or str(error)
            client.sendall(wire.message(b"E", wire.fatal("57P03", f"couldfail: {error}").body))

    def _start_of(self, client: socket.socket, server: Server) -> tuple[int, bytes]:
        """Encryption is declined, as we have to read on."""
        declined = False
        try:
            while True:
                size, version = struct.unpack("!II", wire.exactly(client, 8))
                start = wire.exactly(client, min(size, _LONGEST_START) - 8)
                if version not in (_TLS, _GSS):
                    self._did_without.add(server)
                    return version, start
                client.sendall(b"N")
                declined = True
        except ConnectionResetError:
            if declined:
                self._wanted_tls.add(server)
            raise

    def _open(self, client: socket.socket, upstream: socket.socket, server: Server, options: dict[str, str]) -> None:
        @cache
        def password() -> str:
            client.sendall(wire.message(b"R", struct.pack("!I", 3)))
            return wire.decoded(wire.receive(client)[1][:-1])

        user = options.setdefault("user", "")
        login, database = Login(user, password), options.get("database") or user
        mine = self._names.own(server, login, database)
        try:
            session = wire.Session(upstream, options | {"database": mine}, password)
        except wire.ServerError as error:
            if mine not in str(error):
                raise
            if error.code == "3D000":
                raise wire.fatal(error.code, str(error).replace(mine, database)) from error
            raise UnavailableError(f"{shown(server)} does not let {user} into a throwaway database: {error}") from error
        client.sendall(session.greeting)
        requests = _Requests(client, partial(self._own, server, login), partial(self._names.known, server))
        _splice(client, upstream, requests.next)

    def _own(self, server: Server, login: Login, database: str) -> str:
        try:
            return self._names.own(server, login, database)
        except (UnavailableError, wire.ServerError) as error:
            self._trouble = self._trouble or str(error)
            raise ConnectionAbortedError from error


class _Requests:
    """What a client sends once it is logged in, in whole messages."""

    def __init__(
        self, client: socket.socket, own: Callable[[str], str], known: Callable[[], Mapping[str, str]]
    ) -> None:
        self._client, self._own, self._known = client, own, known
        self._pending = bytearray()
        self._lookups: set[bytes] = set()
        """The prepared statements that look a database up by its name."""

    def next(self) -> bytes:
        ready: list[bytes] = []
        while not ready and (data := self._client.recv(_CHUNK)):
            self._pending += data
            while len(self._pending) >= 5 and len(self._pending) > (size := max(4, int.from_bytes(self._pending[1:5]))):
                kind, body = bytes(self._pending[:1]), bytes(self._pending[5 : size + 1])
                del self._pending[: size + 1]
                ready.append(wire.message(kind, self._changed(kind, body)))
        return b"".join(ready)

    def _changed(self, kind: bytes, body: bytes) -> bytes:
        if kind == b"B" and self._lookups and body.split(b"\0", 2)[1] in self._lookups:
            for name, mine in self._known().items():
                body = body.replace(_value(name), _value(mine))
        if kind not in b"QP":
            return body
        start = body.find(b"\0") + 1 if kind == b"P" else 0
        statement, _, rest = body[start:].partition(b"\0")
        self._lookups.discard(body[: max(0, start - 1)])
        if not MAY_NAME_ONE.search(statement):
            return body
        if kind == b"P" and b"datname" in statement.lower():
            self._lookups.add(body[: start - 1])
        return body[:start] + wire.encoded(redirected(wire.decoded(statement), self._own, self._known())) + b"\0" + rest


def _value(text: str) -> bytes:
    return struct.pack("!I", len(data := wire.encoded(text))) + data


def _is_the_runs_own(upstream: socket.socket) -> bool:
    """Whether the server behind this Unix socket was started in a sandbox."""
    import psutil

    pid = struct.unpack("3i", upstream.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
    try:
        return os.getpid() in (parent.pid for parent in psutil.Process(pid).parents())
    except psutil.Error:
        return False  # It is in another container.


def _is_postgres(client: socket.socket) -> bool:
    """Its first packet starts with a small size in four bytes, and a version."""
    if client.recv(1, socket.MSG_PEEK) != b"\0":
        return False
    start = client.recv(8, socket.MSG_PEEK | socket.MSG_WAITALL)
    size, version = int.from_bytes(start[:4]), int.from_bytes(start[4:])
    return 8 <= size <= _LONGEST_START and (version >> 16 == 3 or version in (_CANCEL, _TLS, _GSS))


def _splice(client: socket.socket, upstream: socket.socket, from_client: Callable[[], bytes]) -> None:
    def answers() -> None:
        with suppress(OSError):
            while data := upstream.recv(_CHUNK):
                client.sendall(data)
        _hang_up(client)

    upstream.settimeout(None)
    thread = threading.Thread(target=answers, daemon=True)
    thread.start()
    try:
        while data := from_client():
            upstream.sendall(data)
        # A client that has only stopped sending still gets its answer.
        upstream.shutdown(socket.SHUT_WR)
        thread.join(1)
    finally:
        _hang_up(upstream)
        thread.join()


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):  # The other side has.
        connection.shutdown(socket.SHUT_RDWR)
