"""The workers that a database knows, and the jobs that wait for them."""

from collections import Counter

import msgspec
from msgspec import Struct

from couldfail.fleet.queue import TASK, Queue
from couldfail.ledger.postgres import READ_PATIENCE, Server

FORGOTTEN_SECONDS = 86_400
SHOWN_JOBS = 200


class Member(Struct, frozen=True, kw_only=True):
    name: str
    signer: str
    """Its key's id."""
    allow: list[str]
    places: int
    silent_after: float
    id: int = 0
    quiet_seconds: float = 0
    running: int = 0
    silent: bool = False


class Queued(Struct, frozen=True):
    job: int
    state: str
    """`waiting` or `running`."""
    tries: int
    worker: str | None
    project: str | None
    repo: str | None
    commit: str | None
    task: str | None
    submitted: str | None
    trouble: str | None


class Fleet(Struct, frozen=True, kw_only=True):
    waiting: int = 0
    running: int = 0
    judged: int = 0
    given_up: int = 0
    jobs: list[Queued] = []
    """Those that run, then the oldest that wait."""
    workers: list[Member] = []


def enrol(queue: Queue, member: Member) -> int:
    """A worker that comes back under its name takes the place of its silent self."""
    with queue.transaction(READ_PATIENCE):
        queue.query("SELECT procrastinate_prune_stalled_workers_v1(%s)", FORGOTTEN_SECONDS)
        for earlier in members(queue):
            if earlier.silent and earlier.name == member.name:
                queue.query("SELECT procrastinate_unregister_worker_v1(%s)", earlier.id)
        ((number,),) = queue.query("SELECT worker_id FROM procrastinate_register_worker_v1()")
        values = number, member.name, member.signer, member.allow, member.places, member.silent_after
        queue.query("INSERT INTO couldfail_workers VALUES (%s, %s, %s, %s, %s, %s)", *values)
    return int(number)


def beat(queue: Queue, worker: int) -> bool:
    """False once it has been struck off."""
    return bool(
        queue.query("SELECT procrastinate_update_heartbeat_v1(id) FROM couldfail_workers WHERE id = %s", worker)
    )


def leave(queue: Queue, worker: int) -> None:
    queue.query("SELECT procrastinate_unregister_worker_v1(%s)", worker)


def members(server: Server) -> list[Member]:
    rows = server.query(
        """SELECT to_jsonb(member) FROM (
            SELECT ours.*, quiet_seconds, quiet_seconds > silent_after AS silent,
                (SELECT count(*) FROM procrastinate_jobs WHERE worker_id = ours.id AND status = 'doing') AS running
            FROM couldfail_workers AS ours JOIN procrastinate_workers USING (id),
                round(extract(epoch FROM now() - last_heartbeat)::numeric, 1) AS quiet_seconds
            WHERE quiet_seconds < %s ORDER BY name, id
        ) AS member""",
        FORGOTTEN_SECONDS,
    )
    return [msgspec.convert(member, Member) for (member,) in rows]


def read_fleet() -> Fleet:
    with Server({}) as server:
        # A reader may lack the right to make the queue's tables.
        if not server.query("SELECT to_regclass('couldfail_workers') IS NOT NULL")[0][0]:
            return Fleet()
    with Queue() as queue:
        counted = "SELECT status::text, count(*) FROM procrastinate_jobs WHERE task_name = %s GROUP BY status"
        counts = Counter({str(status): int(number) for status, number in queue.query(counted, TASK)})
        jobs = queue.query(
            """SELECT job.id, CASE status WHEN 'doing' THEN 'running' ELSE 'waiting' END, attempts, worker.name,
                args->>'project', args->>'repo', args->>'commit', args->>'task', args->>'submitted', args->>'trouble'
            FROM procrastinate_jobs AS job LEFT JOIN couldfail_workers AS worker
                ON worker.id = worker_id AND status = 'doing'
            WHERE task_name = %s AND status IN ('todo', 'doing') ORDER BY status DESC, job.id LIMIT %s""",
            TASK,
            SHOWN_JOBS,
        )
        return Fleet(
            waiting=counts["todo"],
            running=counts["doing"],
            judged=counts["succeeded"],
            given_up=counts["failed"],
            jobs=[Queued(*job) for job in jobs],
            workers=members(queue),
        )
