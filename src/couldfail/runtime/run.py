"""`Run`: an agent's task, whose status is worked out from what happened in it."""

import os
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from inspect import isawaitable
from pathlib import Path
from types import TracebackType
from typing import Any, ParamSpec, Self, TypeVar, cast, overload

from couldfail.core.errors import UsageError
from couldfail.runtime.attempts import Attempts
from couldfail.runtime.check_calls import Raised, ask_async, require_time_limit
from couldfail.runtime.completion import CompletionToken
from couldfail.runtime.decorator import require_check
from couldfail.runtime.goal import Goal
from couldfail.runtime.plain import described, hiding, name_of
from couldfail.runtime.readback.base import ReadyMade
from couldfail.runtime.record import CURRENT, Kind, RunRecord, RunStatus, Step
from couldfail.runtime.results import Proof, ToolResult

P = ParamSpec("P")
T = TypeVar("T")


class Run:
    """A context manager, sync or async, for one task. It is true only when it is `verified`.

    `goal` is a check of the whole task, which may take the list of outputs. It is asked on entry, when it must fail,
    and on exit. `timeout` bounds each asking. `ledger` is the folder of the project in whose ledger the run is
    written on exit, and `task` labels that entry.
    """

    __slots__ = ("__weakref__", "_crash", "_entered", "_goal", "_ledger", "_mark", "_name", "_record", "_task")

    def __init__(
        self,
        name: str = "run",
        *,
        goal: Callable[..., object] | ReadyMade | None = None,
        timeout: float | None = None,
        ledger: str | os.PathLike[str] | None = None,
        task: str | None = None,
    ) -> None:
        if not isinstance(name, str):
            raise UsageError(f"a run's name is text, not {type(name).__name__}; a check goes in goal=")
        if goal is not None:
            require_check(goal, "goal")
        require_time_limit(timeout)
        if ledger is not None and not (isinstance(ledger, str | os.PathLike) and os.path.isdir(ledger)):
            raise UsageError(f'ledger must be a project\'s folder, such as ".", and {ledger!r} is not a folder')
        self._ledger = None if ledger is None else Path(ledger).absolute()
        self._name, self._task, self._record = name, task, RunRecord(self._ledger)
        self._goal = None if goal is None else Goal(goal, timeout, self._record)
        self._entered = False
        self._crash: str | None = None

    @property
    def name(self) -> str:
        return self._name

    @property
    def id(self) -> str:
        return self._record.id

    @property
    def steps(self) -> tuple[Step, ...]:
        return self._record.steps

    @property
    def outputs(self) -> list[Any]:
        """Of the steps that did not fail, in order."""
        return self._record.outputs

    @property
    def status(self) -> RunStatus:
        return self._standing()[0]

    @property
    def why(self) -> str:
        """The status, explained in a line."""
        return self._standing()[1]

    @property
    def proof(self) -> Proof | None:
        """What the goal saw, unless a step has run since."""
        result = self._goal_result()
        return None if result is None else result.proof

    @property
    def token(self) -> CompletionToken:
        return CompletionToken(self._name, self._record)

    def __bool__(self) -> bool:
        return self.status is RunStatus.VERIFIED

    def __repr__(self) -> str:
        return "<Run {!r} {}: {}>".format(self._name, *self._standing())

    def step(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Call a function, and record its output or its exception. Await the result if the function is async."""
        return cast(T, self._call("step", function, args, kwargs))

    def model(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """As `step`, for a call to a model's provider."""
        return cast(T, self._call("model", function, args, kwargs))

    def fallback(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """As `step`, for what is done in place of something that failed."""
        return cast(T, self._call("fallback", function, args, kwargs))

    @overload
    def until_verified(  # type: ignore[overload-overlap]
        self, step: Callable[[str | None], Awaitable[T]] | Callable[[], Awaitable[T]], *, attempts: int = 3
    ) -> Coroutine[Any, Any, ToolResult[T | None]]: ...
    @overload
    def until_verified(
        self, step: Callable[[str | None], T] | Callable[[], T], *, attempts: int = 3
    ) -> ToolResult[T | None]: ...
    def until_verified(self, step: Callable[..., Any], *, attempts: int = 3) -> Any:
        """Call `step` until the goal holds. It is given None at first, and then why its last attempt was rejected.

        The result holds the last output, and is true only if the run is verified. Await it if `step` is async.
        """
        self._require_open()
        _require_function("until_verified", step)
        if self._goal is None:
            raise UsageError("until_verified needs a goal to verify: Run(name, goal=check)")
        return Attempts(step, partial(self._call, "step", step), self._goal, self._record, attempts).make()

    def _call(self, kind: Kind, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self._require_open()
        _require_function(f"run.{kind}", function)
        record, name = self._record, name_of(function)
        record.begin()
        # Set again, since a new thread does not inherit it.
        mark = CURRENT.set(record)
        try:
            output = function(*args, **kwargs)
        except BaseException as error:
            record.raised(kind, name, error)
            raise
        finally:
            CURRENT.reset(mark)
        if isawaitable(output):
            return self._awaited(kind, name, output)
        record.returned(kind, name, output)
        return output

    async def _awaited(self, kind: Kind, name: str, pending: Awaitable[T]) -> T:
        mark = CURRENT.set(self._record)
        try:
            output = await pending
        except BaseException as error:
            self._record.raised(kind, name, error)
            raise
        finally:
            _leave(mark)
        self._record.returned(kind, name, output)
        return output

    def _require_open(self) -> None:
        if not self._entered or self._record.closed:
            raise UsageError(f"the run {self._name!r} takes steps only inside its `with` block")

    def _goal_result(self) -> ToolResult[None] | None:
        return self._goal.latest if self._goal else None

    def _standing(self) -> tuple[RunStatus, str]:
        if self._crash:
            return RunStatus.FAILED, f"the run was ended by {self._crash}"
        met = self._goal_result()
        status, why = self._record.standing(goal_met=bool(met))
        if met is not None and status in (RunStatus.RAN, RunStatus.SUBSTANTIVE):
            why += ", though the goal passes" if met else f"; the goal is {met.status}: {met.proof.summary}"
        return status, why

    def __enter__(self) -> Self:
        self._open()
        if self._goal:
            self._goal.start()
        self._mark = CURRENT.set(self._record)
        return self

    async def __aenter__(self) -> Self:
        self._open()
        if self._goal:
            await self._goal.start_async()
        self._mark = CURRENT.set(self._record)
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        try:
            if goal := self._close(error):
                goal.judge()
        except BaseException as interruption:
            self._crash, error = described(interruption), interruption
            raise
        finally:
            self._write(error)

    async def __aexit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        try:
            if goal := self._close(error):
                await goal.judge_async()
        except BaseException as interruption:
            self._crash, error = described(interruption), interruption
            raise
        finally:
            # A cancelled task may not get to await anything more.
            if error is not None or self._ledger is None:
                self._write(error)
            elif isinstance(fault := await ask_async(partial(self._write, None), None, blocks=True), Raised):
                raise fault.error

    def _open(self) -> None:
        if self._entered:
            raise UsageError(f"the run {self._name!r} was entered before; make a new Run for each task")
        self._entered = True

    def _close(self, error: BaseException | None) -> Goal | None:
        """Gives the goal, if it is worth asking."""
        _leave(self._mark)
        self._record.close()
        if error is not None and not (isinstance(error, SystemExit) and error.code in (0, None)):
            self._crash = described(error)
        return self._goal if self._crash is None and self._record.work else None

    def _write(self, leaving: BaseException | None) -> None:
        if self._ledger is None:
            return
        from couldfail.runtime.entries import write_run

        try:
            with hiding(self._record.secrets):
                write_run(self._ledger, self._name, self._task, self._record, self._standing(), self.proof)
        except Exception as error:
            if leaving is None or self._crash is None:
                raise
            leaving.add_note(f"Also, couldfail could not write the run to its ledger: {described(error)}")


def _leave(mark: Any) -> None:
    try:
        CURRENT.reset(mark)
    except ValueError:
        # Entered in one task and left in another, as fixtures and lifespans are. There is nothing to undo in this one.
        return


def _require_function(user: str, function: object) -> None:
    if not callable(function):
        raise UsageError(
            f"{user} takes a function and then its arguments, not {type(function).__name__}: pass f, not f()"
        )
