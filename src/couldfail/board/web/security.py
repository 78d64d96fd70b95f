"""Who may ask: whoever has the token; and for a write, with proof that it came from one of our pages."""

import hashlib
import hmac
import ipaddress
import re
import secrets
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse, Response

from couldfail.board.daemon.addresses import resolve
from couldfail.board.settings import Settings
from couldfail.board.web.rendering import render
from couldfail.core.text import spelt_out

PROBE = "/api/health"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    # Under no-referrer, a browser posts forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?", re.ASCII)


class AccessGuard:
    def __init__(self, settings: Settings) -> None:
        self._token, self._name, self._port = settings.token, settings.host.lower(), settings.port
        self._local = _is_loopback(self._name) or resolve(settings.host, settings.port).is_loopback
        # Browsers share cookies between the ports of a host. So the cookie is not the token itself, and its name is
        # this board's alone, even beside a tunnel to a board that has the same port elsewhere.
        self._cookie = f"couldfail-board-{settings.port}-{self._derived('name')[:8]}"
        self._session = self._derived(self._cookie)
        self.csrf = secrets.token_urlsafe(24)

    def intercept(self, request: Request) -> Response | None:
        """The answer to a request that must not reach a page."""
        host = request.headers.get("host", "").lower()
        named = _HOST.fullmatch(host)
        name = named[1] or named[2] if named else None
        if not name or (self._local and name != self._name and not _is_loopback(name)):
            return PlainTextResponse("Refused: this board answers only to localhost, 127.0.0.1 and [::1].", 403)
        origin = request.headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return PlainTextResponse("Refused: the request comes from another site.", 403)
        reads = request.method in ("GET", "HEAD")
        if self._has_bearer(request) or (reads and request.scope["path"] == PROBE):
            return None
        offered = request.query_params.get("token") if reads else None
        # A `+` that was pasted into an address arrives as a space.
        if offered is not None and (_same(offered.replace(" ", "+"), self._token) or self.knows(request)):
            return self._signing_in(request)
        return None if self.knows(request) else self._asking_for_the_token(request, wrong=bool(offered))

    def knows(self, request: Request) -> bool:
        return self._has_bearer(request) or _same(request.cookies.get(self._cookie, ""), self._session)

    def may_write(self, request: Request, csrf: str) -> bool:
        """No other site can make a browser send a bearer header, nor read `csrf` from a page."""
        ours = request.headers.get("sec-fetch-site", "same-origin") == "same-origin"
        return ours and (self._has_bearer(request) or _same(csrf, self.csrf))

    def _has_bearer(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and _same(given.strip(), self._token)

    def _derived(self, purpose: str) -> str:
        return hmac.new(spelt_out(self._token).encode(), purpose.encode(), hashlib.sha256).hexdigest()

    def _asking_for_the_token(self, request: Request, *, wrong: bool) -> Response:
        command, headers = f"couldfail board ensure --port {self._port}", {"WWW-Authenticate": "Bearer"}
        if request.scope["path"].startswith("/api/"):
            error = f"Send the board's token as `Authorization: Bearer ...`. `{command} --json` names its `token_file`."
            return JSONResponse({"schema": 1, "error": error}, 401, headers)
        return HTMLResponse(render("no_token.html", command=command, wrong=wrong), 401, headers)

    def _signing_in(self, request: Request) -> Response:
        """Takes the token out of the address bar."""
        query = request.url.remove_query_params("token").query
        path = "/" + quote(request.scope["path"].lstrip("/"))
        response = RedirectResponse(f"{path}?{query}" if query else path, 303)
        response.set_cookie(self._cookie, self._session, httponly=True, secure=request.url.scheme == "https")
        return response


def _is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(spelt_out(given).encode(), spelt_out(expected).encode())
