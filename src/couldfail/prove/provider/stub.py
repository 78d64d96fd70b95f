"""The stub's server, in one state for as long as it runs."""

import select
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from couldfail.prove.provider.replies import ProviderReply, error, saying

_MOST_BYTES = 64 * 2**20


class ProviderState(StrEnum):
    REFUSED = "refused"
    UNAUTHORISED = "401"
    RATE_LIMITED = "429"
    SERVER_ERROR = "500"
    EMPTY = "empty"
    NO_BODY = "no-body"
    HANG = "hang"
    WORKING = "working"


class Stub(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, state: ProviderState, hang: float) -> None:
        super().__init__(("127.0.0.1", 0), _Call)
        self.state, self.hang = state, hang
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.calls: list[str] = []
        self.faults: list[str] = []
        self.outwaited = False
        """A caller sat out the whole hang. The next ones are dropped at once, as they would show nothing new."""

    def handle_error(self, request: Any, client_address: Any) -> None:
        fault = sys.exception()
        # A caller may hang up at any moment.
        if not isinstance(fault, ConnectionError):
            self.faults.append(f"{type(fault).__name__}: {fault}")


@contextmanager
def provider(state: ProviderState, hang: float) -> Iterator[Stub]:
    with Stub(state, hang) as stub:
        if state is ProviderState.REFUSED:
            stub.server_close()
            # Held and not listening, so that nothing else can come to answer there.
            with socket.socket() as held:
                held.bind(("127.0.0.1", 0))
                stub.url = f"http://127.0.0.1:{held.getsockname()[1]}"
                yield stub
            return
        threading.Thread(target=stub.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield stub
        finally:
            stub.shutdown()


class _Call(BaseHTTPRequestHandler):
    server: Stub
    protocol_version = "HTTP/1.1"

    def _answer(self) -> None:
        stub = self.server
        stub.calls.append(self.path.partition("?")[0])
        request = self._body()
        self.close_connection = True
        if stub.state is ProviderState.HANG:
            # The socket turns readable when the caller gives up.
            if not stub.outwaited and not select.select([self.connection], [], [], stub.hang)[0]:
                stub.outwaited = True
        elif stub.state.isdigit():
            self._send(error(int(stub.state)))
        elif stub.state is ProviderState.NO_BODY:
            self._send(ProviderReply(200, ""))
        else:
            self._send(saying("" if stub.state is ProviderState.EMPTY else "Here is the answer.", self.path, request))

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = _answer

    def _body(self) -> bytes:
        if "chunked" not in self.headers.get("Transfer-Encoding", "").lower():
            return self.rfile.read(min(int(self.headers.get("Content-Length") or 0), _MOST_BYTES))
        body = bytearray()
        while len(body) < _MOST_BYTES and (size := int(self.rfile.readline(80).partition(b";")[0] or b"0", 16)):
            body += self.rfile.read(min(size, _MOST_BYTES))
            self.rfile.readline(2)
        self.rfile.readline(2)
        return bytes(body)

    def _send(self, reply: ProviderReply) -> None:
        body = reply.body.encode()
        self.send_response(reply.status)
        headers = {"Content-Type": reply.kind, "Content-Length": str(len(body)), "Connection": "close"}
        # SDKs then retry without their usual pause.
        for name, value in (headers | {"Retry-After": "0", "Retry-After-Ms": "1"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """The agent's own output is the log."""
