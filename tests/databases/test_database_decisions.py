from pathlib import Path

import pytest

from couldfail.core.contract import SuiteSpec
from couldfail.core.kinds.command import CommandSpec
from couldfail.databases.addresses import Address, settings_in
from couldfail.databases.migrators import Migrator, detect, inputs_of
from couldfail.databases.plan import mode_of
from couldfail.databases.signs import hints_at_a_database, naming_variables
from couldfail.databases.statements import redirected
from couldfail.runners.runner import Project
from couldfail.sandbox.supervisor.diversion import server_at
from couldfail.verification.plan import disarmed

PARTS = "POSTGRES_SERVER=localhost\nPOSTGRES_PORT=6000\nPOSTGRES_DB=app\nPOSTGRES_USER=u\nPOSTGRES_PASSWORD=p"


@pytest.mark.parametrize(
    ("files", "env", "found"),
    [
        ({".env": "P=a%40b\nURL=postgresql://u:${P}@localhost:6000/app"}, {}, [("localhost", 6000, "app", "u", "a@b")]),
        ({".env": PARTS}, {}, [("localhost", 6000, "app", "u", "p")]),
        ({".env": PARTS}, {"POSTGRES_DB": "other"}, [("localhost", 6000, "other", "u", "p")]),
        ({}, {"DATABASE_URL": "postgres:///app?host=/run/pg&port=6000"}, [("/run/pg", 6000, "app")]),
        ({}, {"PGDATABASE": "app"}, [("", 5432, "app")]),
        ({"alembic.ini": "sqlalchemy.url = postgresql+psycopg://u@[::1]/app\n"}, {}, [("::1", 5432, "app", "u")]),
        ({"db.ts": "new Pool('postgres://db.example.com/app')"}, {}, [("db.example.com", 5432, "app")]),
        ({"db.py": 'f"postgresql://{user}@{host}/app"', ".env.example": PARTS}, {}, []),
        ({".env": "DB_HOST=localhost\nDB_NAME=app"}, {}, []),
    ],
)
def test_addresses(files, env, found):
    assert list(settings_in(files, env).addresses) == [Address(*each) for each in found]


def test_only_this_machine_is_local():
    hosts = ["", "/tmp", "localhost", "127.0.1.1", "::1", "db", "localhost.example.com", "10.0.0.1"]
    assert [Address(host, 1, "a").is_local for host in hosts] == [True] * 5 + [False] * 3


def test_sqlite_files_by_their_full_paths():
    files = {".env": "A=sqlite:////srv/a.db\nB=sqlite:///./b.db\nC=file:/srv/c.sqlite3?x=1", "db.py": "N = '/srv/a.db'"}
    found = settings_in(files, {"DB_PATH": "/srv/d.db", "HISTORY": "/home/u/history.db"}).files
    assert found == {"/srv/a.db": (".env", "db.py"), "/srv/c.sqlite3": (".env",), "/srv/d.db": ("",)}


def test_a_library_shows_no_sign_of_a_database():
    env = naming_variables({"PATH": "/usr/lib/postgresql/17/bin", "DBUS_ADDRESS": "x"})
    assert not hints_at_a_database(['{"dependencies": {"jpg": "1"}}', *env], "", ["calc.py"])
    assert hints_at_a_database(['{"dependencies": {"pg": "8"}}'], "", [])
    assert hints_at_a_database([], "backend/api", ["backend/alembic.ini"])


@pytest.mark.parametrize(
    ("statement", "sent"),
    [
        ("DROP DATABASE App", 'DROP DATABASE "<app>"'),
        (
            '/* x */ drop /* y */ database if exists"A ""b" WITH (FORCE)',
            '/* x */ drop /* y */ database if exists "<A "b>" WITH (FORCE)',
        ),
        ("CREATE DATABASE t TEMPLATE = app", 'CREATE DATABASE "<t>" TEMPLATE = "<app>"'),
        (
            "CREATE DATABASE t TEMPLATE template0 ENCODING 'x'",
            """CREATE DATABASE "<t>" TEMPLATE template0 ENCODING 'x'""",
        ),
        ("ALTER DATABASE app RENAME TO old", 'ALTER DATABASE "<app>" RENAME TO "<old>"'),
        ("select 1; REVOKE ALL ON DATABASE app FROM u", 'select 1; REVOKE ALL ON DATABASE "<app>" FROM u'),
        (
            "SELECT 1 FROM pg_database WHERE datname IN ('t', 'u')",
            "SELECT 1 FROM pg_database WHERE datname IN ('<t>', 'u')",
        ),
        (
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'app' AND state <> 'idle'",
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '<app>' AND state <> 'idle'",
        ),
        ("INSERT INTO a VALUES ('it''s; DROP DATABASE app', E'\\' drop database app')", None),
        ("SELECT * FROM a JOIN database ON database.id = a.id JOIN b ON database IS NULL", None),
        ("ALTER TABLE a ALTER database TYPE text", None),
        ("ALTER TABLE database RENAME TO old", None),
    ],
)
def test_statements(statement, sent):
    assert " ".join(redirected(statement, "<{}>".format, {"t": "<t>"}).split()) == (sent or statement)


def test_which_connections_are_diverted():
    def inet(host, port):
        return (b"\x02\x00" + port.to_bytes(2) + bytes(host)).ljust(16, b"\0")

    six = b"\x0a\x00" + (7).to_bytes(2) + bytes(4)
    assert server_at(inet([127, 0, 0, 1], 7), [7]) == ("127.0.0.1", 7)
    assert server_at(six + bytes(15) + b"\x01", [7]) == ("::1", 7)
    assert server_at(six + bytes(10) + b"\xff\xff\x7f\0\0\x01", [7]) == ("127.0.0.1", 7)
    assert server_at(b"\x01\x00/run/pg/.s.PGSQL.9\0", []) == ("/run/pg/.s.PGSQL.9", 0)
    for other in (inet([127, 0, 0, 1], 8), inet([192, 0, 2, 1], 7), b"\x01\x00/run/other.sock\0", b""):
        assert server_at(other, [7]) is None


@pytest.mark.parametrize(
    ("files", "folder", "found"),
    [
        ({"b/alembic.ini": ""}, "b", ("python -m alembic upgrade head", "b")),
        ({"alembic.ini": ""}, "b/c", ("python -m alembic upgrade head", "")),
        ({"src/db/alembic.ini": ""}, "", ("python -m alembic upgrade head", "src/db")),
        ({"b/alembic.ini": "", "b/pyproject.toml": "", "tests/x/alembic.ini": ""}, "", None),
        ({"b/alembic.ini": ""}, "f", None),
        ({"migrations/env.py": "current_app", "migrations/alembic.ini": ""}, "", ("python -m flask db upgrade", "")),
        ({"manage.py": "django"}, "", ("python manage.py migrate --noinput", "")),
        ({"package.json": '"prisma"', "prisma/schema.prisma": ""}, "", ("prisma db push", "")),
        (
            {"package.json": '"prisma"', "prisma/schema.prisma": "", "prisma/migrations/1/migration.sql": ""},
            "",
            ("prisma migrate deploy", ""),
        ),
        ({"drizzle.config.ts": "", "out/meta/_journal.json": ""}, "", ("drizzle-kit migrate", "")),
        ({"knexfile.js": "test: {}"}, "", ("knex migrate:latest --env test", "")),
        ({"package.json": '"sequelize-cli": "6"'}, "", ("sequelize-cli db:migrate", "")),
        ({"api/package.json": '"node-pg-migrate": "8"'}, "api", ("node-pg-migrate up", "api")),
        ({"package.json": '"sequelize": "6"'}, "", None),
        ({"package.json": '"db:migrate": "tsx m.ts"'}, "", ("npm run db:migrate", "")),
    ],
)
def test_migration_commands(files, folder, found):
    migrator = detect(Project(Path("/nowhere"), folder, files, files.get))
    assert (migrator and (migrator.command, migrator.dir)) == found


@pytest.mark.parametrize(
    ("text", "reads_code"),
    [
        ("from alembic import op\nimport sqlalchemy as sa", False),
        ("from app.models import Base", True),
        ("from . import helpers", True),
        ("import { sql } from 'kysely'", False),
        ("const x = require('../app/models')", True),
    ],
)
def test_a_migration_that_loads_the_projects_code_depends_on_it(text, reads_code):
    files = {"app/alembic/1.py": text, "app/alembic/env.py": "import app", "app/models.py": "", "tests/test_a.py": ""}
    inputs = inputs_of(Migrator("x", ""), files, lambda paths: {path: files[path] for path in paths})
    assert inputs == list(files)[: 2 + reads_code]


@pytest.mark.parametrize("reads_code", [False, True])
@pytest.mark.parametrize(
    "path", ["db/versions/a1_x.py", "sql/next.sql", "db/20240101_x.js", "migrations/007_ab_test.py"]
)
def test_a_template_depends_on_migrations_in_any_folder(path, reads_code):
    files = ["src/prisma/client.ts", "tests/test_a.py", path]
    inputs = inputs_of(Migrator("x", "", reads_code=reads_code), files, lambda paths: dict.fromkeys(paths, ""))
    assert inputs == [files[0], path]


@pytest.mark.parametrize(
    ("text", "hosts"),
    [
        ("URL=postgres://u:p@db.shop.invalid/app", ["db.shop.invalid"]),
        ("URL=mysql://u:p.q@r@localhost:3306/app", ["localhost"]),
        ("URL=mongodb+srv://u:p@a.shop.invalid/app", ["a.shop.invalid"]),
        ("A=postgres://localhost/app\nB=postgres://db/app\nC=mysql://u:p@q.r@db/app\n# D=mysql://localhost/app", []),
    ],
)
def test_databases_that_get_no_throwaway(text, hosts):
    assert list(settings_in({".env": text, ".env.production": "U=mysql://live.invalid/a"}, {}).shared_hosts) == hosts


def test_modes():
    per_slot = SuiteSpec(env={"DATABASE_URL": "postgres:///t$COULDFAIL_SLOT"})
    assert mode_of(SuiteSpec(env={"PORT": "80$COULDFAIL_SLOT"})) == mode_of(CommandSpec(run="pytest")) == "migrated"
    assert mode_of(CommandSpec(run="psql -c 'select 1'")) == "copied"
    assert mode_of(per_slot) == mode_of(SuiteSpec(database="shared")) == "shared"
    assert mode_of(disarmed(per_slot)) == mode_of(disarmed(SuiteSpec(database="shared"))) == "migrated"
