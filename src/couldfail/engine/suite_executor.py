"""Runs one check's suite on any tree, and reads what its runners report."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from couldfail.core.cases import Case, Results, count
from couldfail.core.contract import SuiteSpec
from couldfail.core.errors import ProbeCrashError
from couldfail.core.readings import Absent, Found, Reading
from couldfail.core.secrets import mask
from couldfail.core.text import one_line
from couldfail.engine.executor import Ran
from couldfail.engine.failures import last_words
from couldfail.engine.refused_tests import refused_tests
from couldfail.engine.scratch import Scratch, project_in
from couldfail.engine.suite_run import RunCache, SuiteRun, selecting
from couldfail.runners import python_env
from couldfail.runners.browser_runs import BROWSER_VARIABLE, OPENED, BrowserUse, Part, settings_for, without_habits
from couldfail.runners.infrastructure import missing_for, unmet
from couldfail.runners.named_report import STDOUT, read_named, report_files
from couldfail.runners.plan import INSIDE_VARIABLE, RUN_VARIABLE, Request, Selection
from couldfail.runners.probe_crashes import probe_crash
from couldfail.runners.python_events import read_installed, read_mutants
from couldfail.runners.reach import read_reach
from couldfail.runners.registry import read_probes, runners_of
from couldfail.runners.replay import Difference, Ended, NotCompared, ReplayJob, masked_record, read_replay
from couldfail.runners.runner import Capability
from couldfail.sandbox.refusals import Refusal
from couldfail.workspace.state import digest
from couldfail.workspace.trees import Tree
from couldfail.workspace.variables import inherited

_SET_UP, _MIGRATION = "the set-up command", "the migration command"
_UNSEALED = "needs a sandbox that can close the network, and there is none here"


@dataclass(frozen=True)
class SuiteJob:
    step: str
    tree: Tree
    command: str
    select: Selection | None = None
    timeout: float | None = None
    watch: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    edits: Mapping[str, str] = field(default_factory=dict)
    """Files to write over the tree's."""
    without: Collection[str] = ()
    """Ignored files to leave out."""
    mutants: dict[str, Any] | None = None
    as_user: bool = False
    """The work, unchanged, with the network as the user has it. Every other run is confined as a broken state is."""
    repeat: str | None = None
    """Has a runner that can do so repeat some tests: `failing` ones, or `all`."""
    replay: ReplayJob | None = None
    sealed: bool = False
    """The run itself makes calls with invented inputs, so it gets no network at all and no write that lasts."""
    may_be_cut: bool = False
    """Its timeout is a share of the budget, so reaching it shows no hang."""


@dataclass
class SuiteExecutor:
    scratch: Scratch
    spec: SuiteSpec
    cache: RunCache | None
    fresh: bool = True
    """Whether runs from the cache are passed over."""
    untracked_by_work: Collection[str] = ()
    """Files of the base that the work lacks. The checkout may still have them, ignored."""
    browser: BrowserUse | None = None
    history: list[dict[str, Any]] = field(default_factory=list)
    harmless: set[str] = field(default_factory=set)
    """The likenesses of refusals that a green run has met too."""
    refused_controls: dict[str, Refusal] = field(default_factory=dict)
    """The tests that showed nothing on a broken state, as the sandbox refused them something."""
    failed_setups: dict[str, str] = field(default_factory=dict)
    """By step, what kept a state with some of the base's files from being set up."""
    _made: dict[str, SuiteRun] = field(default_factory=dict)
    _work: SuiteJob | None = None
    _has_installed: bool = False

    @property
    def narrows(self) -> bool:
        return self.spec.report is None

    @property
    def saw_outside_state(self) -> bool:
        """Whether a run has started from a copy of the user's database, which may hold something else next time."""
        return bool(self.scratch.databases and self.scratch.databases.saw_outside_state)

    @property
    def in_browser(self) -> bool:
        return self.browser is not None and self.browser.part is Part.ALL

    def unmet_needs(self, tree: Tree) -> list[str]:
        env = inherited(self.spec.variables_passed_on()) | self.spec.variables_set()
        project = project_in(tree, self.spec.dir)
        folder = project.checkout / self.spec.dir
        own = [python_env.local_environment(project, self.scratch.slot.checkouts), folder / "node_modules"]
        folders = [str(path / name) for path in own if path for name in ("bin", ".bin")]
        env["PATH"] = os.pathsep.join([*folders, env.get("PATH", os.defpath)])
        return unmet(self.spec.needed(), env, str(folder))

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

    def _run(self, job: SuiteJob, *, again: bool = False) -> SuiteRun:
        job = job if self.narrows else replace(job, select=None, repeat=None)
        job = replace(job, repeat=None) if self.in_browser else job
        what: tuple[object, ...]
        what = (job.tree.id, job.command, job.watch, job.edits, sorted(job.without), job.mutants, job.as_user)
        what = (*what, "sealed") if job.sealed else what
        what = (*what, "may be cut") if job.may_be_cut else what
        identity, of_whole = digest(what, job.replay, job.select), digest(what, job.replay, None)
        if not again and (made := self._made.get(identity) or self._made.get(of_whole)):
            return made
        outside_state = bool(self.spec.needed().ports)
        reuses = not (again or self.fresh or outside_state)
        run = self.cache.get(self._key(identity)) if self.cache and reuses else None
        cached = run is not None
        if run is None:
            run = self._make(job)
            if self.cache and not job.mutants and self._may_be_kept(run):
                self.cache.put(self._key(identity), run)
        self._made[identity] = run
        if run.setup_failed and self._work and job.tree.id != self._work.tree.id:
            self.failed_setups[job.step] = f"{run.results.incomplete}{last_words(run.tail)}"
        self.scratch.confinements.add(run.confinement)
        if run.complete and not (run.red or run.exit_code or job.mutants or job.sealed):
            self.harmless |= {refusal.likeness for refusal in run.refusals}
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
                "confinement": run.confinement,
                "log": run.log,
                "log_sha256": run.log_sha256,
            }
        )
        return run

    def _may_be_kept(self, run: SuiteRun) -> bool:
        if not run.complete or run.refusals or any(missing_for(case) or case.failed_attempts for case in run.cases):
            return False
        if self.saw_outside_state:
            return False
        if any(isinstance(each, Difference) and each.key for each in run.replayed):
            return False  # A key holds the input as it is, secrets included.
        if (self.scratch.run_folder.path / python_env.MADE_ENVIRONMENTS).exists():
            return False  # Later runs need them, and may be made in another slot.
        # A test's id may hold a secret, and cannot be masked while it still has to be matched.
        ids = "\n".join(case.id for case in run.cases)
        return mask(ids, self.scratch.secrets()) == ids

    def _key(self, identity: str) -> str:
        return digest(
            identity, self.spec, self.browser, self.scratch.environment.fingerprint(), self.scratch.migration_command
        )

    def _make(self, job: SuiteJob) -> SuiteRun:
        scratch = self.scratch
        # If the work could not install, the base has to try too, or it would pass where the work cannot.
        installs = not self._has_installed
        request = Request(job.select, self.narrows, dict(job.watch), job.mutants, job.repeat, job.replay, installs)
        tracked = [path for path in self.untracked_by_work if path in job.tree]
        scratch.prepare(job.tree, job.step, broken=not job.as_user, tracked=tracked, without=job.without, suite=request)
        for path, text in job.edits.items():
            scratch.write(path, text)
        # A test that depends on the order of a set must not differ by chance between two runs, cached ones included.
        scratch.env.setdefault("PYTHONHASHSEED", str(int(digest(str(scratch.slot.folder.parent))[:6], 16) + 1))
        if self.browser:
            is_first, is_mutant = job == self._work, bool(job.edits and job.select)
            scratch.env[BROWSER_VARIABLE] = settings_for(
                self.browser, self.spec, as_user=job.as_user, is_first=is_first, is_mutant=is_mutant
            )
        try:
            ran, problem = self._execute(job)
            confinement = scratch.sandbox.description
        finally:
            scratch.end_processes()
        if scratch.moves_temporary_folder(ran):
            return self._make(job)
        folder, secrets = scratch.run_folder, scratch.secrets()
        own = str(scratch.slot.folder)
        scratch.environment.note_installed(path for path in read_installed(folder) if not path.startswith(own))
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
        )

    def _execute(self, job: SuiteJob) -> tuple[Ran, str | None]:
        spec, scratch, command = self.spec, self.scratch, job.command
        if not scratch.folder.is_dir():
            return Ran(1, "", "", 0.0, None), f"there is no folder {spec.dir}"
        # A test runner that set-up starts is not the suite.
        if failed := scratch.set_up(spec.timeout, {INSIDE_VARIABLE: "1"}):
            what = _MIGRATION if failed[0] == scratch.migration_command else _SET_UP
            return failed[1], f"{what} `{mask(failed[0])}` failed"
        if job.sealed and not scratch.seal():
            return Ran(1, "", "", 0.0, None), _UNSEALED
        if spec.report == STDOUT:
            command = f'{{ {command}\n}} > "${RUN_VARIABLE}/stdout"'
        elif spec.report:
            # A report that was committed or left over proves nothing.
            for stale in report_files(scratch.root, spec.dir, spec.report):
                stale.unlink()
        return scratch.run_once(command, min(spec.timeout, job.timeout or spec.timeout)), None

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


def _without_refused(run: SuiteRun) -> SuiteRun:
    """A test that the sandbox made fail shows nothing about a broken state, so it counts as not seen there."""
    cases, unfinished = (
        tuple(case for case in some if case.id not in run.refused) for some in (run.cases, run.results.unfinished)
    )
    return msgspec.structs.replace(
        run, results=msgspec.structs.replace(run.results, cases=cases, unfinished=unfinished)
    )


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
