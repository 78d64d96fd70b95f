"""A `Diff` made from two sets of files in memory."""

from difflib import SequenceMatcher

from couldfail.checks.diff.rule import Diff
from couldfail.core.change import FileChange
from couldfail.core.roles import role_of


class Tree:
    def __init__(self, files):
        self.files = {path: text for path, text in files.items() if text is not None}
        self.paths = list(self.files)

    def texts(self, paths):
        return {path: self.files[path] for path in paths if path in self.files}


def diff_between(base, edits):
    """`edits` gives each changed path its new text, or None to delete it."""
    changes = [_change(path, base.get(path), text) for path, text in edits.items()]
    return Diff(changes, Tree(base), Tree(base | edits))


def _change(path, old, new):
    matcher = SequenceMatcher(None, (old or "").splitlines(), (new or "").splitlines())
    hunks = [hunk for hunk in matcher.get_opcodes() if hunk[0] != "equal"]
    return FileChange(
        path=path,
        old_path=None if old is None else path,
        role=role_of(path),
        deleted=new is None,
        old=old or "",
        new=new or "",
        added=frozenset(line + 1 for *_, start, end in hunks for line in range(start, end)),
        removed=frozenset(line + 1 for _, start, end, *_ in hunks for line in range(start, end)),
    )
