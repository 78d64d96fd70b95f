"""The control: a path that cannot exist must not give what a route is expected to give."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from msgspec import structs

from couldfail.checks.http.page import Page
from couldfail.checks.http.visitor import Visit, Visitor
from couldfail.core import controls
from couldfail.core.controls import Ending, Seen, decide
from couldfail.core.report import Finding, Level
from couldfail.core.verdict import Control

_GONE = frozenset({404, 410})
_SIGN_IN = re.compile(r"(?i)(?<![a-z])(log[-_]?[io]n|sign[-_]?in|o?auth2?|authorize|sso)(?![a-z])")
_MORE_TELLING = "Expect something that only this route gives, with select, contains or json."
_Label = Callable[[str], str]
_Miss = tuple[str, str]
"""Why a pass shows nothing, and what to do."""


def run_control(visits: Sequence[Visit], visitor: Visitor, label: _Label) -> tuple[Control, list[Finding]]:
    """For routes that all passed."""
    name = f"couldfail{os.urandom(6).hex()}"
    misses: list[tuple[Visit, _Miss]] = []
    # That a path is gone is what any made-up path shows. It counts beside a route that tells this site from others.
    has_live_route = not all(map(_expects_gone, visits))
    for visit in visits:
        if has_live_route and _expects_gone(visit):
            continue
        miss = _ended_elsewhere(visit, label)
        for url, replaced in () if miss else made_up(visit.url, name, rendered=bool(visit.route.render)):
            route = structs.replace(visit.route, url=url)
            other = visitor.visit(route, like=visit, edit=_renaming(name, replaced))
            if why := _no_answer(other):
                summary = f"the made-up path {label(url)} gave no answer to compare: {why}"
                return _control(Ending.NOT_STARTED, summary, "Verify again once unknown paths get a reply."), []
            if other.passed and not _is_turned_away(visit, other):
                miss = _passes_too(visit, other, label)
                break
        if miss:
            misses.append((visit, miss))
    if not misses:
        return _control(Ending.ASSERTION, "a made-up path does not give the same"), []
    findings = [Finding("route-blind", Level.NOTICE, None, None, why, next=step) for _, (why, step) in misses]
    why, step = misses[0][1]
    return _control(Ending.PASSED, why, step), findings


def _control(ending: Ending, summary: str, step: str = "") -> Control:
    return decide(Ending.PASSED, Seen(ending, summary, step), controls.MADE_UP_PATH)


def made_up(url: str, name: str, *, rendered: bool) -> Iterator[tuple[str, str]]:
    """Paths that a catch-all for this one would also catch, each with the word that `name` replaces."""
    parts = urlsplit(url)
    in_fragment = rendered and parts.fragment.startswith(("/", "!/"))
    path, mark, query = parts.fragment.partition("?") if in_fragment else (parts.path or "/", "", "")
    folder, _, last = path.rstrip("/").rpartition("/")
    # Many servers send only paths without an extension to their fallback page.
    stem, extension = posixpath.splitext(last)
    paths = [(f"{path}{name}", "")] if path.endswith("/") else []
    if path.strip("!/"):
        paths.append((f"{folder}/{name}{extension}{'/' * path.endswith('/')}", unquote(stem)))
    for other, replaced in paths:
        changed = parts._replace(fragment=other + mark + query) if in_fragment else parts._replace(path=other)
        yield changed.geturl(), replaced


def _renaming(name: str, word: str) -> Callable[[Page], Page]:
    """A catch-all that repeats the path it was asked for would otherwise look like a page of its own."""
    word = re.sub(r"""[<>"\\]""", "", word)

    def renamed(page: Page) -> Page:
        source = page.source.replace(name, word).replace(name.upper(), word.upper())
        for capitalised in (name.title(), name.capitalize()):
            source = source.replace(capitalised, word.capitalize())
        return replace(page, source=source)

    return renamed


def _is_turned_away(visit: Visit, other: Visit) -> bool:
    """An area such as /admin/ redirects all that is below it, and its sign-in page is where they are meant to end."""
    place, page = _place(visit.url), other.page
    if not page or (page.status not in range(300, 400) and _place(page.url) == _place(other.url)):
        return False
    is_below = bool(place) and _place(other.url).startswith(f"{place}/")
    return is_below or (_place(page.url) == place and bool(_SIGN_IN.search(place)))


def _expects_gone(visit: Visit) -> bool:
    return bool(visit.route.statuses) and _GONE.issuperset(visit.route.statuses)


def _no_answer(other: Visit) -> str | None:
    """A loop or a dropped connection would have failed the route too. Silence or a rate limit shows nothing."""
    if other.error:
        return None if other.error.kind in ("redirects", "protocol") else other.error.why
    return "status 429, too many requests" if other.page and other.page.status == 429 and not other.passed else None


def _place(url: str) -> str:
    parts = urlsplit(url)
    return unquote(parts.path.rstrip("/") + parts.fragment.partition("?")[0].rstrip("/"))


def _ended_elsewhere(visit: Visit, label: _Label) -> _Miss | None:
    """A route behind a login exists, so a made-up path differs from it, and yet its own page was never seen."""
    page, route = visit.page, visit.route
    if not page or route.location or (asked := _place(visit.url)) == (ended := _place(page.url)):
        return None
    moved = f"{label(visit.url)} redirects to {label(page.url)}"
    if not _SIGN_IN.search(asked) and (_SIGN_IN.search(ended) or _asks_for_password(page)):
        return f"{moved}, a sign-in page", "Send credentials with headers, or expect that redirect with location."
    if not route.reads_body and asked.removesuffix(".html").removesuffix("/index") not in ended:
        return f"{moved}, and only the status of that page is checked", f"{_MORE_TELLING[:-1]}, or name its location."
    return None


def _asks_for_password(page: Page) -> bool:
    return "password" in page.source and bool(page.select("input[type=password]"))


def _passes_too(visit: Visit, other: Visit, label: _Label) -> _Miss:
    why = f"the made-up path {label(other.url)} passes as {label(visit.url)} does"
    if _expects_gone(visit):
        return why, "Add a route that must exist, which shows that this is the right site."
    if other.page and _place(other.page.url) != _place(other.url):
        why = f"{why}, by a redirect to {label(other.page.url)}"
    elif other.page and other.page.is_html and not visit.route.render and "<script" in other.page.source:
        return why, f"{_MORE_TELLING} For a single-page app, also set render = true."
    return why, f"{_MORE_TELLING} If every path is meant to give it, say why with no_control."
