"""The databases of one check's runs."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import msgspec

from couldfail.core.contract import as_tuple
from couldfail.core.errors import UnavailableError
from couldfail.core.kinds.common import RunSpec
from couldfail.databases import sqlite
from couldfail.databases.addresses import Server, Settings, read_settings
from couldfail.databases.cluster import Source
from couldfail.databases.migrators import Migrator, detect, inputs_of
from couldfail.databases.plan import commands_of
from couldfail.databases.postgres import Postgres
from couldfail.databases.signs import folders_up_from
from couldfail.runners.runner import Project
from couldfail.sandbox.methods import Method
from couldfail.sandbox.session import Sandbox
from couldfail.workspace.slots import Slot
from couldfail.workspace.state import digest, remove, write_atomically
from couldfail.workspace.trees import Tree

MAX_KEPT = 6
_OPT_OUT = '`database = "shared"` lets runs write to it'


class Made(msgspec.Struct, frozen=True):
    """What one state's migrations made."""

    servers: list[Server]
    files: list[str]
    """From the slot's folder. Their templates lie beside this record, by their positions."""


def migrator_for(spec: RunSpec, base: Project) -> Migrator | None:
    return Migrator(spec.migrate, spec.dir, reads_code=True) if spec.migrate else detect(base)


@dataclass
class Throwaways:
    spec: RunSpec
    slot: Slot
    base: Project
    is_hinted: bool
    """Whether the project shows any sign of a database. If not, there is only a server on this machine to keep safe."""
    settings: Settings = field(default_factory=Settings)
    unmigrated: str | None = None
    """Why runs get plain copies of the user's databases after all."""
    on_copies: str | None = None
    """Why migrations run on such copies, and not on empty ones."""
    has_migrated: bool = False
    _named_in_code: list[str] = field(default_factory=list)
    _set_aside: list[Path] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.postgres = Postgres(self.slot.checkout, self.spec.dir, is_expected=self.is_hinted)

    @cached_property
    def migrator(self) -> Migrator | None:
        return migrator_for(self.spec, self.base) if self.is_hinted else None

    @property
    def saw_outside_state(self) -> bool:
        outside = (file for file in self.settings.files if not Path(file).is_relative_to(self.slot.folder))
        return bool(self.postgres.copied or self.unmigrated or self.on_copies or any(map(os.path.exists, outside)))

    @property
    def was_reached(self) -> bool:
        return self.postgres.was_reached or bool(self._set_aside)

    def begin(self, tree: Tree, run: Path, env: dict[str, str]) -> None:
        """The copy holds this tree. `env` is edited."""
        self._tree, self._run, self.postgres.source = tree, run, Source()
        if self.is_hinted:
            self.settings = read_settings(self.slot.root, self.spec.dir, tree.paths, env, commands_of(self.spec))
            self.postgres.addresses = self.settings.local
            self._named_in_code = sqlite.brought_in(self.settings.files, self.slot, run, env)

    def guard(self, sandbox: Sandbox) -> None:
        """Raises where this sandbox cannot keep its commands from a database that the settings name."""
        if sandbox.can_divert:
            sandbox.diversion = self.postgres.diversion()
        elif exposed := self.postgres.answering():
            raise UnavailableError(f"the sandbox ({sandbox.description}) cannot keep runs from {exposed}; {_OPT_OUT}")
        if self._named_in_code and sandbox.method is Method.NONE:
            raise UnavailableError(f"with no sandbox, nothing keeps runs from {self._named_in_code[0]}; {_OPT_OUT}")

    def raise_trouble(self) -> None:
        if (relay := self.postgres.relay) and relay.trouble:
            raise UnavailableError(relay.trouble)

    def wants_migration(self, sandbox: Sandbox, *, for_tests: bool) -> bool:
        """Only in a sandbox that can keep the command from every other database."""
        settings, migrator = self.settings, self.migrator
        if not migrator or self.unmigrated or not (self.slot.root / migrator.dir).is_dir():
            return False
        if migrator.by_tests and for_tests:
            self.postgres.source = Source(migrates_itself=True)
            return False
        if self.spec.migrate and not sandbox.can_divert:
            raise UnavailableError(f"the sandbox ({sandbox.description}) cannot keep `migrate` from your database")
        # With no address in sight, only the command itself can tell.
        may_be_here = settings.uses_postgres or not settings.uses_another
        is_here = (
            settings.uses_sqlite or (self.postgres.answering() if settings.addresses else may_be_here) or self._files()
        )
        if not (sandbox.can_divert and (is_here or self.spec.migrate)):
            return False
        opened = (self.slot.checkout / os.path.expandvars(os.path.expanduser(p)) for p in as_tuple(self.spec.writable))
        if shared := sqlite.first_within([*self.slot.linked(), *opened]):
            self.unmigrated = f"migrations could reach {shared} through `link` or `writable`, and were not run"
        return not self.unmigrated

    def has_left_its_tool(self) -> bool:
        """Whether this state migrates by another command than the base, or by none."""
        own = replace(self.base, paths=self._tree.listing.keys(), read_text=self._tree.text)
        return migrator_for(self.spec, own) != self.migrator

    def key(self, migrator: Migrator, edited: Mapping[str, object]) -> str | None:
        """Of all that decides the schema. None if the run has edited any of that."""
        tree, settings = self._tree, self.settings
        inputs = inputs_of(migrator, tree.listing, tree.texts)
        if self.on_copies or not edited.keys().isdisjoint(inputs) or any(path not in tree for path in edited):
            return None
        content = [(path, tree.listing[path]) for path in inputs]
        places = (settings.addresses, sorted(settings.files), sorted(self.spec.variables_set().items()))
        return digest(str(self.slot.folder.parent), migrator, content, places)[:16]

    def restore(self, key: str) -> bool:
        """Gives the run what these migrations made before, if all of it is still there."""
        folder = self._kept / key
        try:
            made = msgspec.json.decode((folder / "made").read_bytes(), type=Made)
        except (FileNotFoundError, msgspec.DecodeError):
            return False  # They are then run again.
        if not self.postgres.has_templates(key, made.servers):
            return False
        self._clear_files()
        for number, file in enumerate(made.files):
            sqlite.copy(folder / str(number), self.slot.folder / file)
        self._fill_in([self.slot.folder / file for file in made.files])
        os.utime(folder)
        return True

    def before_migration(self, migrator: Migrator, env: Mapping[str, str]) -> tuple[str, dict[str, str]]:
        """Gives the command, and the variables that it gets on top."""
        self.postgres.source = Source(is_migrating=not self.on_copies)
        self._clear_files()
        self._before = {file: file.stat().st_mtime_ns for file in self._files()}
        if self.postgres.relay:
            self.postgres.relay.only_postgres = True
        programs = [str(self.slot.root / each / "node_modules/.bin") for each in folders_up_from(migrator.dir)]
        added = {"NODE_ENV": env.get("NODE_ENV", "test"), **self.settings.for_tests}
        added["PATH"] = os.pathsep.join([*programs, env.get("PATH", os.defpath)])
        return f"cd {shlex.quote(str(self.slot.root / migrator.dir))} && {migrator.command}", added

    def after_migration(self, key: str | None) -> None:
        if self.postgres.relay:
            self.postgres.relay.only_postgres = False
        servers = self.postgres.keep(key)
        files = [file for file in self._files() if self._before.get(file) != file.stat().st_mtime_ns]
        self._fill_in(files)
        # With nothing to show, it may have changed a tracked file, or reached a server that the next run will not.
        if key and (servers or files):
            for number, file in enumerate(files):
                sqlite.copy(file, self._kept / key / str(number))
            made = Made(servers, [os.path.relpath(file, self.slot.folder) for file in files])
            write_atomically(self._kept / key / "made", msgspec.json.encode(made))
            for old in sorted(self._kept.iterdir(), key=os.path.getmtime)[:-MAX_KEPT]:
                remove(old)

    @property
    def _kept(self) -> Path:
        return self.slot.cache / "databases"

    def _files(self) -> list[Path]:
        return sqlite.files_in(self.slot, self._run, self.spec.dir, self._tree.listing)

    def _clear_files(self) -> None:
        """The copies of the user's, which may be behind this side's migrations or ahead of them."""
        self._set_aside = [file for file in self._files() if not self.on_copies and sqlite.is_migrated(file)]
        for file in self._set_aside:
            file.replace(self._run / f"aside-{digest(str(file))[:12]}")
            sqlite.discard(file)

    def _fill_in(self, made: list[Path]) -> None:
        """The migration command and the tests often name two files of one schema."""
        for file in (file for file in self._set_aside if not file.exists()):
            sqlite.copy(made[0] if len(made) == 1 else self._run / f"aside-{digest(str(file))[:12]}", file)
