"""Calls a user's check, sync or async, from sync or async code, within a time limit."""

import math
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from contextvars import copy_context
from inspect import isawaitable, iscoroutinefunction, ismethod
from typing import Any, NamedTuple

from couldfail.core.errors import UsageError

# A check that calls sys.exit(0) must not end the program with a success.
_FAULTS = (Exception, SystemExit)
_abandoned: set[object] = set()
"""An event loop holds its tasks only weakly."""


class Raised(NamedTuple):
    error: BaseException


class TimedOut(NamedTuple):
    seconds: float


def require_time_limit(timeout: float | None) -> None:
    is_number = isinstance(timeout, int | float) and not isinstance(timeout, bool)
    if timeout is not None and not (is_number and 0 < timeout < threading.TIMEOUT_MAX and math.isfinite(timeout)):
        raise UsageError(f"timeout must be a number of seconds above zero, or None, not {timeout!r}")


def is_async(function: object) -> bool:
    if iscoroutinefunction(function):
        return True
    return callable(function) and not ismethod(function) and iscoroutinefunction(type(function).__call__)


def ask(question: Callable[[], object], timeout: float | None) -> object:
    """Its answer, `Raised` or `TimedOut`. Interrupts pass through."""
    if timeout is not None:
        pending = _in_thread(lambda: _on_own_loop(_answer(question), timeout))
        return pending.result() if wait([pending], timeout).done else TimedOut(timeout)
    answer = _answer(question)
    if answer is True or not isawaitable(answer):
        return answer
    # This thread may already be running a loop.
    return _in_thread(lambda: _on_own_loop(answer, None)).result()


async def ask_async(question: Callable[[], object], timeout: float | None, *, blocks: bool) -> object:
    """A question that `blocks` is asked in a thread. What it gives to await is awaited on this loop."""
    if timeout is None and not blocks:
        answer = _answer(question)
        return answer if answer is True else await _awaited(answer)
    import asyncio

    async def whole() -> object:
        if not blocks:
            return await _awaited(_answer(question))
        return await _awaited(await asyncio.wrap_future(_in_thread(lambda: _answer(question))))

    started, task = time.monotonic(), asyncio.ensure_future(whole())
    try:
        # Not wait_for, which would wait for a check that ignores its cancellation.
        await asyncio.wait([task], timeout=timeout)
    finally:
        if task.cancel():
            _abandoned.add(task)
            task.add_done_callback(_abandoned.discard)
    if timeout is not None and (not task.done() or time.monotonic() - started > timeout):
        return TimedOut(timeout)
    return Raised(asyncio.CancelledError()) if task.cancelled() else task.result()


def _answer(question: Callable[[], object]) -> object:
    try:
        return question()
    except _FAULTS as error:
        return Raised(error)


async def _awaited(answer: object) -> object:
    try:
        while isawaitable(answer):
            answer = await answer
    except _FAULTS as error:
        return Raised(error)
    return answer


def _on_own_loop(answer: Awaitable[object] | object, timeout: float | None) -> object:
    if not isawaitable(answer):
        return answer
    import asyncio

    try:
        return asyncio.run(ask_async(lambda: answer, timeout, blocks=False))
    except asyncio.CancelledError as error:
        return Raised(error)


def _in_thread(work: Callable[[], object]) -> Future[Any]:
    """A daemon of its own: a pool would wait for a hung check when the program ends."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=[run], name="couldfail-check", daemon=True).start()
    return future
