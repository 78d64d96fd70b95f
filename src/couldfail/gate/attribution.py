"""Tells whose each change is. What only others changed joins the base, and is not judged as this agent's work."""

from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec.structs import replace

from couldfail.claims.evidence.timeline import Timeline
from couldfail.core.contract import FILE_NAME
from couldfail.core.readings import Absent, Found, Reading
from couldfail.gate.activity import UNKNOWN, Activity, activity_in
from couldfail.gate.head_moves import differing
from couldfail.gate.session import Anchor, Session, sessions_in
from couldfail.transcripts.events import Event, Message, Prompt, Speaker, Transcript
from couldfail.transcripts.reader import read_transcript
from couldfail.workspace.git import Repository
from couldfail.workspace.trees import Tree

_ACTIVE_SECONDS = 6 * 3600
_MOST_SESSIONS = 8


def transcript_at(path: str) -> Reading[Transcript]:
    return read_transcript(Path(path)) if path and Path(path).is_file() else Absent()


def last_turns(transcript: Transcript, number: int) -> Sequence[Event]:
    """With the turns before them that were cut off, since no stop has judged those."""
    events = transcript.events
    starts = Timeline(events, "").turns
    first = max(len(starts) - number, 0)
    while first and _was_cut_off(events[starts[first - 1] : starts[first]]):
        first -= 1
    return events[starts[first] :]


def _was_cut_off(turn: Sequence[Event]) -> bool:
    last = next((event for event in reversed(turn) if not event.agent and type(event) is not Prompt), None)
    return type(last) is not Message


def activity_of(reading: Reading[Transcript], root: str, turns: int) -> Activity:
    if not isinstance(reading, Found) or reading.value.damage or _has_lost_its_start(reading.value):
        return UNKNOWN
    return activity_in(last_turns(reading.value, turns), reading.value.cwd, root)


def _has_lost_its_start(transcript: Transcript) -> bool:
    """A compaction may leave only its summary, and none of the edits before it."""
    speakers = {event.speaker for event in transcript.events if type(event) is Prompt}
    return not transcript.events or (Speaker.HARNESS in speakers and Speaker.PERSON not in speakers)


def attribute_changes(
    repository: Repository, session: Session, work: str, activity: Activity
) -> tuple[Session, list[str]]:
    """With the paths that this agent changed since the last hook. A path in doubt is its own."""
    anchor = session.anchor
    changed = differing(repository, anchor.seen, work)
    already = differing(repository, anchor.base, anchor.seen) if changed else {}
    kept = {*already, *session.held}
    foreign = {path for path in changed if path not in kept and not activity.names(path)}
    if foreign and activity.unbounded:
        foreign = _named_by_other_agents(session, foreign)
    # An edited contract takes `contract accept`, whoever made the edit.
    folded = {path: changed[path][1] for path in foreign if path != FILE_NAME}
    anchor = replace(anchor, base=Tree(repository, anchor.base).with_entries(folded).id, seen=work)
    session = replace(session, anchor=anchor, held=(), others=tuple(sorted({*session.others, *foreign})[:1000]))
    # Another's edit of the agent's unjudged work is judged with it, but is no reason to run tests now.
    return session, [path for path in changed if path not in foreign and activity.may_have_written(path)]


def own_changes(repository: Repository, anchor: Anchor) -> list[str]:
    """All of the agent's work that no verdict has supported yet."""
    return [path for path in differing(repository, anchor.base, anchor.seen) if path != FILE_NAME]


def unexcused(repository: Repository, anchor: Anchor, base: str, tree: str) -> tuple[str, ...]:
    """The changed paths for which better evidence may still be asked."""
    since = differing(repository, anchor.excused or base, tree)
    return tuple(path for path in differing(repository, base, tree) if path in since and path != FILE_NAME)


def accept_work(repository: Repository, anchor: Anchor, base: str, tree: str) -> Anchor:
    """The supported paths join the base, unless a checkout has taken them away meanwhile.

    The contract does not: an agent must not choose the rules that it is judged by next.
    """
    own = set(own_changes(repository, anchor))
    supported = {path: new for path, (_, new) in differing(repository, base, tree).items() if path in own}
    moved = Tree(repository, anchor.base).with_entries(supported).id
    return replace(anchor, base=moved, origin=anchor.origin or base, excused=None)


def _named_by_other_agents(session: Session, paths: Collection[str]) -> set[str]:
    others = (other for _, other in sessions_in(session.root, within_seconds=_ACTIVE_SECONDS))
    # A subagent's work is its parent's too.
    rivals = [other for other in others if other.id != session.id or (session.agent and other.agent != session.agent)]
    activities = [activity_of(transcript_at(other.transcript), session.root, 1) for other in rivals[:_MOST_SESSIONS]]
    return {path for path in paths if any(activity.names(path) for activity in activities)}
