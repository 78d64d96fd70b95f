"""The forks that wait at recorded calls, and the order in which they are woken."""

from __future__ import annotations

import gc
import json
import os
import pickle
import select
import signal
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from time import perf_counter
from types import FrameType, FunctionType
from typing import Any

from .job import JOB, changed_among, clock, emit, last_error
from .program import Program
from .seal import lose_descriptors, seal
from .snapshot import Order, Snapshot
from .versions import callables_in

MAX_SEEDS = 40
_GRACE_SECONDS = 4.0
"""For the control and the confirmations, beyond a search's own time."""
_fork, _pipe = os.fork, os.pipe


class Entry:
    """One call into the product."""

    def __init__(self, frame: FrameType, name: tuple[str, str, int], is_inner: bool) -> None:
        self.frame: FrameType | None = frame
        self.code, self.name, self.is_inner = frame.f_code, name, is_inner
        self.kind: Any = None
        """The same for calls that can take each other's arguments."""
        self.units: set[int] = set()
        self.lines: set[str] = set()
        """What it ran, as records of `reach`."""
        self.arguments = b""
        """Pickled, where another fork can make the call."""
        self.steps: list[tuple[str, dict[Any, Any]]] = []
        self.later: list[Entry] = []
        """The calls that are its steps."""
        self.seeds: list[Entry] = []
        self.ran_before = self.has_changed_caller = False
        self.pid = self._orders = self._answers = 0

    @property
    def merit(self) -> tuple[int, ...]:
        lines = self.lines.union(*(each.lines for each in self.seeds))
        return len(changed_among(lines)), bool(self.arguments), len(lines), len(self.steps)

    def fork(self, program: Program, frame: FrameType, arguments: dict[str, Any]) -> None:
        (orders, self._orders), (self._answers, answers) = _pipe(), _pipe()
        self.pid = _fork()
        if self.pid:
            os.close(orders)
            os.close(answers)
            return
        try:
            os.setpgid(0, 0)
            lose_descriptors([orders, answers])
            with os.fdopen(orders, "rb") as pipe, os.fdopen(answers, "w", buffering=1) as out:
                order = pickle.load(pipe)
                try:
                    seal()
                    for record in Snapshot(program, *_function_of(frame, arguments), order).records():
                        out.write(json.dumps(record) + "\n")
                except BaseException:
                    out.write(json.dumps({"type": "failed", "why": last_error()}) + "\n")
        finally:
            os._exit(0)

    def answers_to(self, order: Order) -> Iterator[dict[str, Any]]:
        end = perf_counter() + 2 * (order.seconds + order.grace + JOB["seconds"]) + _GRACE_SECONDS
        with open(self._orders, "wb", closefd=False) as pipe:
            pipe.write(pickle.dumps(order))
        data, more = b"", b"?"
        while more and select.select([self._answers], [], [], max(0, end - perf_counter()))[0]:
            data += (more := os.read(self._answers, 2**16))
        records = [json.loads(line) for line in data.split(b"\n")[:-1]]
        yield from (record for record in records if record["type"] != "failed")
        whys = [f"could not be replayed: {record['why']}" for record in records if record["type"] == "failed"]
        for why in whys + ["takes too long"] * bool(more):
            yield from ({"type": "not-compared", "unit": unit, "why": why} for unit in self.units)

    def end(self) -> None:
        if self.pid:
            for kill in (os.killpg, os.kill):
                with suppress(ProcessLookupError):  # It has ended by itself, or has no group yet.
                    kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)
            os.close(self._orders)
            os.close(self._answers)
        self.pid = 0


def has_cells(code: Any) -> bool:
    return bool(set(code.co_freevars) - {"__class__"})


def _function_of(frame: FrameType, arguments: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """What a caller would call, which may be a class or a cache around the function, and with what."""
    code, first = frame.f_code, next(iter(arguments.values()), None)
    owners = (frame.f_globals, *(vars(kind) for kind in (first if isinstance(first, type) else type(first)).__mro__))
    named = [each for owner in owners for each in callables_in(owner.get(code.co_name)) if callable(each)]
    if code.co_name == "__init__" and named and getattr(named[0], "__code__", None) is code:
        return type(first), dict(list(arguments.items())[1:])
    for each in () if has_cells(code) else named:
        inner = each.__wrapped__ if hasattr(type(each), "cache_clear") else each
        if getattr(inner, "__code__", None) is code:
            return each, arguments

    def has_these_cells(function: FunctionType) -> bool:
        cells = zip(code.co_freevars, function.__closure__ or ())
        return all(name not in frame.f_locals or cell.cell_contents is frame.f_locals[name] for name, cell in cells)

    return next(
        each for each in gc.get_referrers(code) if type(each) is FunctionType and has_these_cells(each)
    ), arguments


def wake(entries: list[Entry], keys: Mapping[Any, str]) -> None:
    """Each gets a share of the time that is left. `keys` are the witnesses to confirm, by the name of their call."""
    waiting, end = _in_turns(entries), clock() + JOB["seconds"]
    told: dict[tuple[int, bool], set[int]] = defaultdict(set)
    settled: Counter[int] = Counter()
    hints: list[Any] = []
    doubted: set[int] = set()
    for position, entry in enumerate(waiting):
        left = end - clock()
        is_first = not any(entry.units & each.units and entry.is_inner == each.is_inner for each in waiting[:position])
        has_time = left > (-2 * JOB["seconds"] if is_first else 0)
        if keys or (has_time and min(settled[unit] for unit in entry.units) < 2):
            order = Order(
                name=entry.name,
                units=entry.units,
                is_inner=entry.is_inner,
                has_changed_caller=any(each.has_changed_caller for each in (entry, *entry.seeds)),
                ran_before=entry.ran_before,
                steps=pickle.dumps(entry.steps),
                seeds=[(each.name[0], each.arguments, pickle.dumps(each.steps)) for each in entry.seeds[:MAX_SEEDS]],
                seconds=max(
                    JOB["seconds"] / (2 + len(waiting)) * is_first, 0.03, left / min(len(waiting) - position, 3)
                ),
                grace=JOB["seconds"] * is_first / (1 if entry.units & doubted else 2),
                told=told,
                hints=hints if entry.units & doubted and not entry.is_inner else [],
                key=keys.get(entry.name, ""),
            )
            for record in entry.answers_to(order):
                if record["type"] == "compared":
                    told[record["unit"], record["is_inner"]].update(record["told"])
                elif record["type"] == "difference":
                    hints += record.pop("hints")
                    doubted.update(record["units"] * record["is_inner"])
                    settled.update(record["units"] * (not record["is_inner"] and not record["is_own"]))
                emit(record)
        entry.end()


def _in_turns(entries: list[Entry]) -> list[Entry]:
    """Every unit gets a first turn before any gets a second, and an inner call, which gives hints, comes first."""
    turns: Counter[Any] = Counter()
    ranks = {}
    for entry in sorted(entries, key=lambda entry: entry.merit, reverse=True):
        keys = [(unit, entry.is_inner) for unit in entry.units]
        ranks[entry] = min((turns[key] for key in keys), default=0), turns[entry.kind], not entry.is_inner
        turns.update([*keys, entry.kind])
    return sorted(ranks, key=ranks.__getitem__)
