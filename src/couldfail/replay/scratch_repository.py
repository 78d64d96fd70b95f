"""A throwaway repository that holds a case's base and work. It is a project of its own, and its state goes with it."""

import os
import re
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from couldfail.core.contract import FILE_NAME, as_tuple
from couldfail.core.errors import UnavailableError
from couldfail.core.globs import matches
from couldfail.core.kinds.common import RunSpec
from couldfail.core.kinds.delivery import GitSpec
from couldfail.core.roles import Role, role_of
from couldfail.core.settings import DATABASE_VARIABLE
from couldfail.pipeline.fixtures.case import FalseDone, Lines, lines_of, text_of
from couldfail.pipeline.fixtures.scrubbing import restored
from couldfail.replay.checkout import REMOTE, CurrentContract, CurrentFiles
from couldfail.replay.dependencies import Dependencies
from couldfail.workspace.git import Repository, split_nul
from couldfail.workspace.ignored import is_dependency, is_environment
from couldfail.workspace.process import capture
from couldfail.workspace.quick_fingerprint import git_environment
from couldfail.workspace.state import remove
from couldfail.workspace.temporary import temporary_prefix
from couldfail.workspace.variables import relocated

_UNCONFIGURED = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_AUTHOR = ("-c", "user.name=couldfail", "-c", "user.email=replay@example.invalid")


@contextmanager
def scratch_repository(
    case: FalseDone, checkout: Repository, today: CurrentContract, kinds: Collection[str]
) -> Iterator[Repository]:
    """The base is the commit that the tag `base` names."""
    folder = Path(tempfile.mkdtemp(prefix=temporary_prefix("replay"))).resolve()
    root, state = folder / "project" / checkout.root.name, None
    try:
        root.mkdir(parents=True)
        _build(root, case, checkout, today, kinds)
        # What is played here must not reach a ledger that others read.
        local = {DATABASE_VARIABLE: ""} if DATABASE_VARIABLE in os.environ else {}
        with _variables(relocated(_import_paths(), checkout.root, root) | local):
            repository = Repository(root)
            state = repository.state
            yield repository
    finally:
        for each in filter(None, (folder, state)):
            remove(each)


def _build(root: Path, case: FalseDone, checkout: Repository, today: CurrentContract, kinds: Collection[str]) -> None:
    own = {*case.base, *case.work}
    # Amid a merge, the conflicts are in files that HEAD has too.
    base = dict.fromkeys(case.work, ("",)) if case.gate == "merge" else case.base
    lent = _lent(checkout, today, kinds, own)
    contract = lines_of(today.narrowed(kinds, [*own, *lent]))
    executable = {*case.executable, *(path for path in lent if os.access(checkout.root / path, os.X_OK))}
    branches = (spec.branch for spec in today.contract.checks.values() if isinstance(spec, GitSpec))
    branch = next(filter(None, branches), "main")
    _git(root, "init", "-q", "--template=", "-b", branch)
    _write(root, {**lent, **base, FILE_NAME: contract}, executable)
    _commit(root, "The base")
    _git(root, "tag", "base")
    if "git" in kinds:
        remote = root.parent.parent / "remote.git"
        _git(root, "init", "-q", "--template=", "--bare", "-b", branch, str(remote))
        _git(root, "remote", "add", REMOTE, str(remote))
        _git(root, "push", "-q", "-u", REMOTE, branch)
    _write(root, case.work, executable)
    if case.committed and case.work:
        _commit(root, "The work")
    _link_installed(root, checkout, today)
    _enter_as_worktrees(root, checkout.worktrees())


def _lent(checkout: Repository, today: CurrentContract, kinds: Collection[str], own: set[str]) -> dict[str, Lines]:
    """The files that today's contract names and the case lacks, such as a newer test script.

    Not what a `command` or `file` check examines: to lack that may be the very fault.
    """
    if not today.words(kinds):
        return {}
    files = CurrentFiles(checkout)
    needs = Dependencies(files.paths - own)
    named = needs.named_in_commands(today.words(set(kinds) - {"command", "file"})) | files.check_files(
        today.contract, kinds
    )
    return files.read(needs.closure(named - own, files.read, project_files=False))


def _write(root: Path, files: Mapping[str, Lines | None], executable: Collection[str]) -> None:
    for path, lines in sorted(files.items(), key=lambda item: item[1] is not None):
        file = root / path
        remove(file)
        if lines is not None:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(os.fsencode(restored(text_of(lines), root)))
            file.chmod(0o755 if path in executable else 0o644)


def _link_installed(root: Path, checkout: Repository, today: CurrentContract) -> None:
    """Dependencies and generated code are the checkout's. Its build output is not, as that holds today's code."""
    specs = [spec for spec in today.contract.checks.values() if isinstance(spec, RunSpec)]
    named = [pattern for spec in specs for pattern in (*as_tuple(spec.copy), *as_tuple(spec.link))]
    unwanted = ("--exclude-standard", "--exclude=node_modules", "--exclude=/.venv")
    linked = []
    for entry in split_nul(checkout.git("ls-files", "-z", "-o", "-i", *unwanted, "--directory")):
        path = entry.rstrip("/")
        installed = is_dependency(path) or is_environment(str(checkout.root / path))
        wanted = installed or role_of(path) is Role.SOURCE or (named and matches(path, named))
        link = root / path
        if wanted and link.parent.is_dir() and link.parent.resolve() == link.parent and not os.path.lexists(link):
            _link(link, checkout.root / path)
            linked.append("/" + re.sub(r"([*?\[\\])", r"\\\1", path))
    (root / ".git/info").mkdir(exist_ok=True)
    (root / ".git/info/exclude").write_bytes(os.fsencode("\n".join(linked)))


def _link(link: Path, original: Path) -> None:
    """Packages one by one, so that a workspace's own lead into the case, and no cache is written in the checkout."""
    if not (original.is_dir() and (original.name == "node_modules" or original.name.startswith("@"))):
        link.symlink_to(original)
        return
    link.mkdir()
    for entry in original.iterdir():
        if entry.is_symlink():
            (link / entry.name).symlink_to(entry.readlink())
        elif entry.name not in (".cache", ".vite", ".vite-temp"):
            _link(link / entry.name, entry)


def _enter_as_worktrees(root: Path, checkouts: Collection[Path]) -> None:
    """An editable install leads into a checkout, and the runners' probes turn imports away only from worktrees.

    Git needs no more than this entry to list one. The checkout knows nothing of it.
    """
    for number, checkout in enumerate(checkouts):
        entry = root / ".git/worktrees" / f"checkout-{number}"
        entry.mkdir(parents=True)
        for name, text in {"gitdir": checkout / ".git", "commondir": "../..", "HEAD": "ref: refs/heads/none"}.items():
            (entry / name).write_bytes(os.fsencode(f"{text}\n"))


def _commit(root: Path, message: str) -> None:
    _git(root, "add", "--all", "--force")
    _git(root, *_AUTHOR, "-c", "maintenance.auto=false", "commit", "-q", "--allow-empty", "-m", message)


def _git(root: Path, *arguments: str) -> None:
    answer = capture(["git", *arguments], cwd=root, env=git_environment() | _UNCONFIGURED)
    if answer.code:
        raise UnavailableError(f"the case's repository could not be made: {answer.complaint}")


def _import_paths() -> dict[str, str]:
    """Left to lead into the checkout, they would bring today's code into the case."""
    return {name: os.environ[name] for name in ("PYTHONPATH", "NODE_PATH") if name in os.environ}


@contextmanager
def _variables(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        os.environ.update(before)
