"""What is scored: a folder, its contract, and the suites and probes that follow from them."""

import posixpath
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from couldfail.checks.context import CheckContext
from couldfail.checks.suite.suite import Suite
from couldfail.core.contract import FILE_NAME, Contract, SuiteSpec
from couldfail.core.contract_text import parse_contract
from couldfail.core.kinds.common import RunSpec
from couldfail.core.kinds.http import HttpSpec
from couldfail.core.progress import Progress
from couldfail.core.text import decode
from couldfail.engine.scratch import project_in
from couldfail.ledger.store import Ledger
from couldfail.runners.registry import detect_here
from couldfail.runners.runner import Project
from couldfail.runners.suites import detect_below
from couldfail.verification.plan import check_ids
from couldfail.verification.request import ChosenContract
from couldfail.workspace.any_folder import read_folder
from couldfail.workspace.environment import Environment
from couldfail.workspace.locks import Deadline
from couldfail.workspace.trees import Tree, read_file

_Spec = TypeVar("_Spec", bound=RunSpec)


class ScoreRequest(Struct, frozen=True, kw_only=True):
    """What holds for every product of one call."""

    mutants: int
    contract: ChosenContract | None = None
    probe: HttpSpec | None = None
    cost: float | None = None
    spec_digest: str | None = None
    tag: str | None = None


class Product:
    def __init__(self, path: Path, request: ScoreRequest) -> None:
        self.path, self.request = path.resolve(), request
        self.repository, self.checkout, self.dir, self.tree = read_folder(path)
        self.work = Tree(self.repository, self.checkout.content)
        """The whole repository, as a product may use what lies beside it."""
        self.chosen = request.contract or self._own_contract()

    def _own_contract(self) -> ChosenContract:
        name, head = posixpath.join(self.dir, FILE_NAME), self.repository.head
        now, committed = read_file(self.repository, (self.work.id, head or self.repository.empty_tree()), name)
        if now is None:
            return ChosenContract(Contract(), "none")
        text = decode(now)
        source = "base" if now == committed else "work"
        return ChosenContract(parse_contract(text, str(self.path / FILE_NAME)), source, text)

    def _placed(self, spec: _Spec, folder: str) -> _Spec:
        return replace(spec, dir=posixpath.join(self.dir, folder).rstrip("/"))

    @cached_property
    def suites(self) -> list[Suite]:
        named = {name: spec for name, spec in self.chosen.contract.checks.items() if isinstance(spec, SuiteSpec)}
        found: list[Suite] = []
        for name, spec in (named or {"tests": SuiteSpec()}).items():
            placed = self._placed(spec, spec.dir)
            if spec.off:
                continue
            if spec.run:
                found.append(Suite(name, placed, spec.run, None, None))
            elif len(named) <= 1 and not spec.dir:
                found += self._detected(spec)
            else:
                here = detect_here(project_in(self.work, placed.dir))[:1]
                found += [Suite(name, placed, each.command, None, each.family) for each in here]
        return found

    def _detected(self, spec: SuiteSpec) -> Iterator[Suite]:
        own = Tree(self.repository, self.tree)
        found = detect_below(Project(self.path, "", own.listing.keys(), own.text))
        for name, each in zip(check_ids(found), found, strict=True):
            placed = self._placed(spec, each.dir)
            # A lock file or an environment above the product may change its command.
            in_place = detect_here(project_in(self.work, placed.dir)) if self.dir else []
            command = next((other.command for other in in_place if other.family == each.family), each.command)
            yield Suite(name, placed, command, None, each.family)

    @cached_property
    def probes(self) -> dict[str, HttpSpec]:
        """A product cannot excuse its own probe from the control."""
        checks = self.chosen.contract.checks
        named = {name: spec for name, spec in checks.items() if isinstance(spec, HttpSpec) and not spec.off}
        if self.request.contract is None:
            named = {name: replace(spec, no_control=None) for name, spec in named.items()}
        if self.request.probe:
            named["--url"] = self.request.probe
        return {name: self._placed(spec, spec.dir) for name, spec in named.items()}

    def context(self, ledger: Ledger, progress: Progress) -> CheckContext:
        return CheckContext(
            repository=self.repository,
            commit=self.repository.head,
            tree=self.checkout.tree,
            base=self.work,
            work=self.work,
            environment=Environment(self.repository, self.checkout.ignored, [suite.spec for suite in self.suites]),
            deadline=Deadline(),
            progress=progress,
            store_log=ledger.store_log,
            trusted=self.chosen.trusted,
        )
