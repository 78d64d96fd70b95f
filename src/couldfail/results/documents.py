"""Finding the XML or JSON documents in text that may have a tool's chatter around them."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any
from xml.etree.ElementTree import Element, ParseError
from xml.parsers.expat import ErrorString

from defusedxml.ElementTree import fromstring

from couldfail.results.common import MAX_DEPTH, BrokenReportError

_PREFIX = r"(?:[\w.-]{1,40}:)?"
_PROLOG = re.compile(r"(?>\s++|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*+(?:\[.*?\]\s*+)?>)*+", re.S)
# XML forbids these, but runners copy them in from coloured output.
_FORBIDDEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:0*+(?:1[124-9]|2\d|3[01]|[1-8])?|x0*+(?:1[\da-f]|[1-8bcef])?);",
    re.I,
)
_JSON_START = re.compile(r'^[ \t]*+\{(?=\s*+(?:"|\Z))|\{(?="(?:version|numFailedTestSuites|numTotalTestSuites)")', re.M)
_MAX_STRAY_BRACES = 1000


def xml_start(text: str, roots: Collection[str]) -> int | None:
    found = re.search(rf"\A\s*+<[!\w]|^[ \t]*+<(?:\?xml|{_PREFIX}(?:{'|'.join(roots)})[\s/>])", text, re.M)
    return found.start() if found else None


def xml_documents(text: str, start: int, roots: Collection[str]) -> list[Element]:
    """Each root element, with no namespace in any tag, and short comments in the attribute `#comments`."""
    prolog = _PROLOG.match(text, start)
    begin = prolog.end() if prolog else start
    if "<!ENTITY" in text[:begin]:
        raise BrokenReportError("XML that declares entities is refused")
    root = rf"{_PREFIX}(?:{'|'.join(roots)})"
    if not re.match(rf"<{root}[\s/>]", text[begin : begin + 100]):
        other = re.match(r"<([\w:.-]+)[\s/>]", text[begin : begin + 100])
        raise BrokenReportError(f"XML of an unknown format, with the root <{other[1]}>" if other else "broken XML")
    ends = [found.end() for found in re.finditer(rf"</{root}\s*+>|<{root}(?:\s[^<>]*)?/>", text)]
    end = ends[-1] if ends and not re.search(rf"<\?xml|<{root}|</?test", text[ends[-1] :]) else len(text)
    body = re.sub(r"<\?xml\s[^<>\n]*+>", "", text[begin:end])
    body = _FORBIDDEN.sub("", re.sub(r"(?:\x1b|&#27;|&#x1[bB];)\[[\d;]*+m", "", body))
    try:
        # One wrapper lets reports that were appended to each other all count. Its padding keeps line numbers right.
        wrapper: Element = fromstring("<all>" + "\n" * text.count("\n", 0, begin) + body + "</all>")
    except ParseError as error:
        cause = ErrorString(error.code)
        raise BrokenReportError(f"XML that is broken or cut short at line {error.position[0]}: {cause}") from error
    level = list(wrapper)
    for _ in range(MAX_DEPTH):
        for element in level:
            element.tag = element.tag.rpartition("}")[2]
        level = [child for element in level for child in element]
    if level:
        raise BrokenReportError(f"XML nested deeper than {MAX_DEPTH} levels")
    comments = "\n".join(re.findall(r"<!-- ([^<>]{1,80}) -->", body))
    for element in wrapper:
        element.set("#comments", comments)
    return list(wrapper)


def json_documents(text: str, telling_keys: Collection[str]) -> Iterator[tuple[int, dict[str, Any] | str]]:
    """Each object with its offset. For a broken one that has a telling key or ends the text, the cause instead."""
    decoder = json.JSONDecoder(strict=False)
    position = strays = 0
    while found := _JSON_START.search(text, position):
        start = found.end() - 1
        try:
            document, position = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            position = max(error.pos, found.end())
            strays += 1
            head = text[start:position]
            last = "\n" not in text[position:].rstrip()
            if last or strays > _MAX_STRAY_BRACES or any(f'"{key}"' in head for key in telling_keys):
                yield start, f"JSON that is broken or cut short at line {error.lineno}: {error.msg.removesuffix(' at')}"
                return
        else:
            yield start, document
