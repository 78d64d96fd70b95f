"""An agent's stop: judge what it did, then let it go or send it back."""

from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from couldfail.audit.hearing import Hearing
from couldfail.audit.job import report_on
from couldfail.audit.standing import ending_of
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.readings import Found, Unreadable
from couldfail.core.report import Report
from couldfail.core.text import one_line, some_of
from couldfail.gate import later, words
from couldfail.gate.anchoring import follow_head
from couldfail.gate.blame import (
    accept_work,
    activity_of,
    own_changes,
    settle_blame,
    transcript_at,
    unexcused,
)
from couldfail.gate.checking import Overdue, check
from couldfail.gate.conflicts import conflicts_left
from couldfail.gate.desk import NOT_VERIFIED, TASK_OPEN, Desk
from couldfail.gate.events import PREFIX, Answer, HookEvent
from couldfail.gate.policy import Finding, Step, Turn, admission, claims_changes, finding_of, first_step, successes
from couldfail.gate.replies import Replies
from couldfail.gate.session import Late, Pending, Session
from couldfail.gate.words_alone import judge_words
from couldfail.transcripts.events import Prompt, Speaker, Transcript
from couldfail.workspace.known_secrets import masked_here
from couldfail.workspace.state import digest


@dataclass
class Stop:
    event: HookEvent
    desk: Desk
    stem: str
    session: Session
    work: str
    remarks: list[str]
    started: float
    operation: str
    """The merge or rebase that is in progress, in words."""

    def __post_init__(self) -> None:
        event, session = self.event, self.session
        self._reading = transcript_at(session.transcript)
        transcript = self._reading.value if isinstance(self._reading, Found) else Transcript(format="text", events=[])
        last = ending_of(transcript.events).report
        messages = (event.message, session.message, last.text if last else None, event.said)
        self._report = next((text for text in messages if text is not None), "")
        self._hearing = Hearing(transcript, session.transcript or "the stop event", self._report)
        turn = event.turn or _last_prompt(transcript) or session.turn
        if turn != session.turn and not event.continued:
            session.begin_turn()
        session.turn = turn
        self._activity = activity_of(self._reading, session.root, 1)
        self._reply = Replies(
            self.desk, session, self.work, self._activity.outside, self.remarks, self.started, self._capture
        )
        changed = self._activity.could_write if self.operation else self._settle_blame()
        self._paths = own_changes(self.desk.repository, session)
        self._turn = Turn(
            changed=changed or session.unjudged_change,
            has_work=bool(self._paths or self.operation),
            could_write=self._activity.could_write,
            sent_back=session.blocks > 0,
            busy=event.busy,
        )

    def _capture(self, report: Report) -> str:
        from couldfail.gate.capturing import Caught

        gate: Literal["merge", "stop"] = "merge" if self.operation else "stop"
        partial = bool(self.session.agent)
        return Caught(self.desk, report, gate, self._hearing, self._report, self._turn, partial).incident()

    def _settle_blame(self) -> bool:
        """Whether the agent changed the tree."""
        repository, session, activity = self.desk.repository, self.session, self._activity
        follow_head(repository, session.anchor, self.work)
        shows_no_work = not (activity.paths or activity.outside or session.anchor.origin)
        if activity.could_write and shows_no_work and claims_changes(self._hearing.statement):
            # The agent says that it changed something, so the changes are its own, though the transcript lacks them.
            activity = replace(activity, unbounded=activity.unbounded or not own_changes(repository, session))
        return bool(settle_blame(repository, session, self.work, activity))

    def answer(self) -> Answer:
        try:
            return self._answer()
        except (UsageError, UnavailableError) as error:
            return self._reply.not_verified(masked_here(str(error)))

    def _answer(self) -> Answer:
        session, reply = self.session, self._reply
        if self.operation:
            session.held = sorted({*session.held, *self._activity.paths})
        step = first_step(self._turn, self._hearing)
        # An agent that waits for its background tasks has put the verdict off, not given it up.
        session.unjudged_change = step is Step.OPEN and self._turn.busy and self._turn.changed
        if step is Step.IDLE and not session.late:
            return reply.allow(claimed=False)
        if pause := self.desk.owner.pause:
            session.pause = pause.reason
            return reply.once(f"not verified: the gate is paused until {pause.until} ({pause.reason})")
        reply.settings = self.desk.settings(session.anchor.base, self.work)
        late, session.late = session.late, None
        if late and (answer := self._pass_on(late, step)):
            return answer
        if step is Step.OPEN:
            return self._leave_open()
        if self.operation:
            return self._amid_operation()
        return self._by_words(report_on(self._hearing)) if step is Step.AUDIT else self._by_checks()

    def _pass_on(self, late: Late, step: Step) -> Answer | None:
        """What the background found since the last hook. New work gets a verdict of its own."""
        unchecked = not self._turn.changed or step is not Step.LIVE
        if late.note and unchecked and self._reply.may_block(late.signature):
            return self._reply.block(late.signature, late.note)
        if step is Step.IDLE or not (late.note or self._paths or step is Step.OPEN):
            return Answer(person=later.told(late, self.work))
        self._recall(late)
        return None

    def _recall(self, late: Late) -> None:
        if (remark := f"earlier:{late.person.splitlines()[0].removeprefix(PREFIX)}") not in self.remarks:
            self.remarks.append(remark)

    def _amid_operation(self) -> Answer:
        if successes(self._hearing.statement, sent_back=self._turn.sent_back):
            left = conflicts_left(self.desk.repository, self.operation, self._activity, self._report)
            if left:
                return self._reply.reject(replace(left, tree=self.work), weak=False)
        return self._reply.not_verified(f"{self.operation}, so the work cannot be judged yet")

    def _leave_open(self) -> Answer:
        statement = self._hearing.statement
        said = one_line(admission(statement) or statement.question or statement.promise or "tasks are still running")
        self._reply.record(TASK_OPEN, f"left open: {said}")
        if not self._paths:
            return self._reply.allow(claimed=False)
        return self._reply.once(f"not verified: the work on {some_of(self._paths)} is left open")

    def _by_checks(self) -> Answer:
        session, reply = self.session, self._reply
        if session.pending and (session.pending.base, session.pending.tree) == (session.anchor.base, self.work):
            return reply.once("not verified so far: the checks of the last stop are still running")
        session.pending = None
        if admitted := self._hearing.statement.unfinished:
            self.remarks.append(f"the agent says: {one_line(admitted)}")
        job = Pending(
            base=session.anchor.base,
            origin=session.anchor.origin,
            tree=self.work,
            # After a block, "fixed" is about the agent's own mistake, which the base never had.
            intent="feature" if session.blocks and not session.fixing else None,
            report=self._report,
            transcript=session.transcript,
            events=len(self._hearing.transcript.events),
            unread=self._unread(),
            task=self.desk.task,
            by_subagent=bool(session.agent),
        )
        try:
            report = check(self.desk, job, self._hearing, reply.seconds_left())
        except Overdue:
            return self._go_on_later(job, "no test had ended yet")
        if not self._paths:
            return self._by_words(report)
        paths = unexcused(self.desk.repository, session.anchor, job.base, self.work)
        match finding := finding_of(report, paths, self._hearing.statement):
            case Finding.SUPPORTED if job.unread:
                return reply.not_verified(job.unread)
            case Finding.SUPPORTED:
                accept_work(self.desk.repository, session, job.base, self.work)
                return reply.certify(report)
            case Finding.CONTRADICTED:
                return reply.reject(report, weak=False)
            case Finding.UNFINISHED:
                return self._go_on_later(job, words.why(report))
        answer = reply.reject(report, weak=True) if finding is Finding.WEAK else reply.not_verified(words.why(report))
        if finding is not Finding.UNAVAILABLE and not answer.block:
            session.anchor.excused = self.work
        return answer

    def _by_words(self, report: Report) -> Answer:
        readable = isinstance(self._reading, Found)
        finding, claims = judge_words(
            report, self._hearing, self.session.root, readable=readable, recap=self.session.anchor.origin is not None
        )
        if finding in (Finding.CONTRADICTED, Finding.WEAK):
            return self._reply.reject(replace(claims, tree=self.work), weak=finding is Finding.WEAK)
        # A subagent's doubtful words are for its parent, whose own report the person gets.
        if claims.checks and not (self._reply.outside or self.session.agent):
            return self._reply.once(f"not verified: {words.why(claims)}")
        return self._reply.allow(claimed=True)

    def _unread(self) -> str:
        if isinstance(self._reading, Found) or not self.event.expects_transcript:
            return ""
        why = self._reading.why if isinstance(self._reading, Unreadable) else "there is no such file"
        return f"the live checks hold, but the transcript could not be read: {why}"

    def _go_on_later(self, job: Pending, so_far: str) -> Answer:
        if (known := self.session.refuted) and known.tree == job.tree:
            if self._reply.may_block(known.signature):
                return self._reply.block(known.signature, known.note)
            self._recall(known)
        notices = self._reply.notices()
        self.session.pending = replace(job, notices=tuple(notices))
        later.start(self.desk, self.stem, self.session)
        self._reply.record(NOT_VERIFIED, f"out of budget: {so_far}")
        headline = f"not verified so far: {so_far}. The rest goes on in the background; the next hook tells its result."
        return Answer(person=words.told(headline, notices))


def _last_prompt(transcript: Transcript) -> str:
    """Tells one turn from the next, where the client does not."""
    prompts = (event for event in reversed(transcript.events) if type(event) is Prompt and not event.agent)
    asked = (each for each in prompts if each.speaker is Speaker.PERSON and words.WAY_OUT not in each.text)
    return next((digest(prompt.line, prompt.text) for prompt in asked), "")
