"""One look at every source of a project. Each is read again only when its stamp has changed."""

import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from couldfail.board.sources import tracked
from couldfail.board.views.checkout import Checkout, read_checkout, read_contract, recorded_root
from couldfail.board.views.history import History
from couldfail.board.views.sources import Memo, SourceReading, Trouble, attempt, troubles_in, value_of
from couldfail.core.errors import UnavailableError
from couldfail.core.readings import Absent, Found, Reading, Unreadable
from couldfail.core.text import some_of
from couldfail.ledger.incremental import ChangedError
from couldfail.ledger.keys import trusted_keys
from couldfail.ledger.stamps import stamp_of
from couldfail.ledger.store import Ledger
from couldfail.pipeline.incidents import store as incident_store
from couldfail.pipeline.incidents.events import INCIDENT
from couldfail.pipeline.incidents.state import IncidentsState
from couldfail.pipeline.lessons import store as lesson_store
from couldfail.pipeline.lessons.presence import KIND as LESSON
from couldfail.pipeline.lessons.state import LessonState
from couldfail.pipeline.stages.logs import find_logs
from couldfail.pipeline.stages.readings import Readings, read
from couldfail.pipeline.stages.records import DRILLED, RECORDED
from couldfail.verification.overrides import ACCEPTED, PAUSE
from couldfail.verification.stored_tasks import CLOSED, PINNED
from couldfail.workspace.project import Project
from couldfail.workspace.state import state_home

T = TypeVar("T")
_RETRY_SECONDS = 30
_NOTES_ON_STAGES = (PINNED.kind, CLOSED.kind, RECORDED.kind, DRILLED, PAUSE, ACCEPTED)


class Watched:
    """What stays in memory of a project."""

    def __init__(self, state: Path, root: Path | None = None) -> None:
        self.id, self.state, self.named_root = state.name, state, root
        self.memo, self.lock = Memo(), threading.Lock()
        self._history: History | None = None
        self._failure: tuple[object, float, str] | None = None

    def root(self) -> Path | None:
        return self.named_root or recorded_root(self.state)

    @contextmanager
    def looking(self, *, thoroughly: bool = False) -> Iterator["Look"]:
        with self.lock:
            try:
                look = Look(self, thoroughly)
                # An entry that lands between two reads can make them disagree.
                if look.troubles() and look.history and look.history.ledger.stamp() != look.history.ledger.read_at:
                    look = Look(self, thoroughly)
                yield look
                look.closing_sources = look.sources()
            finally:
                if self._history:
                    self._history.ledger.close()

    def history(self, thoroughly: bool) -> History:
        trusted = trusted_keys(state_home())
        kept, self._history = self._history, None
        if kept and kept.ledger.trusted == trusted:
            try:
                return self._refreshed(kept, thoroughly)
            except ChangedError:
                del kept
        fresh = History(self.state, trusted)
        stamp = fresh.ledger.stamp(), trusted
        # Finding the damage in a long ledger takes seconds.
        if self._failure and self._failure[0] == stamp and time.monotonic() < self._failure[1]:
            raise UnavailableError(self._failure[2])
        try:
            return self._refreshed(fresh, thoroughly)
        except UnavailableError as error:
            self._failure = (stamp, time.monotonic() + _RETRY_SECONDS, str(error)) if fresh.ledger.length else None
            raise

    def _refreshed(self, history: History, thoroughly: bool) -> History:
        with history.ledger:
            history.refresh(thoroughly=thoroughly)
        self._history = history
        return history


class Look:
    """A source that is None here is in `readings` as absent or unreadable, or depends on one that is."""

    def __init__(self, project: Watched, thoroughly: bool) -> None:
        self.project, self.memo = project, project.memo
        self.readings: dict[str, Reading[Any]] = dict.fromkeys(SourceReading, Absent())
        self.closing_sources: dict[str, Reading[Any]] = {}
        """Once the look has ended."""
        root = self.take(SourceReading.CHECKOUT, project.root)
        self.checkout = (
            self.take(SourceReading.CHECKOUT, lambda: read_checkout(root, project.state, self.memo)) if root else None
        )
        self.root = root if root and root.is_dir() else None
        self.history = history = self.take(SourceReading.LEDGER, lambda: project.history(thoroughly))
        self.incidents = self.take(SourceReading.INCIDENTS, lambda: self._incidents(history)) if history else None
        self.lessons = self.take(SourceReading.LESSONS, lambda: self._lessons(history)) if history else None
        self.tracked = self.take(SourceReading.TASKS, self._tracked)
        self.stages: Readings | None = None
        if here := self.root:
            self.take(SourceReading.CONTRACT, lambda: read_contract(here, self.memo))
        if self.checkout and history:
            self._read_stages(self.checkout, history)

    def take(self, source: str, read: Callable[[], T | None]) -> T | None:
        reading = attempt(read)
        if not isinstance(self.readings.get(source), Unreadable):
            self.readings[source] = Absent() if isinstance(reading, Found) and reading.value is None else reading
        return value_of(reading)

    @property
    def version(self) -> object:
        """Of the ledger and its receipts."""
        return self.history.version if self.history else None

    def check_the_rest(self) -> None:
        """What a large project has looked at a part at a time, and "All clear" would rest on."""
        self.history = self.history and self.take(SourceReading.LEDGER, lambda: self.project.history(thoroughly=True))

    def sources(self) -> dict[str, Reading[Any]]:
        """With the receipts as they stand after the page has read those that it shows."""
        readings = dict(self.readings)
        if self.history:
            readings[SourceReading.RECEIPTS] = self.history.receipt_index.reading()
            readings[SourceReading.LEDGER] = readings[SourceReading.LEDGER] if self.history.ledger.length else Absent()
            if strangers := self.history.ledger.strangers:
                keys = some_of([key[:16] for key in strangers])
                why = f"{strangers.total()} of its entries are not shown, as their keys are not trusted here: {keys}"
                readings[SourceReading.LEDGER] = Unreadable(f"{why}. Add those that you trust to `keys/trusted.pub`")
        for source in self.tracked.sources if self.tracked else ():
            # What stands in for a tracker may lack a gate that the tracker has.
            doubted = source.caveat and not isinstance(source.reading, Unreadable)
            readings[source.name] = Unreadable(str(source.caveat)) if doubted else source.reading
        return readings

    def troubles(self) -> list[Trouble]:
        return troubles_in(self.sources().items())

    def read_stages(self, tasks: Collection[str | None], *, every_attempt: bool = False) -> Readings:
        """As `resume` and `gates` do, with the receipts of these tasks alone."""
        assert self.checkout and self.history
        ledger = self.history.excerpt(tasks)
        return read(self.checkout.repository, ledger, tree=self.checkout.tree, history=every_attempt, among=set(tasks))

    def _incidents(self, history: History) -> IncidentsState:
        project = Project(self.project.id, self.project.state, None)
        stamp = self._journal_stamp(history, INCIDENT.kind)
        return self.memo(INCIDENT.kind, stamp, lambda: incident_store.IncidentStore(project, history.ledger).state)

    def _lessons(self, history: History) -> list[LessonState] | None:
        if self.checkout is None:
            if history.ledger.kept(LESSON):
                raise UnavailableError("they cannot be read without the project's checkout")
            return None
        repository, stamp = self.checkout.repository, (self._journal_stamp(history, LESSON), self.checkout)
        return self.memo(LESSON, stamp, lambda: lesson_store.LessonStore(repository, history.ledger).lessons)

    def _journal_stamp(self, history: History, kind: str) -> tuple[Ledger, int, object]:
        return history.ledger, len(history.ledger.kept(kind)), stamp_of(self.project.state / f"{kind}s.newest")

    def _tracked(self) -> tracked.Tracked | None:
        root = self.root
        return self.memo("tracked", (root, tracked.stamp(root)), lambda: tracked.read_tracked(root)) if root else None

    def _read_stages(self, checkout: Checkout, history: History) -> None:
        stamp = checkout, history.ledger, [len(history.ledger.kept(kind)) for kind in _NOTES_ON_STAGES]

        def current() -> Readings:
            # Which logs there are is known only from a first reading. Their stamps must be older than the second.
            known = self.memo("pipelines", stamp, lambda: self.read_stages(()))
            if not any(pipeline.spec.logs for pipeline in known.logs):
                return known
            found = [find_logs(pipeline, checkout.repository.root) for pipeline in known.logs]
            stamps = [([(path, stamp_of(path)) for path in paths], alarms) for paths, alarms in found]
            return self.memo("stages", (stamp, stamps), lambda: self.read_stages(()))

        reading = attempt(current)
        if isinstance(reading, Unreadable):
            self.readings[SourceReading.CONTRACT] = reading
            return
        self.stages, logs = reading.value, [each.logs for each in reading.value.logs.values()]
        if alarms := list(dict.fromkeys(str(alarm) for each in logs for alarm in each.alarms)):
            self.readings[SourceReading.LOGS] = Unreadable(some_of(alarms))
        elif any(each.said for each in logs):
            self.readings[SourceReading.LOGS] = Found(logs)
