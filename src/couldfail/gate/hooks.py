"""One hook event, from the session's memory to an answer."""

import time
from pathlib import Path

from msgspec.structs import replace

from couldfail.core.errors import UsageError
from couldfail.core.readings import Found, Unreadable
from couldfail.gate import idle
from couldfail.gate.actions import NOT_VERIFIED
from couldfail.gate.activity import Activity
from couldfail.gate.ahead.start import work_ahead
from couldfail.gate.attribution import activity_of, attribute_changes, transcript_at
from couldfail.gate.briefing import briefed
from couldfail.gate.client_process import client_process
from couldfail.gate.context import GateContext, current_task, task_of_branch
from couldfail.gate.decisions import decide
from couldfail.gate.events import PREFIX, Answer, HookEvent, Moment
from couldfail.gate.facts import Began, Noted
from couldfail.gate.head_moves import follow_head, operation_in_progress
from couldfail.gate.left_behind import is_untold, take_untold, wake_others
from couldfail.gate.messages import WAY_OUT, told
from couldfail.gate.new_session import is_intact, new_session
from couldfail.gate.person_notes import in_words, mark_delivered, notes_due
from couldfail.gate.session import Session, load, locked, save
from couldfail.gate.session_checks import SessionDriver, wait_for_background
from couldfail.gate.session_folders import claim_sessions
from couldfail.gate.stop_reader import read_stop
from couldfail.workspace.gc import collect_when_grown
from couldfail.workspace.git import Repository
from couldfail.workspace.quick_fingerprint import fingerprint
from couldfail.workspace.snapshot import snapshot

_LOCK_SECONDS = 20


def handle(event: HookEvent, started: float) -> Answer:
    """`started` is the monotonic time from which the stop's budget counts."""
    root = idle.root_for(event)
    if root is None:
        raise UsageError(f"{event.cwd} is not a git repository, nor inside one")
    repository = Repository(Path(root))
    claim_sessions(repository, root)
    task = current_task() or (task_of_branch(repository) if event.moment is Moment.STOP else None)
    context, stem = GateContext(repository, task), idle.stem_of(root, event.session, event.agent)
    try:
        if event.headless:
            wait_for_background(repository, stem, event.timeout, started)
        with locked(stem, _LOCK_SECONDS):
            answer = _handle(event, context, stem, started)
    except Exception as error:
        if event.moment is Moment.STOP:
            context.record(NOT_VERIFIED, f"{type(error).__name__}: {error}", None, client=event.client)
        raise
    try:
        collect_when_grown(repository.state)
    except (OSError, UsageError) as error:
        # A block must still be given.
        return answer._replace(person=f"{answer.person}\n{told(f'old snapshots were not removed: {error}')}".strip())
    return answer


def _handle(event: HookEvent, context: GateContext, stem: str, started: float) -> Answer:
    repository, known = context.repository, load(stem)
    if event.moment in (Moment.MESSAGE, Moment.END):
        if isinstance(known, Found):
            save(stem, decide(known.value, Noted(event.message, ended=event.moment is Moment.END))[0])
            if event.moment is Moment.END and is_untold(known.value):
                wake_others(str(repository.root))
        return Answer()
    if event.moment is Moment.STOP and isinstance(known, Found) and _was_answered(known.value, started):
        return Answer()
    # Taken first, so that an edit made during the snapshot shows at the next hook.
    unchanged = fingerprint(str(repository.root))
    operation = operation_in_progress(repository)
    work = repository.line("rev-parse", "HEAD^{tree}") if operation else snapshot(repository).tree
    lost = [known.why] if isinstance(known, Unreadable) else []
    if isinstance(known, Found) and is_intact(repository, known.value.anchor):
        session = replace(known.value, root=str(repository.root))
    else:
        lost += ["its base is no longer in git's objects"] if isinstance(known, Found) else []
        session = new_session(repository, event, work)
    notices = [f"earlier work of this session may go unjudged: {why}" for why in lost]
    session = replace(session, transcript=event.transcript or session.transcript, ended=False)
    was_working, own_late = idle.was_working(stem), session.late
    idle.mark(stem, None, working=True)
    notes = notes_due(context, event, is_new=not isinstance(known, Found))
    if event.moment is Moment.STOP:
        session, stop = read_stop(context, session, event, work, operation)
        driver = SessionDriver(context, session, stem, started)
        driver.watch_background(work)
        driver.judge(replace(stop, remarks=(*stop.remarks, *notices), sent_back=in_words(notes)))
        session, answer = replace(driver.session, answered=time.time()), driver.answer
    else:
        answer, is_prompt = Answer(), event.moment is Moment.PROMPT
        if not _is_our_note(event):
            session = session if operation else _caught_up(repository, session, work, was_working)
            driver = SessionDriver(context, session, stem)
            driver.watch_background(work)
            driver.send(Began(work, is_prompt, event.hears, None if is_prompt else client_process()))
            session, answer = driver.session, driver.answer
        if event.moment is Moment.START:
            answer = briefed(answer, event, context, work)
        answer = answer._replace(
            person="\n".join(filter(None, [answer.person, *map(told, notices)])),
            agent="\n\n".join(filter(None, [in_words(notes), answer.agent])),
        )
    # A block that could not be counted could come back for ever, so it is given only after this.
    save(stem, session)
    if not (answer.block or event.agent):
        untold = take_untold(session.root, stem, own_late, work)
        answer = answer._replace(person="\n".join(filter(None, [answer.person, *untold])))
    quiet = not (session.blocks or session.pending or session.late or session.unjudged_change)
    working = event.moment is not Moment.STOP or event.busy or bool(answer.block)
    idle.mark(stem, unchanged if quiet else None, working=working)
    if working and not session.agent:
        work_ahead(context, session.anchor.base, work)
    # Last, since a hook that fails passes nothing on.
    mark_delivered(context, event, notes)
    return answer


def _was_answered(session: Session, started: float) -> bool:
    """A hook that is installed twice runs twice at once. The second would take the first's block for an earlier one."""
    return 0 <= time.time() - session.answered < time.monotonic() - started


def _is_our_note(event: HookEvent) -> bool:
    return event.prompt.lstrip().startswith(PREFIX) or WAY_OUT in event.prompt


def _caught_up(repository: Repository, session: Session, work: str, was_working: bool) -> Session:
    session = replace(session, anchor=follow_head(repository, session.anchor, work))
    if work == session.anchor.seen:
        return session
    # Between a stop and the next prompt only others write. After an interruption the transcript has to tell.
    activity = activity_of(transcript_at(session.transcript), session.root, 2) if was_working else Activity()
    session, own = attribute_changes(repository, session, work, activity)
    return replace(session, unjudged_change=session.unjudged_change or bool(own))
