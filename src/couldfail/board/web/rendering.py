"""Templates, and where their charts' bars go. Everything that they print is escaped."""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from couldfail.board.views.anchors import anchor_of
from couldfail.board.views.receipt import Shown
from couldfail.board.views.sources import Trouble
from couldfail.board.views.stats import Day
from couldfail.core.plain_words import EVIDENCE, OUTCOMES, REASONS, RUNGS
from couldfail.core.seriousness import lead
from couldfail.core.text import plural, some_of
from couldfail.core.units import headline
from couldfail.core.witnesses import invitation, pinning_lines

_MAX_BARS = 8


class Piece(NamedTuple):
    verdict: str
    top: float
    height: float


class Column(NamedTuple):
    day: Day
    left: float
    width: float
    pieces: list[Piece]


def columns(days: Sequence[Day]) -> tuple[list[Column], int]:
    """With the count at the top of the axis, which is even so that its half is whole."""
    most = max(day.supported + day.unverified + day.contradicted for day in days)
    ceiling, step = max(most + most % 2, 2), 100 / len(days)
    drawn = []
    for place, day in enumerate(days):
        top, pieces = 100.0, []
        for verdict in ("supported", "unverified", "contradicted"):
            if height := 100 * getattr(day, verdict) / ceiling:
                top -= height
                pieces.append(Piece(verdict, round(top, 2), round(height, 2)))
        drawn.append(Column(day, round((place + 0.14) * step, 2), round(0.72 * step, 2), pieces))
    return drawn, ceiling


def bars(counts: Mapping[str, int]) -> list[tuple[str, int, float]]:
    """`counts` has the largest first."""
    rows = list(counts.items())
    if len(rows) > _MAX_BARS:
        rest = rows[_MAX_BARS - 1 :]
        rows = [*rows[: _MAX_BARS - 1], (f"{len(rest)} others", sum(count for _, count in rest))]
    most = max((count for _, count in rows), default=1)
    return [(name, count, round(100 * count / most, 2)) for name, count in rows]


STATIC = Path(__file__).with_name("static")
_LABELS = {
    "gate": "Awaiting approval",
    "gave-up": "Gate gave up",
    "not_done": "Gate gave up",
    "fake_done_detected": "False “done”",
    "unproven": "Done, no supported receipt",
    "none": "No verdict",
    "overruled": "Done, though rejected",
    "tasks-gone": "Tasks are gone",
    "answer": "Answered",
    "blind-spot": "No test sees this",
    "function-unseen": "No test sees this",
    "mutant-survived": "No test notices an edit",
    "behaviour-changed": "Behaves differently",
    "test-retired": "Test removed",
}


def render(template: str, **context: object) -> bytes:
    return _environment().get_template(template).render(context).encode(errors="replace")


def as_one_file(receipt: Shown, troubles: list[Trouble]) -> bytes:
    """With no script and no link. Its policy allows the one style sheet, by its digest."""
    style = (STATIC / "board.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return render("file.html", data=receipt, troubles=troubles, style=Markup(style), digest=digest, link=None)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"columns": columns, "bars": bars, "plural": plural, "some_of": some_of}
    environment.globals |= {"EVIDENCE": EVIDENCE, "OUTCOMES": OUTCOMES, "REASONS": REASONS, "RUNGS": RUNGS}
    environment.filters |= {"headline": headline, "label": _label, "prose": _prose, "when": _when, "pretty": _pretty}
    environment.filters |= {"invitation": invitation, "pinning_lines": pinning_lines, "anchor": anchor_of, "lead": lead}
    return environment


def _label(word: str) -> str:
    return _LABELS.get(word) or word.replace("_", " ").replace("-", " ").capitalize()


def _prose(text: str) -> Markup:
    """Backticks are the only markup that is honoured."""
    parts = text.split("`")
    if len(parts) % 2 == 0:
        return escape(text)
    return Markup().join(Markup("<code>%s</code>") % part if place % 2 else part for place, part in enumerate(parts))


def _when(time: str) -> Markup:
    return Markup('<time datetime="%s">%s UTC</time>') % (time, time[:16].replace("T", " "))


def _pretty(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)[:20_000]
