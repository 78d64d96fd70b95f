"""The work as a git tree: commits, staged, unstaged and untracked files."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from couldfail.core.errors import UsageError
from couldfail.core.limits import past_limit
from couldfail.workspace.git import Repository, split_nul
from couldfail.workspace.trees import GITLINK, graft

MAX_UNTRACKED_BYTES = 4 * 2**30
# Tools leave these behind. Unless they are tracked they count as ignored, whatever .gitignore says.
_NEVER_WORK = ("node_modules", "__pycache__", "*.pyc", "*.egg-info", ".coverage", ".DS_Store", "/.venv")
_BUILT_FOLDER = re.compile(r"(.+/)(pyvenv\.cfg|CACHEDIR\.TAG)")


class Snapshot(Struct, frozen=True):
    tree: str
    """Names the work. For a clean checkout it is HEAD's own tree."""
    content: str
    """The same, with the files of submodules in place of their commits."""
    ignored: tuple[str, ...]
    """What git ignores in the checkout; a folder stands for all that is in it."""
    submodules: dict[str, Repository]


def snapshot(repository: Repository, *, lists_ignored: bool = True) -> Snapshot:
    """To list what is ignored takes a second walk of the checkout."""
    excluded = ["--exclude-standard", *(f"--exclude={pattern}" for pattern in _NEVER_WORK)]
    with repository.scratch_index() as index:
        _copy_index(repository.git_dir / "index", index)
        listing = os.fsdecode(b"\0" + repository.git("ls-files", "-z", "-v", "-s", "-c", "-o", *excluded, index=index))
        if conflict := re.search(r"\0[Mm] \d+ \w+ \d\t([^\0]*)", listing):
            raise UsageError(f"{conflict[1]} has an unresolved merge conflict: resolve it and `git add` it")
        _unhide(repository, index, listing)
        repository.git("add", "--update", index=index)
        untracked = re.findall(r"\0\? ([^\0]*)", listing)
        built = tuple(found[1] for path in untracked if (found := _BUILT_FOLDER.fullmatch(path)))
        excluded += ["--exclude=/" + re.sub(r"([*?\[\\])", r"\\\1", folder) for folder in built]
        # An untracked repository ends in a slash. It is left to `graft`, as git would add a bare pointer.
        if files := [path for path in untracked if not path.endswith("/") and not path.startswith(built)]:
            _refuse_huge(repository.root, files)
            names = os.fsencode("\0".join(files))
            repository.git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", index=index, stdin=names)
        tree = repository.line("write-tree", index=index)
        ask_ignored = ("ls-files", "-z", "-o", "-i", *excluded, "--directory")
        found_ignored = repository.git(*ask_ignored, index=index) if lists_ignored else b""
    inner_repositories = [path[:-1] for path in untracked if path.endswith("/") and not path.startswith(built)]
    nested = _nested_repositories(repository, listing, inner_repositories)
    ignored = _outermost(split_nul(found_ignored))
    contents: dict[str, str] = {}
    edited: dict[str, str] = {}
    for path, inner in nested.items():
        repository.adopt(inner)
        taken = snapshot(inner, lists_ignored=lists_ignored)
        contents[path] = taken.content
        ignored += [f"{path}/{entry}" for entry in taken.ignored]
        if path in inner_repositories or taken.tree != inner.resolve("HEAD^{tree}"):
            edited[path] = taken.tree
    return Snapshot(graft(repository, tree, edited), graft(repository, tree, contents), tuple(ignored), nested)


def content_of(repository: Repository, tree: str, submodules: dict[str, Repository]) -> str:
    """A commit's tree with the files of its submodules in place, as `Snapshot.content` has them."""
    if not submodules:
        return tree
    contents = {}
    for entry in split_nul(repository.git("ls-tree", "-z", tree, "--", *submodules)):
        details, path = entry.split("\t", 1)
        mode, _, commit = details.split()
        if mode == GITLINK and path in submodules:
            inner = submodules[path]
            inner_tree = inner.resolve(f"{commit}^{{tree}}")
            if inner_tree is None:
                raise UsageError(f"the submodule {path} lacks the base's commit {commit[:12]}: fetch it there")
            deeper = _nested_repositories(inner, os.fsdecode(b"\0" + inner.git("ls-files", "-z", "-v", "-s")))
            for repository_below in deeper.values():
                inner.adopt(repository_below)
            contents[path] = content_of(inner, inner_tree, deeper)
    return graft(repository, tree, contents)


def _refuse_huge(root: Path, untracked: list[str]) -> None:
    """Git would copy it into the state folder, for minutes."""
    for path in untracked:
        # One that has gone meanwhile is git's to leave out.
        with suppress(FileNotFoundError, NotADirectoryError):
            if os.lstat(f"{root}/{path}").st_size > MAX_UNTRACKED_BYTES:
                raise UsageError(f"{past_limit(path, MAX_UNTRACKED_BYTES)}: have git ignore it, or add it")


def _copy_index(source: Path, target: Path) -> None:
    try:
        with source.open("rb") as opened:
            times = os.fstat(opened.fileno())
            target.write_bytes(opened.read())
    except FileNotFoundError:
        return
    # Git re-reads files that are as new as the index. A fresh time would hide an edit made in that moment.
    os.utime(target, ns=(times.st_atime_ns, times.st_mtime_ns))


def _unhide(repository: Repository, index: Path, listing: str) -> None:
    """Files marked assume-unchanged or skip-worktree can differ from the index without git saying so."""
    marked = re.findall(r"\0([a-zS]) \d+ \w+ \d\t([^\0]*)", listing)
    assumed = [path for tag, path in marked if tag.islower()]
    skipped = [path for tag, path in marked if tag in "sS" and os.path.lexists(repository.root / path)]
    for flag, paths in (("--no-assume-unchanged", assumed), ("--no-skip-worktree", skipped)):
        if paths:
            repository.git("update-index", flag, "-z", "--stdin", index=index, stdin=os.fsencode("\0".join(paths)))


def _nested_repositories(repository: Repository, listing: str, untracked: Sequence[str] = ()) -> dict[str, Repository]:
    linked = re.findall(rf"\0\w {GITLINK} \w+ \d\t([^\0]*)", listing)
    found = {
        path: Repository(repository.root / path)
        for path in (*linked, *untracked)
        if (repository.root / path / ".git").exists()
    }
    # Another agent's worktree inside this one is not part of this work.
    return {path: inner for path, inner in found.items() if inner.common_dir != repository.common_dir}


def _outermost(entries: list[str]) -> list[str]:
    kept: list[str] = []
    for entry in sorted(entries):
        if not (kept and kept[-1].endswith("/") and entry.startswith(kept[-1])):
            kept.append(entry)
    return [entry.rstrip("/") for entry in kept]
