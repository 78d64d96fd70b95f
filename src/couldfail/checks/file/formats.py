"""Which format a file claims by its name, and the reader for each."""

import gzip
import posixpath
import zlib
from collections.abc import Callable
from pathlib import Path

from couldfail.checks.file import binary_formats, text_formats
from couldfail.checks.file.content import Content, TooLargeError, WrongError, chunks_of, size_in_words
from couldfail.workspace.locks import Deadline

_SUFFIXES = {
    "json": "json geojson sarif har ipynb webmanifest",
    "jsonl": "jsonl ndjson",
    "toml": "toml",
    "yaml": "yaml yml",
    "csv": "csv",
    "tsv": "tsv",
    "xml": "xml svg xsd rss atom xhtml",
    "zip": "zip whl jar war apk epub docx xlsx pptx odt ods npz",
    "gzip": "gz",
    "tar": "tar tgz tbz2 txz crate",
    "png": "png",
    "jpeg": "jpg jpeg",
    "pdf": "pdf",
    "sqlite": "sqlite sqlite3",
}
_BY_SUFFIX = {f".{suffix}": name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
READERS: dict[str, Callable[[Path, Deadline], Content]] = {
    "json": text_formats.read_json,
    "jsonl": text_formats.read_json_lines,
    "ndjson": text_formats.read_json_lines,
    "toml": text_formats.read_toml,
    "yaml": text_formats.read_yaml,
    "csv": text_formats.read_csv,
    "tsv": text_formats.read_tsv,
    "xml": text_formats.read_xml,
    "text": text_formats.read_text,
    "zip": binary_formats.read_zip,
    "tar": binary_formats.read_tar,
    "png": binary_formats.read_png,
    "jpeg": binary_formats.read_jpeg,
    "pdf": binary_formats.read_pdf,
    "sqlite": binary_formats.read_sqlite,
}


def format_of(name: str, start: bytes) -> str | None:
    stem, suffix = posixpath.splitext(name.lower())
    if stem.endswith(".tar") and suffix in (".gz", ".bz2", ".xz"):
        return "tar"
    if suffix == ".db":
        return "sqlite" if start.startswith(binary_formats.SQLITE) else None
    return _BY_SUFFIX.get(suffix)


def unzipped(place: Path, target: Path, deadline: Deadline) -> Path:
    try:
        with gzip.open(place) as packed, target.open("wb") as plain:
            for chunk in chunks_of(packed, deadline):
                plain.write(chunk)
                if plain.tell() > binary_formats.MAX_UNPACKED_BYTES:
                    raise TooLargeError(f"unpacks to more than {size_in_words(binary_formats.MAX_UNPACKED_BYTES)}")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise WrongError(f"is not valid gzip: {error}") from error
    return target
