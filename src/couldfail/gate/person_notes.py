"""Hands an agent the notes with which a person has sent its work back."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

from couldfail.core.text import inert, some_of
from couldfail.gate import idle
from couldfail.gate.answers import ANSWER, DELIVERY, Delivery, PersonAnswer, is_for, unheard
from couldfail.gate.context import GateContext, task_of_branch
from couldfail.gate.events import PREFIX, HookEvent, Moment
from couldfail.gate.left_behind import has_left
from couldfail.gate.messages import WAY_OUT
from couldfail.gate.new_session import KEPT_SECONDS
from couldfail.gate.session import sessions_in
from couldfail.ledger.store import Ledger

MAX_ANSWERS = 200
"""A note with this many answers after it has lapsed."""
_NOTES_AT_ONCE = 2
"""Of 2,000 characters each, since Codex cuts the middle out of a long reason."""


def announce(roots: Iterable[str]) -> None:
    """The next hook in each of these worktrees would else take the short way, which reads no ledger."""
    for flag in (Path(idle.notes_flag(root)) for root in roots):
        if flag.parent.is_dir():
            flag.touch()


def notes_due(context: GateContext, event: HookEvent) -> list[PersonAnswer]:
    """Those that this hook can pass on. They stay due until `mark_delivered`."""
    if event.agent:
        return []
    repository, root = context.repository, str(context.repository.root)
    # Taken away before the read, so that a note which comes meanwhile sets it again.
    Path(idle.notes_flag(root)).unlink(missing_ok=True)
    with Ledger(repository.state, repository.project) as ledger:
        answers = list(islice(ANSWER.newest_first(ledger), MAX_ANSWERS))
        waiting = answers and unheard(answers, islice(DELIVERY.newest_first(ledger), 2 * MAX_ANSWERS))
    if not waiting:
        return []
    place, task = repository.place(), context.task or task_of_branch(repository)
    if here := [note for note in waiting if is_for(note, place, task)]:
        announce([root])
    present = {each.id for _, each in sessions_in(root, within_seconds=KEPT_SECONDS) if not has_left(each)}
    # A session that starts after the note takes the work over. One that was already busy here does not.
    others = set() if event.moment is Moment.START else present - {event.session}
    can_tell = event.hears or event.moment is Moment.STOP
    return [note for note in here if can_tell and note.session not in others][:_NOTES_AT_ONCE]


def mark_delivered(context: GateContext, event: HookEvent, notes: Sequence[PersonAnswer]) -> None:
    repository = context.repository
    with Ledger(repository.state, repository.project) as ledger:
        for note in notes:
            delivery = Delivery(answer=note.id, client=event.client, session=event.session)
            summary = f"the note of {note.actor} has reached {event.client}"
            DELIVERY.write(ledger, delivery, summary, task=note.task, place=note.place)


def in_words(notes: Sequence[PersonAnswer]) -> str:
    lines = []
    for note in notes:
        lines.append(f"{PREFIX} {note.actor} has reviewed this and sends it back: {note.about}")
        lines += [f"- It concerns {some_of(list(note.parts.values()), 8)}"] if note.parts else []
        lines += (f"- Their note: {note.note}").splitlines()
    return "\n".join([*map(inert, lines), WAY_OUT]) if notes else ""
