"""The gate, as a pure function. Hooks, background runs, MCP, pushes and replays all get their answers here."""

from collections.abc import Sequence
from typing import assert_never

from msgspec.structs import replace

from couldfail.claims.evidence import ruling
from couldfail.claims.job import report_on
from couldfail.core.report import Evaluation, Report, build_report, conclude
from couldfail.core.seriousness import lead
from couldfail.core.text import one_line, plural, some_of
from couldfail.gate import actions, facts, messages
from couldfail.gate.actions import FAKE_DONE, NOT_DONE, NOT_VERIFIED, TASK_OPEN, WITHDRAWN, Action, Reply
from couldfail.gate.claims_only import judge_claims
from couldfail.gate.events import PREFIX, Answer
from couldfail.gate.facts import Channel, Checked, GateEvent, Rules, Stop
from couldfail.gate.policy import (
    Assessment,
    Step,
    admission,
    assess,
    first_step,
    has_only_witnesses,
    is_claim,
    successes,
    witnessed_units,
)
from couldfail.gate.session import LateResult, PendingChecks, Session, lane_of
from couldfail.workspace.state import digest

_REMEMBERED = 50


def decide(session: Session, event: GateEvent) -> tuple[Session, list[Action]]:
    match event:
        case facts.Noted():
            return replace(session, message=event.message, ended=event.ended), []
        case facts.Began():
            return _began(session, event)
        case facts.BackgroundLost():
            return _background_lost(session, event)
    decision = _StopDecision(session, event if isinstance(event, Stop) else event.stop)
    match event:
        case Stop():
            decision.stopped()
        case Checked():
            decision.checked(event)
        case facts.OutOfTime():
            decision.defer(event.job, ("no check had given its result in time",))
        case facts.ConflictsRead():
            decision.amid_operation(event.report)
        case facts.CouldNotJudge():
            decision.not_verified(event.why)
        case facts.NotifyFailed():
            decision.append(event.lines)
        case _:
            assert_never(event)
    return decision.session, decision.actions


def _began(session: Session, event: facts.Began) -> tuple[Session, list[Action]]:
    session = _in_new_turn(session) if event.is_prompt else replace(session, process=event.process)
    if (late := session.late) is None or not event.hears:
        return session, []
    return replace(_handed(session, late.witnesses), late=None), [
        Reply(Answer(person=messages.as_of(late, event.work), agent=late.note))
    ]


def _background_lost(session: Session, event: facts.BackgroundLost) -> tuple[Session, list[Action]]:
    job, lost = event.job, "the checks in the background crashed or were killed"
    if not job.restarted:
        again: list[Action] = [actions.StartBackground(job)]
        if event.is_current:
            again.append(Reply(Answer(person=messages.told(f"not verified so far: {lost}, and have started again"))))
        return replace(session, pending=replace(job, restarted=True)), again
    why = f"{lost} twice; run `couldfail verify`"
    lines = [*job.so_far, *([f"their log: {event.log}"] if event.log else [])]
    late = LateResult(tree=job.tree, person=messages.told(f"not verified: {why}", lines))
    record = actions.Record(NOT_VERIFIED, why, job.tree, {"client": session.client})
    return replace(session, pending=None, late=late), [record]


class _StopDecision:
    """Collects the next session and the actions for one event of a stop."""

    def __init__(self, session: Session, stop: Stop) -> None:
        self.session, self.stop, self.rules = session, stop, stop.rules or Rules()
        self.actions: list[Action] = []
        self._by_hook, self._statement = stop.channel is Channel.HOOK, stop.claim_audit.statement
        self._committed = False

    # Before any check has run.

    def stopped(self) -> None:
        if self._by_hook:
            self._stopped_at_hook()
        elif self._statement.unfinished and not successes(self._statement):
            self._leave_open(self._statement.unfinished)
        else:
            self._run_checks()

    def _stopped_at_hook(self) -> None:
        step = self._enter_turn()
        stop, statement, late = self.stop, self._statement, self.session.late
        idle = step is Step.IDLE and not late
        if stop.sent_back:
            # No check runs, so that nothing is certified which a person has just refused.
            self.session = replace(self.session, unjudged_change=stop.turn.changed)
            self.actions.append(Reply(Answer(block=stop.sent_back)))
        elif stop.rules is None and (stop.activity.outside or not idle):
            self.actions.append(actions.ReadRules(stop))
        elif idle:
            self._allow(claimed=False)
        elif pause := self.rules.pause:
            self.session = replace(self.session, pause=pause.reason)
            self._say_once(f"not verified: {messages.paused(pause)}")
        elif self.rules.broken:
            self.not_verified(self.rules.broken)
        elif late and self._passes_on(late, step):
            return
        elif step is Step.OPEN:
            why = admission(statement) or statement.question or statement.promise
            self._leave_open(why or "tasks are still running")
        elif stop.operation and successes(statement, sent_back=stop.turn.sent_back):
            self.actions.append(actions.ReadConflicts(self.stop))
        elif stop.operation:
            self.amid_operation(None)
        elif step is Step.AUDIT:
            self._judge_claims(report_on(stop.claim_audit))
        else:
            self._run_checks()

    def _enter_turn(self) -> Step:
        session, stop = self.session, self.stop
        turn_id = stop.turn_id or session.turn
        if turn_id != session.turn and not stop.continued:
            session = _in_new_turn(session)
        changed, sent_back = stop.turn.changed or session.unjudged_change, stop.turn.sent_back or session.blocks > 0
        turn = replace(stop.turn, changed=changed, sent_back=sent_back)
        step = first_step(turn, stop.claim_audit)
        held = tuple(sorted({*session.held, *stop.activity.paths})) if stop.operation else session.held
        # An agent that waits for its background tasks has put the verdict off, not given it up.
        put_off = step is Step.OPEN and turn.busy and turn.changed
        self.session = replace(session, turn=turn_id, held=held, unjudged_change=put_off)
        self.stop = replace(stop, turn=turn)
        return step

    def _passes_on(self, late: LateResult, step: Step) -> bool:
        """Whether what the background found is the whole answer. New work gets a verdict of its own."""
        self.session = replace(self.session, late=None)
        unchecked = not self.stop.turn.changed or step is not Step.LIVE
        if late.note and unchecked and self._may_block(late.signature):
            self._block_late(late)
        elif step is Step.IDLE or not (late.note or self.stop.paths or step is Step.OPEN):
            self._say(messages.as_of(late, self.stop.work))
        else:
            self._recall(late)
            return False
        return True

    def _leave_open(self, why: str) -> None:
        """The honest way out that every note offers. It is neither a certificate nor a false "done"."""
        stop, why = self.stop, one_line(why)
        self._record(TASK_OPEN, f"left open: {why}")
        if not self._by_hook:
            left = ruling.unshown(ruling.UNFINISHED, f"it says that work is left, so the task stays open: {why}")
            check = conclude("report", "report", Evaluation(left.observation, left.control, repeatable=False))
            self._summarise(build_report([check], task=stop.task, tree=stop.work))
        elif stop.paths:
            self._say_once(f"not verified: the work on {some_of(stop.paths)} is left open")
        else:
            self._allow(claimed=False)

    def _run_checks(self) -> None:
        session, stop = self.session, self.stop
        if session.pending and (session.pending.base, session.pending.tree) == (session.anchor.base, stop.work):
            self._say_once("not verified so far: the checks of the last stop are still running", session.pending.so_far)
            return
        if admitted := self._statement.unfinished:
            self._remark(f"the agent says: {one_line(admitted)}")
        if session.blocks and session.refactoring and (meant := self._statement.meant_change):
            self._remark(f"the agent first called this a refactor, and now says: {one_line(meant)}")
            # What was refuted was the refactor.
            session = replace(session, refactoring=False, refuted=None)
        # To stop saying "refactor" does not take it back.
        is_held = session.blocks > 0 and session.refactoring
        job = PendingChecks(
            base=session.anchor.base,
            origin=session.anchor.origin,
            tree=stop.work,
            # After a block, "fixed" is about the agent's own mistake, which the base never had.
            intent="feature" if session.blocks and not (session.fixing or is_held) else None,
            claims_refactor=is_held,
            report=stop.said,
            transcript=session.transcript,
            events=len(stop.claim_audit.transcript.events),
            unread=stop.unread and f"the live checks hold, but the transcript could not be read: {stop.unread}",
            task=stop.task,
            place=stop.place,
            by_subagent=bool(session.agent),
            lane=lane_of(session, subagents=bool(session.agent)),
        )
        self.session = replace(session, pending=None)
        self.actions.append(actions.RunChecks(self.stop, job))

    # With a report.

    def checked(self, event: Checked) -> None:
        job, report, self._committed = event.job, event.report, event.committed
        assessment = assess(report, event.paths, self._statement)
        why = job.unread if assessment is Assessment.SUPPORTED else messages.why(report)
        self.session = replace(self.session, pending=None)
        if not self.stop.turn.has_work:
            self._judge_claims(report)
        elif assessment is Assessment.SUPPORTED and not job.unread:
            self._certify(job, report)
        elif not self._by_hook:
            self._fall_short(report, assessment, why)
        elif assessment is Assessment.UNFINISHED:
            self.defer(job, messages.so_far(report))
        elif assessment in (Assessment.CONTRADICTED, Assessment.WEAK):
            if not self._rejects(report, weak=assessment is Assessment.WEAK) and assessment is Assessment.WEAK:
                self._excuse()
        else:
            self.not_verified(why)
        if assessment is Assessment.UNSEEN and self.stop.turn.has_work:
            self._excuse()

    def amid_operation(self, conflicts: Report | None) -> None:
        if conflicts:
            self._rejects(replace(conflicts, tree=self.stop.work), weak=False)
        else:
            self.not_verified(f"{self.stop.operation}, so the work cannot be judged yet")

    def _judge_claims(self, report: Report) -> None:
        session, stop = self.session, self.stop
        recap = session.anchor.origin is not None
        assessment, claims = judge_claims(
            report, stop.claim_audit, session.root, readable=stop.has_transcript, recap=recap
        )
        if assessment in (Assessment.CONTRADICTED, Assessment.WEAK):
            self._rejects(replace(claims, tree=stop.work), weak=assessment is Assessment.WEAK)
        # A subagent's doubtful words are for its parent, whose own report the person gets.
        elif claims.checks and not (stop.activity.outside or session.agent):
            self._say_once(f"not verified: {messages.why(claims)}")
        else:
            self._allow(claimed=True)

    def _certify(self, job: PendingChecks, report: Report) -> None:
        if self.stop.channel in (Channel.HOOK, Channel.BACKGROUND):
            self.actions.append(actions.AcceptWork(job))
        if self._by_hook:
            self.session = replace(_in_new_turn(self.session), told=())
        self._notify("on_supported", self.rules.contract.on_supported, self._summarise(report))

    def _rejects(self, report: Report, *, weak: bool) -> bool:
        """Whether the agent is sent back. Evidence that is only `weak` is asked for once in a turn."""
        session, signature, why = self.session, messages.signature(report), messages.why(report)
        if not weak and signature not in session.blocked:
            self._record_false_done(report)
        if self.rules.contract.mode == "warn":
            self.session = replace(session, blocked=_remembering(session.blocked, signature))
            self._say_once(f"{'not verified' if weak else 'not done'} (warning only): {why}")
        elif self._may_block(signature) and not (weak and self._was_asked(report, session.asked_for_evidence)):
            if not session.blocks:
                session = replace(session, fixing=report.intent == "fix", refactoring=report.claims_refactor)
            session = _handed(session, witnessed_units(report))
            self.session = replace(session, asked_for_evidence=session.asked_for_evidence or weak)
            self._block(signature, messages.note(report), report)
            return True
        elif self._was_told(f"gave up {signature}"):
            self._say(messages.told(f"still not done: {why}"))
        else:
            tries = f"was sent back {plural(session.blocks, 'time')}" if session.blocks else "was told before"
            self._give_up(report, self._summarise(report, gave_up=f"The agent {tries}, and the gate has given up."))
        return False

    def _was_asked(self, report: Report, for_evidence: bool) -> bool:
        """A unit's witness is handed over once, whatever else was asked for."""
        session, units = self.session, witnessed_units(report)
        if any(name not in session.witnessed and content not in session.blocked for name, content in units):
            return False
        # The agent may have edited the unit since it was asked, and a later turn must know this text too.
        self.session = _handed(session, units)
        return for_evidence or has_only_witnesses(report)

    def _fall_short(self, report: Report, assessment: Assessment, why: str) -> None:
        """Away from a stop hook no agent is held back, so no blocks are counted."""
        channel, refuted = self.stop.channel, assessment is Assessment.CONTRADICTED
        if refuted:
            self._record_false_done(report)
        else:
            self._record(NOT_VERIFIED, why, report)
        if channel is Channel.BACKGROUND:
            self._keep_for_next_hook(report, assessment, why)
        elif channel is Channel.MCP:
            self._summarise(report, block=messages.note(report))
        elif not refuted:
            self._summarise(report)
        elif self.rules.contract.mode == "warn":
            self._say(messages.told(f"not done (warning only): {why}"))
        else:
            self.actions.append(Reply(Answer(block=messages.note(report)), report))

    def _keep_for_next_hook(self, report: Report, assessment: Assessment, why: str) -> None:
        session, refuted = self.session, assessment is Assessment.CONTRADICTED
        lead = f"{'not done' if refuted else 'not verified'}: the checks that went on after a stop have ended"
        late = LateResult(tree=self.stop.work, person=messages.told(f"{lead}: {why}", self._notices()))
        if assessment in (Assessment.CONTRADICTED, Assessment.WEAK):
            if refuted or not self._was_asked(report, for_evidence=False):
                late = replace(late, note=messages.note(report), signature=messages.signature(report))
                late = replace(late, refactoring=report.claims_refactor, witnesses=witnessed_units(report))
            by_checks = refuted and not all(map(is_claim, messages.failing(report)))
            self.session = replace(self.session, refuted=late if by_checks else None)
            if not session.agent and (session.ended or not self.stop.client_alive):
                # No hook will come to send the agent back, and a supervisor would wait for ever.
                self._give_up(report, self._summary(report, "The agent had left before the checks ended."))
        self.session = replace(self.session, late=late)

    def _give_up(self, report: Report, summary: messages.Summary) -> None:
        self._record(NOT_DONE, f"not done: {messages.why(report)}", report)
        self._notify("on_gave_up", self.rules.contract.on_gave_up, summary)

    def _excuse(self) -> None:
        self.session = replace(self.session, anchor=replace(self.session.anchor, excused=self.stop.work))

    # Without one.

    def defer(self, job: PendingChecks, so_far: tuple[str, ...]) -> None:
        if (known := self.session.refuted) and known.tree == job.tree:
            if self._may_block(known.signature):
                self._block_late(known)
                return
            self._recall(known)
        job = replace(job, notices=tuple(self._notices()), so_far=so_far)
        self.session = replace(self.session, pending=job)
        self.actions.append(actions.StartBackground(job))
        self._record(NOT_VERIFIED, f"out of budget: {'; '.join(so_far)}")
        self._say(messages.deferred(job, self.session.client, headless=self.stop.headless))

    def not_verified(self, why: str) -> None:
        self._record(NOT_VERIFIED, why)
        self._say_once(f"not verified: {why}")

    def _allow(self, *, claimed: bool) -> None:
        """What others changed is worth a word only beside a claim, which it may seem to bear out."""
        session = self.session
        if session.blocks and not self.stop.paths and not self._was_told(f"withdrew {session.blocked[-1]}"):
            # No verdict will follow to answer the one that sent it back.
            self._record(WITHDRAWN, "the agent took back its claim, and has no change left to judge")
        if self.stop.activity.outside or (claimed and (self.session.others or self.stop.edits_contract)):
            self._say_once("not verified: the agent has no change to judge in this repository")
        else:
            self._say("\n".join(map(messages.told, self.stop.remarks)))

    # The ways to answer, and the limits on them: no endless blocks, and no notice twice.

    def _may_block(self, signature: str) -> bool:
        contract, session = self.rules.contract, self.session
        return contract.mode == "block" and session.blocks < contract.max_blocks and signature not in session.blocked

    def _block(self, signature: str, note: str, report: Report | None = None) -> None:
        session = self.session
        self.session = replace(session, blocks=session.blocks + 1, blocked=_remembering(session.blocked, signature))
        self.actions.append(Reply(Answer(block=note), report))

    def _block_late(self, late: LateResult) -> None:
        session = _handed(self.session, late.witnesses)
        self.session = session if session.blocks else replace(session, refactoring=late.refactoring)
        self._block(late.signature, late.note)

    def _say(self, text: str) -> None:
        self.actions.append(Reply(Answer(person=text)))

    def _say_once(self, headline: str, details: Sequence[str] = ()) -> None:
        """Again only with a notice that is new."""
        notices = [*details, *self._notices()]
        told = [self._was_told(digest(line)) for line in (headline, *notices)]
        self._say("" if all(told) else messages.told(headline, notices))

    def append(self, lines: Sequence[str]) -> None:
        text = "\n".join(f"  {line}" for line in lines)
        if self.stop.channel is Channel.BACKGROUND and (late := self.session.late):
            self.session = replace(self.session, late=replace(late, person=f"{late.person}\n{text}"))
        else:
            self._say(text)

    def _summary(self, report: Report, gave_up: str) -> messages.Summary:
        return messages.summary(report, self._notices(), gave_up=gave_up, committed=self._committed)

    def _summarise(self, report: Report, *, gave_up: str = "", block: str = "") -> messages.Summary:
        summary = self._summary(report, gave_up)
        if self.stop.channel is Channel.BACKGROUND:
            self.session = replace(self.session, late=LateResult(tree=self.stop.work, person=summary.text))
        else:
            self.actions.append(Reply(Answer(block=block, person=summary.text), report, summary))
        return summary

    def _notify(self, name: str, command: str | None, summary: messages.Summary) -> None:
        # Neither a subagent's end nor a push is the task's end.
        if not self.session.agent and self.stop.channel is not Channel.PUSH:
            self.actions.append(actions.Notify(self.stop, name, command, summary))

    def _record_false_done(self, report: Report) -> None:
        self.actions.append(actions.CaptureIncident(self.stop, report))
        self._record(FAKE_DONE, messages.why(report), report)

    def _record(self, kind: str, headline: str, report: Report | None = None) -> None:
        data = {"client": self.session.client}
        data |= (
            {"session": self.session.id, "agent": self.session.agent, "turn": self.session.turn}
            if self._by_hook
            else {}
        )
        data |= {"receipt": report.receipt or ""} if report else {}
        data |= {"lead": lead(report)} if report and kind in (FAKE_DONE, NOT_DONE) else {}
        self.actions.append(actions.Record(kind, headline, self.stop.work, data))

    def _notices(self) -> list[str]:
        session, rules, notices = self.session, self.rules, list(self.stop.remarks)
        if not self._by_hook:
            return notices
        if outside := self.stop.activity.outside:
            notices.append(f"outside this repository, so not judged: {some_of(outside)}")
        if session.others and not rules.pinned:
            notices.append(f"changed by someone else, so not judged: {some_of(session.others)}")
            session = replace(session, others=())
        if session.pause and not rules.pause:
            notices.append(f"the gate was paused earlier in this session ({session.pause})")
            session = replace(session, pause="")
        self.session = session
        return [*notices, rules.notice] if rules.notice else notices

    def _recall(self, late: LateResult) -> None:
        self._remark(f"earlier:{late.person.splitlines()[0].removeprefix(PREFIX)}")

    def _remark(self, remark: str) -> None:
        if remark not in self.stop.remarks:
            self.stop = replace(self.stop, remarks=(*self.stop.remarks, remark))

    def _was_told(self, key: str) -> bool:
        told = self.session.told
        self.session = replace(self.session, told=_remembering(told, key))
        return key in told


def _in_new_turn(session: Session) -> Session:
    return replace(session, blocks=0, asked_for_evidence=False, witnessed=(), message=None)


def _handed(session: Session, units: Sequence[tuple[str, str]]) -> Session:
    """A unit is known by its name within the turn, and after that for as long as it stays as it is."""
    for name, content in units:
        blocked = _remembering(session.blocked, content) if content else session.blocked
        session = replace(session, witnessed=_remembering(session.witnessed, name), blocked=blocked)
    return session


def _remembering(keys: tuple[str, ...], key: str) -> tuple[str, ...]:
    return keys if key in keys else (*keys, key)[-_REMEMBERED:]
