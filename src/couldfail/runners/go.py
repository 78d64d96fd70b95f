"""`go test`."""

import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass, field
from shlex import quote

from msgspec import Struct

from couldfail.core.cases import Case, Results, Status
from couldfail.core.readings import Reading
from couldfail.runners import shims
from couldfail.runners.plan import RunFolder
from couldfail.runners.probe_logs import OUTSIDE_TESTS, Copy, headline, line_at, read_logs
from couldfail.runners.runner import Capability, Project
from couldfail.runners.workspaces.go import members

NAME = "go"
FAMILY = "go"
CAPABILITIES = frozenset({Capability.RECORDS_REACH})
open_session = shims.open_session

_STATUS = {"pass": Status.PASSED, "fail": Status.FAILED, "skip": Status.SKIPPED}
_FRAMING = re.compile(r"^\s*(=== (RUN|PAUSE|CONT|NAME)|--- (PASS|FAIL|SKIP):) .*\n?", re.M)
_PANIC = re.compile(r"^(?:panic|fatal error): (.*?)(?: \[recovered.*\])?$(?=[\s\S]*^goroutine \d+)", re.M)
_LOCATION = re.compile(r"^([ \t]*(?:vet: )?)([^\s:/][^:\n]*\.go)(?=:\d+)", re.M)
_NOT_CODE = re.compile(r"""//.*|/\*[\s\S]*?\*/|`[^`]*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])+'""")
_FUNCTION = re.compile(r"^func\s+((?:Test|Example|Fuzz|Benchmark)\w*)\s*\(([^)]*)", re.M)


class GoEvent(Struct, rename="pascal"):
    """One of `go test -json`, or of the launcher's: launch, package, text, exit."""

    action: str
    package: str = ""
    import_path: str = ""
    failed_build: str = ""
    test: str = ""
    output: str = ""
    elapsed: float = 0.0
    dir: str = ""
    files: list[str] = []
    narrowed: bool = False
    code: int = 0


@dataclass
class _Test:
    output: list[str] = field(default_factory=list)
    running: bool = False
    status: Status | None = None
    seconds: float = 0.0


@dataclass
class _Package:
    listing: GoEvent | None = None
    tests: dict[str, _Test] = field(default_factory=lambda: defaultdict(_Test))
    output: list[str] = field(default_factory=list)
    result: GoEvent | None = None


def detect(project: Project) -> str | None:
    # `./...` stops at the edge of a module, and fails outside one.
    if inside := members(project):
        return "go test " + " ".join(quote("./..." if name == "." else f"./{name}/...") for name in inside)
    return "go test ./..." if project.has("go.mod") else None


def read(folder: RunFolder) -> Reading[Results]:
    return read_logs(folder, NAME, GoEvent, _interpret)


def _interpret(events: list[GoEvent], copy: Copy) -> Results:
    start = copy.relative(events[0].dir) if events else ""
    packages, builds = _gather(events)
    cases: list[Case] = []
    unfinished: list[Case] = []
    incomplete = None
    for path, package in packages.items():
        source = _Source(copy, path, package)
        failed_build = package.result.failed_build if package.result else ""
        build = _relocate(copy, builds.get(failed_build or path, ""), start)
        cases += source.cases(build)
        running = [source.case(name, Status.ERROR) for name, test in package.tests.items() if test.running]
        unfinished += running
        if running or (package.tests and not source.reached_its_end):
            incomplete = incomplete or f"the tests of {path} stopped before their end"
    ending = next((event for event in events if event.action == "exit"), None)
    if ending is None or (ending.code == 0 and any(package.result is None for package in packages.values())):
        incomplete = incomplete or "go test stopped before the end of its run"
    elif ending.code and not any(case.red for case in cases) and not incomplete:
        text = _relocate(copy, "".join(event.output for event in events if event.action == "text"), start)
        message = headline(text) or f"go test ended with code {ending.code}"
        cases.append(Case(name="", status=Status.ERROR, suite=start, message=message, detail=text, whole_file=True))
    return Results(format=NAME, cases=tuple(cases), incomplete=incomplete, unfinished=tuple(unfinished))


def _gather(events: list[GoEvent]) -> tuple[dict[str, _Package], dict[str, str]]:
    packages: dict[str, _Package] = defaultdict(_Package)
    builds: dict[str, str] = defaultdict(str)
    building = ""
    for event in events:
        if event.action == "build-output":
            builds[event.import_path] += event.output
        elif event.action == "text":
            # Before Go 1.24, build failures come as plain text.
            if failed := re.match(r"FAIL\s+(\S+) \[\w+ failed\]", event.output):
                packages[failed[1]].result = GoEvent("fail")
                builds.setdefault(failed[1], builds.get(building, event.output))
            elif heading := re.match(r"# (\S+?)(?:_test)?\s", event.output):
                building = heading[1]
            else:
                builds[building] += event.output
        elif event.action == "package":
            packages[event.package].listing = event
        elif event.package:
            _note(packages[event.package], event)
    return packages, builds


def _note(package: _Package, event: GoEvent) -> None:
    if not event.test or event.test.startswith("Benchmark"):
        package.output.append(event.output)
        if event.action in _STATUS and not event.test:
            package.result = event
    elif event.action == "run":
        package.tests[event.test].running = True
    elif test := package.tests.get(event.test):
        test.output.append(event.output)
        # When a test exits the process with 0, Go credits the package's "ok" to that test.
        unearned = event.action == "pass" and not any("--- PASS: " in line for line in test.output)
        if event.action in _STATUS and not unearned:
            test.running, test.seconds = False, event.elapsed
            if test.status is not Status.FAILED:
                test.status = _STATUS[event.action]


def _relocate(copy: Copy, output: str, folder: str) -> str:
    """Go names files relative to where it runs, or by their base name alone."""

    def moved(match: re.Match[str]) -> str:
        path = posixpath.normpath(posixpath.join(folder, match[2]))
        return match[1] + path if copy.has(path) else match[0]

    return copy.clean(_LOCATION.sub(moved, output))


class _Source:
    """Turns one package's events into cases."""

    def __init__(self, copy: Copy, path: str, package: _Package) -> None:
        self.copy = copy
        self.package = package
        listing = package.listing
        self.folder = copy.relative(listing.dir) if listing and listing.dir else path
        self.files = [posixpath.join(self.folder, name) for name in listing.files] if listing else []
        self.reached_its_end = any(line in ("PASS\n", "FAIL\n") for line in package.output)
        self.places: dict[str, tuple[str, int]] = {}
        self.declared: list[str] = []
        for file in self.files:
            code = _NOT_CODE.sub(lambda match: "\n" * match[0].count("\n"), copy.text(file))
            for function in _FUNCTION.finditer(code):
                self.places[function[1]] = (file, line_at(code, function.start()))
                if re.match(r"Test(?![a-z])", function[1]) and re.search(r"\bT\s*$", function[2]):
                    self.declared.append(function[1])
        self.below: dict[str, list[_Test]] = defaultdict(list)
        for name, test in package.tests.items():
            while name := name.rpartition("/")[0]:
                self.below[name].append(test)

    def cases(self, build: str) -> list[Case]:
        package = self.package
        cases = [case for name, test in package.tests.items() if (case := self._finished(name, test))]
        if package.result is None:
            return cases
        running = any(test.running for test in package.tests.values())
        if package.result.action == "fail" and not any(case.red for case in cases):
            printed = [line for test in package.tests.values() if test.running for line in test.output]
            return [*cases, self._failure(build or self._text(printed + package.output), bool(cases) or running)]
        if not package.tests:
            return [self._whole(Status.SKIPPED, "ran no test")] if self.files and not self._narrowed else []
        if self.reached_its_end and not self._narrowed:
            cases += [self.case(name, Status.SKIPPED) for name in self.declared if name not in package.tests]
        return cases

    @property
    def _narrowed(self) -> bool:
        return bool(self.package.listing and self.package.listing.narrowed)

    def _finished(self, name: str, test: _Test) -> Case | None:
        below = [child.status for child in self.below.get(name, ())]
        if test.status is None:
            return None
        if test.status is Status.FAILED and Status.FAILED in below:
            return None
        hollow = test.status is Status.PASSED and below and all(status is Status.SKIPPED for status in below)
        return self.case(name, Status.SKIPPED if hollow else test.status)

    def case(self, name: str, status: Status) -> Case:
        test = self.package.tests.get(name) or _Test(["did not run"])
        file, line = self.places.get(name.partition("/")[0], (None, None))
        output = "" if status is Status.PASSED else self._text(test.output)
        if status is Status.FAILED:
            # A subtest's panic is printed under its outermost parent, whose own complaints belong here too.
            parents = [name[: slash.start()] for slash in re.finditer("/", name)]
            above = (self._text(parent.output) for parent in map(self.package.tests.get, parents) if parent)
            crash = "" if self.reached_its_end else self._text(self.package.output)
            output = "\n".join(filter(None, (output, *above, crash if _PANIC.search(crash) else "")))
        return Case(
            name=name,
            status=status,
            suite=self.folder,
            file=file,
            line=line,
            message=self._message(output),
            detail=output if status is not Status.SKIPPED else "",
            seconds=test.seconds,
        )

    def _text(self, output: list[str]) -> str:
        return _relocate(self.copy, _FRAMING.sub("", "".join(output)), self.folder)

    def _message(self, output: str) -> str:
        if not self.reached_its_end and (panic := _PANIC.search(output)):
            return f"panic: {panic[1]}"
        logged = _LOCATION.search(output)
        text = output[logged.start() :] if logged else output
        return headline(re.sub(r"^[ \t]*[^\s:][^:\n]*\.go:\d+: (?!panic: )", "", text, flags=re.M))

    def _failure(self, output: str, started: bool) -> Case:
        text = re.sub(r"^(# .*|PASS|FAIL(\s.*)?)$", "", output, flags=re.M)
        panic = _PANIC.search(text)
        message = f"panic: {panic[1]}" if panic else headline(text) or "the package failed"
        if started:
            return Case(name=OUTSIDE_TESTS, status=Status.ERROR, suite=self.folder, message=message, detail=output)
        return self._whole(Status.ERROR, message, output)

    def _whole(self, status: Status, message: str, detail: str = "") -> Case:
        at = re.search(r"^\s*(?:vet: )?([^\s:][^:\n]*\.go):(\d+)", detail, re.M)
        file, line = (at[1], int(at[2])) if at and self.copy.has(at[1]) and at[1][0] != "/" else (None, None)
        return Case(
            name="",
            status=status,
            suite=self.folder,
            file=file or next(iter(self.files), None),
            line=line,
            message=message,
            detail=detail,
            whole_file=True,
        )
