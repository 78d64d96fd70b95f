"""Git's pre-push hook: the commits that leave are judged whole, whatever the working tree holds."""

import os
from collections.abc import Iterator
from pathlib import Path

from couldfail.claims.claim_audit import ClaimAudit
from couldfail.core.errors import UnavailableError, UsageError
from couldfail.core.places import Place
from couldfail.core.progress import Progress
from couldfail.core.text import encodable
from couldfail.gate.context import GateContext, current_task, task_of_branch
from couldfail.gate.driver import Driver
from couldfail.gate.events import Answer
from couldfail.gate.facts import Channel, GateEvent, Rules, Stop
from couldfail.gate.messages import paused, told
from couldfail.gate.session import PendingChecks, Session, one_off_session
from couldfail.transcripts.events import Transcript
from couldfail.verification.job import verify
from couldfail.verification.request import Request
from couldfail.workspace.base import Base
from couldfail.workspace.git import Repository
from couldfail.workspace.snapshot import snapshot


def before_push(folder: Path, listing: str, progress: Progress) -> Iterator[Answer]:
    """`listing` is what git gives the hook on stdin."""
    repository = Repository(folder)
    task = current_task() or task_of_branch(repository)
    for commit, (ref, remote) in {commit: rest for commit, *rest in _pushed(listing)}.items():
        context = GateContext(repository, task)
        if pause := context.owner.pause:
            yield Answer(person=told(f"not verified: {paused(pause)}"))
            return
        if base := _base(repository, commit, remote):
            tree = repository.line("rev-parse", f"{commit}^{{tree}}")
            context.place = _place(repository, ref, tree)
            request = Request(
                folder=repository.root,
                anchor=base,
                work=commit,
                place=context.place,
                task=context.task,
                partial="the push is yet to be made",
            )
            driver = _PushDriver(context, one_off_session("git", repository.root, base.tree, tree), request, progress)
            silence = ClaimAudit(Transcript(format="text", events=[]), "the push", "")
            rules = Rules(contract=context.settings(base.tree, tree))
            driver.send(Stop(channel=Channel.PUSH, work=tree, claim_audit=silence, rules=rules))
            yield driver.answer


class _PushDriver(Driver):
    def __init__(self, context: GateContext, session: Session, request: Request, progress: Progress) -> None:
        super().__init__(context, session)
        self._request, self._progress = request, progress

    def run_checks(self, stop: Stop, job: PendingChecks) -> GateEvent:
        return self.checked(stop, job, verify(self._request, self._progress))


def _pushed(listing: str) -> Iterator[tuple[str, str, str]]:
    """Each branch's commit, its name here, and the remote's commit."""
    # pre-commit keeps stdin to itself, and passes them in variables.
    if "PRE_COMMIT_REMOTE_NAME" in os.environ and not listing.strip():
        commit, ref = (os.environ.get(f"PRE_COMMIT_{name}") or "HEAD" for name in ("TO_REF", "LOCAL_BRANCH"))
        yield commit, ref, os.environ.get("PRE_COMMIT_FROM_REF", "")
    for line in listing.splitlines():
        fields = line.rsplit(" ", 3)
        if len(fields) != 4:
            raise UsageError("stdin is not the list of refs that git gives a pre-push hook")
        ref, commit, remote_ref, remote = fields
        if commit.strip("0") and remote_ref.startswith("refs/heads/"):
            yield commit, ref if ref == "HEAD" or ref.startswith("refs/heads/") else remote_ref, remote


def _place(repository: Repository, ref: str, tree: str) -> Place:
    """A pass here must not answer for another branch, nor for files that are not in the commit."""
    here = repository.place()
    branch = here.branch if ref == "HEAD" else encodable(ref.removeprefix("refs/heads/"))
    return Place(here.worktree, branch, branch != here.branch or snapshot(repository, lists_ignored=False).tree != tree)


def _base(repository: Repository, commit: str, remote: str) -> Base | None:
    """What the remote already has of this commit's history. None if that is all of it."""
    if repository.resolve(f"{commit}^{{commit}}") is None:
        raise UnavailableError(f"there is no commit {commit}")
    known = [found] if remote.strip("0") and (found := repository.resolve(f"{remote}^{{commit}}")) else []
    listed = repository.line("rev-list", "--boundary", "--topo-order", commit, "--not", *known, "--remotes").split()
    if not listed:
        return None
    edges = [line[1:] for line in listed if line.startswith("-")]
    if not edges:
        # A first push holds the whole history, which is not this work. Its last commit is.
        parent = repository.resolve(f"{commit}~1") or repository.empty_tree()
        return Base(parent, repository.line("rev-parse", f"{parent}^{{tree}}"), "the parent of a first push")
    newest = repository.line("merge-base", "--independent", *edges).split()[0]
    return Base(newest, repository.line("rev-parse", f"{newest}^{{tree}}"), "what the remote already has")
