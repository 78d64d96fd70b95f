"""A ledger in its project's state folder: the links in SQLite, and the rest in files beside it."""

import os
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

import msgspec

from couldfail.core.errors import UnavailableError
from couldfail.core.versions import require_readable
from couldfail.ledger.chain import Link
from couldfail.ledger.files import LOCK_SECONDS, locked, move_durably, read_if_present, trying_to, write_durably
from couldfail.ledger.stamps import stamp_of
from couldfail.ledger.storage import FOLDERS, RECEIPTS, mode_of

MIGRATIONS = (
    """
    CREATE TABLE entries (
        project TEXT NOT NULL,
        seq INTEGER PRIMARY KEY,
        time TEXT NOT NULL,
        kind TEXT NOT NULL,
        task TEXT,
        cache_key TEXT,
        body TEXT NOT NULL,
        previous TEXT NOT NULL,
        signer TEXT NOT NULL,
        hash TEXT NOT NULL,
        signature TEXT NOT NULL
    );
    CREATE INDEX entries_by_kind ON entries (kind, seq);
    CREATE INDEX entries_by_task ON entries (task, seq) WHERE task IS NOT NULL;
    CREATE INDEX entries_by_cache_key ON entries (cache_key, seq) WHERE cache_key IS NOT NULL;
    CREATE TRIGGER no_update BEFORE UPDATE ON entries BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
    CREATE TRIGGER no_delete BEFORE DELETE ON entries BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
    CREATE TRIGGER no_replace BEFORE INSERT ON entries WHEN NEW.seq <= (SELECT max(seq) FROM entries)
        BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
    """,
)
"""`user_version` counts those applied. Add to the end, and never edit one that was released."""

_COLUMNS = Link.__struct_fields__
_SELECT = f"SELECT {', '.join(_COLUMNS)} FROM entries"


class Database:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "ledger.sqlite"
        self._folder, self.head_place = folder, str(folder / "head.json")
        self._connection: sqlite3.Connection | None = None

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Of a database that exists and is up to date."""
        with locked(self.path.with_name("ledger.lock")):
            with self._trying_to("write"):
                # Since it was opened, the file may have been moved aside or migrated by a newer release.
                self.close()
                connection = self._connect() or self._create()
                _migrate(connection, self._version(connection))
                # The head must never reach the disk before the entry that it names.
                connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
            yield

    def alone(self, name: str) -> AbstractContextManager[None]:
        return locked(self._folder / f"{name}.lock")

    def append(self, *links: Link) -> None:
        assert self._connection, "append() needs writing()"
        insert = f"INSERT INTO entries ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
        with self._trying_to("write"), self._connection:
            self._connection.execute("BEGIN")
            self._connection.executemany(insert, map(msgspec.structs.astuple, links))

    def newest(self, limit: int | None, before: int | None = None, **equal: str | None) -> list[Link]:
        terms: dict[str, object] = {f"{column} = ?": value for column, value in equal.items()} | {"seq < ?": before}
        terms = {term: value for term, value in terms.items() if value is not None}
        clause = f"WHERE {' AND '.join(terms) or 1} ORDER BY seq DESC LIMIT ?"
        return list(self._select(clause, *terms.values(), -1 if limit is None else limit))

    def oldest_first(self, after: int | None = None) -> Iterator[Link]:
        return self._select("WHERE seq > ? ORDER BY seq", after) if after else self._select("ORDER BY seq")

    def numbered(self, seqs: Sequence[int]) -> Iterator[Link]:
        return self._select("WHERE seq IN (SELECT value FROM json_each(?))", msgspec.json.encode(list(seqs)).decode())

    def rows(self, first: int, last: int) -> Iterator[tuple[object, ...]]:
        return self._query(f"{_SELECT} WHERE seq BETWEEN ? AND ? ORDER BY seq", first, last)

    def read_head(self) -> bytes | None:
        return read_if_present(Path(self.head_place))

    def write_head(self, data: bytes) -> None:
        write_durably(Path(self.head_place), data)

    def keep(self, name: str, data: bytes) -> None:
        if self.kept(name) != data:
            write_durably(self._folder / name, data, mode_of(name))
        else:
            # `gc --logs` goes by when a log was last stored.
            with trying_to(f"write {self._folder / name}"):
                os.utime(self._folder / name)

    def flush(self) -> None:
        """Each was safe as soon as it was kept."""

    def kept(self, name: str) -> bytes | None:
        return read_if_present(self._folder / name)

    def fetch(self, names: Collection[str]) -> None:
        """They are where they are read."""

    def names(self) -> list[str]:
        return [f"{folder}/{name}" for folder in FOLDERS for name in sorted(self._listed(folder))]

    def stamp(self) -> object:
        # A reader makes an empty log beside the database and takes it away again.
        log = stamp_of(f"{self.path}-wal")
        return stamp_of(self.path), log if log and log[0] else (), stamp_of(self.head_place)

    def schema_changes(self) -> object:
        return list(self._query("PRAGMA schema_version"))

    def losses(self) -> Iterator[str]:
        # A first writer makes the database before its receipt.
        if not self.path.exists() and self._listed(RECEIPTS) and not self.path.exists():
            yield f"the ledger in {self._folder} is missing, though its receipts are there"

    def _listed(self, folder: str) -> list[str]:
        with trying_to(f"list {self._folder / folder}"):
            try:
                return os.listdir(self._folder / folder)
            except FileNotFoundError:
                return []

    def _select(self, clause: str, *values: object) -> Iterator[Link]:
        with self._trying_to("read"):
            for row in self._query(f"{_SELECT} {clause}", *values):
                yield msgspec.convert(dict(zip(_COLUMNS, row, strict=True)), Link)

    def _query(self, statement: str, *values: object) -> Iterator[tuple[object, ...]]:
        with self._trying_to("read"):
            connection = self._connect()
            if connection and self._version(connection) < len(MIGRATIONS):
                with self.writing():
                    connection = self._connection
            if connection:
                # Not `yield from`, which would close the cursor after its connection.
                for row in connection.execute(statement, values):  # noqa: UP028
                    yield row

    def _connect(self) -> sqlite3.Connection | None:
        if not self._connection:
            try:
                self.path.stat()
            except FileNotFoundError:
                return None
            # Even a reader of a WAL database makes files beside it, unless told that nobody writes.
            frozen = not os.access(self.path.parent, os.W_OK) and not Path(f"{self.path}-wal").exists()
            uri = f"{self.path.absolute().as_uri()}?{'immutable=1' if frozen else 'mode=rw'}"
            self._connection = sqlite3.connect(uri, uri=True, timeout=LOCK_SECONDS, isolation_level=None)
        return self._connection

    def _create(self) -> sqlite3.Connection:
        """Built aside, so that no reader meets a database without its table."""
        draft = self.path.with_suffix(".new")
        draft.unlink(missing_ok=True)
        # SQLite would replay the journal of a deleted database into the new one.
        for journal in (f"{path}-{end}" for path in (draft, self.path) for end in ("wal", "shm", "journal")):
            Path(journal).unlink(missing_ok=True)
        with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
            _migrate(connection, 0)
            connection.execute("PRAGMA journal_mode = WAL")
        move_durably(draft, self.path)
        return self._connect() or self._create()

    def _version(self, connection: sqlite3.Connection) -> int:
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        require_readable(f"the ledger {self.path}", version, len(MIGRATIONS))
        if version < 1:
            raise sqlite3.DatabaseError("the file was emptied, or is not a ledger")
        return version

    @contextmanager
    def _trying_to(self, verb: str) -> Iterator[None]:
        action = f"{verb} the ledger {self.path}"
        try:
            with trying_to(action):
                yield
        except (sqlite3.Error, msgspec.ValidationError, UnicodeError) as error:
            corrupt = type(error) is sqlite3.DatabaseError
            advice = f". Restore it, or move {self.path.parent} aside to start a new one" if corrupt else ""
            raise UnavailableError(f"cannot {action}: {error}{advice}") from error


def _migrate(connection: sqlite3.Connection, version: int) -> None:
    for number, script in enumerate(MIGRATIONS[version:], version + 1):
        with connection:
            connection.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT")
