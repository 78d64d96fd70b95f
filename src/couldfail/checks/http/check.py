"""Visits each route, then ties the answers to the commit and runs the control."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from couldfail.checks.context import CheckContext
from couldfail.checks.http.boot import with_server
from couldfail.checks.http.build import build_gap
from couldfail.checks.http.chromium import find_chromium
from couldfail.checks.http.control import run_control
from couldfail.checks.http.page import require_valid
from couldfail.checks.http.variables import Variables
from couldfail.checks.http.visitor import Visit, Visitor
from couldfail.core.contract import as_tuple
from couldfail.core.errors import UnavailableError
from couldfail.core.kinds.http import HttpSpec, Route
from couldfail.core.report import Evaluation, Finding, Level
from couldfail.core.text import plural
from couldfail.core.verdict import Control, Gap, Observation, Outcome, Reason
from couldfail.workspace.web import WebError, origin_of, without_credentials

MAX_SILENT_ROUTES = 3
"""After this many in a row have timed out, the rest are not tried."""

_Label = Callable[[str], str]
_REPAIRS = {
    "refused": "Start the server, or let the check boot it with `start`.",
    "timeout": "Find out why it is slow, or raise `timeout`.",
    "too-large": "Check a smaller page, or raise `max_bytes`.",
    "tls": "Repair the certificate, or name its authority in SSL_CERT_FILE.",
}


def check(check_id: str, spec: HttpSpec, context: CheckContext) -> Evaluation:
    routes, source = spec.all_routes(), spec.build_source()
    for selector in (*(route.select for route in routes), source.select or () if source else ()):
        for one in as_tuple(selector):
            require_valid(one)
    if any(route.render for route in routes):
        find_chromium()
    try:
        if spec.start:
            return with_server(check_id, spec, context, partial(_ask, check_id, spec, context))
        return _ask(check_id, spec, context, Variables(spec.variables_set(), trusted=context.trusted))
    except WebError as error:
        raise UnavailableError(error.why) from error


def _ask(check_id: str, spec: HttpSpec, context: CheckContext, variables: Variables) -> Evaluation:
    routes = [replace(route, url=variables.filled(route.url or "")) for route in spec.all_routes()]
    urls, booted = [route.url or "" for route in routes], bool(spec.start)
    label = partial(_label, {origin_of(url) for url in urls}, variables)
    context.progress.step(f"{check_id}: asking for {plural(len(routes), 'route')}")
    with ExitStack() as held:
        visitor = Visitor(spec, urls, variables, context.deadline, held)
        visits = _visit_all(routes, visitor)
        gaps = [gap for visit in visits if (gap := _gap_in(visit, label, booted=booted))]
        source, stale = spec.build_source(), None
        if source and any(visit.page for visit in visits):
            source = replace(source, url=source.url and variables.filled(source.url))
            stale = build_gap(source, visits, visitor, context, label, booted=booted)
        all_passed = all(visit.passed for visit in visits)
        control, blind = Control(Outcome.NOT_RUN), list[Finding]()
        if all_passed and not spec.no_control:
            control, blind = run_control(visits, visitor, label)
    tally = f"{sum(visit.passed for visit in visits)} of {plural(len(routes), 'route')} passed"
    failed = [visit for visit in visits if not visit.passed and not _gap_in(visit, label, booted=booted)]
    findings = [Finding("route-failed", Level.BLOCK, None, None, _failure(visit, label, variables)) for visit in failed]
    findings += [Finding("route-unanswered", Level.NOTICE, None, None, gap.summary) for gap in gaps]
    gaps = [replace(gap, summary=f"{tally}; {gap.summary}") for gap in (*gaps, stale) if gap]
    is_this_build = source is not None and stale is None and any(visit.page for visit in visits)
    if failed:
        first = f"{label(failed[0].url)}: {variables.quote(_problems(failed[0])[0], 120)}"
        observation = Observation(False, f"{tally}; {first}", _advice(failed), tuple(gaps))
    else:
        summary = f"{tally} on build {(context.commit or '')[:7]}" if is_this_build else tally
        observation = Observation(all_passed or None, summary, gaps=tuple(gaps))
    evidence = {
        "summary": tally,
        "routes_passed": sum(visit.passed for visit in visits),
        "routes_tried": len(visits),
        "routes": [_evidence(visit, variables) for visit in visits],
        "build": context.commit if is_this_build else None,
    }
    executed = booted or any(visit.page for visit in visits)
    return Evaluation(observation, control, (*findings, *blind), evidence, executed=executed)


def _visit_all(routes: Sequence[Route], visitor: Visitor) -> list[Visit]:
    visits: list[Visit] = []
    silent = 0
    for route in routes:
        visits.append(visit := visitor.visit(route))
        silent = silent + 1 if visit.error and visit.error.kind == "timeout" else 0
        if silent == MAX_SILENT_ROUTES:
            break
    return visits


def _gap_in(visit: Visit, label: _Label, *, booted: bool) -> Gap | None:
    """Why a visit says nothing about the work. A server that was booted from the work has no excuse for hanging up."""
    if visit.page and visit.page.status == 429 and not visit.passed:
        return Gap(Reason.UNAVAILABLE, f"{label(visit.url)}: status 429, too many requests", "Verify again later.")
    error = visit.error
    if not error or error.kind == "redirects" or (booted and error.kind in ("refused", "protocol")):
        return None
    step = _REPAIRS.get(error.kind, "Check the url and the network, then verify again.")
    return Gap(Reason.UNAVAILABLE, f"{label(visit.url)}: {error.why}", step)


def _problems(visit: Visit) -> Sequence[str]:
    return [f"expected a page, but {visit.error.why}"] if visit.error else visit.differences


def _failure(visit: Visit, label: _Label, variables: Variables) -> str:
    page = visit.page
    moved = f" (redirected to {label(page.url)})" if page and label(page.url) != label(visit.url) else ""
    troubles = [f"in the browser, {variables.quote(trouble, 160)}" for trouble in page.troubles] if page else []
    return f"{label(visit.url)}{moved}: {'; '.join([*_problems(visit), *troubles])}"


def _advice(failed: Sequence[Visit]) -> str:
    step = f"Make {'this route' if len(failed) == 1 else 'these routes'} give what the contract expects."
    is_shell = any(
        page.is_html and not page.rendered and page.status == 200 and len(page.text) < 100 and "<script" in page.source
        for page in (visit.page for visit in failed if visit.route.select or visit.route.contains)
        if page
    )
    return f"{step} If scripts insert the content, the contract needs render = true." if is_shell else step


def _label(origins: set[tuple[str, str, int]], variables: Variables, url: str) -> str:
    """Without the origin where there is only one, as a free port differs from run to run."""
    parts = urlsplit(without_credentials(url))
    if origins == {origin_of(url)}:
        parts = parts._replace(scheme="", netloc="", path=parts.path or "/")
    return variables.quote(parts.geturl())


def _evidence(visit: Visit, variables: Variables) -> dict[str, Any]:
    page = visit.page
    return {
        "url": variables.quote(without_credentials(visit.url), 300),
        "passed": visit.passed,
        "status": page.status if page else None,
        "ended_at": variables.quote(page.url, 300) if page else None,
        "rendered": bool(page and page.rendered),
        "error": visit.error.kind if visit.error else None,
    }
