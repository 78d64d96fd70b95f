"""A project's checkout as it is now, with its contract."""

import os
from dataclasses import dataclass
from pathlib import Path

from couldfail.board.views.sources import Memo
from couldfail.core.contract import FILE_NAME, Contract
from couldfail.core.contract_text import parse_contract
from couldfail.core.errors import UnavailableError
from couldfail.ledger.files import read_if_present
from couldfail.ledger.stamps import stamp_of
from couldfail.workspace.git import CHECKOUT_NOTE, Repository
from couldfail.workspace.project import project_at
from couldfail.workspace.quick_fingerprint import fingerprint
from couldfail.workspace.reading import contract_text
from couldfail.workspace.snapshot import snapshot

_REFS = ("packed-refs", "refs/heads", "refs/remotes/origin")


@dataclass(frozen=True, eq=False)
class Checkout:
    """The same object for as long as nothing in it has changed."""

    repository: Repository
    tree: str


def recorded_root(state: Path) -> Path | None:
    """Projects that were last used before the note was kept have it only in their scratch copies."""
    for file in (state / CHECKOUT_NOTE, *sorted(state.glob("slots/*/worktree"))):
        if data := read_if_present(file):
            return Path(os.fsdecode(data))
    return None


def read_checkout(root: Path, state: Path, memo: Memo) -> Checkout | None:
    """None for a project that is a plain folder."""
    if not root.is_dir():
        raise UnavailableError(f"{root} is gone. Put it back, or move {state} aside to forget the project")
    status = fingerprint(str(root))

    def opened() -> Repository | None:
        project = project_at(root)
        if project.name != state.name:
            raise UnavailableError(f"{root} no longer holds this project's repository")
        if project.repository and status is None:
            raise UnavailableError(f"git cannot read {root}: run `git status` there")
        return project.repository

    repository = memo("repository", (root, status or object()), opened)
    if repository is None:
        return None
    # The base, and so the contract that holds, moves with other branches too.
    refs = [stamp_of(repository.common_dir / name) for name in _REFS]
    return memo("checkout", (repository, refs), lambda: Checkout(repository, snapshot(repository).tree))


def read_contract(root: Path, memo: Memo) -> Contract | None:
    path = root / FILE_NAME
    if not os.path.lexists(path):
        return None
    if not path.is_file():
        raise UnavailableError(f"{FILE_NAME} is not a file")
    return memo("contract", stamp_of(path), lambda: parse_contract(contract_text(path), FILE_NAME))
