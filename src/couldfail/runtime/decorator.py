"""`@postcondition`: the tool runs once, and then something else says whether it worked."""

import inspect
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, ParamSpec, Protocol, TypeVar, cast, overload

from couldfail.core.errors import UsageError
from couldfail.core.verdict import Control, Outcome, Verdict
from couldfail.runtime.answers import PASSED, only_echoes, sighting_of
from couldfail.runtime.check_calls import Raised, TimedOut, ask, ask_async, is_async, require_time_limit
from couldfail.runtime.plain import hiding, name_of, plain, secret_arguments
from couldfail.runtime.readback.base import Look, ReadyMade
from couldfail.runtime.record import CURRENT, Effect, RunRecord
from couldfail.runtime.rejections import FailedCall, Rejection, rejected
from couldfail.runtime.results import ToolResult, judged
from couldfail.runtime.signatures import Arguments, Binding, Tool, dress_as, signature_of

P = ParamSpec("P")
T = TypeVar("T")

CHECK_ATTRIBUTE = "_couldfail_postcondition"
"""Holds a checked tool's check and time limit, for a replay to put on a stand-in."""

_DIRECT = Control(Outcome.DIRECT)
_ECHO = Control(Outcome.MISSED, "it only repeats what the tool said; read the state back instead")


class Decorator(Protocol):
    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, tool: Callable[P, Awaitable[T]], /
    ) -> Callable[P, Coroutine[Any, Any, ToolResult[T]]]: ...
    @overload
    def __call__(self, tool: Callable[P, T], /) -> Callable[P, ToolResult[T]]: ...


def postcondition(check: Callable[..., object] | ReadyMade, *, timeout: float | None = None) -> Decorator:
    """Make a tool return a `ToolResult`, whose status is what `check` says after the call.

    The check may take the tool's arguments by name, and its value. It passes by returning True or `Found(what it
    read)`. One that returns anything else, raises or takes more than `timeout` seconds has not passed.
    An exception from the tool itself reaches the caller unchanged.
    """
    require_check(check, "postcondition")
    require_time_limit(timeout)

    def decorate(function: Any) -> Any:
        if isinstance(function, staticmethod | classmethod):
            return type(function)(decorate(function.__func__))
        if not callable(function) or isinstance(function, type):
            raise UsageError(
                f"@postcondition(check) goes directly on a function, below any tool decorator; it was given "
                f"{type(function).__name__}"
            )
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise UsageError(f"{name_of(function)} is a generator, so its work is not done when it returns")
        return _Guard(function, check, timeout).wrapper()

    return cast(Decorator, decorate)


def require_check(check: object, user: str) -> None:
    if not callable(check) and not isinstance(check, ReadyMade):
        raise UsageError(f"{user} takes a function or a ready-made check, not {type(check).__name__}")
    if str(getattr(check, "__module__", "")).startswith("couldfail.runtime.readback") and callable(check):
        raise UsageError(f"{name_of(check)} makes a check, so call it: {name_of(check)}(…)")


class _Guard:
    def __init__(self, function: Callable[..., Any], check: Callable[..., object] | ReadyMade, timeout: float | None):
        self._function, self._check, self._timeout = function, check, timeout
        self._tool = Tool(name_of(function), signature_of(function))
        self._control, self._watch = _DIRECT, None
        if isinstance(check, ReadyMade):
            self._name, self._watch, self._blocks = check.name, check.fitted_to(self._tool), True
        else:
            self._name, self._binding = name_of(check), Binding(check, self._tool)
            self._blocks = timeout is not None and not is_async(check)
            self._control = _ECHO if self._binding.takes_only_value and only_echoes(check) else _DIRECT
        # A tool that is defined anew for each attempt is still the same tool.
        self._identity = getattr(inspect.unwrap(function), "__code__", self._tool.name), self._name
        self._on_a_pass = judged(self._name, PASSED.observation, self._control)

    def wrapper(self) -> Callable[..., Any]:
        def checked(*args: Any, **kwargs: Any) -> Any:
            call, record = (args, kwargs), CURRENT.get()
            before = self._watch and ask(partial(self._watch, call), self._timeout)
            if record:
                record.begin()
            try:
                value = self._function(*args, **kwargs)
                if hasattr(value, "__await__") and inspect.isawaitable(value):
                    # A plain function in front of an async one: the work has yet to happen.
                    return self._finish(lambda: value, call, before, record)
                answer = ask(self._question(call, before, value), self._timeout)
            except BaseException as error:
                if record:
                    self._raised(call, error, record)
                raise
            return self._result(call, value, answer, record)

        async def checked_async(*args: Any, **kwargs: Any) -> Any:
            call, record = (args, kwargs), CURRENT.get()
            before = self._watch and await ask_async(partial(self._watch, call), self._timeout, blocks=True)
            if record:
                record.begin()
            return await self._finish(partial(self._function, *args, **kwargs), call, before, record)

        wrapper = checked_async if is_async(self._function) else checked
        dress_as(wrapper, self._function, self._tool.signature)
        setattr(wrapper, CHECK_ATTRIBUTE, (self._check, self._timeout))
        return wrapper

    async def _finish(
        self, work: Callable[[], Awaitable[object]], call: Arguments, before: object, record: RunRecord | None
    ) -> ToolResult[Any]:
        try:
            value = await work()
            answer = await ask_async(self._question(call, before, value), self._timeout, blocks=self._blocks)
        except BaseException as error:
            if record:
                self._raised(call, error, record)
            raise
        return self._result(call, value, answer, record)

    def _question(self, call: Arguments, before: object, value: object) -> Callable[[], object]:
        if self._watch is None:
            return partial(self._binding, call, value)
        return (lambda: before) if isinstance(before, Raised | TimedOut) else partial(cast(Look, before), value)

    def _result(self, call: Arguments, value: object, answer: object, record: RunRecord | None) -> ToolResult[Any]:
        if answer is True and self._on_a_pass[0] is Verdict.SUPPORTED:
            result = ToolResult(self._on_a_pass[0], value, None, None, self._on_a_pass[1])
            if record:
                record.returned("tool", self._tool.name, result, self._effect(call))
            return result
        with self._hiding(call, record):
            return self._judged(call, value, answer, record)

    def _judged(self, call: Arguments, value: object, answer: object, record: RunRecord | None) -> ToolResult[Any]:
        handed_back = answer is value and answer is not True and self._watch is None and self._binding.takes_value
        sighting = sighting_of(answer)
        status, proof = judged(self._name, sighting.observation, _ECHO if handed_back else self._control)
        result = ToolResult(status, value, sighting.path, sighting.sha256, proof)
        if record:
            record.returned("tool", self._tool.name, result, self._effect(call))
        if not result:
            live = FailedCall(self._function, self._check, self._tool.by_name(call), answer, result)
            rejected(self._rejection(call, result, record), record.ledger if record else None, live)
        return result

    def _raised(self, call: Arguments, error: BaseException, record: RunRecord) -> None:
        with self._hiding(call, record):
            record.raised("tool", self._tool.name, error, self._effect(call))

    def _hiding(self, call: Arguments, record: RunRecord | None) -> AbstractContextManager[None]:
        secrets = secret_arguments(self._tool.by_name(call))
        if record:
            record.secrets |= secrets
        return hiding(secrets)

    def _effect(self, call: Arguments) -> Effect:
        return Effect(self._identity, partial(self._tool.subject_of, call))

    def _rejection(self, call: Arguments, result: ToolResult[Any], record: RunRecord | None) -> Rejection:
        function = self._function
        return Rejection(
            kind="postcondition",
            name=f"{getattr(function, '__module__', '')}:{getattr(function, '__qualname__', self._tool.name)}",
            check=self._name,
            run=record.id if record else None,
            inputs=plain(self._tool.by_name(call)),
            reply=plain(result.value),
            outcome=str(result.proof.reason or result.status),
            why=result.proof.summary,
        )
