"""One suite's executor on a real repository, for tests that drive it through many states."""

from contextlib import contextmanager
from textwrap import dedent

from couldfail.checks.suite.executors import executor_for
from couldfail.engine.suite_job import SuiteJob
from couldfail.gate.ahead.suites import unasked
from couldfail.workspace.git import Repository
from couldfail.workspace.locks import Deadline


class Rig:
    def __init__(self, context, suite, executor):
        self.context, self.suite, self.executor, self.pool = context, suite, executor, executor.warm.own

    def tree(self, files):
        base = self.context.base
        entries = {path: text and base.stored(path, dedent(text).lstrip("\n")) for path, text in files.items()}
        return base.with_entries(entries)

    def job(self, files, select=None, **fields):
        return SuiteJob("a test", self.tree(files), self.suite.command, select and dict.fromkeys(select), **fields)

    def forked(self, files, select, **fields):
        """What the first runner alone makes of this state: the failing tests' names, or why it refuses."""
        run = self.pool._run_in(self.first, self.job(files, select, **fields))
        if run is None:
            return self.pool.why_not
        assert run.forked and run.complete, run.tail
        return sorted(case.name.rpartition(":")[2] for case in run.red)

    def start(self):
        self.first = self.pool.start(self.job({}))
        return self.first


@contextmanager
def rig_for(project):
    repository = Repository(project.root)
    base = repository.line("rev-parse", "HEAD^{tree}")
    planned = unasked(repository, base, Deadline(120), all_suites=True)
    with planned as (context, (suite,)), executor_for(suite, context) as executor:
        yield Rig(context, suite, executor)
