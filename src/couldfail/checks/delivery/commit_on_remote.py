"""Whether one remote has one commit, and if not, how far it is from having it."""

import shlex
from collections.abc import Sequence

from msgspec import Struct

from couldfail.checks.delivery.history import beyond, contains, cut_off, rewritten_as
from couldfail.checks.delivery.remote import Remote
from couldfail.core.errors import UnavailableError
from couldfail.core.text import plural


class Arrival(Struct, frozen=True):
    state: str
    """`pushed`, `merged`, `ahead`, `diverged` or `never-pushed`."""
    summary: str
    branch: str | None = None
    tip: str | None = None
    next: str = ""
    unpushed: Sequence[str] = ()
    behind: int = 0

    @property
    def arrived(self) -> bool:
        return self.state in ("pushed", "merged")


def on_branch(remote: Remote, commit: str, names: Sequence[str], *, demanded: bool) -> Arrival:
    """`names` are what the branch may be called there. `demanded`: the contract names it, so no other will do."""
    # A branch made from origin/main tracks it, and is not thereby meant to be pushed to it.
    own = [name for name in names if name in remote.branches and (name == names[0] or name != remote.default)]
    if found := _holding(remote, commit, own):
        return found
    if not (demanded and own) and remote.default not in own and (found := merged(remote, commit)):
        return found
    elsewhere = [name for name, tip in remote.branches.items() if tip == commit]
    if not own and not demanded and (found := _holding(remote, commit, elsewhere)):
        return found
    return _short_of(remote, commit, own[0]) if own else _never_pushed(remote, commit, names[0])


def anywhere(remote: Remote, commit: str, *, exactly: bool = False) -> Arrival:
    """For a commit on no branch. A submodule's is needed `exactly`: a squashed copy of it cannot be checked out."""
    at_tip = [name for name, tip in remote.branches.items() if tip == commit]
    if found := _holding(remote, commit, at_tip) or merged(remote, commit, exactly=exactly):
        return found
    if ref := remote.other_ref_at(commit):
        return Arrival("pushed", f"{remote.name} has {commit[:12]} as {ref}", ref, commit)
    remote.fetch(remote.branches)
    unpushed = beyond(remote.repository, commit, remote.branches.values())
    if not unpushed and (found := _holding(remote, commit, list(remote.branches))):
        return found
    _require_history(remote, commit, remote.default)
    summary = (
        f"never pushed: no branch of {remote.name} has {commit[:12]}, with {plural(len(unpushed), 'commit')} to push"
    )
    return Arrival("never-pushed", summary, next="Put the commit on a branch, and push that.", unpushed=unpushed)


def merged(remote: Remote, commit: str, *, exactly: bool = False) -> Arrival | None:
    if (default := remote.default) is None:
        return None
    remote.fetch([default])
    tip, place = remote.branches[default], f"{remote.name}/{default}"
    if contains(remote.repository, tip, commit):
        return Arrival("merged", f"{commit[:12]} is merged into {place}", default, tip)
    if not exactly and (rewritten := rewritten_as(remote, commit, tip)):
        return Arrival("merged", f"{commit[:12]} is merged into {place}, rewritten as {rewritten[:12]}", default, tip)
    return None


def _holding(remote: Remote, commit: str, names: Sequence[str]) -> Arrival | None:
    for name in sorted(names, key=lambda name: remote.branches[name] != commit):
        tip = remote.branches[name]
        if tip == commit:
            return Arrival("pushed", f"{remote.name}/{name} is at {commit[:12]}", name, tip)
        remote.fetch([name])
        if contains(remote.repository, tip, commit):
            return Arrival("pushed", f"{remote.name}/{name} has {commit[:12]}, and newer commits", name, tip)
    return None


def _short_of(remote: Remote, commit: str, name: str) -> Arrival:
    _require_history(remote, commit, name)
    tip, place = remote.branches[name], f"{remote.name}/{name}"
    unpushed = beyond(remote.repository, commit, [tip])
    ahead = plural(len(unpushed), "commit")
    if behind := len(beyond(remote.repository, tip, [commit])):
        summary = f"diverged from {place}: {ahead} ahead and not pushed, {behind} behind"
        return Arrival(
            "diverged", summary, name, tip, f"Reconcile the branch with {place}, then push.", unpushed, behind
        )
    return Arrival("ahead", f"{ahead} ahead of {place}, not pushed", name, tip, _push(remote, name), unpushed)


def _never_pushed(remote: Remote, commit: str, name: str) -> Arrival:
    _require_history(remote, commit, remote.default)
    unpushed = beyond(remote.repository, commit, [remote.branches[remote.default]] if remote.default else [])
    count = plural(len(unpushed), "commit")
    distance = f"{count} ahead of {remote.default}" if remote.default else f"{count} to push"
    summary = f"never pushed: {remote.name} has no branch {name} ({distance})"
    return Arrival("never-pushed", summary, name, None, _push(remote, name), unpushed)


def _require_history(remote: Remote, commit: str, name: str | None) -> None:
    if name and cut_off(remote.repository, remote.branches[name], commit):
        raise UnavailableError(
            f"this clone is too shallow to tell whether {remote.name}/{name} has {commit[:12]}: "
            "run `git fetch --unshallow`"
        )


def _push(remote: Remote, name: str) -> str:
    return f"Run `git push {shlex.quote(remote.name)} {shlex.quote(f'HEAD:{name}')}`."
