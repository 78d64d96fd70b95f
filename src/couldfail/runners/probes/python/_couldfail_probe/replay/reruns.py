"""Chooses the tests to run again, and runs them in a fork that cannot disturb the run's own end."""

from __future__ import annotations

import gc
import os
import socket
import stat
import sys
from collections.abc import Callable, Mapping
from functools import partial
from time import perf_counter, process_time

from .. import plan, reach
from ..processes import in_a_fork
from .job import JOB, UNITS, changed_among, clock, emit, last_error

MAX_TESTS = 30
_SHARE_OF_THE_RUN = 0.2
_LONGEST_TEST = 5.0
_FOR_CONSTANTS = 10


def chosen(seconds: Mapping[str, float]) -> list[str]:
    """Of the passing tests: first those that together run the most changed code soonest, then unlike ones."""
    if JOB["confirm"]:
        return [test for test in dict(JOB["confirm"]) if test in seconds]
    left = {test: set(records) for test, records in reach.REACH.by_test.items() if test in seconds}
    ways = {frozenset(records): test for test, records in sorted(left.items(), key=lambda pair: -seconds[pair[0]])}
    tests: list[str] = []
    unseen = set().union(*ways)
    changed = changed_among(unseen)
    while unseen and len(tests) < MAX_TESTS:
        best = max(
            ways, key=lambda way: (len(way & unseen) + 50 * len(way & unseen & changed)) / (0.05 + seconds[ways[way]])
        )
        unseen -= best
        tests.append(ways.pop(best))
    others = sorted(left, key=lambda test: (test not in ways.values(), round(seconds[test], 1)))
    return list(dict.fromkeys([*tests, *_naming_a_block(seconds), *others]))[:MAX_TESTS]


def _naming_a_block(seconds: Mapping[str, float]) -> list[str]:
    """What runs as a module loads is tied to no test."""
    blocks = [unit for unit in UNITS if not (unit["is_function"] and unit["work"])]
    modules = {os.path.splitext(unit["path"])[0].replace("/__init__", "").rpartition("/")[2] for unit in blocks}
    files = {test.partition("::")[0] for test in seconds} if blocks else ()
    texts = {file: _text_of(file) for file in files}
    likely = (
        [test for test in seconds if any(name in texts[test.partition("::")[0]] for name in modules)] if blocks else []
    )
    return likely[:: len(likely) // _FOR_CONSTANTS + 1]


def _text_of(file: str) -> str:
    path = os.path.join(plan.ROOT, file)
    if not os.path.isfile(path):
        return ""
    with open(path, errors="replace") as stream:
        return stream.read()


def replay(seconds: Mapping[str, float], run: Callable[[str], None]) -> None:
    """`seconds` has each test that may be run again, with how long it took. `run` runs one."""
    started, tests = perf_counter(), chosen(seconds)
    # Where the tests are slow, so are their calls, and a longer search is hardly felt.
    JOB["seconds"] = min(max(JOB["seconds"], _SHARE_OF_THE_RUN * process_time()), 4 * JOB["seconds"])
    failure = (
        in_a_fork(lambda: _record_and_compare({test: seconds[test] for test in tests}, run), 25 + 12 * JOB["seconds"])
        if tests
        else ""
    )
    for number in range(len(UNITS)) if failure != "" else ():
        why = f"could not be replayed: {failure or 'its tests hang in a fork'}"
        emit({"type": "not-compared", "unit": number, "why": why})
    emit({"type": "ended", "seconds": perf_counter() - started})


def _record_and_compare(tests: dict[str, float], run: Callable[[str], None]) -> str:
    """Gives what went wrong."""
    try:
        # Imported here, so that the run's own process stays as it is.
        from .program import Program
        from .recording import Recorder
        from .sleepers import wake
        from .sources import Change

        _lose_connections()
        gc.disable()
        sys.settrace(None)
        reach.REACH.is_silent = True
        recorder = Recorder(Program(Change(), gc.get_objects()))
        started, seconds = clock(), JOB["seconds"]
        for number, test in enumerate(tests):
            reached = set().union(*(entry.units for entry in recorder.kept))
            is_new = bool(changed_among(reach.REACH.by_test.get(test, ())) - recorder.lines)
            is_needed = (is_new or len(reached) < len(UNITS)) and number < MAX_TESTS // 3
            allowed = 1.5 * seconds + 0.5 if not recorder.kept else 1.5 * seconds if is_needed else seconds / 2
            own_time = min(_LONGEST_TEST, 2 * tests[test] + bool(JOB["confirm"]) * _LONGEST_TEST) * (
                not recorder.kept or bool(JOB["confirm"])
            )
            if JOB["confirm"] or clock() < started + allowed:
                recorder.run(test, partial(run, test), seconds + 0.5 + own_time)
        wake(recorder.kept, recorder.keys)
        if recorder.failure:
            raise recorder.failure
    except Exception:
        return last_error()
    return ""


def _lose_connections() -> None:
    """The run goes on to use its own, as to drop its database."""
    from .seal import open_descriptors, replace_descriptor

    for descriptor, facts in open_descriptors().items():
        if descriptor in (1, 2):
            replace_descriptor(descriptor, os.devnull, os.O_WRONLY)
        elif stat.S_ISSOCK(facts.st_mode):
            with socket.socket(fileno=os.dup(descriptor)) as copy:
                is_own_pair = copy.family == socket.AF_UNIX and not _peer_of(copy)
            if not is_own_pair:
                replace_descriptor(descriptor, os.devnull, os.O_RDONLY)
    django = sys.modules.get("django.db")
    for connection in django.connections.all() if django and sys.modules["django.conf"].settings.configured else ():
        if connection.vendor != "sqlite":
            connection.lost, connection.connection = connection.connection, None


def _peer_of(connection: socket.socket) -> object:
    try:
        return connection.getpeername()
    except OSError:
        return "none, so it is a server"
