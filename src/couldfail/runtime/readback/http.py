"""`http_resource`: a new GET shows what the tool says it made."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any
from urllib.parse import quote, urlsplit

from couldfail.checks.http.control import made_up
from couldfail.checks.http.expectations import differences, has_status
from couldfail.checks.http.page import Page
from couldfail.core.errors import UsageError
from couldfail.core.kinds.http import Route
from couldfail.core.secrets import mask
from couldfail.core.verdict import Reason
from couldfail.runtime.answers import StateReading, doubted, seen
from couldfail.runtime.plain import line, shown
from couldfail.runtime.readback.base import PerCall, ReadyMade, Watch, option, template, texts
from couldfail.runtime.signatures import Arguments, Tool
from couldfail.workspace.web import WebError, fetch, origin_of, without_credentials

_NO_ANSWER = (401, 403, 407, 408, 429, *range(500, 600))
"""These say nothing of whether the resource is there."""


def http_resource(
    url: PerCall[str],
    *,
    status: int | Sequence[int] = (),
    json: PerCall[Mapping[str, Any]] | None = None,
    contains: PerCall[str | Sequence[str]] = (),
    headers: PerCall[Mapping[str, str]] | None = None,
) -> ReadyMade:
    """A check that a GET of `url` answers with `status`, by default any 2xx.

    `json` holds the values to expect by dotted path, and `contains` the text that the reply must show.
    With neither, a made-up path beside `url` must answer otherwise.
    """
    statuses = (status,) if isinstance(status, int) else tuple(status)
    if not all(isinstance(each, int) and 200 <= each <= 599 for each in statuses):
        raise UsageError(f"status must be from 200 to 599, not {status!r}")
    if not callable(url) and not str(url).lower().startswith(("http://", "https://", "{")):
        raise UsageError(f"{shown(url)} is not a URL that starts with http:// or https://")

    def fitted_to(tool: Tool) -> Watch:
        where = template(url, tool, _escaped)
        values, wanted, sent = option(json, tool), option(contains, tool), option(headers, tool)

        def look(call: Arguments, value: object) -> StateReading:
            route = Route(
                url=str(where.get(call, value)),
                status=statuses,
                json=dict(values.given(call, value) or {}),
                contains=texts(wanted.given(call, value)),
            )
            return _requeried(route, sent.given(call, value) or {})

        return lambda call: lambda value: look(call, value)

    return ReadyMade("http_resource", fitted_to)


def _escaped(text: str) -> str:
    if text in (".", ".."):
        raise ValueError(f"{text!r} would lead to another resource")
    return quote(text, safe="")


def _requeried(route: Route, headers: Mapping[str, str]) -> StateReading:
    url = route.url or ""
    secrets = [word for value in headers.values() for word in (value, value.rpartition(" ")[2])]

    def quoted(text: str, limit: int = 100) -> str:
        return line(mask(text[: limit + 8000], secrets), limit)

    address = quoted(without_credentials(url), 2000)
    ours = {"cache-control": "no-cache", "accept": "application/json, */*;q=0.8" if route.json else "*/*"}
    wants_redirect = any(status in range(300, 400) for status in route.statuses)
    try:
        reply = fetch(url, headers={**ours, **headers}, follow=lambda to: not wants_redirect and _is_same(url, to))
        page = Page.of(reply)
        wrong = differences(route, page, quoted)
    except WebError as error:
        return seen(None, f"{address} could not be read: {error.why}", address)
    digest = hashlib.sha256(reply.body).hexdigest()
    if not wrong and not route.reads_body and page.status < 300:
        for other, _ in made_up(url, f"couldfail{os.urandom(6).hex()}", rendered=False):
            try:
                status = fetch(other, headers={**ours, **headers}, follow=partial(_is_same, other)).status
            except WebError as error:
                # A dropped connection would have failed the resource too.
                if error.kind in ("redirects", "protocol"):
                    continue
                return doubted(Reason.INSUFFICIENT, f"a made-up path beside {address} gave no answer: {error.why}")
            if status == page.status:
                why = f"{address} answers {status}, and so does a made-up path; expect something with json or contains"
                return doubted(Reason.BLIND, why, address, digest)
    if not wrong:
        held = " with what was expected" if route.reads_body else ""
        return seen(True, f"{address} answers {page.status}{held}", address, digest)
    unanswered = not has_status(route, page) and (page.status in _NO_ANSWER or page.status in range(300, 400))
    return seen(None if unanswered else False, f"{address}: {'; '.join(wrong)}", address, digest)


def _is_same(url: str, target: str) -> bool:
    """A login page or a home page also answers 200, so only a change of scheme or of the last slash is followed."""
    places = [(origin_of(each)[1], urlsplit(each).path.rstrip("/"), urlsplit(each).query) for each in (url, target)]
    return places[0] == places[1]
