"""What each address answers. A page and its twin under /api/ share one function."""

from msgspec.structs import asdict, replace
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.responses import Response

from couldfail.board.views.claims import InboxKind
from couldfail.board.views.inbox import inbox_of, survey
from couldfail.board.views.projects import listed
from couldfail.board.views.receipt import NoSuchReceiptError, stored_receipt
from couldfail.board.views.stats import stats_of
from couldfail.board.views.tasks import STATUSES, tasks_of
from couldfail.board.views.waiting_counts import recount
from couldfail.board.web.visit import Visit


def inbox(visit: Visit) -> Response:
    query = visit.query("kind", list(InboxKind))
    if not visit.projects and not visit.wanted:
        return _no_projects(visit)
    # A script waits for the whole list, as it could not be told later.
    partial = not visit.is_api and visit.require_project().history.is_slow_to_read()
    with visit.looking(partial=partial) as look:
        data = inbox_of(look, query)
        seems_clear = not (partial or query.narrows or data.total or data.with_agent or look.troubles())
        if seems_clear:
            look.check_the_rest()
            data = inbox_of(look, query)
    clear = None
    if seems_clear and not (data.total or data.with_agent or visit.troubles()):
        others = [each for each in visit.projects.values() if each is not visit.project]
        clear, elsewhere = survey(look, data.total, others)
        data = replace(data, elsewhere=elsewhere)
    if visit.is_api:
        return visit.answer("", asdict(data) | {"all_clear": clear is not None, "csrf": visit.csrf})
    page = visit.answer("inbox.html", data, query=query, clear=clear, partial=partial)
    if partial:
        page.background = BackgroundTask(look.project.history.read_in_background)
    return page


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
    recount(visit.projects.values(), all_of_them=True)
    return visit.answer("", {"items": listed(visit.projects)})


def probe(visit: Visit) -> Response:
    """Reads the project, for what the health probe tells of it."""
    return visit.answer("", {})


def _no_projects(visit: Visit) -> Response:
    return visit.answer("welcome.html", {"items": [], "total": 0, "all_clear": False})
