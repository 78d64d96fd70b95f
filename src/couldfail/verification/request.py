"""What `verify` is asked, and what it settles before any check runs."""

from pathlib import Path

from msgspec import Struct

from couldfail.core.contract import FILE_NAME, Contract
from couldfail.core.places import Place
from couldfail.core.text import toml_text
from couldfail.verification.acceptances import Acceptance
from couldfail.verification.overrides import Accepted
from couldfail.verification.stored_tasks import Task
from couldfail.workspace.base import Base
from couldfail.workspace.git import Repository
from couldfail.workspace.reading import contract_text
from couldfail.workspace.trees import read_file


class Request(Struct, frozen=True, kw_only=True):
    folder: Path
    base: str | None = None
    task: str | None = None
    contract: Path | None = None
    intent: str | None = None
    claims_refactor: bool = False
    """The agent's own words say so. Unlike the intent `refactor`, that softens nothing. Any `intent` overrides it."""
    anchor: Base | None = None
    """A base that the caller has settled, in place of `base`."""
    work: str | None = None
    """A commit or tree to judge in place of the working tree."""
    place: Place | None = None
    """Where that work is from, if not from the branch that is checked out now."""
    partial: str | None = None
    """Why this is only a step on the way, so that checks of the finished task are left out and `anchor` holds."""
    accepted: tuple[Acceptance, ...] = ()
    """For this verdict alone. A review can be withdrawn, so what it accepts is never written to the ledger."""
    fresh: bool = False
    budget: float | None = None
    grace: float = 0
    """Seconds beyond the budget that may go into telling a failure that was seen from an old one."""
    detach: bool = False
    transcript: Path | None = None
    """For a run that goes on in the background to join."""


class ChosenContract(Struct, frozen=True):
    contract: Contract
    source: str
    """`flag`, `task`, `accepted`, `base`, `work` or `none`."""
    text: str | None = None

    @property
    def trusted(self) -> bool:
        return self.source != "work"


def choose_contract(
    repository: Repository,
    base: str,
    work: str,
    named: Path | None,
    accepted: Accepted | None,
    task: Task | None = None,
) -> ChosenContract:
    """The worker does not write its own exam: the work's contract counts only if there is no other, and then less."""
    if named is not None:
        return _parsed(contract_text(named, or_pipe=True), str(named), "flag")
    if task is not None:
        pinned = task.contract
        return (
            ChosenContract(Contract(), "task")
            if pinned is None
            else _parsed(pinned, f"the contract of task {task.id}", "task")
        )
    on_base, in_work = read_file(repository, (base, work), FILE_NAME)
    if accepted and accepted.stands_in_for(on_base, in_work):
        return _parsed(accepted.text, f"{FILE_NAME} as it was accepted", "accepted")
    if on_base is not None:
        name = f"{FILE_NAME} on the base"
        return _parsed(toml_text(on_base, name), name, "base")
    return (
        ChosenContract(Contract(), "none")
        if in_work is None
        else _parsed(toml_text(in_work, FILE_NAME), FILE_NAME, "work")
    )


def _parsed(text: str, name: str, source: str) -> ChosenContract:
    from couldfail.core.contract_text import parse_contract

    return ChosenContract(parse_contract(text, name), source, text)
