"""Carries out a person's answer to an item of the inbox that is no gate."""

import os
from collections.abc import Collection, Mapping

from msgspec import Struct
from msgspec.structs import replace

from couldfail.board.decisions import Conflict, checked_actor, checked_reason
from couldfail.board.sources.lost_tasks import forget
from couldfail.board.views.claim_items import report_of
from couldfail.board.views.claims import InboxKind, OpenClaim
from couldfail.board.views.inbox import in_full, open_items
from couldfail.board.views.items import Action, Item, Part
from couldfail.board.views.open_parts import covered_by, open_parts
from couldfail.board.views.other_items import INCIDENT_ACTS
from couldfail.board.views.project import Look, Watched
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.progress import Progress
from couldfail.core.secrets import mask
from couldfail.core.text import one_line
from couldfail.core.verdict import Verdict
from couldfail.gate.answers import ANSWER, Act, PersonAnswer, Standing
from couldfail.gate.person_notes import announce
from couldfail.ledger.storage import is_shared
from couldfail.ledger.store import Ledger
from couldfail.ledger.times import utc
from couldfail.pipeline.incidents import actions as incident_actions
from couldfail.pipeline.incidents import store as incident_store
from couldfail.pipeline.lessons import store as lesson_store
from couldfail.pipeline.lessons.approval import approve_by_eval, approve_untried
from couldfail.pipeline.lessons.schema import Act as LessonAct
from couldfail.verification.accepting import record_acceptance, request_behind
from couldfail.workspace.git import Repository
from couldfail.workspace.project import Project

_ACTS = {Action.ACCEPT: Act.ACCEPTED, Action.SEND_BACK: Act.SENT_BACK, Action.DISMISS: Act.DISMISSED}


class Asked(Struct, frozen=True, kw_only=True):
    item: str
    action: Action
    actor: str
    note: str
    seen: str | None = None
    parts: Collection[str] | None = None
    """None for all that are not accepted."""


def answer(project: Watched, asked: Asked) -> PersonAnswer | None:
    """None for an act that has a record of its own, such as an incident's closing."""
    with project.looking() as look:
        actor, note = checked_actor(asked.actor), checked_reason(asked.note)
        item, claim = _awaiting(look, asked)
        asked = replace(asked, actor=actor, note=mask(note, look.secrets(claim.entry.place if claim else None)))
        repository = look.checkout.repository if look.checkout else None
        if item.kind is InboxKind.INCIDENT and asked.action in INCIDENT_ACTS:
            _settle_incident(Project(project.id, project.state, repository), str(item.id), asked)
            return None
        if item.kind is not InboxKind.LESSON:
            return _answered(look, item, claim, asked)
    # Outside the look, as an eval may take minutes.
    assert repository, "lessons are read from a checkout"
    _settle_lesson(repository, str(item.id), asked)
    return None


def standing_after(act: Act, parts: Mapping[str, Act | None]) -> Standing:
    """`parts` has each part's last answer, this one included."""
    acts = set(parts.values()) or {act}
    if act is Act.DISMISSED or acts == {Act.ACCEPTED}:
        return Standing.CLOSED
    return Standing.OPEN if None in acts else Standing.WITH_AGENT


def _awaiting(look: Look, asked: Asked) -> tuple[Item, OpenClaim | None]:
    listed = next((each for each in open_items(look) if each.item.key == asked.item), None)
    if listed is None:
        unread = [str(each) for each in look.troubles()]
        raise Conflict("; ".join(["this item no longer waits: it was answered, or the work was put right", *unread]))
    item = in_full(look, listed)
    if asked.seen and asked.seen != item.seen:
        raise Conflict(f"this item has changed since it was shown. It now says: {item.title}")
    if asked.action not in item.actions or item.kind in (InboxKind.GATE, InboxKind.OVERRULED):
        offered = " or ".join(item.actions)
        lead = "contradicted work cannot be accepted: " * (asked.action is Action.ACCEPT and bool(listed.claim))
        raise UsageError(f"{lead}this item takes {offered}")
    return item, listed.claim


def _answered(look: Look, item: Item, claim: OpenClaim | None, asked: Asked) -> PersonAnswer:
    act, project = _ACTS[asked.action], look.project
    chosen = [] if act is Act.DISMISSED else _chosen(item.parts, asked.parts)
    if claim and chosen and act is Act.ACCEPTED:
        _accept(look, claim, item.parts, chosen, asked)
    parts = {part.key: act if part in chosen else part.answer for part in item.parts}
    # To accept the parts is not to accept that another check could not be made.
    parts |= {"": None} if item.unsettled and chosen and act is Act.ACCEPTED else {}
    given = PersonAnswer(
        id=os.urandom(8).hex(),
        time=utc(),
        item=item.key,
        entry=item.entry,
        act=act,
        leaves=standing_after(act, parts),
        actor=asked.actor,
        note=asked.note,
        about=item.title if claim else one_line(f"{item.id}: {item.title}. {item.next}", 600),
        parts={part.key: part.label for part in chosen},
        task=item.task,
        place=claim.entry.place if claim else None,
        session=claim.session if claim else None,
        account=claim.entry.signer if claim and claim.entry.place and is_shared() else None,
    )
    with Ledger(project.state, project.id) as ledger:
        summary = one_line(f"{act} by {given.actor}: {given.note}", 500)
        ANSWER.write(
            ledger, given, summary, task=given.task, tree=claim.entry.tree if claim else None, place=given.place
        )
    if item.kind is InboxKind.TASKS_GONE and look.root:
        forget(str(item.id), look.root, project.state, look.checkout.repository if look.checkout else None)
        look.memo.forget("lost tasks")
    if act is Act.SENT_BACK and look.worktrees:
        announce(map(str, look.worktrees.roots.values()))
    return given


def _chosen(parts: list[Part], keys: Collection[str] | None) -> list[Part]:
    left = [part for part in parts if part.answer is not Act.ACCEPTED]
    if keys is None:
        return left
    if unknown := set(keys) - {part.key for part in left}:
        raise Conflict(f"{one_line(min(unknown), 40)!r} is no part of this item that is left to check")
    if left and not keys:
        raise UsageError("tick at least one of the parts")
    return [part for part in left if part.key in keys]


def _accept(look: Look, claim: OpenClaim, parts: list[Part], chosen: list[Part], asked: Asked) -> None:
    report = report_of(claim, look.history) if look.history else None
    if not (report and look.checkout and look.worktrees):
        raise UnavailableError("to accept work takes its receipt and the project's checkout, and one cannot be read")
    place = claim.entry.place
    root = look.worktrees.root_of(place) if place else None
    repository = Repository(root) if root else look.checkout.repository
    earlier = [part.key for part in parts if part.answer is Act.ACCEPTED]
    units, findings = covered_by(open_parts(report), [part.key for part in chosen], earlier)
    # A task would bring its own base, and the acceptance is bound to the one that the report had.
    request = replace(request_behind(report, repository), task=None)
    record_acceptance(request, report, units, findings, reason=asked.note, user=asked.actor)


def _settle_incident(project: Project, name: str, asked: Asked) -> None:
    with incident_store.writing(project, asked.actor) as store:
        refusal = incident_actions.decide(store, name, INCIDENT_ACTS[asked.action], None, asked.note)
    if refusal:
        raise Conflict(f"{name} stays open: {refusal.summary}. {refusal.next}")


def _settle_lesson(repository: Repository, name: str, asked: Asked) -> None:
    with lesson_store.writing(repository, asked.actor) as store:
        state = store.require(name)
        if asked.seen and asked.seen != str(state.step.entry):
            raise Conflict(f"{name} has changed since it was shown")
        if asked.action is Action.RETIRE:
            store.append(LessonAct.RETIRED, state.id, state.lesson, asked.note)
            return
        untried = None if state.lesson.eval else approve_untried(store, name, asked.note)
    state, result = untried or approve_by_eval(repository, name, asked.actor, Progress())
    if result.verdict is not Verdict.SUPPORTED:
        raise Conflict(f"{name} is {state.status}: {result.summary}. {result.next}")
