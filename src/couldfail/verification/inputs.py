"""All that is settled before a check runs: the work, its base, the task and the contract."""

import hashlib
from functools import cached_property, partial
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

import couldfail
from couldfail.core.contract import OfTheTree, SuiteSpec
from couldfail.core.errors import UsageError
from couldfail.core.kinds.common import RunSpec
from couldfail.core.places import Place
from couldfail.core.progress import Progress
from couldfail.core.report import Report
from couldfail.ledger.keys import signing_key
from couldfail.ledger.receipts import Conditions
from couldfail.ledger.store import Ledger
from couldfail.ledger.times import utc
from couldfail.verification.acceptances import (
    accepted_units,
    content_at,
    for_a_refactor,
    in_force,
    read_acceptances,
    waivers_from,
)
from couldfail.verification.overrides import read_overrides
from couldfail.verification.request import Request, choose_contract
from couldfail.verification.stored_tasks import held_files, task_named
from couldfail.workspace.base import Base, choose_base
from couldfail.workspace.environment import Environment
from couldfail.workspace.git import Repository
from couldfail.workspace.known_secrets import known_secrets
from couldfail.workspace.locks import Deadline
from couldfail.workspace.snapshot import content_of, snapshot
from couldfail.workspace.state import digest, state_home
from couldfail.workspace.trees import Tree

if TYPE_CHECKING:
    from couldfail.checks.context import CheckContext

PINNED = "pinned by task"


class VerifyInputs:
    def __init__(self, request: Request, repository: Repository, ledger: Ledger) -> None:
        self.request, self.repository, self.ledger = request, repository, ledger
        self.commit = repository.head if request.anchor else repository.require_commit()
        repository.require_settled()
        self.work = snapshot(repository)
        if request.work and request.work != self.work.tree:
            self.commit = repository.resolve(f"{request.work}^{{commit}}") or self.commit
            if (tree := repository.tree_of(request.work)) != self.work.tree:
                self.work = replace(self.work, tree=tree, content=content_of(repository, tree, self.work.submodules))
        self.task = task_named(ledger, request.task)
        if self.task and self.task.intent:
            request = replace(request, intent=self.task.intent)
        self.request = request = replace(request, claims_refactor=request.claims_refactor and not request.intent)
        self.base = self._base()
        self.owner = read_overrides(ledger)
        self.acceptances = [*request.accepted, *read_acceptances(ledger)]
        self.chosen = choose_contract(
            repository, self.base.tree, self.work.tree, request.contract, self.owner.accepted, self.task
        )
        checks = self.chosen.contract.checks
        self.state_checks = {name: spec for name, spec in checks.items() if not isinstance(spec, OfTheTree)}
        suites = [spec for spec in checks.values() if isinstance(spec, SuiteSpec)]
        self.environment = Environment(repository, self.work.ignored, suites)
        self.question = digest(
            couldfail.__version__,
            self.base,
            self.commit,
            self.work.tree,
            self.work.content,
            self.chosen.source,
            self.chosen.text,
            request.intent,
            request.claims_refactor,
            request.task,
            request.partial,
            self.owner.pause,
            self.acceptances[: len(request.accepted) + 1],
        )

    def _base(self) -> Base:
        request, task = self.request, self.task
        if task is None or request.base is not None or request.partial:
            return request.anchor or choose_base(self.repository, self.work.tree, request.base)
        tree = self.repository.resolve(f"{task.base}^{{tree}}")
        if tree is None:
            raise UsageError(f"the base of task {task.id}, {task.base[:12]}, is no longer in this repository")
        return Base(task.base, tree, f"{PINNED} {task.id}")

    def cache_key(self) -> str:
        """Ask again after a run, which may have shown what the suite has installed."""
        return digest(self.question, self.environment.fingerprint())

    @property
    def place(self) -> Place:
        return self.request.place or self.repository.place()

    @cached_property
    def base_tree(self) -> Tree:
        return Tree(self.repository, content_of(self.repository, self.base.tree, self.work.submodules))

    @cached_property
    def work_tree(self) -> Tree:
        return Tree(self.repository, self.work.content)

    def context(self, deadline: Deadline, progress: Progress) -> "CheckContext":
        from couldfail.checks.context import CheckContext

        task = self.task if self.chosen.source == "task" else None
        content = partial(content_at, base=self.base_tree, work=self.work_tree)
        is_refactor = self.request.claims_refactor or self.request.intent == "refactor"
        acceptances = for_a_refactor(self.acceptances, content) if is_refactor else self.acceptances
        accepted_findings = waivers_from(acceptances, content)
        return CheckContext(
            repository=self.repository,
            commit=self.commit,
            tree=self.work.tree,
            base=self.base_tree,
            work=self.work_tree,
            environment=self.environment,
            deadline=deadline,
            progress=progress,
            store_log=self.ledger.store_log,
            trusted=self.chosen.trusted,
            fresh=self.request.fresh,
            intent=self.request.intent,
            claims_refactor=self.request.claims_refactor,
            waivers=[*(self.chosen.contract.waive if self.chosen.trusted else ()), *accepted_findings],
            accepted=accepted_units(acceptances),
            opened=self.task.opened if self.task else None,
            held=held_files(self.ledger, task) if task else {},
        )

    def record(self, report: Report, cache_key: str | None) -> Report:
        receipt = self.ledger.record(
            report, self.conditions(report), signing_key(state_home()), cache_key=cache_key, place=self.place
        )
        return replace(report, receipt=str(receipt))

    def conditions(self, report: Report | None = None) -> Conditions:
        from couldfail.core.secrets import mask

        chosen, owner = self.chosen, self.owner
        waivers = (msgspec.to_builtins(waiver) for waiver in chosen.contract.waive if chosen.trusted)
        overrides = [{"kind": "pause", "reason": owner.pause.reason, "until": owner.pause.until}] if owner.pause else []
        if owner.accepted and chosen.source == "accepted":
            overrides.append({"kind": "contract accept", "reason": owner.accepted.reason, "time": owner.accepted.time})
        overrides += (
            {"kind": "accept", "reason": each.reason, "user": each.user, "time": each.time}
            for each in (in_force(self.acceptances, report) if report else ())
        )
        if self.request.partial and self.state_checks:
            overrides.append({"kind": "partial", "reason": self.request.partial})
        return Conditions(
            project=self.repository.project,
            contract_digest=None if chosen.text is None else hashlib.sha256(chosen.text.encode()).hexdigest(),
            contract_source=chosen.source,
            contract_text=chosen.text and mask(chosen.text),
            environment=self.environment.for_receipt(),
            waivers=tuple({k: v if isinstance(v, str) else ", ".join(v) for k, v in each.items()} for each in waivers),
            version=couldfail.__version__,
            created=utc(),
            overrides=tuple(overrides),
        )


def secrets_of(inputs: VerifyInputs) -> list[str]:
    specs = inputs.chosen.contract.checks.values()
    return known_secrets(inputs.repository.root, *(spec.variables_set() for spec in specs if isinstance(spec, RunSpec)))
