"""`cargo test` and `cargo nextest run`."""

import posixpath
import re
import shutil
from collections import Counter
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from couldfail.core.cases import Case, Results, Status
from couldfail.core.readings import Reading
from couldfail.core.text import strip_colours
from couldfail.runners import shims
from couldfail.runners.plan import RunFolder
from couldfail.runners.probe_logs import OUTSIDE_TESTS, Copy, headline, numbered, read_logs
from couldfail.runners.runner import Capability, Project
from couldfail.runners.rust_source import locate

NAME = "cargo"
FAMILY = "rust"
CAPABILITIES = frozenset({Capability.RECORDS_REACH})
open_session = shims.open_session

_BINARY = re.compile(r" {5}Running .*\((.+)\)$")
_DOC_TESTS = re.compile(r" {3}Doc-tests (\S+)$")
_ANNOUNCED = re.compile(r"^running (\d+) tests?$", re.M)
_RESULT = re.compile(
    r"test (\S+|\S.*? \(line \d+\))(?: - should panic| - compile(?: fail)?)? \.\.\. (ok\b|FAILED|ignored(?:, .*)?)?"
)
_SUMMARY = re.compile(r"^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; \d+ measured; (\d+) filt", re.M)
_SLOW = re.compile(r"^test (.+) has been running for over", re.M)
_CAPTURED = re.compile(r"^---- (.+) stdout ----\n([\s\S]*?)(?=^---- .+ stdout ----$|^failures:$|\Z)", re.M)
_PANIC = re.compile(r"panicked at ([^\n]+?):(\d+):\d+:\n([\s\S]*?)(?=^note: |^stack backtrace:|^$|\Z)", re.M)
_DOC_NAME = re.compile(r"(.+?) - (.*?) ?\(line (\d+)\)")
_LOCATION = re.compile(r"(panicked at |--> |::: |^ +at )([^\s/][^:\n]*\.rs)(?=:\d)", re.M)
_FAILED_BINARY = re.compile(r"^error: (?:doc)?test failed", re.M)


class CargoEvent(Struct):
    """One of the launcher's: launch, workspace, binary, compile-error, output, record, exit, end.

    For nextest there are also case, and short for a report that lacks tests.
    """

    event: str
    path: str = ""
    text: str = ""
    code: int = 0
    recorded: bool = False
    name: str = ""
    status: Status = Status.SKIPPED
    seconds: float = 0.0
    attempts: int = 0


@dataclass
class _Section:
    """The output of one test binary, or of one crate's doc tests."""

    root: str
    doc: bool = False
    lines: list[str] = field(default_factory=list)


def detect(project: Project) -> str | None:
    if not project.has("Cargo.toml"):
        return None
    workspace = re.search(r"^\s*\[workspace[.\]]", project.text("Cargo.toml"), re.M)
    flags = " --workspace" if workspace else ""
    if not (project.has(".config/nextest.toml") and shutil.which("cargo-nextest")):
        return f"cargo test{flags}"
    # nextest leaves out doc tests.
    if not (project.has("src/lib.rs") or (workspace and any(path.endswith("/src/lib.rs") for path in project.files()))):
        return f"cargo nextest run{flags}"
    return f"s=0; cargo nextest run{flags} || s=1; cargo test --doc{flags} || s=1; exit $s"


def read(folder: RunFolder) -> Reading[Results]:
    return read_logs(folder, NAME, CargoEvent, lambda events, copy: _Run(events, copy).results())


class _Run:
    def __init__(self, events: list[CargoEvent], copy: Copy) -> None:
        self.events = events
        self.copy = copy
        workspace = next((event for event in events if event.event == "workspace"), CargoEvent("workspace"))
        self.workspace = copy.relative(workspace.path)
        # Tests can print to the stream that carries the results, but libtest keeps this record apart.
        records = (event.text.rstrip("\n") for event in events if event.event == "record")
        self.passes = Counter(line[3:] for line in records if line.startswith("ok ")) if workspace.recorded else None
        self.cases: list[Case] = []
        self.unfinished: list[Case] = []
        self.incomplete: str | None = None

    def results(self) -> Results:
        for section in self._sections():
            self._read_section(section)
        self._read_compile_errors()
        for event in self.events:
            if event.event == "case":
                case = self._case(_Section(self.copy.relative(event.path)), event.name, event.status, event.text)
                self.cases.append(replace(case, seconds=event.seconds, failed_attempts=event.attempts))
            elif event.event == "short":
                self.incomplete = event.text
        if not any(event.event == "end" for event in self.events):
            self.incomplete = self.incomplete or "cargo test stopped before the end of its run"
        failed = any(event.code for event in self.events)
        if failed and not self.incomplete and not any(case.red for case in self.cases):
            text = self._clean("".join(event.text for event in self.events if event.event == "output"))
            self._add_whole(posixpath.join(self.workspace, "Cargo.toml"), Status.ERROR, _from_error(text), text)
        cases, unfinished = tuple(self.cases), tuple(self.unfinished)
        return Results(format=NAME, cases=cases, incomplete=self.incomplete, unfinished=unfinished)

    def _sections(self) -> list[_Section]:
        roots = {posixpath.basename(event.text): event.path for event in self.events if event.event == "binary"}
        sections: list[_Section] = []
        current = None
        for event in self.events:
            if event.event == "exit":
                current = None
            if event.event != "output":
                continue
            line = strip_colours(event.text)
            if (binary := _BINARY.search(line)) and (root := roots.get(posixpath.basename(binary[1]))):
                sections.append(current := _Section(self.copy.relative(root)))
            elif crate := _DOC_TESTS.match(line):
                sections.append(current := _Section(f"the doc tests of {crate[1]}", doc=True))
            elif current:
                current.lines.append(line)
        return sections

    def _read_section(self, section: _Section) -> None:
        text = "".join(section.lines)
        # Rustdoc runs merged and standalone tests one after the other. A failure's output may quote anything.
        starts = [match.start() for match in _ANNOUNCED.finditer(_CAPTURED.sub(_blank, text))]
        starts = starts if section.doc else starts[:1]
        cases: list[Case] = []
        for start, end in zip(starts, [*starts[1:], len(text)], strict=False):
            cases += self._read_batch(section, text[start:end])
        self.cases += numbered(sorted(cases, key=lambda case: (case.suite, case.line or 0, case.name)))
        if _FAILED_BINARY.search(text) and not any(case.red for case in cases):
            detail = self._clean(text)
            reason = re.search(r"^(thread .* has overflowed|fatal runtime|\s*process didn't exit).*", detail, re.M)
            message = headline(reason[0]) if reason else _from_error(detail)
            if starts:
                self.cases.append(
                    Case(name=OUTSIDE_TESTS, status=Status.ERROR, suite=section.root, message=message, detail=detail)
                )
            else:
                self._add_whole(section.root, Status.ERROR, message, detail)
        elif not cases and not section.doc and not self.incomplete:
            filtered = any(int(summary[4]) for summary in _SUMMARY.finditer(text))
            if filtered or not starts or "tests" in section.root.split("/"):
                self._add_whole(section.root, Status.SKIPPED, "all were filtered out" if filtered else "ran no test")

    def _read_batch(self, section: _Section, text: str) -> list[Case]:
        progress, _, failures = text.partition("\nfailures:\n")
        captured = {match[1]: match[2] for match in _CAPTURED.finditer(failures)}
        listed = set(re.findall(r"^ {4}(\S.*)$", failures.rpartition("failures:\n")[2], re.M))
        words: dict[str, str] = dict.fromkeys(_SLOW.findall(progress), "")
        for match in _RESULT.finditer(progress):
            if words.get(match[1]) != "FAILED":
                words[match[1]] = match[2] or ""
        summary = ([None, *_SUMMARY.finditer(text)])[-1]
        cases = []
        for name, word in words.items():
            if word == "FAILED" or name in listed:
                cases.append(self._case(section, name, Status.FAILED, captured.get(name, "")))
            elif word.startswith("ignored"):
                cases.append(self._case(section, name, Status.SKIPPED, word))
            elif self._passed(name, word, ended=summary is not None):
                cases.append(self._case(section, name, Status.PASSED))
            elif not word and not summary:
                self.unfinished.append(self._case(section, name, Status.ERROR, "did not finish"))
        announced = int(text.split(maxsplit=2)[1])
        if summary is None:
            self.incomplete = self.incomplete or f"{section.root} ended before all of its tests had run"
        elif len(cases) != announced or sum(case.red for case in cases) != int(summary[2]):
            self.incomplete = self.incomplete or f"the results of {section.root} do not add up to its {announced} tests"
        return cases

    def _passed(self, name: str, word: str, *, ended: bool) -> bool:
        if self.passes is None:
            # What a test's child process prints can come between a name and its "ok".
            return word == "ok" or ended
        self.passes[name] -= 1
        return self.passes[name] >= 0

    def _case(self, section: _Section, name: str, status: Status, output: str = "") -> Case:
        if doc := section.doc and _DOC_NAME.fullmatch(name):
            file, name = self.copy.relative(posixpath.join(self.workspace, doc[1])), f"{doc[2]} (doc)".lstrip()
            line: int | None = int(doc[3])
        else:
            file, line = locate(self.copy, section.root, name)
        detail = self._clean(output) if status is Status.FAILED else ""
        message = self._message(detail) if status is Status.FAILED else output
        return Case(name=name, status=status, suite=file, file=file, line=line, message=message, detail=detail)

    def _message(self, detail: str) -> str:
        panics = list(_PANIC.finditer(detail))
        if unmet := re.search(r"^note: (test did not panic|panic did not contain).*", detail, re.M):
            return unmet[0].removeprefix("note: ")
        if not panics:
            return _from_error(detail)
        file, line, text = panics[-1].groups()
        # An assertion with a message of its own looks like any panic, except in the source.
        source = "".join(self.copy.text(file).split("\n")[int(line) - 1 : int(line)])
        asserted = re.match(r"(snapshot )?assertion\b", text, re.I) or re.search(r"assert\w*!", source)
        unwrapped = text.startswith("called `") and "unwrap" in text
        return headline(text if asserted and not unwrapped else f"panic: {text}")

    def _read_compile_errors(self) -> None:
        errors: dict[str, dict[str, None]] = {}
        for event in self.events:
            if event.event == "compile-error":
                errors.setdefault(self.copy.relative(event.path), {})[event.text] = None
        for root, texts in errors.items():
            detail = self._clean("".join(texts))
            self._add_whole(root, Status.ERROR, headline("\n".join(detail.split("\n")[:2])), detail)

    def _add_whole(self, root: str, status: Status, message: str, detail: str = "") -> None:
        at = re.search(r"--> ([^\s/][^:\n]*):(\d+)", detail)
        file, line = (at[1], int(at[2])) if at else (root, None)
        self.cases.append(
            Case(
                name="",
                status=status,
                suite=root,
                file=file,
                line=line,
                message=message,
                detail=detail,
                whole_file=True,
            )
        )

    def _clean(self, output: str) -> str:
        """Rust names files relative to the workspace."""

        def moved(match: re.Match[str]) -> str:
            return match[1] + posixpath.normpath(posixpath.join(self.workspace, match[2]))

        return self.copy.clean(_LOCATION.sub(moved, strip_colours(output)))


def _blank(match: re.Match[str]) -> str:
    return " " * (len(match[0]) - 1) + "\n"


def _from_error(text: str) -> str:
    error = re.search(r"^error\b", text, re.M | re.I)
    return headline(text[error.start() :] if error else text) or "failed without a message"
