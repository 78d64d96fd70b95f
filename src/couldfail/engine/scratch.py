"""An executor in a scratch copy, which can hold any tree and loads its own code."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from couldfail.core.contract import SuiteSpec, as_tuple
from couldfail.core.kinds.common import RunSpec
from couldfail.core.secrets import mask
from couldfail.databases.migrators import detect
from couldfail.databases.plan import commands_of, mode_of
from couldfail.databases.signs import hints_at_a_database, naming_variables, nearby_files, usual_ports
from couldfail.engine import migration
from couldfail.engine.confinement import access_for, sealed
from couldfail.engine.executor import Executor, Ran
from couldfail.runners import python_env
from couldfail.runners.plan import RUN_VARIABLE, Request, RunFolder
from couldfail.runners.registry import open_runners
from couldfail.runners.runner import Project
from couldfail.sandbox.refusals import Refusal
from couldfail.sandbox.session import Sandbox
from couldfail.workspace.environment import Environment, policy_of
from couldfail.workspace.known_secrets import known_secrets
from couldfail.workspace.process import MARK_VARIABLE
from couldfail.workspace.slots import Slot
from couldfail.workspace.state import remove
from couldfail.workspace.trees import SYMLINK, Tree
from couldfail.workspace.variables import inherited, relocated

if TYPE_CHECKING:
    from couldfail.databases.throwaways import Throwaways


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
    build: Callable[["Scratch", float], tuple[str, Ran] | None] = lambda scratch, timeout: None
    """Comes before `setup`, and gives the command that fails."""
    base: Tree | None = None
    """Where the migration command is looked for. Without it, commands reach the user's own databases."""
    databases: "Throwaways | None" = None
    is_migrated: bool = False
    """Whether this run has a throwaway database with the schema of its own tree. `set_up` and `migrate` see to it."""
    edited: dict[str, Callable[[], None]] = field(default_factory=dict)
    """The files that differ from the tree's, each with what made it so."""
    build_again: Callable[[], tuple[str, Ran] | None] = lambda: None
    """Does for the present state what `set_up` last did before migrating."""
    alone: bool = False
    """Whether its commands are kept from all that other runs may be using, so that they can run at any time."""
    warm_folder: Path | None = None
    _is_guarded: bool = False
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
        only_reads: bool = False,
    ) -> None:
        """Make the copy hold this tree, with the checkout's ignored files and nothing that earlier commands left.

        `broken` is for any code but the work's own. `lent` are folders of ours that its commands may write to.
        `tracked` and `without` are as for `Slot.sync`. With `suite`, test runners report into `run_folder`.
        `only_reads` is for tools that run none of the project's code, and so need no keeping from its database.
        """
        self.deadline.check()
        self.progress.step(f"{self.check_id}: {step}")
        self.end_processes()
        self._prepare_again = partial(
            self.prepare, tree, step, broken=broken, lent=lent, tracked=tracked, without=without, suite=suite
        )
        self.edited, self.is_migrated, self._only_reads = {}, False, only_reads and not self.spec.setup
        spec, slot = self.spec, self.slot
        links = [path for path, details in tree.listing.items() if details.startswith(SYMLINK)]
        self.tree = tree
        slot.sync(tree.id, self.environment.ignored(spec), policy_of(spec), tracked, without, links, self.borrowed)
        self.run_folder = RunFolder.made(
            slot.new_run_folder(), self.root, slot.cache, slot.checkouts, suite, slot.bytecode
        )
        project, env = project_in(tree, spec.dir), self._own_variables()
        self._open_databases(tree, env)
        python_env.install(self.run_folder, project, env)
        if suite:
            open_runners(self.run_folder, project, env)
        access = access_for(spec, slot, project, env, broken=broken or self._all_broken or self.alone)
        access = replace(access, writable=(*access.writable, *lent), alone=self.alone)
        self.begin(self.root / spec.dir, self.run_folder.path, env, access)

    def _open_databases(self, tree: Tree, env: dict[str, str]) -> None:
        spec = self.spec
        if self.base is None or mode_of(spec) == "shared":
            return
        if not (self.databases and self.databases.is_hinted):
            texts = [*nearby_files(self.root, spec.dir).values(), *naming_variables(env), commands_of(spec)]
            if (
                is_hinted := bool(spec.migrate) or hints_at_a_database(texts, spec.dir, self.base.listing)
            ) or usual_ports():
                from couldfail.databases.throwaways import Throwaways

                self.databases = Throwaways(spec, self.slot, project_in(self.base, spec.dir), is_hinted)
        if self.databases:
            self.databases.begin(tree, self.run_folder.path, env)

    @property
    def sandbox(self) -> Sandbox:
        sandbox = super().sandbox
        if self.databases and not (self._is_guarded or sandbox.access.sealed):
            if sandbox.can_divert or not self._only_reads:
                self.databases.guard(sandbox)
            self._is_guarded = True
        return sandbox

    def run_once(
        self,
        command: str,
        timeout: float,
        env: Mapping[str, str] | None = None,
        *,
        apart: bool = False,
        is_setup: bool = False,
    ) -> Ran:
        ran = super().run_once(command, timeout, env, apart=apart, is_setup=is_setup)
        if self.databases:
            self.databases.raise_trouble()
        return ran

    def run_suite(self, command: str, timeout: float) -> Ran:
        return self.run_once(command, timeout)

    def refusal_behind(self, failure: str) -> Refusal | None:
        if self.databases:
            self.databases.raise_trouble()
        return super().refusal_behind(failure)

    def end_processes(self) -> None:
        """The run's databases go with them."""
        super().end_processes()
        self._is_guarded = False
        if self.databases:
            self.databases.postgres.end_run()

    @contextmanager
    def excursion(self) -> Iterator[None]:
        """Afterwards the copy is again as `prepare`, `write` and `put` had made it before."""
        again, edited, env = self._prepare_again, self.edited, self.env
        yield
        again()
        for edit in edited.values():
            edit()
        self.env = env
        self.build_again()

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
        """Migrates the run's database and runs the `setup` commands. Gives the command that fails."""
        self.build_again = partial(self.build, self, timeout)
        if failed := self.build_again():
            return failed
        if (
            mode_of(self.spec) == "migrated"
            and not self._only_reads
            and (failed := self.migrate(timeout, env, for_tests=isinstance(self.spec, SuiteSpec)))
        ):
            return failed
        runs = ((command, self.run(command, timeout, env, is_setup=True)) for command in as_tuple(self.spec.setup))
        return next(((command, ran) for command, ran in runs if ran.code), None)

    def migrate(
        self, timeout: float, env: Mapping[str, str] | None = None, *, for_tests: bool = False
    ) -> tuple[str, Ran] | None:
        """Once for each `prepare`. Gives the migration command if it fails here and has worked on another state."""
        databases = self.databases
        if self.is_migrated or not (databases and databases.migrator):
            return None
        if not databases.wants_migration(self.sandbox, for_tests=for_tests):
            return None
        failed = migration.migrate(self, databases, databases.migrator, timeout, env or {})
        return (databases.migrator.command, failed) if failed else None

    @cached_property
    def migration_command(self) -> str | None:
        """It comes from the base, so one tree's run can differ by it."""
        found = self.base and detect(project_in(self.base, self.spec.dir))
        return self.spec.migrate or (found.command if found else None)

    def write(self, path: str, text: str) -> None:
        """Until the next `prepare`."""
        self.edited[path] = partial(self.write, path, text)
        self.slot.write(path, text)

    def seal(self) -> bool:
        """Until the next `prepare`, and after `set_up`, whose processes end here. False if the sandbox cannot do it."""
        self.begin(self.folder, self.run_folder.path, self.env, sealed(self._access, self.root, self.run_folder.path))
        return self.sandbox.is_sealed

    def put(self, path: str, data: bytes | None, *, executable: bool = False) -> None:
        """Until the next `prepare`; None removes. Links on the way are replaced, so nothing outside is touched."""
        self.edited[path] = partial(self.put, path, data, executable=executable)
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
    return Project(tree.repository.root, folder, tree.listing.keys(), tree.text, tree.texts)
