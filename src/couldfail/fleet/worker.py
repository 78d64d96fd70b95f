"""`worker`: takes jobs while it has room, says that it lives, and puts back the jobs of those that fell silent."""

import os
import signal
import threading
import time
from collections.abc import Callable

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.secrets import mask
from couldfail.core.text import inert, one_line, spelt_out
from couldfail.fleet import roster
from couldfail.fleet.allowlist import allows
from couldfail.fleet.attempt import Judge
from couldfail.fleet.queue import NEW_JOB, Queue, QueuedJob, Submission
from couldfail.fleet.roster import Member
from couldfail.fleet.submit import ledger_of
from couldfail.fleet.work_dirs import WorkDirs
from couldfail.ledger.store import Ledger
from couldfail.workspace.crashes import keep_traceback
from couldfail.workspace.known_secrets import known_secrets

MOST_TRIES = 4
FINISHED_JOBS_DAYS = 7
_EXPECTED_BACK_SECONDS = 300
"""For so long, a job waits for the silent worker that alone allows its repository."""


class Worker:
    def __init__(self, member: Member, judge: Judge, work_dirs: WorkDirs, say: Callable[[str], None]) -> None:
        self._member, self._judge, self._work_dirs, self._say = member, judge, work_dirs, say
        self._id = 0
        self._running: dict[int, threading.Thread] = {}
        """By job. Only the main thread changes it."""
        self._ended: set[int] = set()
        self._stopping = False
        self._complaint = ""
        self._wake, self._waker = os.pipe()

    def serve(self, *, until_empty: bool) -> None:
        """A first signal lets the running jobs end. A second leaves them to other workers."""
        with Queue() as queue:
            self._id = roster.enrol(queue, self._member)
            for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(ending) is not signal.SIG_IGN:
                    signal.signal(ending, self._stop)
            self._say(f"ready: {self._member.places} at once, sandbox {self._judge.sandbox.description}")
            try:
                self._loop(queue, until_empty)
            finally:
                try:
                    roster.leave(queue, self._id)
                except UnavailableError as error:
                    self._complain(error)

    def _stop(self, *_: object) -> None:
        if self._stopping:
            raise KeyboardInterrupt
        self._stopping = True
        os.write(self._waker, b".")

    def _loop(self, queue: Queue, until_empty: bool) -> None:
        interval, next_round, next_tidying, told = self._member.silent_after / 5, 0.0, 0.0, False
        while True:
            while self._ended:
                self._running.pop(self._ended.pop()).join()
            if self._stopping and not self._running:
                return
            if self._stopping and not told:
                told = True
                self._say("stopping once the running jobs have ended; signal again to leave them to others")
            try:
                queue.listen(NEW_JOB)
                if time.monotonic() >= next_round:
                    next_round = time.monotonic() + interval
                    self._round(queue)
                if not self._stopping:
                    self._take_jobs(queue)
                if time.monotonic() >= next_tidying:
                    next_tidying = time.monotonic() + 3600
                    queue.forget_finished(FINISHED_JOBS_DAYS)
                if until_empty and not self._running and not self._has_work(queue):
                    return
                self._complaint = ""
                queue.wait(max(0, next_round - time.monotonic()), self._wake)
            except UnavailableError as error:
                self._complain(error)
                queue.close()
                time.sleep(min(interval, 1))

    def _round(self, queue: Queue) -> None:
        if not roster.beat(queue, self._id):
            self._id = roster.enrol(queue, self._member)
        if swept := queue.sweep(self._id, list(self._running)):
            self._say(f"put back {swept} of a silent worker's jobs")
        # Removing a large folder here would hold the next heartbeat up.
        threading.Thread(target=self._tidy, daemon=True).start()

    def _tidy(self) -> None:
        try:
            self._work_dirs.tidy()
        except (UnavailableError, OSError) as error:
            self._complain(error)

    def _take_jobs(self, queue: Queue) -> None:
        while len(self._running) < self._member.places and (names := self._ours(queue, queue.waiting())):
            if (job := queue.take(names, self._id)) is None:
                return
            # It may be one that was taken from us while we were silent, and still runs here.
            if job.id not in self._running:
                self._running[job.id] = threading.Thread(target=self._work, args=(job,), daemon=True)
                self._running[job.id].start()

    def _has_work(self, queue: Queue) -> bool:
        return bool(self._ours(queue, queue.waiting(or_unfinished=True)))

    def _ours(self, queue: Queue, waiting: list[tuple[str, str]]) -> list[str]:
        """The queues that this worker allows, and those that none does, whose jobs it will refuse."""
        foreign = {name: repo for name, repo in waiting if not allows(self._member.allow, repo)}
        others = roster.members(queue) if foreign else []
        patterns = [each for other in others if other.quiet_seconds < _EXPECTED_BACK_SECONDS for each in other.allow]
        return [name for name, repo in waiting if name not in foreign or not allows(patterns, repo)]

    def _work(self, job: QueuedJob) -> None:
        try:
            with Queue() as queue:
                try:
                    self._settle(job, queue)
                except Exception as error:
                    known = isinstance(error, UnavailableError | UsageError | OSError)
                    why = str(error) if known else f"crashed: {type(error).__name__}: {error}; {keep_traceback(error)}"
                    why = inert(one_line(mask(spelt_out(why), known_secrets(None)), 600))
                    self._say(f"job {job.id}: try {job.tries + 1} gave no verdict: {why}")
                    queue.put_back(job, why, min(job.tries, MOST_TRIES) ** 2 * self._member.silent_after / 5)
        except UnavailableError as error:
            # The next sweep finds that the job is ours and no longer runs.
            self._complain(error)
        finally:
            self._ended.add(job.id)
            os.write(self._waker, b".")

    def _settle(self, job: QueuedJob, queue: Queue) -> None:
        try:
            submission = job.submission()
        except UnavailableError as error:
            self._say(str(error))
            return queue.finish(job, judged=False)
        with ledger_of(submission.project) as ledger:
            if earlier := ledger.filed_under(submission.key):
                return self._finish(job, queue, submission, ledger, earlier.tree is not None)
            if job.tries >= MOST_TRIES:
                why = f"{job.tries} tries gave no verdict, the last because {submission.trouble}"
                self._judge.give_up(submission, ledger, why)
                return self._finish(job, queue, submission, ledger, False)
            with self._work_dirs.job_folder() as folder:
                # Before the folder is removed, which nobody has to wait for.
                return self._finish(job, queue, submission, ledger, self._judge.judge(submission, ledger, folder))

    def _finish(self, job: QueuedJob, queue: Queue, submission: Submission, ledger: Ledger, judged: bool) -> None:
        queue.finish(job, judged=judged)
        if entry := ledger.filed_under(submission.key):
            self._say(
                f"job {job.id}: {submission.task} at {submission.commit[:12]} is {entry.verdict}: {entry.summary}"
            )

    def _complain(self, error: Exception) -> None:
        """Once, however long it lasts."""
        if str(error) != self._complaint:
            self._complaint = str(error)
            self._say(self._complaint)
