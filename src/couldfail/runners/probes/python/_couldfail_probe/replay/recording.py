"""Runs tests again, and leaves a sleeping fork at each call through which they reach the change."""

from __future__ import annotations

import base64
import dis
import gc
import inspect
import json
import os
import pickle
import select
import signal
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from time import perf_counter
from types import CodeType, FrameType, FunctionType
from typing import Any

from .. import reach
from .inputs import is_portable
from .job import (
    JOB,
    LIBRARY,
    PRODUCT,
    STANDARD,
    TEST,
    UNITS,
    changed_among,
    clock,
    emit,
    home_of,
    home_of_class,
    last_error,
)
from .program import Program
from .seal import Stopped, lose_descriptors, seal
from .snapshot import Snapshot
from .versions import callables_in

MAX_FORKS = 80
MAX_SNAPSHOTS = 24
MAX_SEEDS = 40
_MAX_STEPS = 20
_FORKS_PER_FUNCTION = 4
_GRACE_SECONDS = 4.0
"""For the control and the confirmations, beyond a search's own time."""
_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_OLD_NAMES = {
    u["work"]["name"].split(".")[-1]: u["base"]["name"].split(".")[-1] for u in UNITS if u["base"] and u["work"]
}
_getpid, _fork, _pipe = os.getpid, os.fork, os.pipe


class Entry:
    """One call into the product."""

    def __init__(self, frame: FrameType, test: str, name: tuple[str, str, int], is_inner: bool) -> None:
        self.frame: FrameType | None = frame
        self.code, self.test, self.name, self.is_inner = frame.f_code, test, name, is_inner
        self.units: set[int] = set()
        self.lines: set[str] = set()
        self.arguments: bytes | None = None
        """Pickled, where another fork can make the call."""
        self.steps: list[tuple[str, dict[Any, Any]]] = []
        self.seeds: list[Entry] = []
        self.later: list[Entry] = []
        """The calls that are its steps."""
        self.kind: Any = None
        self.ran_before = False
        self.pid = self.orders = self.answers = 0

    @property
    def merit(self) -> tuple[int, ...]:
        lines = self.lines.union(*(each.lines for each in self.seeds))
        return len(changed_among(lines)), self.arguments is not None, len(lines), len(self.steps)

    def end(self) -> None:
        if self.pid:
            for kill in (os.killpg, os.kill):
                with suppress(ProcessLookupError):  # It has ended by itself, or has no group yet.
                    kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)
            os.close(self.orders)
            os.close(self.answers)
        self.pid = 0


def _arguments_of(frame: FrameType) -> dict[str, Any]:
    given = inspect.getargvalues(frame)
    return {name: given.locals[name] for name in (*given.args, given.varargs, given.keywords) if name in given.locals}


def _has_just_begun(frame: FrameType) -> bool:
    """A generator's frame is entered again after each `yield`."""
    code = frame.f_code.co_code
    is_resume = frame.f_lasti >= 0 and code[frame.f_lasti] == dis.opmap.get("RESUME")
    return (
        not frame.f_code.co_flags & _RESUMABLE or frame.f_lasti < 0 or (is_resume and not code[frame.f_lasti + 1] & 3)
    )


def _function_of(frame: FrameType, arguments: dict[str, Any], is_inner: bool) -> tuple[Any, dict[str, Any]]:
    """What a caller would call, which may be a class or a cache around the function, and with what."""
    code, first = frame.f_code, next(iter(arguments.values()), None)
    owners = (frame.f_globals, *(vars(kind) for kind in (first if isinstance(first, type) else type(first)).__mro__))
    named = [each for owner in owners for each in callables_in(owner.get(code.co_name)) if callable(each)]
    if code.co_name == "__init__" and named and getattr(named[0], "__code__", None) is code:
        return type(first), dict(list(arguments.items())[1:])
    for each in named:
        inner = each.__wrapped__ if hasattr(type(each), "cache_clear") else each
        if getattr(inner, "__code__", None) is code and not code.co_freevars[("__class__" in code.co_freevars) :]:
            return each, arguments
    functions = [each for each in gc.get_referrers(code) if type(each) is FunctionType]

    def has_these_cells(function: FunctionType) -> bool:
        cells = zip(code.co_freevars, function.__closure__ or ())
        return all(name not in frame.f_locals or cell.cell_contents is frame.f_locals[name] for name, cell in cells)

    return next(filter(has_these_cells, functions)), arguments


class Recorder:
    def __init__(self, program: Program) -> None:
        self._program, self._pid = program, _getpid()
        self.kept: list[Entry] = []
        self._codes: dict[int, tuple[CodeType, str, set[int]]] = {}
        self.lines: set[str] = set()
        """What the calls that are kept have run, as records of `reach`."""
        self.failure: Exception | None = None
        self._forks: Counter[Any] = Counter()
        self._seen: set[Any] = set()
        self._wanted = {pickle.loads(base64.b64decode(key))["call"]: key for _, key in JOB["confirm"]}

    def run(self, test: str, run: Callable[[], None], seconds: float) -> None:
        """A test that takes longer is broken off. The calls that it has made by then count."""
        self._test, self._sites = test, reach.REACH.sites.get(test, ())
        self._entries: list[Entry] = []
        self._open: list[Entry] = []
        self._products: list[FrameType] = []
        self._made: dict[int, tuple[Any, Entry]] = {}
        self._ordinals: Counter[str] = Counter()
        self._has_reached = False
        for cache in self._program.caches:
            cache.cache_clear()
        limits = ((signal.SIGPROF, signal.ITIMER_PROF, seconds), (signal.SIGALRM, signal.ITIMER_REAL, 2 * seconds))
        try:
            for number, timer, limit in limits:
                signal.signal(number, self._break_off)
                signal.setitimer(timer, limit, seconds / 4)
            sys.setprofile(self._hear)
            run()
        except Stopped:
            pass  # The runner has let it through.
        finally:
            for _, timer, _ in limits:
                signal.setitimer(timer, 0)
            sys.setprofile(None)
            self._keep_the_telling()

    def _break_off(self, _: int, frame: FrameType | None) -> None:
        """Not within the recorder, which may be half way through a fork."""
        while frame and frame.f_code is not Recorder._hear.__code__:
            frame = frame.f_back
        if frame:
            signal.setitimer(signal.ITIMER_PROF, 0.002, 0.002)
        else:
            sys.setprofile(None)
            raise Stopped

    def _about(self, frame: FrameType) -> tuple[CodeType, str, set[int]]:
        code = frame.f_code
        file = str(frame.f_globals.get("__file__")) if code.co_filename.startswith("<") else code.co_filename
        home = STANDARD if code.co_filename.startswith("<frozen") else home_of(file)
        self._codes[id(code)] = code, home, self._program.change.units_run_by(code, file) if home == PRODUCT else set()
        return self._codes[id(code)]

    def _hear(self, frame: FrameType, event: str, value: Any) -> None:
        try:
            self._follow(frame, event, value)
        except Exception as error:
            # The test would take it for its own.
            self.failure = error
            sys.setprofile(None)

    def _follow(self, frame: FrameType, event: str, value: Any) -> None:
        if event == "call":
            _, home, units = self._codes.get(id(frame.f_code)) or self._about(frame)
            if home == PRODUCT or (home == LIBRARY and not self._products):
                self._enter(frame, home, units)
        elif event == "return":
            if self._products and self._products[-1] is frame:
                self._products.pop()
            if self._open and self._open[-1].frame is frame:
                self._leave(value)

    def _enter(self, frame: FrameType, home: str, units: set[int]) -> None:
        code, above = frame.f_code, frame.f_back
        caller = (self._codes.get(id(above.f_code)) or self._about(above))[1] if above else STANDARD
        is_callable = code.co_flags & inspect.CO_OPTIMIZED and (code.co_name[0] != "<" or code.co_name == "<lambda>")
        if home == LIBRARY:
            site = above and (above.f_code.co_filename, above.f_lineno)
            is_outer = caller == TEST and (bool(self._wanted) or site in self._sites)
        else:
            # A framework that the test calls passes that call on, as a test client does to a view.
            is_passed_on = caller == LIBRARY and any(home_of(e.code.co_filename) == LIBRARY for e in self._open[:1])
            is_outer = is_passed_on or not self._products
            self._products.append(frame)
        own = [unit for unit in units if unit not in self._program.change.block_names and UNITS[unit]["base"]]
        if not _has_just_begun(frame):
            self._open += [each for each in self._entries if each.frame is frame]
        elif is_callable and (is_outer or own) and _getpid() == self._pid:
            self._begin(frame, is_inner=not is_outer)
        if units:
            self._has_reached = True
            for entry in self._open:
                entry.units |= units

    def _begin(self, frame: FrameType, *, is_inner: bool) -> None:
        code = frame.f_code
        label = f"{os.path.basename(code.co_filename)} {_OLD_NAMES.get(code.co_name, code.co_name)} {is_inner}"
        self._ordinals[label] += 1
        if self._ordinals[label] > MAX_SEEDS:
            return
        self._note_lines()
        entry, arguments = (
            Entry(frame, self._test, (self._test, label, self._ordinals[label]), is_inner),
            _arguments_of(frame),
        )
        entry.ran_before = self._has_reached
        self._entries.append(entry)
        self._open.append(entry)
        if not is_inner:
            self._note_step(entry, frame, arguments)
        own = dict(list(arguments.items())[code.co_name == "__init__" :])
        if not code.co_freevars[("__class__" in code.co_freevars) :] and is_portable(own):
            with suppress(pickle.PickleError, AttributeError, TypeError):  # A class that is local to a test.
                entry.arguments = pickle.dumps(own)
        kind = entry.kind = (
            id(code),
            is_inner,
            code.co_name == "__init__" and type(next(iter(arguments.values()), None)),
        )
        is_covered = entry.arguments and any(
            e.kind == kind and e.pid and e.arguments for e in (*self.kept, *self._entries)
        )
        has_room = self._forks[self._test, kind] < _FORKS_PER_FUNCTION and sum(self._forks.values()) < MAX_FORKS
        if entry.name in self._wanted or (not self._wanted and not is_covered and has_room):
            self._forks[self._test, kind] += 1
            self._fork(entry, frame, arguments)

    def _note_step(self, entry: Entry, frame: FrameType, arguments: dict[str, Any]) -> None:
        """A call of a method or closure that an earlier call has made is a further step of that one."""
        code, names = frame.f_code, list(arguments)
        subject, maker = self._made.get(id(arguments[names[0]]) if names else 0, (None, None))
        name = code.co_name if maker and hasattr(type(subject), code.co_name) else ""
        if not name:
            subject, maker = self._made.get(id(code), (None, None))
        if maker is None or len(maker.steps) >= _MAX_STEPS or name == "__init__":
            return
        given = inspect.getargvalues(frame)
        by_position = [arguments[each] for each in given.args[bool(name) : code.co_argcount]]
        fields: dict[Any, Any] = dict(enumerate([*by_position, *arguments.get(given.varargs or "", ())]))
        fields.update(
            {each: arguments[each] for each in given.args[code.co_argcount :]},
            **arguments.get(given.keywords or "", {}),
        )
        defaults = getattr(getattr(type(subject), name, subject), "__defaults__", None) or ()
        for default in () if given.varargs else reversed(defaults):
            if by_position and by_position[-1] is default:
                del fields[len(by_position) - 1], by_position[-1]
            else:
                break
        if is_portable(fields):
            with suppress(pickle.PickleError, AttributeError, TypeError):
                maker.steps.append((name, pickle.loads(pickle.dumps(fields))))
                maker.later.append(entry)

    def _note_lines(self) -> None:
        for entry in self._open:
            entry.lines.update(reach.REACH)
        reach.REACH.clear()

    def _leave(self, value: Any) -> None:
        self._note_lines()
        entry = self._open.pop()
        if entry.code.co_flags & _RESUMABLE or entry.frame is None:
            return
        made = next(iter(_arguments_of(entry.frame).values()), None) if entry.code.co_name == "__init__" else value
        entry.frame = None
        if not entry.is_inner and home_of_class(type(made)) == PRODUCT and id(made) not in self._made:
            self._made[id(made)] = made, entry
        elif not entry.is_inner and type(made) is FunctionType:
            self._made[id(made.__code__)] = made, entry

    def _fork(self, entry: Entry, frame: FrameType, arguments: dict[str, Any]) -> None:
        (orders, entry.orders), (entry.answers, answers) = _pipe(), _pipe()
        entry.pid = _fork()
        if entry.pid:
            os.close(orders)
            os.close(answers)
            return
        try:
            sys.setprofile(None)
            os.setpgid(0, 0)
            lose_descriptors([orders, answers])
            with os.fdopen(orders, "rb") as pipe, os.fdopen(answers, "wb", buffering=0) as out:
                order = pickle.load(pipe)
                try:
                    seal()
                    function, arguments = _function_of(frame, arguments, entry.is_inner)
                    for record in Snapshot(self._program, function, arguments, order).records():
                        out.write(framed(record))
                except BaseException:
                    out.write(framed({"type": "failed", "why": last_error()}))
        finally:
            os._exit(0)

    def _keep_the_telling(self) -> None:
        """A call that takes no new way through the changed code is worth no fork, but may lend its arguments."""
        for entry in self._entries:
            entry.frame = None
            entry.units.update(*(each.units for each in entry.later))
            entry.lines.update(*(each.lines for each in entry.later))
        for entry in (each for each in self._entries if each.units or self._wanted):
            hosts = (e for e in (*self.kept, *self._entries) if e.kind == entry.kind and e.pid and e.arguments)
            host = next(hosts, None) if entry.arguments and not self._wanted else entry
            way = (entry.kind, frozenset(entry.lines))
            if host and host is not entry:
                host.seeds.insert(len(host.seeds) if way in self._seen else 0, entry)
                host.units |= entry.units
            host = host or entry
            is_new = host is not entry or way not in self._seen or bool(self._wanted)
            if host.pid and host not in self.kept and is_new and len(self.kept) < MAX_SNAPSHOTS:
                self.kept.append(host)
            self._seen.add(way)
            self.lines |= entry.lines if host in self.kept else set()
        for entry in (each for each in self._entries if each not in self.kept):
            entry.end()

    def wake(self, end: float) -> None:
        """Each fork gets a share of the time that is left, the tests' own calls twice as much as inner ones."""
        waiting = _in_turns(self.kept)
        told: dict[tuple[int, bool], set[int]] = defaultdict(set)
        settled: Counter[int] = Counter()
        hints: list[Any] = []
        for position, entry in enumerate(waiting):
            left = end - clock()
            is_first = not any(entry.units & each.units for each in waiting[:position])
            if self._wanted or (
                (left > 0 or (is_first and left > -JOB["seconds"])) and min(settled[u] for u in entry.units) < 2
            ):
                order = {"test": entry.test, "name": entry.name, "units": entry.units, "is_inner": entry.is_inner}
                order.update(seconds=max(0.05, left / min(len(waiting) - position, 3)), told=told, hints=hints)
                order.update(
                    key=self._wanted.get(entry.name), ran_before=entry.ran_before, steps=pickle.dumps(entry.steps)
                )
                order["grace"] = JOB["seconds"] * is_first
                order["seeds"] = [(e.test, e.arguments, pickle.dumps(e.steps)) for e in entry.seeds[:MAX_SEEDS]]
                for record in _answers(entry, order):
                    if record["type"] == "compared":
                        told[record["unit"], record["is_inner"]].update(record["told"])
                    elif record["type"] == "difference":
                        hints += record.pop("hints")
                        settled.update(record["units"] * (not record["is_inner"] and not record["is_own"]))
                    emit(record)
            entry.end()


def _in_turns(entries: list[Entry]) -> list[Entry]:
    """Every unit gets a first turn before any gets a second, and an inner call comes between the tests' own."""
    turns: Counter[Any] = Counter()
    ranks = {}
    for entry in sorted(entries, key=lambda entry: entry.merit, reverse=True):
        keys = [(unit, entry.is_inner) for unit in entry.units]
        ranks[entry] = min((turns[key] for key in keys), default=0), turns[entry.kind], entry.is_inner
        turns.update([*keys, entry.kind])
    return sorted(ranks, key=ranks.__getitem__)


def framed(record: dict[str, Any]) -> bytes:
    return json.dumps(record).encode() + b"\n"


def _answers(entry: Entry, order: dict[str, Any]) -> Iterator[dict[str, Any]]:
    end = perf_counter() + 2 * (order["seconds"] + 2 * JOB["seconds"]) + _GRACE_SECONDS
    with open(entry.orders, "wb", closefd=False) as pipe:
        pipe.write(pickle.dumps(order))
    data = b""
    while select.select([entry.answers], [], [], max(0, end - perf_counter()))[0] and (
        more := os.read(entry.answers, 2**16)
    ):
        data += more
    for record in map(json.loads, data.split(b"\n")[:-1]):
        if record["type"] == "failed":
            why = f"could not be replayed: {record['why']}"
            yield from ({"type": "not-compared", "unit": unit, "why": why} for unit in entry.units)
        else:
            yield record
    if perf_counter() > end:
        yield from ({"type": "not-compared", "unit": unit, "why": "takes too long"} for unit in entry.units)
