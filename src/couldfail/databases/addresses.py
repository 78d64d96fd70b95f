"""The databases that a project's settings name."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qs, unquote

from couldfail.databases.signs import (
    DEFAULT_PORT,
    OTHERS,
    POSTGRES,
    SOCKET_NAME,
    SQLITE,
    naming_variables,
    nearby_files,
    text_of,
)

MAX_SETTINGS_FILES = 40
Server = tuple[str, int]
"""A host and its port, or a socket's path and 0."""

_SETTINGS = re.compile(
    r"(^|/)((settings|config|conf|db|database|conftest|knexfile|ormconfig|data-source|drizzle\.config|prisma\.config)"
    r"|(settings|config|db|database)/\w+)\.(py|[cm]?[jt]s|json|ya?ml|toml)$|(^|/)(alembic\.ini|schema\.prisma)$"
)
_URL = re.compile(
    r"\bpostg(?:res(?:ql)?|is)(?:\+\w+)?://(?:(?P<user>[^\s:/@\"']*)(?::(?P<password>[^\s/\"']*))?@)?"
    r"(?P<host>\[[\da-f:]+\]|[\w.%-]*)(?::(?P<port>\d{1,5}))?(?:/(?P<name>[\w.%-]*))?(?:\?(?P<query>[^\s\"'`]*))?"
    r"(?![^\s\"'`,;)])"
)
_OTHER_URL = re.compile(
    r"\b(?:mysql2?|mariadb|mongodb|mssql|sqlserver|libsql|prisma)(?:\+\w+)?://"
    r"(?:[^\s\"']*@)?(?![^\s\"']*@)(localhost\b|[\w-]+(?:\.[\w-]+)+)"
)
_PART = re.compile(
    r"(\w*?(?:POSTGRES(?:QL)?|PG|DB|DATABASE))_{0,2}(HOST|SERVER|PORT|USER(?:NAME)?|PASS(?:WORD)?|DB|NAME|DATABASE)"
)
_PARTS = {"SERVER": "HOST", "USERNAME": "USER", "PASS": "PASSWORD", "DB": "NAME", "DATABASE": "NAME"}
_FILE = re.compile(
    r"""(?:sqlite3?(?:\+\w+)?:///|file:(?://)?|["'=]|^)(/(?!/)[^\n"'?=]*\.(?:db3?|sqlite3?))(?![\w.-])""", re.M
)
_REFERENCE = re.compile(r"\$\{(\w+)(?::?-([^}]*))?\}")
_EXAMPLE = re.compile(r"\.env.*\.(example|sample|template|dist|prod\w*|staging)\b")


@dataclass(frozen=True)
class Address:
    host: str
    """A name, a folder of sockets, or empty for the usual one."""
    port: int
    name: str
    user: str = ""
    password: str = field(default="", repr=False)

    @property
    def is_local(self) -> bool:
        return bool(re.fullmatch(r"|/.*|localhost|127(\.\d+){3}|0\.0\.0\.0|::1", self.host))

    @property
    def servers(self) -> list[Server]:
        """Where a driver would look for it."""
        folders = [self.host] if self.host.startswith("/") else [] if self.host else ["/run/postgresql", "/tmp"]
        sockets = [(f"{folder}/{SOCKET_NAME}{self.port}", 0) for folder in folders]
        return sockets + ([] if self.host.startswith("/") else [(self.host or "localhost", self.port)])

    def __str__(self) -> str:
        return f"the PostgreSQL database {self.name or self.user} at {self.host or 'localhost'}:{self.port}"


@dataclass(frozen=True)
class Settings:
    addresses: tuple[Address, ...] = ()
    files: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The SQLite files that are named by a full path, each with the settings files that name it."""
    for_tests: Mapping[str, str] = field(default_factory=dict, repr=False)
    """What `.env.test` sets."""
    uses_postgres: bool = False
    uses_sqlite: bool = False
    uses_another: bool = False
    shared_hosts: tuple[str, ...] = ()
    """Those of the databases for which a run gets no throwaway: on another machine, or of another kind."""

    @property
    def local(self) -> list[Address]:
        return [address for address in self.addresses if address.is_local]


def read_settings(
    root: Path, folder: str, paths: Iterable[str], env: Mapping[str, str], commands: str = ""
) -> Settings:
    """`paths` are the tracked files below `root`."""
    below = f"{folder}/".removeprefix("./").lstrip("/")
    named = sorted((path for path in paths if path.startswith(below) and _SETTINGS.search(path)), key=len)
    files = nearby_files(root, folder) | {path: text_of(root / path) for path in named[:MAX_SETTINGS_FILES]}
    return settings_in(files | {"": commands}, env)


def settings_in(files: Mapping[str, str], env: Mapping[str, str]) -> Settings:
    texts = {path: text for path, text in files.items() if not _EXAMPLE.search(path)}
    dotenvs = {path: _variables_in(text, env) for path, text in texts.items() if is_dotenv(path)}
    texts |= {path: "\n".join(variables.values()) for path, variables in dotenvs.items()}
    texts[""] = "\n".join([*naming_variables(env), texts.get("", "")])
    everything = "\n".join([*files.values(), texts[""]])
    uses_postgres = bool(POSTGRES.search(everything))
    addresses = [address for path in sorted(texts) for address in _urls_in(texts[path], env)]
    for variables in (*dotenvs.values(), {}) if uses_postgres else ():
        addresses += _in_parts({**variables, **env})
    named: dict[str, tuple[str, ...]] = {}
    for path, text in texts.items():
        for file in dict.fromkeys(_FILE.findall(text)):
            named[file] = (*named.get(file, ()), path)
    tests = [variables for path, variables in dotenvs.items() if re.search(r"\.env\.test", path)]
    for_tests = {name: value for variables in tests for name, value in variables.items() if name not in env}
    uses_sqlite = bool(named or SQLITE.search(everything))
    # A name with no dot is a container's, and leads nowhere from here.
    hosts = [address.host for address in addresses if "." in address.host and not address.is_local]
    hosts += (host for text in texts.values() for host in _OTHER_URL.findall(text))
    uses_another = bool(OTHERS.search(everything))
    return Settings(
        tuple(dict.fromkeys(addresses)), named, for_tests, uses_postgres, uses_sqlite, uses_another, tuple(hosts)
    )


def is_dotenv(path: str) -> bool:
    return os.path.basename(path).startswith(".env")


def _variables_in(text: str, env: Mapping[str, str]) -> dict[str, str]:
    # `dotenv_values` would look names up in our own environment, and log each line that it cannot parse.
    from dotenv.parser import parse_stream

    found: dict[str, str] = {}
    for binding in parse_stream(io.StringIO(text)):
        if binding.key and binding.value is not None:
            found[binding.key] = _REFERENCE.sub(lambda it: env.get(it[1], found.get(it[1], it[2] or "")), binding.value)
    return found


def _urls_in(text: str, env: Mapping[str, str]) -> Iterator[Address]:
    for url in _URL.finditer(text):
        parts = {name: unquote(value) for name, value in url.groupdict("").items()}
        parts |= {name: values[0] for name, values in parse_qs(url["query"] or "").items()}
        host, port = parts["host"].strip("[]") or env.get("PGHOST", ""), parts["port"] or env.get("PGPORT", "")
        password = parts["password"] or env.get("PGPASSWORD", "")
        if parts["host"] or parts["name"]:
            yield Address(host, _port(port), parts["name"], parts["user"] or env.get("PGUSER", ""), password)


def _in_parts(variables: Mapping[str, str]) -> Iterator[Address]:
    """As in POSTGRES_SERVER, POSTGRES_PORT and POSTGRES_DB."""
    groups: dict[str, dict[str, str]] = {}
    for name, value in variables.items():
        if (found := _PART.fullmatch(name)) and value:
            groups.setdefault(found[1], {})[_PARTS.get(found[2], found[2])] = value
    for prefix, parts in groups.items():
        if "NAME" in parts and ("HOST" in parts or "PORT" in parts or prefix == "PG"):
            port, user = _port(parts.get("PORT", "")), parts.get("USER", "")
            if port not in (3306, 27017):
                yield Address(parts.get("HOST", ""), port, parts["NAME"], user, parts.get("PASSWORD", ""))


def _port(text: str) -> int:
    return int(text) if re.fullmatch(r"\d{1,5}", text, re.A) and int(text) < 65536 else DEFAULT_PORT
