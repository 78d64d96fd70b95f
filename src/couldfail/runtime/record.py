"""A run's steps, and the status that follows from them."""

import os
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from couldfail.core.readings import Unreadable
from couldfail.core.text import plural
from couldfail.runtime.plain import described, line
from couldfail.runtime.results import ToolResult
from couldfail.runtime.substance import is_substantive


class Effect(NamedTuple):
    """What one call of a checked tool was to bring about."""

    tool: object
    subject: Callable[[], list[object]]
    """Worked out only beside a failure, so that a call which passes does not pay for it."""


class _Missing(NamedTuple):
    tool: object
    subject: list[object] | None
    """None where the tool raised, which a call with other arguments usually corrects."""
    path: str | None
    why: str


class Unmet:
    """A model's later words do not make up for an effect that is missing. A retry or a fallback may."""

    def __init__(self) -> None:
        self._missing: list[_Missing] = []

    def __iter__(self) -> Iterator[str]:
        return (each.why for each in self._missing)

    def failed(self, effect: Effect, result: ToolResult[Any] | None, why: str) -> None:
        subject, path = (None, None) if result is None else (effect.subject(), result.path)
        self._missing.append(_Missing(effect.tool, subject, path, why))

    def passed(self, effect: Effect, result: ToolResult[Any]) -> None:
        def is_met(each: _Missing) -> bool:
            if result.sha256 is not None and result.path == each.path:
                return True
            return each.tool == effect.tool and (each.subject is None or _are_same(each.subject, effect.subject()))

        self._missing = [each for each in self._missing if not is_met(each)]

    def clear(self) -> None:
        self._missing = []


def _are_same(earlier: list[object], later: list[object]) -> bool:
    try:
        return earlier == later
    except Exception:
        # Such as two arrays, whose comparison is neither true nor false.
        return False


Kind: TypeAlias = Literal["step", "model", "fallback", "tool", "claim"]
_RECENT = 100
_WORDS = {"step": "the step", "model": "the model call", "fallback": "the fallback", "tool": "the tool"}


class RunStatus(StrEnum):
    FAILED = "failed"
    NONE = "none"
    RAN = "ran"
    SUBSTANTIVE = "substantive"
    VERIFIED = "verified"


@dataclass(frozen=True, slots=True)
class Step:
    """One thing that happened in a run. A `claim` is a completion token that was accepted or refused."""

    kind: Kind
    name: str
    output: Any = None
    error: str | None = None
    substantive: bool = False


class RunRecord:
    """Each `begin` is matched by a `returned` or a `raised`. Steps are in the order in which they ended."""

    def __init__(self, ledger: Path | None = None) -> None:
        self.id = os.urandom(8).hex()
        self.ledger = ledger
        self.closed = False
        self._steps: list[Step] = []
        self.secrets: set[str] = set()
        """Arguments of its tools, which their errors may repeat."""
        self._unmet = Unmet()
        self._last_to_fail: Kind | None = None
        self._unfinished = 0
        self._lock = threading.RLock()

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(self._steps)

    @property
    def work(self) -> list[Step]:
        return [step for step in self.steps if step.kind != "claim"]

    @property
    def outputs(self) -> list[Any]:
        good = (step.output for step in self.work if step.error is None)
        return [output.value if isinstance(output, ToolResult) else output for output in good]

    def begin(self) -> None:
        with self._lock:
            self._unfinished += not self.closed

    def returned(self, kind: Kind, name: str, output: object, effect: Effect | None = None) -> None:
        if isinstance(output, BaseException):
            # As `asyncio.gather` and many a retry helper hand it back.
            return self.raised(kind, name, output)
        if isinstance(output, Unreadable):
            return self._end(Step(kind, name, output, line(output.why) or "unreadable"))
        if kind == "step" and output is not None and self._has(output):
            return self._end(None)
        if isinstance(output, ToolResult):
            error = None if output else f"{output.status}: {output.proof.summary}"
            return self._end(Step(kind, name, output, error, bool(output)), effect)
        try:
            step = Step(kind, name, output, None, is_substantive(output, reply=kind == "model"))
        except Exception as fault:
            step = Step(kind, name, output, f"its output could not be read: {described(fault)}")
        return self._end(step)

    def raised(self, kind: Kind, name: str, error: BaseException, effect: Effect | None = None) -> None:
        self._end(Step(kind, name, None, described(error)), effect)

    def claimed(self, output: object, error: str | None) -> None:
        self.begin()
        self._end(Step("claim", "completion", output, error))

    def close(self) -> None:
        with self._lock:
            self.closed = True

    def _has(self, output: object) -> bool:
        """Tools and tokens enter the record by themselves, also when they are called as a step."""
        return any(step.output is output for step in self._steps[-_RECENT:] if step.kind in ("tool", "claim"))

    def _end(self, step: Step | None, effect: Effect | None = None) -> None:
        with self._lock:
            if not self.closed:
                self._unfinished -= 1
                if step:
                    self._steps.append(step)
                    self._settle(step, effect)

    def _settle(self, step: Step, effect: Effect | None) -> None:
        if step.error is not None and step.kind in ("model", "tool"):
            self._last_to_fail = step.kind
        if effect and step.error is not None:
            self._unmet.failed(effect, step.output, _failure(step))
        elif effect:
            self._unmet.passed(effect, step.output)
        # One that follows a failed model call stands in for that call.
        elif step.kind == "fallback" and step.substantive and self._last_to_fail == "tool":
            self._unmet.clear()

    def standing(self, *, goal_met: bool) -> tuple[RunStatus, str]:
        """`goal_met` says that the goal failed before the work and passes now."""
        work = self.work
        if self.closed and self._unfinished:
            return RunStatus.FAILED, f"{plural(self._unfinished, 'step')} had not finished when the run ended"
        if not work:
            return RunStatus.NONE, "no step ran"
        last = max((position for position, step in enumerate(work) if step.substantive), default=-1)
        if failed := [step for step in work[last + 1 :] if step.error is not None]:
            step = next((step for step in failed if step.kind == "model"), failed[0])
            return RunStatus.FAILED, f"{_failure(step)}, and nothing substantive came after it"
        if last < 0:
            return RunStatus.RAN, f"{plural(len(work), 'step')} ran, and every output was empty"
        if goal_met:
            return RunStatus.VERIFIED, "the goal failed before the work and passes now"
        if unmet := next(iter(self._unmet), None):
            return RunStatus.FAILED, f"{unmet}, and did not pass later"
        return (
            RunStatus.SUBSTANTIVE,
            f"{sum(step.substantive for step in work)} of {plural(len(work), 'step')} gave output",
        )


def _failure(step: Step) -> str:
    return f"{_WORDS[step.kind]} {step.name} failed ({step.error})"


CURRENT: ContextVar[RunRecord | None] = ContextVar("couldfail_run", default=None)
