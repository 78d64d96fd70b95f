"""One look at every source of a project. Each is read again only when its stamp has changed."""

import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from couldfail.board.decisions import DECISION, Decided, rejections_in
from couldfail.board.sources import tracked
from couldfail.board.sources.lost_tasks import lost_tasks
from couldfail.board.views.checkout import Checkout, read_checkout, read_contract, recorded_root
from couldfail.board.views.history import History
from couldfail.board.views.kept_history import KeptHistory
from couldfail.board.views.sources import Memo, SourceReading, Trouble, attempt, troubles_in, value_of
from couldfail.board.views.worktrees import Worktrees
from couldfail.core.errors import UnavailableError
from couldfail.core.places import Place
from couldfail.core.readings import Absent, Found, Reading, Unreadable
from couldfail.core.secrets import mask
from couldfail.core.text import one_line, some_of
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
from couldfail.workspace.known_secrets import known_secrets
from couldfail.workspace.project import Project

T = TypeVar("T")
_NO_LOSS: dict[str, int] = {}
"""Always the same object, as the inbox is kept for as long as its parts are."""
_NOTES_ON_STAGES = (PINNED.kind, CLOSED.kind, RECORDED.kind, DRILLED, PAUSE, ACCEPTED)


class Count(NamedTuple):
    """Of the items that wait."""

    waiting: int
    degraded: bool
    stamp: object
    time: float


class Watched:
    """What stays in memory of a project."""

    def __init__(self, state: Path, root: Path | None = None) -> None:
        self.id, self.state, self.named_root = state.name, state, root
        self.memo, self.lock = Memo(), threading.Lock()
        self.history = KeptHistory(state)
        self.count: Count | None = None

    def root(self) -> Path | None:
        return self.named_root or recorded_root(self.state)

    def stamp(self) -> object:
        """Cheap, and differs once the ledger or a task source may have changed."""

        def read() -> object:
            root = self.root()
            with Ledger(self.state, self.id) as ledger:
                return ledger.storage.stamp(), root and root.is_dir() and tracked.stamp(root)

        return attempt(read)

    @contextmanager
    def looking(self, *, thoroughly: bool = False, partial: bool = False) -> Iterator["Look"]:
        """A `partial` look has only the newest entries, and does not wait for the first read of the rest."""
        if not partial:
            self.history.read_once()
        with self.lock:
            look = Look(self, thoroughly, is_partial=partial)
            try:
                # An entry that lands between two reads can make them disagree.
                if look.troubles() and look.history and look.history.ledger.stamp() != look.history.ledger.read_at:
                    look.close()
                    look = Look(self, thoroughly, is_partial=partial)
                yield look
                look.closing_sources = look.sources()
            finally:
                look.close()


class Look:
    """A source that is None here is in `readings` as absent or unreadable, or depends on one that is."""

    def __init__(self, project: Watched, thoroughly: bool, *, is_partial: bool = False) -> None:
        self.project, self.memo, self.is_partial = project, project.memo, is_partial
        self.readings: dict[str, Reading[Any]] = dict.fromkeys(SourceReading, Absent())
        self.closing_sources: dict[str, Reading[Any]] = {}
        """Once the look has ended."""
        root = self.take(SourceReading.CHECKOUT, project.root)
        self.checkout = (
            self.take(SourceReading.CHECKOUT, lambda: read_checkout(root, project.state, self.memo)) if root else None
        )
        self.root = root if root and root.is_dir() else None
        self.worktrees = Worktrees(self.checkout, project.state, self.memo) if self.checkout else None
        read_history = project.history.newest if is_partial else lambda: project.history.current(thoroughly=thoroughly)
        self.history = self.take(SourceReading.LEDGER, read_history)
        # A part of their events would give a wrong state.
        history = None if is_partial else self.history
        self.incidents = self.take(SourceReading.INCIDENTS, lambda: self._incidents(history)) if history else None
        self.lessons = self.take(SourceReading.LESSONS, lambda: self._lessons(history)) if history else None
        self.tracked = self.take(SourceReading.TASKS, self._tracked)
        self.lost_tasks = self.take(SourceReading.TASKS, self._lost_tasks) or _NO_LOSS
        self.rejections = self.take("decisions", self._rejections) or {}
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

    def present_tree(self, place: Place | None) -> str | None:
        """Of that branch's work as it is now. None if it is gone."""
        return self.worktrees.tree_of(place) if self.worktrees else None

    def secrets(self, place: Place | None) -> list[str]:
        """A worktree has credential files of its own."""
        own = self.worktrees.root_of(place) if self.worktrees and place else None
        return [secret for root in dict.fromkeys((self.root, own or self.root)) for secret in known_secrets(root)]

    def goal_of(self, task: str | None) -> str:
        """As it was opened, or else as its tracker calls it."""
        opened = self.history.tasks.get(task or "") if self.history else None
        listed = self.tracked.tasks if self.tracked else ()
        titles = self.memo.of_these("titles", (listed,), lambda: {each.id.casefold(): each.title for each in listed})
        return one_line(mask((opened and opened.goal) or titles.get((task or "").casefold(), "")), 300)

    def check_the_rest(self) -> None:
        """What a large project has looked at a part at a time, and "All clear" would rest on."""
        self.close()
        kept = self.project.history
        self.history = self.history and self.take(SourceReading.LEDGER, lambda: kept.current(thoroughly=True))

    def close(self) -> None:
        """The next look may be in another thread, which could not use this one's connection."""
        if self.history:
            self.history.ledger.close()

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

    def _lost_tasks(self) -> dict[str, int] | None:
        root, listed, repository = self.root, self.tracked, self.checkout.repository if self.checkout else None
        if root is None or listed is None or isinstance(self.readings[SourceReading.CHECKOUT], Unreadable):
            return None
        return self.memo.of_these(
            "lost tasks",
            (listed, repository),
            lambda: lost_tasks(root, self.project.state, repository, listed.sources[-1]),
        )

    def _rejections(self) -> dict[str, Decided] | None:
        ledger = self.history.ledger if self.history else None
        if ledger is None:
            return None
        return self.memo("rejections", (ledger, len(ledger.kept(DECISION.kind))), lambda: rejections_in(ledger))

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
