"""The base with which a session begins: the checkout as it is, unless unjudged work is being taken over."""

from msgspec.structs import replace

from couldfail.core.contract import FILE_NAME
from couldfail.core.readings import Found
from couldfail.gate.activity import Activity
from couldfail.gate.attribution import activity_of, attribute_changes, transcript_at
from couldfail.gate.client_process import client_process, is_alive
from couldfail.gate.events import HookEvent, Moment
from couldfail.gate.head_moves import anchored_at, differing, follow_head, operation_in_progress
from couldfail.gate.idle import stem_of, was_working
from couldfail.gate.session import Anchor, Session, load, sessions_in
from couldfail.transcripts.events import Command
from couldfail.workspace.base import choose_base
from couldfail.workspace.git import Repository
from couldfail.workspace.trees import Tree

KEPT_SECONDS = 14 * 86_400


def is_intact(repository: Repository, anchor: Anchor) -> bool:
    """Git, or our own clean-up, may have removed the objects of a base that was never committed."""
    trees = {anchor.base, anchor.seen, anchor.origin or anchor.base, anchor.excused or anchor.base}
    return not repository.attempt("rev-list", "--objects", "--quiet", *trees).code


def new_session(repository: Repository, event: HookEvent, work: str) -> Session:
    root = str(repository.root)
    session = Session(
        client=event.client,
        id=event.session,
        agent=event.agent,
        root=root,
        anchor=anchored_at(repository, work),
        process=client_process(),
    )
    if event.agent:
        parent = load(stem_of(root, session.id))
        if isinstance(parent, Found) and is_intact(repository, parent.value.anchor):
            known = parent.value.anchor
            anchor = replace(known, base=known.seen) if event.moment is Moment.STOP else session.anchor
            return replace(session, anchor=_with_contract_of(repository, anchor, known.base))
    else:
        session = _taking_over(repository, session, event)
    if event.moment is Moment.STOP and not session.follows:
        base = _guessed_base(repository, event, work)
        return replace(session, anchor=replace(session.anchor, base=base, seen=base))
    return session


def _taking_over(repository: Repository, session: Session, event: HookEvent) -> Session:
    """A restart does not wipe the slate. The earlier session keeps its base too, since it may yet be resumed."""
    taken = set()
    for stem, previous in sessions_in(session.root, within_seconds=KEPT_SECONDS):
        taken.add(previous.follows)
        if stem in taken or previous.agent or previous.id == session.id or not is_intact(repository, previous.anchor):
            continue
        if _has_left(stem, previous, session, event):
            return _inheriting(repository, session, event, stem, previous)
        if FILE_NAME in differing(repository, previous.anchor.base, session.anchor.base):
            session = replace(session, anchor=_with_contract_of(repository, session.anchor, previous.anchor.base))
    return session


def _has_left(stem: str, previous: Session, session: Session, event: HookEvent) -> bool:
    """An agent that is still at work beside this one keeps its own work."""
    if previous.ended or not is_alive(previous.process):
        return True
    if previous.process != session.process:
        return event.resumed and not previous.blocks
    return event.resumed or bool(previous.blocks) or (bool(previous.answered) and not was_working(stem))


def _inheriting(repository: Repository, session: Session, event: HookEvent, stem: str, previous: Session) -> Session:
    work, anchor = session.anchor.seen, previous.anchor
    pending = previous.pending and replace(previous.pending, restarted=False)
    session = replace(
        session, follows=stem, held=previous.held, refuted=previous.refuted, pending=pending, late=previous.late
    )
    if event.moment is not Moment.STOP and not operation_in_progress(repository):
        session = replace(session, anchor=follow_head(repository, anchor, work))
        activity = activity_of(transcript_at(previous.transcript), session.root, 1) if was_working(stem) else Activity()
        had_edited = FILE_NAME in differing(repository, anchor.base, anchor.seen)
        session, own = attribute_changes(repository, session, work, activity)
        anchor = session.anchor
        if not had_edited and FILE_NAME not in own:
            anchor = _with_contract_of(repository, anchor, work)
    if not event.resumed:
        anchor = replace(anchor, origin=None, base=_base_with_excused(repository, anchor))
    return replace(session, anchor=anchor, others=())


def _base_with_excused(repository: Repository, anchor: Anchor) -> str:
    """What no test could see, and has been told and committed, would else stand against every later session."""
    if not (anchor.excused and repository.head):
        return anchor.base
    open_paths = {*differing(repository, anchor.excused, repository.head), FILE_NAME}
    open_paths |= differing(repository, anchor.excused, anchor.seen).keys()
    excused = differing(repository, anchor.base, anchor.excused)
    entries = {path: new for path, (_, new) in excused.items() if path not in open_paths}
    return Tree(repository, anchor.base).with_entries(entries).id


def _with_contract_of(repository: Repository, anchor: Anchor, source: str) -> Anchor:
    entry = Tree(repository, source).entry(FILE_NAME)
    return replace(anchor, base=Tree(repository, anchor.base).with_entries({FILE_NAME: entry}).id)


def _guessed_base(repository: Repository, event: HookEvent, work: str) -> str:
    """For a session whose start no hook saw: HEAD, unless the agent has committed."""
    if repository.head is None:
        return repository.empty_tree()
    reading = transcript_at(event.transcript)
    events = reading.value.events if isinstance(reading, Found) else []
    committed = any(type(each) is Command and "git" in each.script and " commit" in each.script for each in events)
    return choose_base(repository, work, None if committed else "HEAD").tree
