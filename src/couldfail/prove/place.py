"""An executor for a proof outside git, and the record of a run there or in a copy."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from couldfail.core.progress import Progress
from couldfail.core.secrets import mask
from couldfail.engine.confinement import environments_in, opened
from couldfail.engine.executor import Executor, Ran
from couldfail.ledger.store import Ledger
from couldfail.prove.context import ProofContext
from couldfail.sandbox.access import Access
from couldfail.workspace.locks import Deadline
from couldfail.workspace.process import MARK_VARIABLE
from couldfail.workspace.temporary import temporary_prefix
from couldfail.workspace.variables import inherited


@contextmanager
def in_place(context: ProofContext) -> Iterator[Executor]:
    """With no copy to stand in for it, the folder itself is writable."""
    env = inherited() | context.proof.env | {MARK_VARIABLE: os.urandom(12).hex()}
    executor = Executor(deadline=Deadline(), progress=Progress(), confinements=context.confinements)
    with tempfile.TemporaryDirectory(prefix=temporary_prefix()) as logs:
        writable = (context.folder, Path(logs), *opened(context.proof.writable, context.folder))
        access = Access(writable=writable, protected=tuple(environments_in(env)))
        executor.begin(context.folder / (context.proof.dir or ""), Path(logs), env, access)
        try:
            yield executor
        finally:
            executor.end_processes()


def lines_of(ran: Ran) -> str:
    """Of a run whose streams were kept apart."""
    return "\n".join(filter(None, (ran.output.strip(), ran.errors.strip())))


def recorded(ran: Ran, step: str, ledger: Ledger, secrets: Iterable[str]) -> dict[str, Any]:
    """Stores its log, and gives its entry in a report's `runs`."""
    digest, log = ledger.store_log(mask(lines_of(ran), secrets))
    return {"step": step, "exit": ran.code, "seconds": round(ran.seconds, 3), "log": str(log), "log_sha256": digest}
