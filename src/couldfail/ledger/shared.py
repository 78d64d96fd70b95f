"""A ledger in PostgreSQL. The project's state folder then holds only copies of its files."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from msgspec.structs import astuple

from couldfail.ledger.chain import Link
from couldfail.ledger.files import read_if_present, write_copy
from couldfail.ledger.postgres import Row, Server
from couldfail.ledger.storage import LOGS, mode_of

MIGRATIONS = (
    """
    CREATE TABLE couldfail_entries (
        ledger text NOT NULL,
        project text NOT NULL,
        seq bigint NOT NULL,
        time text NOT NULL,
        kind text NOT NULL,
        task text,
        cache_key text,
        body text NOT NULL,
        previous text NOT NULL,
        signer text NOT NULL,
        hash text NOT NULL,
        signature text NOT NULL,
        PRIMARY KEY (ledger, seq)
    );
    CREATE INDEX ON couldfail_entries (ledger, kind, seq);
    CREATE INDEX ON couldfail_entries (ledger, left(task, 100), seq) WHERE task IS NOT NULL;
    CREATE INDEX ON couldfail_entries (ledger, cache_key, seq) WHERE cache_key IS NOT NULL;
    CREATE FUNCTION couldfail_refuse() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN RAISE 'the ledger is append-only'; END $$;
    CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON couldfail_entries
        EXECUTE FUNCTION couldfail_refuse();
    CREATE TABLE couldfail_heads (ledger text PRIMARY KEY, head bytea NOT NULL);
    CREATE TABLE couldfail_files (
        ledger text NOT NULL,
        name text NOT NULL,
        content bytea NOT NULL,
        stored timestamptz NOT NULL DEFAULT now(),
        PRIMARY KEY (ledger, name),
        CHECK (starts_with(encode(sha256(content), 'hex'), substring(name from '/([0-9a-f]{16,})')))
    );
    """,
)
PARTS = {"ledger": MIGRATIONS}

_COLUMNS = Link.__struct_fields__
_SELECT = f"SELECT {', '.join(_COLUMNS)} FROM couldfail_entries WHERE ledger = %s"
_ROWS_AT_ONCE, _FILES_AT_ONCE = 2000, 100


class SharedDatabase:
    """`ledger` is the project's name here. An imported entry keeps, in `project`, the name that it was signed with."""

    head_place = "in PostgreSQL"

    def __init__(self, folder: Path, ledger: str) -> None:
        self._folder, self._ledger = folder, ledger
        self._server = Server(PARTS)
        self._unsent: dict[str, bytes] = {}
        """So that a run holds no connection while it lasts: there may be more runs than connections."""
        self._appended: Link | None = None
        self._writing = False
        self._mark = folder / "written"
        """The newest entry that this machine wrote. It shows a database that was put back to an earlier copy."""

    def close(self) -> None:
        self._server.close()

    @contextmanager
    def writing(self) -> Iterator[None]:
        self._appended = None
        with self._server.transaction():
            self._server.take_turn("append", self._ledger)
            sent = list(self._unsent)
            for name in sent:
                self._send(name, self._unsent[name])
            mark_holds, self._writing = not any(self.losses()), True
            try:
                yield
            finally:
                self._writing = False
        for name in sent:
            del self._unsent[name]
        if self._appended and mark_holds:
            write_copy(self._mark, f"{self._appended.seq} {self._appended.hash}".encode())

    def alone(self, name: str) -> AbstractContextManager[None]:
        return self._server.alone(name, self._ledger)

    def append(self, *links: Link) -> None:
        row = f"({', '.join(['%s'] * (len(_COLUMNS) + 1))})"
        for start in range(0, len(links), _ROWS_AT_ONCE):
            part = links[start : start + _ROWS_AT_ONCE]
            self._server.query(
                f"INSERT INTO couldfail_entries (ledger, {', '.join(_COLUMNS)}) VALUES {', '.join([row] * len(part))}",
                *(value for link in part for value in (self._ledger, *astuple(link))),
            )
            self._appended = part[-1]

    def newest(self, limit: int | None, before: int | None = None, **equal: str | None) -> list[Link]:
        terms: dict[str, object] = {f"{column} = %s": value for column, value in equal.items()}
        # An index cannot hold a label of any length.
        terms |= {"left(task, 100) = left(%s, 100)": equal.get("task"), "seq < %s": before}
        terms = {f"AND {term}": value for term, value in terms.items() if value is not None}
        return self._select(f"{' '.join(terms)} ORDER BY seq DESC LIMIT %s", *terms.values(), limit)

    def oldest_first(self, after: int | None = None) -> Iterator[Link]:
        last = after or -(2**63)
        while page := self._select("AND seq > %s ORDER BY seq LIMIT %s", last, _ROWS_AT_ONCE):
            yield from page
            last = page[-1].seq

    def numbered(self, seqs: Sequence[int]) -> Iterator[Link]:
        return iter(self._select("AND seq = ANY(%s::bigint[])", list(seqs)))

    def rows(self, first: int, last: int) -> list[Row]:
        return self._query(f"{_SELECT} AND seq BETWEEN %s AND %s ORDER BY seq", first, last)

    def read_head(self) -> bytes | None:
        return next((head for (head,) in self._query("SELECT head FROM couldfail_heads WHERE ledger = %s")), None)

    def write_head(self, data: bytes) -> None:
        upsert = "INSERT INTO couldfail_heads VALUES (%s, %s) ON CONFLICT (ledger) DO UPDATE SET head = excluded.head"
        self._query(upsert, data)

    def keep(self, name: str, data: bytes) -> None:
        self._copy(name, data)
        if self._writing:
            self._send(name, data)
        else:
            self._unsent[name] = data

    def flush(self) -> None:
        if self._unsent:
            with self.writing():
                pass

    def kept(self, name: str) -> bytes | None:
        if name in self._unsent:
            return self._unsent[name]
        for (content,) in self._query("SELECT content FROM couldfail_files WHERE ledger = %s AND name = %s", name):
            self._copy(name, content)
            return bytes(content)
        return None

    def fetch(self, names: Collection[str]) -> None:
        lacking = [name for name in names if not os.path.exists(f"{self._folder}/{name}")]
        for start in range(0, len(lacking), _FILES_AT_ONCE):
            select = "SELECT name, content FROM couldfail_files WHERE ledger = %s AND name = ANY(%s)"
            for name, content in self._query(select, lacking[start : start + _FILES_AT_ONCE]):
                self._copy(name, content)

    def names(self) -> list[str]:
        return [name for (name,) in self._query("SELECT name FROM couldfail_files WHERE ledger = %s ORDER BY name")]

    def stamp(self) -> object:
        # A row's xmin changes with any edit of it.
        facts = "SELECT count(*), sum(xmin::text::bigint) FROM couldfail_entries WHERE ledger = %s"
        return self._query(facts), self.read_head()

    def schema_changes(self) -> object:
        return self._server.query("SELECT xmin::text FROM pg_trigger WHERE tgrelid = 'couldfail_entries'::regclass")

    def losses(self) -> Iterator[str]:
        seq, _, digest = (read_if_present(self._mark) or b"").decode(errors="replace").partition(" ")
        if seq.isdecimal() and [link.hash for link in self.numbered([int(seq)])] != [digest]:
            yield (
                f"this machine wrote an entry {seq} that the database lacks, so it is another database, or was put "
                f"back to an earlier copy; if that is as meant, delete {self._mark}"
            )

    def _send(self, name: str, data: bytes) -> None:
        again = "ON CONFLICT (ledger, name) DO UPDATE SET stored = now()"
        self._query(f"INSERT INTO couldfail_files VALUES (%s, %s, %b) {again}", name, data)

    def _copy(self, name: str, data: bytes) -> None:
        if read_if_present(self._folder / name) != data:
            write_copy(self._folder / name, data, mode_of(name))

    def _select(self, clause: str, *values: object) -> list[Link]:
        return [Link(**dict(zip(_COLUMNS, row, strict=True))) for row in self._query(f"{_SELECT} {clause}", *values)]

    def _query(self, statement: str, *values: object) -> list[Row]:
        return self._server.query(statement, self._ledger, *values)


def shared_projects() -> list[str]:
    with Server(PARTS) as server:
        return [name for (name,) in server.query("SELECT ledger FROM couldfail_heads ORDER BY ledger")]


def drop_logs(days: float) -> int:
    """Of every project. Gives how many were older than that."""
    delete = "DELETE FROM couldfail_files WHERE name LIKE %s AND stored < now() - %s * interval '1 day' RETURNING 1"
    with Server(PARTS) as server, server.transaction():
        return len(server.query(delete, f"{LOGS}/%", days))
