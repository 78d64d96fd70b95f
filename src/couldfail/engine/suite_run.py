"""What one run of a suite gave, and the cache of those that need not be made again."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

import msgspec

from couldfail.core.cases import Case, Results
from couldfail.core.roles import family_of
from couldfail.runners.families import family_named
from couldfail.runners.plan import Selection
from couldfail.runners.python_events import PythonEvent
from couldfail.runners.reach import Reach
from couldfail.runners.registry import runners_of
from couldfail.runners.replay import Record
from couldfail.runners.runner import Capability
from couldfail.sandbox.refusals import Refusal
from couldfail.workspace.locks import try_lock
from couldfail.workspace.state import write_atomically

_Kept = TypeVar("_Kept")


class SuiteRun(msgspec.Struct, frozen=True, kw_only=True):
    results: Results
    """With no cases and `incomplete` set, where the run left no report."""
    exit_code: int
    seconds: float
    timed_out: bool = False
    setup_failed: bool = False
    """Or its migrations did. No test was then started."""
    whole: bool
    """Whether no selection narrowed it."""
    log: str
    log_sha256: str
    tail: str
    """The end of its output."""
    reach: Reach = {}
    remote_attempts: tuple[str, ...] = ()
    mutants: tuple[PythonEvent, ...] = ()
    replayed: tuple[Record, ...] = ()
    confinement: str
    refusals: tuple[Refusal, ...] = ()
    refused: dict[str, Refusal] = {}
    """The tests that may have failed only for one of them, by id. A broken state's run has them in no other field."""
    in_browser: bool = False
    """Whether it is of a browser suite. Those are too slow for what a runner can do beyond running them."""
    opened_browser: bool = False
    """Whether some of its tests did. No probe sees what runs there."""
    forked: bool = False
    """Whether a warm runner made it."""
    saw_outside_state: bool = False
    """Whether it started from a copy of the user's database, which may hold something else next time."""
    made_environments: bool = False
    """Later runs need those of tox and nox, and may be made in another slot."""

    @property
    def complete(self) -> bool:
        return self.results.incomplete is None

    @property
    def cases(self) -> tuple[Case, ...]:
        return self.results.cases

    @property
    def red(self) -> list[Case]:
        return [case for case in self.cases if case.red]

    def can(self, capability: Capability) -> bool:
        made_by = runners_of(self.results.format)
        return not self.in_browser and len(made_by) == 1 and capability in made_by[0].CAPABILITIES

    def is_of_its_family(self, path: str) -> bool:
        return any(family_of(path) == runner.FAMILY for runner in runners_of(self.results.format))

    @property
    def is_compiled(self) -> bool:
        return any(family_named(runner.FAMILY).compiled for runner in runners_of(self.results.format))

    def by_id(self) -> dict[str, Case]:
        """Where a test ran more than once, a failure stands for it."""
        return {case.id: case for case in sorted(self.cases, key=lambda case: (case.red, case.executed))}


def selecting(cases: Iterable[Case], files: Iterable[str] = ()) -> Selection | None:
    """None, for the whole suite, if a case cannot be picked out."""
    names: dict[str, set[str]] = {}
    whole = set(files)
    for case in cases:
        if case.file is None:
            return None
        names.setdefault(case.file, set()).add(case.name)
        if case.whole_file or case.name.startswith("("):
            whole.add(case.file)
    return {file: None if file in whole else tuple(sorted(names[file])) for file in sorted(whole | names.keys())}


class RunCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, key: str, kind: type[_Kept]) -> _Kept | None:
        try:
            return msgspec.json.decode((self._folder / key).read_bytes(), type=kind)
        except (FileNotFoundError, msgspec.DecodeError):
            return None  # The run is then simply made again.

    def lock_of(self, identity: str) -> Path:
        return self._folder / f"{identity}.lock"

    def seconds_locked(self, identity: str) -> float:
        if not (lock := self.lock_of(identity)).exists():
            return 0
        if held := try_lock(lock):
            held.close()
        return 0 if held else time.time() - lock.stat().st_mtime

    def put(self, key: str, kept: msgspec.Struct) -> None:
        write_atomically(self._folder / key, msgspec.json.encode(kept))
