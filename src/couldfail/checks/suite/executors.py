"""Opens what one suite's runs need: a scratch copy, its packages, the cache and warm runners."""

from collections.abc import Iterator
from contextlib import contextmanager

from couldfail.checks.context import CheckContext
from couldfail.checks.suite.suite import Suite
from couldfail.engine.suite_executor import SuiteExecutor
from couldfail.engine.suite_run import RunCache
from couldfail.engine.suite_runner import SuiteRunner
from couldfail.engine.warm_pool import WarmPool
from couldfail.engine.warm_service import Opening, WarmRunners


@contextmanager
def executor_for(suite: Suite, context: CheckContext) -> Iterator[SuiteExecutor]:
    deleted = tuple(change.old_path for change in context.changes if change.old_path and change.deleted)

    def opening() -> Opening:
        environment = context.environment
        variables = environment.describe()["variables_sha256"]
        trees = context.base.id, context.work.id
        specs = tuple(environment.specs[1:])
        ignored = environment.ignored_entries
        return Opening(suite.id, suite.family, suite.spec, specs, *trees, ignored, deleted, variables, suite.use)

    with context.scratch(suite.id, suite.spec) as scratch:
        context.provide_packages(scratch, suite.family)
        runner = SuiteRunner(scratch, suite.spec, deleted, suite.use)
        # A stop must not have to wait for the kept runners.
        may_use_kept = not (context.fresh or context.is_unasked)
        warm = WarmRunners(WarmPool(runner), context.repository, opening if may_use_kept else None)
        executor = SuiteExecutor(runner, RunCache(context.repository.state / "runs"), context.fresh, warm)
        try:
            yield executor
        finally:
            executor.use(None)
