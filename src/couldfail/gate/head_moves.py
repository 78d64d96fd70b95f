"""Keeps a base in step with checkouts, pulls and rebases, so that what they bring is not taken for the agent's work."""

import os
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

from msgspec.structs import replace

from couldfail.core.errors import UsageError
from couldfail.gate.session import Anchor
from couldfail.workspace.git import Repository, split_nul
from couldfail.workspace.temporary import temporary_prefix
from couldfail.workspace.trees import Entry, Tree, read_blobs

_KEPT_COMMITS = 200

Delta = dict[str, tuple[Entry | None, Entry | None]]


def anchored_at(repository: Repository, tree: str) -> Anchor:
    return Anchor(base=tree, seen=tree, head=repository.head, reflog=_reflog_length(repository))


def differing(repository: Repository, old: str, new: str) -> Delta:
    fields = split_nul(repository.git("diff-tree", "-r", "-z", "--raw", "--no-abbrev", old, new)) if old != new else []
    found = {}
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, _ = header[1:].split()
        found[path] = ((old_mode, old_id) if int(old_mode) else None, (new_mode, new_id) if int(new_mode) else None)
    return found


def operation_in_progress(repository: Repository) -> str:
    """In words. Amid a merge or rebase, HEAD and the files are no one's work yet."""
    try:
        repository.require_settled()
    except UsageError as error:
        return str(error).partition(":")[0]
    return "git has unmerged files" if repository.git("ls-files", "--unmerged") else ""


def follow_head(repository: Repository, anchor: Anchor, work: str) -> Anchor:
    length = _reflog_length(repository)
    if (repository.head, length) == (anchor.head, anchor.reflog):
        return anchor
    base, seen, commits = anchor.base, anchor.seen, list(anchor.own_commits)
    for old, new, is_reset in _moves(repository, anchor, length - anchor.reflog, commits):
        delta = differing(repository, old, new)
        own = _own_paths(repository, commits, old, new, delta)
        delta = {path: sides for path, sides in delta.items() if path not in own}
        if is_reset:
            # A soft reset moves HEAD and no file.
            left = differing(repository, new, work)
            delta = {path: sides for path, sides in delta.items() if path not in left}
        base, seen = (_carried(Tree(repository, tree), delta).id for tree in (base, seen))
    kept = tuple(commits[-_KEPT_COMMITS:])
    return replace(anchor, base=base, seen=seen, head=repository.head, reflog=length, own_commits=kept)


def _reflog_length(repository: Repository) -> int:
    answer = repository.attempt("rev-list", "--walk-reflogs", "--count", "HEAD")
    return 0 if answer.code else int(answer.stdout)


def _moves(repository: Repository, anchor: Anchor, added: int, own: list[str]) -> Iterator[tuple[str, str, bool]]:
    """Each time that HEAD moved other than by a commit, oldest first. A rebase is one move. Commits join `own`."""
    if anchor.head is None or repository.head is None:
        return
    listed = repository.line("log", "--walk-reflogs", f"-n{added + 1}", "--format=%H %gs", "HEAD") if added > 0 else ""
    entries = [line.partition(" ")[::2] for line in reversed(listed.splitlines())]
    if not entries or entries[0][0] != anchor.head:
        # The reflog is off, or has expired. Only a HEAD that left its history is known to have moved.
        if repository.attempt("merge-base", "--is-ancestor", anchor.head, repository.head).code == 1:
            yield anchor.head, repository.head, False
        return
    position, rebasing = anchor.head, False
    replayed: list[str] = []
    for commit, subject in entries[1:]:
        action = subject.partition(":")[0]
        rebasing = "(start)" in action or (rebasing and "(finish)" not in action and "(abort)" not in action)
        committed = action.startswith(("commit", "revert", "cherry-pick", "am"))
        # Whoever resolves a conflict writes code.
        if committed or action.endswith("(continue)"):
            own.append(commit)
        if rebasing:
            replayed += [commit] if own and "(start)" not in action else []
            continue
        if commit != position and (not committed or action == "commit (merge)"):
            yield position, commit, action == "reset"
        own += replayed
        position, replayed = commit, []


def _own_paths(repository: Repository, own: Collection[str], old: str, new: str, delta: Delta) -> set[str]:
    """Work does not become someone else's by going to another branch and coming back, merged, squashed or picked."""
    if not own:
        return set()

    def changes(commits: Collection[str], *flags: str) -> list[str]:
        listing = "".join(f"{commit}\n" for commit in commits).encode()
        return split_nul(repository.git("diff-tree", "-r", "-z", "--no-commit-id", "--stdin", *flags, stdin=listing))

    arrived = set(repository.line("rev-list", f"{old}..{new}").split()).intersection(own)
    fields = changes(own, "--raw", "--no-abbrev")
    written = {(path, header.split()[3]) for header, path in zip(fields[::2], fields[1::2], strict=True)}
    copies = {path for path, (_, entry) in delta.items() if entry and (path, entry[1]) in written}
    return copies.union(changes(arrived, "-c", "--name-only"))


def _carried(tree: Tree, delta: Delta) -> Tree:
    entries: dict[str, Entry | None] = {}
    for path, (old, new) in delta.items():
        ours = tree.entry(path)
        if ours == old:
            entries[path] = new
        elif ours and old and new and ours != new:
            entries[path] = _merged(tree.repository, ours, old, new)
    return tree.with_entries(entries)


def _merged(repository: Repository, ours: Entry, old: Entry, new: Entry) -> Entry:
    """Where the two cannot be merged ours stays, so that too much is judged and never too little."""
    if not all(mode.startswith("100") for mode, _ in (ours, old, new)):
        return ours
    blobs = read_blobs(repository, (object_id for _, object_id in (ours, old, new)))
    if not all(object_id in blobs for _, object_id in (ours, old, new)):
        return ours
    with tempfile.TemporaryDirectory(prefix=temporary_prefix("merge")) as folder:
        files = [os.path.join(folder, name) for name in ("ours", "old", "new")]
        for file, (_, object_id) in zip(files, (ours, old, new), strict=True):
            Path(file).write_bytes(blobs[object_id])
        merge = repository.attempt("merge-file", "--stdout", "--ours", *files)
    return ours if merge.code else (new[0], repository.line("hash-object", "-w", "--stdin", stdin=merge.stdout))
