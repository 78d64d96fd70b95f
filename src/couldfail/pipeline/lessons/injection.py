"""The text that agents get, from the ledger or from the trial that they run in."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from couldfail.core.errors import UnavailableError
from couldfail.core.text import plural, some_of
from couldfail.ledger.encoding import NOT_DECODABLE
from couldfail.pipeline.lessons.presence import TRIAL_VARIABLE
from couldfail.pipeline.lessons.schema import Lesson, as_line
from couldfail.pipeline.lessons.store import reading
from couldfail.workspace.git import Repository
from couldfail.workspace.reading import MAX_NAMED_BYTES, read_limited

MOST_CHARACTERS = 6000
"""Claude Code takes 10,000 from a hook, and the briefing has other sources."""

Lessons = dict[str, Lesson]
"""By id, in the order in which they get room."""


class Injection(Struct, frozen=True):
    text: str
    lessons: Lessons
    left_out: tuple[str, ...]


def injection_for(repository: Callable[[], Repository], agent: Sequence[str] = ()) -> Injection:
    """`agent` has the names that one agent goes by. Without any, the lessons for all agents are given."""
    if trial := os.environ.get(TRIAL_VARIABLE):
        lessons = _on_trial(Path(trial))
    else:
        with reading(repository()) as store:
            lessons = {each.id: each.lesson for each in store.active}
    return compose({name: each for name, each in lessons.items() if not agent or each.is_for(tuple(agent))})


def compose(lessons: Lessons) -> Injection:
    """A lesson is given whole or not at all, since half of one may say the opposite."""
    parts, given, left_out = ["Lessons approved for this project:"], {}, []
    room = MOST_CHARACTERS - 300
    for name, lesson in lessons.items():
        audience = f" (for {', '.join(lesson.agents)})" if lesson.agents else ""
        part = f"- {name}{audience}\n  Symptom: {as_line(lesson.symptom)}\n  Fix: {as_line(lesson.fix)}"
        if len(part) < room:
            parts.append(part)
            given[name], room = lesson, room - len(part) - 1
        else:
            left_out.append(name)
    if left_out:
        parts.append(
            f"Left out for lack of room: {plural(len(left_out), 'older lesson')} ({some_of(left_out, 10)}). "
            "`couldfail lesson show ID` prints one."
        )
    return Injection("\n".join(parts) if lessons else "", given, tuple(left_out))


def _on_trial(file: Path) -> Lessons:
    try:
        return msgspec.json.decode(read_limited(file, MAX_NAMED_BYTES), type=Lessons)
    except (OSError, *NOT_DECODABLE) as error:
        raise UnavailableError(f"{TRIAL_VARIABLE} names no running eval's lessons, so unset it: {error}") from error
