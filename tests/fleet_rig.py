"""Real workers, each with a state folder and so a key of its own."""

import os
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager

import psutil
from launching import command
from outside_tools import require
from postgres_server import sql
from repos import UNIT, wait_for

from couldfail.fleet.submit import ledger_of, submit

SLOW = "import os, time\n\nwhile not os.path.exists({gate!r}):\n    time.sleep(0.02)\n"
"""As a module of a suite, it holds the run up until a file appears."""


class Worker:
    def __init__(self, home, *flags, env=None):
        self.home, self.key = home, home / "keys/signing.pub"
        home.mkdir(exist_ok=True)
        self._log = home.with_name(f"{home.name}-{os.urandom(3).hex()}.log")
        env = os.environ | {"COULDFAIL_HOME": str(home)} | (env or {})
        with self._log.open("wb") as log:
            argv = command("worker", "--name", home.name, *flags)
            self.process = subprocess.Popen(argv, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def __repr__(self):
        return self.said

    @property
    def said(self):
        return self._log.read_text()

    def ready(self):
        wait_for(lambda: " ready: " in self.said or self.process.poll() is not None)
        assert " ready: " in self.said, self
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)
        return wait_for(lambda: psutil.Process(self.process.pid).status() == psutil.STATUS_STOPPED)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)
        time.sleep(0.05)

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(120)


@contextmanager
def hiring(folder):
    """Gives a function that starts a worker which allows every repository in the folder."""
    with ExitStack() as stack:

        def start(*flags, name="worker", allow=folder, env=None):
            if not {"--user", "--no-sandbox"} & set(flags):
                require("bwrap")
            worker = Worker(folder / name, "--allow", allow, *flags, env=env)
            stack.callback(worker.kill)
            return worker

        yield start


def with_task(repo, *flags, files=None, name="shop"):
    work = repo(UNIT | (files or {}), name)
    opened = work.run("task", "open", "T-1", *flags)
    assert opened.code == 0, opened
    return work


def queue(work, commit="HEAD", task="T-1"):
    return submit(work.root, str(work.root), commit, task)


def wait(work, *flags, commit="HEAD"):
    asked = ("--repo", work.root, "--commit", commit, "--task", "T-1")
    return work.run("submit", *asked, "--wait", "--timeout", "200", "--json", *flags)


def jobs(state):
    statement = "SELECT id FROM procrastinate_jobs WHERE status::text = %s ORDER BY id"
    return [number for (number,) in sql(os.environ["COULDFAIL_DATABASE_URL"], statement, state)]


def verdicts_on(submitted):
    """Every entry that was filed for the submission."""
    with ledger_of(submitted.submission.project) as ledger:
        numbers = {link.seq for link in ledger.storage.newest(None, cache_key=submitted.submission.key)}
        return [entry for entry in ledger.entries() if entry.seq in numbers] if numbers else []
