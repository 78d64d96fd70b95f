"""A session's checks: within a stop's budget, and in the background if they outlast it."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from msgspec.structs import replace

from couldfail.claims.claim_audit import ClaimAudit
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.progress import Progress
from couldfail.core.readings import Found
from couldfail.core.report import Report, unavailable
from couldfail.gate.actions import Notify
from couldfail.gate.attribution import transcript_at, unexcused
from couldfail.gate.client_process import is_alive
from couldfail.gate.context import NOTIFY_SECONDS, GateContext
from couldfail.gate.driver import Driver
from couldfail.gate.facts import BackgroundLost, Channel, Checked, CouldNotJudge, GateEvent, OutOfTime, Rules, Stop
from couldfail.gate.session import PendingChecks, Session, load, locked, save
from couldfail.transcripts.events import Transcript
from couldfail.verification import background
from couldfail.verification.request import Request
from couldfail.verification.with_transcript import verify_claims
from couldfail.workspace.base import Base
from couldfail.workspace.git import Repository
from couldfail.workspace.known_secrets import masked_here
from couldfail.workspace.state import digest

_TO_ANSWER_SECONDS = 0.7
_LOCK_SECONDS = 900
_LATE_NOTIFY_SECONDS = 3
"""Short, since the session's next hook waits for it."""


class SessionDriver(Driver):
    """`started` is the monotonic time from which a stop's budget counts."""

    def __init__(self, context: GateContext, session: Session, stem: str, started: float = 0) -> None:
        super().__init__(context, session)
        self._stem, self._started = stem, started

    def judge(self, stop: Stop) -> None:
        try:
            self.send(stop)
        except (UsageError, UnavailableError) as error:
            self.send(CouldNotJudge(self.stop or stop, masked_here(str(error))))

    def watch_background(self) -> None:
        job = self.session.pending
        if job and not background.is_running(self.context.repository, _question(self._stem, job)):
            self.send(BackgroundLost(job))

    def run_checks(self, stop: Stop, job: PendingChecks) -> GateEvent:
        try:
            return self.checked_since_excuse(
                stop, job, _check(self.context, job, stop.claim_audit, self._seconds_left(stop))
            )
        except Overdue:
            return OutOfTime(stop, job)

    def checked_since_excuse(self, stop: Stop, job: PendingChecks, report: Report) -> Checked:
        return self.checked(
            stop, job, report, unexcused(self.context.repository, self.session.anchor, job.base, job.tree)
        )

    def start_background(self, job: PendingChecks) -> None:
        words = ["hook", self.session.client, "--finish", self._stem]
        background.start(self.context.repository, words, _question(self._stem, job))

    def notify(self, action: Notify, seconds: float = NOTIFY_SECONDS) -> list[str]:
        late = action.stop.channel is Channel.BACKGROUND
        return super().notify(action, _LATE_NOTIFY_SECONDS if late else max(self._seconds_left(action.stop), 0.3))

    def _seconds_left(self, stop: Stop) -> float:
        return (stop.rules or Rules()).contract.stop_budget - (time.monotonic() - self._started) - _TO_ANSWER_SECONDS


def finish(stem: str) -> None:
    """The background run. It leaves its answer in the session, for the next hook."""
    with locked(stem, _LOCK_SECONDS):
        known = load(stem)
    if not isinstance(known, Found) or (job := known.value.pending) is None:
        return
    context = GateContext(Repository(Path(known.value.root)), job.task)
    reading = transcript_at(job.transcript)
    transcript = reading.value if isinstance(reading, Found) else Transcript(format="text", events=[])
    claim_audit = ClaimAudit(replace(transcript, events=transcript.events[: job.events]), job.transcript, job.report)
    try:
        report = _check(context, job, claim_audit)
    except (UsageError, UnavailableError) as error:
        report = unavailable(str(error))
    with locked(stem, _LOCK_SECONDS):
        known = load(stem)
        if isinstance(known, Found) and _question(stem, known.value.pending) == _question(stem, job):
            stop = Stop(
                channel=Channel.BACKGROUND,
                work=job.tree,
                claim_audit=claim_audit,
                said=job.report,
                client_alive=is_alive(known.value.process),
                remarks=job.notices,
                rules=Rules(contract=context.settings(job.base, job.tree)),
            )
            driver = SessionDriver(context, known.value, stem)
            driver.send(driver.checked_since_excuse(stop, job, report))
            save(stem, driver.session)


def _question(stem: str, job: PendingChecks | None) -> str:
    return digest(stem, job and (job.base, job.tree))


class Overdue(BaseException):
    """Not an `Exception`, so that no check takes it for a crash of its own."""


def _check(context: GateContext, job: PendingChecks, claim_audit: ClaimAudit, seconds: float | None = None) -> Report:
    """Raises `Overdue` if something that the budget does not reach, such as copying dependencies, outlasts it."""
    request = Request(
        folder=context.repository.root,
        anchor=Base(job.base, job.base, "the checkout as the agent found it"),
        work=job.tree,
        task=job.task,
        intent=job.intent,
        claims_refactor=job.claims_refactor,
        partial="a subagent answers only for its own part" if job.by_subagent else None,
        budget=None if seconds is None else max(0.0, seconds - min(2.0, seconds / 5)),
    )
    with _alarm(seconds):
        return verify_claims(request, claim_audit, Progress(), weak_claims_decide=False, origin=job.origin)


@contextmanager
def _alarm(seconds: float | None) -> Iterator[None]:
    def overdue(*_: object) -> NoReturn:
        raise Overdue

    if seconds is None:
        yield
        return
    previous = signal.signal(signal.SIGALRM, overdue)
    signal.setitimer(signal.ITIMER_REAL, max(seconds, 0.01))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
