"""What each address answers. A page and its twin under /api/ share one function."""

from collections.abc import Mapping

from msgspec.structs import asdict, replace
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from couldfail.board.decisions import decide
from couldfail.board.views.claims import InboxKind
from couldfail.board.views.inbox import inbox_of, survey
from couldfail.board.views.projects import listed
from couldfail.board.views.receipt import NoSuchReceiptError, stored_receipt
from couldfail.board.views.stats import stats_of
from couldfail.board.views.tasks import STATUSES, tasks_of
from couldfail.board.web.visit import Visit, degraded_header
from couldfail.core.errors import UnavailableError
from couldfail.pipeline.journal import actor_or_user


def inbox(visit: Visit) -> Response:
    query = visit.query("kind", list(InboxKind))
    if not visit.projects and not visit.wanted:
        return _no_projects(visit)
    with visit.looking() as look:
        data = inbox_of(look, query)
        seems_clear = not (query.narrows or data.total or look.troubles())
        if seems_clear:
            look.check_the_rest()
            data = inbox_of(look, query)
    clear = None
    if seems_clear and not data.total and not visit.troubles():
        others = [each for each in visit.projects.values() if each is not visit.project]
        clear, elsewhere = survey(look, data.total, others)
        data = replace(data, elsewhere=elsewhere)
    if visit.is_api:
        return visit.answer("", asdict(data) | {"all_clear": clear is not None, "csrf": visit.csrf})
    return visit.answer("inbox.html", data, query=query, clear=clear, actor=actor_or_user(None))


def tasks(visit: Visit) -> Response:
    query = visit.query("status", STATUSES)
    if not visit.projects and not visit.wanted:
        return _no_projects(visit)
    with visit.looking() as look:
        data = tasks_of(look, query)
    return visit.answer("tasks.html", data, query=query)


def stats(visit: Visit) -> Response:
    if not visit.projects and not visit.wanted:
        return _no_projects(visit)
    with visit.looking() as look:
        data = stats_of(look)
    return visit.answer("health.html", data)


def queue(visit: Visit) -> Response:
    """`queue` is null where there is none, or it cannot be read."""
    return visit.answer("queue.html", {"queue": visit.fleet})


def receipt(visit: Visit) -> Response:
    name = visit.request.path_params["name"]
    with visit.looking() as look:
        try:
            data = look.take("receipt", lambda: stored_receipt(look, name))
        except NoSuchReceiptError:
            raise HTTPException(404, "This project has no such receipt.") from None
    return visit.answer("receipt.html", data) if data else visit.refusal(503, "This receipt cannot be read.")


def projects(visit: Visit) -> Response:
    return visit.answer("", {"items": listed(visit.projects)})


def decision(visit: Visit, fields: Mapping[str, str]) -> Response:
    if fields.get("decision") not in ("approve", "reject"):
        raise HTTPException(400, "`decision` must be approve or reject.")
    with visit.looking() as look:
        checkout = look.checkout
    if checkout is None:
        raise UnavailableError("a decision needs the project's git checkout, which cannot be read")
    decided = decide(
        checkout.repository,
        fields.get("task", ""),
        approve=fields["decision"] == "approve",
        actor=fields.get("actor", ""),
        reason=fields.get("reason", ""),
        seen=fields.get("seen") or None,
        tree=fields.get("tree") or None,
    )
    if visit.is_api:
        return visit.answer("", {"decided": decided})
    return RedirectResponse(visit.link("/"), 303, degraded_header(visit.troubles()))


def _no_projects(visit: Visit) -> Response:
    return visit.answer("welcome.html", {"items": [], "total": 0, "all_clear": False})
