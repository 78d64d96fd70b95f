"""The folder through which couldfail and its probes talk during one run."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from couldfail.runners.families.python import ASSERTIONS
from couldfail.runners.replay import ReplayJob

RUN_VARIABLE = "COULDFAIL_RUN"
"""Names the run's folder in every child."""
INSIDE_VARIABLE = "COULDFAIL_INSIDE"
"""Set by the probe that reports on a runner, so that runners which its tests start are left alone."""

LARGE_SUITE_FILES = 100
"""With more test files than this, loading or running them all is avoided at some cost."""

Selection = dict[str, tuple[str, ...] | None]
"""Test files, relative to the repository's root, each with the `Case.name`s to run or None for all of its tests."""


class ProbePlan(msgspec.Struct, frozen=True, kw_only=True):
    """Written to `plan.json` for the probes."""

    root: str
    """The scratch copy."""
    cache: str
    """A folder that outlives the run, for build output."""
    select: Selection | None = None
    """A runner may run more than this, but nothing that the project's own command leaves out."""
    report: bool = True
    """False when the contract names its own report: the probes then only turn off cached results."""
    checkouts: tuple[str, ...] = ()
    """Folders whose code must not be loaded in place of the copy's."""
    watch: dict[str, tuple[int, ...]] = {}
    """Files, each with its changed lines. A probe that can notes who runs or reads them: see `reach.py`."""
    mutants: str | None = None
    """A file of mutants for the pytest probe to try in forks, in place of a normal run."""
    repeat: str | None = None
    """`failing` or `all`: the tests to run several times over."""
    replay: str | None = None
    """A file with a `ReplayJob`."""
    installs: bool = True
    """False once the work's own run has filled the environments of tox and nox. They are then used as they are."""
    stops: bool = False
    """Whether a runner that can do so ends the run at its first failure."""
    maps: bool = False
    """Whether a probe that can do so notes what each test uses: see `usage.py`."""
    warm: str | None = None
    """The folder of a runner that stays: see `warm.py`."""
    bytecode: str = ""
    """Like `cache`, and shared by all scratch copies."""


class Request(msgspec.Struct, frozen=True):
    """What one run of a suite is asked for. The fields are those of `ProbePlan`."""

    select: Selection | None = None
    report: bool = False
    watch: dict[str, tuple[int, ...]] = {}
    mutants: dict[str, Any] | None = None
    repeat: str | None = None
    replay: ReplayJob | None = None
    installs: bool = True
    stops: bool = False
    maps: bool = False
    warm: str | None = None


@dataclass(frozen=True)
class RunFolder:
    path: Path
    plan: ProbePlan

    @classmethod
    def made(
        cls, path: Path, root: Path, cache: Path, checkouts: tuple[str, ...], request: Request | None, bytecode: Path
    ) -> "RunFolder":
        request = request or Request()
        if request.mutants:
            (path / "mutants.json").write_text(json.dumps(request.mutants | {"assertions": ASSERTIONS}))
        if request.replay:
            (path / "replay.json").write_text(json.dumps(msgspec.to_builtins(request.replay)))
        plan = ProbePlan(
            root=str(root),
            cache=str(cache),
            select=request.select,
            report=request.report,
            checkouts=checkouts,
            watch=request.watch,
            mutants=str(path / "mutants.json") if request.mutants else None,
            repeat=request.repeat,
            replay=str(path / "replay.json") if request.replay else None,
            installs=request.installs,
            stops=request.stops,
            maps=request.maps,
            warm=request.warm,
            bytecode=str(bytecode),
        )
        folder = cls(path, plan)
        folder.write_plan()
        return folder

    def write_plan(self) -> None:
        # Unlike msgspec, json can write a file name that is not UTF-8.
        (self.path / "plan.json").write_text(json.dumps(msgspec.to_builtins(self.plan)))

    def outputs(self, runner: str) -> list[Path]:
        """What one runner's probe wrote, in order. A command may start a runner more than once."""
        return sorted(self.path.glob(f"{runner}-*"))
