"""A session's checks: within a stop's budget, and in the background if they outlast it."""

import time
from pathlib import Path

from msgspec.structs import replace

from couldfail.claims.claim_audit import ClaimAudit
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.progress import Progress
from couldfail.core.readings import Found
from couldfail.core.report import Report, unavailable
from couldfail.core.text import one_line
from couldfail.gate.actions import Notify
from couldfail.gate.alarm import Overdue, alarm
from couldfail.gate.attribution import transcript_at, unexcused
from couldfail.gate.client_process import is_alive
from couldfail.gate.context import NOTIFY_SECONDS, GateContext
from couldfail.gate.driver import Driver
from couldfail.gate.facts import BackgroundLost, Channel, Checked, CouldNotJudge, GateEvent, OutOfTime, Rules, Stop
from couldfail.gate.left_behind import has_left, wake_others
from couldfail.gate.new_session import KEPT_SECONDS
from couldfail.gate.session import PendingChecks, Session, lane_of, load, locked, save, sessions_in
from couldfail.gate.stop_time import StopTime, time_for
from couldfail.transcripts.events import Transcript
from couldfail.verification import background
from couldfail.verification.request import Request
from couldfail.verification.with_transcript import verify_claims
from couldfail.workspace.base import Base
from couldfail.workspace.crashes import keep_traceback
from couldfail.workspace.git import Repository
from couldfail.workspace.known_secrets import masked_here
from couldfail.workspace.locks import Deadline
from couldfail.workspace.snapshot import snapshot
from couldfail.workspace.state import digest

_TO_ANSWER_SECONDS = 0.7
_LOCK_SECONDS = 900
_LATE_NOTIFY_SECONDS = 3
"""Short, since the session's next hook waits for it."""


class SessionDriver(Driver):
    """`started` is the monotonic time from which a stop's budget counts."""

    def __init__(self, context: GateContext, session: Session, stem: str, started: float = 0) -> None:
        super().__init__(context, session)
        self._stem, self._started, self._earlier = stem, started, session.pending

    def judge(self, stop: Stop) -> None:
        try:
            self.send(stop)
        except (UsageError, UnavailableError) as error:
            self.send(CouldNotJudge(self.stop or stop, masked_here(str(error))))

    def watch_background(self, work: str) -> None:
        job, repository = self.session.pending, self.context.repository
        if job and not background.is_running(repository, _question(job), _lane(job)):
            self.send(BackgroundLost(job, str(background.log_of(repository, _lane(job))), job.tree == work))

    def run_checks(self, stop: Stop, job: PendingChecks) -> GateEvent:
        self._stop_superseded(job)
        try:
            report = _check(self.context, job, stop.claim_audit, self._seconds_left(stop), self._grace_left(stop))
            return self.checked_since_excuse(stop, job, report)
        except Overdue:
            return OutOfTime(stop, job)

    def _stop_superseded(self, job: PendingChecks) -> None:
        """This verdict takes the place of the session's earlier one, and the parent's will cover each subagent."""
        if self._earlier:
            background.stop(self.context.repository, _lane(self._earlier))
        background.stop(self.context.repository, lane_of(self.session, subagents=True))
        background.stop_if_outdated(self.context.repository, job.tree)

    def checked_since_excuse(self, stop: Stop, job: PendingChecks, report: Report) -> Checked:
        return self.checked(
            stop, job, report, unexcused(self.context.repository, self.session.anchor, job.base, job.tree)
        )

    def start_background(self, job: PendingChecks) -> None:
        words = ["hook", self.session.client, "--finish", self._stem]
        background.start(self.context.repository, words, _question(job), job.tree, _lane(job))

    def notify(self, action: Notify, seconds: float = NOTIFY_SECONDS) -> list[str]:
        late = action.stop.channel is Channel.BACKGROUND
        return super().notify(action, _LATE_NOTIFY_SECONDS if late else max(self._seconds_left(action.stop), 0.3))

    def _seconds_left(self, stop: Stop) -> float:
        return _time_of(stop).seconds - (time.monotonic() - self._started) - _TO_ANSWER_SECONDS

    def _grace_left(self, stop: Stop) -> float:
        return max(0.0, _time_of(stop).grace + min(0.0, self._seconds_left(stop)))


def _time_of(stop: Stop) -> StopTime:
    return time_for((stop.rules or Rules()).contract.stop_budget, stop.timeout, headless=stop.headless)


def wait_for_background(repository: Repository, stem: str, timeout: float | None, started: float) -> None:
    """For a headless stop, which is the last hook. It must not hold the session's lock, as the run needs that."""
    known = load(stem)
    if not isinstance(known, Found) or (job := known.value.pending) is None or snapshot(repository).tree != job.tree:
        return
    end = started + time_for(0, timeout, headless=True).seconds
    while time.monotonic() < end and background.is_running(repository, _question(job), _lane(job)):
        time.sleep(0.1)


def finish(stem: str) -> None:
    """The background run. It leaves its answer for the next hook, in each session that waits for it."""
    with locked(stem, _LOCK_SECONDS):
        known = load(stem)
    if not isinstance(known, Found) or (job := known.value.pending) is None:
        return
    root = known.value.root
    context = GateContext(Repository(Path(root)), job.task, job.place)
    reading = transcript_at(job.transcript)
    transcript = reading.value if isinstance(reading, Found) else Transcript(format="text", events=[])
    claim_audit = ClaimAudit(replace(transcript, events=transcript.events[: job.events]), job.transcript, job.report)
    report = _whole_report(context, job, claim_audit)
    answered: Session | None = None
    # A session that took the job over comes first. Only that one acts on the result, so it is recorded once.
    waiting = [other for other, session in sessions_in(root, within_seconds=KEPT_SECONDS) if _waits_for(session, job)]
    for other in waiting:
        with locked(other, _LOCK_SECONDS):
            known = load(other)
            if not (isinstance(known, Found) and _waits_for(session := known.value, job)):
                continue
            if answered:
                late = answered.late and replace(answered.late, passed_on=True)
                save(other, replace(session, pending=None, late=late, refuted=answered.refuted))
            else:
                answered = _answered(SessionDriver(context, session, other), job, claim_audit, report)
                save(other, answered)
    if answered and has_left(answered):
        wake_others(root)


def _whole_report(context: GateContext, job: PendingChecks, claim_audit: ClaimAudit) -> Report:
    try:
        return _check(context, job, claim_audit)
    except (UsageError, UnavailableError, OSError) as error:
        return unavailable(masked_here(str(error)))
    except Exception as error:
        what = f"{type(error).__name__}: {one_line(masked_here(str(error)))}"
        return unavailable(f"couldfail crashed: {what}; {keep_traceback(error)}")


def _answered(driver: SessionDriver, job: PendingChecks, claim_audit: ClaimAudit, report: Report) -> Session:
    stop = Stop(
        channel=Channel.BACKGROUND,
        work=job.tree,
        claim_audit=claim_audit,
        said=job.report,
        client_alive=is_alive(driver.session.process),
        remarks=job.notices,
        rules=Rules(contract=driver.context.settings(job.base, job.tree)),
    )
    driver.send(driver.checked_since_excuse(stop, job, report))
    return driver.session


def _waits_for(session: Session, job: PendingChecks) -> bool:
    return session.pending is not None and _question(session.pending) == _question(job)


def _question(job: PendingChecks) -> str:
    return digest(job.lane, job.base, job.tree, job.transcript)


def _lane(job: PendingChecks) -> str:
    """A job from an earlier release names none."""
    return job.lane or _question(job)[:16]


def _check(
    context: GateContext, job: PendingChecks, claim_audit: ClaimAudit, seconds: float | None = None, grace: float = 0
) -> Report:
    """Raises `Overdue` if something that the budget does not reach, such as copying dependencies, outlasts it."""
    request = Request(
        folder=context.repository.root,
        anchor=Base(job.base, job.base, "the checkout as the agent found it"),
        work=job.tree,
        place=job.place,
        task=job.task,
        intent=job.intent,
        claims_refactor=job.claims_refactor,
        partial="a subagent answers only for its own part" if job.by_subagent else None,
        budget=None if seconds is None else max(0.0, seconds - min(2.0, seconds / 5)),
        grace=grace,
    )
    deadline = Deadline(request.budget, request.grace)
    with alarm(seconds, deadline):
        return verify_claims(
            request, claim_audit, Progress(), weak_claims_decide=False, origin=job.origin, deadline=deadline
        )
