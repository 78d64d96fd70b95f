"""`task open`: fixes the exam before the work starts, where the worker's edits do not reach it."""

import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from msgspec import Struct

from couldfail.checks.command import acceptance
from couldfail.checks.file import pin_schemas
from couldfail.core.contract import FILE_NAME, Contract
from couldfail.core.contract_text import parse_contract
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.kinds.command import CommandSpec
from couldfail.core.kinds.file import FileSpec
from couldfail.core.progress import Progress
from couldfail.core.text import encodable, one_line
from couldfail.ledger.encoding import to_base64
from couldfail.ledger.keys import PublicKey
from couldfail.ledger.storage import HELD
from couldfail.ledger.store import Ledger
from couldfail.tasks.status import require_task, standing_of
from couldfail.verification.inputs import VerifyInputs
from couldfail.verification.request import Request
from couldfail.verification.stored_tasks import PINNED, Task, task_named
from couldfail.workspace.git import Repository
from couldfail.workspace.known_secrets import masked_here
from couldfail.workspace.locks import Deadline
from couldfail.workspace.reading import contract_text

_NAME = r"\w[\w./#:+-]{0,99}"


class Opening(Struct, frozen=True, kw_only=True):
    folder: Path
    id: str
    contract: Path | None = None
    goal: str = ""
    intent: str | None = None
    base: str | None = None
    after: tuple[str, ...] = ()
    by_agent: str | None = None
    signers: tuple[PublicKey, ...] = ()


def open_task(opening: Opening, progress: Progress) -> Task:
    require_id(opening.id)
    repository = Repository(opening.folder)
    base = repository.resolve(f"{opening.base or repository.require_commit()}^{{commit}}")
    if base is None:
        raise UsageError(f"unknown base {opening.base!r}: no such commit, branch or tag")
    file = opening.contract or repository.root / FILE_NAME
    text = contract_text(file) if opening.contract or file.exists() else None
    contract = Contract() if text is None else parse_contract(text, str(file))
    with Ledger(repository.state, repository.project) as ledger:
        _require_new(ledger, opening.id)
        for earlier in opening.after:
            _require_supported(ledger, repository, earlier)
        held = {name: path.read_bytes() for name, path in _to_hold(contract, repository.root, file.parent)}
        request = Request(folder=repository.root, base=base, contract=None if text is None else file)
        inputs = VerifyInputs(request, repository, ledger)
        ledger.close()
        _require_failing(contract, inputs, held, progress)
        if inputs.work.tree != inputs.base.tree:
            progress.warn(f"the checkout already differs from {base[:12]}, and that will count as this task's work")
        for earlier in opening.after:
            if not _builds_on(ledger, inputs, earlier):
                progress.warn(f"the tree on which task {earlier} was supported is not in this checkout or its history")
        task = Task(
            id=opening.id,
            goal=encodable(opening.goal),
            intent=opening.intent,
            base=base,
            branch=repository.branch,
            contract=text,
            held={name: ledger.keep(HELD, data) for name, data in held.items()},
            after=opening.after,
            opened=time.time(),
            by_agent=opening.by_agent,
            signers=tuple(to_base64(key.raw) for key in opening.signers),
        )
        with ledger.alone("tasks"):
            _require_new(ledger, task.id)
            summary = one_line(masked_here(f"opened: {task.goal}" if task.goal else "opened"))
            PINNED.write(ledger, task, summary, task=task.id, commit=base)
    return task


def require_id(name: str) -> None:
    if not re.fullmatch(_NAME, name):
        raise UsageError(f"{name!r} is no task id: use up to 100 letters, digits and ./#:+-_, with no space")


def _require_new(ledger: Ledger, name: str) -> None:
    if task_named(ledger, name):
        raise UsageError(f"task {name} was opened before, and its contract cannot be changed: choose another id")


def _require_supported(ledger: Ledger, repository: Repository, name: str) -> None:
    earlier = task_named(ledger, name)
    if earlier is None:
        raise UsageError(f"--after {name}: there is no such task; `couldfail task list` shows them")
    standing = standing_of(ledger, earlier)
    if not standing.supported:
        how = "was closed by override" if standing.override else f"is {standing.verdict or 'not verified yet'}"
        raise UnavailableError(f"not opened: task {name} {how}, so it has no supported receipt to build on")


def _builds_on(ledger: Ledger, inputs: VerifyInputs, name: str) -> bool:
    """A squash or a rebase gives the same work another tree, so this is no ground to refuse."""
    trees = inputs.repository.line("log", "-1000", "--format=%T", "HEAD").split()
    return standing_of(ledger, require_task(ledger, name)).tree in (inputs.work.tree, *trees)


def _to_hold(contract: Contract, root: Path, folder: Path) -> Iterator[tuple[str, Path]]:
    for _, spec in _acceptance_checks(contract):
        yield from acceptance.files_to_hold(spec, root, folder).items()
    for artefact in contract.checks.values():
        if isinstance(artefact, FileSpec) and not artefact.off:
            yield from pin_schemas.files_to_hold(artefact, root, folder).items()


def _acceptance_checks(contract: Contract) -> Iterator[tuple[str, CommandSpec]]:
    for name, spec in contract.checks.items():
        if isinstance(spec, CommandSpec) and spec.acceptance and not spec.off:
            yield name, spec


def _require_failing(contract: Contract, inputs: VerifyInputs, held: Mapping[str, bytes], progress: Progress) -> None:
    context = replace(inputs.context(Deadline(), progress), held=held)
    for name, spec in _acceptance_checks(contract):
        attempt = acceptance.before_the_work(name, spec, context, context.base)
        if attempt.passed is None:
            raise UnavailableError(f"not opened: the acceptance check {name} could not be tried: {attempt.why}")
        if attempt.passed:
            raise UsageError(f"not opened: the acceptance check {name} already passes, so it cannot show the work")
