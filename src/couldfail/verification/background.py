"""The rest of a run that was out of budget. Each goes on in a lane, where only its own successor replaces it.

`verify --detach` has one lane in a worktree, and each of the gate's sessions has its own.
"""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil

from couldfail.verification.request import Request
from couldfail.workspace.git import Repository
from couldfail.workspace.locks import Deadline, any_of
from couldfail.workspace.process import detach
from couldfail.workspace.state import write_atomically

_DETACHED = ""
_KEPT_SECONDS = 14 * 86_400


class _Record(msgspec.Struct):
    pid: int
    started: float
    """With the id, this tells our process from a later one that was given the same id."""
    question: str
    tree: str = ""


def _path(repository: Repository, lane: str, suffix: str) -> Path:
    return repository.state / "background" / f"{repository.worktree_id}{lane and '-'}{lane}.{suffix}"


def log_of(repository: Repository, lane: str) -> Path:
    return _path(repository, lane, "log")


def _running(file: Path) -> tuple[psutil.Process, _Record] | None:
    try:
        record = msgspec.json.decode(file.read_bytes(), type=_Record)
        process = psutil.Process(record.pid)
        alive = abs(process.create_time() - record.started) < 1 and process.status() != psutil.STATUS_ZOMBIE
    except (FileNotFoundError, msgspec.DecodeError, psutil.NoSuchProcess):
        return None
    return (process, record) if alive and record.pid != os.getpid() else None


def stop_if_outdated(repository: Repository, checkout: str) -> None:
    """Ends what `--detach` started, if the checkout no longer has that tree. Nobody waits for such a verdict."""
    running = _running(_path(repository, _DETACHED, "json"))
    if running and running[1].tree != checkout:
        _end(running[0])


def stop(repository: Repository, lane: str) -> None:
    if running := _running(_path(repository, lane, "json")):
        _end(running[0])


def _end(process: psutil.Process) -> None:
    try:
        process.terminate()
        process.wait(3)
    except psutil.TimeoutExpired:
        # Its own parent may not have collected it. If it is alive, the slot's next user ends what it started.
        process.kill()
    except psutil.NoSuchProcess:
        return


def is_running(repository: Repository, question: str, lane: str) -> bool:
    running = _running(_path(repository, lane, "json"))
    return running is not None and running[1].question == question


def wait(repository: Repository, waiting: Callable[[], None]) -> None:
    """For every lane of this worktree."""

    def is_busy() -> bool:
        return any(map(_running, (repository.state / "background").glob(f"{repository.worktree_id}*.json")))

    if is_busy():
        waiting()
    while is_busy():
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


def start(repository: Repository, arguments: list[str], question: str, tree: str, lane: str = _DETACHED) -> None:
    # -P keeps the judged project's own modules from being imported in place of ours.
    argv = [sys.executable, "-P", "-m", "couldfail", *arguments]
    with any_of([_path(repository, lane, "lock")], Deadline(), lambda: None):
        if is_running(repository, question, lane):
            return
        stop(repository, lane)
        pid = detach(argv, cwd=repository.state, env=os.environ, log=log_of(repository, lane))
        record = _Record(pid, psutil.Process(pid).create_time(), question, tree)
        write_atomically(_path(repository, lane, "json"), msgspec.json.encode(record))
    _forget_old_lanes(repository)


def _forget_old_lanes(repository: Repository) -> None:
    for file in (repository.state / "background").glob("*.json"):
        # Another run may be removing the same files.
        with suppress(FileNotFoundError):
            if time.time() - file.stat().st_mtime > _KEPT_SECONDS and not _running(file):
                for suffix in (".log", ".lock", ".json"):
                    file.with_suffix(suffix).unlink(missing_ok=True)
