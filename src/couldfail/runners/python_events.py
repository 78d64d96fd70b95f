"""Reads what the Python probes wrote during a run."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from couldfail.core.cases import Case, Results, Status, merged
from couldfail.core.readings import Absent, Found, Reading, Unreadable
from couldfail.core.text import plural
from couldfail.runners.plan import RunFolder
from couldfail.workspace.process import MAX_LOG_BYTES
from couldfail.workspace.reading import RefusedFileError, read_limited

_BYTECODE = re.compile(r"/__pycache__/([^/.]+)\.[^/]+\.pyc$")
_KERNEL_FILES = re.compile(r"/(proc|sys|dev(?!/shm))/")


class PythonEvent(msgspec.Struct):
    event: str
    file: str | None = None
    name: str = ""
    line: int | None = None
    status: Status = Status.SKIPPED
    message: str = ""
    detail: str = ""
    seconds: float = 0.0
    failed_attempts: int = 0
    alike_repeats: int = 0
    tests: list[tuple[str, str]] = []
    why: str = ""
    optimized: bool = False
    number: int = 0
    fate: str = ""
    killer: Case | None = None

    def case(self) -> Case:
        return Case(
            suite=self.file or "",
            name=self.name,
            status=self.status,
            file=self.file or None,
            line=self.line,
            message=self.message,
            detail=self.detail,
            seconds=self.seconds,
            failed_attempts=self.failed_attempts,
            whole_file=not self.name,
        )


def events_in(path: Path) -> Iterator[PythonEvent]:
    decoder = msgspec.json.Decoder(PythonEvent)
    # What follows the last line end was torn by a kill. The missing `finish` event tells of that.
    return map(decoder.decode, read_limited(path, MAX_LOG_BYTES).split(b"\n")[:-1])


def read_results(folder: RunFolder, runner: str) -> Reading[Results]:
    outputs = folder.outputs(runner)
    if not outputs:
        return Absent()
    try:
        sessions = [_session(list(events_in(path)), runner) for path in outputs]
    except (msgspec.DecodeError, UnicodeError, RecursionError, RefusedFileError) as error:
        return Unreadable(f"the record of the {runner} run is damaged: {error}")
    return Found(merged(sessions))


def _session(events: list[PythonEvent], runner: str) -> Results:
    # Each xdist worker reports the same file that does not load.
    cases = tuple(dict.fromkeys(event.case() for event in events if event.event == "case"))
    ended = {(case.suite, case.name) for case in cases}
    begun = {(event.file, event.name): event for event in events if event.event == "begin"}
    repeats = {(event.file, event.name): event.alike_repeats for event in events if event.event == "repeated"}
    cases = tuple(
        case
        if (alike := repeats.get((case.file, case.name))) is None
        else replace(case, alike_repeats=alike, repeats_differed=not alike)
        for case in cases
    )
    missing = {test for event in events for test in event.tests} - ended
    interruption = next((event.why for event in events if event.event == "interrupted"), None)
    finished = any(event.event == "finish" for event in events)
    if any(event.optimized for event in events):
        incomplete = "Python ran with -O, which turns assertions off"
    elif missing or interruption or not finished:
        left = f"with {plural(len(missing), 'test')} not run" if missing else "before its end"
        incomplete = f"{runner} stopped {left}" + (f" ({interruption})" if interruption else "")
    else:
        incomplete = None
    unfinished = tuple(event.case() for key, event in begun.items() if key not in ended)
    return Results(format=runner, cases=cases, incomplete=incomplete, unfinished=unfinished)


def read_mutants(folder: RunFolder) -> tuple[PythonEvent, ...]:
    return tuple(event for path in folder.outputs("pytest") for event in events_in(path) if event.event == "mutant")


def read_installed(folder: RunFolder) -> list[str]:
    """The interpreters that ran tests, their package folders, and what any probe saw being read outside the tree.

    A path is relative where it is the scratch copy's version of an installed file.
    """
    lines = dict.fromkeys(_BYTECODE.sub(r"/\1.py", line) for line in _lines(folder.path / "installed"))
    paths = [line for line in lines if line.startswith("/") and "\0" not in line and not _KERNEL_FILES.match(line)]
    # Python reads these before it loads the probe.
    paths += [str(file) for site in paths if site.endswith("-packages") for file in Path(site).glob("*.pth")]
    root, real = folder.plan.root, cache(os.path.realpath)

    def placed(path: str) -> str:
        if not path.startswith(f"{root}/"):
            return path
        # The copy has links to environments, and to packages that lie beside the checkout.
        parent, name = os.path.split(path)
        return os.path.join(real(parent), name).removeprefix(f"{real(root)}/")

    return list(dict.fromkeys(map(placed, paths)))


def _lines(path: Path) -> list[str]:
    return path.read_text(errors="replace").split("\n")[:-1] if path.exists() else []
