"""Makes some of a suite's runs on a spare core, in a second scratch copy, while the others go on."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from copy import copy
from dataclasses import replace
from typing import Self

from couldfail.checks.context import CheckContext
from couldfail.checks.suite.suite import Suite
from couldfail.core.progress import Progress
from couldfail.engine.confinement import shared_resource
from couldfail.engine.suite_executor import SHARES, SuiteExecutor
from couldfail.workspace.locks import Deadline

_TO_CLEAN_UP_SECONDS = 5


def may_run_beside(suite: Suite, executor: SuiteExecutor, context: CheckContext) -> bool:
    """A compiled suite would have to be built a second time."""
    is_interpreted = suite.family in ("python", "javascript") and not {"tox", "nox"} & {*str(suite.command).split()}
    if not is_interpreted or context.is_unasked or shared_resource(suite.spec):
        return False
    return not executor.runner.map_of(str(suite.command)).obstacle(SHARES)


class Beside:
    """`work` gets an executor that shares what the first one has made. It begins once `wait` has given True."""

    def __init__(self, suite: Suite, executor: SuiteExecutor, context: CheckContext) -> None:
        self._suite, self._first, self._context = suite, executor, copy(context)
        self._context.deadline, self._context.progress = Deadline(context.deadline.remaining), Progress()
        self.executor: SuiteExecutor | None = None
        self.failure: BaseException | None = None
        self.has_ended, self._is_called_off = threading.Event(), threading.Event()
        self._held = ExitStack()
        self._is_started = False

    def __enter__(self) -> Self:
        return self

    def start(self, work: Callable[[SuiteExecutor], object], delay: Callable[[], float] = lambda: 0) -> None:
        def in_a_thread() -> None:
            try:
                waited = 0.0
                while waited < (seconds := delay()) and not self._is_called_off.wait(seconds - waited):
                    waited = seconds
                if not self._is_called_off.is_set():
                    work(self._second())
            except BaseException as error:
                self.failure = error
            finally:
                self.has_ended.set()

        self._is_started = True
        threading.Thread(target=in_a_thread, daemon=True).start()

    def _second(self) -> SuiteExecutor:
        scratch = self._held.enter_context(self._context.scratch(self._suite.id, self._suite.spec))
        self._context.provide_packages(scratch, self._suite.family)
        self.executor = replace(self._first, runner=replace(self._first.runner, scratch=scratch), warm=None, history=[])
        return self.executor

    def finish(self) -> bool:
        """Waits for the work. False if it had found no place to run, and so is not done."""
        has_begun = self.executor is not None
        if not has_begun:
            self.call_off()
        # A signal that lands on another thread does not end a wait.
        while self._is_started and not self.has_ended.wait(0.05):
            pass
        if self.executor:
            self._first.history += self.executor.history
            self.executor.history = []
        return has_begun

    def call_off(self) -> None:
        self._is_called_off.set()
        self._context.deadline.expire()

    def __exit__(self, *raised: object) -> None:
        self.call_off()
        if self._is_started:
            self.has_ended.wait(_TO_CLEAN_UP_SECONDS)
        if self.executor and self.executor.warm:
            self.executor.warm.close()
        self._held.close()
