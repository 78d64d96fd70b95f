"""The loop behind `run.until_verified`: try, ask the goal, and hand its objection to the next try."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from inspect import Parameter, isawaitable
from typing import Any, cast

from couldfail.core.errors import UsageError
from couldfail.core.verdict import Control, Observation, Outcome, Reason
from couldfail.runtime.check_calls import Raised, is_async
from couldfail.runtime.goal import Goal
from couldfail.runtime.plain import described, name_of
from couldfail.runtime.record import RunRecord, RunStatus
from couldfail.runtime.results import ToolResult, judged
from couldfail.runtime.signatures import Arguments, signature_of


class Attempts:
    def __init__(
        self, step: Callable[..., Any], recorded: Callable[..., Any], goal: Goal, record: RunRecord, attempts: int
    ) -> None:
        """`recorded` calls `step` as one of the run's steps."""
        if not isinstance(attempts, int) or isinstance(attempts, bool) or attempts < 1:
            raise UsageError(f"attempts must be a whole number above zero, not {attempts!r}")
        self._is_async, self._recorded, self._goal, self._record = is_async(step), recorded, goal, record
        self._left, self._arguments = attempts, _arguments_of(step)
        self._rejection: str | None = None

    def make(self) -> Any:
        if self._is_async:
            return self._make_async(None)
        while True:
            if isawaitable(output := self._attempt()):
                return self._make_async(output)
            result = self._ended(output, None if isinstance(output, Raised) else self._goal.judge())
            if not self._left:
                return result

    async def _make_async(self, begun: object) -> ToolResult[Any]:
        while True:
            output, begun = self._attempt() if begun is None else begun, None
            try:
                output = await output if isawaitable(output) else output
            except Exception as error:
                output = Raised(error)
            result = self._ended(output, None if isinstance(output, Raised) else await self._goal.judge_async())
            if not self._left:
                return result

    def _attempt(self) -> object:
        self._left -= 1
        try:
            return self._recorded(*self._arguments(self._rejection))
        except Exception as error:
            return Raised(error)

    def _ended(self, output: object, met: ToolResult[Any] | None) -> ToolResult[Any]:
        value = output.value if isinstance(output, ToolResult) else output
        if met is None:
            result = _shortfall(None, f"the attempt raised {described(cast(Raised, output).error)}")
        elif met:
            status, why = self._record.standing(goal_met=True)
            result = replace(met, value=value) if status is RunStatus.VERIFIED else _shortfall(value, why)
            # The work is done, so doing it again would only repeat its effects.
            self._left = self._left if status is RunStatus.FAILED else 0
        else:
            proof = met.proof
            if isinstance(output, ToolResult) and not output:
                proof = replace(proof, summary=f"{proof.summary}; {output.proof.check}: {output.proof.summary}")
            result = replace(met, value=value, proof=proof)
            if proof.reason in (Reason.BLIND, Reason.INSUFFICIENT) and proof.control is not Outcome.CAUGHT:
                self._left = 0
        self._rejection = result.proof.summary
        return result


def _arguments_of(step: Callable[..., Any]) -> Callable[[str | None], Arguments]:
    signature = signature_of(step)
    fixed = step.keywords if isinstance(step, partial) else {}
    first = next((each for each in signature.parameters.values() if each.name not in fixed), None)
    # A default such as `prompt=prompt` is not asking for the rejection.
    wants = (
        first is not None and first.kind is not Parameter.VAR_KEYWORD and first.default in (Parameter.empty, None, "")
    )

    def arguments(rejection: str | None) -> Arguments:
        if first is None or not wants or (rejection is None and first.default is not Parameter.empty):
            return (), {}
        return ((), {first.name: rejection}) if first.kind is Parameter.KEYWORD_ONLY else ((rejection,), {})

    try:
        signature.bind(*arguments(None)[0], **arguments(None)[1])
    except TypeError as error:
        raise UsageError(f"until_verified gives {name_of(step)} only the last rejection: {error}") from error
    return arguments


def _shortfall(value: object, why: str) -> ToolResult[Any]:
    status, proof = judged("run", Observation(None, why), Control(Outcome.NOT_RUN))
    return ToolResult(status, value, None, None, proof)
