"""The rest of a run that was out of budget: one per worktree, replaced when the tree changes."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
import psutil

from couldfail.verification.request import Request
from couldfail.workspace.git import Repository
from couldfail.workspace.locks import Deadline, any_of
from couldfail.workspace.process import detach
from couldfail.workspace.state import write_atomically


class _Record(msgspec.Struct):
    pid: int
    started: float
    """With the id, this tells our process from a later one that was given the same id."""
    question: str


def _path(repository: Repository, suffix: str) -> Path:
    return repository.state / "background" / f"{repository.worktree_id}.{suffix}"


def _running(repository: Repository) -> tuple[psutil.Process, str] | None:
    try:
        record = msgspec.json.decode(_path(repository, "json").read_bytes(), type=_Record)
        process = psutil.Process(record.pid)
        alive = abs(process.create_time() - record.started) < 1 and process.status() != psutil.STATUS_ZOMBIE
    except (FileNotFoundError, msgspec.DecodeError, psutil.NoSuchProcess):
        return None
    return (process, record.question) if alive and record.pid != os.getpid() else None


def stop_if_outdated(repository: Repository, question: str) -> None:
    running = _running(repository)
    if running is None or running[1] == question:
        return
    try:
        running[0].terminate()
        running[0].wait(3)
    except psutil.TimeoutExpired:
        # Its own parent may not have collected it. If it is alive, the slot's next user ends what it started.
        running[0].kill()
    except psutil.NoSuchProcess:
        return


def is_running(repository: Repository, question: str) -> bool:
    running = _running(repository)
    return running is not None and running[1] == question


def wait(repository: Repository, waiting: Callable[[], None]) -> None:
    if _running(repository):
        waiting()
    while _running(repository):
        time.sleep(0.1)


def arguments_for(repository: Repository, request: Request) -> list[str]:
    options = {
        "--base": request.base,
        "--task": request.task,
        "--contract": request.contract,
        "--intent": request.intent,
        "--transcript": request.transcript,
    }
    flags = [f"{flag}={value}" for flag, value in options.items() if value is not None]
    return ["verify", "-C", str(repository.root), *flags, *(["--fresh"] if request.fresh else [])]


def start(repository: Repository, arguments: list[str], question: str) -> None:
    # -P keeps the judged project's own modules from being imported in place of ours.
    argv = [sys.executable, "-P", "-m", "couldfail", *arguments]
    with any_of([_path(repository, "lock")], Deadline(), lambda: None):
        stop_if_outdated(repository, question)
        if _running(repository) is None:
            pid = detach(argv, cwd=repository.state, env=os.environ, log=_path(repository, "log"))
            record = _Record(pid, psutil.Process(pid).create_time(), question)
            write_atomically(_path(repository, "json"), msgspec.json.encode(record))
