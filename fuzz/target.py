from collections.abc import Callable, Iterable
from dataclasses import dataclass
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
