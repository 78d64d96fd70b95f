"""Runs a command with its two streams apart, in a scratch copy or, outside git, in the folder itself."""

import os
import shlex
import tempfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from couldfail.checks.command.attempt import in_its_shell
from couldfail.core.secrets import mask
from couldfail.core.text import strip_colours
from couldfail.ledger.store import Ledger
from couldfail.prove.lab import Lab
from couldfail.runners.confinement import environments_in, opened
from couldfail.runners.python_env import keeping_probe
from couldfail.runners.scratch import Scratch, ends_of
from couldfail.sandbox.access import Access
from couldfail.sandbox.refusals import Refusal, named_by
from couldfail.sandbox.session import Sandbox
from couldfail.workspace.process import MARK_VARIABLE, MAX_LOG_BYTES, Finished, end_marked
from couldfail.workspace.temporary import temporary_prefix
from couldfail.workspace.variables import inherited


class Ended(NamedTuple):
    finished: Finished
    stdout: str
    stderr: str
    refusal: Refusal | None = None

    @property
    def output(self) -> str:
        return "\n".join(filter(None, (self.stdout, self.stderr)))

    def kept(self, step: str, ledger: Ledger, secrets: Iterable[str]) -> dict[str, Any]:
        """Stores its log, and gives its entry in a report's `runs`."""
        digest, log = ledger.store_log(mask(self.output, secrets))
        facts = {"exit": self.finished.code, "seconds": round(self.finished.seconds, 3)}
        return {"step": step, **facts, "log": str(log), "log_sha256": digest}


class Place(NamedTuple):
    folder: Path
    env: dict[str, str]
    sandbox: Sandbox
    logs: Path
    """A folder that commands can really write to."""
    is_copy: bool
    end_processes: Callable[[], None]

    def run(self, command: str, seconds: float) -> Ended:
        command = in_its_shell(keeping_probe(command) if self.is_copy else command)
        stdout, stderr = (self.logs / f"{name}-{os.urandom(4).hex()}" for name in ("stdout", "stderr"))
        stderr.touch()

        def end_a_flood() -> None:
            if stderr.stat().st_size > MAX_LOG_BYTES:
                end_marked(self.env[MARK_VARIABLE])

        apart = f"exec 2>>{shlex.quote(str(stderr))}; {command}"
        finished = self.sandbox.run(apart, self.folder, self.env, stdout, seconds, end_a_flood)
        printed, complained = (strip_colours(ends_of(log)).strip() for log in (stdout, stderr))
        ended = Ended(finished, printed, complained)
        failure = ended.output if finished.code else ""
        return ended._replace(refusal=named_by(failure, self.sandbox.refusals(failure)))


def in_copy(scratch: Scratch, env: dict[str, str]) -> Place:
    logs = scratch.new_log().parent
    return Place(scratch.root / scratch.spec.dir, env, scratch.sandbox, logs, True, scratch.end_processes)


def in_place(lab: Lab) -> Place:
    """With no copy to stand in for it, the folder itself is writable."""
    env = inherited() | lab.proof.env | {MARK_VARIABLE: os.urandom(12).hex()}
    with ExitStack() as held:
        logs = Path(held.enter_context(tempfile.TemporaryDirectory(prefix=temporary_prefix())))
        writable = (lab.folder, logs, *opened(lab.proof.writable, lab.folder))
        sandbox = held.enter_context(Sandbox(Access(writable=writable, protected=tuple(environments_in(env))), env))
        lab.note_confinement(sandbox.description)
        return Place(lab.folder / (lab.proof.dir or ""), env, sandbox, logs, False, held.pop_all().close)
