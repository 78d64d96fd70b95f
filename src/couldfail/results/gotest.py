"""The event stream of `go test -json`."""

import re
from collections import defaultdict

import msgspec
from msgspec import Struct

from couldfail.core.cases import Case, Results, Status
from couldfail.core.text import some_of
from couldfail.results import common

_ENDINGS = {"pass": Status.PASSED, "fail": Status.FAILED, "skip": Status.SKIPPED}
_FRAMING = re.compile(r"\s*(=== [A-Z]+ |--- [A-Z]+: |(FAIL|PASS)(\t|$))")


class _Event(Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""
    elapsed: float = 0.0
    import_path: str = ""
    failed_build: str = ""


class _Package(Struct):
    name: str
    output: defaultdict[str, list[str]]
    """By test. The package's own is under the empty name."""
    running: dict[str, None] = {}
    red: bool = False


def read(text: str) -> Results:
    stream = _Stream()
    for number, line in enumerate(text.split("\n"), 1):
        stream.read_line(number, line.strip())
    return stream.finish()


class _Stream:
    def __init__(self) -> None:
        self.cases: list[Case] = []
        self.unfinished: list[Case] = []
        self.gaps: list[str] = []
        self.packages: dict[str, _Package] = {}
        self.builds: defaultdict[str, list[str]] = defaultdict(list)
        self.failed_builds: dict[str, None] = {}
        self.plain_build = ""
        self.lost_event = False

    def read_line(self, number: int, line: str) -> None:
        if line.startswith("{"):
            try:
                event = msgspec.json.decode(line, type=_Event)
            except msgspec.DecodeError:
                if '"Action"' in line or '{"Action":"'.startswith(line) or '{"Time":"'.startswith(line[:9]):
                    self.gaps.append(f"the event on line {number} is broken or cut short")
                    self.lost_event = True
            else:
                self._event(event)
        # Before Go 1.24, a failed build is told in plain text among the events.
        elif failed := re.fullmatch(r"FAIL\s+(\S+) \[(?:build|setup) failed\]", line):
            self._package_failed(failed[1], self.builds[failed[1]] or [line])
        elif header := re.match(r"# (\S+)", line):
            self.plain_build = header[1]
        elif self.plain_build and line:
            self.builds[self.plain_build].append(f"{line}\n")

    def finish(self) -> Results:
        if self.packages:
            self.gaps.append(f"the run has no final event for {some_of(list(self.packages))}")
        for package in self.packages.values():
            self.unfinished += (self._case(package, test, Status.ERROR) for test in package.running)
        for build in self.failed_builds:
            self._package_failed(build.partition(" ")[0], self.builds[build])
        return Results(
            format="go-test-json",
            cases=tuple(self.cases),
            incomplete=next(iter(self.gaps), None),
            unfinished=tuple(self.unfinished),
        )

    def _event(self, event: _Event) -> None:
        if event.action == "build-output":
            self.builds[event.import_path].append(event.output)
        elif event.action == "build-fail":
            self.failed_builds[event.import_path] = None
        else:
            package = self.packages.setdefault(event.package, _Package(event.package, defaultdict(list)))
            if event.action == "run":
                package.running[event.test] = None
            elif event.action == "output":
                package.output[event.test].append(event.output)
            elif event.action in _ENDINGS and event.test:
                package.running.pop(event.test, None)
                self._add(package, event.test, _ENDINGS[event.action], event.elapsed)
            elif event.action in _ENDINGS:
                self._end(self.packages.pop(event.package), event)

    def _end(self, package: _Package, event: _Event) -> None:
        failed = event.action == "fail"
        # A benchmark that succeeds has no final event.
        running = [test for test in package.running if not test.startswith("Benchmark")]
        if running:
            self.gaps.append(f"{package.name} ended during {some_of(running)}")
        for test in running:
            # The event that was lost may have been this test's pass.
            if failed and not self.lost_event:
                self._add(package, test, Status.FAILED)
            else:
                self.unfinished.append(self._case(package, test, Status.ERROR))
        if failed and not package.red:
            self.failed_builds.pop(event.failed_build, None)
            self._package_failed(package.name, self.builds[event.failed_build or package.name] + package.output[""])

    def _add(self, package: _Package, test: str, status: Status, elapsed: float = 0.0) -> None:
        case = self._case(package, test, status, elapsed)
        self.cases.append(case)
        package.red |= case.red
        if case.red and re.search(r"^panic: ", case.detail, re.M):
            self.gaps.append(f"a panic in {test} ended the tests of {package.name}")

    @staticmethod
    def _case(package: _Package, test: str, status: Status, elapsed: float = 0.0) -> Case:
        output = package.output.pop(test, [])
        message, detail = ("", "") if status is Status.PASSED else _explain(output)
        return Case(name=test, status=status, suite=package.name, message=message, detail=detail, seconds=elapsed)

    def _package_failed(self, name: str, output: list[str]) -> None:
        message, detail = _explain(output)
        self.cases.append(common.outside_tests(name or "the run", message or "the package failed", detail))


def _explain(output: list[str]) -> tuple[str, str]:
    lines = [line for line in "".join(output).splitlines() if line.strip() and not _FRAMING.match(line)]
    panics = [line for line in lines if line.startswith("panic: ")]
    message = "\n".join(line.strip() for line in (panics[:1] or lines[-20:]) if not line.startswith("# "))
    return message, "\n".join(lines)
