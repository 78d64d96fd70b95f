"""A real PostgreSQL on loopback."""

import glob
import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager

import psycopg
from outside_tools import missing
from web_servers import unused_port


class Postgres:
    def __init__(self, folder):
        found = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb")) or [
            shutil.which("initdb") or missing("PostgreSQL")
        ]
        self._bin, self._folder, self.port = os.path.dirname(os.path.realpath(found[-1])), folder, unused_port()
        self.socket_folder = folder
        self.url = f"postgresql://test@127.0.0.1:{self.port}/postgres"
        self._user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "-U", "test", "-A", "trust", "--no-sync")
        self._schemas = itertools.count()

    def new_schema(self):
        """The address of an empty place for tables, which is ten times as quick to make as a database."""
        name = f"test_{next(self._schemas)}"
        sql(self.url, f"CREATE SCHEMA {name}")
        return f"{self.url}?options=-csearch_path%3D{name}"

    def ask_for_passwords(self):
        """Of all but the user `test`. Before it starts."""
        with open(f"{self._folder}/data/pg_hba.conf", "w") as rules:
            rules.write("host all test 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n")

    def _run(self, program, *args, check=True):
        argv = [f"{self._bin}/{program}", "-D", f"{self._folder}/data", *args]
        subprocess.run(argv, user=self._user, cwd=self._folder, check=check, stdout=subprocess.DEVNULL)

    def start(self):
        self._run("pg_ctl", "start", "-w", "-l", "log", "-o", f"-p {self.port} -h 127.0.0.1 -k {self._folder} -F")

    def stop(self):
        self._run("pg_ctl", "stop", "-m", "immediate", check=False)


def sql(url, statement, *values):
    with psycopg.connect(url, autocommit=True, client_encoding="utf8") as connection:
        cursor = connection.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def new_postgres():
    """Not started yet."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        server = Postgres(folder)
        try:
            yield server
        finally:
            server.stop()
