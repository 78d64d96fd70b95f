"""The table of runners."""

from msgspec import Struct

from couldfail.core.cases import Results, merged
from couldfail.core.errors import UnavailableError
from couldfail.core.readings import Absent, Found, Reading, Unreadable
from couldfail.core.roles import family_of
from couldfail.runners import (
    cargo,
    django,
    go,
    gradle,
    jest,
    maven,
    mocha,
    node,
    playwright,
    pytest,
    python_script,
    tox_nox,
    unittest,
    vitest,
)
from couldfail.runners.plan import RunFolder
from couldfail.runners.runner import Capability, Project, Runner
from couldfail.workspace.plugins import plugins

_BUILT_IN: tuple[Runner, ...] = (tox_nox, django, python_script, pytest, unittest, vitest, jest, mocha, node)
_BUILT_IN += (playwright, go, cargo, maven, gradle)
_MEMBERS = ("NAME", "FAMILY", "CAPABILITIES", "detect", "open_session", "read")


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


def read_probes(folder: RunFolder) -> Reading[Results]:
    """The results of every runner that the command started."""
    parts = []
    for reading in (runner.read(folder) for runner in runners()):
        if isinstance(reading, Unreadable):
            return reading
        if isinstance(reading, Found):
            parts.append(reading.value)
    return Found(merged(parts)) if parts else Absent()
