"""The inbox's items for gates, task files, incidents and lessons."""

import shlex
from collections.abc import Iterator

from couldfail.board.decisions import overruled
from couldfail.board.views.claims import InboxKind
from couldfail.board.views.items import Action, Item
from couldfail.board.views.project import Look
from couldfail.core.text import plural
from couldfail.core.verdict import Verdict
from couldfail.pipeline.fixtures.captures import THE_GATE
from couldfail.pipeline.incidents.decisions import FORMS
from couldfail.pipeline.incidents.events import Act
from couldfail.pipeline.incidents.state import Incident
from couldfail.pipeline.incidents.state import Status as IncidentStatus
from couldfail.pipeline.lessons.state import LessonState
from couldfail.pipeline.lessons.state import Status as LessonStatus

INCIDENT_ACTS = {Action.CLOSE: Act.CLOSED, Action.DISMISS: Act.DISMISSED}


def other_items(look: Look) -> Iterator[Item]:
    yield from _gates(look)
    for name, count in look.lost_tasks.items():
        yield Item(
            key=f"file {name}",
            kind=InboxKind.TASKS_GONE,
            id=name,
            title=f"{name} held {plural(count, 'task')}, and is now empty of tasks or gone",
            next="Restore the file, or dismiss this if it is meant.",
            actions=(Action.DISMISS,),
        )
    incidents = reversed(look.incidents.incidents.values()) if look.incidents else ()
    yield from (_of_incident(each) for each in incidents if _waits(each))
    yield from (_of_lesson(each) for each in reversed(look.lessons or ()) if each.status is LessonStatus.PENDING)


def _gates(look: Look) -> Iterator[Item]:
    for task in look.tracked.tasks if look.tracked else ():
        rejection = overruled(task, look.rejections)
        if rejection or task.awaits_approval:
            said = (
                rejection and f"{rejection.actor} rejected this, and it is marked done all the same: {rejection.reason}"
            )
            yield Item(
                key=f"gate {task.id}",
                kind=InboxKind.OVERRULED if rejection else InboxKind.GATE,
                id=task.id,
                title=task.title,
                detail=said or task.description,
                agent=task.owner,
                actions=(Action.APPROVE, Action.REJECT),
                seen=task.content,
            )


def _waits(incident: Incident) -> bool:
    """A false "done" has its claim's item, unless someone has since taken up its incident."""
    is_only_captured = incident.report.capture and incident.report.actor == THE_GATE and not incident.history[1:]
    return incident.status is IncidentStatus.OPEN and not is_only_captured


def _of_incident(incident: Incident) -> Item:
    report, name = incident.report, shlex.quote(incident.id)
    state = "Its verdict is disputed." if incident.disputed else "It was reopened." if incident.decision else ""
    proofs = {each.form: each for each in incident.receipts if each.verdict is Verdict.SUPPORTED}
    settling = tuple(action for action, act in INCIDENT_ACTS.items() if proofs.keys() & FORMS[act])
    shown = [f"Proof ({form}): {each.summary}" for form, each in proofs.items()]
    return Item(
        key=f"incident {incident.id}",
        kind=InboxKind.INCIDENT,
        id=incident.id,
        title=report.text,
        detail=" ".join(filter(None, (state, *shown, report.details, *report.observed))),
        next=f"`couldfail incident show {name}` has its history."
        if settling
        else f"Only a proof ends it: `couldfail prove fix --incident {name}`, or `prove no-repro`.",
        agent=report.actor,
        time=report.time,
        actions=(*settling, Action.SEND_BACK),
        entry=incident.history[-1].entry,
        seen=str(incident.history[-1].entry),
    )


def _of_lesson(state: LessonState) -> Item:
    lesson, last = state.lesson, state.history[-1]
    step = f"Approve runs its eval, with and without it: `{lesson.eval.run}`" if lesson.eval else ""
    if lesson.eval and lesson.eval.foreign:
        step = f"Its eval came from elsewhere, so give it yourself: `couldfail lesson approve {state.id} --eval CMD`."
    return Item(
        key=f"lesson {state.id}",
        kind=InboxKind.LESSON,
        id=state.id,
        title=lesson.symptom,
        detail=" ".join(filter(None, (lesson.fix, f"Its last eval: {last.finding.summary}" if last.finding else ""))),
        next=step or "It names no eval, so Approve gives it to agents untried.",
        agent=state.step.actor,
        time=state.step.time,
        actions=(Action.RETIRE,) if lesson.eval and lesson.eval.foreign else (Action.APPROVE, Action.RETIRE),
        seen=str(state.step.entry),
    )
