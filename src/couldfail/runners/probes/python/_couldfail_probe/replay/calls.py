"""One recorded call, made with any input on any version, under limits."""

from __future__ import annotations

import dis
import errno
import inspect
import io
import re
import signal
import sys
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from types import FunctionType
from typing import Any

from .databases import Databases
from .inputs import LIVE, MADE, MAX_ITEMS, STEP, STEPS, Inputs, Node, Path, fields_of, is_atom, is_mock
from .job import LIBRARY, PRODUCT, STANDARD, home_of, home_of_class
from .outcomes import ERROR, ITERATOR, MAX_DRAINED, OBJECT, SEQUENCE, UNKNOWN, VALUE, Describer
from .program import Program
from .seal import Chance, Outside, Stopped
from .state import State
from .tracing import TRACE
from .versions import Version

RETURNS, RAISES, CRASHES, HANGS, OUTSIDE, UNBUILT = ["returns", "raises", "crashes", "hangs", "outside", "unbuilt"]
TWICE = "(twice)"
"""Among the arguments: the call comes after the test's own, whose result is then emptied if this is "spoil"."""
ROWS = "(rows)"
"""Among the arguments: the cells of a database whose columns the changed code names."""
_REFUSED = (errno.EPERM, errno.EBADF, errno.EROFS, errno.ENOTSOCK)
_FOR_NONE: dict[str, tuple[Any, ...]] = {
    r"^(typing.Optional\[|Optional\[)?(int|float)\b": (0, 1, 3),
    r"^(typing.Optional\[|Optional\[)?str\b": ("", "a"),
    r"(^|_)(n|count|limit|size|length|width|depth|index|offset|start|stop|time|timeout|max\w*|min|minimum)$": (0, 1, 3),
}
"""By a parameter's annotation, or else its name."""
_LIST_ITERATOR: Any = type(iter([0]))
_WAITING_SECONDS = 0.5
_RAISING = (dis.opmap["RAISE_VARARGS"],)


class Outcome:
    def __init__(self, ending: str, parts: dict[str, Any], why: str = "") -> None:
        self.ending, self.why = ending, why
        self.parts = parts
        """Descriptions of `result`, `earlier` results, what was `printed`, and the `state` afterwards."""
        self.hits, self.pairs = TRACE.take()
        self.is_shared = False
        """Whether the result is a container that the arguments also hold."""
        self.habits: dict[str, Any] = {}
        """What seldom matters, under the words that go with a change in it. A set may grow."""
        self.draws, self.used_clock = (0, 0.0), False

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "pairs": []}


def is_deliberate(error: BaseException) -> bool:
    """Whether code meant to refuse its input. A failed assertion is a broken precondition."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    hidden = (ImportError,) if error.__suppress_context__ else (AttributeError, NameError, ImportError)
    is_broken = isinstance(error.__context__, hidden)
    if isinstance(error, AssertionError) or is_broken or trace is None:
        return False
    if isinstance(error, SystemExit) or home_of_class(type(error)) in (PRODUCT, LIBRARY):
        return True
    code = trace.tb_frame.f_code
    return home_of(code.co_filename) == PRODUCT and code.co_code[trace.tb_lasti] in _RAISING


class Call:
    def __init__(self, function: Any, arguments: dict[str, Any], program: Program, base: Version, now: float) -> None:
        """`arguments` are by the names of the parameters. `function` may be a class, or a cache around a function."""
        self.function, self.program = function, program
        self.is_maker = isinstance(function, type)
        base.enter()
        self._on_base = _parameters(base.stand_ins.get(id(function), function))
        Version.leave()
        self.parameters = _parameters(function)
        change = program.change
        self.inputs = Inputs(change.names[0] | change.names[1])
        self.chance = Chance(program.namespaces, now)
        self.settable = self.inputs.settable[()] = {}
        """The parameters that the test left out."""
        self.seconds = 0.1
        """Of processor time, for one call."""
        self.expected_errors: set[str] = set()
        self._loop: Any = None
        self._mock_calls: list[Any] = []
        self._module = getattr(inspect.unwrap(function), "__globals__", {})
        signal.signal(signal.SIGPROF, self._stop)
        signal.signal(signal.SIGALRM, self._stop)
        self.own = self.input_for(arguments, ())
        self._listen_to_mocks()

    def input_for(self, arguments: dict[str, Any], origin: tuple[Any, ...]) -> Node:
        fields = {}
        for name, parameter in self.parameters.items():
            is_optional = parameter.default is not parameter.empty
            if (
                is_optional
                and name not in self._on_base
                and not any(p.kind is p.VAR_KEYWORD for p in self._on_base.values())
            ):
                continue  # The base cannot be given it.
            if is_optional and is_atom(parameter.default):
                self.settable[name] = parameter.default
            if name in arguments and not (is_optional and arguments[name] is parameter.default):
                value = list(arguments[name]) if parameter.kind is parameter.VAR_POSITIONAL else arguments[name]
                fields[name] = self.inputs.capture(value, (*origin, name))
        return Node(LIVE, (), fields)

    def declared(self, path: Path, value: Any) -> list[Any]:
        """What a parameter says that it takes too: None, an iterator, or a value where the tests give only None."""
        parameter = self._on_base.get(path[0]) if len(path) == 1 else None
        if parameter and value is None:
            hint = parameter.name if parameter.annotation is parameter.empty else str(parameter.annotation)
            return next((list(values) for pattern, values in _FOR_NONE.items() if re.search(pattern, hint)), [])
        if parameter and re.search(r"^[\w.']*Optional\[|\| None'?$", str(parameter.annotation)):
            return [None]
        is_any = parameter and (path[0] == "iterable" or re.search(r"^[\w.']*Iterable\b", str(parameter.annotation)))
        if not (is_any and type(value) in (list, tuple, range) and len(value) < MAX_ITEMS):
            return []
        return [Node(MADE, (iter,), {0: list(value)})]

    def with_steps(self, start: Node, steps: list[tuple[str, dict[Any, Any]]], origin: tuple[Any, ...]) -> Node:
        nodes = [
            Node(STEP, name, {k: self.inputs.capture(v, (*origin, STEPS, n, k)) for k, v in arguments.items()})
            for n, (name, arguments) in enumerate(steps)
        ]
        return Node(LIVE, (), {**start.fields, STEPS: nodes}) if nodes else start

    def note_state(self, versions: list[Version]) -> None:
        """Once every input has been captured."""
        program, things = self.program, [self.function, *self.inputs.things.values()]
        changed = [program.by_path[s.path] for s in program.change.work.values() if s.path in program.by_path]
        self.namespaces = changed + [self._module] * (
            self._module in program.namespaces and self._module not in changed
        )
        self.state = State(things, self.namespaces)
        self.state.note((value for version in versions for value in version.values()), only_own=True)
        self._caches = [
            *program.caches,
            *(v for each in versions for v in each.values() if hasattr(type(v), "cache_clear")),
        ]
        self._databases = Databases([*program.connections, *self.state.connections])
        cells = self._databases.cells(program.change.names[0] | program.change.names[1])
        self.settable.update({ROWS: Node(LIVE, (ROWS,), {})} if cells else {})
        self.inputs.things[ROWS,], self.inputs.settable[ROWS,] = self._databases, cells
        # Where the change only reads them, there is nothing to compare.
        names = program.change.names[0] & program.change.names[1]
        self._globals = [(each, name) for each in self.namespaces for name in sorted(names) if _is_data(each, name)]

    @property
    def has_outer_state(self) -> bool:
        return self._databases.exist or any(
            name.islower() and not is_atom(space[name]) for space, name in self._globals
        )

    def _listen_to_mocks(self) -> None:
        for mock in filter(None, map(sys.modules.get, ("unittest.mock", "mock.mock"))):

            def hear(called: Any, /, *positional: Any, **named: Any) -> None:
                if "log" not in called._extract_mock_name().lower().replace("login", ""):
                    self._mock_calls.append((called._extract_mock_name(), positional, named))

            mock.CallableMixin._increment_mock_call = hear

    def arranged(self, values: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """By position where a caller would, so that a parameter may be renamed."""
        positional, named = [], {}
        shared = [name for name in self.parameters if name in self._on_base]
        is_reordered = shared != [name for name in self._on_base if name in shared]
        spills = any(p.kind is p.VAR_POSITIONAL and values.get(name) for name, p in self.parameters.items())
        for name, parameter in self.parameters.items():
            is_required = parameter.default is parameter.empty and not (is_reordered and name in shared[1:])
            if parameter.kind is parameter.VAR_POSITIONAL:
                positional += values.get(name, ())
            elif parameter.kind is parameter.VAR_KEYWORD:
                named.update(values.get(name, {}))
            elif parameter.kind is not parameter.KEYWORD_ONLY and (is_required or spills or not parameter.kind):
                positional.append(values.get(name, parameter.default))
            elif name in values:
                named[name] = values[name]
        return positional, named

    def _stop(self, *_: object) -> None:
        self._is_late = True
        raise Stopped

    def make(self, version: Version, given: Node, seed: int = 0) -> Outcome:
        version.enter()
        for cache in self._caches:
            cache.cache_clear()
        self._databases.begin()
        self.chance.begin(seed)
        Outside.wanted, Outside.is_watched, self._is_late = "", True, False
        signal.setitimer(signal.ITIMER_PROF, self.seconds, 0.01)
        signal.setitimer(signal.ITIMER_REAL, 10 * self.seconds + _WAITING_SECONDS, 0.01)
        try:
            try:
                outcome = self._outcome(version.stand_ins.get(id(self.function), self.function), given)
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
                signal.setitimer(signal.ITIMER_REAL, 0)
        except (Stopped, MemoryError):
            self._is_late = True
        if self._is_late:  # Even if the code has caught that.
            outcome = Outcome(HANGS, {"result": (VALUE, "no end", {})})
        Outside.is_watched = False
        outcome.draws, outcome.used_clock = self.chance.draws(), self.chance.told_the_time
        outcome.habits["takes its random values from a weaker source"] = {True} if outcome.draws[0] else set()
        self._note_tables(outcome)
        Version.leave()
        self.state.restore()
        return Outcome(OUTSIDE, {}, Outside.wanted) if Outside.wanted else outcome

    def _note_tables(self, outcome: Outcome) -> None:
        try:
            tables = self._databases.roll_back()
        except self._databases.error:
            Outside.wanted = "a database that keeps what is written"
            return
        if self._databases.exist and "state" in outcome.parts:
            outcome.parts["state"][2]["the database"] = Describer(self.program.change, drains=False)(tables)

    def _outcome(self, function: Any, given: Node) -> Outcome:
        printed = io.StringIO()
        with redirect_stdout(printed), redirect_stderr(printed):
            try:
                if TWICE in given.fields:
                    self._come_first(function, given.fields[TWICE])
                    TRACE.take()
                values = self.inputs.build(given.fields, {})
            except Exception:
                return Outcome(UNBUILT, {})
            self._mock_calls.clear()
            self._containers: set[Any] = set()
            start, steps = printed.tell(), values.get(STEPS, ())
            positional, named = self.arranged(values)
            ending, made, result = self._try(partial(function, *positional, **named), is_kept=bool(steps))
            value = made
            earlier: dict[int, Any] = {}
            watched = {name: each for name, each in values.items() if name in self._on_base and not is_atom(each)}
            watched.update({"self": made} if steps and ending == RETURNS else {})
            for step in steps if ending == RETURNS else ():
                if ending != CRASHES:
                    earlier[len(earlier)] = result
                    ending, value, result = self._try(partial(_take, made, *step), is_kept=False)
            is_lazy = type(result) is tuple and result[0] in (ITERATOR, OBJECT)
            state = self._state_of(watched, with_iterators=ending == RETURNS and not is_lazy)
        if is_lazy and result[0] == ITERATOR and self.function.__name__.startswith("_"):
            result = SEQUENCE, *result[1:]  # Only the project's own callers see which it is.
        parts = {"earlier": (SEQUENCE, "list", earlier), "result": result, "printed": printed.getvalue()[start:]}
        outcome = Outcome(ending, {**parts, "state": (OBJECT, "", state)})
        is_container = type(value) in (list, dict, set) and len(value) > 1
        outcome.is_shared = is_container and State(watched.values(), []).holds(value)
        outcome.habits = {
            "gives a container that it keeps": set() if is_container and self.state.holds(value) else {True},
            "calls a mock in another order, or more or less often": [name for name, _, _ in self._mock_calls],
            "raises its error only once its result is read": {True} if self._raised_at_once else set(),
            "gives a plainer kind of container": self._containers,
        }
        return outcome

    def _state_of(self, watched: dict[str, Any], *, with_iterators: bool) -> dict[str, Any]:
        """How far a lazy result has read ahead in an iterator is its own affair."""
        iterators = [name for name, each in watched.items() if with_iterators and type(each) is _LIST_ITERATOR]
        watched.update({f"the rest of {name}": list(watched[name]) for name in iterators})
        watched.update({name: namespace[name] for namespace, name in self._globals if name in namespace})
        try:
            state = {name: Describer(self.program.change, drains=False)(each) for name, each in watched.items()}
            return {**state, "the calls of mocks": Describer(self.program.change, drains=False).calls(self._mock_calls)}
        except Exception:
            return {}  # The input has left an object broken. No mutant is then told by its state either.

    def _come_first(self, function: Any, how: str) -> None:
        """Shows what is kept from one call to the next, as in a cache or a default argument."""
        positional, named = self.arranged(self.inputs.build(self.own.fields, {}))
        first = self._awaited(function(*positional, **named))
        if how == "spoil" and type(first) in (list, dict, set):
            first.clear()

    def _try(self, action: Callable[[], Any], *, is_kept: bool) -> tuple[str, Any, Any]:
        """How it ended, its value, and the description of that or of its error."""
        try:
            self._raised_at_once = True
            value, describe = self._awaited(action()), Describer(self.program.change, drains=True)
            self._raised_at_once, self._containers = False, describe.containers
            return RETURNS, value, UNKNOWN if is_kept else describe(value)
        except (Stopped, MemoryError):
            raise
        except BaseException as error:
            name, is_meant = type(error).__name__, is_deliberate(error)
            if getattr(error, "errno", None) in _REFUSED or name in ("OperationalError", "InterfaceError"):
                Outside.wanted = "a file or connection of the test's"
            ending = RAISES if is_meant or name in self.expected_errors else CRASHES
            # The wording of another's error follows from how it was called.
            is_worded = ending == CRASHES or (is_meant and home_of_class(type(error)) != LIBRARY)
            parts = {"": _text_of(error) if is_worded else UNKNOWN}
            if home_of_class(type(error)) == PRODUCT:
                parts.update(
                    {key: each for key, each in vars(error).items() if type(each) in (int, str, bool) and key[0] != "_"}
                )
            return ending, None, (ERROR, name, parts)

    def _awaited(self, value: Any) -> Any:
        if inspect.isasyncgen(value):
            value = _drained(value)
        if not inspect.iscoroutine(value):
            return value
        if self._loop is None:
            import asyncio

            asyncio._set_running_loop(None)
            self._loop = asyncio.SelectorEventLoop()
            select = self._loop._selector.select

            def without_waiting(seconds: float | None) -> Any:
                self.chance.sleep(seconds or 0)
                return select(seconds and 0)

            self._loop._selector.select = without_waiting
        return self._loop.run_until_complete(value)


async def _drained(generator: Any) -> list[Any]:
    items = []
    async for item in generator:
        items.append(item)
        if len(items) == MAX_DRAINED:
            break
    return items


def _take(subject: Any, name: str, positional: list[Any], named: dict[str, Any]) -> Any:
    member = getattr(subject, name) if name else subject
    return member if is_property(type(subject), name) else member(*positional, **named)


def is_property(kind: Any, name: str) -> bool:
    return "property" in type(getattr(kind, name, None)).__name__.lower()


def _text_of(error: BaseException) -> str:
    try:
        return str(error)
    except Exception as failure:
        return f"(its text could not be made: {type(failure).__name__})"


def _parameters(function: Any) -> dict[str, inspect.Parameter]:
    """Of the function that will run. A wrapper of the project's own may take others than what it wraps."""
    return dict(inspect.signature(function, follow_wrapped=not isinstance(function, FunctionType)).parameters)


def _is_data(namespace: dict[str, Any], name: str) -> bool:
    value = namespace.get(name, len)
    if name.startswith("_") or "cache" in name.lower() or isinstance(value, type) or is_mock(value):
        return False
    is_own = home_of_class(type(value)) not in (STANDARD, LIBRARY) and bool(fields_of(value))
    return is_atom(value) or is_own or (isinstance(value, (list, dict, set)) and len(value) < 200)
