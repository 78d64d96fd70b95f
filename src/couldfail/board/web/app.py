"""The board as an ASGI application: its routes, and the boundary that every request passes."""

import sys
import threading
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from urllib.parse import parse_qsl

import anyio
import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from couldfail.board.decisions import Conflict
from couldfail.board.settings import Settings
from couldfail.board.views.projects import Projects
from couldfail.board.views.sources import Trouble, trouble
from couldfail.board.web import pages
from couldfail.board.web.deciding import DoubleClicks, decision
from couldfail.board.web.rendering import STATIC
from couldfail.board.web.security import HEADERS, PROBE, AccessGuard
from couldfail.board.web.visit import Visit, degraded_header
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.ledger.encoding import NOT_DECODABLE
from couldfail.workspace.crashes import keep_traceback

_PAGES = {
    ("/", "/api/inbox"): pages.inbox,
    ("/tasks", "/api/tasks"): pages.tasks,
    ("/health", "/api/stats"): pages.stats,
    ("/queue", "/api/queue"): pages.queue,
    ("/receipts/{name}", "/api/receipts/{name}"): pages.receipt,
    ("/api/projects",): pages.projects,
}
_FILES = {"board.css": "text/css", "board.js": "text/javascript", "icon.svg": "image/svg+xml"}
_MAX_BODY = 64 * 1024
PROBE_SECONDS = 0.5
_FORGED = "The form is not from this board, or the board was restarted since. Open the inbox and send it again."
Page = Callable[[Visit], Response]


def make_app(settings: Settings) -> Starlette:
    board = _Board(settings)
    routes = [Route(path, board.showing(page)) for paths, page in _PAGES.items() for path in paths]
    routes += (Route(path, board.decision, methods=["POST"]) for path in ("/decisions", "/api/decisions"))
    routes += (Route(PROBE, board.health), Route("/static/{name}", board.static))
    return Starlette(
        routes=routes,
        middleware=[Middleware(_guarded, guard=board.guard)],
        exception_handlers={HTTPException: board.refusal},
    )


def _guarded(app: ASGIApp, guard: AccessGuard) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        intercepted = guard.intercept(Request(scope)) if scope["type"] == "http" else None
        await (intercepted or app)(scope, receive, with_headers)

    return guarded


class _Board:
    def __init__(self, settings: Settings) -> None:
        self.guard, self._identity = AccessGuard(settings), dict(settings.identity)
        self._projects = Projects(settings.folder)
        self._double_clicks = DoubleClicks()
        self._probe: threading.Thread | None = None
        self._latest: dict[str, list[Trouble]] = {}
        """By the project that was asked for, for answers that cannot wait for a look of their own."""

    def showing(self, page: Page) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            return await run_in_threadpool(self._answer, request, page)

        return endpoint

    async def refusal(self, request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        response = await self.showing(lambda visit: visit.refusal(error.status_code, error.detail))(request)
        response.headers.update(error.headers or {})
        return response

    async def decision(self, request: Request) -> Response:
        fields = await _fields(request)
        allowed = self.guard.may_write(request, request.headers.get("x-csrf-token") or fields.get("csrf", ""))

        def page(visit: Visit) -> Response:
            if not allowed:
                raise HTTPException(403, "Send `csrf` from /api/inbox as X-CSRF-Token." if visit.is_api else _FORGED)
            if visit.is_api:
                return decision(visit, fields)
            return self._double_clicks.once((visit.wanted, *fields.items()), partial(decision, visit, fields))

        return await run_in_threadpool(self._answer, request, page, fields)

    async def health(self, request: Request) -> Response:
        """`ensure` takes silence for a hang, so this does not wait long for a project that is slow to read."""
        if not self.guard.knows(request):
            # What could not be read names files and quotes them.
            return JSONResponse(self._identity)
        if not (self._probe and self._probe.is_alive()):
            self._probe = threading.Thread(target=self._answer, args=(request, pages.probe), daemon=True)
            self._probe.start()
        with anyio.move_on_after(PROBE_SECONDS):
            while self._probe.is_alive():
                await anyio.sleep(0.005)
        unread = [Trouble("board", "it has not yet read the project")]
        troubles = self._latest.get(request.query_params.get("project", ""), unread)
        return JSONResponse(self._identity | {"token_accepted": True}, headers=degraded_header(troubles))

    async def static(self, request: Request) -> Response:
        name = request.path_params["name"]
        if name not in _FILES:
            raise HTTPException(404)
        return Response((STATIC / name).read_bytes(), 200, degraded_header(self._latest.get("", ())), _FILES[name])

    def _answer(self, request: Request, page: Page, typed: Mapping[str, str] | None = None) -> Response:
        visit = Visit(request, self._projects, self.guard.csrf)
        try:
            response = _or_refusal(visit, page, typed)
        except Exception as error:
            crash = f"crashed: {type(error).__name__}: {error}; {keep_traceback(error)}"
            visit.blame(trouble("board", crash))
            print(f"couldfail: {visit.troubles()[-1].why}", file=sys.stderr)
            response = visit.refusal(500, "The board failed while it read this.", typed)
        if visit.project:
            names = [visit.project.id, *([""] if visit.project.id == next(iter(visit.projects)) else [])]
            self._latest |= dict.fromkeys(names, visit.troubles())
        elif not visit.projects:
            self._latest[""] = visit.troubles()
        return response


def _or_refusal(visit: Visit, page: Page, typed: Mapping[str, str] | None) -> Response:
    refusal = partial(visit.refusal, typed=typed)
    try:
        return page(visit)
    except HTTPException as error:
        return refusal(error.status_code, error.detail)
    except Conflict as error:
        return refusal(409, str(error), now=error.now)
    except UsageError as error:
        return refusal(400, str(error))
    except (UnavailableError, OSError) as error:
        visit.blame(trouble("board", str(error)))
        return refusal(503, str(error))


async def _fields(request: Request) -> dict[str, str]:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _MAX_BODY:
            raise HTTPException(413, f"A decision may have {_MAX_BODY // 1024} KiB at most.")
    if not request.url.path.startswith("/api/"):
        pairs = parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
        parts = [value for name, value in pairs if name == "parts"]
        return dict(pairs) | ({"parts": " ".join(parts)} if parts else {})
    try:
        given = msgspec.json.decode(body, type=dict[str, str | None])
    except NOT_DECODABLE as error:
        raise HTTPException(400, f"The body must be a JSON object of strings: {error}") from error
    return {name: value for name, value in given.items() if value is not None}
