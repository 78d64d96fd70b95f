"""Runs one check's suite on any tree, in a scratch copy."""

import json
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from couldfail.core.cases import Results, count
from couldfail.core.contract import SuiteSpec, as_tuple
from couldfail.core.progress import Progress
from couldfail.core.readings import Absent, Found, Reading
from couldfail.core.secrets import mask
from couldfail.core.text import strip_colours
from couldfail.runners import python_env, shims
from couldfail.runners.infrastructure import missing_for, unmet
from couldfail.runners.named_report import STDOUT, read_named, report_files
from couldfail.runners.plan import RUN_VARIABLE, Plan, RunFolder, Selection
from couldfail.runners.python_events import events_in, read_installed, read_reach
from couldfail.runners.registry import read_probes
from couldfail.runners.scratch import ends_of, project_in, run_shell, variables_for
from couldfail.runners.suite_run import RunCache, SuiteRun
from couldfail.workspace.environment import Environment, policy_of
from couldfail.workspace.known_secrets import known_secrets
from couldfail.workspace.locks import Deadline
from couldfail.workspace.process import Finished, end_marked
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
    _made: dict[str, SuiteRun] = field(default_factory=dict)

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
        select = job.select if self.narrows else None
        what = (job.tree.id, job.command, job.watch, job.edits, sorted(job.without), job.mutants)
        identity, of_whole = digest(what, select), digest(what, None)
        if not again and (made := self._made.get(identity) or self._made.get(of_whole)):
            return made
        outside_state = bool(self.spec.needed().ports)
        run = None if again or self.fresh or outside_state else self.cache.get(self._key(identity))
        cached = run is not None
        if run is None:
            run = self._make(job, select)
            if run.complete and not job.mutants and not any(missing_for(c) or c.failed_attempts for c in run.cases):
                self.cache.put(self._key(identity), run)
        self._made[identity] = run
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
                "log": run.log,
                "log_sha256": run.log_sha256,
            }
        )
        return run

    def _key(self, identity: str) -> str:
        return digest(identity, self.spec, self.environment.fingerprint())

    def _make(self, job: Job, select: Selection | None) -> SuiteRun:
        self.deadline.check()
        self.progress.step(f"{self.check_id}: {job.step}")
        slot, spec = self.slot, self.spec
        tracked = [path for path in self.untracked_by_work if path in job.tree]
        slot.sync(job.tree.id, self.environment.ignored(spec), policy_of(spec), tracked, job.without)
        for path, text in job.edits.items():
            slot.write(path, text)
        folder = self._run_folder(job, select)
        env = self._variables(folder, job.tree)
        log = folder.path / "output"
        log.touch()
        try:
            finished, problem = self._execute(job, env, log)
        finally:
            end_marked(slot.mark)
        self.environment.note_installed(
            path for path in read_installed(folder) if not path.startswith(str(slot.folder))
        )
        secrets = known_secrets(job.tree.repository.root, env)
        output = mask(strip_colours(ends_of(log)), secrets)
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
        return env

    def _execute(self, job: Job, env: dict[str, str], log: Path) -> tuple[Finished, str | None]:
        spec, cwd = self.spec, self.slot.root / self.spec.dir
        if not cwd.is_dir():
            return Finished(1, 0.0), f"there is no folder {spec.dir}"
        for command in as_tuple(spec.setup):
            # A test runner that set-up starts is not the suite.
            finished = self._shell(command, cwd, env | {"COULDFAIL_INSIDE": "1"}, log, spec.timeout)
            if finished.code:
                return finished, f"the set-up command `{mask(command)}` failed"
        command = job.command
        if spec.report == STDOUT:
            command = f'{{ {command}\n}} > "${RUN_VARIABLE}/stdout"'
        elif spec.report:
            # A report that was committed or left over proves nothing.
            for stale in report_files(self.slot.root, spec.dir, spec.report):
                stale.unlink()
        return self._shell(command, cwd, env, log, min(spec.timeout, job.timeout or spec.timeout)), None

    def _shell(self, command: str, cwd: Path, env: dict[str, str], log: Path, timeout: float) -> Finished:
        return run_shell(command, cwd, env, log, timeout, self.deadline, self.progress)

    def _read(self, folder: RunFolder, tree: Tree) -> Reading[Results]:
        root, spec = self.slot.root, self.spec
        if spec.report is None:
            return read_probes(folder)
        files = [folder.path / "stdout"] if spec.report == STDOUT else report_files(root, spec.dir, spec.report)
        return read_named(files, spec.report, root, spec.dir, tree.listing)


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
