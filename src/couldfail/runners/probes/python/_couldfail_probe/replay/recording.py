"""Runs tests again, and leaves a sleeping fork at each call through which they reach the change."""

from __future__ import annotations

import base64
import dis
import inspect
import os
import pickle
import signal
import sys
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from types import CodeType, FrameType, FunctionType
from typing import Any

from .. import reach
from .inputs import is_portable
from .job import JOB, LIBRARY, PRODUCT, STANDARD, TEST, UNITS, home_of, home_of_class
from .program import Program
from .seal import Stopped
from .sleepers import MAX_SEEDS, Entry, has_cells

MAX_FORKS = 80
MAX_SNAPSHOTS = 24
_MAX_STEPS = 20
_NO_STEPS = ("__init__", "__eq__", "__ne__", "__hash__", "__repr__", "__setattr__", "__getattr__", "__del__")
_FORKS_PER_FUNCTION = 4
_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_OLD_NAMES = {
    u["work"]["name"].split(".")[-1]: u["base"]["name"].split(".")[-1] for u in UNITS if u["base"] and u["work"]
}
_getpid = os.getpid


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
        self.keys = {pickle.loads(base64.b64decode(key))["call"]: key for _, key in JOB["confirm"]}

    def run(self, test: str, run: Callable[[], None], seconds: float) -> None:
        """A test that takes longer is broken off. The calls that it has made by then count."""
        self._test, self._sites = test, reach.REACH.sites.get(test, ())
        self._entries: list[Entry] = []
        self._open: list[Entry] = []
        self._products: list[FrameType] = []
        self._made: dict[int, tuple[Any, Entry]] = {}
        self._ordinals: Counter[str] = Counter()
        self._has_reached, self._is_on = False, True
        for cache in self._program.caches:
            cache.cache_clear()
        limits = ((signal.SIGPROF, signal.ITIMER_PROF, seconds), (signal.SIGALRM, signal.ITIMER_REAL, 2 * seconds))
        try:
            for number, timer, limit in limits:
                signal.signal(number, self._break_off)
                signal.setitimer(timer, limit, seconds / 4)
            threading.setprofile(self._hear)
            sys.setprofile(self._hear)
            run()
        except Stopped:
            pass  # The runner has let it through.
        finally:
            for _, timer, _ in limits:
                signal.setitimer(timer, 0)
            sys.setprofile(None)
            self._is_on = False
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
            if self._is_on:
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
            # Not always the last, as a test client serves in another thread.
            if frame in self._products:
                self._products.remove(frame)
            for entry in [each for each in self._open if each.frame is frame]:
                self._leave(entry, value)

    def _enter(self, frame: FrameType, home: str, units: set[int]) -> None:
        code, above = frame.f_code, frame.f_back
        caller = (self._codes.get(id(above.f_code)) or self._about(above))[1] if above else STANDARD
        is_callable = code.co_flags & inspect.CO_OPTIMIZED and (code.co_name[0] != "<" or code.co_name == "<lambda>")
        if home == LIBRARY:
            site = above and (above.f_code.co_filename, above.f_lineno)
            is_outer = caller == TEST and (bool(self.keys) or site in self._sites)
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
        if frame.f_back and self._codes[id(code)][1] == LIBRARY:
            label += f" {frame.f_back.f_lineno}"  # A run on the base also records such calls from other lines.
        self._ordinals[label] += 1
        if self._ordinals[label] > MAX_SEEDS:
            return
        self._note_lines()
        entry = Entry(frame, (self._test, label, self._ordinals[label]), is_inner)
        arguments = _arguments_of(frame)
        entry.ran_before = self._has_reached
        entry.has_changed_caller = any(self._codes[id(each.f_code)][2] for each in self._products[:-1])
        self._entries.append(entry)
        self._open.append(entry)
        if not is_inner:
            self._note_step(entry, frame, arguments)
        own = dict(list(arguments.items())[code.co_name == "__init__" :])
        if not has_cells(code) and is_portable(own):
            with suppress(pickle.PickleError, AttributeError, TypeError):  # A class that is local to a test.
                entry.arguments = pickle.dumps(own)
        made = code.co_name == "__init__" and type(next(iter(arguments.values()), None))
        kind = entry.kind = id(code), is_inner, made
        is_covered = entry.arguments and any(
            e.kind == kind and e.pid and e.arguments for e in (*self.kept, *self._entries)
        )
        has_room = self._forks[self._test, kind] < _FORKS_PER_FUNCTION and sum(self._forks.values()) < MAX_FORKS
        if entry.name in self.keys or (not self.keys and not is_covered and has_room):
            self._forks[self._test, kind] += 1
            entry.fork(self._program, frame, arguments)

    def _note_step(self, entry: Entry, frame: FrameType, arguments: dict[str, Any]) -> None:
        """A call of a method or closure that an earlier call has made is a further step of that one."""
        code, names = frame.f_code, list(arguments)
        subject, maker = self._made.get(id(arguments[names[0]]) if names else 0, (None, None))
        name = code.co_name if maker and hasattr(type(subject), code.co_name) else ""
        if not name:
            subject, maker = self._made.get(id(code), (None, None))
        if maker is None or len(maker.steps) >= _MAX_STEPS or name in _NO_STEPS:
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

    def _leave(self, entry: Entry, value: Any) -> None:
        self._note_lines()
        self._open.remove(entry)
        if entry.code.co_flags & _RESUMABLE or entry.frame is None:
            return
        made = next(iter(_arguments_of(entry.frame).values()), None) if entry.code.co_name == "__init__" else value
        entry.frame = None
        if not entry.is_inner and home_of_class(type(made)) == PRODUCT and id(made) not in self._made:
            self._made[id(made)] = made, entry
        elif not entry.is_inner and type(made) is FunctionType:
            self._made[id(made.__code__)] = made, entry

    def _keep_the_telling(self) -> None:
        """A call that takes no new way through the changed code is worth no fork, but may lend its arguments."""
        for entry in self._entries:
            entry.frame = None
            entry.units.update(*(each.units for each in entry.later))
            entry.lines.update(*(each.lines for each in entry.later))
        for entry in (each for each in self._entries if each.units or self.keys):
            hosts = (e for e in (*self.kept, *self._entries) if e.kind == entry.kind and e.pid and e.arguments)
            host = next(hosts, None) if entry.arguments and not self.keys else entry
            way = (entry.kind, frozenset(entry.lines))
            if host and host is not entry:
                host.seeds.insert(len(host.seeds) if way in self._seen else 0, entry)
                host.units |= entry.units
            host = host or entry
            is_new = host is not entry or way not in self._seen or bool(self.keys)
            if host.pid and host not in self.kept and is_new and len(self.kept) < MAX_SNAPSHOTS:
                self.kept.append(host)
            self._seen.add(way)
            self.lines |= entry.lines if host in self.kept else set()
        for entry in (each for each in self._entries if each not in self.kept):
            entry.end()
