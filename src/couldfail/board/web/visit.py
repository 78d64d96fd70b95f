"""One request: which project it is about, what could not be read, and the answer as a page or as JSON."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from urllib.parse import quote, unquote, urlencode

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from couldfail.board.views.paging import Query
from couldfail.board.views.project import Look, Watched
from couldfail.board.views.projects import Projects, listed
from couldfail.board.views.queue import look_at_queue
from couldfail.board.views.sources import Trouble, attempt, troubles_in, value_of
from couldfail.board.views.tasks import VERDICTS
from couldfail.board.views.waiting_counts import keep_count, recount
from couldfail.board.web.rendering import render
from couldfail.core.text import one_line
from couldfail.ledger.encoding import to_json
from couldfail.ledger.storage import is_shared
from couldfail.pipeline.journal import actor_or_user

DEGRADED = "X-Board-Degraded"
ACTOR_COOKIE = "couldfail-actor"
_HEADER_BYTES = 2000


class Visit:
    def __init__(self, request: Request, projects: Projects, csrf: str) -> None:
        self.request, self.csrf = request, csrf
        self.is_api = request.url.path.startswith("/api/")
        self.wanted = request.query_params.get("project", "")
        reading = attempt(projects.all)
        self.projects = value_of(reading) or {}
        self.fleet, of_the_queue = look_at_queue()
        self._general = [*troubles_in([("state folder", reading)]), *of_the_queue]
        self._own: list[Trouble] | None = None
        self.notice: str | None = None

    @property
    def project(self) -> Watched | None:
        return self.projects.get(self.wanted) if self.wanted else next(iter(self.projects.values()), None)

    def require_project(self) -> Watched:
        if self.project is None:
            raise HTTPException(404, f"There is no project {one_line(self.wanted, 80)}".strip() + ".")
        return self.project

    @contextmanager
    def looking(self, *, partial: bool = False) -> Iterator[Look]:
        project = self.require_project()
        with project.looking(partial=partial) as look:
            try:
                yield look
                keep_count(look)
            finally:
                self._own = look.troubles()
                self.notice = look.tracked.fallback if look.tracked else None

    def troubles(self) -> list[Trouble]:
        if self._own is None and self.project:
            with self.looking():
                pass
        return [*self._general, *(self._own or ())]

    def blame(self, trouble: Trouble) -> None:
        """For a failure of the board's own, after which no source can be vouched for."""
        self._own = [*(self._own or ()), trouble]

    def query(self, name: str, choices: Sequence[str]) -> Query:
        params = self.request.query_params
        kind, page = params.get(name, ""), params.get("page") or "1"
        if kind and kind not in choices:
            raise HTTPException(400, f"`{name}` must be one of {', '.join(choices)}.")
        if not (page.isascii() and page.isdigit() and len(page) < 10 and int(page)):
            raise HTTPException(400, "`page` must be a whole number above zero.")
        if (verdict := params.get("verdict", "")) not in ("", *VERDICTS):
            raise HTTPException(400, f"`verdict` must be one of {', '.join(VERDICTS)}.")
        return Query(kind, params.get("q", "").strip()[:200], int(page), params.get("branch", "")[:500], verdict)

    def link(self, path: str, **params: object) -> str:
        given = {"project": self.project and self.project.id} | params
        query = urlencode({name: value for name, value in given.items() if value}, errors="replace")
        return f"{path}?{query}" if query else path

    def answer(self, template: str, data: object, status: int = 200, **context: object) -> Response:
        troubles = self.troubles()
        if self.is_api:
            fields = msgspec.structs.asdict(data) if isinstance(data, msgspec.Struct) else data
            assert isinstance(fields, dict)
            body = {"schema": 1, "project": self.project and self.project.id, "degraded": troubles} | fields
            return Response(to_json(body), status, degraded_header(troubles), "application/json")
        recount(each for each in self.projects.values() if each is not self.project)
        frame: dict[str, object] = {
            "actor": actor_or_user(unquote(self.request.cookies.get(ACTOR_COOKIE, ""))),
            "projects": listed(self.projects),
            "project": self.project and self.project.id,
            "link": self.link,
        }
        frame |= {"shared": is_shared(), "fleet": self.fleet}
        page = render(template, data=data, troubles=troubles, notice=self.notice, csrf=self.csrf, **frame, **context)
        return HTMLResponse(page, status, degraded_header(troubles))

    def refusal(
        self, status: int, message: str, typed: Mapping[str, str] | None = None, now: Mapping[str, str] | None = None
    ) -> Response:
        """`typed` is given back, so that it is not lost. `now` is as in a `Conflict`."""
        return self.answer("error.html", {"error": message, "now": now or None}, status, code=status, typed=typed or {})


def degraded_header(troubles: Sequence[Trouble]) -> dict[str, str]:
    """Each reason gets an equal share, so that a long one cannot push the others out."""
    shown, parts = troubles[:20], []
    for trouble in shown:
        text = str(trouble)
        while len(quote(text, safe="")) > _HEADER_BYTES // len(shown) - 6:
            text = text[:-10] + "…"
        parts.append(text)
    return {DEGRADED: quote("; ".join(parts), safe="")} if parts else {}
