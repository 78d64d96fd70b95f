"""What Maven and Gradle share: from classes to their source files, and from a compiler's errors to cases."""

import json
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from couldfail.core.cases import Case, Results, Status
from couldfail.core.roles import family_of, role_of
from couldfail.core.text import strip_colours
from couldfail.runners.plan import RunFolder
from couldfail.runners.probe_logs import OUTSIDE_TESTS, Copy, headline, numbered
from couldfail.runners.runner import Project
from couldfail.workspace.process import MAX_LOG_BYTES
from couldfail.workspace.reading import read_limited

FAMILY = "java"
QUICK_START = "-XX:+IgnoreUnrecognizedVMOptions -XX:TieredStopAtLevel=1 -Xss16m"
"""For the build tool's own short-lived machine. Its frames are then larger, and javac would run out of stack."""

_SOURCE_ROOT = re.compile(r"(?:^|/)src/[^/]+/(?:java|kotlin|scala|groovy)/(.+)\.\w+$")
_GATHERS_OTHERS = re.compile(r"Suite|/All\w*Tests?\.")
_FRAME = re.compile(r"\bat (?:\S+/)?([\w.$]+)\.[^.(\s]+\((\w+)\.\w+:(\d+)\)")
_COMPILE_ERROR = re.compile(
    r"^(?:\[ERROR\] |e: )(\S.*?\.(?:java|kt|scala|groovy)): ?[\[(]?(\d+)(?:[,:] ?\d+)?[\])]?:? (.*(?:\n +symbol.*)?)"
    r"|^(\S.*?\.java):(\d+): error: (.*)",
    re.M,
)
_OF_THE_CLASS = ("", "initializationError", "classMethod", "executionError")


def has_tests(project: Project) -> bool:
    return any(family_of(path) == FAMILY and role_of(path).test_side for path in project.files())


def program(project: Project, name: str, wrapper: str) -> str:
    if not project.has(wrapper):
        return name
    return f"./{wrapper}" if os.access(project.checkout / project.dir / wrapper, os.X_OK) else f"bash {wrapper}"


def open_build(folder: RunFolder, project: Project, tool: str, manifests: tuple[str, ...]) -> list[str] | None:
    """Gives the classes that the selection leaves out, as `org/shop/CartTest`. None if the tree has no such build."""
    builds = [path for path in project.paths if path.endswith(manifests)]
    if not builds:
        return None
    sources = [path for path in project.paths if family_of(path) == FAMILY]
    select = folder.plan.select
    classes = {path: found[1] for path in sources if role_of(path).test_side and (found := _SOURCE_ROOT.search(path))}
    wanted = {
        name for path, name in classes.items() if select is None or path in select or _GATHERS_OTHERS.search(path)
    }
    left_out = sorted(set(classes.values()) - wanted)
    listing = {"modules": sorted(set(map(posixpath.dirname, builds))), "sources": sources, "left_out": left_out}
    (folder.path / f"{tool}.json").write_text(json.dumps(listing))
    return left_out


class Build:
    """One run of a build tool. Reading it may raise OSError or ValueError."""

    def __init__(self, folder: RunFolder, tool: str) -> None:
        self._tool, self._select = tool, folder.plan.select
        self.copy = Copy(folder.plan.root)
        listing = json.loads((folder.path / f"{tool}.json").read_bytes())
        self.modules: list[str] = listing["modules"]
        self._by_class = defaultdict(list)
        for path in listing["sources"]:
            self._by_class[posixpath.basename(path).partition(".")[0]].append(path)
        # Any before the last are those of set-up commands.
        logs = sorted(folder.outputs("output"), key=lambda log: log.stat().st_mtime_ns)[-1:]
        self.output = strip_colours("".join(read_limited(log, MAX_LOG_BYTES).decode(errors="replace") for log in logs))

    def _file(self, module: str, name: str) -> str | None:
        outer = name.partition("$")[0].replace(".", "/")
        paths = self._by_class.get(posixpath.basename(outer), [])
        exact = [path for path in paths if f"/{path}".rpartition(".")[0].endswith(f"/{outer}")]
        # Kotlin's folders need not follow its packages.
        near = exact or [path for path in paths if not path.endswith(".java") or "/" not in outer]
        return max(near, key=lambda path: (len(posixpath.commonpath([path, module])), -len(path)), default=None)

    def located(self, module: str, case: Case) -> Case:
        """For a case whose suite is its class."""

        def frame(found: re.Match[str]) -> str:
            path = self._file(module, f"{found[1].rpartition('.')[0]}.{found[2]}".lstrip("."))
            return f"at {found[1]} ({path}:{found[3]})" if path else found[0]

        owner = case.suite or case.name
        file = self._file(module, owner)
        of_the_class = case.name in (*_OF_THE_CLASS, owner)
        method = OUTSIDE_TESTS if of_the_class else case.name.replace("()", "", 1)
        return replace(
            case,
            suite=file or owner,
            file=file,
            name=method if of_the_class else "::".join([*owner.rpartition(".")[2].split("$"), method]),
            message=headline(self.copy.clean(case.message)),
            detail=self.copy.clean(_FRAME.sub(frame, case.detail)),
        )

    def compile_errors(self) -> list[Case]:
        errors: dict[str, Case] = {}
        for found in _COMPILE_ERROR.finditer(self.output):
            place, line, text = found.group(1, 2, 3) if found[1] else found.group(4, 5, 6)
            path = self.copy.relative(self.copy.clean(place.strip()))
            message = f"does not compile: {' '.join(text.split())}"
            case = Case(name="", status=Status.ERROR, suite=path, file=path, line=int(line), message=message)
            if self.copy.has(path):
                errors.setdefault(path, replace(case, whole_file=True))
        return list(errors.values())

    def results(self, cases: Iterable[Case], errors: list[Case], incomplete: str | None) -> Results:
        ran = numbered(cases)
        heard = {case.suite for case in (*ran, *errors)}
        # One file that does not compile keeps all of its module's tests from running.
        kept_out = [path for path in self._select or () if errors and path not in heard and family_of(path) == FAMILY]
        stand_ins = [replace(errors[0], suite=path) for path in kept_out if self.copy.has(path)]
        return Results(format=self._tool, cases=(*ran, *errors, *stand_ins), incomplete=incomplete)
