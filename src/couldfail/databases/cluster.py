"""One run's databases on one PostgreSQL server: making them, keeping them as templates, and dropping them."""

import os
import re
import shlex
import shutil
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field

from couldfail.core.errors import UnavailableError
from couldfail.core.text import one_line
from couldfail.databases.addresses import Server
from couldfail.databases.signs import SOCKET_NAME
from couldfail.databases.wire import ANSWER_SECONDS, ServerError, Session, connect, literal, name
from couldfail.workspace.process import capture
from couldfail.workspace.state import digest

MAX_TEMPLATES = 12
RUN, TEMPLATE = "couldfail_run_", "couldfail_template_"
BOOKKEEPING = re.compile(r"(?i)alembic_version|migrations?(_lock)?$|goose_db_version|sequelizemeta|flyway_schema")
"""The tables in which migration tools note how far they have come."""
_MAINTENANCE = ("postgres", "template1")
_NO_SUCH_DATABASE, _DUPLICATE, _IN_USE = "3D000", ("42P04", "23505"), "55006"
_TABLES = (
    "SELECT relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'p', 'v', 'm')"
    " AND nspname !~ '^(pg_|information_schema$)' AND c.oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e')"
    " UNION SELECT extname FROM pg_extension WHERE extname <> 'plpgsql' AND current_database() <> 'postgres'"
)
_OURS = "SELECT datname FROM pg_database WHERE pg_has_role(datdba, 'USAGE') AND datname ~ {} ORDER BY oid DESC"


@dataclass(frozen=True)
class Login:
    user: str
    password: Callable[[], str] = field(repr=False)


@dataclass
class Source:
    """What a run's databases start from. With neither, each is a copy of the user's."""

    templates: str | None = None
    """How the names of the migrated ones start."""
    is_migrating: bool = False
    """They start empty, as migrations are about to run."""
    migrates_itself: bool = False


def suffix_of(database: str) -> str:
    return digest(database)[:10]


def shown(server: Server) -> str:
    return f"{server[0]}:{server[1]}" if server[1] else server[0]


class Cluster:
    def __init__(self, server: Server, login: Login, token: str, fallback: str = "") -> None:
        """While this is open, its connection tells every other couldfail that the run's databases are in use."""
        self.server, self.login, self.prefix = server, login, f"{RUN}{token}_"
        self.known: dict[str, str] = {}
        """By the name that the run uses."""
        self.copied: list[str] = []
        self._keeper = self._first_session([*_MAINTENANCE, *filter(None, [fallback])])
        ((self._is_super, may_create, self.identity),) = self._keeper.ask(
            "SELECT rolsuper, rolsuper OR rolcreatedb, extract(epoch FROM pg_postmaster_start_time())"
            " FROM pg_roles WHERE rolname = current_user"
        )
        self.may_create = may_create == "t"

    def _session(self, database: str) -> Session:
        options = {"user": self.login.user, "database": database, "application_name": self.prefix}
        options |= {"client_encoding": "UTF8"}
        return Session(connect(self.server), options, self.login.password)

    def _first_session(self, databases: list[str]) -> Session:
        try:
            return self._session(databases[0])
        except ServerError as error:
            if error.code == "28P01" or len(databases) == 1:
                raise
        return self._first_session(databases[1:])

    def names(self, prefix: str) -> list[str]:
        """Newest first."""
        return [row[0] for row in self._keeper.ask(_OURS.format(literal(f"^{prefix}")))]

    def own(self, database: str, user: str, source: Source) -> str:
        """The run's stand-in for this database. It exists if the user's does, or if migrations made it."""
        if database.startswith(self.prefix):
            return database  # The run has asked the server for its name.
        if database not in self.known:
            mine = self.prefix + suffix_of(database)
            try:
                self._make(mine, database, user, source)
            except ServerError as error:
                raise UnavailableError(f"no throwaway database could be made for {database}: {error}") from error
            self.known[database] = mine
        return self.known[database]

    def _make(self, mine: str, database: str, user: str, source: Source) -> None:
        create = f"CREATE DATABASE {name(mine)}" + (f" OWNER {name(user)}" if self._is_super == "t" else "")
        templates = self.names(source.templates) if source.templates else []
        if exact := [each for each in templates if each.endswith(suffix_of(database))]:
            self._keeper.ask(f"{create} TEMPLATE {name(exact[0])}")
            return
        described = self._keeper.ask(
            "SELECT pg_encoding_to_char(encoding), datcollate, datctype,"
            " (SELECT count(*) FROM pg_stat_activity a WHERE a.datname = d.datname AND pid <> pg_backend_pid())"
            f" FROM pg_database d WHERE datname = {literal(database)}"
        )
        if not described:
            return
        encoding, collation, letters, users = described[0]
        empty = (
            f"{create} TEMPLATE template0 ENCODING {literal(encoding)}"
            f" LC_COLLATE {literal(collation)} LC_CTYPE {literal(letters)}"
        )
        tables = [] if source.is_migrating else self._tables_of(database)
        is_migrated = any(map(BOOKKEEPING.search, tables))
        # The migration command and the tests often name two databases of one schema.
        alike = [each for each in templates if not each.endswith(tuple(map(suffix_of, _MAINTENANCE)))] or templates
        if not tables or (is_migrated and source.migrates_itself):
            self._keeper.ask(empty)
        elif is_migrated and len(alike) == 1:
            self._keeper.ask(f"{create} TEMPLATE {name(alike[0])}")
        else:
            self.copied.append(database)
            self._copy(database, mine, f"{create} TEMPLATE {name(database)}", empty, is_idle=users == "0")

    def _tables_of(self, database: str) -> list[str]:
        with closing(self._session(database)) as session:
            return [row[0] for row in session.ask(_TABLES)]

    def _copy(self, database: str, mine: str, clone: str, empty: str, *, is_idle: bool) -> None:
        """The server clones only what nobody is connected to, and only for its owner."""
        why = "it is in use"
        if is_idle:
            try:
                self._keeper.ask(clone)
                return
            except ServerError as error:
                why = str(error)
        if shutil.which("pg_dump") and shutil.which("psql"):
            self._keeper.ask(empty)
            folder, _, port = self.server[0].rpartition(f"/{SOCKET_NAME}")
            host = {"PGHOST": self.server[0], "PGPORT": str(self.server[1])} if self.server[1] else {}
            env = {"PGHOST": folder, "PGPORT": port, "PATH": os.environ.get("PATH", os.defpath)} | host
            env |= {"PGUSER": self.login.user, "PGPASSWORD": self.login.password(), "PGDATABASE": database}
            script = (
                "{ pg_dump -w --no-owner --no-subscriptions || echo 'the dump failed;'; }"
                f" | psql -w -X -q -v ON_ERROR_STOP=1 -o /dev/null {shlex.quote(mine)}"
            )
            done = capture(["/bin/sh", "-c", script], cwd="/", env=env, timeout=ANSWER_SECONDS)
            if not done.code:
                return
            self.drop(mine)
            why += f", and pg_dump failed: {one_line(done.complaint, 160)}"
        raise UnavailableError(
            f"the database {database} could not be copied ({why}). Close its other connections, install pg_dump and"
            " psql, or name the command that makes its schema in `migrate`"
        )

    def keep_as(self, prefix: str) -> None:
        """What the run has made so far becomes the templates for what it asks for next."""
        for each in self.names(f"{self.prefix}[0-9a-f]+$"):
            self._disconnect(each)
            try:
                self._keeper.ask(f"ALTER DATABASE {name(each)} RENAME TO {name(prefix + each[len(self.prefix) :])}")
            except ServerError as error:
                if error.code not in _DUPLICATE:
                    raise
                self.drop(each)
        self.known.clear()
        for old in self.names(TEMPLATE)[MAX_TEMPLATES:]:
            self.drop(old)

    def _disconnect(self, database: str) -> None:
        self._keeper.ask(
            f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = {literal(database)}"
            " AND pg_has_role(usesysid, 'USAGE')"
        )

    def drop(self, database: str) -> None:
        self._disconnect(database)
        try:
            self._keeper.ask(f"DROP DATABASE IF EXISTS {name(database)}")
        except ServerError as error:
            if error.code not in (_IN_USE, _NO_SUCH_DATABASE):  # A later sweep takes it, or another has.
                raise

    def sweep(self) -> int:
        """Drops this run's databases, and those of runs that were killed."""
        found = self.names(f"{RUN}[0-9a-f]{{12}}_")
        alive = {row[0] for row in self._keeper.ask("SELECT application_name FROM pg_stat_activity")} - {self.prefix}
        dead = [each for each in found if each[: len(self.prefix)] not in alive]
        for each in dead:
            self.drop(each)
        self.known.clear()
        return len(dead)

    def close(self) -> None:
        self._keeper.close()
