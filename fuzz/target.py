import re
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Target:
    run: Callable[[bytes], object]
    """Raises only for a fault: it catches the parser's declared error, and asserts what must hold of an answer."""
    seeds: Callable[[], Iterable[bytes]]
    words: tuple[str, ...] = ()
    """Pieces of the format. A fuzzer cannot see into a regular expression or a native parser to find them."""
    max_bytes: int = 4096


def files(pattern: str) -> Callable[[], list[bytes]]:
    """Seeds from this repository's files."""
    return lambda: [path.read_bytes() for path in sorted(ROOT.glob(pattern)) if path.is_file()]


def texts(*samples: str) -> Callable[[], list[bytes]]:
    return lambda: [sample.encode() for sample in samples]


def blocks(language: str) -> Callable[[], list[bytes]]:
    """Seeds from the manual's examples."""
    fenced = re.compile(rb"(?s)```%b\n(.*?)```" % language.encode())
    return lambda: [block for page in files("docs/*.md")() for block in fenced.findall(page)]


def saved(name: str, data: bytes) -> Path:
    """For a parser that takes a file."""
    path = Path(_folder().name, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


@cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="fuzz-")
