"""Submissions as procrastinate's jobs, through its versioned SQL functions, which spares each submit its import."""

from collections.abc import Sequence
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from couldfail.core.errors import UnavailableError
from couldfail.ledger import shared
from couldfail.ledger.postgres import READ_PATIENCE, Server
from couldfail.workspace.addresses import PROJECT_NAME
from couldfail.workspace.state import digest

VERSION = 1
TASK = "couldfail.verify"
NEW_JOB = "procrastinate_any_queue_v1"
COMMIT = r"[0-9a-f]{7,64}"

_PENDING = "SELECT 1 FROM procrastinate_jobs WHERE id = %s AND status IN ('todo', 'doing')"


def done_channel(job: int) -> str:
    return f"couldfail_done_{job}"


def _procrastinate_schema() -> str:
    from procrastinate.schema import SchemaManager

    make = f"EXECUTE $schema${SchemaManager.get_schema()}$schema$"
    return f"DO $ours$ BEGIN IF to_regclass('procrastinate_jobs') IS NULL THEN {make}; END IF; END $ours$"


_WORKERS = """
    CREATE TABLE couldfail_workers (
        id bigint PRIMARY KEY REFERENCES procrastinate_workers ON DELETE CASCADE,
        name text NOT NULL,
        signer text NOT NULL,
        allow text[] NOT NULL,
        places integer NOT NULL,
        silent_after double precision NOT NULL
    )
"""
PARTS = {**shared.PARTS, "queue": (_procrastinate_schema, _WORKERS)}


class Submission(Struct, frozen=True, kw_only=True):
    """A job's arguments. Whoever can write to the database chooses them."""

    version: int = VERSION
    id: Annotated[str, Meta(pattern=r"^[0-9a-f]{16}\Z")]
    project: Annotated[str, Meta(pattern=rf"^{PROJECT_NAME}\Z")]
    repo: str
    commit: Annotated[str, Meta(pattern=rf"^{COMMIT}\Z")]
    task: str
    submitted: str
    """UTC, in ISO 8601."""
    trouble: str = ""
    """Why the last try gave no verdict."""

    @property
    def key(self) -> str:
        """What its one verdict is filed under. A job that borrows another's id cannot take that one's place."""
        return f"submission:{digest(self.id, self.repo, self.commit, self.task)[:32]}"


class QueuedJob(Struct, frozen=True):
    id: int
    tries: int
    """Those that ended without a verdict."""
    arguments: object

    def submission(self) -> Submission:
        try:
            return msgspec.convert(self.arguments, Submission)
        except msgspec.ValidationError as error:
            raise UnavailableError(f"job {self.id} is no submission: {error}") from error


class Queue(Server):
    def __init__(self) -> None:
        super().__init__(PARTS)

    def add(self, submission: Submission) -> int:
        """Each repository has a queue of its own, so that a worker takes only what it should."""
        job = "ROW(%s, %s, 0, NULL, NULL, %s::jsonb, NULL)"
        values = f"couldfail-{digest(submission.repo)[:24]}", TASK, msgspec.json.encode(submission).decode()
        with self.transaction(READ_PATIENCE):
            defer = f"SELECT procrastinate_defer_jobs_v1(ARRAY[{job}]::procrastinate_job_to_defer_v1[])"
            return int(self.query(defer, *values)[0][0][0])

    def waiting(self, *, or_unfinished: bool = False) -> list[tuple[str, str]]:
        """The name and repository of each queue with a job that is due, and that this release can read."""
        due = (
            "status IN ('todo', 'doing')"
            if or_unfinished
            else "status = 'todo' AND coalesce(scheduled_at, now()) <= now()"
        )
        rows = self.query(
            f"""SELECT queue_name, coalesce(min(args->>'repo'), '') FROM procrastinate_jobs
            WHERE task_name = %s AND {due}
            GROUP BY queue_name HAVING bool_and(coalesce(args->'version', '0') <= %s::text::jsonb)""",
            TASK,
            VERSION,
        )
        return [(name, repo) for name, repo in rows]

    def take(self, queues: Sequence[str], worker: int) -> QueuedJob | None:
        with self.transaction(READ_PATIENCE):
            fetch = "SELECT id, attempts, args FROM procrastinate_fetch_job_v2(%s::varchar[], %s)"
            ((number, tries, arguments),) = self.query(fetch, list(queues), worker)
        return QueuedJob(number, tries, arguments) if number else None

    def finish(self, job: QueuedJob, *, judged: bool) -> None:
        """Another worker may have finished it already."""
        with self.transaction():
            if self.query(f"{_PENDING} FOR UPDATE", job.id):
                self.query(
                    "SELECT procrastinate_finish_job_v1(%s, %s, false)", job.id, "succeeded" if judged else "failed"
                )
                self.query("SELECT pg_notify(%s, '')", done_channel(job.id))

    def put_back(self, job: QueuedJob, trouble: str, seconds: float) -> None:
        with self.transaction():
            self._retry("id = %s AND attempts = %s", (job.id, job.tries), trouble, seconds)

    def sweep(self, worker: int, running: Sequence[int]) -> int:
        """Puts back the jobs of silent workers, and those that this one was given but never heard of."""
        # While the server was down, no worker could be heard.
        heard = """SELECT id FROM couldfail_workers JOIN procrastinate_workers USING (id)
            WHERE greatest(last_heartbeat, pg_postmaster_start_time()) > now() - silent_after * interval '1 s'"""
        lost = f"worker_id IS NULL OR worker_id NOT IN ({heard}) OR (worker_id = %s AND id <> ALL(%s::bigint[]))"
        with self.transaction(READ_PATIENCE):
            return self._retry(lost, (worker, list(running)), "its worker fell silent", 0)

    def is_pending(self, job: int) -> bool:
        return bool(self.query(_PENDING, job))

    def forget_finished(self, days: float) -> None:
        """Their verdicts stay in the ledger."""
        with self.transaction(READ_PATIENCE):
            self.query(
                """DELETE FROM procrastinate_jobs AS job WHERE task_name = %s AND status NOT IN ('todo', 'doing') AND
                (SELECT max(at) FROM procrastinate_events WHERE job_id = job.id) < now() - %s * interval '1 day'""",
                TASK,
                days,
            )

    def _retry(self, condition: str, values: Sequence[object], trouble: str, seconds: float) -> int:
        chosen = f"SELECT id FROM procrastinate_jobs WHERE status = 'doing' AND task_name = %s AND ({condition})"
        jobs = self.query(f"{chosen} FOR UPDATE SKIP LOCKED", TASK, *values)
        for (job,) in jobs:
            noted = "UPDATE procrastinate_jobs SET args = args || jsonb_build_object('trouble', %s::text) WHERE id = %s"
            self.query(noted, trouble, job)
            self.query(
                "SELECT procrastinate_retry_job_v2(%s, now() + %s * interval '1 s', NULL, NULL, NULL)", job, seconds
            )
            self.query("SELECT pg_notify(%s, '')", NEW_JOB)
        return len(jobs)
