"""The one way to make an HTTP request: one that ends within limits of time and size, whatever the server does."""

import base64
import contextlib
import ipaddress
import re
import socket
import threading
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple
from urllib.parse import unquote, urljoin, urlsplit

from couldfail import __version__
from couldfail.core.text import one_line
from couldfail.workspace.locks import Deadline

if TYPE_CHECKING:
    import urllib3

SECONDS = 30.0
MAX_BYTES = 16 * 2**20
MAX_REDIRECTS = 10

Kind = Literal["refused", "dns", "tls", "timeout", "too-large", "redirects", "protocol"]

_DEFAULT_PORTS = {"http": 80, "https": 443}
_REDIRECTS = frozenset({301, 302, 303, 307, 308})
# Any other header may hold a credential, whatever its name.
_FOR_ANY_ORIGIN = frozenset({"accept", "accept-encoding", "accept-language", "cache-control", "user-agent"})
_OUR_HEADERS = {"accept": "*/*", "accept-encoding": "gzip, deflate", "user-agent": f"couldfail/{__version__}"}


class HttpReply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    """Looked up in any letter case."""
    body: bytes
    url: str
    """Where the redirects ended."""


class WebError(Exception):
    """No complete reply came. `refused` stands for any connection that could not be made."""

    def __init__(self, why: str, kind: Kind) -> None:
        super().__init__(why)
        self.why, self.kind = why, kind


def fetch(
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    seconds: float = SECONDS,
    max_bytes: int = MAX_BYTES,
    follow: Callable[[str], bool] | None = None,
    deadline: Deadline | None = None,
) -> HttpReply:
    """Any status is a reply, and so is a redirect that `follow` declines. Without `follow`, none is declined.

    `seconds` covers all redirects together. Where `deadline` comes first, this raises `OutOfBudgetError`.
    """
    end, deadline = time.monotonic() + seconds, deadline or Deadline()
    origin = origin_of(url)
    sent = _OUR_HEADERS | _basic_auth(url, "authorization") | _checked(headers or {})
    url = without_credentials(url)
    for _ in range(MAX_REDIRECTS + 1):
        deadline.check()
        reply = _Exchange(url, sent, max_bytes, seconds).reply_by(end, deadline)
        if not is_redirect(reply.status, reply.headers):
            return reply
        url = _redirect_target(reply)
        if follow and not follow(url):
            return reply
        if origin_of(url) != origin:
            sent = _OUR_HEADERS | {name: value for name, value in sent.items() if name in _FOR_ANY_ORIGIN}
    raise WebError(f"more than {MAX_REDIRECTS} redirects, the last to {one_line(url, 100)}", "redirects")


def send(
    method: str, url: str, body: bytes | None, *, headers: Mapping[str, str], seconds: float, deadline: Deadline
) -> HttpReply:
    """A request that changes something. It is made once, and a redirect is a reply like any other."""
    deadline.check()
    exchange = _Exchange(without_credentials(url), _OUR_HEADERS | _checked(headers), MAX_BYTES, seconds, method, body)
    return exchange.reply_by(time.monotonic() + seconds, deadline)


def is_redirect(status: int, headers: Mapping[str, str]) -> bool:
    return status in _REDIRECTS and "location" in headers


def origin_of(url: str) -> tuple[str, str, int]:
    """Scheme, host and port, as urllib3 reads them: it is urllib3 that connects."""
    from urllib3.util import parse_url

    with contextlib.suppress(ValueError):
        parts = parse_url(url)
        if parts.scheme in _DEFAULT_PORTS and parts.host and parts.host.strip("[]") and urlsplit(url).hostname:
            return parts.scheme, parts.host.strip("[]"), parts.port or _DEFAULT_PORTS[parts.scheme]
    raise WebError(f"{one_line(without_credentials(url), 100)!r} is not an http or https URL", "protocol")


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return f".{host.lower().rstrip('.')}".endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def without_credentials(url: str) -> str:
    return re.sub(r"^([^/?#]*//)[^/?#\\]*@", r"\1", url)


def _basic_auth(url: str, header: str) -> dict[str, str]:
    parts = urlsplit(url)
    pair = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
    return {} if parts.username is None else {header: f"Basic {base64.b64encode(pair.encode()).decode()}"}


def _checked(headers: Mapping[str, str]) -> dict[str, str]:
    """The standard library's complaint about a header would quote its value."""
    for name, value in headers.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or re.search(r"[^\t -~\xa0-\xff]", value.strip()):
            raise WebError(f"the header {name!r} holds a character that cannot be sent", "protocol")
    return {name.lower(): value.strip() for name, value in headers.items()}


def _redirect_target(reply: HttpReply) -> str:
    # Headers are read as Latin-1, and browsers send the same bytes on.
    location = re.sub(r"[\x80-\xff]", lambda found: f"%{ord(found[0]):02X}", reply.headers["location"].strip())
    try:
        target = without_credentials(urljoin(reply.url, location))
        origin_of(target)
    except (ValueError, WebError) as error:
        raise WebError(
            f"a redirect to {one_line(location, 100)!r}, which is not an http(s) URL", "redirects"
        ) from error
    return target


def _proxy_for(url: str) -> str | None:
    scheme, host, port = origin_of(url)
    if is_loopback(host):
        return None
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or proxy_bypass(f"{host}:{port}"):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    origin_of(proxy)
    return proxy


class _Exchange:
    """One request, in a thread of its own: a socket's timeout bounds neither a name lookup nor a reply that drips."""

    def __init__(
        self,
        url: str,
        headers: Mapping[str, str],
        max_bytes: int,
        seconds: float,
        method: str = "GET",
        sent: bytes | None = None,
    ) -> None:
        self._method, self._sent = method, sent
        self._url, self._headers, self._max_bytes, self._seconds = url, headers, max_bytes, seconds
        self._proxy = _proxy_for(url)
        self._outcome: HttpReply | Exception = WebError("the request was cut off", "protocol")
        self._sockets: list[socket.socket] = []
        self._over = False
        self._lock = threading.Lock()

    def reply_by(self, end: float, deadline: Deadline) -> HttpReply:
        thread = threading.Thread(target=self._run, daemon=True)
        thread.start()
        try:
            while thread.is_alive():
                deadline.check()
                if time.monotonic() >= end:
                    raise self._too_slow()
                thread.join(0.05)
        finally:
            self._hang_up()
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome

    def _hang_up(self) -> None:
        with self._lock:
            self._over = True
            for held in self._sockets:
                # The other side may have closed it already.
                with held, contextlib.suppress(OSError):
                    held.shutdown(socket.SHUT_RDWR)

    def _hold(self, connected: socket.socket) -> socket.socket:
        with self._lock:
            if self._over:
                connected.close()
                raise TimeoutError
            # A duplicate, because TLS takes the original's descriptor away.
            self._sockets.append(connected.dup())
        return connected

    def _run(self) -> None:
        from http.client import HTTPException

        from urllib3.exceptions import HTTPError

        try:
            self._outcome = self._request()
        except (HTTPError, HTTPException, OSError, ValueError) as error:
            self._outcome = self._explained(error)
        except Exception as error:
            self._outcome = error

    def _request(self) -> HttpReply:
        with self._manager() as manager:
            response = manager.urlopen(
                self._method,
                self._url,
                body=self._sent,
                headers=self._headers,
                redirect=False,
                retries=False,
                timeout=self._seconds,
                preload_content=False,
            )
            with response:
                body = b"" if is_redirect(response.status, response.headers) else self._body(response)
                return HttpReply(response.status, response.headers, body, self._url)

    def _manager(self) -> "urllib3.PoolManager":
        import urllib3

        manager = urllib3.PoolManager()
        if self._proxy:
            credentials = _basic_auth(self._proxy, "proxy-authorization")
            manager = urllib3.ProxyManager(without_credentials(self._proxy), proxy_headers=credentials)
        pool: Any = manager.connection_from_url(self._url)
        plain, hold = pool.ConnectionCls, self._hold
        pool.ConnectionCls = type(plain.__name__, (plain,), {"_new_conn": lambda new: hold(plain._new_conn(new))})
        return manager

    def _body(self, response: "urllib3.BaseHTTPResponse") -> bytes:
        for encoding in re.findall(r"[^\s,]+", response.headers.get("content-encoding", "").lower()):
            if encoding in ("br", "zstd", "compress") and encoding not in response.CONTENT_DECODERS:
                raise WebError(f"the reply is compressed with {encoding}, which was not asked for", "protocol")
        body = bytearray()
        while piece := response.read(2**16):
            body += piece
            if len(body) > self._max_bytes:
                raise WebError(f"the reply is larger than the limit of {self._max_bytes:,} bytes", "too-large")
        return bytes(body)

    def _too_slow(self) -> WebError:
        return WebError(f"no complete reply within the limit of {self._seconds:g} s", "timeout")

    def _explained(self, error: Exception) -> WebError:
        from urllib3 import exceptions

        _, host, port = origin_of(self._url)
        place = f"{host}:{port}"
        if isinstance(error, exceptions.ProxyError) and self._proxy:
            place = f"the proxy {without_credentials(self._proxy)}"
            cause = error.original_error.__cause__ or error.original_error
            return WebError(f"could not connect through {place}: {one_line(str(cause), 120)}", "refused")
        if isinstance(error, exceptions.NameResolutionError):
            return WebError(f"the name {host} could not be resolved", "dns")
        if isinstance(error, exceptions.NewConnectionError):
            reason = getattr(error.__cause__, "strerror", None) or str(error.__cause__)
            return WebError(f"could not connect to {place}: {reason.lower()}", "refused")
        if isinstance(error, exceptions.TimeoutError | TimeoutError):
            return self._too_slow()
        if isinstance(error, exceptions.SSLError):
            return WebError(f"TLS with {place} failed: {one_line(str(error), 160)}", "tls")
        detail = error.args[-1] if error.args else error
        return WebError(f"{place} gave no valid HTTP reply: {one_line(str(detail), 120)}", "protocol")
