"""Real runs against a real PostgreSQL and real SQLite files, whose content must be the same afterwards."""

import itertools
import sqlite3
import sys
from contextlib import closing

import psycopg
import pytest
from postgres_server import new_postgres, sql
from repos import UNIT, UNIT_FIX

from couldfail.core.contract import SuiteSpec
from couldfail.databases.cluster import RUN, TEMPLATE
from couldfail.databases.summary import describe_database
from couldfail.workspace.git import Repository
from couldfail.workspace.trees import Tree

pytestmark = [
    pytest.mark.usefixtures("no_collector"),
    pytest.mark.skipif(sys.platform != "linux", reason="connections are diverted on Linux alone"),
]

PASSWORD = "pw-of-the-shop-7731"
MIGRATE = """
    import glob

    import db

    with db.connect() as connection:
        connection.execute("create table if not exists schema_migrations (name text)")
        for name in sorted(glob.glob("migrations/*.sql")):
            if (name,) not in connection.execute("select name from schema_migrations").fetchall():
                connection.execute(open(name).read())
                connection.execute(f"insert into schema_migrations values ('{name}')")
"""
TESTS = """
import unittest

import db


class Shop(unittest.TestCase):
    def test_starts_empty(self):
        with db.connect() as connection:
            self.assertEqual(connection.execute("select * from orders").fetchall(), [])
            connection.execute("insert into orders (amount) values (1)")
            connection.execute("delete from orders")
"""
TEST_NOTE = """
    def test_note(self):
        with db.connect() as connection:
            self.assertEqual(len(connection.execute("select * from orders").description), 2)
"""
SHOP = {
    "migrate.py": MIGRATE,
    "migrations/1.sql": "create table orders (amount int)",
    "test_shop.py": TESTS,
    "couldfail.toml": '[checks.tests]\nrun = "python -m unittest"\nmigrate = "python migrate.py"\n',
}
NOTE = {"migrations/2.sql": "alter table orders add note text", "test_shop.py": TESTS + TEST_NOTE}
AHEAD = (
    "create table orders (amount int, note text); insert into orders values (7, 'mine');"
    "create table schema_migrations (name text);"
    "insert into schema_migrations values ('migrations/1.sql'), ('migrations/2.sql')"
)


@pytest.fixture(scope="module")
def server():
    with new_postgres() as server:
        with open(f"{server.socket_folder}/data/pg_hba.conf", "w") as rules:
            rules.write(
                "host all test 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\nlocal all all md5\n"
            )
        server.start()
        sql(server.url, f"CREATE ROLE shop LOGIN CREATEDB PASSWORD '{PASSWORD}'")
        sql(server.url, f"SET password_encryption = md5; CREATE ROLE old LOGIN CREATEDB PASSWORD '{PASSWORD}'")
        sql(server.url, f"CREATE ROLE plain LOGIN PASSWORD '{PASSWORD}'")
        sql(server.url, "CREATE DATABASE shop OWNER shop")
        with psycopg.connect(address(server)) as connection:
            connection.execute(f"{AHEAD}; grant all on all tables in schema public to public")
        yield server


def address(server, user="shop"):
    return f"postgresql://{user}:{PASSWORD}@127.0.0.1:{server.port}/shop"


def names(server, prefix):
    return [name for (name,) in sql(server.url, "SELECT datname FROM pg_database") if name.startswith(prefix)]


def is_untouched(server):
    return sql(address(server), "SELECT * FROM orders") == [(7, "mine")] and not names(server, RUN)


def test_each_side_has_its_own_schema_and_the_users_rows_stay(repo, server):
    """Only code has the address, the user's database is ahead of the base, and their own server is connected."""
    connect = f"def connect():\n    return psycopg.connect(port={server.port}, **LOGIN)\n"
    login = {"host": "127.0.0.1", "user": "shop", "password": PASSWORD, "dbname": "shop"}
    files = {"db.py": f"import psycopg\n\nLOGIN = {login}\n\n\n{connect}"}
    project = repo(SHOP | files).write(NOTE)
    with psycopg.connect(address(server)):
        answer = project.verify()
        assert (answer.code, answer.evidence()) == (0, {"migrations/2.sql": "proved"}), answer
        broken = project.write({"migrations/2.sql": "alter table sales add note text"}).verify()
    assert broken.outcome() == "contradicted" and "migration command" in broken.check()["summary"], broken
    assert is_untouched(server) and len(names(server, TEMPLATE)) == 2 and PASSWORD not in answer.out + broken.out

    sql(server.url, f"CREATE DATABASE {RUN}0123456789ab_killed OWNER shop")
    assert project.run("gc", "--json").json["servers_not_reached"] == [f"127.0.0.1:{server.port}"]
    assert project.run("gc", "--json", env={"DATABASE_URL": address(server)}).json["databases_dropped"] == 1
    assert project.run("gc", "--all", env={"DATABASE_URL": address(server)}).code == 0
    assert not names(server, "couldfail")


RECKLESS = """
    import os, sys

    import psycopg

    url = os.environ["DATABASE_URL"]
    with psycopg.connect(url, host=sys.argv[1], user=sys.argv[2]) as connection:
        assert connection.execute("delete from orders returning note").fetchall() == [("mine",)]
        connection.execute("select %s", ["x" * 2**20])
    with psycopg.connect(url, dbname="postgres", autocommit=True) as connection:
        connection.execute("drop database shop")
        assert not connection.execute("select 1 from pg_database where datname = %s", ["shop"]).fetchall()
        connection.execute("create database test_shop")
    psycopg.connect(url, dbname="test_shop").close()
    try:
        psycopg.connect(url)
    except psycopg.OperationalError as error:
        print(error)
"""


def command(run, *keys):
    lines = ["[checks.tests]", "off = 'none'", "[checks.it]", "kind = 'command'", "no_control = 'none'"]
    return "\n".join([*lines, f"run = '{run}'", *keys])


@pytest.mark.parametrize("method", ["bubblewrap", "landlock"])
def test_a_command_gets_a_copy_by_any_route_and_cannot_drop_the_original(repo, server, method):
    host = server.socket_folder if method == "landlock" else "127.0.0.1"
    contract = command(f"python reckless.py {host} shop", """contains = 'database "shop" does not exist'""")
    project = repo({"reckless.py": RECKLESS, "couldfail.toml": contract}).write({"a.md": "a"})
    # What is in use is dumped, and what is not is cloned.
    with psycopg.connect(address(server) if method == "bubblewrap" else server.url):
        answer = project.verify(env={"DATABASE_URL": address(server), "COULDFAIL_SANDBOX": method})
    assert answer.outcome("it") == "supported", answer
    assert is_untouched(server) and not names(server, "test_shop")


def test_what_cannot_be_kept_safe_is_unavailable_until_the_contract_shares_it(repo, server):
    script = "import os, psycopg\nwith psycopg.connect(os.environ['DATABASE_URL']) as c:\n    c.execute('select 1')"
    project = repo({"ask.py": script, "couldfail.toml": command("python ask.py")}).write({"a.md": "a"})
    for env, why in [
        ({"DATABASE_URL": address(server, "plain")}, "CREATEDB"),
        ({"DATABASE_URL": address(server) + "?sslmode=require"}, "TLS"),
        ({"DATABASE_URL": address(server), "COULDFAIL_SANDBOX": "none"}, "cannot keep runs from the PostgreSQL"),
    ]:
        answer = project.verify(env=env)
        assert (answer.outcome("it"), why in answer.check("it")["summary"]) == ("unavailable", True), answer
        assert PASSWORD not in answer.out
    wrong = project.verify(env={"DATABASE_URL": address(server).replace(PASSWORD, "wrong-password")})
    assert (wrong.outcome("it"), "credentials" in wrong.check("it")["summary"]) == ("unavailable", True), wrong
    by_md5 = project.verify(env={"DATABASE_URL": f"{address(server, 'old')}?host={server.socket_folder}"})
    assert by_md5.outcome("it") == "supported", by_md5
    project.write({"couldfail.toml": command("python ask.py", "database = 'shared'")}).commit().write({"a.md": "b"})
    assert project.verify(env={"DATABASE_URL": address(server, "plain")}).outcome("it") == "supported"


@pytest.mark.parametrize("place", ["ignored", "outside"])
def test_sqlite(repo, tmp_path, place):
    connect = "def connect():\n    return sqlite3.connect(open('.env').read().partition('=')[2].strip())\n"
    project = repo(SHOP | {"db.py": f"import sqlite3\n\n\n{connect}", ".gitignore": ".env\n*.db*\n"}).write(NOTE)
    file = project.root / "dev.db" if place == "ignored" else tmp_path / "dev.db"
    project.write({".env": f"DB_FILE={file.name if place == 'ignored' else file}\n"})
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript(f"pragma journal_mode = wal; {AHEAD}")
        before = {path: path.read_bytes() for path in file.parent.glob("dev.db*") if not path.name.endswith("shm")}
        answer = project.verify()
        assert (answer.code, answer.evidence()) == (0, {"migrations/2.sql": "proved"}), answer
        assert before == {path: path.read_bytes() for path in before}


def test_a_setup_that_fails_on_the_base_is_neither_a_control_nor_the_works_fault(repo):
    contract = "[checks.tests]\nsetup = 'python prepare.py'"
    project = repo({**UNIT, "prepare.py": "raise OSError('no seed')", "couldfail.toml": contract})
    still = project.write(UNIT_FIX).verify()
    assert still.outcome() == "unavailable" and "on the base, the set-up command" in still.check()["summary"], still

    mended = project.write({"prepare.py": ""}).verify("--intent=fix")
    assert mended.code == 3 and "no seed" in mended.findings("revert-not-set-up")[0]["message"], mended
    assert mended.check()["control"]["outcome"] == "not-run"

    red = project.write({**UNIT, "calc.py": UNIT["calc.py"].replace("n * 2", "n")}).verify()
    assert (red.outcome(), red.blocking()) == ("unavailable", {"base-not-set-up"}), red


def test_what_doctor_is_told(repo):
    def said(files, **keys):
        project = repo(files, name=str(next(numbers)))
        return describe_database(Tree(Repository(project.root), "HEAD"), SuiteSpec(dir="b", **keys))

    numbers = itertools.count()
    local = {".env": f"URL=postgres://u:{PASSWORD}@localhost:1/app", "b/alembic.ini": ""}
    assert said({"b/a.py": ""}) is None
    assert said(local) == (
        "in place of the PostgreSQL database app at localhost:1, each run gets a throwaway one,"
        " migrated by `python -m alembic upgrade head`"
    )
    assert "may write to" in said(local, database="shared")
    assert "not on this machine" in said({".env": "URL=postgres://db.example.invalid/app", "b/a.py": ""})
