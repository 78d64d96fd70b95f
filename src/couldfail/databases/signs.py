"""Whether a run could reach a database at all. Every check asks, so this reads and imports next to nothing."""

import os
import re
import socket
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

DEFAULT_PORT = 5432
SOCKET_NAME = ".s.PGSQL."
MAX_SETTINGS_BYTES = 256 * 2**10
POSTGRES = re.compile(r'(?i)postgres|postgis|psycopg|asyncpg|PGDATABASE|pg8000|\bpsql\b|\bpgx\b|lib/pq|"pg(-[\w-]+)?"')
SQLITE = re.compile(r"(?i)sqlite|libsql|\.db3?$", re.M)
OTHERS = re.compile(r"(?i)mysql|mariadb|mssql|oracle|mongo")
OF_A_DATABASE = re.compile(r"DATABASE|SQLITE|(^|_)DB(_|$)|^PG(HOST|PORT)|POSTGRES")
_TOOLS = re.compile(r"(?i)alembic|flask.migrate|sqlalchemy|sqlmodel|prisma|knex|drizzle|sequelize")
_NEARBY = re.compile(
    r"\.env(\..+)?|pyproject\.toml|requirements.*\.(txt|in)|setup\.(py|cfg)|Pipfile|package\.json|go\.mod|Cargo\.toml"
    r"|Gemfile|pom\.xml|build\.gradle(\.kts)?|alembic\.ini"
)
_MARKERS = ("alembic.ini", "manage.py")
_MAX_SOCKETS_BYTES = 2**23


def folders_up_from(folder: str) -> list[str]:
    """It and those above it, each empty or ending in a slash."""
    return [f"{each}/".removeprefix("./") for each in (Path(folder), *Path(folder).parents)]


def nearby_files(root: Path, folder: str) -> dict[str, str]:
    """The manifests and `.env` files of the folder and of those above it, ignored ones included."""
    places = [each for each in folders_up_from(folder) if (root / each).is_dir()]
    paths = (each + name for each in places for name in sorted(os.listdir(root / each)) if _NEARBY.fullmatch(name))
    return {path: text_of(root / path) for path in paths}


def text_of(path: Path, limit: int = MAX_SETTINGS_BYTES) -> str:
    if not path.is_file() or not os.access(path, os.R_OK):
        return ""  # Nor can a run read it.
    with path.open("rb") as file:
        return file.read(limit).decode(errors="surrogateescape")


def naming_variables(env: Mapping[str, str]) -> list[str]:
    """Not those such as PATH, which may lead to PostgreSQL on a machine whose projects do not use it."""
    return [f"{name}={value}" for name, value in env.items() if "://" in value or OF_A_DATABASE.search(name)]


def hints_at_a_database(texts: Iterable[str], folder: str, paths: Collection[str]) -> bool:
    text = "\n".join(texts)
    marked = any(each + name in paths for each in folders_up_from(folder) for name in _MARKERS)
    return marked or any(sign.search(text) for sign in (POSTGRES, SQLITE, _TOOLS))


def usual_ports() -> set[int]:
    """Those of the servers that have a socket here, and the default one if it is taken. Nothing is sent to any."""
    sockets = text_of(Path("/proc/net/unix"), _MAX_SOCKETS_BYTES)
    ports = {int(port) for port in re.findall(rf"{re.escape(SOCKET_NAME)}(\d{{1,5}})$", sockets, re.M)}
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", DEFAULT_PORT))
        except OSError:
            ports.add(DEFAULT_PORT)
    return ports
