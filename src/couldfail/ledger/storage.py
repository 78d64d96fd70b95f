"""What a ledger needs of the place that it is kept in."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from couldfail.core.settings import DATABASE_VARIABLE
from couldfail.ledger.chain import Link

RECEIPTS, LOGS, HELD, CAPTURES = FOLDERS = ("receipts", "logs", "held", "captures")
"""Of the files that entries stand for. Each is named after its SHA-256, as in `logs/DIGEST.log`."""


class Storage(Protocol):
    head_place: str
    """In words, for a message."""

    def close(self) -> None:
        """It opens again when it is next used."""

    def writing(self) -> AbstractContextManager[None]:
        """The only writer. Needed for `append` and `write_head`."""

    def alone(self, name: str) -> AbstractContextManager[None]: ...

    def append(self, *links: Link) -> None:
        """All or none."""

    def newest(self, limit: int | None, before: int | None = None, **equal: str | None) -> list[Link]: ...

    def oldest_first(self, after: int | None = None) -> Iterator[Link]: ...

    def numbered(self, seqs: Sequence[int]) -> Iterator[Link]: ...

    def rows(self, first: int, last: int) -> Iterable[tuple[object, ...]]:
        """As they are stored, which is several times as fast as links."""

    def read_head(self) -> bytes | None: ...

    def write_head(self, data: bytes) -> None: ...

    def keep(self, name: str, data: bytes) -> None:
        """It is in the project's state folder at once, and safe by the end of the next write or `flush`."""

    def flush(self) -> None: ...

    def kept(self, name: str) -> bytes | None:
        """From the place itself, not from a copy."""

    def fetch(self, names: Collection[str]) -> None:
        """Brings to the state folder those that it lacks."""

    def names(self) -> list[str]: ...

    def stamp(self) -> object:
        """Differs once anything may have changed."""

    def schema_changes(self) -> object:
        """Differs after a trigger was dropped, as an edit through SQL takes."""

    def losses(self) -> Iterator[str]:
        """Signs, from outside the chain, that the whole of it was deleted or put back."""


def is_shared() -> bool:
    return bool(os.environ.get(DATABASE_VARIABLE, "").strip())


def storage_for(folder: Path, project: str) -> Storage:
    if is_shared():
        from couldfail.ledger.shared import SharedDatabase

        return SharedDatabase(folder, project)
    from couldfail.ledger.database import Database

    return Database(folder)


def mode_of(name: str) -> int:
    """Receipts are made to be shown. The rest may quote private code."""
    return 0o644 if name.startswith(RECEIPTS) else 0o600
