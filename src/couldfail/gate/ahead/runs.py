"""Runs tests that nobody has asked for yet, at the lowest priority. They only fill the map and the cache of runs."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from couldfail.checks.context import CheckContext
from couldfail.checks.suite.all_suites import check_together
from couldfail.checks.suite.executors import executor_for
from couldfail.checks.suite.suite import Suite
from couldfail.core.globs import is_within
from couldfail.core.roles import named_as_tests
from couldfail.engine.suite_executor import NotAloneError
from couldfail.engine.suite_job import SuiteJob
from couldfail.gate.ahead.suites import unasked
from couldfail.workspace.git import Repository
from couldfail.workspace.locks import Deadline, OutOfBudgetError, any_of
from couldfail.workspace.state import state_home

MAX_WHOLE_SECONDS = 600
"""A longer suite is run ahead only once, for its map."""
_LOWEST_PRIORITY = 19


def map_the_base(suite: Suite, context: CheckContext) -> None:
    if (command := suite.base_command) is None:
        return
    with executor_for(suite, context) as executor:
        known, job = executor.runner.map_of(command), SuiteJob("mapping the base", context.base, command, as_user=True)
        mapped, is_short = {test.file for test in known.tests()}, (known.seconds or 0) < MAX_WHOLE_SECONDS
        if executor.runner.unmet_needs(context.base) or executor.results_on(context.base, command):
            return
        if is_short or not mapped:
            executor.run(job)
        elif known.at_import is None:
            # Earlier sessions ended before it did.
            files = (path for path in named_as_tests(context.base.paths) if is_within(path, suite.spec.dir))
            if missing := dict.fromkeys(path for path in files if path not in mapped):
                executor.run(SuiteJob(job.step, job.tree, command, missing, as_user=True, is_cold=True))


def main(root: str, base: str, what: str) -> None:
    os.nice(_LOWEST_PRIORITY)
    deadline = Deadline(None if what == "base" else MAX_WHOLE_SECONDS)
    signal.signal(signal.SIGTERM, lambda *_: deadline.expire())
    places = [state_home() / "locks" / f"ahead-{number}" for number in range(max(1, (os.cpu_count() or 1) // 4))]
    with (
        suppress(OutOfBudgetError),
        any_of(places, deadline, lambda: None),
        unasked(Repository(Path(root)), base, deadline, all_suites=what == "base") as (context, suites),
    ):
        for suite in suites if what == "base" else ():
            try:
                map_the_base(suite, context)
            except NotAloneError as error:
                print(f"{suite.id} is not run ahead: {error}")
        if what == "work" and suites and context.changes:
            try:
                check_together({suite.id: suite for suite in suites}, context)
            except NotAloneError as error:
                print(f"the work is not run ahead: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
