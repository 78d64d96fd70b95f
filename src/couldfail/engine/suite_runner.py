"""Makes one run of a suite in a scratch copy, and reads what its runners report."""

import os
import signal
import time
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from couldfail.core.cases import Case, Results
from couldfail.core.contract import SuiteSpec
from couldfail.core.errors import ProbeCrashError
from couldfail.core.readings import Absent, Found, Reading
from couldfail.core.secrets import mask
from couldfail.core.text import one_line
from couldfail.engine.executor import Ran
from couldfail.engine.reach_map import ReachMap, known_tests
from couldfail.engine.scratch import Scratch, project_in
from couldfail.engine.suite_job import SuiteJob
from couldfail.engine.suite_run import SuiteRun
from couldfail.runners import python_env
from couldfail.runners.browser_runs import BROWSER_VARIABLE, OPENED, BrowserUse, Part, settings_for, without_habits
from couldfail.runners.infrastructure import unmet
from couldfail.runners.named_report import STDOUT, read_named, report_files
from couldfail.runners.plan import INSIDE_VARIABLE, RUN_VARIABLE, Request
from couldfail.runners.probe_crashes import probe_crash
from couldfail.runners.python_events import read_installed, read_mutants
from couldfail.runners.reach import read_reach
from couldfail.runners.registry import read_probes, runners_of
from couldfail.runners.replay import Ended, NotCompared, masked_record, read_replay
from couldfail.runners.runner import Capability
from couldfail.runners.usage import read_usage
from couldfail.workspace.locks import OutOfBudgetError
from couldfail.workspace.state import digest
from couldfail.workspace.trees import Tree
from couldfail.workspace.variables import inherited

_SET_UP, _MIGRATION = "the set-up command", "the migration command"
_UNSEALED = "needs a sandbox that can close the network, and there is none here"


class CutShortError(OutOfBudgetError):
    """The budget ran out amid a run on the work."""

    def __init__(self, run: SuiteRun) -> None:
        self.run = run
        """With the tests that had ended."""


@dataclass
class SuiteRunner:
    scratch: Scratch
    spec: SuiteSpec
    untracked_by_work: Sequence[str] = ()
    """Files of the base that the work lacks. The checkout may still have them, ignored."""
    browser: BrowserUse | None = None
    _has_installed: bool = False

    @property
    def in_browser(self) -> bool:
        return self.browser is not None and self.browser.part is Part.ALL

    def map_of(self, command: str) -> ReachMap:
        return ReachMap(self.scratch.slot.state, self.spec, command)

    def unmet_needs(self, tree: Tree) -> list[str]:
        env = inherited(self.spec.variables_passed_on()) | self.spec.variables_set()
        project = project_in(tree, self.spec.dir)
        folder = project.checkout / self.spec.dir
        own = [python_env.local_environment(project, self.scratch.slot.checkouts), folder / "node_modules"]
        folders = [str(path / name) for path in own if path for name in ("bin", ".bin")]
        env["PATH"] = os.pathsep.join([*folders, env.get("PATH", os.defpath)])
        return unmet(self.spec.needed(), env, str(folder))

    def prepare(self, job: SuiteJob) -> None:
        scratch = self.scratch
        request = Request(
            job.select,
            self.spec.report is None,
            dict(job.watch),
            job.mutants,
            job.repeat,
            job.replay,
            # If the work could not install, the base has to try too, or it would pass where the work cannot.
            installs=not self._has_installed,
            stops=job.stops,
            maps=self._maps(job),
            warm=str(scratch.warm_folder) if scratch.warm_folder else None,
        )
        tracked = [path for path in self.untracked_by_work if path in job.tree]
        scratch.prepare(job.tree, job.step, broken=not job.as_user, tracked=tracked, without=job.without, suite=request)
        for path, text in job.edits.items():
            scratch.write(path, text)
        # A test that depends on the order of a set must not differ by chance between two runs, cached ones included.
        scratch.env.setdefault("PYTHONHASHSEED", str(int(digest(str(scratch.slot.folder.parent))[:6], 16) + 1))

    def _maps(self, job: SuiteJob) -> bool:
        return job.as_user and self.spec.report is None and not (self.in_browser or job.without)

    def make(self, job: SuiteJob, *, is_first: bool = False) -> SuiteRun:
        scratch = self.scratch
        self.prepare(job)
        if self.browser:
            scratch.env[BROWSER_VARIABLE] = settings_for(
                self.browser,
                self.spec,
                as_user=job.as_user,
                is_first=is_first,
                is_mutant=bool(job.edits and job.select),
            )
        started = time.monotonic()
        try:
            ran, problem = self._execute(job)
            confinement = scratch.sandbox.description
        except OutOfBudgetError as error:
            if not self._maps(job):
                raise
            ran = Ran(-signal.SIGKILL, "", "", time.monotonic() - started, "time")
            raise CutShortError(self._run_of(job, ran, None, scratch.sandbox.description)) from error
        finally:
            scratch.end_processes()
        if scratch.moves_temporary_folder(ran):
            return self.make(job, is_first=is_first)
        return self._run_of(job, ran, problem, confinement)

    def _run_of(self, job: SuiteJob, ran: Ran, problem: str | None, confinement: str) -> SuiteRun:
        scratch = self.scratch
        folder, secrets = scratch.run_folder, scratch.secrets()
        self.note_installed()
        output = mask(ran.output, secrets)
        if crash := probe_crash(folder, ran.output if ran.code else ""):
            kept, _ = scratch.keep(f"{crash}\n\n{ran.output}")
            error = one_line(mask(crash, secrets).partition("\n")[0], 120)
            raise ProbeCrashError(f"couldfail's own probe crashed, which is no fault of the work: {error}; see {kept}")
        log_sha256, log = scratch.store_log(output)
        replayed = tuple(
            masked_record(each, lambda text: mask(text, secrets)) for each in read_replay(folder.path / "replay")
        )
        replaying = max((each.seconds for each in replayed if isinstance(each, Ended)), default=0)
        setup_failed = (problem or "").startswith((_SET_UP, _MIGRATION))
        # A report that is there without a run of the tests is an old one.
        reading = Absent() if setup_failed else self._read(job.tree)
        results = _masked(_results(reading, ran, problem), secrets)
        self._has_installed |= job.as_user and bool(results.cases)
        if self._maps(job):
            self._add_to_map(job, results.cases, ran.seconds - replaying, is_complete=results.incomplete is None)
        return SuiteRun(
            results=results,
            exit_code=ran.code or _hidden_exit_code(results),
            setup_failed=setup_failed,
            seconds=max(0, ran.seconds - replaying),
            timed_out=ran.stopped == "time",
            whole=job.select is None,
            log=str(log),
            log_sha256=log_sha256,
            tail=output[-6000:].replace(f"{scratch.root}/", ""),
            reach=read_reach(folder),
            remote_attempts=tuple(scratch.slot.git.attempts()),
            mutants=read_mutants(folder) if job.mutants else (),
            replayed=_not_compared(job) if problem == _UNSEALED else replayed,
            confinement=confinement,
            refusals=without_habits(ran.refusals) if self.browser else ran.refusals,
            in_browser=self.in_browser,
            opened_browser=self.in_browser or (folder.path / OPENED).exists(),
            forked=scratch.warm_folder is not None,
            saw_outside_state=bool(scratch.databases and scratch.databases.saw_outside_state),
            made_environments=(folder.path / python_env.MADE_ENVIRONMENTS).exists(),
        )

    def note_installed(self) -> None:
        own, paths = str(self.scratch.slot.folder), read_installed(self.scratch.run_folder)
        self.scratch.environment.note_installed(path for path in paths if not path.startswith(own))

    def _add_to_map(self, job: SuiteJob, cases: Sequence[Case], seconds: float, *, is_complete: bool) -> None:
        known, usage = self.map_of(job.command), read_usage(self.scratch.run_folder)
        tests, secrets = known_tests(cases, usage), self.scratch.secrets()
        if mask(names := "\n".join(test.name for test in tests), secrets) != names:
            tests = [test for test in tests if mask(test.name, secrets) == test.name]
        is_whole = job.select is None and is_complete and not any(case.whole_file and case.red for case in cases)
        known.add(tests, usage.get("", b""), is_whole=job.select is None and is_complete)
        if job.select is None and (is_whole or seconds > (known.seconds or 0)):
            known.note("seconds", float(seconds))

    def set_up(self) -> tuple[Ran, str] | None:
        """Gives the command that fails, and the words for that."""
        scratch = self.scratch
        if not scratch.folder.is_dir():
            return Ran(1, "", "", 0.0, None), f"there is no folder {self.spec.dir}"
        # A test runner that set-up starts is not the suite.
        if failed := scratch.set_up(self.spec.timeout, {INSIDE_VARIABLE: "1"}):
            what = _MIGRATION if failed[0] == scratch.migration_command else _SET_UP
            return failed[1], f"{what} `{mask(failed[0])}` failed"
        return None

    def _execute(self, job: SuiteJob) -> tuple[Ran, str | None]:
        spec, scratch, command = self.spec, self.scratch, job.command
        if failed := self.set_up():
            return failed
        if job.sealed and not scratch.seal():
            return Ran(1, "", "", 0.0, None), _UNSEALED
        if spec.report == STDOUT:
            command = f'{{ {command}\n}} > "${RUN_VARIABLE}/stdout"'
        elif spec.report:
            # A report that was committed or left over proves nothing.
            for stale in report_files(scratch.root, spec.dir, spec.report):
                stale.unlink()
        return scratch.run_suite(command, min(spec.timeout, job.timeout or spec.timeout)), None

    def _read(self, tree: Tree) -> Reading[Results]:
        root, spec, folder = self.scratch.root, self.spec, self.scratch.run_folder
        if spec.report is None:
            return read_probes(folder)
        files = [folder.path / "stdout"] if spec.report == STDOUT else report_files(root, spec.dir, spec.report)
        return read_named(files, spec.report, root, spec.dir, tree.listing)


def _hidden_exit_code(results: Results) -> int:
    ignores = any(Capability.IGNORES_FAILURES in runner.CAPABILITIES for runner in runners_of(results.format))
    return int(ignores and any(case.red for case in results.cases))


def _not_compared(job: SuiteJob) -> tuple[NotCompared, ...]:
    return tuple(NotCompared(unit, _UNSEALED) for unit in range(len(job.replay.units) if job.replay else 0))


def _results(reading: Reading[Results], ran: Ran, problem: str | None) -> Results:
    if isinstance(reading, Found):
        results = reading.value
    else:
        nothing = f"the command exited with code {ran.code} and no test runner reported"
        results = Results(format="", cases=(), incomplete=nothing if isinstance(reading, Absent) else reading.why)
    if ran.stopped and problem:
        problem += f" at its limit of {ran.stopped}"
    elif ran.stopped:
        limit = f"time limit of {ran.seconds:.0f} s" if ran.stopped == "time" else "limit on output"
        problem = f"the run was stopped at its {limit}"
    elif ran.code < 0 or ran.code in (137, 143):
        problem = f"the run was killed by signal {-ran.code if ran.code < 0 else ran.code - 128}"
    return msgspec.structs.replace(results, incomplete=problem or results.incomplete)


def _masked(results: Results, secrets: list[str]) -> Results:
    cases = tuple(
        msgspec.structs.replace(case, message=mask(case.message, secrets), detail=mask(case.detail, secrets))
        if case.message or case.detail
        else case
        for case in results.cases
    )
    return msgspec.structs.replace(
        results, cases=cases, incomplete=results.incomplete and mask(results.incomplete, secrets)
    )
