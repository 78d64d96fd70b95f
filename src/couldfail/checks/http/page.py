"""What a reply shows: its text, its elements and its JSON."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn, Self

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from couldfail.core.errors import UnavailableError
from couldfail.core.text import decode, word_set
from couldfail.workspace.web import HttpReply, WebError

MAX_UNCLOSED = 10_000
"""Parsing takes time in the square of the depth, and cannot be interrupted."""

_NOT_CONTENT = ["script", "style", "template", "iframe", "noembed", "noframes"]
_INLINE = word_set(
    "a abbr b bdi bdo cite code data del dfn em font i ins kbd label mark q s samp small span strong sub sup time u"
    " var wbr"
)
_NEED_NO_END = word_set("br hr img input link meta wbr area col source track li p td th tr dd dt option")


@dataclass(frozen=True)
class Page:
    status: int
    headers: Mapping[str, str]
    source: str
    url: str
    rendered: bool = False
    troubles: tuple[str, ...] = ()
    """What went wrong in the browser: exceptions and failed requests."""

    @classmethod
    def of(cls, reply: HttpReply) -> Self:
        return cls(reply.status, reply.headers, _decoded(reply), reply.url)

    @cached_property
    def is_html(self) -> bool:
        kind = self.headers.get("content-type", "").partition(";")[0].lower()
        return "html" in kind if kind else self.source.lstrip().startswith("<")

    @cached_property
    def json(self) -> object:
        """`NOT_JSON` where it does not parse."""
        try:
            return json.loads(self.source, parse_constant=_refuse)
        except (ValueError, RecursionError):
            return NOT_JSON

    @cached_property
    def text(self) -> str:
        """What a reader sees, with single spaces."""
        return _spaced(_text_in(self._content.root) if self.is_html else self.source)

    def select(self, selector: str) -> list[LexborNode]:
        # A browser shows the tags in plain text or JSON, and makes no elements of them.
        is_markup = self.is_html or "xml" in self.headers.get("content-type", "")
        return self._document.css(selector) if is_markup else []

    def contains(self, wanted: str) -> bool:
        wanted = _spaced(wanted)
        if wanted in self.text:
            return True
        if self.is_html:
            return bool(re.search(r"""</?[A-Za-z!]|=["']""", wanted)) and wanted in self._markup
        return self.json is not NOT_JSON and wanted in _spaced(json.dumps(self.json, ensure_ascii=False))

    @cached_property
    def _document(self) -> LexborHTMLParser:
        tags = Counter(tag.lower() for tag in re.findall(r"<(/?[A-Za-z][\w-]*+)(?![^<>]*/>)", self.source))
        unclosed = (count - tags[f"/{tag}"] for tag, count in tags.items() if tag[0] != "/" and tag not in _NEED_NO_END)
        if max(unclosed, default=0) > MAX_UNCLOSED:
            raise WebError(f"the page has more unclosed elements than the limit of {MAX_UNCLOSED:,}", "too-large")
        return LexborHTMLParser(self.source, scripting=self.rendered)

    @cached_property
    def _content(self) -> LexborHTMLParser:
        content = self._document.clone()
        content.strip_tags([*_NOT_CONTENT, *(["noscript"] if self.rendered else [])])
        return content

    @cached_property
    def _markup(self) -> str:
        """As it was written, without what is no content. The tags of scripts stay."""
        hidden = "|".join([*_NOT_CONTENT, *(["noscript"] if self.rendered else [])])
        pattern = rf"(?is)<!--.*?(?:-->|\Z)|(<({hidden})(?![\w-])[^<>]*>).*?(?:(</\2\s*>)|\Z)"
        return _spaced(re.sub(pattern, r"\1\3", self.source))


NOT_JSON = object()


def require_valid(selector: str) -> None:
    try:
        LexborHTMLParser("").css(selector)
    except SelectolaxError as error:
        raise UnavailableError(f"the contract's {selector!r} is not a valid CSS selector") from error


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


def _spaced(text: str) -> str:
    return " ".join(text.split())


def _text_in(root: LexborNode | None) -> str:
    """Words run on through inline elements, and end at any other."""
    pieces: list[str] = []
    pending: list[LexborNode | str] = [root] if root else []
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif node.is_text_node:
            pieces.append(node.text_content or "")
        elif node.is_element_node:
            edge = "" if node.tag in _INLINE else " "
            pending += (edge, *reversed(list(node.iter(include_text=True))), edge)
    return "".join(pieces)


def _decoded(reply: HttpReply) -> str:
    """As in a browser, a byte-order mark comes first, then the header, then the page's own word."""
    kind, body = reply.headers.get("content-type", ""), reply.body
    named = re.search(r"""(?i)charset\s*=\s*["']?([\w:.-]+)""", kind) or re.search(
        r"""(?i)(?:<meta[^>]+charset|<\?xml[^>]+encoding)\s*=\s*["']?(?!utf-16)([\w:.-]+)""",
        body[:1024].decode("latin-1"),
    )
    if not named or "json" in kind or body.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return decode(body)
    try:
        encoding = codecs.lookup(named[1]).name
        return body.decode("cp1252" if encoding in ("iso8859-1", "ascii") else encoding, errors="replace")
    except (LookupError, UnicodeError):
        return decode(body)
