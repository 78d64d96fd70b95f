"""The way to the PostgreSQL that COULDFAIL_DATABASE_URL names. It never falls back to anything else."""

import hashlib
import os
import selectors
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Self

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.secrets import mask, secrets_in
from couldfail.core.settings import DATABASE_VARIABLE
from couldfail.core.text import one_line
from couldfail.core.versions import require_readable
from couldfail.ledger.files import LOCK_SECONDS

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
except ImportError as missing:
    raise UsageError(
        f"{DATABASE_VARIABLE} is set, and PostgreSQL needs couldfail's `fleet` extra, which is not installed: {missing}"
    ) from missing

Row = tuple[Any, ...]
Script = str | Callable[[], str]

READ_PATIENCE = 1.0
WRITE_PATIENCE = 20.0
"""Seconds to wait for a server that is down. What is about to be written took work, and a restart is short."""

_DEFAULTS = {
    "application_name": "couldfail",
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "tcp_user_timeout": "60000",
}
_PASSING = ("refused", "starting up", "shutting down", "in recovery", "not yet accepting", "closed the", "No such file")
_CROWDED = ("too many clients", "too many connections", "connection slots")
# A writer that froze must not hold the others up, and nothing is acknowledged before it is on the disk.
_SETTINGS = f"""
    SELECT set_config('lock_timeout', '{LOCK_SECONDS}s', true),
        set_config('idle_in_transaction_session_timeout', '{LOCK_SECONDS // 2}s', true),
        (SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off')
"""
_VERSION = "SELECT version FROM couldfail_versions WHERE part = %s"


class Server:
    """One connection for one thread, made on first use and again after it was lost.

    `parts` gives the migrations of each group of tables. Add to their ends, and never edit one that was released.
    """

    def __init__(self, parts: Mapping[str, Sequence[Script]]) -> None:
        self._parts = parts
        self._connection: psycopg.Connection[Row] | None = None
        self._holds = 0
        """Transactions and locks, which a new connection would silently lack."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._connection and not self._holds:
            self._connection.close()
            self._connection = None

    def query(self, statement: str, *values: object, patience: float = READ_PATIENCE) -> list[Row]:
        """Outside a transaction it may be sent twice, so write inside one."""
        with _reaching():
            if self._connection and not self._holds:
                try:
                    return _rows(self._connection, statement, values)
                except psycopg.OperationalError:
                    if not self._connection.closed:
                        raise
                    self.close()
            return _rows(self._connected(patience), statement, values)

    @contextmanager
    def transaction(self, patience: float = WRITE_PATIENCE) -> Iterator[None]:
        self.query("SELECT", patience=patience)
        with self._holding() as connection, _reaching(), connection.transaction():
            connection.execute(_SETTINGS)
            # A newer release may have migrated it since this connection was made.
            for part in self._parts:
                self._version(connection, part)
            yield

    def take_turn(self, *name: str) -> None:
        """Until the transaction ends."""
        self.query("SELECT pg_advisory_xact_lock(%s)", _lock_number(*name))

    @contextmanager
    def alone(self, *name: str) -> Iterator[None]:
        """The server frees the lock of a holder that dies."""
        with self.transaction(READ_PATIENCE):
            self.query("SELECT pg_advisory_lock(%s)", _lock_number(*name))
        with self._holding() as connection:
            try:
                yield
            finally:
                # A lost connection has freed it already.
                with suppress(psycopg.OperationalError):
                    connection.execute("SELECT pg_advisory_unlock(%s)", [_lock_number(*name)])

    def listen(self, channel: str) -> None:
        self.query(f'LISTEN "{channel}"')

    def wait(self, seconds: float, *pipes: int) -> None:
        """For word on a channel or a pipe. Word is lost with a connection, so callers also look when time is up."""
        with _reaching(), selectors.DefaultSelector() as selector:
            connection = self._connected(READ_PATIENCE)
            # What came with the answer to a query is in memory already.
            if list(connection.notifies(timeout=0)):
                seconds = 0
            for source in (connection.fileno(), *pipes):
                selector.register(source, selectors.EVENT_READ)
            for ready, _ in selector.select(seconds):
                if ready.fd in pipes:
                    os.read(ready.fd, 4096)
            list(connection.notifies(timeout=0))

    def has_room(self) -> bool:
        """Whether half of the server's connections are free."""
        return bool(
            self.query("SELECT count(*) * 2 < current_setting('max_connections')::int FROM pg_stat_activity")[0][0]
        )

    def asks_for_password(self) -> bool:
        with _reaching():
            return self._connected(READ_PATIENCE).pgconn.used_password

    @contextmanager
    def _holding(self) -> Iterator[psycopg.Connection[Row]]:
        assert self._connection
        self._holds += 1
        try:
            yield self._connection
        finally:
            self._holds -= 1

    def _connected(self, patience: float) -> psycopg.Connection[Row]:
        if self._connection is None:
            connection = _connect(patience)
            try:
                for part in self._parts:
                    self._migrate(connection, part)
            except BaseException:
                connection.close()
                raise
            self._connection = connection
        return self._connection

    def _migrate(self, connection: psycopg.Connection[Row], part: str) -> None:
        scripts = self._parts[part]
        with suppress(psycopg.errors.UndefinedTable):
            if self._version(connection, part) == len(scripts):
                return
        with connection.transaction():
            connection.execute("SELECT pg_advisory_xact_lock(%s)", [_lock_number("migrating")])
            connection.execute("CREATE TABLE IF NOT EXISTS couldfail_versions (part text PRIMARY KEY, version integer)")
            for script in scripts[self._version(connection, part) :]:
                connection.execute(script() if callable(script) else script)
            connection.execute(
                "INSERT INTO couldfail_versions VALUES (%s, %s) ON CONFLICT (part) DO UPDATE SET version = %s",
                [part, len(scripts), len(scripts)],
            )

    def _version(self, connection: psycopg.Connection[Row], part: str) -> int:
        (version,), known = connection.execute(_VERSION, [part]).fetchone() or (0,), len(self._parts[part])
        require_readable(f"the {part} in PostgreSQL", version, known)
        return int(version)


def settings() -> dict[str, Any]:
    url = os.environ.get(DATABASE_VARIABLE, "").strip()
    if not url:
        raise UsageError(f"{DATABASE_VARIABLE} is not set: name the fleet's PostgreSQL, as postgresql://USER@HOST/NAME")
    try:
        given = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        given = {}
    # An unescaped @ or / puts part of the password into a host or port, which errors would then quote.
    misread = "@" in str(given.get("host", ""))[1:] or str(given.get("port", "")).strip("0123456789,")
    if misread or not (given or url in ("postgresql://", "postgres://")):
        # libpq's own words quote the text, password and all.
        raise UsageError(
            f"{DATABASE_VARIABLE} is not a PostgreSQL address: write postgresql://USER:PASSWORD@HOST:PORT/NAME, "
            "with any of @ / % and space in the password as %40 %2F %25 %20"
        )
    return given


def _connect(patience: float) -> psycopg.Connection[Row]:
    given: dict[str, Any] = _DEFAULTS | settings() | {"client_encoding": "utf8"}
    started = time.monotonic()
    while True:
        try:
            # Prepared statements break behind a pooler.
            connection = psycopg.connect(autocommit=True, prepare_threshold=None, **given)
        except psycopg.OperationalError as error:
            crowded = any(words in str(error) for words in _CROWDED)
            passing = crowded or any(words in str(error) for words in _PASSING)
            if not passing or time.monotonic() - started > (LOCK_SECONDS if crowded else patience):
                raise
            time.sleep(0.1)
        else:
            # Each statement has to see what the last holder of a lock wrote.
            connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
            return connection


def _rows(connection: psycopg.Connection[Row], statement: str, values: Sequence[object]) -> list[Row]:
    cursor = connection.execute(statement, values or None)
    return cursor.fetchall() if cursor.description else []


def _lock_number(*name: str) -> int:
    return int.from_bytes(hashlib.sha256(repr(("couldfail", *name)).encode()).digest()[:8], signed=True)


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        why = mask(one_line(str(error).partition("\n")[0], 400), secrets_in(os.environ))
        raise UnavailableError(f"cannot use the PostgreSQL of {DATABASE_VARIABLE}: {why}") from None
