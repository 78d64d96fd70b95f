"""Loads one page in Chromium, and reads its DOM once its scripts have done their work."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self
from urllib.parse import urlsplit

from couldfail.checks.http.chromium import START_SECONDS, Chromium, Message, RefusedCommandError
from couldfail.checks.http.page import Page
from couldfail.core.errors import UnavailableError
from couldfail.core.text import encodable
from couldfail.workspace.web import WebError

QUIET_SECONDS = 0.4
"""Without a request for this long, a page has settled."""
BUSY_SECONDS = 3
"""A page that never settles passes once it has shown what is expected for this long."""
_TROUBLES_KEPT = 5
_READ_DOM = "[location.href, document.readyState, document.documentElement?.outerHTML.slice(0, %d) ?? '']"


@dataclass(frozen=True)
class Patience:
    """Seconds after its load for which a page may still come to show what is expected."""

    settled: float = 5
    busy: float = math.inf

    @classmethod
    def of_control(cls, appeared_after: float) -> Self:
        # Longer than the real page took, or a made-up path would differ from it just by being read too early.
        return cls(appeared_after * 1.5 + QUIET_SECONDS, appeared_after * 2 + BUSY_SECONDS)


class Tab:
    """In a context of its own: no cookie, storage or cache passes from a route to its control."""

    def __init__(self, chromium: Chromium, seconds: float, max_bytes: int) -> None:
        self._chromium, self._seconds, self._max_bytes = chromium, seconds, max_bytes
        self._session = self._frame = ""
        self._headers: Mapping[str, str] = {}
        self._pending: dict[str, str] = {}
        self._last_traffic = time.monotonic()
        self._troubles: list[str] = []

    def render(
        self, page: Page, headers: Mapping[str, str], holds: Callable[[Page], bool], patience: Patience
    ) -> tuple[Page, float]:
        """Gives the rendered page, and how long after its load `holds` became true."""
        context = self._open(page.url, headers)
        try:
            end = time.monotonic() + self._seconds
            loading = self._chromium.call("Page.navigate", end, self._session, url=page.url)
            if loading.get("errorText") and page.status < 400:
                raise UnavailableError(f"Chromium could not load the page: {loading['errorText']}")
            return self._watch(page, holds, patience, end)
        except TimeoutError as error:
            why = f"the page did not finish loading in Chromium within the limit of {self._seconds:g} s"
            raise WebError(why, "timeout") from error
        finally:
            self._chromium.on_event = None
            self._chromium.send("Target.disposeBrowserContext", browserContextId=context)

    def _open(self, url: str, headers: Mapping[str, str]) -> str:
        call, end = self._chromium.call, time.monotonic() + START_SECONDS
        parts = urlsplit(url)
        origin = f"{parts.scheme}://{parts.netloc.lower()}".removesuffix(":443" if parts.scheme == "https" else ":80")
        try:
            context: str = call("Target.createBrowserContext", end)["browserContextId"]
            call("Browser.setDownloadBehavior", end, behavior="deny", browserContextId=context)
            self._frame = call("Target.createTarget", end, url="about:blank", browserContextId=context)["targetId"]
            self._session = call("Target.attachToTarget", end, targetId=self._frame, flatten=True)["sessionId"]
            self._chromium.on_event = self._note
            for domain in ("Page", "Network", "Runtime"):
                call(f"{domain}.enable", end, self._session)
            # Chromium takes cookies from its own store alone.
            for name, _, value in (pair.strip().partition("=") for pair in headers.get("cookie", "").split(";")):
                if name:
                    call("Network.setCookie", end, self._session, name=name, value=value, url=f"{origin}/")
            self._headers = {name: value for name, value in headers.items() if name not in ("cookie", "host")}
            if self._headers:
                call("Fetch.enable", end, self._session, patterns=[{"urlPattern": f"{origin}/*"}])
        except TimeoutError as error:
            raise UnavailableError(f"Chromium opened no tab within {START_SECONDS} s") from error
        return context

    def _watch(self, page: Page, holds: Callable[[Page], bool], patience: Patience, end: float) -> tuple[Page, float]:
        loaded = held_since = math.inf
        while True:
            dom, now = self._read(page, end + 1), time.monotonic()
            settled = not self._pending and now - self._last_traffic >= QUIET_SECONDS
            if dom:
                loaded = min(loaded, now)
                held_since = min(held_since, now) if holds(dom) else math.inf
                if held_since <= now:
                    # A placeholder may match until the reply that replaces it has come.
                    if now - held_since >= (QUIET_SECONDS if settled else BUSY_SECONDS) or now >= end:
                        return dom, held_since - loaded
                elif now - loaded >= (patience.settled if settled else patience.busy):
                    return dom, 0
                elif now >= end and self._pending:
                    waited = urlsplit(next(iter(self._pending.values()))).path[:80]
                    raise WebError(f"the page still waited for {waited} at the limit of {self._seconds:g} s", "timeout")
                elif now >= end:
                    return dom, 0
            elif now >= end:
                raise TimeoutError
            self._chromium.listen(0.1)

    def _read(self, page: Page, end: float) -> Page | None:
        """None while it loads."""
        try:
            expression = _READ_DOM % (self._max_bytes + 1)
            answer = self._chromium.call(
                "Runtime.evaluate", end, self._session, expression=expression, returnByValue=True
            )
        except RefusedCommandError:
            # Between two documents there is nothing to ask. If that lasts, the time limit reports it.
            return None
        url, state, html = answer["result"].get("value") or ("", "loading", "")
        if len(html) > self._max_bytes:
            raise WebError(f"the rendered page is larger than the limit of {self._max_bytes:,} bytes", "too-large")
        if url.startswith("chrome-error:"):
            raise UnavailableError(f"Chromium shows an error page: {'; '.join(self._troubles[-1:]) or url}")
        if state == "loading" or not url.startswith("http"):
            return None
        # A lone surrogate can stand in a DOM, but not in UTF-8.
        html = encodable(html)
        return replace(page, source=html, url=url, rendered=True, troubles=tuple(self._troubles))

    def _note(self, event: Message) -> None:
        if event.get("sessionId") != self._session:
            return
        details = event.get("params", {})
        match event["method"]:
            case "Network.requestWillBeSent" if self._can_change_page(details):
                self._pending[details["requestId"]] = details["request"]["url"]
                self._last_traffic = time.monotonic()
            case "Network.responseReceived" if details["requestId"] in self._pending:
                if details["response"]["status"] >= 400:
                    self._trouble(f"{urlsplit(details['response']['url']).path} gave {details['response']['status']}")
                self._arrived(details)
            case "Network.loadingFinished" | "Network.loadingFailed" if details["requestId"] in self._pending:
                url = self._pending.pop(details["requestId"])
                self._last_traffic = time.monotonic()
                if "errorText" in details and not details.get("canceled"):
                    self._trouble(f"{url.partition('?')[0]} failed with {details['errorText']}")
            case "Page.frameNavigated" if details["frame"]["id"] == self._frame:
                # The former document's requests are dropped without a word.
                self._pending = {key: url for key, url in self._pending.items() if key == details["frame"]["loaderId"]}
            case "Runtime.exceptionThrown":
                thrown = details["exceptionDetails"]
                said = thrown.get("exception", {}).get("description") or thrown["text"]
                self._trouble(
                    "a script threw " + said.partition("\n")[0].removeprefix("Uncaught ").removeprefix("(in promise) ")
                )
            case "Page.javascriptDialogOpening":
                self._chromium.send("Page.handleJavaScriptDialog", self._session, accept=False)
            case "Fetch.requestPaused":
                sent = {name.lower(): value for name, value in details["request"]["headers"].items()}
                headers = [{"name": name, "value": value} for name, value in (sent | dict(self._headers)).items()]
                self._chromium.send(
                    "Fetch.continueRequest", self._session, requestId=details["requestId"], headers=headers
                )

    def _can_change_page(self, request: Message) -> bool:
        """The requests of frames and workers end where this tab does not see it."""
        is_own = request.get("frameId") == self._frame and request.get("loaderId")
        return bool(is_own) and request.get("type") in ("Document", "Script", "XHR", "Fetch")

    def _arrived(self, details: Message) -> None:
        """Chromium reports no end of a stream, nor of a reply that no script reads."""
        response = details["response"]
        if response["status"] >= 400 or response["status"] == 204 or response["mimeType"] == "text/event-stream":
            del self._pending[details["requestId"]]
            self._last_traffic = time.monotonic()

    def _trouble(self, what: str) -> None:
        if len(self._troubles) < _TROUBLES_KEPT and what not in self._troubles:
            self._troubles.append(what)
