"""Runs checks: those of real state in threads of their own, and meanwhile those of the tree, one after another."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from couldfail.checks.context import CheckContext
from couldfail.checks.crashes import gap_for
from couldfail.checks.diff.check import begun
from couldfail.checks.table import evaluate
from couldfail.core.errors import UsageError
from couldfail.core.evidence import CutShort, evidence_of
from couldfail.core.kinds.project import PROJECT
from couldfail.core.report import Evaluation, NotRun, not_made
from couldfail.core.verdict import Control, Gap, Outcome, Reason, judge
from couldfail.workspace.locks import Deadline, OutOfBudgetError

_TO_CLEAN_UP_SECONDS = 3


@dataclass(frozen=True)
class Batch:
    """Checks of one kind that are evaluated in one call."""

    kind: str
    specs: dict[str, Any]
    reads_state: bool = False
    """Whether they read anything but the tree. Such checks mostly wait, and are never cached."""


def run_checks(
    batches: Sequence[Batch], context: CheckContext, tell: Callable[[str, Evaluation], None]
) -> dict[str, Evaluation]:
    """`tell` is given each check of real state as it ends."""
    evaluations: dict[str, Evaluation] = {}
    failures: list[Exception] = []

    def in_a_thread(batch: Batch, ended: threading.Event) -> None:
        try:
            for check_id, evaluation in _evaluated(batch, context).items():
                evaluations[check_id] = evaluation
                tell(check_id, evaluation)
        except Exception as error:
            # Not even the crash could be recorded, as on a full disk.
            failures.append(error)
        finally:
            ended.set()

    # Waited on in place of the threads: an interrupted `join` marks a thread as ended while it still runs.
    endings: list[threading.Event] = []
    try:
        for batch in (batch for batch in batches if batch.reads_state):
            endings.append(threading.Event())
            threading.Thread(target=in_a_thread, args=(batch, endings[-1]), daemon=True).start()
        evaluations |= _of_the_tree([batch for batch in batches if not batch.reads_state], context)
        for ended in endings:
            # A signal that lands on another thread does not end a wait, and is handled only once this one runs.
            while not ended.wait(0.1):
                pass
    finally:
        if not all(ended.is_set() for ended in endings):
            context.deadline.expire()
            patience = Deadline(_TO_CLEAN_UP_SECONDS)
            for ended in endings:
                ended.wait(max(0.0, patience.remaining))
    if failures:
        raise failures[0]
    return evaluations


def _of_the_tree(batches: Sequence[Batch], context: CheckContext) -> dict[str, Evaluation]:
    """The `diff` check begins before the others and ends after them, so that its checker works meanwhile."""
    diff = next((batch for batch in batches if batch.kind == "diff" and batch.specs), None)
    suites = [suite for batch in batches if batch.kind == "tests" for suite in batch.specs.values()]
    evaluations: dict[str, Evaluation] = {}
    with ExitStack() as stack:
        endings: list[Callable[[bool], Evaluation]] = []

        def begin() -> dict[str, Evaluation]:
            endings.append(stack.enter_context(begun(context, suites)))
            return {}

        if diff:
            evaluations |= _evaluated(diff, context, begin)
        own = [stack.enter_context(_own_checks(batch, context)) for batch in batches if batch.kind == PROJECT]
        for batch in (batch for batch in batches if batch is not diff and batch.kind != PROJECT):
            evaluations |= _evaluated(batch, context)
        for finish in own:
            evaluations |= finish(_has_failure(evaluations))
        if diff and endings:
            has_failed = _has_failure(evaluations)
            evaluations |= _evaluated(diff, context, lambda: dict.fromkeys(diff.specs, endings[0](has_failed)))
    return evaluations


def _has_failure(evaluations: dict[str, Evaluation]) -> bool:
    return any(each.observation.passed is False for each in evaluations.values())


@contextmanager
def _own_checks(batch: Batch, context: CheckContext) -> Iterator[Callable[[bool], dict[str, Evaluation]]]:
    """They run beside the suites where they can, and else when what this gives is called.

    That is told whether a check has failed already. Under a budget, such a failure does not wait for them.
    """
    ((name, checks),) = batch.specs.items()
    evaluations: dict[str, Evaluation] = {}
    failures: list[BaseException] = []
    deadline, ended = Deadline(context.deadline.remaining), threading.Event()
    ways: list[bool] = []

    def choose() -> dict[str, Evaluation]:
        ways.extend([checks.can_run_beside] if checks.choose() else [])
        return {}

    def evaluate_them() -> dict[str, Evaluation]:
        return {name: evaluation} if (evaluation := checks.evaluate()) else {}

    def in_a_thread() -> None:
        try:
            if context.deadline.limited and sys.platform == "linux":
                # The affected tests come first. Linux lowers only this thread and what it starts.
                os.nice(10)
            evaluations.update(_evaluated(batch, context, evaluate_them))
        except BaseException as error:
            failures.append(error)
        finally:
            ended.set()

    def finish(has_failed: bool) -> dict[str, Evaluation]:
        if ways and has_failed and context.deadline.limited and not ended.is_set():
            checks.not_run.append(NotRun(name, "another check has failed, and the budget is short"))
            return {}
        if ways == [False]:
            return _evaluated(batch, context, evaluate_them)
        while ways and not ended.wait(0.05):
            if context.deadline.remaining <= 0:
                deadline.expire()
        if failures:
            raise failures[0]
        return evaluations

    evaluations |= _evaluated(batch, context, choose)
    if ways != [True]:
        yield finish
        return
    checks.context = copy(context)
    checks.context.deadline = deadline
    threading.Thread(target=in_a_thread, daemon=True).start()
    try:
        yield finish
    finally:
        deadline.expire()
        ended.wait(_TO_CLEAN_UP_SECONDS)


def _evaluated(
    batch: Batch, context: CheckContext, step: Callable[[], dict[str, Evaluation]] | None = None
) -> dict[str, Evaluation]:
    """`step` stands in for the whole of the batch's check."""
    try:
        evaluations = step() if step else evaluate(batch.kind, batch.specs, context)
    except OutOfBudgetError:
        gap = Gap(Reason.INSUFFICIENT, "the budget ran out before its end", "Give it more time.")
        evaluations = dict.fromkeys(batch.specs, not_made(gap))
    except BaseException as error:
        # An interrupt, and a mistake in how couldfail was called, are for the main thread to pass on.
        if not batch.reads_state and (isinstance(error, UsageError) or not isinstance(error, Exception)):
            raise
        evaluations = dict.fromkeys(batch.specs, not_made(gap_for(error, context.store_log)))
    if not batch.reads_state:
        return evaluations
    return {name: _of_state(each, batch.specs[name].no_control, context) for name, each in evaluations.items()}


def _of_state(evaluation: Evaluation, no_control: str | None, context: CheckContext) -> Evaluation:
    if no_control and evaluation.observation.passed:
        evaluation = replace(evaluation, control=Control(Outcome.WAIVED, no_control))
    unfinished = judge(evaluation.observation, evaluation.control).reason is Reason.INSUFFICIENT
    cut_short = CutShort(unfinished and context.deadline.remaining <= 0)
    return replace(evaluation, evidence=evaluation.evidence | evidence_of(cut_short), repeatable=False)
