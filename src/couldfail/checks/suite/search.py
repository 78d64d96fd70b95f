"""Runs the affected tests in growing batches, so that a failure is met early."""

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from couldfail.core.cases import Case, Status
from couldfail.core.text import plural, some_of
from couldfail.engine.affected_tests import Candidate
from couldfail.engine.suite_run import SuiteRun
from couldfail.runners.plan import Selection

_FIRST_SECONDS, _FIRST_SECONDS_COLD = 0.25, 2.0
_FIRST_FILES = 3
_GROWTH = 4
_SECONDS_A_FILE = 0.5
"""The guess for one that has never run."""


@dataclass
class Search:
    candidates: Iterator[Candidate]
    edited: Sequence[str]
    """The files of tests that the work has changed. They lead the first batch, whole."""
    is_warm: bool
    first: Selection | None = None
    """The first batch, on which the controls are tried."""
    passed: set[str] = field(default_factory=set)
    """The ids of tests."""
    excused: set[str] = field(default_factory=set)
    """The ids of those that failed, and not by the work."""
    _waiting: deque[Candidate] = field(default_factory=deque)
    _batch: list[Candidate] = field(default_factory=list)
    _done: set[tuple[str, str]] = field(default_factory=set)
    _allowance: float = 0
    _files: int = _FIRST_FILES

    def _peek(self) -> Candidate | None:
        while self._waiting or self._fill():
            if not self._is_done(self._waiting[0]):
                return self._waiting[0]
            self._waiting.popleft()
        return None

    @property
    def has_more(self) -> bool:
        return self._peek() is not None

    def _fill(self) -> bool:
        if candidate := next(self.candidates, None):
            self._waiting.append(candidate)
        return candidate is not None

    def _is_done(self, candidate: Candidate) -> bool:
        return (candidate.file, "") in self._done or candidate[:2] in self._done

    def next_batch(self, seconds_left: float) -> Selection:
        """Empty once every affected test has run."""
        self._allowance = self._allowance or (_FIRST_SECONDS if self.is_warm else _FIRST_SECONDS_COLD)
        self._batch = [Candidate(path) for path in self.edited] if self.first is None else []
        files, room = {each.file for each in self._batch}, min(self._allowance, seconds_left)
        while candidate := self._peek():
            room -= _SECONDS_A_FILE if candidate.seconds is None else candidate.seconds + 0.002
            if self._batch and (room < 0 or len(files | {candidate.file}) > self._files + len(self.edited)):
                break
            files.add(candidate.file)
            self._batch.append(self._waiting.popleft())
        selection = selection_of(self._batch)
        self.first = selection if self.first is None else self.first
        return selection

    def note(self, run: SuiteRun) -> None:
        """What a failure kept from running comes first in the next batch."""
        self.note_cases(run.cases)
        if run.complete and not run.red:
            self._done.update(each[:2] for each in self._batch)
        start_up = run.seconds - sum(case.seconds for case in run.cases)
        self._allowance, self._files = _GROWTH * max(self._allowance, start_up), _GROWTH * self._files
        self._waiting.extendleft(reversed(self._batch))
        self._batch = []

    def note_cases(self, cases: Collection[Case]) -> None:
        self.passed.update(case.id for case in cases if case.status is Status.PASSED)
        self._done.update((case.file, case.name.partition("[")[0]) for case in cases if case.file and case.name)

    def pass_over(self, selection: Selection) -> None:
        self._done.update((file, name) for file, names in selection.items() for name in names or ("",))

    def progress(self) -> str:
        """What has run and what remains, for a sentence."""
        left = [each for each in (*self._batch, *self._waiting, *self.candidates) if not self._is_done(each)]
        self._waiting, self._batch = deque(left), []
        return progress(len(self.passed), len(self.excused), list(dict.fromkeys(each.file for each in left)))


def selection_of(batch: Sequence[Candidate]) -> Selection:
    names: dict[str, set[str]] = {}
    for candidate in batch:
        names.setdefault(candidate.file, set()).add(candidate.name)
    return {file: None if "" in some else tuple(sorted(some)) for file, some in names.items()}


def progress(passed: int, excused: int, files_left: Sequence[str]) -> str:
    failed = f", and {excused} failed for other reasons than the work" if excused else ""
    if files_left:
        remain = f"still to run: {some_of(files_left)} ({plural(len(files_left), 'affected test file')})"
        return f"{plural(passed, 'affected test')} passed{failed}; {remain}"
    if not (passed or excused):
        return "no test is known to be affected"
    return f"every affected test has run: {passed} passed{failed}"
