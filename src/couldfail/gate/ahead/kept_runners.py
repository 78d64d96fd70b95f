"""The warm runners that outlast stops, and the server through which stops use them."""

import select
import socket
import threading
import time
from contextlib import ExitStack, suppress
from functools import lru_cache, partial
from itertools import islice
from typing import NamedTuple

from couldfail.checks.context import CheckContext
from couldfail.checks.suite.suite import Suite
from couldfail.core.contract import SuiteSpec
from couldfail.core.globs import is_within
from couldfail.core.progress import Progress
from couldfail.core.roles import Role, named_as_tests
from couldfail.engine.affected_tests import affected
from couldfail.engine.suite_job import SuiteJob
from couldfail.engine.suite_runner import CutShortError, SuiteRunner
from couldfail.engine.warm_pool import WarmPool, may_stay_warm, memory_cap
from couldfail.engine.warm_service import Opening, Order, Reply, is_own, receive, send
from couldfail.ledger.store import Ledger
from couldfail.runners.browser_runs import BrowserUse
from couldfail.runners.plan import LARGE_SUITE_FILES
from couldfail.workspace.environment import Environment
from couldfail.workspace.git import Repository
from couldfail.workspace.locks import Deadline, OutOfBudgetError
from couldfail.workspace.slots import take_slot
from couldfail.workspace.trees import Tree

MAX_SUITES = 6
_WAIT_SECONDS = 8
_FILES_LOADED = 3
_TREES_KEPT = 12


class _UntilHungUp(Deadline):
    def __init__(self, seconds: float | None, connection: socket.socket) -> None:
        super().__init__(seconds)
        self._connection = connection

    @property
    def remaining(self) -> float:
        # The asker says nothing while it waits, so anything to read is the end of the line.
        return 0 if select.select([self._connection], [], [], 0)[0] else super().remaining


class _Kept(NamedTuple):
    pool: WarmPool
    since_ns: int
    installed: str
    """A digest of what was installed then."""


class KeptRunners:
    def __init__(self, repository: Repository) -> None:
        self._repository, self._held = repository, ExitStack()
        self._slot = self._held.enter_context(take_slot(repository, kind="warm"))
        with Ledger(repository.state, repository.project) as ledger:
            self._store_log = ledger.store_log
        self._tree_of = lru_cache(_TREES_KEPT)(partial(Tree, repository))
        self._pools: dict[str, _Kept] = {}
        """By suite, the last used last."""
        self._turn = threading.Lock()
        self._is_loading_all = self._is_closing = False
        self.askers: set[socket.socket] = set()

    def serve(self, connection: socket.socket) -> None:
        self.askers.add(connection)
        try:
            with connection, connection.makefile("rb") as stream, suppress(ConnectionError):
                opening = receive(stream, Opening) if is_own(connection) else None
                context = opening and self._context_for(opening)
                while opening and (order := receive(stream, Order, self._tree_of)):
                    reply = self._reply(opening, context, order, connection) if context else Reply(is_unable=True)
                    send(connection, reply)
        finally:
            self.askers.discard(connection)

    def _context_for(self, opening: Opening) -> CheckContext | None:
        environment = Environment(self._repository, opening.ignored, opening.specs)
        if environment.describe()["variables_sha256"] != opening.variables:
            return None
        self._slot.forget_refs()
        return CheckContext(
            repository=self._repository,
            commit=None,
            tree=opening.work,
            base=self._tree_of(opening.base),
            work=self._tree_of(opening.work),
            environment=environment,
            deadline=Deadline(),
            progress=Progress(),
            store_log=self._store_log,
        )

    def _reply(self, opening: Opening, context: CheckContext, order: Order, connection: socket.socket) -> Reply:
        context.deadline = _UntilHungUp(order.seconds, connection)
        wait = 0 if self._is_loading_all else min(_WAIT_SECONDS, context.deadline.remaining / 4)
        if not self._turn.acquire(timeout=max(0, wait)):
            return Reply(is_unable=True)
        try:
            pool = self._pool_for(opening.check_id, opening.spec, opening.family, opening.browser, context)
            pool.cold.untracked_by_work = opening.untracked_by_work
            pool.why_not = ""
            run = pool.run(order.job)
            if pool.why_not:
                print(f"a runner of {opening.check_id} refused a run: {pool.why_not}", flush=True)
            return Reply(run)
        except OutOfBudgetError as error:
            cut = error.run if isinstance(error, CutShortError) else None
            return Reply(is_unable=True) if self._is_closing else Reply(cut, is_out_of_budget=True)
        finally:
            self._keep_to_limits()
            self._turn.release()

    def _pool_for(
        self, check_id: str, spec: SuiteSpec, family: str | None, browser: BrowserUse | None, context: CheckContext
    ) -> WarmPool:
        scratch = context.scratch_in(self._slot, 0, check_id, spec)
        context.provide_packages(scratch, family)
        runner = SuiteRunner(scratch, spec, browser=browser)
        fingerprint, kept = context.environment.installed_fingerprint, self._pools.pop(check_id, None)
        if kept and (kept.pool.cold.spec, kept.installed) != (spec, fingerprint(kept.since_ns)):
            print(f"the runners of {check_id} were ended, as its settings or packages have changed", flush=True)
            kept.pool.close()
            kept = None
        self._pools[check_id] = kept = kept or _Kept(WarmPool(runner), now := time.time_ns(), fingerprint(now))
        kept.pool.cold = runner
        return kept.pool

    def _keep_to_limits(self) -> None:
        kept = self._pools.values()
        while len(kept) > MAX_SUITES or sum(each.pool.memory_bytes for each in kept) > memory_cap():
            self._pools.pop(next(iter(self._pools))).pool.close()

    def warm_up(self, suite: Suite, context: CheckContext) -> str:
        """Gives why it could not."""
        files = [path for path in named_as_tests(context.work.paths) if is_within(path, suite.spec.dir)]
        with self._turn:
            try:
                self._slot.forget_refs()
                pool = self._pool_for(suite.id, suite.spec, suite.family, suite.use, context)
                job = SuiteJob("warming up", context.work, str(suite.command))
                if not may_stay_warm(pool.cold, job):
                    return "its command is more than one runner that can stay"
                if not (pool.processes or context.changes):
                    self._is_loading_all = len(files) > LARGE_SUITE_FILES
                    return "" if pool.start(job) else pool.why_not
                likeliest = affected(context.changes, files, context.work, pool.cold.map_of(job.command))
                edited = (change.path for change in context.changes if change.role is Role.TEST and not change.deleted)
                select = dict.fromkeys((*edited, *(each.file for each in islice(likeliest, _FILES_LOADED))), ())
                return "" if pool.run(SuiteJob(job.step, job.tree, job.command, dict(select))) else pool.why_not
            finally:
                self._is_loading_all = False
                self._keep_to_limits()

    def close(self) -> None:
        self._is_closing = True
        for connection in list(self.askers):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RD)
        with self._turn, self._held:
            for kept in self._pools.values():
                kept.pool.close()
