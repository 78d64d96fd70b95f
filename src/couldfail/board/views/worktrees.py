"""Where the work of a ledger's entry is now: in a worktree, only on its branch, or nowhere."""

import os
from functools import cached_property
from pathlib import Path

from couldfail.board.views.checkout import Checkout, read_checkout
from couldfail.board.views.sources import Memo
from couldfail.core.places import Place
from couldfail.core.text import encodable
from couldfail.gate.head_moves import differing
from couldfail.ledger.store import Entry
from couldfail.pipeline.stages.same_work import resolved

_HEADS = "refs/heads/"


class Worktrees:
    """For one look. Only folders that git lists are opened, whatever a ledger names."""

    def __init__(self, checkout: Checkout, state: Path, memo: Memo) -> None:
        self._checkout, self._state, self._memo = checkout, state, memo
        self._trees: dict[Place | None, str | None] = {None: checkout.tree}

    @cached_property
    def roots(self) -> dict[Place, Path]:
        listed = self._checkout.repository.worktree_branches().items()
        return {
            Place(encodable(str(root)), branch and encodable(branch)): root
            for root, branch in listed
            if (root / ".git").exists()
        }

    @cached_property
    def _tips(self) -> dict[str, str]:
        """Each branch's tree."""
        rows = self._checkout.repository.line("for-each-ref", "--format=%(tree) %(refname)", _HEADS).splitlines()
        return {encodable(name.removeprefix(_HEADS)): tree for tree, _, name in (row.partition(" ") for row in rows)}

    def root_of(self, place: Place) -> Path | None:
        return next((root for each, root in self.roots.items() if each.has_the_work_of(place)), None)

    def is_gone(self, place: Place) -> bool:
        return self.root_of(place) is None and place.branch not in self._tips

    def tree_of(self, place: Place | None) -> str | None:
        """With what is not committed. None if the place is gone. Work that has no place is the checkout's."""
        if place and place not in self._trees:
            root = self.root_of(place)
            checkout = self._checkout_at(root) if root else None
            self._trees[place] = checkout.tree if checkout else self._tips.get(place.branch or "")
        return self._trees[place]

    @property
    def trees_read(self) -> dict[Place | None, str | None]:
        return dict(self._trees)

    def was_taken_along(self, failure: Entry, later: Entry) -> bool:
        """Whether the work went with its worktree to the branch of `later`: by a rename, or by `git switch -c`."""
        repository = self._checkout.repository
        if later.branch and failure.branch and failure.branch not in self._tips:
            moves = repository.attempt("log", "-g", "--format=%gs", f"{_HEADS}{later.branch}", "--").stdout
            if os.fsencode(f"renamed {_HEADS}{failure.branch} to ") in moves:
                return True
        ids = {failure.commit or "", failure.tree or "", later.commit or "", later.tree or ""}
        if len(trees := resolved(repository, ids, "tree")) < len(ids):
            return False
        own = [str(failure.commit), *([f"{_HEADS}{failure.branch}"] if failure.branch in self._tips else [])]
        if repository.git("rev-list", "-1", f"--until={later.time}", *own, f"^{later.commit}", "--"):
            return False
        # Work that was stashed or thrown away is in none of the later changes.
        start = trees[str(failure.commit)]
        then, since = (differing(repository, start, str(each.tree)) for each in (failure, later))
        return bool(then.keys() & since.keys()) or not (then or failure.branch)

    def _checkout_at(self, root: Path) -> Checkout | None:
        if root == self._checkout.repository.root:
            return self._checkout
        memos: dict[Path, Memo] = self._memo("worktrees", set(self.roots.values()), dict)
        return read_checkout(root, self._state, memos.setdefault(root, Memo()))
