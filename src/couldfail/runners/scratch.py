"""Any command, run on any tree in a scratch copy that loads its own code."""

import os
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from couldfail.core.contract import as_tuple
from couldfail.core.kinds.common import RunSpec
from couldfail.core.progress import Progress
from couldfail.core.secrets import mask
from couldfail.core.text import strip_colours
from couldfail.runners import python_env
from couldfail.runners.plan import RUN_VARIABLE, Plan, RunFolder
from couldfail.runners.project import Project
from couldfail.workspace.environment import Environment, policy_of
from couldfail.workspace.known_secrets import known_secrets
from couldfail.workspace.locks import Deadline, OutOfBudgetError
from couldfail.workspace.process import MARK_VARIABLE, Finished, detach, end_marked, supervise
from couldfail.workspace.slots import Slot
from couldfail.workspace.state import remove
from couldfail.workspace.trees import Tree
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

    @property
    def root(self) -> Path:
        return self.slot.root

    def prepare(self, tree: Tree, step: str) -> None:
        """Make the copy hold this tree, with the checkout's ignored files and nothing that earlier commands left."""
        self.deadline.check()
        self.progress.step(f"{self.check_id}: {step}")
        self.end_processes()
        self.slot.sync(tree.id, self.environment.ignored(self.spec), policy_of(self.spec))
        checkouts = tuple(map(str, tree.repository.worktrees()))
        plan = Plan(root=str(self.root), cache=str(self.slot.cache), select=None, report=False, checkouts=checkouts)
        self._folder = RunFolder(self.slot.new_run_folder(), plan)
        self._folder.write_plan()
        self.env = variables_for(self.spec, self.slot, self.place, self._folder, project_in(tree, self.spec.dir))

    def set_up(self, timeout: float) -> tuple[str, Ran] | None:
        """Runs the `setup` commands, and gives the one that fails."""
        runs = ((command, self.run(command, timeout)) for command in as_tuple(self.spec.setup))
        return next(((command, ran) for command, ran in runs if ran.code), None)

    def run(self, command: str, timeout: float, env: Mapping[str, str] | None = None) -> Ran:
        log = self.new_log()
        finished = run_shell(
            command, self.root / self.spec.dir, self.env | dict(env or {}), log, timeout, self.deadline, self.progress
        )
        output = strip_colours(ends_of(log))
        return Ran(finished.code, output, finished.seconds, finished.stopped, *self.keep(output))

    def run_apart(self, command: str, timeout: float, env: Mapping[str, str] | None = None) -> tuple[Ran, str]:
        """Gives stderr by itself, and only stdout as the output. The stored log has both."""
        log, errors = self.new_log(), self.new_log()
        redirected = f"exec 2>>{shlex.quote(str(errors))}; {command}"
        folder, variables = self.root / self.spec.dir, self.env | dict(env or {})
        finished = run_shell(redirected, folder, variables, log, timeout, self.deadline, self.progress)
        output, complaints = strip_colours(ends_of(log)), strip_colours(ends_of(errors))
        kept = self.keep(output + complaints)
        return Ran(finished.code, output, finished.seconds, finished.stopped, *kept), complaints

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
        return detach(argv, cwd=self.root / self.spec.dir, env=self.env | dict(env or {}), log=log, tied=True)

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
        if self.env:
            end_marked(self.slot.mark)


def project_in(tree: Tree, folder: str) -> Project:
    return Project(tree.repository.root, folder, tree.listing.keys(), tree.text)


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
    command: str, cwd: Path, env: Mapping[str, str], log: Path, timeout: float, deadline: Deadline, progress: Progress
) -> Finished:
    def tick() -> None:
        deadline.check()
        progress.output(_last_line(log))

    allowed = min(timeout, deadline.remaining)
    finished = supervise(python_env.keeping_probe(command), cwd=cwd, env=env, log=log, timeout=allowed, tick=tick)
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
