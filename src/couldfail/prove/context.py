"""What a proof works with: the builds, scratch copies and the ledger."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from couldfail.checks.command.attempt import Runner
from couldfail.checks.context import CheckContext
from couldfail.core.errors import UsageError
from couldfail.core.kinds.command import CommandSpec
from couldfail.core.progress import Progress
from couldfail.core.proofs import Proof
from couldfail.ledger.store import Ledger
from couldfail.workspace.environment import Environment
from couldfail.workspace.git import Repository
from couldfail.workspace.locks import Deadline
from couldfail.workspace.slots import take_slot
from couldfail.workspace.snapshot import Snapshot, content_of, snapshot
from couldfail.workspace.trees import Tree


class Build(Struct, frozen=True):
    name: str
    """As the user would call it."""
    commit: str | None
    tree: str
    content: Tree
    """With the files of submodules in place."""


class ProofContext:
    def __init__(
        self, proof: Proof, folder: Path, repository: Repository | None, ledger: Ledger, progress: Progress
    ) -> None:
        self.proof, self.folder, self.ledger, self.progress = proof, folder, ledger, progress
        self.maybe_repository = repository
        self.confinements: set[str] = set()
        """Of the runs that were made on no build."""
        self.series: str | None = None
        """Set by a form that looks back at its own earlier verdicts; the ledger files the new one under it."""

    @property
    def repository(self) -> Repository:
        if self.maybe_repository is None:
            raise UsageError(f"{self.folder.resolve()} is not a git repository, nor inside one")
        return self.maybe_repository

    @property
    def checkout_root(self) -> Path:
        return self.maybe_repository.root if self.maybe_repository else self.folder

    @cached_property
    def checkout(self) -> Snapshot:
        return snapshot(self.repository)

    @cached_property
    def judged(self) -> Build:
        if self.proof.ref is not None:
            return self._build(self.proof.ref)
        work = self.checkout
        return Build("the working tree", self.repository.head, work.tree, Tree(self.repository, work.content))

    @cached_property
    def broken(self) -> Build | None:
        return None if self.proof.broken is None else self._build(self.proof.broken)

    @property
    def builds_used(self) -> tuple[Build | None, Build | None]:
        """The judged and the broken one, where the proof has looked at them."""
        return vars(self).get("judged"), vars(self).get("broken")

    def _build(self, ref: str) -> Build:
        repository = self.repository
        named = repository.resolve(ref)
        tree = named and repository.resolve(f"{named}^{{tree}}")
        if not tree:
            hint = "; this clone is shallow, so fetch it first" if repository.shallow else ""
            raise UsageError(f"unknown ref {ref!r}: no such commit, branch or tag{hint}")
        content = Tree(repository, content_of(repository, tree, self.checkout.submodules))
        return Build(ref, repository.resolve(f"{named}^{{commit}}"), tree, content)

    @cached_property
    def for_checks(self) -> CheckContext:
        judged = self.judged
        return CheckContext(
            repository=self.repository,
            commit=judged.commit,
            tree=judged.tree,
            base=(self.broken or judged).content,
            work=judged.content,
            environment=Environment(self.repository, self.checkout.ignored, ()),
            deadline=Deadline(),
            progress=self.progress,
            store_log=self.ledger.store_log,
        )

    @contextmanager
    def runner(self, spec: CommandSpec) -> Iterator[Runner]:
        """A scratch copy, once it is our turn to run. `runner.scratch.prepare` puts a tree in it."""
        with self.for_checks.scratch(self.proof.form, spec) as scratch:
            yield Runner(spec, self.for_checks, scratch)

    @contextmanager
    def twin_of(self, runner: Runner) -> Iterator[Runner]:
        """A second copy within the same turn, so that two builds each keep their caches warm."""
        first = runner.scratch
        with ExitStack() as held:
            slot = held.enter_context(take_slot(self.repository))
            scratch = self.for_checks.scratch_in(slot, first.place, first.check_id, first.spec)
            held.callback(scratch.end_processes)
            yield Runner(runner.spec, self.for_checks, scratch, runner.runs)
