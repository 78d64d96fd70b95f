"""What needs a decision now."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from couldfail.board.decisions import Decided, decisions_in
from couldfail.board.views.claims import InboxKind, OpenClaim
from couldfail.board.views.history import History
from couldfail.board.views.paging import Query, pages_for
from couldfail.board.views.project import Look, Watched
from couldfail.board.views.receipt_integrity import receipt_id
from couldfail.board.views.sources import AllClear, troubles_in
from couldfail.board.views.tasks import unproven_in
from couldfail.core.secrets import mask
from couldfail.core.text import one_line
from couldfail.core.verdict import Reason
from couldfail.pipeline.incidents.state import Status as IncidentStatus
from couldfail.pipeline.lessons.state import Status as LessonStatus

_DECISIONS = 3


class Item(Struct, frozen=True, kw_only=True):
    kind: InboxKind
    title: str
    id: str | None = None
    """Of a gate, an incident or a lesson."""
    task: str | None = None
    detail: str = ""
    next: str = ""
    reason: Reason | None = None
    agent: str | None = None
    time: str | None = None
    receipt: str | None = None
    attempts: int = 1
    seen: str | None = None
    """Of a gate: sent back with the decision, which is refused if the task has changed."""


class Elsewhere(Struct, frozen=True):
    project: str
    waiting: int
    degraded: list[str]


class Inbox(Struct, frozen=True, kw_only=True):
    items: list[Item]
    counts: dict[str, int]
    total: int
    """Of those that match."""
    page: int
    pages: int
    tree: str | None
    decided: list[Decided]
    """The last few gates."""
    unproven: int
    """Tasks that are called done and have no supported receipt."""
    elsewhere: list[Elsewhere] = []
    """Other projects in which something waits or could not be read. Looked at only when this one has nothing."""


_Waiting = list[tuple[Item, OpenClaim | None]]


def inbox_of(look: Look, query: Query) -> Inbox:
    waiting, counts = _waiting(look)
    if query.kind or query.text:
        waiting = [pair for pair in waiting if _matches(pair[0], query)]
    shown = query.page_of(waiting)
    return Inbox(
        items=[_explained(item, claim, look.history) for item, claim in shown],
        counts=counts,
        total=len(waiting),
        page=query.page,
        pages=pages_for(len(waiting)),
        tree=look.checkout.tree if look.checkout else None,
        decided=look.take("decisions", lambda: _decided(look)) or [],
        unproven=len(unproven_in(look)),
    )


def survey(here: Look, waiting: int, others: Sequence[Watched]) -> tuple[AllClear | None, list[Elsewhere]]:
    """Call it once `here` is closed, or two requests could each wait for the other's project."""
    readings, elsewhere = [here.closing_sources], []
    for project in others:
        with project.looking(thoroughly=True) as look:
            count = len(_waiting(look)[0])
        readings.append(look.closing_sources)
        if (troubles := troubles_in(look.closing_sources.items())) or count:
            elsewhere.append(Elsewhere(project.id, count, list(map(str, troubles))))
    return AllClear.of(readings, waiting), elsewhere


def _waiting(look: Look) -> tuple[_Waiting, dict[str, int]]:
    def listed() -> tuple[_Waiting, dict[str, int]]:
        threads = look.history.threads.values() if look.history else ()
        claims = sorted((claim for thread in threads for claim in thread.claims), key=lambda claim: -claim.entry.seq)
        pairs: _Waiting = [(_of_claim(claim), claim) for claim in claims]
        pairs += ((item, None) for item in (*_gates(look), *_incidents(look), *_lessons(look)))
        order = {kind: place for place, kind in enumerate(InboxKind)}
        pairs.sort(key=lambda pair: order[pair[0].kind])
        counts = Counter(item.kind for item, _ in pairs)
        return pairs, {kind.value: counts[kind] for kind in InboxKind}

    stamp = look.version, look.tracked, look.incidents, look.lessons
    return look.memo.of_these("inbox", stamp, listed)


def _decided(look: Look) -> list[Decided]:
    return decisions_in(look.history.ledger, _DECISIONS) if look.history else []


def _matches(item: Item, query: Query) -> bool:
    return query.kind in ("", item.kind) and query.matches(item.id, item.task, item.title, item.detail, item.agent)


def _of_claim(claim: OpenClaim) -> Item:
    entry = claim.entry
    return Item(
        kind=claim.kind,
        title=entry.summary.removeprefix("not done: "),
        task=entry.task,
        agent=claim.agent,
        time=entry.time,
        receipt=receipt_id(entry.receipt or entry.data.get("receipt")),
        attempts=claim.attempts,
    )


def _explained(item: Item, claim: OpenClaim | None, history: History | None) -> Item:
    """Receipts are read for one page only."""
    if claim is None or history is None:
        return replace(item, title=mask(item.title), detail=one_line(mask(item.detail), 600))
    seq = history.receipt_index.entry_of(item.receipt) if item.receipt else None
    signed = history.receipt_index.read(seq) if seq else None
    again = f"couldfail verify --task {shlex.quote(item.task)}" if item.task else "couldfail verify"
    item = replace(item, next=f"Run `{again}` to judge the work as it is now.", receipt=item.receipt if seq else None)
    if signed is None:
        return item
    report = signed[0]
    deciding = [check for check in report.checks if check.required and check.verdict is report.verdict]
    quotes = (f"“{check.claim.claim}”" for check in deciding if check.claim)
    # A claim that a live check decides only repeats that check.
    own = [check for check in deciding if not check.claim] or deciding
    step = " ".join(dict.fromkeys(check.next for check in own if check.next)) or item.next
    gave_up = item.kind is InboxKind.GAVE_UP
    return replace(
        item,
        title=item.title if gave_up or not own else one_line("; ".join(f"{c.id}: {c.summary}" for c in own), 400),
        detail=" ".join(dict.fromkeys(quotes)),
        next=f"The agent was let go, so take over or start another. {step}" if gave_up else step,
        reason=next((check.reason for check in deciding), None),
    )


def _gates(look: Look) -> Iterator[Item]:
    for task in look.tracked.tasks if look.tracked else ():
        if task.awaits_approval:
            yield Item(
                kind=InboxKind.GATE,
                id=task.id,
                title=task.title,
                detail=task.description,
                agent=task.owner,
                seen=task.seen,
            )


def _incidents(look: Look) -> Iterator[Item]:
    for incident in reversed(look.incidents.incidents.values()) if look.incidents else ():
        if incident.status is IncidentStatus.OPEN:
            report = incident.report
            state = "Its verdict is disputed." if incident.disputed else "It was reopened." if incident.decision else ""
            yield Item(
                kind=InboxKind.INCIDENT,
                id=incident.id,
                title=report.text,
                detail=state,
                next=f"Run `couldfail incident show {shlex.quote(incident.id)}`.",
                agent=report.actor,
                time=report.time,
            )


def _lessons(look: Look) -> Iterator[Item]:
    for each in reversed(look.lessons or ()):
        if each.status is LessonStatus.PENDING:
            yield Item(
                kind=InboxKind.LESSON,
                id=each.id,
                title=each.lesson.symptom,
                detail=each.lesson.fix,
                next=f"Run `couldfail lesson approve {each.id}`.",
                agent=each.step.actor,
                time=each.step.time,
            )
