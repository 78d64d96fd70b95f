"""Reads a test report of any known format, told by its content."""

import gzip
import io
import json
import math
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import msgspec
from msgspec.structs import replace

from couldfail.core.cases import Case, Results
from couldfail.core.readings import Absent, Found, Reading, Unreadable
from couldfail.core.text import decode, encodable, encoding_of, is_binary, one_line, strip_colours
from couldfail.results import documents, gotest, jest, junit, mocha, nunit, rspec, tap, trx
from couldfail.results.common import BrokenReportError

MAX_BYTES = 256 * 2**20

XML_BY_ROOT: dict[str, Callable[[Element], Results]] = {
    "testsuites": junit.read,
    "testsuite": junit.read,
    "TestRun": trx.read,
    "test-run": nunit.read,
    "test-results": nunit.read,
    "test-suite": nunit.read,
}
JSON_BY_KEY: dict[str, Callable[[dict[str, Any]], Results]] = {
    "testResults": jest.read,
    "passes": mocha.read,
    "examples": rspec.read,
}
"""By a key whose value is a list."""
STREAMS_BY_KEY: dict[str, Callable[[str], Results]] = {"Action": gotest.read}
"""By a key of the first event."""

_TELLING_KEYS = (*JSON_BY_KEY, *STREAMS_BY_KEY, "numTotalTests", "stats")
_UNKNOWN = (
    "not a known report format (JUnit XML, TAP, TRX, NUnit XML, or the JSON of go test, jest, vitest, mocha or rspec)"
)


def read_report(path: Path) -> Reading[Results]:
    try:
        with path.open("rb") as file:
            return parse_report(file.read(MAX_BYTES + 1))
    except FileNotFoundError:
        return Absent()
    except OSError as error:
        return Unreadable(error.strerror or str(error))


def parse_report(data: bytes) -> Found[Results] | Unreadable:
    try:
        parts = _parts_of(_unpacked(data))
    except BrokenReportError as error:
        return Unreadable(str(error))
    except RecursionError:
        return Unreadable("the report is nested too deeply")
    except (msgspec.ValidationError, ValueError, OverflowError) as error:
        return Unreadable(f"the report does not follow its format: {one_line(_clean(str(error)))}")
    incomplete = next((part.incomplete for part in parts if part.incomplete), None)
    return Found(
        Results(
            format=parts[0].format,
            cases=tuple(_tidy(case) for part in parts for case in part.cases),
            incomplete=incomplete and one_line(incomplete),
            unfinished=tuple(_tidy(case) for part in parts for case in part.unfinished),
        )
    )


def _unpacked(data: bytes) -> bytes:
    if data.startswith(b"\x1f\x8b") and len(data) <= MAX_BYTES:
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise BrokenReportError(f"gzip that is broken or cut short: {error}") from error
    if len(data) > MAX_BYTES:
        raise BrokenReportError(f"the report is larger than {MAX_BYTES >> 20} MiB")
    return data


def _parts_of(data: bytes) -> list[Results]:
    encoding = _stated_encoding(data) or encoding_of(data)
    try:
        # A mark in the middle is left where one report was appended to another.
        text = strip_colours(decode(data, encoding or "utf_8")).replace("\ufeff", "")
    except LookupError as error:
        raise BrokenReportError(f"XML in the unknown encoding {encoding}") from error
    if not text.strip():
        raise BrokenReportError("the report is empty")
    # A failure's text may quote binary output, so only what holds no report is junk.
    if parts := _parse(text):
        return parts
    raise BrokenReportError("the report is not text" if is_binary(data) else _UNKNOWN)


def _stated_encoding(data: bytes) -> str | None:
    """JSON and XML share the rule that tells UTF-16 and UTF-32 by the first bytes."""
    if not (wide := json.detect_encoding(data)).startswith("utf-8") and any(data[:4]):
        return wide
    declared = re.match(rb"""<\?xml[^>]{0,40}encoding=["']((?!(?i:utf))[\w-]+)""", data)
    return declared[1].decode() if declared else None


def _parse(text: str) -> list[Results]:
    """The format that begins first is the report's: a failure's text may quote any other."""
    xml_start, tap_start = documents.xml_start(text, XML_BY_ROOT), tap.start(text)
    other_start = min((start for start in (xml_start, tap_start) if start is not None), default=len(text))
    parts: list[Results] = []
    for start, document in documents.json_documents(text, _TELLING_KEYS) if other_start else ():
        if not parts and start > other_start:
            break
        if isinstance(document, str):
            raise BrokenReportError(document)
        if not parts and (stream := next((key for key in STREAMS_BY_KEY if key in document), None)):
            return [STREAMS_BY_KEY[stream](text)]
        parts += [read(document) for key, read in JSON_BY_KEY.items() if isinstance(document.get(key), list)]
    if not parts and other_start == xml_start:
        for root in documents.xml_documents(text, other_start, XML_BY_ROOT):
            if root.tag not in XML_BY_ROOT:
                raise BrokenReportError(f"<{root.tag}> stands outside the report")
            parts.append(XML_BY_ROOT[root.tag](root))
    elif not parts and other_start == tap_start:
        parts.append(tap.read(text))
    return parts


def _tidy(case: Case) -> Case:
    return replace(
        case,
        name=_clean(case.name),
        suite=_clean(case.suite),
        file=case.file and _clean(case.file),
        message=_clean(case.message),
        detail=_clean(case.detail),
        seconds=case.seconds if math.isfinite(case.seconds) else 0.0,
    )


def _clean(text: str) -> str:
    """JSON can spell half a character, which cannot be printed or stored."""
    return text and encodable(strip_colours(text)).strip()
