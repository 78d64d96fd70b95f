"""Sets a worker up, and refuses to start one whose secrets the judged code could read."""

import os
import socket
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from couldfail.fleet.attempt import Judge
from couldfail.fleet.isolation import IsolatedExaminer, Isolation
from couldfail.fleet.queue import Queue
from couldfail.fleet.roster import Member
from couldfail.fleet.work_dirs import WorkDirs
from couldfail.fleet.worker import Worker
from couldfail.ledger.keys import PRIVATE_FILE, PUBLIC_FILE, PublicKey, signing_key
from couldfail.ledger.postgres import settings
from couldfail.sandbox.keeper import hide_from_own_user
from couldfail.workspace.state import state_home


class Duties(Struct, frozen=True, kw_only=True):
    allow: list[str]
    isolation: Isolation
    owners: list[PublicKey]
    name: str | None
    places: int
    job_seconds: int
    silent_after: float


def new_worker(duties: Duties, say: Callable[[str], None]) -> Worker:
    hide_from_own_user()
    key, credentials = signing_key(state_home()), _credential_files()
    sandbox = IsolatedExaminer(duties.isolation, [state_home(), *credentials])
    work_dirs = WorkDirs(sandbox.account)
    with work_dirs.job_folder() as folder:
        variables = Path(f"/proc/{os.getpid()}/environ")
        # In a namespace of its own, that number is another process.
        seen = [] if sandbox.has_own_processes else [variables]
        sandbox.require_sealed(folder, [state_home() / PRIVATE_FILE, *credentials, *seen])
    if duties.isolation.unconfined:
        say("warning: with --no-sandbox the judged code can read this worker's key, and sign what it likes")
    with Queue() as queue:
        if not queue.asks_for_password() and sandbox.has_network:
            say("warning: PostgreSQL asked for no password, so the judged code may be able to connect to it too")
    say(f"signing with {key.public.id[:16]}; those who rely on it need {state_home() / PUBLIC_FILE}")
    name = duties.name or socket.gethostname()
    member = Member(
        name=name, signer=key.public.id, allow=duties.allow, places=duties.places, silent_after=duties.silent_after
    )
    judge = Judge(name, key, duties.allow, duties.owners, sandbox, work_dirs.mirrors, duties.job_seconds)
    return Worker(member, judge, work_dirs, say)


def _credential_files() -> list[Path]:
    """Wherever libpq or git may take one from."""
    named = [settings().get(name) for name in ("passfile", "sslkey")]
    named += [os.environ.get(name) for name in ("PGPASSFILE", "PGSSLKEY", "PGSERVICEFILE")]
    usual = (".pgpass", ".pg_service.conf", ".postgresql/postgresql.key", ".git-credentials", ".netrc", ".ssh")
    return [path.resolve() for path in (*map(Path, filter(None, named)), *(Path.home() / name for name in usual))]
