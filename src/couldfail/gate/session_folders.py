"""Hooks find sessions by their checkout's path, which is quick. This keeps those there to the repository's own."""

import os
from pathlib import Path

from couldfail.gate.idle import sessions_folder
from couldfail.ledger.files import read_if_present
from couldfail.workspace.git import Repository
from couldfail.workspace.identity import path_name
from couldfail.workspace.locks import Deadline, alone_with
from couldfail.workspace.state import write_atomically

_NOTE = "owner"


def claim_sessions(repository: Repository, root: str) -> None:
    """Another repository's are put aside, and those that this one had at another path are brought here."""
    folder = Path(sessions_folder(root))
    worktree = os.path.relpath(repository.git_dir.resolve(), repository.common_dir)
    own = os.fsencode(f"{repository.local_name}\n{worktree}")
    if read_if_present(folder / _NOTE) == own:
        return
    with alone_with(["the sessions' folders"], Deadline(), lambda _: None):
        # Sessions with no note go with the state that is named after the path.
        unnoted = own if repository.local_name == path_name(repository.common_dir) else b""
        if folder.exists() and (read_if_present(folder / _NOTE) or unnoted) != own:
            folder.rename(f"{folder}-{os.urandom(4).hex()}")
        if not folder.exists():
            notes = folder.parent.glob(f"*/{_NOTE}")
            if earlier := next((note for note in notes if read_if_present(note) == own), None):
                earlier.parent.rename(folder)
        write_atomically(folder / _NOTE, own)
