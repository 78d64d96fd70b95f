"""Reads the events that the probes for jest, vitest, mocha and node:test write (see probes/js/session.cjs)."""

import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial

from msgspec import Struct

from couldfail.core.cases import Case, Results, Status
from couldfail.core.readings import Reading
from couldfail.runners.plan import RunFolder
from couldfail.runners.probe_logs import OUTSIDE_TESTS, Copy, headline, numbered, read_logs

_FRAME = re.compile(r"^\s+at .*(:\d+|\))$", re.M)
_THROWN = re.compile(r"^[ \t]*(\w*(?:Error|Exception))(?: \[\w+\])?:", re.M)
_TITLE = re.compile(r"""(?:\b(?:it|test|specify)(?:\.\w+)*|[)`])\(\s*(['"`])((?:\\.|(?!\1)[^\\\n])*)\1""")
_BUILD_FOLDER = re.compile(r"(^|/)\.?(?:dist|build|out|lib|compiled)(?:[-_]\w+)?/")


class NodeEvent(Struct):
    event: str
    file: str = ""
    project: str = ""
    key: str = ""
    """Identifies a test within its file. A later event replaces an earlier one."""
    titles: list[str] = []
    status: Status | None = None
    line: int | None = None
    message: str = ""
    detail: str = ""
    seconds: float = 0.0
    retries: int = 0
    alike_repeats: int | None = None
    """Zero if it was repeated and the results differed."""


@dataclass
class _File:
    tests: dict[str, NodeEvent] = field(default_factory=dict)
    errors: list[NodeEvent] = field(default_factory=list)
    opened: bool = False
    closed: bool = False
    crash: NodeEvent | None = None
    """The file's own process ended with a failure."""


def read_events(folder: RunFolder, runner: str) -> Reading[Results]:
    return read_logs(folder, runner, NodeEvent, partial(_interpret, runner))


def _interpret(runner: str, events: list[NodeEvent], copy: Copy) -> Results:
    files = _by_file(events)
    projects: dict[str, set[str]] = defaultdict(set)
    for path, project in files:
        projects[path].add(project)
    cases: list[Case] = []
    unfinished: list[Case] = []
    incomplete = None
    for (path, project), file in sorted(files.items()):
        source = _Source(copy, path, f" [{project}]" if project and len(projects[path]) > 1 else "")
        tests = numbered(source.case(test) for test in file.tests.values())
        finished = [case for case, test in zip(tests, file.tests.values(), strict=True) if test.status]
        errors = file.errors
        if file.crash and not (errors and finished) and not any(case.red for case in finished):
            errors = [*errors, file.crash]
        cases += finished
        if errors:
            cases.append(source.failure(errors, loaded=bool(finished) or not path))
        elif file.closed and not tests:
            cases.append(source.empty())
        never_loaded = not finished and (file.errors or (file.crash and not tests))
        if not never_loaded:
            running = [case for case, test in zip(tests, file.tests.values(), strict=True) if not test.status]
            unfinished += running
            if running or (file.opened and not file.closed and not (file.errors and file.crash)):
                incomplete = incomplete or f"{source.path} ended before all of its tests had run"
    if not any(event.event == "end" for event in events):
        incomplete = incomplete or f"{runner} stopped before the end of its run"
    return Results(format=runner, cases=tuple(cases), incomplete=incomplete, unfinished=tuple(unfinished))


def _by_file(events: list[NodeEvent]) -> dict[tuple[str, str], _File]:
    files: dict[tuple[str, str], _File] = defaultdict(_File)
    for event in events:
        if event.event in ("start", "end"):
            continue
        file = files[event.file, event.project]
        match event.event:
            case "open":
                file.opened = True
            case "close":
                file.closed = True
            case "test":
                file.tests[event.key] = event
            case "drop":
                file.tests.pop(event.key, None)
            case "reset":
                file.tests.clear()
            case "error":
                file.errors.append(event)
            case "crash":
                file.crash = event
    return files


class _Source:
    """Turns one file's events into cases."""

    def __init__(self, copy: Copy, path: str, label: str) -> None:
        self.copy = copy
        self.label = label
        self.path = _before_build(copy, copy.relative(path)) if path else ""
        text = copy.text(self.path)
        self.lines: dict[str, list[int]] = defaultdict(list)
        line, offset = 1, 0
        for call in _TITLE.finditer(text):
            line += text.count("\n", offset, call.start())
            offset = call.start()
            self.lines[re.sub(r"\\(.)", r"\1", call[2])].append(line)

    def case(self, test: NodeEvent) -> Case:
        # Without a source map a runner counts lines in compiled code, so the title's own line is trusted more.
        lines = self.lines.get(test.titles[-1]) if test.titles else None
        return Case(
            name=" > ".join(test.titles) + self.label,
            status=test.status or Status.ERROR,
            suite=self.path,
            file=self.path or None,
            line=min(lines, key=lambda line: abs(line - (test.line or 0))) if lines else test.line,
            message=self._message(test.message) if test.status else "did not finish",
            detail=self.copy.clean(test.detail),
            seconds=test.seconds,
            failed_attempts=test.retries,
            alike_repeats=test.alike_repeats or 0,
            repeats_differed=test.alike_repeats == 0,
        )

    def failure(self, errors: list[NodeEvent], *, loaded: bool) -> Case:
        first = errors[0]
        thrown = _THROWN.search(text := self.copy.clean(first.message or first.detail))
        return Case(
            name=OUTSIDE_TESTS + self.label if loaded else "",
            status=Status.ERROR,
            suite=self.path,
            file=self.path or None,
            message=self._message(text[thrown.start() :] if thrown else text),
            detail=self.copy.clean("\n\n".join(error.detail or error.message for error in errors)),
            whole_file=not loaded,
        )

    def empty(self) -> Case:
        return Case(
            name="", status=Status.SKIPPED, suite=self.path, file=self.path, message="ran no test", whole_file=True
        )

    def _message(self, text: str) -> str:
        message = headline(_FRAME.split(self.copy.clean(text), maxsplit=1)[0])
        return re.sub(r"^(\w+) \[\w+\]:", r"\1:", message)


def _before_build(copy: Copy, path: str) -> str:
    """The TypeScript file behind a test that runs from a build folder."""
    stem, suffix = posixpath.splitext(path)
    if suffix in (".js", ".mjs", ".cjs") and _BUILD_FOLDER.search(stem):
        for folder in ("src/", "", "test/", "tests/"):
            source = _BUILD_FOLDER.sub(rf"\g<1>{folder}", stem, count=1) + suffix.replace("js", "ts")
            for candidate in (source, f"{source}x"):
                if copy.has(candidate):
                    return candidate
    return path
