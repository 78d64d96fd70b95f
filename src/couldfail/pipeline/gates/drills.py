"""What a gate's drill consists of, and what the ledger says about it."""

import hashlib
import re
from enum import StrEnum
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from couldfail.core.contract import as_tuple
from couldfail.core.kinds.command import CommandSpec
from couldfail.core.kinds.pipeline import GateSpec
from couldfail.event_log import EventType
from couldfail.pipeline.stages.choice import Pipeline
from couldfail.pipeline.stages.readings import Readings
from couldfail.pipeline.stages.records import DRILLED, VERSION
from couldfail.workspace.reading import MAX_NAMED_BYTES
from couldfail.workspace.state import digest


class DrillResult(StrEnum):
    CAUGHT = "caught"
    MISSED = "missed"
    REJECTS_ALL = "rejects-all"
    NOT_RUN = "not-run"


class Drill(Struct, frozen=True, kw_only=True):
    version: int
    gate: str
    command: str
    """The digest of the command, its scripts and its inputs."""
    result: DrillResult
    why: str
    log: str | None = None


DRILL = EventType(DRILLED, Drill, VERSION, key="record")


def command_of(pipeline: Pipeline, gate: str) -> tuple[GateSpec, CommandSpec] | None:
    """The gate's own, else that of the stage's command check."""
    spec = pipeline.gates.get(gate, GateSpec())
    if spec.run:
        return spec, CommandSpec(run=spec.run, setup=spec.setup, env=spec.env, timeout=spec.timeout)
    for name, check in pipeline.contract.checks.items():
        if isinstance(check, CommandSpec) and not check.off and pipeline.stage_of_check(name, check.kind) == gate:
            reads = next((path for path in as_tuple(check.reads) if not re.search(r"[*?]|^/|\.\.", path)), None)
            if (check.fault or reads) and check.expect == "success":
                reads = reads and str(Path(check.dir, reads))
                return replace(spec, run=check.run, fault=check.fault, reads=reads), check
    return None


def command_digest(spec: GateSpec, check: CommandSpec, root: Path) -> str:
    """A drill says nothing about a script that has been edited since."""
    words = re.findall(r"[\w./@+~-]+", check.run) + re.findall(r"""["']([^"']+)["']""", check.run)
    modules = (word.replace(".", "/") + end for word in words for end in (".py", "/__main__.py"))
    scripts = (root / check.dir / word for word in (*words, *modules) if not word.startswith("/") or word in words)
    files = {*scripts, *(root / path for path in (*as_tuple(spec.bad), *as_tuple(spec.good)))}
    files -= {root / spec.reads} if spec.reads else set()
    contents = sorted(_digest_of(path) for path in files if _is_file(path))
    return digest(repr(replace(spec, on=None, stage=None)), check.run, check.dir, repr(check.setup), contents)


def _digest_of(path: Path) -> str:
    """One that is past the limit is never drilled, so its size is enough to tell it by."""
    size = path.stat().st_size
    return hashlib.sha256(path.read_bytes()).hexdigest() if size <= MAX_NAMED_BYTES else str(size)


def _is_file(path: Path) -> bool:
    return all(len(part.encode(errors="replace")) < 255 for part in path.parts) and path.is_file()


def recorded_drill(readings: Readings, pipeline: Pipeline, gate: str, root: Path) -> Drill | None:
    """The newest of this very command. One that could not run does not undo a finding."""
    drills = [DRILL.read(entry.data, entry.seq) for entry in reversed(readings.notes) if entry.kind == DRILLED]
    drills = [drill for drill in drills if drill.gate == gate]
    command = command_of(pipeline, gate) if drills else None
    wanted = command and command_digest(*command, root)
    own = [drill for drill in drills if drill.command == wanted]
    decisive = next((drill for drill in own if drill.result is not DrillResult.NOT_RUN), None)
    return decisive if decisive and decisive.result is not DrillResult.CAUGHT else next(iter(own), None)
