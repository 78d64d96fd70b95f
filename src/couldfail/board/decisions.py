"""Approve and Reject: a signed record, then the write-back, then a record of how that went.

In that order no write-back is ever without a record, and no record claims one that did not happen.
"""

import os
from collections.abc import Iterator, Mapping
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from couldfail.board.changed_work import changed_work, task_files
from couldfail.board.gate_stage import tell_pipeline
from couldfail.board.sources import beads
from couldfail.board.sources.model import Conflict, Status, TrackedTask
from couldfail.board.sources.tracked import KINDS, Tracked, is_same_task, read_tracked
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.readings import Unreadable
from couldfail.core.secrets import mask
from couldfail.core.text import encodable, inert, one_line, some_of
from couldfail.event_log import EventType
from couldfail.ledger.store import Ledger
from couldfail.ledger.times import utc
from couldfail.pipeline.journal import fit
from couldfail.workspace.git import Repository
from couldfail.workspace.known_secrets import known_secrets
from couldfail.workspace.snapshot import snapshot

__all__ = [
    "DECISION",
    "Conflict",
    "Decided",
    "checked_actor",
    "checked_reason",
    "decide",
    "decisions_in",
    "overruled",
    "rejections_in",
]

VERSION = 1
MAX_ACTOR, MAX_REASON = 100, 2000


class Decided(Struct, frozen=True, kw_only=True):
    version: int = VERSION
    id: str
    """Shared by the entries of one decision."""
    time: str
    task: str
    title: str
    source: str
    approved: bool
    actor: str
    reason: str
    tree: str
    """The work as it was judged, before the write-back."""
    written_to: str | None = None
    """A tracker or a file. None if the write-back failed or, with no `problem`, was cut short."""
    problem: str | None = None
    """What went wrong, also where tasks.md then took the verdict."""
    stage: str | None = None
    """The pipeline's stage or gate that this is a verdict on."""

    @property
    def word(self) -> str:
        return "approved" if self.approved else "rejected"


DECISION = EventType("decision", Decided, VERSION)


def decide(
    repository: Repository,
    task_id: str,
    *,
    approve: bool,
    actor: str,
    reason: str,
    seen: str | None = None,
    tree: str | None = None,
    despite_changes: bool = False,
) -> Decided:
    """`seen` and `tree` are what the person was shown. That tree is the one that is signed."""
    actor, reason = checked_actor(actor), mask(checked_reason(reason), known_secrets(repository.root))
    with Ledger(repository.state, repository.project) as ledger, ledger.alone("deciding"):
        tracked = read_tracked(repository.root)
        gate = _awaiting(tracked, task_id, seen, rejections_in(ledger))
        now = snapshot(repository).tree
        work = tree or now
        paths = changed_work(repository, work, now, task_files(tracked))
        _require_unchanged(gate, seen, [] if despite_changes and paths else paths, now)
        places = _places(tracked, gate)
        decided = Decided(
            id=os.urandom(8).hex(),
            time=utc(),
            task=gate.id,
            title=fit(one_line(gate.title)),
            source=gate.source,
            approved=approve,
            actor=actor,
            reason=reason,
            tree=work,
        )
        _record(ledger, repository, decided, f"{decided.word} by {actor}: {reason}")
        try:
            decided = _written_back(repository, decided, places)
        except (Conflict, UnavailableError) as error:
            void = replace(decided, problem=fit(str(error)))
            _record(ledger, repository, void, f"void, as the write-back failed: {error}")
            raise
        try:
            written = ".beads" if decided.written_to == beads.NAME else str(decided.written_to)
            stage = tell_pipeline(
                repository, ledger, gate, approve=approve, actor=actor, reason=reason, tree=work, written=written
            )
            decided = replace(decided, stage=stage)
        except (UsageError, UnavailableError) as error:
            problems = (decided.problem, f"the pipeline's stages do not show this: {error}")
            decided = replace(decided, problem=fit("; ".join(filter(None, problems))))
        try:
            _record(
                ledger,
                repository,
                decided,
                "; ".join(filter(None, (f"written to {decided.written_to}", decided.problem))),
            )
        except UnavailableError as error:
            done = f"{gate.id} is {decided.word}, in the ledger and in {decided.written_to}"
            raise UnavailableError(f"{done}, but the ledger could not note the write-back: {error}") from error
    return decided


def decisions_in(ledger: Ledger, limit: int | None = None) -> list[Decided]:
    """Newest first, each as it ended. An edited entry raises."""
    return list(islice(_decisions(ledger), limit))


def rejections_in(ledger: Ledger) -> dict[str, Decided]:
    """By the task's id in lower case, where the last decision that took effect is one."""
    last = {each.task.casefold(): each for each in reversed(decisions_in(ledger)) if each.written_to}
    return {task: each for task, each in last.items() if not each.approved}


def overruled(task: TrackedTask, rejections: Mapping[str, Decided]) -> Decided | None:
    """The rejection, if its gate has since been marked done with no approval."""
    if task.status is not Status.DONE:
        return None
    # A row whose id was edited may still carry the rejection's words.
    words = "" if "Approved by " in task.description else task.description
    noted = (each for each in rejections.values() if words and f"Rejected by {each.actor}: {each.reason[:20]}" in words)
    return rejections.get(task.id.casefold()) or next(noted, None)


def checked_actor(actor: str) -> str:
    return inert(" ".join(_required(actor, "an actor: who decides", MAX_ACTOR).split()))


def checked_reason(reason: str) -> str:
    return _required(reason, "a reason: what it rests on", MAX_REASON)


def _decisions(ledger: Ledger) -> Iterator[Decided]:
    met = set()
    for decided in DECISION.newest_first(ledger):
        if decided.id not in met:
            met.add(decided.id)
            yield decided


def _required(text: str, what: str, limit: int) -> str:
    if len(text) > limit:
        raise UsageError(f"a decision needs {what}, in at most {limit:,} characters")
    text = fit(encodable(text))
    if not any(letter.isprintable() and not letter.isspace() for letter in text):
        raise UsageError(f"a decision needs {what}")
    return text


def _awaiting(tracked: Tracked, task_id: str, seen: str | None, rejections: Mapping[str, Decided]) -> TrackedTask:
    gate = next((task for task in tracked.tasks if task.id == task_id), None)
    name = inert(one_line(task_id, 80))
    if gate is None:
        unread = [source.why for source in (each.reading for each in tracked.sources) if isinstance(source, Unreadable)]
        raise (Conflict if seen else UsageError)(
            "; ".join([f"there is no task {name} here{' now' if seen else ''}", *unread])
        )
    if overruled(gate, rejections):
        return gate
    if not gate.is_gate:
        raise UsageError(f"{name} is not a gate, so there is nothing to approve or reject")
    if not gate.awaits_approval:
        raise Conflict(
            f"{name} does not await approval: it is already {'done' if gate.status is Status.DONE else 'blocked'}"
        )
    return gate


def _require_unchanged(gate: TrackedTask, seen: str | None, paths: list[str] | None, tree: str) -> None:
    changes = []
    if seen and seen != gate.content:
        words = one_line(fit(" ".join((gate.title, gate.description))), 400)
        changes.append(f"its entry in {gate.file or gate.source} changed, and now reads “{words}”")
    if paths != []:
        changes.append(f"the work changed in {some_of([*map(encodable, paths)], 8)}" if paths else "the work changed")
    if changes:
        now = {"seen": gate.content, "tree": tree} | ({"changed": "work"} if paths else {})
        raise Conflict(inert(f"Since {gate.id} was shown, {'; and '.join(changes)}. Look again, then decide."), **now)


def _places(tracked: Tracked, gate: TrackedTask) -> list[TrackedTask]:
    """Where the verdict can go, the best first: the gate itself, then its row in tasks.md."""
    own, file = next(source for source in tracked.sources if source.name == gate.source), tracked.sources[-1]
    if own is file:
        return [gate]
    rows = [row for row in file.tasks if is_same_task(row, gate) and row.is_open][:1]
    if own.caveat and not rows:
        raise UnavailableError(f"{gate.id} cannot be decided here, as it has no row in {file.name}. {own.caveat}")
    return rows if own.caveat else [gate, *rows]


def _written_back(repository: Repository, decided: Decided, places: list[TrackedTask]) -> Decided:
    note = inert(" ".join(f"{decided.word.capitalize()} by {decided.actor}: {decided.reason}".split()))
    failures: list[str] = []
    for place in places:
        try:
            KINDS[place.source].write(repository.root, place, approve=decided.approved, note=note)
        except UnavailableError as error:
            failures.append(fit(str(error)))
        else:
            return replace(decided, written_to=place.file or place.source, problem="; ".join(failures) or None)
    raise UnavailableError("; ".join(failures))


def _record(ledger: Ledger, repository: Repository, decided: Decided, summary: str) -> None:
    DECISION.write(
        ledger, decided, one_line(fit(summary)), task=decided.task, tree=decided.tree, commit=repository.head
    )
