"""Any folder as a git tree: a repository, a folder in one, or a folder that git does not know."""

import os
from pathlib import Path
from typing import NamedTuple

from couldfail.core.errors import UnavailableError, UsageError
from couldfail.workspace.git import Repository
from couldfail.workspace.process import capture
from couldfail.workspace.project import Project, project_at
from couldfail.workspace.quick_fingerprint import git_environment
from couldfail.workspace.snapshot import Snapshot, snapshot
from couldfail.workspace.state import folder_name, state_home


class Folder(NamedTuple):
    repository: Repository
    checkout: Snapshot
    dir: str
    """From the repository's root."""
    tree: str
    """Of this folder alone."""


def read_folder(path: Path) -> Folder:
    path = path.resolve()
    project = project_at(path)
    if repository := project.repository:
        checkout = snapshot(repository)
        inner = os.path.relpath(path, repository.root.resolve())
        if inner == ".":
            return Folder(repository, checkout, "", checkout.content)
        if tree := repository.resolve(f"{checkout.content}:{inner}"):
            return Folder(repository, checkout, inner, tree)
    repository = _stand_in(path, project)
    checkout = snapshot(repository)
    return Folder(repository, checkout, "", checkout.content)


def _stand_in(path: Path, project: Project) -> Repository:
    """For a folder outside git, or ignored by it: a repository in the state folder that has it as its work tree."""
    if state_home().resolve().is_relative_to(path):
        raise UsageError(f"the state folder {state_home()} is inside {path}: set COULDFAIL_HOME")
    state_home().mkdir(mode=0o700, parents=True, exist_ok=True)
    home = project.state / "folders" / folder_name(path.name, path)
    if not (home / "ready").exists():
        home.mkdir(parents=True, exist_ok=True)
        for words in (["init", "-q", "--template="], ["config", "core.worktree", str(path)]):
            answer = capture(["git", *words], cwd=home, env=git_environment())
            if answer.code:
                raise UnavailableError(f"git {words[0]} failed: {answer.complaint}")
        (home / "ready").touch()
    repository = Repository(home)
    repository.project, repository.state = project.name, project.state
    return repository
