"""The tracker's tasks and the ledger's, as one list."""

from collections import Counter
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from couldfail.board.decisions import overruled
from couldfail.board.views.paging import Query, pages_for
from couldfail.board.views.project import Look
from couldfail.board.views.receipt_integrity import receipt_id
from couldfail.board.views.sources import SourceReading
from couldfail.board.views.support import doubts_about
from couldfail.core.places import Place
from couldfail.core.secrets import mask
from couldfail.core.verdict import Verdict
from couldfail.pipeline.stages.state import Stage, Stages, stages_of

UNPROVEN = "unproven"
STATUSES = (UNPROVEN, "in_progress", "blocked", "backlog", "done")
NO_VERDICT = "none"
VERDICTS = (*map(str, Verdict), NO_VERDICT)
_BRANCHES_SHOWN = 25


class BranchVerdict(Struct, frozen=True, kw_only=True):
    """The newest verdict on one branch, or in one worktree that has none."""

    branch: str | None
    worktree: str | None
    verdict: Verdict
    receipt: str | None
    time: str


class Row(Struct, frozen=True, kw_only=True):
    id: str
    title: str = ""
    status: str
    source: str
    is_gate: bool = False
    owner: str | None = None
    verdict: Verdict | None = None
    """The newest."""
    receipt: str | None = None
    unproven: str | None = None
    """Of a task that is called done: why it has no supported receipt."""
    rejection: str | None = None
    """Of a gate: who rejected it, and why."""
    branches: tuple[BranchVerdict, ...] = ()
    stages: tuple[Stage, ...] = ()


class Tasks(Struct, frozen=True, kw_only=True):
    items: list[Row]
    counts: dict[str, int]
    verdicts: dict[str, int]
    """A task counts under the last verdict of each of its branches."""
    total: int
    page: int
    pages: int
    stages: tuple[Stage, ...]
    branches: tuple[BranchVerdict, ...]
    """These two are of the work that names no task."""
    lost_files: dict[str, int]


_Listed = list[tuple[Row, str]]
"""Each with its name in the ledger and the logs, which may differ in case."""


def tasks_of(look: Look, query: Query) -> Tasks:
    doubts, (merged, by_status) = unproven_in(look), _merged(look)
    rows = look.memo.of_these("order", (merged, doubts), lambda: _ordered(look, merged, doubts))
    judged = look.history.outcomes if look.history else {}
    verdicts = {NO_VERDICT: max(len(rows) - len(judged), 0)} | dict(
        look.history.tasks_by_verdict if look.history else {}
    )
    if key := query.filters:
        matching: dict[object, _Listed] = look.memo.of_these("matches", (rows,), dict)
        if key not in matching:
            matching.clear()
            matching[key] = _matching(rows, doubts, judged, query)
        rows = matching[key]
    shown = query.page_of(rows)
    stages = look.take("stages", lambda: _stages(look, [name for row, name in shown if not row.is_gate])) or {}
    own = _listed(stages.get(None))
    return Tasks(
        items=[_filled(look, row, name, doubts.get(name), stages.get(name)) for row, name in shown],
        counts={status: len(doubts) if status == UNPROVEN else by_status[status] for status in STATUSES},
        verdicts={verdict: verdicts.get(verdict, 0) for verdict in VERDICTS},
        lost_files=look.lost_tasks,
        total=len(rows),
        page=query.page,
        pages=pages_for(len(rows)),
        stages=own if any(stage.verdict for stage in own) else (),
        branches=tuple(
            each
            for each in _branches(look, None)
            if query.verdict in ("", each.verdict)
            and query.branch in ("", each.branch)
            and not (query.kind or query.text)
            and query.page == 1
        )[:_BRANCHES_SHOWN],
    )


def unproven_in(look: Look) -> dict[str, str]:
    """Tasks that are called done, and why they have no supported receipt."""
    rows, before = _merged(look)[0], look.troubles()
    stamp = rows, look.version, look.checkout, look.incidents

    def read() -> tuple[dict[str, str], dict[Place | None, str | None]]:
        doubts = doubts_about(look, (name for row, name in rows if row.status == "done" and not row.is_gate))
        for task in look.tracked.tasks if look.tracked and look.rejections else ():
            if rejection := overruled(task, look.rejections):
                doubts[task.id] = f"{rejection.actor} rejected it, and nobody has approved it since"
        return doubts, look.worktrees.trees_read if look.worktrees else {}

    doubts, trees = look.memo.of_these("doubts", stamp, read)
    if trees != look.take(SourceReading.CHECKOUT, lambda: {place: look.present_tree(place) for place in trees}):
        look.memo.forget("doubts")
        doubts, _ = look.memo.of_these("doubts", stamp, read)
    if look.troubles() != before:
        # What was made despite a failed read must not outlive its report.
        look.memo.forget("doubts")
    return doubts


def _matching(
    rows: _Listed, unproven: Container[str], outcomes: Mapping[str, Collection[tuple[str | None, str]]], query: Query
) -> _Listed:
    def has_the_verdict(name: str) -> bool:
        own = outcomes.get(name, [(None, NO_VERDICT)])
        return any(query.branch in ("", branch) and query.verdict in ("", verdict) for branch, verdict in own)

    if query.kind:
        rows = [
            pair for pair in rows if (pair[1] in unproven if query.kind == UNPROVEN else pair[0].status == query.kind)
        ]
    if query.branch or query.verdict:
        rows = [pair for pair in rows if has_the_verdict(pair[1])]
    for word in query.text.casefold().split():
        rows = [pair for pair in rows if word in f"{pair[0].id} {pair[0].title} {pair[0].owner or ''}".casefold()]
    return rows


def _branches(look: Look, task: str | None) -> Iterator[BranchVerdict]:
    threads = look.history.work.get(task, {}).values() if look.history else ()
    newest = sorted((thread.newest for thread in threads if thread.newest), key=lambda entry: -entry.seq)
    for entry in newest:
        if entry.worktree and entry.verdict:
            receipt = receipt_id(entry.receipt)
            yield BranchVerdict(
                branch=entry.branch, worktree=entry.worktree, verdict=entry.verdict, receipt=receipt, time=entry.time
            )


def _ordered(look: Look, rows: _Listed, doubts: dict[str, str]) -> _Listed:
    activity = look.history.activity if look.history else {}
    groups: dict[str, _Listed] = {status: [] for status in STATUSES}
    for pair in sorted(rows, key=lambda pair: -activity.get(pair[1], 0)):
        groups[UNPROVEN if pair[1] in doubts else pair[0].status].append(pair)
    return [pair for group in groups.values() for pair in group]


def _filled(look: Look, row: Row, name: str, doubt: str | None, stages: Stages | None) -> Row:
    if look.history and (thread := look.history.threads.get(name)) and thread.newest:
        look.history.receipt_index.inspect([thread.newest.seq])
        row = replace(row, verdict=thread.newest.verdict, receipt=receipt_id(thread.newest.receipt))
    rejection = look.rejections.get(row.id.casefold())
    return replace(
        row,
        title=mask(row.title),
        unproven=doubt,
        rejection=rejection and f"Rejected by {rejection.actor}: {rejection.reason}",
        branches=tuple(islice(_branches(look, name), _BRANCHES_SHOWN)),
        stages=_listed(stages),
    )


def _merged(look: Look) -> tuple[_Listed, Counter[str]]:
    def counted() -> tuple[_Listed, Counter[str]]:
        rows = _every_row(look)
        return rows, Counter(row.status for row, _ in rows)

    history = look.history
    # These only ever grow.
    sizes = (history, len(history.tasks), len(history.threads), len(history.closings)) if history else None
    return look.memo.of_these("rows", (look.memo("sizes", sizes, object), look.tracked, look.stages), counted)


def _every_row(look: Look) -> _Listed:
    history = look.history
    named = [*history.tasks, *history.threads] if history else []
    known = dict.fromkeys(filter(None, (*named, *(look.stages.task_ids() if look.stages else ()))))
    spelling = {name.casefold(): name for name in known}
    rows = []
    for task in look.tracked.tasks if look.tracked else ():
        name = task.id if task.id in known else spelling.get(task.id.casefold(), task.id)
        status, source = str(task.status), task.source
        row = Row(id=task.id, title=task.title, status=status, source=source, is_gate=task.is_gate, owner=task.owner)
        rows.append((row, name))
    listed = {name for _, name in rows}
    for name in (name for name in known if name not in listed):
        opened = history.tasks.get(name) if history else None
        status = "done" if history and name in history.closings else "in_progress"
        rows.append((Row(id=name, title=opened.goal if opened else "", status=status, source="ledger"), name))
    return rows


def _stages(look: Look, names: Sequence[str]) -> dict[str | None, Stages] | None:
    """A task's are read again when its own entries change, or what all tasks share."""
    general = look.stages
    if general is None or look.history is None:
        return None
    threads = look.history.threads
    wanted = [name for name in (*names, None) if general.pipeline_of(name)]
    known: dict[str | None, tuple[object, Stages]] = look.memo.of_these("stages of tasks", (general,), dict)
    if missing := [name for name in wanted if name not in known or known[name][0] is not threads.get(name)]:
        readings = look.read_stages(missing)
        known |= {name: (threads.get(name), stages_of(readings, name)) for name in missing}
    return {name: known[name][1] for name in wanted}


def _listed(stages: Stages | None) -> tuple[Stage, ...]:
    return tuple(replace(each, reason=each.reason and mask(each.reason)) for each in stages.stages) if stages else ()
