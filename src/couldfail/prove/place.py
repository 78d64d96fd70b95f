"""Runs a command with its two streams apart, in a scratch copy or, outside git, in the folder itself."""

import os
import shlex
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from couldfail.checks.command.attempt import in_its_shell
from couldfail.core.secrets import mask
from couldfail.core.text import strip_colours
from couldfail.ledger.store import Ledger
from couldfail.prove.lab import Lab
from couldfail.runners.python_env import keeping_probe
from couldfail.runners.scratch import ends_of
from couldfail.workspace.process import MARK_VARIABLE, MAX_LOG_BYTES, Finished, end_marked, supervise
from couldfail.workspace.temporary import temporary_prefix
from couldfail.workspace.variables import inherited


class Ended(NamedTuple):
    finished: Finished
    stdout: str
    stderr: str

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
    is_copy: bool

    def run(self, command: str, seconds: float) -> Ended:
        command = in_its_shell(keeping_probe(command) if self.is_copy else command)
        with tempfile.TemporaryDirectory(prefix=temporary_prefix()) as folder:
            stdout, stderr = Path(folder, "stdout"), Path(folder, "stderr")
            stderr.touch()

            def end_a_flood() -> None:
                if stderr.stat().st_size > MAX_LOG_BYTES:
                    self.end_processes()

            apart = f"exec 2>>{shlex.quote(str(stderr))}; {command}"
            finished = supervise(apart, cwd=self.folder, env=self.env, log=stdout, timeout=seconds, tick=end_a_flood)
            return Ended(finished, *(strip_colours(ends_of(log)).strip() for log in (stdout, stderr)))

    def end_processes(self) -> None:
        end_marked(self.env[MARK_VARIABLE])


def in_place(lab: Lab) -> Place:
    env = inherited() | lab.proof.env | {MARK_VARIABLE: os.urandom(12).hex()}
    return Place(lab.folder / (lab.proof.dir or ""), env, is_copy=False)
