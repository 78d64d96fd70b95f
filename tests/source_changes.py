"""A change built from two texts."""

from difflib import SequenceMatcher

from couldfail.checks.diff.rule import Diff
from couldfail.core.change import FileChange
from couldfail.core.roles import role_of


def change(path, old, new, old_path=None):
    """`old` is None for a new file, and `new` for a deleted one."""
    added, removed = set(), set()
    matcher = SequenceMatcher(None, (old or "").splitlines(), (new or "").splitlines(), autojunk=False)
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            removed.update(range(old_start + 1, old_end + 1))
            added.update(range(new_start + 1, new_end + 1))
    return FileChange(
        path=path,
        old_path=None if old is None else old_path or path,
        role=role_of(path),
        deleted=new is None,
        old=old or "",
        new=new or "",
        added=frozenset(added),
        removed=frozenset(removed),
    )


class Tree:
    def __init__(self, files):
        self.files = files
        self.paths = list(files)

    def texts(self, paths):
        return {path: self.files[path] for path in paths if path in self.files}


def diff_of(*changes, unchanged=None):
    base = {change.old_path: change.old for change in changes if change.old_path}
    work = {change.path: change.new for change in changes if not change.deleted}
    return Diff(changes, Tree(base | (unchanged or {})), Tree(work | (unchanged or {})))
