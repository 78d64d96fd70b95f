"""What every check is given."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from couldfail.core.change import FileChange
from couldfail.core.contract import Waiver, as_tuple
from couldfail.core.kinds.common import RunSpec
from couldfail.core.progress import Progress
from couldfail.engine.builds import build
from couldfail.engine.installing import install_packages
from couldfail.engine.scratch import Scratch, project_in
from couldfail.runners.workspaces import may_lose_links, packages_in, with_former
from couldfail.runners.workspaces.package import Package
from couldfail.workspace.borrowed import Borrowed
from couldfail.workspace.changes import changes_between
from couldfail.workspace.environment import Environment
from couldfail.workspace.git import Repository
from couldfail.workspace.locks import Deadline, turn_to_run
from couldfail.workspace.slots import Slot, take_slot
from couldfail.workspace.trees import Tree

if TYPE_CHECKING:
    from couldfail.engine.units import ChangedUnit


@dataclass
class CheckContext:
    """Shared by checks that run side by side, each in a thread of its own."""

    repository: Repository
    commit: str | None
    """HEAD, or the commit that is being pushed. None before the first."""
    tree: str
    """The work as the report names it. It is the commit's own tree when nothing is uncommitted."""
    base: Tree
    work: Tree
    """Both with the files of submodules in place."""
    environment: Environment
    deadline: Deadline
    """Waits must end by it. It also expires when the run is interrupted."""
    progress: Progress
    store_log: Callable[[str], tuple[str, Path]]
    trusted: bool = True
    """False under a contract that only the work has."""
    fresh: bool = False
    intent: str | None = None
    claims_refactor: bool = False
    """There is no `intent`, and the agent says that behaviour is unchanged. It may only make the exam harder."""
    waivers: Sequence[Waiver] = ()
    accepted: Mapping[str, str] = field(default_factory=dict)
    """By a unit's digest, who accepted it and why."""
    units: Sequence["ChangedUnit"] = ()
    """Those that need evidence, once the `tests` check has split the change."""
    compiled: set[str] = field(default_factory=set)
    """The files that the project's own TypeScript has checked, once the `project` check has ended."""
    told: set[tuple[str | None, int | None]] = field(default_factory=set)
    """The lines on which that check has found a new error, which need no second finding."""
    contract_note: str = ""
    """What a change to the contract means for this verdict."""
    contract_accepted: bool = False
    """A person has accepted the very text that the work gives the contract."""
    opened: float | None = None
    """When the task was opened, in seconds since the epoch. None without a task."""
    held: Mapping[str, bytes] = field(default_factory=dict)
    """The acceptance files that `task open` put aside, by the path with which the contract names them."""
    is_unasked: bool = False
    """Nobody waits for it, so it takes no place from other runs and shares nothing with them."""
    _packages: dict[str, Sequence[Package]] = field(default_factory=dict)

    @property
    def is_refactor(self) -> bool:
        return self.intent == "refactor" or self.claims_refactor

    @cached_property
    def changes(self) -> Sequence[FileChange]:
        return changes_between(self.repository, self.base.id, self.work.id)

    @cached_property
    def borrowed(self) -> Borrowed:
        return Borrowed(self.repository, self.work.listing.keys())

    def packages(self, tree: Tree) -> Sequence[Package]:
        """The base's, or for any other tree the work's."""
        tree = self.base if tree.id == self.base.id else self.work
        if tree.id not in self._packages:
            found = packages_in(project_in(tree, ""), tree.texts)
            is_in_doubt = tree is not self.base and may_lose_links(self.changes)
            self._packages[tree.id] = with_former(found, self.packages(self.base)) if is_in_doubt else found
        return self._packages[tree.id]

    def provide_packages(self, scratch: Scratch, family: str | None) -> None:
        """For code that imports packages: installs those that are missing, and has `set_up` build the workspace's own.

        A `setup` is left to do both by itself.
        """
        has_manifest = project_in(self.work, scratch.spec.dir).has("package.json")
        if not scratch.spec.setup and (family == "javascript" or (family is None and has_manifest)):
            install_packages(scratch, self.work, self.borrowed)
            scratch.build = partial(build, self.packages, "javascript")

    @contextmanager
    def scratch(self, check_id: str, spec: RunSpec) -> Iterator[Scratch]:
        """Waits for a turn to run, and ends whatever was started in the copy."""
        turn = turn_to_run(as_tuple(spec.exclusive), self.deadline, self.progress.warn)
        with (
            nullcontext(0) if self.is_unasked else turn as place,
            take_slot(self.repository, distrust=self.fresh, kind="ahead" * self.is_unasked) as slot,
        ):
            scratch = self.scratch_in(slot, place, check_id, spec)
            try:
                yield scratch
            finally:
                scratch.end_processes()

    def scratch_in(self, slot: Slot, place: int, check_id: str, spec: RunSpec) -> Scratch:
        return Scratch(
            check_id=check_id,
            spec=spec,
            slot=slot,
            base=self.base,
            place=place,
            environment=self.environment,
            confinements=self.environment.confinements,
            deadline=self.deadline,
            progress=self.progress,
            store_log=self.store_log,
            borrowed=self.borrowed.sources,
            alone=self.is_unasked,
        )
