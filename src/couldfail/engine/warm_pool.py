"""The warm runners of one suite. A run goes to the first that can make it, or else to a new one."""

from dataclasses import dataclass, field, replace
from typing import Protocol

import psutil

from couldfail.core.errors import UnavailableError
from couldfail.engine.confinement import shared_resource
from couldfail.engine.scratch import project_in
from couldfail.engine.suite_job import SuiteJob
from couldfail.engine.suite_run import SuiteRun
from couldfail.engine.suite_runner import SuiteRunner
from couldfail.engine.warm_process import NotServedError, WarmProcess
from couldfail.runners.browser_runs import Part
from couldfail.runners.warm import can_stay_warm
from couldfail.workspace.state import number_setting

MAX_PROCESSES = 3
NOT_WARM = "not warm"
"""The name of the map's note on why this suite's runner cannot stay."""


class Warm(Protocol):
    def run(self, job: SuiteJob) -> SuiteRun | None:
        """None if it has to be made from a cold start."""

    def close(self) -> None: ...


def memory_cap() -> float:
    return number_setting("COULDFAIL_WARM_MB", min(2048, psutil.virtual_memory().total / 2**20 / 8)) * 2**20


def may_stay_warm(runner: SuiteRunner, job: SuiteJob) -> bool:
    spec = runner.spec
    opens_browser = runner.browser is not None and runner.browser.part is not Part.NONE
    is_plain = spec.report is None and not (opens_browser or shared_resource(spec))
    return is_plain and can_stay_warm(job.command, project_in(job.tree, spec.dir))


@dataclass
class WarmPool:
    cold: SuiteRunner
    """Lends its slot, its settings and its deadline."""
    processes: list[tuple[str, WarmProcess]] = field(default_factory=list)
    """With their commands, the last used first."""
    why_not: str = ""
    """The last refusal."""
    _unstarted: set[tuple[str, str]] = field(default_factory=set)
    """The trees and commands with which a runner did not get ready."""

    def run(self, job: SuiteJob) -> SuiteRun | None:
        same = [process for command, process in self.processes if command == job.command]
        for process in sorted(same, key=lambda process: process.started_on.id != job.tree.id):
            if run := self._run_in(process, job):
                return run
        # What differs from every tree could not be started on either.
        started = None if job.edits else self.start(job)
        return self._run_in(started, job) if started else None

    def _runner_in(self, process: WarmProcess) -> SuiteRunner:
        for name in ("deadline", "progress", "environment", "store_log", "base"):
            setattr(process, name, getattr(self.cold.scratch, name))
        return replace(self.cold, scratch=process)

    def _run_in(self, process: WarmProcess, job: SuiteJob) -> SuiteRun | None:
        try:
            run = self._runner_in(process).make(job)
            self.processes.sort(key=lambda pair: pair[1] is not process)
        except NotServedError as refusal:
            self.why_not, run = str(refusal), None
        finally:
            if process.databases and process.databases.postgres.was_reached:
                self._give_up(process, job, "its runs would share one database")
            elif process.is_spent:
                self._end(process)
        return run

    def start(self, job: SuiteJob) -> WarmProcess | None:
        """With no selection, it loads every test."""
        if why := self.cold.map_of(job.command).obstacle(NOT_WARM):
            self.why_not = why
            return None
        if (job.tree.id, job.command) in self._unstarted:
            return None
        self.processes.insert(0, (job.command, process := WarmProcess.like(self.cold.scratch)))
        try:
            is_ready = self._is_started(process, job)
        except UnavailableError as error:
            self.why_not, is_ready = str(error), False
        except BaseException:
            self._end(process)
            raise
        if not is_ready:
            self._unstarted.add((job.tree.id, job.command))
            self._end(process)
            return None
        while len(self.processes) > MAX_PROCESSES or self.memory_bytes > memory_cap():
            if len(self.processes) == 1:
                self._give_up(process, job, "it needs more memory than COULDFAIL_WARM_MB")
                return None
            # One that has loaded every test took longest to start.
            self._end(max(reversed(self.processes[1:]), key=lambda pair: pair[1].is_partial)[1])
        return process

    def _is_started(self, process: WarmProcess, job: SuiteJob) -> bool:
        runner = self._runner_in(process)
        runner.prepare(SuiteJob("starting the runner", job.tree, job.command, job.select or {}, as_user=True))
        if failed := runner.set_up():
            self.why_not = failed[1]
            return False
        answer = process.start_runner(job.command, self.cold.spec.timeout)
        runner.note_installed()
        shared = (each for each in process.sandbox.refusals() if each.kind == "shared")
        why = answer.refused or next((f"its start-up needs {each.what}" for each in shared), None)
        if why or (process.databases and process.databases.postgres.was_reached):
            self._give_up(process, job, why or "its start-up connects to a database")
            return False
        if not answer.ready:
            self.why_not = "its command ended before it was ready"
        return answer.ready

    @property
    def memory_bytes(self) -> int:
        return sum(process.memory_bytes for _, process in self.processes)

    def _give_up(self, process: WarmProcess, job: SuiteJob, why: str) -> None:
        self.why_not = why
        self.cold.map_of(job.command).note(NOT_WARM, why)
        self._end(process)

    def _end(self, process: WarmProcess) -> None:
        self.processes = [pair for pair in self.processes if pair[1] is not process]
        process.close()

    def close(self) -> None:
        while self.processes:
            self._end(self.processes[0][1])
