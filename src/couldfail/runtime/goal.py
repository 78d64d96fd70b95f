"""A run's goal: asked before the work, which is its control, and again after."""

from collections.abc import Callable
from functools import partial
from inspect import Parameter, Signature
from typing import Any, cast

from couldfail.core import controls
from couldfail.core.controls import Ending, Seen, decide
from couldfail.core.verdict import Control, Outcome, Reason
from couldfail.runtime.answers import sighting_of
from couldfail.runtime.check_calls import Raised, TimedOut, ask, ask_async, is_async
from couldfail.runtime.plain import name_of
from couldfail.runtime.readback.base import Look, ReadyMade
from couldfail.runtime.record import CURRENT, RunRecord
from couldfail.runtime.results import ToolResult, judged
from couldfail.runtime.signatures import Binding, Tool, the_value

_NO_ARGUMENTS: Any = ((), {})
_NOT_THERE_YET = (LookupError, FileNotFoundError)
"""What `outputs[-1]`, or reading the file to come, raises before the work. Other errors say nothing of the state."""


class Goal:
    def __init__(self, check: Callable[..., object] | ReadyMade, timeout: float | None, record: RunRecord) -> None:
        tool = Tool("a goal, which is given only the outputs,", Signature(list[Parameter]()))
        tool.sources["outputs"] = the_value
        self._timeout, self._record, self._watch = timeout, record, None
        self._latest: tuple[int, ToolResult[None] | None] = 0, None
        self._look: object
        if isinstance(check, ReadyMade):
            self._name, self._watch, self._blocks = check.name, partial(check.fitted_to(tool), _NO_ARGUMENTS), True
        else:
            self._name, self._look = name_of(check), partial(Binding(check, tool), _NO_ARGUMENTS)
            self._blocks = timeout is not None and not is_async(check)
        self._control = Control(Outcome.NOT_RUN, "it was not asked before the work")

    @property
    def latest(self) -> ToolResult[None] | None:
        """None if a step has run since."""
        steps, result = self._latest
        return result if steps == len(self._record.work) else None

    def start(self) -> None:
        if self._watch:
            self._look = ask(self._watch, self._timeout)
        self._control = _control_from(self._ask([]))

    async def start_async(self) -> None:
        if self._watch:
            self._look = await ask_async(self._watch, self._timeout, blocks=True)
        self._control = _control_from(await self._ask_async([]))

    def judge(self) -> ToolResult[None]:
        return self._result(len(self._record.work), self._ask(self._record.outputs))

    async def judge_async(self) -> ToolResult[None]:
        return self._result(len(self._record.work), await self._ask_async(self._record.outputs))

    def _ask(self, outputs: list[Any]) -> object:
        # Tools that the goal calls are not the run's work.
        mark = CURRENT.set(None)
        try:
            return ask(partial(self._question, outputs), self._timeout)
        finally:
            CURRENT.reset(mark)

    async def _ask_async(self, outputs: list[Any]) -> object:
        mark = CURRENT.set(None)
        try:
            return await ask_async(partial(self._question, outputs), self._timeout, blocks=self._blocks)
        finally:
            CURRENT.reset(mark)

    def _question(self, outputs: list[Any]) -> object:
        return self._look if isinstance(self._look, Raised | TimedOut) else cast(Look, self._look)(outputs)

    def _result(self, steps: int, answer: object) -> ToolResult[None]:
        sighting = sighting_of(answer)
        status, proof = judged(self._name, sighting.observation, self._control)
        result = ToolResult(status, None, sighting.path, sighting.sha256, proof)
        self._latest = steps, result
        return result


def _control_from(answer: object) -> Control:
    observation = sighting_of(answer).observation
    if observation.passed:
        return decide(
            Ending.PASSED,
            Seen(Ending.PASSED, "it also passed before the work, so it shows nothing about this run"),
            controls.RECORD,
        )
    said_no = (
        observation.passed is False
        or any(gap.reason is Reason.STALE for gap in observation.gaps)
        or (isinstance(answer, Raised) and isinstance(answer.error, _NOT_THERE_YET))
        # As from `outputs and …`, or a function that returns only when it passes.
        or answer is None
        or (isinstance(answer, list | str | dict) and not answer)
    )
    unseen = Seen(Ending.NOT_STARTED, f"it was not seen to fail before the work, when {observation.summary}")
    return decide(Ending.PASSED, Seen(Ending.ASSERTION) if said_no else unseen, controls.RECORD)
