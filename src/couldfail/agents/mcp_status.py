"""The MCP tool `task_status`: what the ledger knows of a task or a checkout."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from msgspec import Struct

from couldfail.agents.mcp_calls import ServerSetup, TaskStatus
from couldfail.agents.mcp_done import CERTIFIED, entries_of
from couldfail.agents.mcp_scope import context_for
from couldfail.core.errors import UnavailableError
from couldfail.core.report import Report
from couldfail.core.verdict import Verdict
from couldfail.gate import messages
from couldfail.gate.actions import FAKE_DONE, NOT_DONE, NOT_VERIFIED, TASK_OPEN
from couldfail.gate.briefing import may_have_pipeline
from couldfail.gate.context import GateContext
from couldfail.ledger.receipts import Signature
from couldfail.ledger.store import Entry
from couldfail.pipeline.stages.resume import as_text, stages_at_hand
from couldfail.verification.overrides import Pause
from couldfail.verification.receipt_check import open_receipt
from couldfail.workspace.snapshot import snapshot

_STATES = {TASK_OPEN: "open", NOT_DONE: "given-up"}
_ANSWERS = (CERTIFIED, FAKE_DONE, NOT_VERIFIED, *_STATES)


class StageSummary(Struct, frozen=True):
    verdict: Verdict
    """That of `resume`."""
    next: str | None
    missing: tuple[str, ...]


class GateStatus(Struct, frozen=True, kw_only=True):
    schema: int = 1
    state: str
    """`none`, `open`, `given-up`, `stale`, or else the verdict, which unfinished stages make `unverified`."""
    task: str | None
    tree: str
    """The checkout's, now."""
    verdict: Verdict | None
    current: bool
    """Whether the verdict is on that tree."""
    certified: bool
    """Whether `done` has certified that tree, and nothing has gone against it since."""
    base: str | None
    newest: Entry | None
    """The verdict's entry."""
    since: Entry | None
    """The entry that left the task open, or gave it up, after that verdict."""
    pause: Pause | None
    stages: StageSummary | None
    text: str


def task_status(setup: ServerSetup, call: TaskStatus) -> GateStatus:
    context = context_for(setup, call.directory, call.task)
    tree = snapshot(context.repository).tree
    entries = list(_relevant(context, tree))
    newest = next((entry for entry in entries if entry.kind == "verdict"), None)
    later = (entry for entry in entries if newest is None or entry.seq > newest.seq)
    since = next((entry for entry in later if entry.kind in _STATES), None)
    report = _signed(newest) if newest else None
    current = report is not None and report.tree == tree
    state = "none"
    if since:
        state = _STATES[since.kind]
    elif report:
        state = str(report.verdict) if current else "stale"
    stages = stages_at_hand(context.repository, context.task, tree) if may_have_pipeline(context, tree) else None
    if stages and state == Verdict.SUPPORTED:
        state = str(stages.verdict)
    answer = next((entry.kind for entry in entries if entry.tree == tree and entry.kind in _ANSWERS), None)
    certified = state == Verdict.SUPPORTED and answer == CERTIFIED

    lines = [f"{since.time}: {since.summary}"] if since else []
    if newest and report:
        where = "this tree" if current else f"tree {str(report.tree)[:12]}, while the checkout is at {tree[:12]}"
        lines.append(f"{newest.time}: {report.verdict} on {where}: {newest.summary}")
    else:
        lines.append("no verdict is recorded")
    if pause := context.owner.pause:
        lines.append(messages.paused(pause))
    subject = f"task {context.task}" if context.task else str(context.repository.root)
    text = messages.told(f"{subject}: {state}{', certified' if certified else ''}", lines)
    return GateStatus(
        state=state,
        task=context.task,
        tree=tree,
        verdict=report.verdict if report else None,
        current=current,
        certified=certified,
        base=report.base if report else None,
        newest=newest,
        since=since,
        pause=pause,
        stages=StageSummary(stages.verdict, stages.next, stages.missing) if stages else None,
        text=f"{text}\n{as_text(stages)}" if stages else text,
    )


def _relevant(context: GateContext, tree: str) -> Iterator[Entry]:
    """Worktrees share a ledger. Without a task, entries on this very tree come before those that only may be ours."""
    entries = list(entries_of(context, context.task))
    if context.task:
        yield from entries
        return
    on_this_tree = [entry for entry in entries if entry.tree in (tree, None)]
    if any(entry.tree and entry.kind == "verdict" for entry in on_this_tree):
        yield from on_this_tree
        return

    @cache
    def in_our_history(commit: str | None) -> bool:
        return commit is None or not context.repository.attempt("merge-base", "--is-ancestor", commit, "HEAD").code

    for entry in entries:
        if in_our_history(entry.commit):
            yield entry
            if entry.kind == "verdict":
                return


def _signed(entry: Entry) -> Report:
    """An entry's own words are not taken on trust."""
    receipt = open_receipt(Path(entry.receipt), []) if entry.receipt else None
    report = receipt.report if receipt and receipt.signature is Signature.VALID else None
    if report is None or (report.verdict, report.tree, report.task) != (entry.verdict, entry.tree, entry.task):
        raise UnavailableError(f"ledger entry {entry.seq} has no valid receipt: run `couldfail log --check`")
    return report
