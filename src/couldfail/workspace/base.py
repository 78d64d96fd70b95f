"""Which commit the work is compared with."""

import os
import time

from msgspec import Struct

from couldfail.core.errors import UsageError
from couldfail.workspace.git import Repository
from couldfail.workspace.process import capture
from couldfail.workspace.quick_fingerprint import git_environment

_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
_DEEPEN = "run `git fetch --unshallow`, or name the base with --base"
_PARENT = "HEAD~1, as the tree is clean"
_NOTHING = "the empty tree, as HEAD is the first commit"


class Base(Struct, frozen=True):
    id: str
    """A commit, or the empty tree."""
    tree: str
    source: str


class Signed(Struct, frozen=True):
    email: str
    """The author's. Empty where git has not been told one."""
    time: int


class _Branches(Struct, frozen=True):
    current: str | None
    upstream: str | None
    defaults: list[str]
    """The default branch, here and on the remotes."""


def choose_base(repository: Repository, work_tree: str, named: str | None) -> Base:
    head = repository.require_commit()
    if named is not None:
        commit = repository.resolve(f"{named}^{{commit}}") or repository.resolve(f"{named}^{{tree}}")
        if commit is None:
            hint = "; this clone is shallow, so fetch it first" if repository.shallow else ""
            raise UsageError(f"unknown base {named!r}: no such commit, branch or tag{hint}")
        return _base(repository, commit, f"--base {named}")
    branches = _branches(repository)
    on_default = not branches.defaults or branches.current in branches.defaults
    if not on_default:
        name = _short(branches.defaults[0])
        fork = _merge_base(repository, head, branches.defaults)
        if fork is None:
            raise UsageError(
                f"this shallow clone lacks the commit where HEAD left {name}: {_DEEPEN}"
                if repository.shallow
                else f"HEAD shares no history with {name}: name the base with --base"
            )
        # A detached HEAD on the default branch's own history, as in CI, is judged as that branch.
        if branches.current or fork != head:
            return _base(repository, fork, f"merge base with {name}")
    elif branches.upstream and (fork := _merge_base(repository, head, [branches.upstream])) not in (None, head):
        return _base(repository, str(fork), f"upstream {_short(branches.upstream)}")
    at_head = _base(repository, head, "HEAD, as the tree has uncommitted changes")
    return at_head if at_head.tree != work_tree else _parent(repository, head)


def is_last_commit(source: str) -> bool:
    """Whether a base with this `source` makes the last commit the work, for want of any other."""
    return source in (_PARENT, _NOTHING)


def last_commit(repository: Repository) -> Signed:
    email, _, made = repository.line("log", "-1", "--no-show-signature", "--format=%ae %ct", "HEAD").rpartition(" ")
    return Signed(email, int(made))


def author_here(repository: Repository) -> Signed:
    """As a commit that is made now would be signed."""
    env = git_environment() | {name: value for name, value in os.environ.items() if name.startswith("GIT_AUTHOR_")}
    answer = capture(["git", "-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT"], cwd=repository.root, env=env)
    if answer.code:
        # Git refuses where nobody is configured, as in CI.
        return Signed("", int(time.time()))
    email, _, when = answer.stdout.decode(errors="replace").partition("<")[2].partition(">")
    return Signed(email, int(when.split()[0]))


def _parent(repository: Repository, head: str) -> Base:
    if parent := repository.resolve(f"{head}~1"):
        return _base(repository, parent, _PARENT)
    if b"\nparent " in repository.git("cat-file", "commit", head).partition(b"\n\n")[0]:
        raise UsageError("this shallow clone lacks HEAD's parent: run `git fetch --deepen=1`, or use --base")
    empty = repository.empty_tree()
    return Base(empty, empty, _NOTHING)


def _base(repository: Repository, commit: str, source: str) -> Base:
    return Base(commit, repository.tree_of(commit), source)


def _merge_base(repository: Repository, head: str, others: list[str]) -> str | None:
    answer = repository.attempt("merge-base", head, *others)
    if answer.code > 1:
        raise UsageError(f"git found no merge base: {answer.complaint}")
    return answer.stdout.decode().strip() or None


def _short(ref: str) -> str:
    return ref.split("/", 2)[2]


def _branches(repository: Repository) -> _Branches:
    output = repository.git(
        "for-each-ref", "--format=%(HEAD)%00%(refname)%00%(symref)%00%(upstream)", "refs/heads", "refs/remotes"
    )
    rows = [line.split("\0") for line in os.fsdecode(output).split("\n")[:-1]]
    refs = {ref: target for _, ref, target, _ in rows}
    current, upstream = next(((ref, up) for mark, ref, _, up in rows if mark == "*"), (None, None))
    remotes = sorted(
        {ref.split("/")[2] for ref in refs if ref.startswith("refs/remotes/")}, key=lambda r: r != "origin"
    )
    remotes = [remote for remote in remotes if remote in ("origin", "upstream")] or remotes[:1]
    declared = [
        target.split("/", 3)[3] for r in remotes if (target := refs.get(f"refs/remotes/{r}/HEAD", "")).count("/") > 2
    ]
    for name in (*declared, *_USUAL_DEFAULTS):
        places = [f"refs/heads/{name}", *(f"refs/remotes/{remote}/{name}" for remote in remotes)]
        if defaults := [ref for ref in places if ref in refs]:
            return _Branches(current, upstream if upstream in refs else None, defaults)
    return _Branches(current, upstream if upstream in refs else None, [])
