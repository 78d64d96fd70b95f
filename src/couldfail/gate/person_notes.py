"""Hands an agent the notes with which a person has sent its work back."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

from couldfail.core.text import inert, some_of
from couldfail.core.verdict import Verdict
from couldfail.gate import idle
from couldfail.gate.answers import ANSWER, DELIVERY, Delivery, Listener, PersonAnswer, is_for, unheard
from couldfail.gate.context import GateContext, task_of_branch
from couldfail.gate.events import PREFIX, HookEvent, Moment
from couldfail.gate.left_behind import has_left
from couldfail.gate.messages import WAY_OUT
from couldfail.gate.new_session import KEPT_SECONDS
from couldfail.gate.session import sessions_in
from couldfail.ledger.keys import own_public_keys
from couldfail.ledger.store import Ledger
from couldfail.workspace.state import state_home

MAX_ANSWERS = 200
"""A note with this many answers after it has lapsed."""
_ENTRIES_SEARCHED = 200
_NOTES_AT_ONCE = 2
"""Of 2,000 characters each, since Codex cuts the middle out of a long reason."""


def announce(roots: Iterable[str]) -> None:
    """The next hook in each of these worktrees would else take the short way, which reads no ledger."""
    for flag in (Path(idle.notes_flag(root)) for root in roots):
        if flag.parent.is_dir():
            flag.touch()


def notes_due(context: GateContext, event: HookEvent, *, is_new: bool) -> list[PersonAnswer]:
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
        present = {each.id for _, each in sessions_in(root, within_seconds=KEPT_SECONDS) if not has_left(each)}
        listener = Listener(
            session=event.session,
            place=context.place,
            task=context.task or task_of_branch(repository),
            accounts=[key.id for key in own_public_keys(state_home())],
            is_new=is_new,
            neighbours=present - {event.session},
        )
        due = [note for note in waiting if is_for(note, listener)]
        if due or any(note.session in present for note in waiting):
            announce([root])
        # Work that has passed since is nothing for a newcomer to take over.
        passed = [note for note in due if is_new and note.session != event.session and _has_passed(ledger, note)]
    mark_delivered(context, event, [note for note in passed if note.session not in present], lapsed=True)
    can_tell = event.hears or event.moment is Moment.STOP
    return [note for note in due if can_tell and note not in passed][:_NOTES_AT_ONCE]


def mark_delivered(
    context: GateContext, event: HookEvent, notes: Sequence[PersonAnswer], *, lapsed: bool = False
) -> None:
    repository = context.repository
    for note in notes:
        delivery = Delivery(answer=note.id, client=event.client, session=event.session, lapsed=lapsed)
        end = "has lapsed, as the work has passed" if lapsed else f"has reached {event.client}"
        with Ledger(repository.state, repository.project) as ledger:
            DELIVERY.write(ledger, delivery, f"the note of {note.actor} {end}", task=note.task, place=note.place)


def _has_passed(ledger: Ledger, note: PersonAnswer) -> bool:
    """Whether the last verdict on its work is a newer one, and supported."""
    for entry in ledger.entries(_ENTRIES_SEARCHED, note.task):
        if (
            entry.verdict
            and entry.task == note.task
            and entry.place
            and note.place
            and entry.place.has_the_work_of(note.place)
        ):
            return entry.seq > note.entry and entry.verdict is Verdict.SUPPORTED
    return False


def in_words(notes: Sequence[PersonAnswer]) -> str:
    lines = []
    for note in notes:
        lines.append(f"{PREFIX} {note.actor} has reviewed this and sends it back: {note.about}")
        lines += [f"- It concerns {some_of(list(note.parts.values()), 8)}"] if note.parts else []
        lines += (f"- Their note: {note.note}").splitlines()
    return "\n".join([*map(inert, lines), WAY_OUT]) if notes else ""
