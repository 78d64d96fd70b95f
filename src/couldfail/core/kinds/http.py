"""A check of pages and APIs."""

import re
from typing import Annotated, Any

from msgspec import Meta, Struct, field, structs

from couldfail.core.kinds.common import RunSpec, Seconds, Text, Texts, is_port

Status = Annotated[int, Meta(ge=200, le=599)]
Statuses = Status | tuple[Status, ...]
JsonValues = dict[str, Any] | Texts | bool

FREE_PORT_URL = "http://127.0.0.1:{port}"
PLACEHOLDER = re.compile(r"\$\{(\w+)\}|\$(PORT|COULDFAIL_SLOT)\b|\{(port)\}")

_URL = re.compile(
    r"(?i)https?://(?:[^/?#\\\s]*@)?(?P<host>\[[\da-f:.]+\]|[^\[\]/?#:\\\s]+)(?P<port>:[^/?#]*)?(?=[/?#]|$)"
)
_LOOPBACK = re.compile(r"(?i)(.+\.)?localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[::1?\]")
_HEADER_NAME = r"[A-Za-z0-9!#$%&'*+.^_`|~-]+"
_EXPECTATIONS = ("status", "select", "contains", "json", "location")


class Route(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One route. With any expectation of its own, it takes none from the check."""

    path: Annotated[Text, Meta(description="A path below the check's `url`.")] | None = None
    url: Annotated[Text, Meta(description="A whole URL, in place of `path`.")] | None = None
    status: Statuses = ()
    select: Texts = ()
    contains: Texts = ()
    json: JsonValues = False
    location: Text | None = None
    render: bool | None = None

    @property
    def statuses(self) -> tuple[int, ...]:
        return (self.status,) if isinstance(self.status, int) else self.status

    @property
    def reads_body(self) -> bool:
        return bool(self.select or self.contains or self.json)


class Build(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Where a server names its commit."""

    path: Annotated[Text, Meta(description="The path to ask. By default, the routes themselves.")] | None = None
    url: Annotated[Text, Meta(description="A whole URL, in place of `path`.")] | None = None
    header: Annotated[Text, Meta(description="The header that holds the commit id.")] | None = None
    json: Annotated[Text, Meta(description="The dotted JSON path that holds it.")] | None = None
    select: Annotated[Text, Meta(description="The element that holds it.")] | None = None


class HttpSpec(RunSpec, frozen=True, kw_only=True, tag="http"):
    """Each route gives what is expected of it."""

    url: Annotated[Texts, Meta(description="The page to ask for, or what `routes` are below.")] = ()
    routes: Annotated[Text | tuple[Text | Route, ...], Meta(description="Paths, or tables with expectations.")] = ()
    status: Annotated[Statuses, Meta(description="The status to expect. By default, any from 200 to 299.")] = ()
    select: Annotated[Texts, Meta(description="CSS selectors that must each match an element.")] = ()
    contains: Annotated[Texts, Meta(description="Text that the page must show.")] = ()
    json: Annotated[JsonValues, Meta(description="Values by dotted path, or paths that must have a value.")] = False
    location: Annotated[Text, Meta(description="Where the route must redirect to.")] | None = None
    render: Annotated[bool, Meta(description="Whether to read the DOM from headless Chromium.")] = False
    build: Annotated[bool | Text | Build, Meta(description="Where the server names the commit it runs.")] = False
    headers: Annotated[dict[str, str], Meta(description="Headers to send. ${NAME} stands for a variable.")] = field(
        default_factory=dict
    )
    timeout: Annotated[Seconds, Meta(description="Seconds allowed for one reply. By default, 30.")] | None = None
    max_bytes: Annotated[int, Meta(gt=0, description="The largest reply that is read.")] = 16 * 2**20
    start: Annotated[Text, Meta(description="The shell command that boots the server.")] | None = None
    start_timeout: (
        Annotated[Seconds, Meta(description="Seconds until the server must listen. By default `timeout`, else 60.")]
        | None
    ) = None

    @property
    def needs_delivery(self) -> bool:
        return not self.start and not all(_on_loopback(route.url or "") for route in self.all_routes())

    @property
    def bases(self) -> tuple[str, ...]:
        given = (self.url,) if isinstance(self.url, str) else self.url
        return tuple(_below(FREE_PORT_URL, url) for url in given or ("/",)) if self.start else given

    def all_routes(self) -> list[Route]:
        """Each with its whole `url`, its `render`, and the expectations that apply to it."""
        shared = {key: getattr(self, key) for key in _EXPECTATIONS}
        routes: dict[str, Route] = {}
        for base in self.bases or ("",):
            for route in self._listed() or [Route(url=base)]:
                whole = structs.replace(
                    route,
                    path=None,
                    url=_below(base, route.url or route.path or ""),
                    render=self.render if route.render is None else route.render,
                    **({} if _expects(route) else shared),
                )
                routes[repr(whole)] = whole
        return list(routes.values())

    def build_source(self) -> Build | None:
        """With a whole `url` or none. A bare name stands in both `header` and `json`, as it may be either."""
        if not self.build:
            return None
        source = Build() if self.build is True else _build_in(self.build) if isinstance(self.build, str) else self.build
        if not (place := source.url or source.path):
            return source
        first = self.all_routes()[0].url or ""
        base = self.bases[0] if self.routes and self.bases else re.sub(r"(?<![:/])[/?#].*", "", first)
        return structs.replace(source, path=None, url=_below(base, place))

    def mistake(self) -> str | None:
        listed = self._listed()
        if not (self.url or self.start or listed):
            return 'needs a url, such as url = "http://127.0.0.1:8000/orders"'
        if any(bool(route.path) == bool(route.url) for route in listed):
            return 'each table in routes needs either a path or a url, such as path = "/orders"'
        if listed and _expects(self) and all(map(_expects, listed)):
            return f"{_expects(self)} applies to no route, as each has expectations of its own; move it into them"
        if listed and any(re.search(r"[?#]", base) for base in self.bases):
            return "with routes, url is what they are below, and cannot have a ? or # part"
        for name in self.headers:
            if not re.fullmatch(_HEADER_NAME, name):
                return f"headers: {name!r} is not a header's name"
        mistakes = (self._in_url(route.url or "") or _in_json(route.json) for route in self.all_routes())
        return next(filter(None, mistakes), None) or self._in_build() or self._in_start()

    def _listed(self) -> list[Route]:
        entries = (self.routes,) if isinstance(self.routes, str) else self.routes
        return [Route(path=entry) if isinstance(entry, str) else entry for entry in entries]

    def _in_url(self, url: str) -> str | None:
        if not self.start and re.search(r"\{port\}|\$PORT\b|\$\{?COULDFAIL_SLOT", url):
            return "{port}, $PORT and $COULDFAIL_SLOT have a value only with start"
        if url.startswith("${"):
            return None
        if not (found := _URL.match(url)):
            return f"{url!r} is not a URL that starts with http:// or https://; a path needs a url to be below"
        port = (found["port"] or ":80")[1:]
        if not PLACEHOLDER.search(port) and not is_port(port):
            return f"{port!r} in url is not a port"
        return None

    def _in_build(self) -> str | None:
        if isinstance(self.build, str) and re.fullmatch(r"(?i)[\da-f]{7,64}|HEAD|true|\$?\{.*\}|\$\w+", self.build):
            return 'build says where the server names its commit: true, or for example "/version" or "header:X-Commit"'
        given = self.build if isinstance(self.build, Build) else Build()
        if (given.path and given.url) or sum(map(bool, (given.header, given.json, given.select))) > 1:
            return "build takes one of path and url, and one of header, json and select"
        source = self.build_source()
        return self._in_url(source.url) if source and source.url else None

    def _in_start(self) -> str | None:
        if not self.start:
            unused = (key for key in ("start_timeout", "setup", "dir", "copy", "link") if getattr(self, key))
            return next((f"{key} has no effect without start" for key in unused), None)
        if "\u00a0" in self.start:
            return "start holds a no-break space, which the shell does not take for a space"
        urls = [route.url or "" for route in self.all_routes()]
        if not all(url.startswith("${") or _on_loopback(url) for url in urls):
            return f'start boots a server on this machine, so url must be on loopback, such as "{FREE_PORT_URL}"'
        return None


def _expects(keys: Route | HttpSpec) -> str | None:
    return next((key for key in _EXPECTATIONS if getattr(keys, key)), None)


def _on_loopback(url: str) -> bool:
    found = _URL.match(url)
    return bool(found and _LOOPBACK.fullmatch(found["host"]))


def _below(base: str, path: str) -> str:
    if not base or re.match(r"(?i)[a-z]+://|\$\{|[\w.-]+:[\d{$]", path):
        return path
    return f"{base.rstrip('/')}/{path.removeprefix('/')}"


def _build_in(text: str) -> Build:
    if labelled := re.fullmatch(r"(header|json|select) *: *(\S.*)", text):
        return Build(**{labelled[1]: labelled[2].strip()})
    if text.startswith(("/", "${")) or "://" in text:
        return Build(url=text)
    return Build(header=text, json=text) if re.fullmatch(r"\w[\w.-]*", text) else Build(select=text)


def _in_json(value: object) -> str | None:
    if isinstance(value, dict | list | tuple):
        return next(filter(None, map(_in_json, value.values() if isinstance(value, dict) else value)), None)
    return None if isinstance(value, str | int | float) else f"json: JSON has no dates or times; put {value} in quotes"
