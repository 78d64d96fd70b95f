"""Gives the result of any run of one check's suite: from memory, from the cache, from a warm runner or a cold one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from couldfail.core.cases import Case, Status, count
from couldfail.core.contract import SuiteSpec
from couldfail.core.secrets import mask
from couldfail.engine.failures import last_words
from couldfail.engine.refused_tests import refused_tests
from couldfail.engine.scratch import Scratch
from couldfail.engine.suite_job import SuiteJob
from couldfail.engine.suite_run import RunCache, SuiteRun, selecting
from couldfail.engine.suite_runner import SuiteRunner
from couldfail.engine.warm_pool import Warm, may_stay_warm
from couldfail.runners.browser_runs import BrowserUse
from couldfail.runners.infrastructure import missing_for
from couldfail.runners.replay import Difference
from couldfail.sandbox.refusals import Refusal
from couldfail.workspace.locks import any_of
from couldfail.workspace.state import digest
from couldfail.workspace.trees import Tree

SHARES = "shares"
"""The name of the map's note on what this suite shares with other runs."""


class NotAloneError(Exception):
    """A run that had to keep to itself could not, so it shows nothing."""


@dataclass
class SuiteExecutor:
    runner: SuiteRunner
    cache: RunCache | None = None
    fresh: bool = True
    """Whether runs from the cache are passed over."""
    warm: Warm | None = None
    history: list[dict[str, Any]] = field(default_factory=list)
    harmless: set[str] = field(default_factory=set)
    """The likenesses of refusals that a green run has met too."""
    refused_controls: dict[str, Refusal] = field(default_factory=dict)
    """The tests that showed nothing on a broken state, as the sandbox refused them something."""
    failed_setups: dict[str, str] = field(default_factory=dict)
    """By step, what kept a state with some of the base's files from being set up."""
    confirmed: dict[str, tuple[list[str], str]] = field(default_factory=dict)
    """What `Trial.confirmed` has found, so that the whole suite's controls need not ask again."""
    _made: dict[str, SuiteRun] = field(default_factory=dict)
    _passed: dict[bool, set[str]] = field(default_factory=lambda: {True: set(), False: set()})
    """The ids of the tests that have passed on the work, by whether that was in a fork."""
    _work: SuiteJob | None = None

    @property
    def scratch(self) -> Scratch:
        return self.runner.scratch

    @property
    def spec(self) -> SuiteSpec:
        return self.runner.spec

    @property
    def browser(self) -> BrowserUse | None:
        return self.runner.browser

    @property
    def narrows(self) -> bool:
        return self.spec.report is None

    @property
    def in_browser(self) -> bool:
        return self.runner.in_browser

    def run(self, job: SuiteJob, *, again: bool = False) -> SuiteRun:
        """`again` makes the run even if it has been made before."""
        self._work = self._work or (job if job.as_user else None)
        run = self._run(job, again=again)
        if job.sealed or not run.refusals:
            return run

        def alone(cases: Sequence[Case]) -> SuiteRun:
            return self._run(replace(job, step=f"{job.step}, failing tests alone", select=selecting(cases)))

        def on_work(cases: Sequence[Case]) -> None:
            if (work := self._work) and not job.as_user:
                self._run(SuiteJob("confirming on the work", work.tree, work.command, selecting(cases), job.timeout))

        run = msgspec.structs.replace(run, refused=refused_tests(run, self.harmless, alone, on_work))
        if job.as_user:
            return run
        self.refused_controls |= run.refused
        return _without_refused(run)

    @property
    def reuses(self) -> bool:
        return not (self.fresh or self.spec.needed().ports)

    def cached(self, job: SuiteJob) -> SuiteRun | None:
        return self.cache.get(self.key_of(job.identity(job.select)), SuiteRun) if self.cache and self.reuses else None

    def results_on(self, tree: Tree, command: str) -> SuiteRun | None:
        """Of any earlier run of the whole suite on this tree."""
        return self.cache.get(self.key_of(digest(tree.id, command)), SuiteRun) if self.cache and self.reuses else None

    def seconds_under_way(self, job: SuiteJob) -> float:
        """For how long another process has been making this run."""
        return self.cache.seconds_locked(job.identity(None)) if self.cache and self.reuses else 0

    @contextmanager
    def _turn_to_make(self, job: SuiteJob) -> Iterator[None]:
        """A run of the whole suite that has begun ahead of a stop is waited for, and not begun again."""
        if not (self.cache and self.reuses and job.select is None and job.as_user):
            yield
            return
        lock, scratch = self.cache.lock_of(job.identity(None)), self.scratch
        with any_of([lock], scratch.deadline, lambda: scratch.progress.step(f"{scratch.check_id}: already running")):
            lock.touch()
            yield

    def _run(self, job: SuiteJob, *, again: bool = False) -> SuiteRun:
        job = job if self.narrows else replace(job, select=None, repeat=None, stops=False)
        job = replace(job, repeat=None) if self.in_browser else job
        identity = job.identity(job.select)
        if not again and (made := self._made.get(identity) or self._made.get(job.identity(None))):
            return made
        with self._turn_to_make(job):
            known = None if again else self.cached(job)
            run = known or self._make(job)
            has_ended = not (job.stops and run.red)
            # The work's run stands for any comparison that is asked with it, and that is then made by itself.
            kept = msgspec.structs.replace(run, replayed=()) if job.as_user else run
            if self.cache and has_ended and not (known or job.mutants) and self._may_be_kept(kept):
                self.cache.put(self.key_of(identity), kept)
                if job.select is None and not (job.edits or job.without or job.sealed):
                    self.cache.put(self.key_of(digest(job.tree.id, job.command)), kept)
        self._made |= {identity: run} if has_ended else {}
        self._note(job, run, cached=known is not None)
        return run

    def _make(self, job: SuiteJob) -> SuiteRun:
        can_fork = job.select is not None and not (job.is_cold or job.sealed or job.without)
        run = self.warm.run(job) if self.warm and can_fork and may_stay_warm(self.runner, job) else None
        if run and self._holds(job, run):
            return run
        run = self.runner.make(job, is_first=job == self._work)
        if self.scratch.alone:
            if shared := next((each for each in run.refusals if each.kind == "shared"), None):
                self.runner.map_of(job.command).note(SHARES, shared.what)
            if shared or (job.as_user and run.refusals and (run.red or not run.complete)):
                raise NotAloneError(f"it needs {(shared or run.refusals[0]).what}")
        return run

    def _holds(self, job: SuiteJob, forked: SuiteRun) -> bool:
        """Whether a cold start would have given the same. A test that fails only in forks ends their use."""
        has_failed = bool(forked.red or forked.exit_code or not forked.complete)
        if any(each.kind == "shared" for each in forked.refusals):
            self.go_cold()
            return False
        is_cut = forked.timed_out or (job.stops and forked.red)
        if (has_failed and job.as_user and forked.refusals) or not (forked.complete or is_cut):
            return False
        doubtful = [case for case in forked.red if case.id in self._passed[False] and case.id not in self._passed[True]]
        if not (doubtful and self.warm and (work := self._work)):
            return True
        if self._is_on_the_work(job):
            self.go_cold()
            return False
        again = SuiteJob("confirming on the work", work.tree, work.command, selecting(doubtful), job.timeout)
        run = self._run(replace(again, repeat="all"))
        return run.forked and not run.red

    def use(self, warm: Warm | None) -> None:
        if self.warm:
            self.warm.close()
        self.warm = warm

    def go_cold(self) -> None:
        self.use(None)
        for identity in [identity for identity, run in self._made.items() if run.forked]:
            del self._made[identity]
        self.confirmed.clear()

    def _is_on_the_work(self, job: SuiteJob) -> bool:
        return self._work is not None and job.tree.id == self._work.tree.id and not (job.edits or job.mutants)

    def _note(self, job: SuiteJob, run: SuiteRun, *, cached: bool) -> None:
        if run.setup_failed and self._work and job.tree.id != self._work.tree.id:
            self.failed_setups[job.step] = f"{run.results.incomplete}{last_words(run.tail)}"
        self.scratch.confinements.add(run.confinement)
        if run.complete and not (run.red or run.exit_code or job.mutants or job.sealed):
            self.harmless |= {refusal.likeness for refusal in run.refusals}
        if self._is_on_the_work(job):
            self._passed[run.forked] |= {case.id for case in run.cases if case.status is Status.PASSED}
        self.history.append(
            {
                "step": job.step,
                "tree": job.tree.id,
                "command": mask(job.command),
                "selected_files": None if job.select is None else len(job.select),
                "exit_code": run.exit_code,
                "seconds": round(run.seconds, 3),
                "counts": msgspec.to_builtins(count(run.cases)),
                "incomplete": run.results.incomplete,
                "cached": cached,
                "warm": run.forked,
                "confinement": run.confinement,
                "log": run.log,
                "log_sha256": run.log_sha256,
            }
        )

    def _may_be_kept(self, run: SuiteRun) -> bool:
        if not run.complete or run.refusals or any(missing_for(case) or case.failed_attempts for case in run.cases):
            return False
        if run.saw_outside_state or run.made_environments or (run.forked and run.red):
            return False
        if any(isinstance(each, Difference) and each.key for each in run.replayed):
            return False  # A key holds the input as it is, secrets included.
        # A test's id may hold a secret, and cannot be masked while it still has to be matched.
        ids = "\n".join(case.id for case in run.cases)
        return mask(ids, self.scratch.secrets()) == ids

    @property
    def saw_outside_state(self) -> bool:
        return any(run.saw_outside_state for run in self._made.values())

    def key_of(self, identity: str) -> str:
        return digest(
            identity, self.spec, self.browser, self.scratch.environment.fingerprint(), self.scratch.migration_command
        )


def _without_refused(run: SuiteRun) -> SuiteRun:
    """A test that the sandbox made fail shows nothing about a broken state, so it counts as not seen there."""
    cases, unfinished = (
        tuple(case for case in some if case.id not in run.refused) for some in (run.cases, run.results.unfinished)
    )
    return msgspec.structs.replace(
        run, results=msgspec.structs.replace(run.results, cases=cases, unfinished=unfinished)
    )
