"""Runs one check's suite on any tree, in a scratch copy."""

import json
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from couldfail.core.cases import Case, Results, count
from couldfail.core.contract import SuiteSpec, as_tuple
from couldfail.core.progress import Progress
from couldfail.core.readings import Absent, Found, Reading
from couldfail.core.secrets import mask
from couldfail.core.text import strip_colours
from couldfail.runners import python_env, shims
from couldfail.runners.confinement import access_for
from couldfail.runners.infrastructure import missing_for, unmet
from couldfail.runners.named_report import STDOUT, read_named, report_files
from couldfail.runners.plan import RUN_VARIABLE, Plan, RunFolder, Selection
from couldfail.runners.python_events import events_in, read_installed, read_reach
from couldfail.runners.refused_tests import refused_tests
from couldfail.runners.registry import read_probes
from couldfail.runners.scratch import ends_of, links_in, project_in, run_shell, temporary_in, variables_for
from couldfail.runners.suite_run import RunCache, SuiteRun, selecting
from couldfail.sandbox.methods import Method
from couldfail.sandbox.refusals import Refusal, moved_across_mounts
from couldfail.sandbox.session import Sandbox
from couldfail.workspace.environment import Environment, policy_of
from couldfail.workspace.known_secrets import known_secrets
from couldfail.workspace.locks import Deadline
from couldfail.workspace.process import Finished
from couldfail.workspace.slots import Slot
from couldfail.workspace.state import digest
from couldfail.workspace.trees import Tree
from couldfail.workspace.variables import inherited


@dataclass(frozen=True)
class Job:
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


@dataclass
class Bench:
    check_id: str
    spec: SuiteSpec
    slot: Slot
    place: int
    environment: Environment
    cache: RunCache
    fresh: bool
    checkouts: tuple[str, ...]
    untracked_by_work: Collection[str]
    """Files of the base that the work lacks. The checkout may still have them, ignored."""
    deadline: Deadline
    progress: Progress
    store_log: Callable[[str], tuple[str, Path]]
    history: list[dict[str, Any]] = field(default_factory=list)
    harmless: set[str] = field(default_factory=set)
    """The likenesses of refusals that a green run has met too."""
    refused_controls: dict[str, Refusal] = field(default_factory=dict)
    """The tests that showed nothing on a broken state, as the sandbox refused them something."""
    _made: dict[str, SuiteRun] = field(default_factory=dict)
    _work: Job | None = None
    _method: Method | None = None
    _temporary_beside_copy: bool = False

    @property
    def narrows(self) -> bool:
        return self.spec.report is None

    def unmet_needs(self, tree: Tree) -> list[str]:
        env = inherited(self.spec.variables_passed_on()) | self.spec.variables_set()
        project = project_in(tree, self.spec.dir)
        folder = project.checkout / self.spec.dir
        own = [python_env.local_environment(project, self.checkouts), folder / "node_modules"]
        folders = [str(path / name) for path in own if path for name in ("bin", ".bin")]
        env["PATH"] = os.pathsep.join([*folders, env.get("PATH", os.defpath)])
        return unmet(self.spec.needed(), env, str(folder))

    def run(self, job: Job, *, again: bool = False) -> SuiteRun:
        """`again` makes the run even if it has been made before."""
        self._work = self._work or (job if job.as_user else None)
        run = self._run(job, again=again)
        if not run.refusals:
            return run

        def alone(cases: Sequence[Case]) -> SuiteRun:
            return self._run(replace(job, step=f"{job.step}, failing tests alone", select=selecting(cases)))

        def on_work(cases: Sequence[Case]) -> None:
            if (work := self._work) and not job.as_user:
                self._run(Job("confirming on the work", work.tree, work.command, selecting(cases), job.timeout))

        run = msgspec.structs.replace(run, refused=refused_tests(run, self.harmless, alone, on_work))
        if job.as_user:
            return run
        self.refused_controls |= run.refused
        return _without_refused(run)

    def _run(self, job: Job, *, again: bool = False) -> SuiteRun:
        select = job.select if self.narrows else None
        what = (job.tree.id, job.command, job.watch, job.edits, sorted(job.without), job.mutants, job.as_user)
        identity, of_whole = digest(what, select), digest(what, None)
        if not again and (made := self._made.get(identity) or self._made.get(of_whole)):
            return made
        outside_state = bool(self.spec.needed().ports)
        run = None if again or self.fresh or outside_state else self.cache.get(self._key(identity))
        cached = run is not None
        if run is None:
            run = self._make(job, select)
            if run.exit_code and self._may_move_temporary and moved_across_mounts(run.tail):
                self._temporary_beside_copy = True
                run = self._make(job, select)
            settled = run.complete and not job.mutants and not run.refusals
            ids = "\n".join(case.id for case in run.cases)
            # A test's id may hold a secret, and cannot be masked while it still has to be matched.
            settled = settled and mask(ids, known_secrets(self.slot.checkout, self.spec.variables_set())) == ids
            if settled and not any(missing_for(c) or c.failed_attempts for c in run.cases):
                self.cache.put(self._key(identity), run)
        self._made[identity] = run
        self.environment.confinements.add(run.confinement)
        if run.complete and not (run.red or run.exit_code or job.mutants):
            self.harmless |= {refusal.likeness for refusal in run.refusals}
        self.history.append(
            {
                "step": job.step,
                "tree": job.tree.id,
                "command": mask(job.command),
                "selected_files": None if select is None else len(select),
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

    @property
    def _may_move_temporary(self) -> bool:
        return self._method is Method.OVERLAY and not self._temporary_beside_copy

    def _key(self, identity: str) -> str:
        return digest(identity, self.spec, self.environment.fingerprint())

    def _make(self, job: Job, select: Selection | None) -> SuiteRun:
        self.deadline.check()
        self.progress.step(f"{self.check_id}: {job.step}")
        slot, spec = self.slot, self.spec
        tracked = [path for path in self.untracked_by_work if path in job.tree]
        slot.sync(
            job.tree.id, self.environment.ignored(spec), policy_of(spec), tracked, job.without, links_in(job.tree)
        )
        for path, text in job.edits.items():
            slot.write(path, text)
        folder = self._run_folder(job, select)
        env = self._variables(folder, job.tree)
        log = folder.path / "output"
        log.touch()
        access = access_for(spec, slot, project_in(job.tree, spec.dir), env, broken=not job.as_user)
        with Sandbox(access, env, self._method) as sandbox:
            self._method = sandbox.method
            finished, problem = self._execute(job, sandbox, env, log)
            printed = strip_colours(ends_of(log))
            refusals = sandbox.refusals(printed if finished.code else "")
        self.environment.note_installed(
            path for path in read_installed(folder) if not path.startswith(str(slot.folder))
        )
        secrets = known_secrets(job.tree.repository.root, env)
        output = mask(printed, secrets)
        log_sha256, log_path = self.store_log(output)
        results = _results(self._read(folder, job.tree), finished, problem)
        forked = (event for path in folder.outputs("pytest") for event in events_in(path)) if job.mutants else ()
        return SuiteRun(
            results=_masked(results, secrets),
            exit_code=finished.code,
            seconds=finished.seconds,
            timed_out=finished.stopped == "time",
            whole=select is None,
            log=str(log_path),
            log_sha256=log_sha256,
            tail=output[-6000:].replace(f"{slot.root}/", ""),
            reach=read_reach(folder),
            remote_attempts=tuple(slot.git.attempts()),
            mutants=tuple(event for event in forked if event.event == "mutant"),
            confinement=sandbox.description,
            refusals=refusals,
        )

    def _run_folder(self, job: Job, select: Selection | None) -> RunFolder:
        path = self.slot.new_run_folder()
        if job.mutants:
            (path / "mutants.json").write_text(json.dumps(job.mutants))
        plan = Plan(
            root=str(self.slot.root),
            cache=str(self.slot.cache),
            select=select,
            report=self.narrows,
            checkouts=self.checkouts,
            watch=dict(job.watch),
            mutants=str(path / "mutants.json") if job.mutants else None,
        )
        folder = RunFolder(path, plan)
        folder.write_plan()
        return folder

    def _variables(self, folder: RunFolder, tree: Tree) -> dict[str, str]:
        env = variables_for(self.spec, self.slot, self.place, folder, project_in(tree, self.spec.dir))
        shims.install(folder, env)
        return env | (temporary_in(folder) if self._temporary_beside_copy else {})

    def _execute(self, job: Job, sandbox: Sandbox, env: dict[str, str], log: Path) -> tuple[Finished, str | None]:
        spec, cwd = self.spec, self.slot.root / self.spec.dir
        if not cwd.is_dir():
            return Finished(1, 0.0), f"there is no folder {spec.dir}"
        shell = partial(run_shell, sandbox, self.deadline, self.progress)
        for command in as_tuple(spec.setup):
            # A test runner that set-up starts is not the suite.
            finished = shell(command, cwd, env | {"COULDFAIL_INSIDE": "1"}, log, spec.timeout, is_setup=True)
            if finished.code:
                return finished, f"the set-up command `{mask(command)}` failed"
        command = job.command
        if spec.report == STDOUT:
            command = f'{{ {command}\n}} > "${RUN_VARIABLE}/stdout"'
        elif spec.report:
            # A report that was committed or left over proves nothing.
            for stale in report_files(self.slot.root, spec.dir, spec.report):
                stale.unlink()
        return shell(command, cwd, env, log, min(spec.timeout, job.timeout or spec.timeout)), None

    def _read(self, folder: RunFolder, tree: Tree) -> Reading[Results]:
        root, spec = self.slot.root, self.spec
        if spec.report is None:
            return read_probes(folder)
        files = [folder.path / "stdout"] if spec.report == STDOUT else report_files(root, spec.dir, spec.report)
        return read_named(files, spec.report, root, spec.dir, tree.listing)


def _without_refused(run: SuiteRun) -> SuiteRun:
    """A test that the sandbox made fail shows nothing about a broken state, so it counts as not seen there."""
    cases, unfinished = (
        tuple(case for case in some if case.id not in run.refused) for some in (run.cases, run.results.unfinished)
    )
    return msgspec.structs.replace(
        run, results=msgspec.structs.replace(run.results, cases=cases, unfinished=unfinished)
    )


def _results(reading: Reading[Results], finished: Finished, problem: str | None) -> Results:
    if isinstance(reading, Found):
        results = reading.value
    else:
        nothing = f"the command exited with code {finished.code} and no test runner reported"
        results = Results(format="", cases=(), incomplete=nothing if isinstance(reading, Absent) else reading.why)
    if finished.stopped:
        limit = f"time limit of {finished.seconds:.0f} s" if finished.stopped == "time" else "limit on output"
        problem = f"the run was stopped at its {limit}"
    elif finished.code < 0 or finished.code in (137, 143):
        problem = f"the run was killed by signal {-finished.code if finished.code < 0 else finished.code - 128}"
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
