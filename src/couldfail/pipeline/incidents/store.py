"""A project's incidents, read from and appended to its ledger."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from couldfail.core.errors import UsageError
from couldfail.core.text import one_line
from couldfail.ledger.keys import PublicKey
from couldfail.ledger.store import Ledger
from couldfail.pipeline.incidents.events import INCIDENT, Act, IncidentEvent
from couldfail.pipeline.incidents.state import Incident, IncidentsState, fold
from couldfail.pipeline.journal import Journal, actor_or_user, fit
from couldfail.workspace.project import Project, project_at

PREFIX = "INC-"


class IncidentStore:
    def __init__(
        self, project: Project, ledger: Ledger, actor: str | None = None, also_trusted: Sequence[PublicKey] = ()
    ) -> None:
        self.project, self.ledger, self._actor = project, ledger, actor
        self._journal = Journal(ledger, INCIDENT)
        self._events = self._journal.events(also_trusted)
        self.state: IncidentsState = fold(self._events)

    def find(self, name: str) -> Incident | None:
        """In any case, and `INC-7` also as `7` or `#7`."""
        known = {each.casefold(): incident for each, incident in self.state.incidents.items()}
        name = name.strip().casefold()
        number = re.fullmatch(r"(?:inc-?|#)?0*([0-9]+)", name)
        return known.get(name) or (known.get(f"{PREFIX}{number[1]}".casefold()) if number else None)

    def require(self, name: str) -> Incident:
        if incident := self.find(name):
            return incident
        raise UsageError(
            f"this project has no incident {one_line(name, 80)!r}; `couldfail incident list` shows them, "
            "and `incident add` reports one"
        )

    def append(self, act: Act, **fields: Any) -> None:
        event = IncidentEvent(version=INCIDENT.version, event=act, actor=actor_or_user(self._actor), **fields)
        event = replace(
            event,
            text=fit(event.text),
            details=fit(event.details),
            observed=tuple(filter(None, map(fit, event.observed))),
            inferred=tuple(filter(None, map(fit, event.inferred))),
        )
        about = event.receipt.name if event.receipt else ""
        summary = ": ".join(filter(None, (f"{event.incident or ''} {act}".strip(), about, one_line(event.text))))
        self._events.append(self._journal.append(summary, event))
        self.state = fold(self._events)


@contextmanager
def reading(place: Path | Project, also_trusted: Sequence[PublicKey] = ()) -> Iterator[IncidentStore]:
    project = place if isinstance(place, Project) else project_at(place)
    with Ledger(project.state, project.name) as ledger:
        yield IncidentStore(project, ledger, None, also_trusted)


@contextmanager
def writing(place: Path | Project, actor: str | None = None) -> Iterator[IncidentStore]:
    """One writer at a time, so that an id is given once and no receipt slips in between a decision and its entry."""
    project = place if isinstance(place, Project) else project_at(place)
    with Ledger(project.state, project.name) as ledger, ledger.alone("incidents"):
        yield IncidentStore(project, ledger, actor)
