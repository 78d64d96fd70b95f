"""Whether the commits that a clean checkout is judged on are the work of whoever wrote the report."""

from functools import cached_property

from couldfail.claims.claim_audit import ClaimAudit
from couldfail.claims.evidence.changes import AgentEdit
from couldfail.claims.evidence.timeline import START, same_file
from couldfail.claims.evidence.writes import ANYWHERE, Operation
from couldfail.core.report import Report
from couldfail.transcripts.events import ToolCall
from couldfail.workspace.base import Signed, author_here, is_last_commit, last_commit
from couldfail.workspace.git import Repository, split_nul
from couldfail.workspace.trees import Tree

_RECENT_SECONDS = 24 * 3600
_BRINGS_COMMITS = frozenset({"merge", "cherry-pick", "revert", "am", "rebase"})


def why_anothers(commit: Signed, here: Signed) -> str | None:
    """For when only the commit itself can tell. `here` is how a commit that is made now would be signed."""
    if here.email and commit.email.lower() != here.email.lower():
        return f"the last commit is by {commit.email}, not {here.email}"
    return "the last commit is more than a day old" if here.time - commit.time > _RECENT_SECONDS else None


class Authorship:
    """Only for a base that was guessed. One that was named or pinned says where the work began."""

    def __init__(self, claim_audit: ClaimAudit, live: Report, repository: Repository) -> None:
        self._claim_audit, self._live, self._repository = claim_audit, live, repository

    def doubt(self) -> str | None:
        live, claim_audit = self._live, self._claim_audit
        if self._repository.resolve("HEAD^{tree}") != live.tree or not self._changed:
            return None
        if not claim_audit.transcript.events:
            named = any(claim.sha and str(live.commit).startswith(claim.sha) for claim in claim_audit.statement.claims)
            # A pull request's body speaks for its branch, whoever committed to it.
            return None if named or not is_last_commit(live.base_source or "") else self._by_the_commit()
        changes = list(claim_audit.record.changes.between(START, claim_audit.record.timeline.end))
        if self._brought_commits() or any(map(self._arrived, changes)):
            return None
        if self._has_gaps() or any(map(self._may_have_arrived, changes)):
            return self._by_the_commit()
        return "the transcript shows no edit or commit that led to it"

    def _by_the_commit(self) -> str | None:
        return why_anothers(last_commit(self._repository), author_here(self._repository))

    @cached_property
    def _changed(self) -> list[str]:
        trees = (str(self._live.base), str(self._live.tree))
        return split_nul(self._repository.git("diff-tree", "-r", "-z", "--name-only", *trees))

    @cached_property
    def _trees(self) -> list[Tree]:
        return [Tree(self._repository, str(tree)) for tree in (self._live.base, self._live.tree)]

    def _brought_commits(self) -> bool:
        steps = self._claim_audit.record.timeline.steps_back(_BRINGS_COMMITS | {"commit"})
        return any(
            step.call.program == "git"
            and (_BRINGS_COMMITS | {"commit"}).intersection(step.call.operands[:2])
            and not step.exit_code
            and "nothing to commit" not in step.event.output
            and "Already up to date" not in step.event.output
            for step in steps
        )

    def _arrived(self, change: AgentEdit) -> bool:
        """A harness may commit for the agent. The text that it wrote is then in the work, and not in the base."""
        text = _unspaced(change.write.new or "")
        paths = (path for path in self._changed if text and same_file(path, change.path))
        return any(
            [text in _unspaced(tree.text(path) or "") for tree in self._trees] == [False, True] for path in paths
        )

    def _may_have_arrived(self, change: AgentEdit) -> bool:
        """By a script, or in a text that was reworked afterwards."""
        if change.path == ANYWHERE:
            return change.write.operation in (Operation.WRITE, Operation.REPLACE, Operation.APPLY_DIFF)
        return any(same_file(path, change.path) or path.startswith(f"{change.path}/") for path in self._changed)

    def _has_gaps(self) -> bool:
        transcript = self._claim_audit.transcript
        tools = (event for event in transcript.events if isinstance(event, ToolCall))
        return bool(transcript.damage) or any(tool.could_write and not tool.bookkeeping for tool in tools)


def _unspaced(text: str) -> str:
    return "".join(text.split())
