"""The table of runners."""

import posixpath
import re

from msgspec import Struct

from couldfail.core.cases import Results, merged
from couldfail.core.errors import UnavailableError
from couldfail.core.readings import Absent, Found, Reading, Unreadable
from couldfail.core.roles import family_of
from couldfail.runners import cargo, django, go, jest, mocha, node, pytest, unittest, vitest
from couldfail.runners.families import FAMILIES, family_named
from couldfail.runners.plan import RunFolder
from couldfail.runners.runner import Capability, Project, Runner
from couldfail.workspace.plugins import plugins

_BUILT_IN: tuple[Runner, ...] = (django, pytest, unittest, vitest, jest, mocha, node, go, cargo)
_MEMBERS = ("NAME", "FAMILY", "CAPABILITIES", "detect", "open_session", "read")
_MARKS_A_PROJECT = tuple(f"/{name}" for family in FAMILIES.values() for name in (*family.manifests, "requirements.txt"))
_NOT_A_PROJECT = re.compile(
    r"(^|/)(node_modules|vendor|third_party|examples?|docs?|fixtures|testdata|tests?|templates|benchmarks)(/|$)"
)
_MAX_DEPTH = 3


class Detected(Struct, frozen=True):
    runner: str
    family: str
    dir: str
    command: str


def runners() -> tuple[Runner, ...]:
    """Within a family, the first one that recognises a project gets it, and those of other packages come last."""
    added = plugins("couldfail.runners")
    for name, runner in added.items():
        if lacking := [member for member in _MEMBERS if not hasattr(runner, member)]:
            raise UnavailableError(f"the runner that the plug-in {name} adds lacks {', '.join(lacking)}")
    return (*_BUILT_IN, *added.values())


def runners_of(results_format: str) -> list[Runner]:
    """Those that made these results. Empty for a report that the contract names."""
    return [runner for runner in runners() if runner.NAME in results_format.split(", ")]


def is_replayed(path: str) -> bool:
    """Whether base and work can be compared in this file's language."""
    return any(Capability.REPLAYS in runner.CAPABILITIES for runner in runners() if family_of(path) == runner.FAMILY)


def open_runners(folder: RunFolder, project: Project, env: dict[str, str]) -> None:
    """All of them, since a command such as `make test` may start any."""
    for open_session in dict.fromkeys(runner.open_session for runner in runners()):
        open_session(folder, project, env)


def detect_here(project: Project) -> list[Detected]:
    found: dict[str, Detected] = {}
    for runner in runners():
        if runner.FAMILY not in found and (command := runner.detect(project)):
            found[runner.FAMILY] = Detected(runner.NAME, runner.FAMILY, project.dir, command)
    return list(found.values())


def detect_below(project: Project) -> list[Detected]:
    """Every suite of a monorepo. One that is found covers the folders below it, for its own family."""
    folders = sorted({posixpath.dirname(path) for path in project.paths if path.endswith(_MARKS_A_PROJECT)} - {""})
    inner = [f for f in folders if f.count("/") < _MAX_DEPTH and not _NOT_A_PROJECT.search(f)]
    found = detect_here(_without(project, inner))
    for folder in inner:
        covered = {suite.family for suite in found if not suite.dir or folder.startswith(f"{suite.dir}/")}
        covered = {name for name in covered if not (file := family_named(name).workspace_file) or project.has(file)}
        below = Project(project.checkout, folder, project.paths, project.read_text)
        found += [suite for suite in detect_here(below) if suite.family not in covered]
    families = {suite.family for suite in found}
    return [*found, *(suite for suite in detect_here(project) if suite.family not in families)] if inner else found


def _without(project: Project, folders: list[str]) -> Project:
    """Test files alone make a suite, so a root with no manifest must not claim those of the projects below it."""
    if not folders:
        return project
    own = {name for name, family in FAMILIES.items() if any(map(project.has, family.manifests))}
    prefixes = tuple(f"{folder}/" for folder in folders)
    paths = {path: None for path in project.paths if not path.startswith(prefixes) or family_of(path) in (None, *own)}
    return Project(project.checkout, project.dir, paths, project.read_text)


def read_probes(folder: RunFolder) -> Reading[Results]:
    """The results of every runner that the command started."""
    parts = []
    for reading in (runner.read(folder) for runner in runners()):
        if isinstance(reading, Unreadable):
            return reading
        if isinstance(reading, Found):
            parts.append(reading.value)
    return Found(merged(parts)) if parts else Absent()
