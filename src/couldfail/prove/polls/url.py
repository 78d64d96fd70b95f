"""Polls a URL."""

import re
from urllib.parse import unquote, urljoin, urlsplit

from couldfail.checks.http.page import Page
from couldfail.core.errors import UsageError
from couldfail.core.secrets import MASK, is_secret_name
from couldfail.prove.polls.answers import REACH, REPAIR, Poll, Reader, is_silence
from couldfail.workspace.web import WebError, fetch, is_redirect, origin_of

_GATEWAY = frozenset({502, 504, 521, 522, 523, 524})
_SIGN_IN = re.compile(r"(?i)\b(log[_-]?[io]n|sign[_-]?in|sso|oauth2?|auth|authorize|saml)\b")
_USER = re.compile(r"(?<=://)[^/?#]*(?=@)")
_PARAMETER = re.compile(r"(?<=[?&])([\w.-]+)=([^&#]+)")
_SHORT_PAGE = 300
_CREDENTIALS = "Name a health route that is open, put user:password@ in the URL, or send credentials with --run."


def completed(url: str) -> str:
    url = url.strip() if "://" in url else f"http://{url.strip()}"
    try:
        origin_of(url)
    except WebError as error:
        raise UsageError(f"--url {masked(url)!r} is not an http or https URL") from error
    return url


def masked(url: str) -> str:
    """A token often stands where the user's name would, so that goes too."""
    url = _USER.sub(MASK, url, count=1)
    return _PARAMETER.sub(lambda found: f"{found[1]}={MASK}" if _is_secret(found[1]) else found[0], url)


def credentials_in(url: str) -> list[str]:
    values = [user.rpartition(":")[2] for user in _USER.findall(url)[:1]]
    values += [value for name, value in _PARAMETER.findall(url) if _is_secret(name)]
    return [*values, *map(unquote, values)]


def _is_secret(name: str) -> bool:
    return is_secret_name(name) or bool(re.fullmatch(r"(?i)key|auth|pass|pwd|code|sig|.*signature", name))


def poll_url(url: str, seconds: float, reader: Reader) -> Poll:
    host = origin_of(url)[1].removeprefix("www.")
    try:
        reply = fetch(
            url,
            headers={"cache-control": "no-cache"},
            seconds=seconds,
            follow=lambda target: origin_of(target)[1].removeprefix("www.") == host,
        )
        return _read(Page.of(reply), url, reader)
    except WebError as error:
        return Poll(None, f"{masked(url)} gave no answer: {error.why}", REACH)


def _read(page: Page, url: str, reader: Reader) -> Poll:
    lead = f"{masked(url)} answers {page.status}"
    body = page.text if page.is_html else page.source
    if is_redirect(page.status, page.headers):
        target = reader.quote(masked(urljoin(page.url, page.headers["location"])))
        return Poll(None, f"{masked(url)} redirects to another host, {target}", _CREDENTIALS)
    if not 200 <= page.status < 300:
        saw = f"{lead}: {reader.quote(body)}" if body.strip() else lead
        if page.status in _GATEWAY:
            return Poll(None, f"{lead}: the backend is unreachable from its gateway", REACH)
        if page.status >= 500:
            return Poll(False, saw, REPAIR)
        advice = _CREDENTIALS if page.status in (401, 403, 407) else "Check that this URL is the health route."
        return Poll(None, saw, "Poll less often, with --every." if page.status == 429 else advice)
    answer = page.source if reader.is_expected(page.source) else body
    if not reader.is_expected(answer) and (elsewhere := _another_page(page, url, reader)):
        return elsewhere
    if is_silence(answer):
        if reader.is_expected(f"HTTP {page.status}") or (page.status == 204 and not reader.expect):
            return Poll(True, lead)
        advice = f"If an empty answer is how this route says that all is well, give --expect 'HTTP {page.status}'."
        return Poll(None, f"{lead} with no content, and silence is not health", advice)
    if page.is_html and len(body) > _SHORT_PAGE:
        # A page for people may use any word. Only its headings speak of its own state.
        body = "\n".join(node.text() for node in page.select("title, h1"))
    return reader.objection(lead, body) or reader.accepted(lead, answer)


def _another_page(page: Page, url: str, reader: Reader) -> Poll | None:
    asked, ended = (urlsplit(each).path.rstrip("/") for each in (url, page.url))
    signs_in = _SIGN_IN.search(ended) or (page.is_html and page.select("input[type=password]"))
    if signs_in and not _SIGN_IN.search(asked):
        return Poll(None, f"{masked(url)} leads to a sign-in page", _CREDENTIALS)
    if asked and asked != ended and page.is_html and page.source.lstrip().startswith("<"):
        advice = "Name the health route itself, or say with --expect REGEX what a healthy page holds."
        return Poll(None, f"{masked(url)} redirects to another page, {reader.quote(ended or '/')}", advice)
    return None
