"""Lessons, as lines and as JSON."""

from collections.abc import Iterator, Sequence

from msgspec.structs import asdict

from couldfail.core.text import one_line
from couldfail.pipeline.lessons.state import LessonState


def in_brief(standing: LessonState) -> dict[str, object]:
    first = standing.history[0]
    whose = {"actor": first.actor, "time": first.time}
    return {"id": standing.id, "status": standing.status} | asdict(standing.lesson) | whose


def in_full(standing: LessonState) -> dict[str, object]:
    return in_brief(standing) | {"history": standing.history}


def rows(standings: Sequence[LessonState]) -> Iterator[str]:
    width = max(len(each.id) for each in standings)
    for each in standings:
        words = f"{one_line(each.lesson.symptom, 60)} -> {one_line(each.lesson.fix, 60)}"
        yield f"{each.id:<{width}}  {each.status:<8}  {words}"


def facts(standing: LessonState) -> Iterator[str]:
    lesson, named = standing.lesson, standing.lesson.eval
    fields = {
        "symptom": lesson.symptom,
        "fix": lesson.fix,
        "agents": ", ".join(lesson.agents),
        "eval": named and named.run + (" (lower is better)" if named.lower_is_better else ""),
        "incident": lesson.incident,
    }
    yield from (f"  {name}: {value}" for name, value in fields.items() if value)


def history_lines(standing: LessonState) -> Iterator[str]:
    for event in standing.history:
        about = event.finding.summary if event.finding else event.text
        yield f"{event.entry:>4}  {event.time}  {event.actor}  {event.event}" + (f": {about}" if about else "")
