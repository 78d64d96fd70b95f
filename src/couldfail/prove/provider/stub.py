"""The stub's server, in one state for as long as it runs, and the variables that lead an SDK to it."""

import select
import socket
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from couldfail.core.text import word_set
from couldfail.prove.provider.replies import ProviderReply, error, saying

STUB_VARIABLE = "COULDFAIL_STUB_URL"

_WITH_VERSION = word_set(
    """OPENAI_BASE_URL OPENAI_API_BASE OPENAI_API_BASE_URL LLM_BASE_URL LLM_API_BASE OPENROUTER_BASE_URL
    OPENROUTER_API_BASE DEEPSEEK_BASE_URL DEEPSEEK_API_BASE TOGETHER_BASE_URL TOGETHER_API_BASE XAI_BASE_URL
    XAI_API_BASE MISTRAL_BASE_URL MISTRAL_API_BASE FIREWORKS_API_BASE OLLAMA_BASE_URL"""
)
_BARE = word_set(
    """ANTHROPIC_BASE_URL ANTHROPIC_API_URL ANTHROPIC_API_BASE ANTHROPIC_BEDROCK_BASE_URL ANTHROPIC_VERTEX_BASE_URL
    ANTHROPIC_FOUNDRY_BASE_URL AZURE_OPENAI_ENDPOINT AZURE_API_BASE GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL
    GEMINI_API_BASE GROQ_BASE_URL GROQ_API_BASE CEREBRAS_BASE_URL CO_API_URL OLLAMA_HOST OLLAMA_API_BASE
    LITELLM_PROXY_API_BASE AWS_ENDPOINT_URL_BEDROCK_RUNTIME"""
)
_USUAL_KEYS = word_set("OPENAI_API_KEY ANTHROPIC_API_KEY GEMINI_API_KEY")
"""Always set, as an SDK will not start without its key."""
_OTHER_KEYS = word_set(
    """ANTHROPIC_AUTH_TOKEN AZURE_OPENAI_API_KEY AZURE_API_KEY GOOGLE_API_KEY LLM_API_KEY OPENROUTER_API_KEY
    DEEPSEEK_API_KEY TOGETHER_API_KEY XAI_API_KEY MISTRAL_API_KEY FIREWORKS_API_KEY GROQ_API_KEY CEREBRAS_API_KEY
    CO_API_KEY COHERE_API_KEY LITELLM_PROXY_API_KEY AWS_BEARER_TOKEN_BEDROCK"""
)
_DUMMY_KEY = "couldfail-drill"


def aimed_at(url: str, env: Mapping[str, str], chosen: Mapping[str, str]) -> dict[str, str]:
    """Real keys are replaced, so that an agent which ignores the base URL spends nothing. `chosen` keys stay."""
    keys = (_USUAL_KEYS | {name for name in _OTHER_KEYS if env.get(name)}) - chosen.keys()
    direct = ",".join(filter(None, ("127.0.0.1", env.get("NO_PROXY") or env.get("no_proxy"))))
    return {
        **env,
        **dict.fromkeys(keys, _DUMMY_KEY),
        **dict.fromkeys(_WITH_VERSION, f"{url}/v1"),
        **dict.fromkeys((*_BARE, STUB_VARIABLE), url),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), direct),
    }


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
