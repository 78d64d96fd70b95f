"""What needs a decision now."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from couldfail.board.decisions import Decided, decisions_in
from couldfail.board.views.claim_items import claim_items, explained
from couldfail.board.views.claims import InboxKind, OpenClaim
from couldfail.board.views.items import Item, Said
from couldfail.board.views.other_items import other_items
from couldfail.board.views.paging import PAGE_SIZE, Query, pages_for
from couldfail.board.views.project import Look, Watched
from couldfail.board.views.sources import AllClear, troubles_in
from couldfail.board.views.tasks import unproven_in
from couldfail.core.secrets import mask
from couldfail.core.text import one_line
from couldfail.gate.answers import ANSWER, PersonAnswer, Standing, unheard

_DECISIONS = 3


class Elsewhere(Struct, frozen=True):
    project: str
    waiting: int
    degraded: list[str]


class Inbox(Struct, frozen=True, kw_only=True):
    items: list[Item]
    counts: dict[str, int]
    branches: dict[str, int]
    total: int
    """Of those that match."""
    page: int
    pages: int
    tree: str | None
    with_agent: list[Item]
    """The newest of those that were sent back, and have had no verdict since."""
    decided: list[Decided]
    """The last few gates."""
    answered: list[PersonAnswer]
    """The last few answers that closed an item."""
    unproven: int
    """Tasks that are called done and have no supported receipt."""
    elsewhere: list[Elsewhere] = []
    """Other projects in which something waits or could not be read. Looked at only when this one has nothing."""


class Listed(NamedTuple):
    item: Item
    claim: OpenClaim | None


class _Lists(NamedTuple):
    waiting: list[Listed]
    with_agent: list[Listed]
    counts: dict[str, int]
    branches: dict[str, int]


def inbox_of(look: Look, query: Query) -> Inbox:
    lists = _lists(look)
    waiting, with_agent = lists.waiting, lists.with_agent
    if query.filters:
        waiting, with_agent = ([each for each in some if _matches(look, each.item, query)] for some in lists[:2])
    return Inbox(
        items=[in_full(look, each) for each in query.page_of(waiting)],
        counts=lists.counts,
        branches=lists.branches,
        total=len(waiting),
        page=query.page,
        pages=pages_for(len(waiting)),
        tree=look.checkout.tree if look.checkout else None,
        with_agent=[in_full(look, each) for each in with_agent[:PAGE_SIZE]],
        decided=look.take("decisions", lambda: _decided(look)) or [],
        answered=look.take("decisions", lambda: _answered(look)) or [],
        unproven=0 if look.is_partial else len(unproven_in(look)),
    )


def count_waiting(look: Look) -> int:
    return len(_lists(look).waiting)


def open_items(look: Look) -> list[Listed]:
    """Those that are with an agent too. None has been read `in_full`."""
    lists = _lists(look)
    return [*lists.waiting, *lists.with_agent]


def in_full(look: Look, listed: Listed) -> Item:
    item, claim, history = listed.item, listed.claim, look.history
    if claim and history:
        item = explained(item, claim, look, history)
    else:
        item = replace(item, title=mask(item.title), detail=one_line(mask(item.detail), 600), next=mask(item.next))
    deliveries = history.deliveries if history else {}
    # A note on an earlier attempt is still shown while it waits for its agent.
    waiting = (
        unheard(reversed(history.answers.get(item.key, ())), deliveries.values())
        if history and item.key in history.answers
        else []
    )
    said = [
        Said(
            act=each.act,
            actor=each.actor,
            note=each.note,
            time=each.time,
            parts=list(each.parts.values()),
            delivered_to=deliveries[each.id].client if each.id in deliveries else None,
        )
        for each in (*(note for note in waiting if note.entry != item.entry), *_answers_to(look, item))
    ]
    return replace(item, answers=said)


def survey(here: Look, waiting: int, others: Sequence[Watched]) -> tuple[AllClear | None, list[Elsewhere]]:
    """Call it once `here` is closed, or two requests could each wait for the other's project."""
    readings, elsewhere = [here.closing_sources], []
    for project in others:
        with project.looking(thoroughly=True) as look:
            count = count_waiting(look)
        readings.append(look.closing_sources)
        if (troubles := troubles_in(look.closing_sources.items())) or count:
            elsewhere.append(Elsewhere(project.id, count, list(map(str, troubles))))
    return AllClear.of(readings, waiting), elsewhere


def _lists(look: Look) -> _Lists:
    def listed() -> _Lists:
        found = [*(Listed(*pair) for pair in claim_items(look)), *(Listed(item, None) for item in other_items(look))]
        order = {kind: place for place, kind in enumerate(InboxKind)}
        by_standing: dict[Standing, list[Listed]] = {standing: [] for standing in Standing}
        for item, claim in sorted(found, key=lambda each: order[each.item.kind]):
            standing = next((each.leaves for each in reversed(_answers_to(look, item))), Standing.OPEN)
            by_standing[standing].append(Listed(replace(item, standing=standing), claim))
        waiting = by_standing[Standing.OPEN]
        kinds, branches = Counter(each.item.kind for each in waiting), Counter(each.item.branch for each in waiting)
        return _Lists(
            waiting,
            by_standing[Standing.WITH_AGENT],
            {kind.value: kinds[kind] for kind in InboxKind},
            {branch: count for branch, count in branches.items() if branch},
        )

    stamp = look.version, look.tracked, look.incidents, look.lessons, look.lost_tasks
    return look.memo.of_these("inbox", stamp, listed)


def _answers_to(look: Look, item: Item) -> list[PersonAnswer]:
    return look.history.answers_to(item.key, item.entry) if look.history and item.entry else []


def _decided(look: Look) -> list[Decided]:
    return decisions_in(look.history.ledger, _DECISIONS) if look.history else []


def _answered(look: Look) -> list[PersonAnswer]:
    answers = ANSWER.newest_first(look.history.ledger) if look.history else ()
    return list(islice((each for each in answers if each.leaves is Standing.CLOSED), _DECISIONS))


def _matches(look: Look, item: Item, query: Query) -> bool:
    words = item.id, item.task, item.title, item.detail, item.agent, item.branch, item.worktree, look.goal_of(item.task)
    return query.kind in ("", item.kind) and query.branch in ("", item.branch) and query.matches(*words)
