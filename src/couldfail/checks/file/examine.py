"""Holds one artefact against the contract."""

import hashlib
import re
from pathlib import Path
from typing import Any

from couldfail.checks.file.content import Content, UnreadError, WrongError, chunks_of, size_in_words, whole
from couldfail.checks.file.formats import READERS, format_of, unzipped
from couldfail.checks.file.paths import Artefact
from couldfail.checks.file.schemas import Schema
from couldfail.core.contract import as_tuple
from couldfail.core.kinds.file import FileSpec
from couldfail.core.text import decode, one_line, plural
from couldfail.workspace.locks import Deadline

_BLANK = b" \t\r\n\f\v\0"
_MARKS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def examine(
    artefact: Artefact, spec: FileSpec, schema: Schema | None, facts: dict[str, Any], spare: Path, deadline: Deadline
) -> None:
    """Raises what is amiss. `facts` keeps what was learned up to then."""
    place, name = artefact.place, artefact.name
    digest, start = hashlib.sha256(), b""
    with place.open("rb") as file:
        for chunk in chunks_of(file, deadline):
            digest.update(chunk)
            start = start or chunk[:64]
        facts |= {"bytes": file.tell(), "sha256": digest.hexdigest()}
    if start.startswith(_LFS_POINTER):
        raise UnreadError("is only a Git LFS pointer here")
    if spec.digest and facts["sha256"] != spec.digest:
        raise WrongError(f"has the SHA-256 {facts['sha256'][:16]}…, not {spec.digest[:16]}…")
    form = spec.format or format_of(name, start)
    if facts["bytes"] and form not in ("binary", "tar") and (form == "gzip" or name.lower().endswith(".gz")):
        place = unzipped(place, spare / "unzipped", deadline)
        form = (format_of(name.lower().removesuffix(".gz"), b"") or form) if form == "gzip" else form
    facts["format"] = form
    may_be_empty = spec.allow_empty or bool(spec.digest)
    blank = _is_blank(place, deadline)
    if blank and not may_be_empty:
        raise WrongError("is empty: it holds only blanks" if place.stat().st_size else "is empty")
    if facts["bytes"] < spec.min_bytes:
        raise WrongError(f"has {size_in_words(facts['bytes'])}, not at least {size_in_words(spec.min_bytes)}")
    # Before parsing, so that a file too large to parse can still be contradicted.
    lacking = _lacking(place, as_tuple(spec.contains), deadline)
    if lacking and place.stat().st_size > 2**20:
        raise WrongError(f"does not contain {one_line(lacking[0], 80)!r}")
    form = form or ("json" if schema else "text" if spec.min_records else None)
    reader = READERS.get(form or "")
    content = reader(place, deadline) if reader and (not blank or form == "json") else Content(0 if blank else None)
    facts |= {} if content.records is None else {"records": content.records}
    if content.hollow and not may_be_empty:
        raise WrongError(f"is empty: it holds {content.hollow}")
    if lacking:
        raise WrongError(f"does not contain {one_line(lacking[0], 80)!r}")
    _require_content(place, content, spec)
    if schema and not blank:
        if content.values is None:
            raise UnreadError(f"is {form}, which a JSON Schema cannot describe")
        if mismatches := schema.mismatches(content, cells_are_text=form in ("csv", "tsv")):
            facts["mismatches"] = mismatches
            raise WrongError(f"does not match its schema: {mismatches[0]}")


def _require_content(place: Path, content: Content, spec: FileSpec) -> None:
    if spec.min_records and content.records is None:
        raise WrongError(f"has no records to count, and at least {spec.min_records} are needed")
    if (content.records or 0) < spec.min_records:
        raise WrongError(f"has {plural(content.records or 0, 'record')}, not at least {spec.min_records}")
    text = decode(whole(place)) if spec.matches else ""
    for pattern in as_tuple(spec.matches):
        if not re.search(pattern, text, re.M):
            raise WrongError(f"does not match /{one_line(pattern, 80)}/")


def _is_blank(place: Path, deadline: Deadline) -> bool:
    with place.open("rb") as file:
        start = file.read(3)
        file.seek(next((len(mark) for mark in _MARKS if start.startswith(mark)), 0))
        return not any(chunk.translate(None, _BLANK) for chunk in chunks_of(file, deadline))


def _lacking(place: Path, wanted: tuple[str, ...], deadline: Deadline) -> list[str]:
    """In any of the encodings and line ends that an editor or a Windows shell saves."""
    encodings = ("utf-8", "utf-16-le")
    forms = {
        text: {end.join(text.split("\n")).encode(e) for e in encodings for end in ("\n", "\r\n")} for text in wanted
    }
    overlap, tail = max((len(form) for each in forms.values() for form in each), default=0), b""
    with place.open("rb") as file:
        for chunk in chunks_of(file, deadline):
            if not forms:
                break
            window = tail + chunk
            forms = {text: each for text, each in forms.items() if not any(form in window for form in each)}
            tail = window[-overlap:]
    return list(forms)
