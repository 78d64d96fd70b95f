"""Any command, run on any tree in a scratch copy that loads its own code."""

import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from couldfail.core.contract import as_tuple
from couldfail.core.kinds.common import RunSpec
from couldfail.core.progress import Progress
from couldfail.core.secrets import mask, secrets_in
from couldfail.core.text import strip_colours
from couldfail.runners import python_env
from couldfail.runners.confinement import access_for
from couldfail.runners.plan import RUN_VARIABLE, Plan, RunFolder
from couldfail.runners.project import Project
from couldfail.sandbox.methods import Method
from couldfail.sandbox.refusals import Refusal, first_new, moved_across_mounts, named_by
from couldfail.sandbox.session import Sandbox
from couldfail.workspace.environment import Environment, policy_of
from couldfail.workspace.known_secrets import known_secrets
from couldfail.workspace.locks import Deadline, OutOfBudgetError
from couldfail.workspace.process import MARK_VARIABLE, Finished
from couldfail.workspace.slots import Slot
from couldfail.workspace.state import remove
from couldfail.workspace.trees import SYMLINK, Tree
from couldfail.workspace.variables import inherited, relocated

_STORED_LOG_BYTES = 4 * 2**20


class Ran(Struct, frozen=True):
    code: int
    """Negative when a signal ended it."""
    output: str
    """Both streams, without colours. Not masked, so that it can be matched."""
    seconds: float
    stopped: str | None
    """Which limit ended it: `time` or `output`."""
    log: str
    log_sha256: str
    refusal: Refusal | None = None
    """What the sandbox refused, if the command failed and that may be why."""


@dataclass
class Scratch:
    check_id: str
    spec: RunSpec
    slot: Slot
    place: int
    environment: Environment
    deadline: Deadline
    progress: Progress
    store_log: Callable[[str], tuple[str, Path]]
    env: dict[str, str] = field(default_factory=dict)
    """What commands get, from `prepare` on."""
    method: Method | None = None
    harmless: set[str] = field(default_factory=set)
    """The likenesses of refusals that a passing command has met too."""
    doubts: list[Refusal] = field(default_factory=list)
    """Refusals beside failures on broken states. Those failures count only if the work passes despite them."""
    _all_broken: bool = False
    _sandbox: Sandbox | None = None

    @property
    def root(self) -> Path:
        return self.slot.root

    def prepare(self, tree: Tree, step: str, *, broken: bool, lent: Sequence[Path] = ()) -> None:
        """Make the copy hold this tree, with the checkout's ignored files and nothing that earlier commands left.

        `broken` is for any code but the work's own. `lent` are folders of ours that its commands may write to.
        """
        self.deadline.check()
        self.progress.step(f"{self.check_id}: {step}")
        self.end_processes()
        self.slot.sync(tree.id, self.environment.ignored(self.spec), policy_of(self.spec), links=links_in(tree))
        checkouts = tuple(map(str, tree.repository.worktrees()))
        plan = Plan(root=str(self.root), cache=str(self.slot.cache), select=None, report=False, checkouts=checkouts)
        self._folder = RunFolder(self.slot.new_run_folder(), plan)
        self._folder.write_plan()
        project = project_in(tree, self.spec.dir)
        self.env = variables_for(self.spec, self.slot, self.place, self._folder, project)
        access = access_for(self.spec, self.slot, project, self.env, broken=broken or self._all_broken)
        self._access = replace(access, writable=(*access.writable, *lent))

    @property
    def sandbox(self) -> Sandbox:
        """It starts with the first command, since an overlay may not show what is written below it later."""
        if self._sandbox is None:
            self._sandbox = Sandbox(self._access, self.env, self.method)
            self.method = self._sandbox.method
            self.environment.confinements.add(self._sandbox.description)
        return self._sandbox

    def set_up(self, timeout: float) -> tuple[str, Ran] | None:
        """Runs the `setup` commands, and gives the one that fails."""
        runs = ((command, self.run(command, timeout, is_setup=True)) for command in as_tuple(self.spec.setup))
        return next(((command, ran) for command, ran in runs if ran.code), None)

    def run(self, command: str, timeout: float, env: Mapping[str, str] | None = None, *, is_setup: bool = False) -> Ran:
        return self._run(command, timeout, env, None, is_setup=is_setup)[0]

    def run_apart(
        self, command: str, timeout: float, env: Mapping[str, str] | None = None, *, is_setup: bool = False
    ) -> tuple[Ran, str]:
        """Gives stderr by itself, and only stdout as the output. The stored log has both."""
        return self._run(command, timeout, env, self.new_log(), is_setup=is_setup)

    def _run(
        self, command: str, timeout: float, env: Mapping[str, str] | None, errors: Path | None, *, is_setup: bool
    ) -> tuple[Ran, str]:
        log, variables = self.new_log(), self.env | dict(env or {})
        whole = f"exec 2>>{shlex.quote(str(errors))}; {command}" if errors else command
        finished = run_shell(
            self.sandbox,
            self.deadline,
            self.progress,
            whole,
            self.root / self.spec.dir,
            variables,
            log,
            timeout,
            is_setup=is_setup,
        )
        output, complaints = (strip_colours(ends_of(file)) if file else "" for file in (log, errors))
        if finished.code and self.method is Method.OVERLAY and moved_across_mounts(output + complaints):
            beside = temporary_in(self._folder)
            if not beside.items() <= variables.items():
                return self._run(command, timeout, variables | beside, errors and self.new_log(), is_setup=is_setup)
        refusal = self.refusal_behind(output + complaints, failed=bool(finished.code), is_setup=is_setup)
        kept = self.keep(output + complaints)
        return Ran(finished.code, output, finished.seconds, finished.stopped, *kept, refusal), complaints

    def refusal_behind(self, output: str, *, failed: bool, is_setup: bool = False) -> Refusal | None:
        refusals = self.sandbox.refusals(output if failed else "")
        met = [*refusals, *([Refusal("unrecorded")] if self.sandbox.may_refuse_unseen and not is_setup else [])]
        if not failed:
            self.harmless |= {refusal.likeness for refusal in met}
            return None
        if (named := named_by(output, refusals)) or not self._access.broken:
            return named or first_new(met, self.harmless)
        self.doubts += met
        return None

    def unsettled_doubt(self, passes_on_work: Callable[[], bool]) -> Refusal | None:
        """A failure counts as a control only if the same command passes on the work under the same confinement."""
        doubts, self.doubts = self.doubts, []
        if not (doubt := first_new(doubts, self.harmless)):
            return None
        self._all_broken = True
        try:
            return first_new(doubts, self.harmless) if passes_on_work() else doubt
        finally:
            self._all_broken, self.doubts = False, []

    def put(self, path: str, data: bytes | None, *, executable: bool = False) -> None:
        """Until the next `prepare`; None removes. Links on the way are replaced, so nothing outside is touched."""
        for parent in reversed(Path(path).parents[:-1]):
            folder = self.root / parent
            if folder.is_symlink() or not folder.is_dir():
                if data is None:
                    return
                remove(folder)
                folder.mkdir()
        remove(self.root / path)
        if data is not None:
            (self.root / path).write_bytes(data)
            (self.root / path).chmod(0o755 if executable else 0o644)

    def start(self, command: str, log: Path, env: Mapping[str, str] | None = None) -> int:
        """For a server. Gives its shell's process id; it runs until the next `prepare`, or the end of the check."""
        argv = ["/bin/sh", "-c", python_env.keeping_probe(command)]
        return self.sandbox.start(argv, self.root / self.spec.dir, self.env | dict(env or {}), log)

    def new_log(self) -> Path:
        log = self._folder.path / f"output-{os.urandom(4).hex()}"
        log.touch()
        return log

    def secrets(self) -> list[str]:
        return known_secrets(self.slot.checkout, self.env)

    def keep(self, output: str) -> tuple[str, str]:
        """Stores it masked, and gives the log's path and digest."""
        digest, path = self.store_log(mask(output, self.secrets()))
        return str(path), digest

    def end_processes(self) -> None:
        if self._sandbox:
            self._sandbox.close()
            self._sandbox = None


def project_in(tree: Tree, folder: str) -> Project:
    return Project(tree.repository.root, folder, tree.listing.keys(), tree.text)


def links_in(tree: Tree) -> list[str]:
    return [path for path, details in tree.listing.items() if details.startswith(SYMLINK)]


def temporary_in(folder: RunFolder) -> dict[str, str]:
    """A temporary folder on the copy's own mount. Its path is too long for a socket, so it is not the usual one."""
    (folder.path / "tmp").mkdir(exist_ok=True)
    return {"TMPDIR": str(folder.path / "tmp")}


def variables_for(spec: RunSpec, slot: Slot, place: int, folder: RunFolder, project: Project) -> dict[str, str]:
    env = relocated(inherited(spec.variables_passed_on()), project.checkout, slot.root)
    env |= {"COULDFAIL_SLOT": str(place), "GIT_TERMINAL_PROMPT": "0"}
    reference = re.compile(r"\$\{(\w+)\}|\$(COULDFAIL_SLOT|PATH)\b")
    for name, value in spec.variables_set().items():
        env[name] = reference.sub(lambda found: env.get(found[1] or found[2], ""), value)
    env |= {RUN_VARIABLE: str(folder.path), MARK_VARIABLE: slot.mark}
    python_env.install(folder, project, env)
    return env


def run_shell(
    sandbox: Sandbox,
    deadline: Deadline,
    progress: Progress,
    command: str,
    cwd: Path,
    env: Mapping[str, str],
    log: Path,
    timeout: float,
    *,
    is_setup: bool = False,
) -> Finished:
    """Set-up commands fetch what a state needs to run at all, so they always have the network."""

    def tick() -> None:
        deadline.check()
        progress.output(mask(_last_line(log), secrets_in(env)))

    allowed = min(timeout, deadline.remaining)
    finished = sandbox.run(python_env.keeping_probe(command), cwd, env, log, allowed, tick, network=is_setup)
    if finished.stopped == "time" and allowed < timeout:
        raise OutOfBudgetError
    return finished


def ends_of(log: Path) -> str:
    with log.open("rb") as file:
        data = file.read(_STORED_LOG_BYTES)
        size = file.seek(0, os.SEEK_END)
        if size > _STORED_LOG_BYTES:
            file.seek(size - _STORED_LOG_BYTES // 2)
            # At line ends, so that no secret is cut in two and escapes its mask.
            start, end = data[: _STORED_LOG_BYTES // 2].rpartition(b"\n")[0], file.read().partition(b"\n")[2]
            data = b"%s\n[%d bytes left out]\n%s" % (start, size - len(start) - len(end), end)
    return data.decode(errors="replace")


def _last_line(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 400))
        return file.read().decode(errors="replace").strip().rpartition("\n")[2]
