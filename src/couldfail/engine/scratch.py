"""An executor in a scratch copy, which can hold any tree and loads its own code."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from couldfail.core.contract import as_tuple
from couldfail.core.kinds.common import RunSpec
from couldfail.core.secrets import mask
from couldfail.engine.confinement import access_for, sealed
from couldfail.engine.executor import Executor, Ran
from couldfail.runners import python_env
from couldfail.runners.plan import RUN_VARIABLE, Request, RunFolder
from couldfail.runners.registry import open_runners
from couldfail.runners.runner import Project
from couldfail.workspace.environment import Environment, policy_of
from couldfail.workspace.known_secrets import known_secrets
from couldfail.workspace.process import MARK_VARIABLE
from couldfail.workspace.slots import Slot
from couldfail.workspace.state import remove
from couldfail.workspace.trees import SYMLINK, Tree
from couldfail.workspace.variables import inherited, relocated


@dataclass(kw_only=True)
class Scratch(Executor):
    check_id: str
    spec: RunSpec
    slot: Slot
    place: int
    environment: Environment
    store_log: Callable[[str], tuple[str, Path]]
    borrowed: Mapping[str, Path] = field(default_factory=dict)
    """Ignored folders that the checkout lacks, each with the root that it is copied from."""
    build: Callable[[float], tuple[str, Ran] | None] = lambda timeout: None
    """Comes before `setup`, and gives the command that fails."""
    _secrets: list[str] | None = None

    @property
    def root(self) -> Path:
        return self.slot.root

    def prepare(
        self,
        tree: Tree,
        step: str,
        *,
        broken: bool,
        lent: Sequence[Path] = (),
        tracked: Collection[str] = (),
        without: Collection[str] = (),
        suite: Request | None = None,
    ) -> None:
        """Make the copy hold this tree, with the checkout's ignored files and nothing that earlier commands left.

        `broken` is for any code but the work's own. `lent` are folders of ours that its commands may write to.
        `tracked` and `without` are as for `Slot.sync`. With `suite`, test runners report into `run_folder`.
        """
        self.deadline.check()
        self.progress.step(f"{self.check_id}: {step}")
        self.end_processes()
        spec, slot = self.spec, self.slot
        links = [path for path, details in tree.listing.items() if details.startswith(SYMLINK)]
        self.tree = tree
        slot.sync(tree.id, self.environment.ignored(spec), policy_of(spec), tracked, without, links, self.borrowed)
        self.run_folder = RunFolder.made(slot.new_run_folder(), self.root, slot.cache, slot.checkouts, suite)
        project, env = project_in(tree, spec.dir), self._own_variables()
        python_env.install(self.run_folder, project, env)
        if suite:
            open_runners(self.run_folder, project, env)
        access = access_for(spec, slot, project, env, broken=broken or self._all_broken)
        self.begin(self.root / spec.dir, self.run_folder.path, env, replace(access, writable=(*access.writable, *lent)))

    def _own_variables(self) -> dict[str, str]:
        env = relocated(inherited(self.spec.variables_passed_on()), self.slot.checkout, self.root)
        env |= {"COULDFAIL_SLOT": str(self.place), "GIT_TERMINAL_PROMPT": "0"}
        reference = re.compile(r"\$\{(\w+)\}|\$(COULDFAIL_SLOT|PATH)\b")
        for name, value in self.spec.variables_set().items():
            env[name] = reference.sub(lambda found: env.get(found[1] or found[2], ""), value)
        return env | {RUN_VARIABLE: str(self.run_folder.path), MARK_VARIABLE: self.slot.mark}

    def _adapted(self, command: str) -> str:
        return python_env.keeping_probe(command)

    def set_up(self, timeout: float, env: Mapping[str, str] | None = None) -> tuple[str, Ran] | None:
        """Runs the `setup` commands, and gives the one that fails."""
        if failed := self.build(timeout):
            return failed
        runs = ((command, self.run(command, timeout, env, is_setup=True)) for command in as_tuple(self.spec.setup))
        return next(((command, ran) for command, ran in runs if ran.code), None)

    def seal(self) -> bool:
        """Until the next `prepare`, and after `set_up`, whose processes end here. False if the sandbox cannot do it."""
        self.begin(self.folder, self.run_folder.path, self.env, sealed(self._access, self.root, self.run_folder.path))
        return self.sandbox.is_sealed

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

    def secrets(self) -> list[str]:
        """Looked for once, as that walks the checkout."""
        if self._secrets is None:
            self._secrets = known_secrets(self.slot.checkout, self.spec.variables_set(), self.env)
        return self._secrets

    def keep(self, output: str) -> tuple[str, str]:
        """Stores it masked, and gives the log's path and digest."""
        digest, path = self.store_log(mask(output, self.secrets()))
        return str(path), digest


def project_in(tree: Tree, folder: str) -> Project:
    return Project(tree.repository.root, folder, tree.listing.keys(), tree.text)
