"""The process that stays."""

from __future__ import annotations

import gc
import json
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from .. import plan, reach, usage
from .changes import Loaded, StaleError
from .files import Files, remove_leftovers
from .record import RECORD

_FORK_SAFE_THREADS = (b"jemalloc_bg_thd\n",)


def _answer(**fields: object) -> None:
    with open(os.path.join(plan.PLAN["warm"], "answers"), "w") as pipe:
        pipe.write(json.dumps(fields) + "\n")


def _require_one_thread() -> None:
    # Libraries such as OpenBLAS end theirs at the first fork.
    os.waitpid(os.fork() or os._exit(0), 0)
    for task in set(os.listdir("/proc/self/task")) - {str(os.getpid())}:
        with suppress(FileNotFoundError), open(f"/proc/self/task/{task}/comm", "rb") as name:
            if name.read() not in _FORK_SAFE_THREADS:
                raise StaleError("its start-up starts a thread")


def serve(take_tests: Callable[[list[str], list[str]], None]) -> None:
    """Returns only in a fork that is to run the new plan. `take_tests` gets the edited files of tests, and the new."""
    RECORD.read.update(filter(None, [plan.relative(sys.argv[0])]))
    try:
        _require_one_thread()
        files, loaded, folder = Files(), Loaded(), os.getcwd()
    except StaleError as error:
        _answer(refused=str(error))
        os._exit(0)
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    gc.freeze()
    _answer(ready=True, is_partial=bool(plan.started_with))
    with open(os.path.join(plan.PLAN["warm"], "requests")) as requests:
        while (line := requests.readline() or os._exit(0)) and (fork := os.fork()):
            status = os.waitpid(fork, 0)[1]
            code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(fork, signal.SIGKILL)
            _answer(exit=code, is_spent=not remove_leftovers())
    _become_a_run(json.loads(line), folder, files, loaded, take_tests)


def _become_a_run(
    request: dict[str, Any],
    folder: str,
    files: Files,
    loaded: Loaded,
    take_tests: Callable[[list[str], list[str]], None],
) -> None:
    os.setpgid(0, 0)
    _answer(started=os.getpid())
    os.chdir(folder)
    files.restore()
    RECORD.is_in_a_run = True
    plan.read_again()
    reach.watch_anew()
    usage.USED.clear()
    if plan.PLAN["replay"] or plan.PLAN["mutants"]:
        gc.unfreeze()  # They look for the project's functions among all objects.
    if numpy := sys.modules.get("numpy.random"):
        numpy.seed()  # As Python does for its own, so that chance does not look steady.
    try:
        added = [each["path"] for each in request["changed"] if each["role"] == "test" and not each["is_edit"]]
        take_tests(loaded.update(request["changed"], request["ignored"]), [*filter(_exists, added)])
    except (StaleError, SyntaxError, ValueError) as error:
        _answer(refused=str(error))
        os._exit(0)


def _exists(path: str) -> bool:
    return os.path.exists(os.path.join(plan.ROOT, path))


def end(code: int) -> NoReturn:
    """Without the clean-up of what start-up made, as the next fork needs that."""
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    os._exit(code)
