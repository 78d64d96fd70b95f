"""Reads what a stop hook's decision rests on: the transcript, the agent's words, and whose the changes are."""

from msgspec.structs import replace

from couldfail.claims.claim_audit import UNREAD, ClaimAudit
from couldfail.claims.run_ending import ending_of
from couldfail.core.contract import FILE_NAME
from couldfail.core.readings import Found, Unreadable
from couldfail.gate import messages
from couldfail.gate.attribution import activity_of, attribute_changes, own_changes, transcript_at
from couldfail.gate.context import GateContext
from couldfail.gate.events import HookEvent
from couldfail.gate.facts import Channel, Stop
from couldfail.gate.head_moves import differing, follow_head
from couldfail.gate.policy import Turn, claims_changes
from couldfail.gate.session import Session
from couldfail.transcripts.events import Prompt, Speaker, Transcript
from couldfail.workspace.state import digest


def read_stop(
    context: GateContext, session: Session, event: HookEvent, work: str, operation: str
) -> tuple[Session, Stop]:
    """With the session whose base has taken in what others changed."""
    repository, reading = context.repository, transcript_at(session.transcript)
    transcript = reading.value if isinstance(reading, Found) else Transcript(format="text", events=[])
    last = ending_of(transcript.events).report
    messages = (event.message, session.message, last.text if last else None, event.said)
    said = next((text for text in messages if text is not None), "")
    claim_audit = ClaimAudit(transcript, session.transcript or "the stop event", said)
    activity = activity_of(reading, session.root, 1)
    outside = (path for path in activity.outside if not any(f"/{name}/" in path for name in event.client_folders))
    activity = replace(activity, outside=tuple(outside))
    changed = activity.could_write
    if not operation:
        session = replace(session, anchor=follow_head(repository, session.anchor, work))
        shows_no_work = not (activity.paths or activity.outside or session.anchor.origin)
        if activity.could_write and shows_no_work and claims_changes(claim_audit.statement):
            # The agent says that it changed something, so the changes are its own, though the transcript lacks them.
            activity = replace(activity, unbounded=activity.unbounded or not own_changes(repository, session.anchor))
        session, own = attribute_changes(repository, session, work, activity)
        changed = bool(own)
    unjudged = differing(repository, session.anchor.base, session.anchor.seen)
    paths = tuple(path for path in unjudged if path != FILE_NAME)
    why_unread = reading.why if isinstance(reading, Unreadable) else "there is no such file"
    remarks = [] if session.agent else [finding.message for finding in claim_audit.cautions()]
    if UNREAD in remarks and not changed:
        remarks[remarks.index(UNREAD)] = f"{UNREAD}, and nothing changed in this turn"
    return session, Stop(
        channel=Channel.HOOK,
        work=work,
        claim_audit=claim_audit,
        said=said,
        turn=Turn(
            changed=changed, has_work=bool(paths or operation), could_write=activity.could_write, busy=event.busy
        ),
        turn_id=event.turn or _last_prompt(transcript),
        continued=event.continued,
        paths=paths,
        edits_contract=FILE_NAME in (differing(repository, session.anchor.base, work) if operation else unjudged),
        activity=activity,
        operation=operation,
        has_transcript=isinstance(reading, Found),
        unread=why_unread if event.expects_transcript and not isinstance(reading, Found) else "",
        task=context.task,
        place=context.place,
        headless=event.headless,
        timeout=event.timeout,
        remarks=tuple(remarks),
    )


def _last_prompt(transcript: Transcript) -> str:
    """Tells one turn from the next, where the client does not."""
    prompts = (event for event in reversed(transcript.events) if type(event) is Prompt and not event.agent)
    asked = (each for each in prompts if each.speaker is Speaker.PERSON and messages.WAY_OUT not in each.text)
    return next((digest(prompt.line, prompt.text) for prompt in asked), "")
