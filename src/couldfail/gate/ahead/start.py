"""Starts the process that works ahead in a worktree. Every prompt comes here, so its imports stay light."""

import os
import sys
from pathlib import Path

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.settings import WRITABLE_VARIABLE
from couldfail.gate.context import GateContext
from couldfail.workspace.git import Repository
from couldfail.workspace.locks import try_lock
from couldfail.workspace.process import detach


def file_of(repository: Repository, suffix: str) -> Path:
    return repository.state / "background" / f"{repository.worktree_id}.ahead.{suffix}"


def start_module(repository: Repository, module: str, *arguments: str, tied: bool = False) -> int:
    # -P keeps the judged project's own modules from being imported in place of ours.
    argv = [sys.executable, "-P", "-m", f"couldfail.gate.ahead.{module}", str(repository.root), *arguments]
    return detach(argv, cwd="/", env=os.environ, log=file_of(repository, f"{module}.log"), tied=tied)


def work_ahead(context: GateContext, base: str, work: str) -> None:
    # Elsewhere no sandbox can keep a run from what the agent's own runs use.
    if sys.platform != "linux" or os.environ.get(WRITABLE_VARIABLE):
        return
    if (free := try_lock(file_of(context.repository, "lock"))) is None:
        return
    free.close()
    try:
        is_wanted = context.settings(base, work).work_ahead and not context.owner.pause
    except (UsageError, UnavailableError):
        return  # The stop says what is wrong with the contract.
    if is_wanted:
        start_module(context.repository, "watcher")
