"""Requests to one forge's REST API. They never leave its origin, so neither does its token."""

import re
import time
from collections.abc import Iterator, Mapping
from typing import TypeVar
from urllib.parse import urlencode, urljoin

import msgspec

from couldfail.core.errors import UnavailableError
from couldfail.core.secret_parts import SHORTEST_KNOWN
from couldfail.core.secrets import MASK
from couldfail.core.text import one_line
from couldfail.workspace.locks import Deadline
from couldfail.workspace.web import HttpReply, WebError, fetch, is_redirect, origin_of, send

MAX_PAGES = 30
_PAGES_PATIENCE = 3
_T = TypeVar("_T")


class ForgeToken(msgspec.Struct, frozen=True):
    source: str
    """Where it came from. For no token, why there is none."""
    header: str = ""
    value: str = ""

    def __repr__(self) -> str:
        return f"Token({self.source!r})"


class ForgeError(UnavailableError):
    def __init__(self, why: str, step: str, *, status: int | None = None, retry_in: float | None = None) -> None:
        """`retry_in` is set where asking again after that many seconds may help."""
        super().__init__(why)
        self.step, self.status, self.retry_in = step, status, retry_in


class _Complaint(msgspec.Struct):
    message: object = None
    error: object = None


class Api:
    def __init__(
        self, url: str, headers: Mapping[str, str], token: ForgeToken, seconds: float, deadline: Deadline
    ) -> None:
        self._url, self._token, self._seconds, self._deadline = url.rstrip("/"), token, seconds, deadline
        self._host = self._url.split("/")[2]
        scheme = "Bearer " if token.header == "Authorization" else ""
        self._headers = {**headers, **({token.header: scheme + token.value} if token.value else {})}

    def one(self, path: str, model: type[_T]) -> _T:
        return self._decoded(self._get(self._url + path, path), model, path)

    def write(self, method: str, path: str, body: Mapping[str, object] | None = None) -> None:
        self._send(method, self._url + path, path, body)

    def graphql(self, query: str, model: type[_T]) -> _T:
        """GitHub's, which an Enterprise server has beside its REST API and not under it."""
        url = f"{self._url.removesuffix('/v3')}/graphql"
        return self._decoded(self._send("POST", url, "/graphql", {"query": query}), model, "/graphql")

    def pages(self, path: str, model: type[_T], **query: str) -> Iterator[_T]:
        end = time.monotonic() + self._seconds * _PAGES_PATIENCE
        first = url = f"{self._url}{path}?{urlencode(query | {'per_page': '100'})}"
        for _ in range(MAX_PAGES):
            reply = self._get(url, path)
            yield self._decoded(reply, model, path)
            link = re.search(r'<([^<>]*)>[^<]*;\s*rel="?next\b', reply.headers.get("link", ""))
            if (page := reply.headers.get("x-next-page", "")).isdecimal():
                # GitLab builds its links from its own idea of its address, which is often wrong behind a proxy.
                url = f"{first}&page={page}"
            elif not link:
                return
            elif not self._is_ours(url := urljoin(reply.url, link[1])):
                raise self._elsewhere("put the next page of", path)
            if time.monotonic() > end:
                limit = self._seconds * _PAGES_PATIENCE
                raise ForgeError(f"{self._host} took over {limit:g} s for the pages of {path}", "Raise `timeout`.")
        raise ForgeError(f"{self._host} has more than the limit of {MAX_PAGES} pages of {path}", "Check `api`.")

    def _is_ours(self, url: str) -> bool:
        try:
            return origin_of(url) == origin_of(self._url)
        except WebError:
            return False

    def _get(self, url: str, path: str) -> HttpReply:
        try:
            reply = fetch(
                url, headers=self._headers, seconds=self._seconds, follow=self._is_ours, deadline=self._deadline
            )
        except WebError as error:
            raise self._unreached(error) from None
        if reply.status != 200:
            raise self._refusal(reply, path)
        return reply

    def _send(self, method: str, url: str, path: str, body: Mapping[str, object] | None) -> HttpReply:
        data = None if body is None else msgspec.json.encode(body)
        headers = self._headers | ({"Content-Type": "application/json"} if data else {})
        try:
            reply = send(method, url, data, headers=headers, seconds=self._seconds, deadline=self._deadline)
        except WebError as error:
            raise self._unreached(error) from None
        if is_redirect(reply.status, reply.headers):
            raise ForgeError(f"{self._host} redirects {path}, and a write is not sent twice", "Check `api` and `repo`.")
        if not 200 <= reply.status < 300:
            raise self._refusal(reply, path, "write to")
        return reply

    def _unreached(self, error: WebError) -> ForgeError:
        passing = 0 if error.kind in ("timeout", "protocol") else None
        why = f"could not ask {self._host}: {self._masked(error.why)}"
        return ForgeError(why, "Check the network and `api`, then verify again.", retry_in=passing)

    def _decoded(self, reply: HttpReply, model: type[_T], path: str) -> _T:
        try:
            return msgspec.json.decode(self._masked(reply.body.decode(errors="replace")), type=model)
        except (msgspec.DecodeError, RecursionError) as error:
            why = f"{self._host} did not answer {path} as this forge would: {one_line(str(error), 100)}"
            raise ForgeError(why, "Check `forge` and `api`.") from None

    def _masked(self, text: str) -> str:
        """A server may quote what it was sent, and a token from `gh` is not among the secrets that reports mask."""
        secret = self._token.value
        return text.replace(secret, MASK) if len(secret) >= SHORTEST_KNOWN else text

    def _elsewhere(self, act: str, path: str) -> ForgeError:
        return ForgeError(
            f"{self._host} {act} {path} on another host, which is not followed", "Set `api` to that host."
        )

    def _refusal(self, reply: HttpReply, path: str, act: str = "read") -> ForgeError:
        status, token = reply.status, self._token
        if is_redirect(status, reply.headers):
            return self._elsewhere("redirects to", path)
        try:
            complaint = self._decoded(reply, _Complaint, path)
            said = one_line(str(complaint.message or complaint.error or ""), 100)
        except ForgeError:
            said = ""
        access = f"Check the repository's name, and that {token.source} may {act} it." if token.value else token.source
        if needed := reply.headers.get("x-accepted-github-permissions"):
            access = f"Give {token.source} the permission {one_line(needed, 100)}." if status == 403 else access
        elif token.header == "JOB-TOKEN":
            access = "Set GITLAB_TOKEN to a token with the scope read_api: a job's own may not read pipelines."
        if (pause := _rate_limit(reply, said)) is not None:
            step = "Verify again after that." + ("" if token.value else f" A token raises the limit. {token.source}")
            return ForgeError(f"{self._host}'s rate limit is reached for {pause:.0f} s more", step, retry_in=pause)
        if status == 404:
            why = (
                f"cannot tell: {self._host} answers 404 for {path}, as it does for a private repository without access"
            )
            return ForgeError(why, access, status=status)
        why = f"{self._host} answers {status} for {path}" + (f": {said}" if said else "")
        if status >= 500:
            return ForgeError(why, "Verify again when the forge is back.", status=status, retry_in=0)
        return ForgeError(why, access, status=status)


def _rate_limit(reply: HttpReply, said: str) -> float | None:
    """Seconds until it is lifted. None where this is no rate limit."""
    if reply.status not in (403, 429):
        return None
    if (after := reply.headers.get("retry-after", "")).isdecimal():
        return float(after)
    for prefix in ("x-ratelimit", "ratelimit"):
        if reply.headers.get(f"{prefix}-remaining") == "0":
            reset = reply.headers.get(f"{prefix}-reset", "")
            return max(1.0, float(reset) - time.time()) if reset.isdecimal() else 60
    return 60 if reply.status == 429 or "rate limit" in said.lower() else None
