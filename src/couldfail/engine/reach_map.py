"""Which functions and files each test of a suite uses. All worktrees share it, and every run adds to it."""

import math
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from couldfail.core.cases import Case
from couldfail.core.contract import SuiteSpec
from couldfail.workspace.state import digest, remove

_SCHEMA = """
create table if not exists tests (file blob, name blob, seconds real, failed, keys blob, run int, unique (file, name));
create table if not exists notes (name text primary key, value, time real);
"""
_WAIT_SECONDS = 20
_OBSTACLE_SECONDS = 86_400


class KnownTest(NamedTuple):
    file: str
    name: str
    """Without its parameters. Empty for a whole file, where a runner tells no more."""
    seconds: float
    failed: bool
    """In its last run."""
    keys: bytes
    """As `runners.usage` has them."""


def known_tests(cases: Sequence[Case], usage: Mapping[str, bytes]) -> list[KnownTest]:
    groups: dict[tuple[str, str], list[Case]] = defaultdict(list)
    for case in cases if usage else ():
        if case.file and not case.whole_file:
            groups[case.file, "" if case.file in usage else case.name.partition("[")[0]].append(case)
    return [
        KnownTest(
            file,
            name,
            sum(case.seconds for case in some),
            any(case.red for case in some),
            _joined([usage.get(case.id, b"") for case in some]) if name else usage[file],
        )
        for (file, name), some in groups.items()
    ]


def _joined(parts: Sequence[bytes]) -> bytes:
    if len(parts) == 1:
        return parts[0]
    keys = {key for part in set(parts) for key in memoryview(part).cast("I")}
    return b"".join(key.to_bytes(4, "little") for key in keys)


class ReachMap:
    """It only orders the work, so one that is out of date costs time and never a verdict."""

    def __init__(self, state: Path, spec: SuiteSpec, command: str) -> None:
        self._file = state / "maps" / digest(spec.dir, command, spec.variables_set(), spec.setup)[:32]

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(self._connect()) as connection, connection:
                yield connection
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT:
                remove(self._file)
            raise OSError(f"the map of the tests in {self._file} could not be used: {error}") from error

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._file, timeout=_WAIT_SECONDS)
        try:
            connection.executescript(f"pragma synchronous = off; pragma mmap_size = {2**30}; {_SCHEMA}")
        except sqlite3.DatabaseError as error:
            connection.close()
            if error.sqlite_errorcode not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise
            remove(self._file)  # The next run makes it again.
            return self._connect()
        return connection

    def tests(self) -> list[KnownTest]:
        with self._open() as connection:
            rows = connection.execute("select file, name, seconds, failed, keys from tests")
            return [KnownTest(file.decode(), name.decode(), *rest) for file, name, *rest in rows]

    def add(self, tests: Sequence[KnownTest], at_import: bytes, *, is_whole: bool) -> None:
        """A test that fails ends early, so what it used before still counts."""
        run = time.time_ns()
        with self._open() as connection:
            connection.executemany(
                "insert into tests values (?, ?, ?, ?, ?, ?) on conflict (file, name) do update"
                " set failed = excluded.failed, seconds = excluded.seconds, run = excluded.run,"
                " keys = case when excluded.failed then keys else excluded.keys end",
                [(*(text.encode(errors="replace") for text in test[:2]), *test[2:], run) for test in tests],
            )
            if is_whole and tests:
                connection.execute("delete from tests where run != ?", (run,))
        if is_whole and tests:
            self.note("at import", at_import)

    @property
    def at_import(self) -> bytes | None:
        """The keys of what runs before any test. None until the map holds a whole run."""
        value = self.noted("at import")
        return value if isinstance(value, bytes) else None

    @property
    def seconds(self) -> float | None:
        """What the whole suite takes, or at least takes."""
        value = self.noted("seconds")
        return value if isinstance(value, float) else None

    def obstacle(self, name: str) -> str | None:
        """It is tried again after a day."""
        value = self.noted(name, _OBSTACLE_SECONDS)
        return value if isinstance(value, str) else None

    def note(self, name: str, value: bytes | float | str) -> None:
        with self._open() as connection:
            connection.execute("replace into notes values (?, ?, ?)", (name, value, time.time()))

    def noted(self, name: str, within_seconds: float = math.inf) -> object:
        with self._open() as connection:
            row = connection.execute("select value, time from notes where name = ?", (name,)).fetchone()
        return row[0] if row and time.time() - row[1] < within_seconds else None
